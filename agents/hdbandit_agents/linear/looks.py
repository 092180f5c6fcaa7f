"""What is worth learning about θ, and how fast: the rule of `Dither`, derived in docs/dither.md.

θ, rewards and regret are in units of the noise here. H is the curvature of the best value at θ̂,
so that the best action for θ̂ + ξ lies Hξ away and costs ξᵀHξ / 2.
"""

import math
from typing import NamedTuple

import numpy as np

from hdbandit_agents.linear.sparsity import Belief
from hdbandit_gym.action_sets import ActionSet, Geometry
from hdbandit_gym.kernels import long_kernel
from hdbandit_gym.support.arrays import Floats

_PROBES = 4
_SECANT = 2.5  # standard deviations: far enough to see a corner that may well hide a better action
_TEST_PRICE = 0.5  # What testing a doubtful coordinate counts for. Less means fewer misses.
_PACE = 0.5  # Below 1, as the loss falls while the information comes in. Tuned among ¼, ½ and 1.


class Doubts(NamedTuple):
    """Independent directions in which θ is uncertain, each one standard deviation long."""

    directions: Floats
    """A row for each, or else only their lengths, where they lie along the axes."""
    loss: Floats
    """Twice what each costs a greedy round: ξᵀHξ."""
    chance: Floats
    """That θ has any part in that direction."""


def looks(
    belief: Belief, actions: ActionSet, rounds_left: float, batch: int, rng: np.random.Generator
) -> Floats:
    """The moves to add to θ̂, with random signs, in each round of the next batch."""
    doubts = _axes if belief.normal.correlation is None else _principal_directions
    directions, loss, chance = doubts(belief, actions, rng)
    # The information that pays for itself, over the information at hand.
    price = _TEST_PRICE + (1 - _TEST_PRICE) * chance
    worth = loss * np.sqrt(rounds_left / (chance * price))
    wanted = worth > 1
    squares = np.zeros(len(loss))
    if wanted.any():
        loss, chance, worth = loss[wanted], chance[wanted], worth[wanted]
        needed = (worth - 1) * chance / loss**2 / batch
        mean = belief.normal.mean
        value = float(mean @ (actions.argmax(mean) - actions.center))
        budget = _pace(float(loss @ (1 - 1 / worth)), value)
        squares[wanted] = needed * min(budget / float(needed @ loss), 1)
    if directions.ndim == 1:
        return np.sqrt(squares) * directions
    return np.sqrt(squares[wanted, None]) * directions[wanted]


def _pace(avoidable: float, value: float) -> float:
    """The ξᵀHξ that best trades the waste of a wide move against the loss while waiting."""
    if value <= 1e-12 * avoidable:
        return math.inf
    error = _PACE * math.sqrt(avoidable / value)  # the tangent of the angle to the best action
    return 2 * value * error * (error + math.hypot(1, error))


def _principal_directions(belief: Belief, actions: ActionSet, _: np.random.Generator) -> Doubts:
    """The directions that are independent under the posterior, and whose costs add up."""
    mean, variance, correlation = belief.normal
    assert correlation is not None
    root = correlation.T * np.sqrt(variance)
    weighted = root / belief.inclusion**0.25
    stakes = weighted @ _responses(actions, mean, _SECANT * weighted).T / _SECANT
    values, vectors = np.linalg.eigh((stakes + stakes.T) / 2)
    directions = vectors.T @ root
    share = np.sum(directions**2, axis=1) / np.sum((vectors.T @ weighted) ** 2, axis=1)
    return Doubts(directions, values * share, share**2)


def _axes(belief: Belief, actions: ActionSet, rng: np.random.Generator) -> Doubts:
    """The coordinates, with H's diagonal from random probes (Hutchinson's estimator)."""
    mean, variance, _ = belief.normal
    moves = rng.choice([-1.0, 1.0], (_PROBES, len(mean))) * math.sqrt(variance.mean())
    curvature = np.mean(_responses(actions, mean, moves) / moves, axis=0)
    # Moving all coordinates at once lengthens θ̂, and H falls in proportion to that length.
    curvature *= math.sqrt(1 + variance.sum() / (mean @ mean + 1e-6 * variance.sum()))
    return Doubts(np.sqrt(variance), curvature * variance, belief.inclusion)


def _responses(actions: ActionSet, theta: Floats, moves: Floats) -> Floats:
    """H times each row of `moves`, as a secant, which also sees a corner close by."""
    ahead, behind = np.empty((2, *moves.shape))
    _best_actions(actions.geometry, np.ascontiguousarray(theta + moves), ahead)
    _best_actions(actions.geometry, np.ascontiguousarray(theta - moves), behind)
    responses: Floats = (ahead - behind) / 2
    return responses


@long_kernel
def _best_actions(geometry: Geometry, thetas: Floats, out: Floats) -> None:
    for i in range(len(thetas)):
        geometry.argmax(thetas[i], out[i])
