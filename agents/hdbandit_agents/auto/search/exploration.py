"""The search for another peak: where it goes, how much it may lose, and when it has won."""

import math
from collections import deque

import numpy as np

from hdbandit_agents.auto.search.constants import Constants
from hdbandit_agents.auto.search.points import Layout
from hdbandit_agents.auto.search.statistics import Moments
from hdbandit_agents.auto.search.strategy import Strategy
from hdbandit_gym.support.arrays import Floats

_GLOBAL_PROBES, _CLIMB_ITERATIONS, _CLIMB_STEP = 30, 40, 0.15
_OUTLIER = 20  # A loss counts for at most so many bad ones.


class Exploration:
    """Random restarts within a budget: a few global probes, then a short climb from their best.

    The budget counts in *prizes*: what another peak might add a round. That is the gain so far,
    but no more than a typical distant place loses. A row that beats the center is a `rival`.
    """

    def __init__(self, main: Strategy, constants: Constants) -> None:
        self._main, self._constants = main, constants
        self.rival: Floats | None = None
        self._replays, self._ties = Moments(), 0
        self._starts: list[tuple[float, Floats]] = []
        self._climb: tuple[Strategy, Floats] | None = None  # with its choices, which stay fixed
        self._rows, self._offered, self._budget, self._spent, self._prize = 0, 0, -1.0, 0.0, 0.0
        self._distant_losses = deque[float](maxlen=256)
        self._good = self._typical = self._bad = 0.0  # their first, fifth and ninth decile

    @property
    def is_open(self) -> bool:
        return self._spent <= self._budget or self._rows < self._ties / 2

    def review(self, tau: float, gained: float, caution: float, ties: int) -> None:
        constants, spread = self._constants, self._main.rewards.spread
        self._ties = ties
        tau -= constants.stalled * math.sqrt(caution)
        self._prize = min(max(gained, 3 * spread), max(self._typical, 0.0))
        # On a coarse grid, global probes may come back as local ones, and are never charged.
        if tau < 0 or self._offered > 6 * self._rows + 2 * math.sqrt(tau):
            self._budget = -1.0
            return
        # Steep walls suggest a single bowl. And where all distant places lose alike, none will win.
        share = _at_most_one(constants.risk * self._prize, self._bad)
        share *= _at_most_one(constants.optimism * (self._typical - self._good), self._typical)
        prizes = constants.patience * tau**0.75
        prizes += share**4 * constants.prize_rounds * math.log1p((tau / constants.onset) ** 2)
        self._budget = constants.noise_allowance * spread * math.sqrt(tau) + prizes * self._prize
        self._offered += self.is_open

    def propose(self, normals: Floats, rng: np.random.Generator) -> Floats:
        """A global probe is the center with knobs drawn afresh: a few, or more often all."""
        if self._climb:
            return np.append(self._climb[0].probe(normals, 0.5, rng), self._climb[1])
        center = np.append(self._main.center, choices := self._main.categories.best())
        uniform = np.append(self._main.numbers.sample(rng), rng.random(len(choices)))
        redrawn = rng.random(len(center)) < rng.uniform(0, 2)
        redrawn[rng.integers(len(center))] = True
        return self._main.snapped(np.where(redrawn, uniform, center))

    def learn(self, point: Floats, loss: float) -> None:
        """`loss` is measured from the center, and is NaN for a failure."""
        main, spread, d = self._main, self._main.rewards.spread, self._main.numbers.d
        usual = max(self._bad, self._prize, spread)
        largest = _OUTLIER * usual if usual and self._rows else math.inf
        loss = usual if math.isnan(loss) else min(loss, largest)
        self._spent += max(loss, spread / 2, self._prize / 4)
        self._rows += 1
        if loss < -spread / 2 and self.rival is None:
            self.rival, self._replays = point, Moments()
        if self._climb:
            climber = self._climb[0]
            z, size = climber.locate(point)
            climber.learn(z * (size < math.inf), point[:0], -loss, 0.0)
            self._climb = self._climb if climber.tau < _CLIMB_ITERATIONS else None
            return
        uniform = 1 / 12 + np.mean((main.numbers.center - main.center) ** 2)
        if np.mean((point[:d] - main.center) ** 2) > 0.6 * uniform:
            self._distant_losses.append(loss)
            ordered = sorted(self._distant_losses)
            deciles = (ordered[len(ordered) * i // 10] for i in (1, 5, 9))
            self._good, self._typical, self._bad = deciles
            self._starts.append((loss, point))
        if len(self._starts) >= _GLOBAL_PROBES:
            start, self._starts = min(self._starts, key=lambda each: each[0])[1], []
            layout = Layout(main.numbers, start[:d], np.full(d, _CLIMB_STEP))
            self._climb = Strategy(layout, self._constants), start[d:]

    def replayed(self, loss: float) -> bool:
        """Test the rival in sequence, and return whether it has won."""
        spread = self._main.rewards.spread
        self._replays.add(-spread if math.isnan(loss) else -loss)
        n, lead, error = self._replays.count, self._replays.mean, self._replays.error(spread, 3)
        won = n > 1.5 and lead > 2.2 * error + spread / 5
        if won or lead + error / 2 <= spread * 0.7 or n > 30:
            self.rival = None
        return won


def _at_most_one(top: float, bottom: float) -> float:
    return top / bottom if bottom > top else 1.0
