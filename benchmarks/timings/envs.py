"""The environments and the loops."""

from collections.abc import Iterator
from functools import partial
from typing import Any

import gymnasium as gym
import numpy as np

from hdbandit_agents import CAB, LinTS
from hdbandit_bench import collect
from timings.figures import Figure, Timer, slowdown, speedup
from timings.timers import playing, seconds, stepping, timing

_COLLECTED = "HDBandit-LinearSphere-v0"
_D, _HORIZON = 10, 100  # of the collected episodes


def loop() -> Iterator[Figure]:
    """Time a step and a compiled round."""
    cartpole = stepping(gym.make("CartPole-v1"), 20_000)
    rival = "a step of CartPole-v1"
    step = stepping(gym.make("HDBandit-FewVars-v0"), 20_000)
    yield speedup("A step of FewVars, d = 20", step, rival, cartpole, at_least=1 / 0.75)
    compiled = playing("FewVars", CAB, 1_000_000)
    yield speedup("A compiled round of `CAB`", compiled, rival, cartpole, at_least=25)


def vector() -> Iterator[Figure]:
    """Time the native vector environments against Gymnasium's."""
    for name in "FewVars", "LinearSphere":
        make = partial(gym.make_vec, f"HDBandit-{name}-v0")
        for count in 256, 4096:
            yield speedup(
                f"A step of {count:,} {name} envs",
                stepping(make(count), 500),
                "one of as many CartPoles",
                stepping(gym.make_vec("CartPole-v1", count), 500),
                at_least=1,
                repeats=5,
            )
        yield speedup(
            f"A step of 256 {name} envs",
            stepping(make(256), 300),
            "in `SyncVectorEnv`",
            stepping(make(256, vectorization_mode="sync"), 30),
            at_least=30,
        )


def resets() -> Iterator[Figure]:
    """Time what new instances and seeding add to a vector environment."""
    for name, target in {"LinearSphere": 2, "FewVars": 3, "LowRank": 3}.items():
        make = partial(gym.make_vec, f"HDBandit-{name}-v0", 1024, horizon=30)
        yield slowdown(
            f"A step of 1,024 {name} envs, with a new instance every 30 rounds",
            stepping(make(resample_instance=True), 310),
            "with one instance",
            stepping(make(), 310),
            at_most=target,
        )
    for name in "FewVars", "LinearSphere":
        yield speedup(
            f"A seeded reset and 500 steps of 4,096 {name} envs",
            _seeded_run(f"HDBandit-{name}-v0"),
            "with CartPoles",
            _seeded_run("CartPole-v1"),
            at_least=1 / 0.9,
            repeats=11,
        )


def episodes() -> Iterator[Figure]:
    """Time `collect` against the loop that a user would write."""
    ours = partial(collect, _COLLECTED, "lin-ts", env_args={"d": _D, "horizon": _HORIZON}, jobs=1)
    _collect_by_hand(1)
    ours(1)
    yield speedup(
        f"An episode of `collect` on one core: `LinTS`, d = {_D}, {_HORIZON} rounds",
        timing(partial(ours, 2_000), per=2_000),
        "a loop by hand",
        timing(partial(_collect_by_hand, 1_000), per=1_000),
        at_least=10,
        repeats=5,
    )


def _seeded_run(env_id: str) -> Timer:
    envs = gym.make_vec(env_id, 4096)
    step = stepping(envs, 500)
    return lambda: seconds(partial(envs.reset, seed=0)) + 500 * step()


def _collect_by_hand(count: int) -> None:
    env: Any = gym.make(_COLLECTED, d=_D, horizon=_HORIZON, resample_instance=True)
    actions = np.zeros((count, _HORIZON, _D))
    labels = np.zeros((count, _D))
    rewards = np.zeros((count, _HORIZON))
    regrets = np.zeros((count, _HORIZON))
    for i in range(count):
        agent = LinTS(env.unwrapped.problem, seed=i)
        obs, _ = env.reset(seed=i)
        labels[i] = env.unwrapped.instance.optimal_action
        for t in range(_HORIZON):
            action = agent.act(obs)
            obs, reward, _, _, info = env.step(action)
            agent.update(action, reward, obs)
            actions[i, t] = action
            rewards[i, t] = reward
            regrets[i, t] = info["regret"]


GROUPS = loop, vector, resets, episodes
