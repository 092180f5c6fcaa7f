"""The contextual agents, against textbook code and the peers."""

import time
import warnings
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any, NamedTuple

import gymnasium as gym
import numpy as np
from sklearn.linear_model import Lasso

from hdbandit_agents import Auto, LinUCB, SALasso, ThresholdedLasso
from hdbandit_bench import peers, rollout
from hdbandit_bench.registry import AGENTS
from hdbandit_gym.support.arrays import Floats
from timings import textbook
from timings.figures import Figure, Timer, amount, memory_growth, slowdown, speedup
from timings.timers import peak_megabytes, playing, seconds, timing

_LEARNERS = "lin-ucb lin-ts square-cb lasso-bandit dr-lasso sa-lasso th-lasso sparse-ts"
_D, _HORIZON = 100, 1000  # of the preset "oh"
_PENALTIES: dict[Any, Callable[[int], float]] = {  # in round t, as each paper has it
    SALasso: lambda t: 0.4 * np.sqrt((4 * np.log(t) + 2 * np.log(_D)) / t),
    ThresholdedLasso: lambda t: 0.02 * np.sqrt(2 * np.log(t) * np.log(_D) / t),
}


class _Played(NamedTuple):
    rows: Floats  # the features of the arms that were played
    rewards: Floats
    seconds_per_round: float  # the agent's own


def lassos() -> Iterator[Figure]:
    """Time our Lassos, with the environment's round, against scikit-learn's fit alone."""
    env = gym.make("HDBandit-Contextual-v0", preset="oh")
    for kind, penalty in _PENALTIES.items():
        build = partial(kind, preset="paper")
        agent = build(env.get_wrapper_attr("problem"), seed=0)
        played = _episode(env, agent)
        has_intercept = kind is SALasso
        ours = playing("Contextual", build, _HORIZON, preset="oh")
        ours()
        yield speedup(
            f"A compiled round of `{kind.__name__}`, d = {_D}",
            ours,
            "a fit of scikit-learn's Lasso",
            partial(_seconds_per_refit, played, penalty, has_intercept),
            at_least=50,
        )
        exact = Lasso(penalty(_HORIZON), fit_intercept=has_intercept, tol=1e-12)
        exact.fit(played.rows, played.rewards)
        coefficients = agent.theta_hat if kind is SALasso else agent._policy.lassos[0]
        difference = abs(coefficients - exact.coef_).max()
        what = f"The largest gap between a coefficient of `{kind.__name__}` and scikit-learn's"
        yield amount(what, difference, at_most=1e-3)


def lin_ucb() -> Iterator[Figure]:
    """Time LinUCB on the digits, against plain NumPy and against the peers."""
    env = gym.make("HDBandit-Classification-v0")
    table = env.get_wrapper_attr("instance")
    rounds = len(table.labels)
    plain = timing(partial(textbook.lin_ucb, table.features, table.labels), per=rounds)
    for preset in "practical", "paper":
        ours = playing("Classification", partial(LinUCB, preset=preset), rounds)
        ours()
        what = f"A compiled round of `LinUCB` on the digits, {preset} preset"
        yield speedup(what, ours, "one in plain NumPy", plain, at_least=4)

    features = table.features[:1_500, :40]
    labels = np.arange(len(features)) % 11

    def from_make_to_result() -> None:
        own = gym.make("HDBandit-Classification-v0", data=(features, labels), horizon=len(labels))
        rollout(own, LinUCB(own.get_wrapper_attr("problem"), seed=0))

    from_make_to_result()
    yield speedup(
        "`LinUCB` on 1,500 rows of 40 features and 11 classes, from `gym.make` to the result",
        timing(from_make_to_result),
        "plain NumPy",
        timing(partial(textbook.lin_ucb, features, labels)),
        at_least=4,
    )

    ours = _calls_of(LinUCB, env)
    ours()
    what = "`act` and `update` of `LinUCB` on the digits"
    for peer in peers.VowpalWabbit, peers.River, peers.MABWiser:
        theirs = _calls_of(peer, env)
        yield speedup(what, ours, f"`{peer.__name__}`'s", theirs, at_least=1, repeats=3)


def auto_with_contexts() -> Iterator[Figure]:
    """Time Auto through `act` and `update` against River, and in a long run against a short one."""
    tasks: dict[str, tuple[str, dict[str, Any]]] = {
        "on the digits": ("Classification", {}),
        "with a row of 64 features for each of 10 arms": (
            "Contextual",
            {"d": 64, "k": None, "link": "logistic", "horizon": 3_000},
        ),
    }
    for where, (name, arguments) in tasks.items():
        env = gym.make(f"HDBandit-{name}-v0", **arguments)
        ours = _calls_of(Auto, env)
        ours()
        what = f"`act` and `update` of `Auto` {where}"
        yield speedup(what, ours, "`River`'s", _calls_of(peers.River, env), at_least=2, repeats=3)

    smooth: dict[str, Any] = {"d": 64, "k": None, "link": "logistic", "shared_model": False}
    short = playing("Contextual", Auto, 10**4, **smooth)
    long = playing("Contextual", Auto, 10**5, **smooth)
    what = "A round of `Auto` in a run of 10⁵, d = 64 with 10 arms"
    yield slowdown(what, long, "in a run of 10⁴", short, at_most=1.5, repeats=1)
    large = peak_megabytes("Contextual", "Auto", horizon=10**5, **smooth)
    small = peak_megabytes("Contextual", "Auto", horizon=10**4, **smooth)
    yield memory_growth("That run of 10⁵ rounds", large, "one of 10⁴", small, at_most=1.5)


def long_contextual_runs() -> Iterator[Figure]:
    """Find the agent whose time, and the one whose memory, grows most in a long run."""
    times = []
    sizes = []
    for name in _LEARNERS.split():
        build: Any = AGENTS[name].load()
        short = playing("Contextual", build, 10**4)
        long = playing("Contextual", build, 10**5)
        short()
        what = f"A round in a run of 10⁵, for the agent that slows most (`{build.__name__}`)"
        times.append(slowdown(what, long, "in a run of 10⁴", short, at_most=1.5, repeats=1))
        large = peak_megabytes("Contextual", build.__name__, horizon=10**5)
        small = peak_megabytes("Contextual", build.__name__, horizon=10**4)
        what = "A run of 10⁵ rounds, for the contextual agent that grows most"
        sizes.append(memory_growth(what, large, "one of 10⁴", small, at_most=1.5))
    yield max(times, key=lambda figure: figure.value)
    yield max(sizes, key=lambda figure: figure.value)


def _calls_of(build: Any, env: gym.Env[Any, Any]) -> Timer:
    problem = env.get_wrapper_attr("problem")
    return lambda: _episode(env, build(problem, seed=0)).seconds_per_round


def _episode(env: gym.Env[Any, Any], agent: Any) -> _Played:
    obs, _ = env.reset(seed=0)
    rows = []
    rewards = []
    spent = 0.0
    truncated = False
    while not truncated:
        began = time.perf_counter()
        arm = agent.act(obs)
        spent += time.perf_counter() - began
        rows.append(obs[arm])
        obs, reward, _, truncated, _ = env.step(arm)
        spent += seconds(partial(agent.update, arm, reward, obs))
        rewards.append(reward)
    return _Played(np.array(rows), np.array(rewards), spent / len(rows))


def _seconds_per_refit(played: _Played, penalty: Callable[[int], float], intercept: bool) -> float:
    rounds = range(5, len(played.rows), 10)  # Every tenth round stands for all.
    began = time.perf_counter()
    with warnings.catch_warnings(action="ignore"):
        for t in rounds:
            Lasso(penalty(t), fit_intercept=intercept).fit(played.rows[:t], played.rewards[:t])
    return (time.perf_counter() - began) / len(rounds)


GROUPS = lassos, lin_ucb, auto_with_contexts, long_contextual_runs
