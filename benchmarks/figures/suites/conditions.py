"""`Auto` as real systems treat it: with late, lost or disturbed rewards, and with restarts.

These are the agents of `conditions.toml` and `ablations.toml`.
"""

from dataclasses import dataclass, field
from typing import Any

import numpy as np

from hdbandit_agents import Auto
from hdbandit_gym import Problem
from hdbandit_gym.support.arrays import Floats

REBUILD_ROUND = 500
SWAP_ROUND = 1000
CRASH_PENALTY = 1e9
DRIFT_PERSISTENCE = 0.99  # So the slow noise forgets in about a hundred rounds.


@dataclass
class AutoWrapper:
    """An agent that stands between `Auto` and the environment. A subclass passes the rewards on.

    Attributes
    ----------
    problem : Problem
        What `Auto` is told.
    seed : int
        Fixes the draws of `Auto` and of the wrapper.
    log : list of (ndarray, float)
        The actions and rewards that a subclass keeps.
    auto : Auto
        The agent that proposes.
    rng : Generator
        The wrapper's own source of chance.
    """

    problem: Problem
    seed: int
    log: list[tuple[Floats, float]] = field(default_factory=list, init=False)

    def __post_init__(self) -> None:
        self.auto = Auto(self.problem, seed=self.seed)
        self.rng = np.random.default_rng(self.seed)

    def act(self, obs: object = None) -> Floats:
        return np.asarray(self.auto.act())


@dataclass
class Delayed(AutoWrapper):
    """Rewards arrive late, and in batches.

    Attributes
    ----------
    batch : int, default 1
        How many arrive together, in a random order.
    delay : int, default 0
        How many more rounds are played before a complete batch arrives.
    """

    batch: int = 1
    delay: int = 0

    def update(self, action: Floats, reward: float, obs: object = None) -> None:
        self.log.append((action, reward))
        if len(self.log) == self.batch + self.delay:
            for index in self.rng.permutation(self.batch):
                self.auto.update(*self.log[index])
            del self.log[: self.batch]


@dataclass
class Rebuilt(AutoWrapper):
    """At `REBUILD_ROUND` the agent is lost, and a new one learns from its log.

    Attributes
    ----------
    shuffled : bool, default False
        Whether that log is in a random order.
    """

    shuffled: bool = False

    def update(self, action: Floats, reward: float, obs: object = None) -> None:
        self.log.append((action, reward))
        self.auto.update(action, reward)
        if len(self.log) == REBUILD_ROUND:
            self._rebuild()

    def _rebuild(self) -> None:
        log = self.log
        if self.shuffled:
            log = [log[index] for index in self.rng.permutation(len(log))]
        actions, rewards = zip(*log, strict=True)
        self.auto = Auto(self.problem, seed=self.seed + 1)
        self.auto.update_batch(actions, rewards)


@dataclass
class Disturbed(AutoWrapper):
    """Rewards are distorted or lost on their way. By default they are left as they are.

    Attributes
    ----------
    scale, shift : float
        The agent sees scale · reward + shift.
    crashes : float
        The share of rewards from which `CRASH_PENALTY` is taken.
    cauchy : float
        The scale of added Cauchy noise.
    drift : float
        The standard deviation of each step of a slow added noise, which is about 7 times as large.
    skips : float
        The share of rounds that are skipped, with no reward.
    offset : float
        The slow noise at present.
    """

    scale: float = 1.0
    shift: float = 0.0
    crashes: float = 0.0
    cauchy: float = 0.0
    drift: float = 0.0
    skips: float = 0.0
    offset: float = field(default=0.0, init=False)

    def update(self, action: Floats, reward: float, obs: object = None) -> None:
        self.offset = DRIFT_PERSISTENCE * self.offset + self.drift * self.rng.normal()
        reward += self.offset + self.cauchy * self.rng.standard_cauchy()
        if self.rng.random() < self.crashes:
            reward -= CRASH_PENALTY
        if self.rng.random() < self.skips:
            self.auto.skip(action)
        else:
            self.auto.update(action, self.scale * reward + self.shift)


class Swapped(AutoWrapper):
    """From `SWAP_ROUND` on, the knobs are wired in reverse order and turn the other way."""

    def act(self, obs: object = None) -> Floats:
        proposal: Floats = self.auto.act()
        self._proposal = proposal
        if self.auto.rounds < SWAP_ROUND:
            return proposal
        return 1 - proposal[::-1]

    def update(self, action: Floats, reward: float, obs: object = None) -> None:
        self.auto.update(self._proposal, reward)


class Ablated(Auto):
    """`Auto` with other constants, or without mirrored probes.

    Parameters
    ----------
    problem : Problem
        What the agent may know.
    seed : int
        Fixes the draws.
    mirrored : bool, default True
        Whether a probe may be followed by its mirror image.
    **changed : float
        Other values for fields of `Auto.constants`.
    """

    def __init__(self, problem: Problem, seed: int, mirrored: bool = True, **changed: Any) -> None:
        self.constants = Auto.constants._replace(**changed)
        self._mirrors = mirrored
        super().__init__(problem, seed=seed)

    def act(self, obs: object = None, available: object = None) -> Floats:
        if not self._mirrors:
            self._mirrored = None  # Drop the mirror image that the search has in store.
        return np.asarray(super().act())
