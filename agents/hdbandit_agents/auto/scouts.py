"""Where a scout goes, and how much scouts may lose."""

import math
from dataclasses import dataclass, field

import numpy as np
from scipy.special import ndtr

from hdbandit_agents.auto.atlas import Atlas
from hdbandit_agents.auto.climber import Climber
from hdbandit_agents.auto.tally import Tally
from hdbandit_agents.auto.tuning import Tuning
from hdbandit_gym.action_sets import Geometry
from hdbandit_gym.kernels import long_kernel
from hdbandit_gym.kernels.streams import Stream
from hdbandit_gym.support.arrays import Floats

_BLIND, _AROUND_LEADERS, _LEADERS = 96, 32, 8
_WORTH_HAVING = 0.25  # in the atlas's scores: the climber finds smaller gains by itself
_OUTLIER = 20  # A loss counts for at most so many bad ones.


@dataclass
class Budget:
    """Scouts may lose a share of what the noise forces anyway, and a share of the stake.

    The stake is what another peak might plausibly add a round: as much as has been gained so far,
    or a few spreads, but no more than a typical distant place loses.
    """

    tuning: Tuning
    spent: float = 0.0
    distant_losses: Tally = field(default_factory=Tally)
    good: float = 0.0
    typical: float = 0.0
    bad: float = 0.0
    """The first decile of those losses, their median and their last decile."""

    def charge(self, loss: float, distant: bool, noise: float, gained: float) -> None:
        """No scout is free, so their number is bounded too. NaN is a failure."""
        usual = max(self.bad, gained, noise)
        loss = usual if math.isnan(loss) else min(loss, _OUTLIER * usual or math.inf)
        self.spent += max(loss, noise / 2, self._stake(noise, gained) / 4)
        if distant:
            self.distant_losses.add(loss)
            ordered = sorted(self.distant_losses.rewards)
            self.good, self.typical, self.bad = (ordered[len(ordered) * i // 10] for i in (1, 5, 9))

    def allowance(self, age: float, noise: float, gained: float) -> float:
        tuning, stake = self.tuning, self._stake(noise, gained)
        # Steep walls suggest a single bowl, and make each scout a gamble.
        share = _at_most_one(tuning.risk * stake, self.bad) ** 3
        if len(self.distant_losses) >= 5:
            # Where many knobs matter, all distant places lose about the same, and none will win.
            share *= _at_most_one(tuning.optimism * (self.typical - self.good), self.typical) ** 4
        rounds = tuning.stake_rounds * math.log1p(tuning.stake_share * age / tuning.stake_rounds)
        anyway = tuning.noise_allowance * noise * math.sqrt(age)
        in_the_long_run = tuning.patience * stake * math.pow(age, 0.75)
        return anyway + in_the_long_run + share * stake * rounds

    def _stake(self, noise: float, gained: float) -> float:
        return min(max(gained, 3 * noise), max(self.typical, 0.0))


def _at_most_one(top: float, bottom: float) -> float:
    return top / bottom if bottom > top else 1.0


def is_distant(climber: Climber, point: Floats) -> bool:
    """Whether a point is about as far from the center as a uniform one."""
    uniform = 1 / 12 + np.mean((climber.middle - climber.center) ** 2)
    return bool(np.mean((point - climber.center) ** 2) > 0.6 * uniform)


def blind(climber: Climber, rng: np.random.Generator, count: int) -> Floats:
    """Copies of the center with knobs drawn afresh: a few of them, or more often all."""
    shares = rng.uniform(0.0, 2.0, count)
    centers = np.tile(climber.center, (count, 1))
    return _varied(climber.geometry, centers, shares, np.ones(count), rng)


def guided(climber: Climber, atlas: Atlas, level: float, rng: np.random.Generator) -> Floats:
    """Candidates, in the order of the improvement that the atlas expects for each unit of loss."""
    leaders = atlas.points[np.argsort(-atlas.predict(atlas.points)[0])[:_LEADERS]]
    origins = np.vstack([leaders, leaders[rng.integers(len(leaders), size=_AROUND_LEADERS)]])
    reaches = np.append(np.full(len(leaders), 1e-4), rng.uniform(0, 0.3, _AROUND_LEADERS))
    nearby = _varied(climber.geometry, origins, np.ones(len(origins)), reaches, rng)
    anywhere = blind(climber, rng, _BLIND)
    if (directions := atlas.lens.directions) is not None:
        # A uniform point seldom goes far along any one of many directions.
        strides = rng.normal(0, 0.5, (_BLIND, len(directions)))
        anywhere[:, atlas.lens.knobs] += strides @ directions
        anywhere = _varied(climber.geometry, anywhere, np.zeros(_BLIND), np.zeros(_BLIND), rng)
    pool = np.vstack([anywhere, nearby])
    means, deviations = atlas.predict(pool)
    gaps = means - atlas.score(level)
    z = (gaps - _WORTH_HAVING) / deviations
    improvement = deviations * (z * ndtr(z) + np.exp(-(z**2) / 2) / math.sqrt(2 * math.pi))
    ranked: Floats = pool[np.argsort(-improvement / (np.maximum(-gaps, 0) + _WORTH_HAVING))]
    return ranked


def _varied(
    geometry: Geometry, points: Floats, shares: Floats, reaches: Floats, rng: np.random.Generator
) -> Floats:
    _vary(geometry, Stream.drawn_from(rng), points, shares, reaches, np.empty(points.shape[1]))
    return points


@long_kernel
def _vary(
    geometry: Geometry,
    stream: Stream,
    points: Floats,
    shares: Floats,
    reaches: Floats,
    drawn: Floats,
) -> None:
    """Move a share of each point's knobs toward a uniform point, by a part of the way."""
    for n in range(len(points)):
        geometry.sample(stream, drawn)
        surely = stream.below(len(drawn))
        for i in range(len(drawn)):
            reach = reaches[n] if i == surely or stream.uniform() < shares[n] else 0.0
            drawn[i] = points[n, i] + reach * (drawn[i] - points[n, i])
        geometry.project(drawn, points[n])
