"""Auto under the conditions of real systems, on `cone` with d = 30 and k = 3."""

from collections import deque
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import gymnasium as gym
import numpy as np
from joblib import Parallel, delayed

from hdbandit_agents import Auto
from hdbandit_gym import Problem
from hdbandit_gym.action_sets import Cube
from hdbandit_gym.kernels import Bound
from hdbandit_gym.support.arrays import Floats
from targets import Figure

D, K, ROUNDS, NOISE = 30, 3, 2_000, 0.1


class System:
    """A cone with its noise, which keeps a log and counts the regret."""

    def __init__(self, seed: int) -> None:
        env = gym.make("HDBandit-FewVars-v0", d=D, k=K, instance_seed=seed)
        self.instance = env.get_wrapper_attr("instance")
        self._mean = Bound(self.instance.reward, "mean")
        self.rng = np.random.default_rng([seed, 1])
        self.log: list[tuple[Floats, float]] = []
        self.regret = 0.0

    def __call__(self, x: Floats) -> float:
        mean: float = self._mean(x, 0)
        self.regret += 1 - mean
        self.log.append((x, mean + NOISE * self.rng.normal()))
        return self.log[-1][1]


def new_agent(seed: int) -> Auto:
    return Auto(Problem(Cube(D)), seed=seed)


def play(agent: Auto, system: Callable[[Floats], float], rounds: int = ROUNDS) -> None:
    for _ in range(rounds):
        x = agent.act()
        agent.update(x, system(x))


def plain(agent: Auto, system: System) -> None:
    play(agent, system)


def in_batches(agent: Auto, system: System) -> None:
    for _ in range(ROUNDS // 8):
        batch = [agent.act() for _ in range(8)]
        for i in system.rng.permutation(8):
            agent.update(batch[i], system(batch[i]))


def late(agent: Auto, system: System) -> None:
    out = deque(agent.act() for _ in range(30))
    for _ in range(ROUNDS):
        x = out.popleft()
        agent.update(x, system(x))
        out.append(agent.act())


def rebuilt(agent: Auto, system: System, shuffled: bool = False) -> None:
    play(agent, system, 500)
    actions, rewards = map(np.array, zip(*system.log, strict=True))
    order = system.rng.permutation(500) if shuffled else np.arange(500)
    agent = new_agent(int(system.rng.integers(2**32)))
    agent.update_batch(actions[order], rewards[order])
    play(agent, system, ROUNDS - 500)


def rescaled(agent: Auto, system: System) -> None:
    play(agent, lambda x: 1e6 * system(x) - 3e7)


def with_outliers(agent: Auto, system: System) -> None:
    play(agent, lambda x: system(x) - 1e9 * (system.rng.random() < 0.01))


def with_heavy_tails(agent: Auto, system: System) -> None:
    play(agent, lambda x: system(x) + 0.03 * system.rng.standard_cauchy())


def with_slow_noise(agent: Auto, system: System) -> None:
    offset = 0.0

    def wandering(x: Floats) -> float:
        nonlocal offset
        offset = 0.99 * offset + 0.03 * system.rng.normal()
        return system(x) + offset

    play(agent, wandering)


def with_skips(agent: Auto, system: System) -> None:
    """A skipped round costs its regret too."""
    for _ in range(ROUNDS):
        reward = system(x := agent.act())
        if system.rng.random() < 0.1:
            agent.skip(x)
        else:
            agent.update(x, reward)


def swapped(agent: Auto, system: System) -> None:
    play(agent, System(10**6 + int(system.rng.integers(10**6))))
    play(agent, system)


def _regret(condition: Callable[[Auto, System], None], seed: int) -> float:
    condition(new_agent(seed), system := System(seed))
    return system.regret


def auto_conditions(seeds: range = range(30)) -> Iterator[Figure]:
    def mean(condition: Callable[[Auto, System], None]) -> float:
        return float(np.mean(Parallel()(delayed(_regret)(condition, seed) for seed in seeds)))

    yield Figure("Auto's regret on `cone` (30, 3), 2,000 rounds", usual := mean(plain))
    conditions: list[tuple[str, Any, float]] = [
        ("eight proposals at a time", in_batches, 1.5),
        ("every reward 30 rounds late", late, np.inf),
        ("rebuilt from its log at round 500", rebuilt, 1.3),
        ("rebuilt from the log shuffled", partial(rebuilt, shuffled=True), np.inf),
        ("10⁶·r − 3·10⁷ for r", rescaled, 1.15),
        ("1% of rewards −10⁹", with_outliers, 1.3),
        ("Cauchy noise of scale 0.03 added", with_heavy_tails, np.inf),
        ("slow noise of sd 0.2 added", with_slow_noise, np.inf),
        ("10% skipped", with_skips, 1.3),
        ("after a new instance is swapped in", swapped, 2),
    ]
    for what, condition, most in conditions:
        yield Figure(f"Over that: {what}", mean(condition) / usual, at_most=most)


def _answers(seed: int) -> tuple[bool, float, float, bool, bool]:
    agent, system = new_agent(seed), System(seed)
    play(agent, system, 600)
    truth = system.instance.mean_reward
    _, low, high = agent.gain()
    covers = low <= truth(agent.recommend()) - truth(agent.problem.start) <= high
    share = agent.importance()[system.instance.active].sum()
    play(flat := new_agent(seed), lambda x: system.rng.normal(), 600)
    claims_gain = not flat.gain().low <= 0 <= flat.gain().high
    return covers, high - low, share, claims_gain, bool(flat.importance().any())


def auto_answers(seeds: range = range(200)) -> Iterator[Figure]:
    covers, width, share, gain, knob = np.mean(Parallel()(map(delayed(_answers), seeds)), axis=0)
    yield Figure("Runs of 600 rounds in which `gain()` covers the truth", covers, at_least=0.9)
    yield Figure("Its mean width", width, at_most=0.12)
    yield Figure("The importance on the active knobs", share, at_least=0.8)
    yield Figure("Runs on a flat reward whose interval excludes 0", gain, at_most=0.1)
    yield Figure("Those in which a knob gets importance", knob)


REGRET = auto_conditions, auto_answers
