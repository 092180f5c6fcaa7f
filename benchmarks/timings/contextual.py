"""The contextual agents, against textbook code and the peers."""

import time
import warnings
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import gymnasium as gym
import numpy as np
from sklearn.linear_model import Lasso

from hdbandit_agents import LinUCB, SALasso, ThresholdedLasso
from hdbandit_bench import peers
from hdbandit_bench.registry import AGENTS
from timings.timers import Figure, peak_megabytes, playing, ratio, seconds

OURS = "lin-ucb lin-ts square-cb lasso-bandit dr-lasso sa-lasso th-lasso sparse-ts"
_PENALTIES: dict[Any, Callable[[int], float]] = {
    SALasso: lambda t: 0.4 * np.sqrt((4 * np.log(t) + 2 * np.log(100)) / t),
    ThresholdedLasso: lambda t: 0.02 * np.sqrt(2 * np.log(t) * np.log(100) / t),
}


def _episode(env: gym.Env[Any, Any], agent: Any) -> tuple[Any, Any, float]:
    """The features played, the rewards, and the agent's own seconds a round."""
    obs, _ = env.reset(seed=0)
    rows, rewards, spent, over = [], [], 0.0, False
    while not over:
        began = time.perf_counter()
        arm = agent.act(obs)
        spent += time.perf_counter() - began
        rows.append(obs[arm])
        obs, reward, _, over, _ = env.step(arm)
        spent += seconds(partial(agent.update, arm, reward, obs))
        rewards.append(reward)
    return np.array(rows), np.array(rewards), spent / len(rows)


def _refits(rows: Any, rewards: Any, penalty: Callable[[int], float], intercept: bool) -> float:
    began, rounds = time.perf_counter(), range(5, len(rows), 10)
    with warnings.catch_warnings(action="ignore"):
        for t in rounds:
            Lasso(penalty(t), fit_intercept=intercept).fit(rows[:t], rewards[:t])
    return (time.perf_counter() - began) / len(rounds)


def lassos() -> Iterator[Figure]:
    """Ours includes the environment's round. Scikit-learn's is the fit alone, on ready arrays."""
    env = gym.make("HDBandit-Contextual-v0", preset="oh")
    for kind, penalty in _PENALTIES.items():
        build, name = partial(kind, preset="paper"), kind.__name__
        agent = build(env.get_wrapper_attr("problem"), seed=0)
        rows, rewards, _ = _episode(env, agent)
        theirs = partial(_refits, rows, rewards, penalty, kind is SALasso)
        ours = playing("Contextual", build, 1000, preset="oh")
        ours()
        what = f"Compiled {name} rounds in a fit of scikit-learn's Lasso, on oh"
        yield Figure(what, ratio(theirs, ours), at_least=50)
        exact = Lasso(penalty(1000), fit_intercept=kind is SALasso, tol=1e-12).fit(rows, rewards)
        lasso = agent.theta_hat if kind is SALasso else agent._policy.lassos[0]
        yield Figure(
            "Their largest difference in a coefficient, " + name,
            abs(lasso - exact.coef_).max(),
            at_most=1e-3,
        )


def _textbook_lin_ucb(features: Any, labels: Any) -> None:
    """With all arms in one product, and Sherman–Morrison updates."""
    rows = np.column_stack([features, np.ones(len(features))])
    inverses = np.tile(np.eye(rows.shape[1]), (labels.max() + 1, 1, 1))
    moments = np.zeros(inverses.shape[:2])
    for x, label in zip(rows, labels, strict=True):
        gains = inverses @ x
        arm = np.argmax((gains * moments).sum(axis=1) + np.sqrt(gains @ x))
        inverses[arm] -= np.outer(gains[arm], gains[arm] / (1 + gains[arm] @ x))
        moments[arm] += (arm == label) * x


def lin_ucb() -> Iterator[Figure]:
    env = gym.make("HDBandit-Classification-v0")
    problem, table = env.get_wrapper_attr("problem"), env.get_wrapper_attr("instance")
    textbook = partial(seconds, partial(_textbook_lin_ucb, table.features, table.labels), 1797)
    for preset in ("practical", "paper"):
        ours = playing("Classification", partial(LinUCB, preset=preset), 1797)
        ours()
        what = f"Compiled LinUCB rounds in one of plain NumPy, on digits, {preset} preset"
        yield Figure(what, ratio(textbook, ours), at_least=4)

    def stepping(build: Any) -> Callable[[], float]:
        return lambda: _episode(env, build(problem, seed=0))[2]

    stepping(LinUCB)()
    for peer in (peers.VowpalWabbit, peers.River, peers.MABWiser):
        what = f"LinUCB's act and update in those of {peer.__name__}, on digits"
        yield Figure(what, ratio(stepping(peer), stepping(LinUCB), 3), at_least=1)


def long_contextual_runs() -> Iterator[Figure]:
    times, peaks = [], []
    for name in OURS.split():
        build: Any = AGENTS[name].build
        short, long = (playing("Contextual", build, n) for n in (10**4, 10**5))
        short()
        times.append(ratio(long, short, 1))
        sizes = [peak_megabytes("Contextual", build.__name__, horizon=n) for n in (10**5, 10**4)]
        peaks.append(sizes[0] / sizes[1])
    for what, values in ("A round's time", times), ("Memory", peaks):
        yield Figure(
            f"{what} at 10⁵ rounds over 10⁴, the worst contextual agent", max(values), at_most=1.5
        )


SPEED = lassos, lin_ucb, long_contextual_runs
