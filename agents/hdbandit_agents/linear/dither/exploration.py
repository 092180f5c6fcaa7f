"""What is worth learning about θ, and how fast: the rule of `Dither`, derived in docs/dither.md.

θ, rewards and regret are in units of the noise here. H is the curvature of the best value at θ̂,
so that the best action for θ̂ + ξ lies Hξ away and costs ξᵀHξ / 2.
"""

import math
from typing import NamedTuple

import numpy as np

from hdbandit_agents.models.spike_and_slab import Belief
from hdbandit_gym.action_sets import ActionSet
from hdbandit_gym.action_sets.shape import best_actions
from hdbandit_gym.support.arrays import Floats

_PROBES = 4
_SECANT = 2.5  # standard deviations: far enough to see a corner that may well hide a better action
_FLAT = 0.5  # A move that meets less than this share of the secant's curvature is at a corner.
_SELDOM = 0.05  # Draws elsewhere. On a sphere they pay their way, and at a kink they mend a miss.
_TEST_PRICE = 0.5  # What testing a doubtful coordinate counts for. Less means fewer misses.
_PACE = 0.5  # Below 1, as the loss falls while the information comes in. Tuned among ¼, ½ and 1.


class Uncertainty(NamedTuple):
    """Independent directions in which θ is uncertain, each one standard deviation long."""

    directions: Floats
    """A row for each, or else only their lengths, where they lie along the axes."""
    loss: Floats
    """Twice what each costs a greedy round: ξᵀHξ."""
    chance: Floats
    """That θ has any part in that direction."""


class Perturbation(NamedTuple):
    """What is added to θ̂ in each round. Each has rows, or else one length for each axis."""

    moves: Floats  # with a random sign each
    draws: Floats  # with a normal factor each,
    chances: Floats  # or with none


class Curvature(NamedTuple):
    """Measures H at θ̂, with each coordinate of the actions in its unit."""

    actions: ActionSet
    units: Floats
    theta: Floats

    def best(self, thetas: Floats) -> Floats:
        return (best_actions(self.actions, thetas / self.units) - self.actions.center) / self.units

    def times(self, moves: Floats) -> Floats:
        """H times each row of `moves`, as a secant, which also sees a corner close by."""
        return (self.best(self.theta + moves) - self.best(self.theta - moves)) / 2


def plan_perturbation(
    belief: Belief, curvature: Curvature, rounds_left: float, batch: int, rng: np.random.Generator
) -> Perturbation:
    """What to try in each round of the next batch."""
    uncertainty = _axes if belief.normal.correlation is None else _principal_directions
    directions, loss, chance = uncertainty(belief, curvature, rng)
    # The information that pays for itself, over the information at hand.
    price = _TEST_PRICE + (1 - _TEST_PRICE) * chance
    worth = loss * np.sqrt(rounds_left / (chance * price))
    wanted = worth > 1
    sizes = np.zeros(len(loss))
    if wanted.any():
        needed = (worth[wanted] - 1) * chance[wanted] / loss[wanted] ** 2 / batch
        value = float(curvature.best(curvature.theta[None])[0] @ curvature.theta)
        budget = _pace(float(loss[wanted] @ (1 - 1 / worth[wanted])), value)
        sizes[wanted] = np.sqrt(needed * min(budget / float(needed @ loss[wanted]), 1))
    # At a corner, a small move buys nothing. There it draws from the posterior, as Thompson does.
    flat = _nearby_loss(curvature, directions, sizes.clip(1e-3, _SECANT), rng) <= _FLAT * abs(loss)
    if directions.ndim == 1:
        draws = directions * flat / np.sqrt(chance)
        return Perturbation(sizes * directions, draws[: flat.any() * len(flat)], chance)
    draws, chances = directions / np.sqrt(chance[:, None]), chance * np.where(flat, 1, _SELDOM)
    return Perturbation(sizes[wanted, None] * directions[wanted], draws, chances)


def _nearby_loss(
    curvature: Curvature, directions: Floats, sizes: Floats, rng: np.random.Generator
) -> Floats:
    """ξᵀHξ for each direction, as moves of these sizes meet it."""
    if directions.ndim == 2:
        shifts = curvature.times(sizes[:, None] * directions) / sizes[:, None]
        return np.asarray(np.sum(shifts * directions, axis=1))
    moves = rng.choice([-1.0, 1.0], (1, len(sizes))) * 1e-3 * directions
    return np.where(curvature.times(moves)[0] == 0, 0, np.inf)


def _pace(avoidable: float, value: float) -> float:
    """The ξᵀHξ that best trades the waste of a wide move against the loss while waiting."""
    if value <= 1e-12 * avoidable:
        return math.inf
    error = _PACE * math.sqrt(avoidable / value)  # the tangent of the angle to the best action
    return 2 * value * error * (error + math.hypot(1, error))


def _principal_directions(
    belief: Belief, curvature: Curvature, rng: np.random.Generator
) -> Uncertainty:
    """The directions that are independent under the posterior, and whose costs add up."""
    _, variance, correlation = belief.normal
    assert correlation is not None
    root = correlation.T * np.sqrt(variance)
    weighted = root / belief.inclusion**0.25
    losses = weighted @ curvature.times(_SECANT * weighted).T / _SECANT
    values, vectors = np.linalg.eigh((losses + losses.T) / 2)
    directions = vectors.T @ root
    share = np.sum(directions**2, axis=1) / np.sum((vectors.T @ weighted) ** 2, axis=1)
    return Uncertainty(directions, values * share, share**2)


def _axes(belief: Belief, curvature: Curvature, rng: np.random.Generator) -> Uncertainty:
    """The coordinates, with H's diagonal from random probes (Hutchinson's estimator)."""
    mean, variance, _ = belief.normal
    moves = rng.choice([-1.0, 1.0], (_PROBES, len(mean))) * math.sqrt(variance.mean())
    diagonal = np.mean(curvature.times(moves) / moves, axis=0)
    # Moving all coordinates at once lengthens θ̂, and H falls in proportion to that length.
    diagonal *= math.sqrt(1 + variance.sum() / (mean @ mean + 1e-6 * variance.sum()))
    return Uncertainty(np.sqrt(variance), diagonal * variance, belief.inclusion)
