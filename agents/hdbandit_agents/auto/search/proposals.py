"""What to play: the peak of a draw from the model."""

import numpy as np

from hdbandit_agents.auto.search.belief import Belief
from hdbandit_agents.auto.search.constants import FIRST_STEP
from hdbandit_agents.auto.search.fitting import INDUCING_POINTS, MOST_LEVEL_STEPS
from hdbandit_agents.auto.search.layout import Layout
from hdbandit_gym.support.arrays import Floats

_ROWS_AT_FIRST_STEP = 6  # While nothing differs, probes then grow with each row,
_WIDEST_STEP = 0.4  # up to this share of a range.


def normals_needed(layout: Layout) -> int:
    """Return how many standard normals a probe may take.

    Parameters
    ----------
    layout : Layout
        The settings that there are.
    """
    return 2 * len(layout.default) + INDUCING_POINTS + 1 + MOST_LEVEL_STEPS


def probe(belief: Belief, normals: Floats, rng: np.random.Generator) -> Floats:
    """Return a point near the center. Opposite normals give about its mirror image.

    Parameters
    ----------
    belief : Belief
        What is known.
    normals : ndarray
        As many as `normals_needed` says.
    rng : numpy.random.Generator
        It picks among choices that have not been tried.
    """
    layout = belief.layout
    d = layout.numbers.d
    steps = FIRST_STEP * belief.chart.units[:d]
    point = belief.center.copy()
    if belief.fit is None:
        growth = max(belief.age / _ROWS_AT_FIRST_STEP, 1)
        point[:d] += np.minimum(growth * steps, np.maximum(steps, _WIDEST_STEP)) * normals[:d]
    else:
        posterior = belief.fit.posterior
        draw = posterior.surface(belief.constants.temperature * normals[d : d + posterior.size])
        point = belief.peak(draw, point)
        # Knobs that the model does not cover must vary too, or it would never take them in.
        blind_moves = np.append(belief.fit.boldness * steps * normals[:d], np.zeros(len(point) - d))
        blind_moves[belief.fit.modeled] = 0
        point += blind_moves
    _try_new_choices(belief, point, rng)
    return layout.nearest(point)


def _try_new_choices(belief: Belief, point: Floats, rng: np.random.Generator) -> None:
    """Give about two categories a choice that no row has had. With more, their effects mingle."""
    categories = belief.layout.categories
    for category in categories:
        if rng.random() * len(categories) < 2:
            untried = np.flatnonzero(~belief.records["point"][:, category].any(axis=0))
            if len(untried):
                point[category] = np.arange(category.stop - category.start) == rng.choice(untried)
