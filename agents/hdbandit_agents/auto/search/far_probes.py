"""Probes far from the center. Draws climb from there, so they never cross a valley or a plateau.

A *sidestep* gives one knob a value far from all that it has had lately. It finds the edges of
plateaus, and the effects of knobs that seem idle. A *survey* covers the few knobs that matter by
upper confidence bounds, if the reward looks hilly there. Both are held to a budget.
"""

import math

import numpy as np

from hdbandit_agents.auto.search.belief import Belief
from hdbandit_agents.auto.search.fitting import Fit
from hdbandit_agents.auto.search.history import winners
from hdbandit_agents.auto.search.one_thread import one_thread
from hdbandit_agents.models.surrogate import Data, Matern, Surrogate
from hdbandit_gym.support.arrays import Floats, Ints

_CANDIDATES = 100
_MOST_ENTRIES = 200_000  # of all candidates together
_RECENT_SHARE = 0.6  # of all rows,
_RECENT_ROWS = 1_000  # and at most so many
_LEAST_NOVELTY = 0.2  # of a range, from all the values that a knob has had in those rows

_MAIN_KNOB = 0.1  # A knob matters if its share is this much of the largest.
_MOST_MAIN_KNOBS = 3  # A survey could not cover more.
_SURVEY_ROWS = 150
_PATIENCE = 2_500  # rounds, after which neither smoothness nor steep walls hold a survey back
_HILL_WIDTH = 0.2  # of a knob's range

# These are in gains: what the center pays over the start.
_HILLY = 0.13  # The model's Matérn part must be this high for an early survey,
_STEEP = 10.0  # and nine places in ten must be predicted to lose less than this.
_HILL_HEIGHT = 0.5
_ROUGHNESS = 0.1  # What the survey's smooth hills miss


@one_thread()
def far_probe(belief: Belief, rng: np.random.Generator) -> Floats | None:
    """Return a point that might lie on a higher peak, if there is one and the budget allows it.

    Parameters
    ----------
    belief : Belief
        What is known.
    rng : numpy.random.Generator
        The source of the candidates.
    """
    fit = belief.fit
    if fit is None:
        return None
    point = _sidestep(belief, fit, rng)
    if point is None:
        point = _survey(belief, fit, rng)
    return None if point is None else belief.layout.nearest(point)


def _left_of(budget: float, belief: Belief) -> float:
    """Return what far probes may still lose. At first a round is better spent on the climb."""
    maturity = belief.age / (belief.age + belief.constants.far_onset)
    return budget * maturity * belief.gain * belief.age - belief.far_losses


def _sidestep(belief: Belief, fit: Fit, rng: np.random.Generator) -> Floats | None:
    affordable = _left_of(belief.constants.sidestep_budget, belief)
    if affordable <= 0:
        return None
    layout = belief.layout
    n_knobs = layout.numbers.d + len(layout.categories)
    knobs = rng.integers(n_knobs, size=_count(belief))
    candidates = _redrawn(belief, np.equal.outer(knobs, np.arange(n_knobs)), rng)
    means, variances = fit.posterior.predict(fit.offsets(candidates))
    is_affordable = means - np.sqrt(variances) > fit.warp.score(belief.top_reward - affordable)

    moved = np.abs(candidates - belief.center).argmax(axis=1)
    for row in np.flatnonzero(knobs >= layout.numbers.d):
        category = layout.categories[knobs[row] - layout.numbers.d]
        moved[row] = category.start + candidates[row, category].argmax()
    values = candidates[np.arange(len(knobs)), moved]
    # In the early rows all else differed too, so they say little of what one value is worth.
    played = belief.history.rows["point"]
    recent = played[-min(math.ceil(_RECENT_SHARE * len(played)), _RECENT_ROWS) :, moved]
    novelties = np.abs(recent - values).min(axis=0) * is_affordable
    best: Floats = candidates[novelties.argmax()]
    return best if novelties.max() > _LEAST_NOVELTY else None


def _survey(belief: Belief, fit: Fit, rng: np.random.Generator) -> Floats | None:
    layout = belief.layout
    basis = fit.posterior.basis
    knobs = fit.modeled[basis.shares > _MAIN_KNOB * basis.shares.max()]
    knobs = knobs[knobs < layout.numbers.d]
    reluctance = max(1 - belief.age / _PATIENCE, 0)
    is_hilly = basis.amplitude * fit.warp.unit > reluctance * _HILLY * belief.gain
    is_affordable = _left_of(belief.constants.survey_budget, belief) > belief.gain
    if not (0 < len(knobs) <= _MOST_MAIN_KNOBS and is_hilly and is_affordable):
        return None

    is_redrawn = np.zeros((_count(belief), layout.numbers.d + len(layout.categories)), bool)
    is_redrawn[:, knobs] = True
    candidates = _redrawn(belief, is_redrawn, rng)
    bad_score = np.quantile(fit.posterior.means(fit.offsets(candidates)), 0.1)
    is_steep = bad_score < fit.warp.score(belief.top_reward - _STEEP * belief.gain)
    if is_steep and belief.age < _PATIENCE:
        return None  # Steep walls suggest a single bowl, and would make the survey dear.

    hills = _hills(belief, knobs)
    means, explained = hills.predict(candidates[:, knobs])
    variances = hills.covariance.variance - np.sum(explained**2, axis=0)
    bounds = means + belief.constants.optimism * np.sqrt(variances.clip(0))
    bounds[_distances(belief, candidates, knobs) < _HILL_WIDTH] = -np.inf
    best: Floats = candidates[bounds.argmax()]
    return best if bounds.max() > 1 else None


def _hills(belief: Belief, knobs: Ints) -> Surrogate:
    """Smooth the distant rewards, in units in which the start pays 0 and the center 1.

    The model cannot serve here. It is fitted to the many rows around its peak, so it takes a few
    distant ones for noise, and its bowl rules out a second peak.
    """
    records = belief.records
    is_distant = _distances(belief, records["point"], knobs) > _HILL_WIDTH / 2
    records = records[is_distant & ~np.isnan(records["reward"])]
    records = records[winners(records["ticket"], _SURVEY_ROWS)]
    losses = belief.top_reward - records["reward"]
    unit = belief.gain
    if belief.age >= _PATIENCE and len(losses):
        unit = max(unit, float(np.median(losses)))  # The start may itself lie on a hill.
    variance = (belief.noise / unit) ** 2 + _ROUGHNESS**2
    data = Data(
        points=np.vstack([belief.center, records["point"]])[:, knobs],
        means=1 - np.append(0, losses.clip(-unit, _STEEP * unit)) / unit,
        variances=np.append(0, np.full(len(records), variance)),
    )
    covariance = Matern(amplitude=_HILL_HEIGHT, length=_HILL_WIDTH, roughness=0.0)
    return Surrogate(data, np.zeros(len(data.means)), covariance)


def _distances(belief: Belief, points: Floats, knobs: Ints) -> Floats:
    distances: Floats = np.abs(points[:, knobs] - belief.center[knobs]).max(axis=1)
    return distances


def _count(belief: Belief) -> int:
    return min(_CANDIDATES, _MOST_ENTRIES // len(belief.center) + 1)


def _redrawn(belief: Belief, is_redrawn: np.ndarray, rng: np.random.Generator) -> Floats:
    """Return a copy of the center for each row of a mask, with those knobs drawn uniformly."""
    numbers = belief.layout.numbers
    candidates = np.tile(belief.center, (len(is_redrawn), 1))
    rows, knobs = np.nonzero(is_redrawn[:, : numbers.d])
    candidates[rows, knobs] = rng.uniform(numbers.low[knobs], numbers.high[knobs])
    for knob, category in enumerate(belief.layout.categories, start=numbers.d):
        choices = np.eye(category.stop - category.start)
        drawn = rng.integers(len(choices), size=is_redrawn[:, knob].sum())
        candidates[is_redrawn[:, knob], category] = choices[drawn]
    return candidates
