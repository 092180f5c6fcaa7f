"""`Auto` as real systems treat it: with late, lost or disturbed rewards, and with restarts."""

from dataclasses import dataclass, field

import numpy as np

from hdbandit_agents import Auto
from hdbandit_gym import Problem
from hdbandit_gym.support.arrays import Floats


@dataclass
class Operator:
    """Stands between `Auto` and the environment."""

    problem: Problem
    seed: int
    log: list[tuple[Floats, float]] = field(default_factory=list, init=False)

    def __post_init__(self) -> None:
        self.auto, self.rng = Auto(self.problem, seed=self.seed), np.random.default_rng(self.seed)

    def act(self, obs: object = None) -> Floats:
        return np.asarray(self.auto.act())


@dataclass
class Delayed(Operator):
    batch: int = 1
    delay: int = 0

    def update(self, action: Floats, reward: float, obs: object = None) -> None:
        self.log.append((action, reward))
        if len(self.log) == self.batch + self.delay:
            for i in self.rng.permutation(self.batch):
                self.auto.update(*self.log[i])
            del self.log[: self.batch]


@dataclass
class Rebuilt(Operator):
    shuffled: bool = False

    def update(self, action: Floats, reward: float, obs: object = None) -> None:
        self.log.append((action, reward))
        self.auto.update(action, reward)
        if len(self.log) == 500:
            order = self.rng.permutation(500) if self.shuffled else range(500)
            self.auto = Auto(self.problem, seed=self.seed + 1)
            self.auto.update_batch(*zip(*(self.log[i] for i in order), strict=True))


@dataclass
class Disturbed(Operator):
    scale: float = 1.0
    shift: float = 0.0
    crashes: float = 0.0
    cauchy: float = 0.0
    drift: float = 0.0
    skips: float = 0.0
    offset: float = field(default=0.0, init=False)

    def update(self, action: Floats, reward: float, obs: object = None) -> None:
        self.offset = 0.99 * self.offset + self.drift * self.rng.normal()
        reward += self.offset + self.cauchy * self.rng.standard_cauchy()
        reward -= 1e9 * (self.rng.random() < self.crashes)
        if self.rng.random() < self.skips:
            self.auto.skip(action)
        else:
            self.auto.update(action, self.scale * reward + self.shift)


class Swapped(Operator):
    """From round 1,000 on, the knobs are wired in reverse order and turn the other way."""

    def act(self, obs: object = None) -> Floats:
        proposal: Floats = self.auto.act()
        self._proposal = proposal
        return proposal if self.auto.rounds < 1000 else 1 - proposal[::-1]

    def update(self, action: Floats, reward: float, obs: object = None) -> None:
        self.auto.update(self._proposal, reward)


class Ablated(Auto):
    """With other constants, or without mirrored probes."""

    def __init__(
        self, problem: Problem, seed: int, mirrored: bool = True, **changed: float
    ) -> None:
        self.constants, self._mirrors = Auto.constants._replace(**changed), mirrored
        super().__init__(problem, seed=seed)

    def act(self, obs: object = None) -> Floats:
        if not self._mirrors:
            self._mirrored = None
        return np.asarray(super().act())
