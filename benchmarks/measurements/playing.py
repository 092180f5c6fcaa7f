"""The mean final regret of an agent."""

from typing import Any

from hdbandit_bench.reproduce.measure import play

UNTOLD = "horizon,k,noise_std"


def regret(env: str, agent: str, horizon: int = 100_000, **arguments: Any) -> float:
    return play(env, agent, horizon, **arguments).final()
