"""What is worth learning about θ, and how fast: the rule of `Dither`, derived in docs/dither.md.

θ, rewards and regret are in units of the noise here. H is the curvature of the best value at θ̂,
so that the best action for θ̂ + ξ lies Hξ away and costs ξᵀHξ / 2.

A direction with variance v and curvature h, in which θ has a part with probability p, is worth
exploring while h · v · √(rounds left / p) > 1.
"""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from hdbandit_agents.models.spike_and_slab import Belief
from hdbandit_gym.action_sets import ActionSet
from hdbandit_gym.action_sets.shape import best_actions
from hdbandit_gym.support.arrays import Floats

_PROBES = 4  # random moves, from which H's diagonal is estimated
_SECANT = 2.5  # standard deviations: far enough to see a corner that may well hide a better action
_SMALL_MOVE = 1e-3  # standard deviations: short enough to stay at a corner
_CORNER_SHARE = 0.5  # A move that meets less than this share of the secant's curvature is at one.
_RARE_DRAWS = 0.05  # away from corners. On a sphere they pay their way, and at a kink mend a miss.
_TEST_PRICE = 0.5  # What testing a doubtful coordinate counts for. Less means fewer misses.
_PACE = 0.5  # Below 1, as the loss falls while the information comes in. Tuned among ¼, ½ and 1.
_NEGLIGIBLE_VALUE = 1e-12  # of the avoidable loss
_LEAST_SQUARED_LENGTH = 1e-6  # of θ̂, as a share of the summed variances


class Perturbation(NamedTuple):
    """What is added to θ̂ in each round of a batch.

    `moves` and `draws` have a row for each direction, or else one length for each axis.

    Attributes
    ----------
    moves : ndarray of shape (m, d) or (d,)
        Each is added with a random sign.
    draws : ndarray of shape (d, d), (d,) or (0,)
        Each is added with a standard normal factor, or else not at all.
    chances : ndarray of shape (d,)
        The probability that each draw is added.
    """

    moves: Floats
    draws: Floats
    chances: Floats


class Uncertainty(NamedTuple):
    """Independent directions in which θ is uncertain, each one standard deviation long.

    Attributes
    ----------
    directions : ndarray of shape (d, d) or (d,)
        A row for each, or else only their lengths, where they lie along the axes.
    loss : ndarray of shape (d,)
        Twice what each costs a greedy round: ξᵀHξ, which is h · v.
    chance : ndarray of shape (d,)
        The probability p that θ has any part in that direction.
    """

    directions: Floats
    loss: Floats
    chance: Floats


class Curvature(NamedTuple):
    """Measures H at θ̂ through the set's `argmax`, with each coordinate in its unit.

    Attributes
    ----------
    actions : ActionSet
        The set that is played.
    units : ndarray of shape (d,)
        The unit of each coordinate of the actions.
    theta : ndarray of shape (d,)
        θ̂, for actions in those units.
    """

    actions: ActionSet
    units: Floats
    theta: Floats

    def best_value(self) -> float:
        """Return how much more the best action for θ̂ earns than the set's center, if θ is θ̂."""
        return float(self._best_actions(self.theta[None])[0] @ self.theta)

    def times(self, moves: Floats) -> Floats:
        """Return H times each move. It is a secant, which also sees a corner close by.

        Parameters
        ----------
        moves : ndarray of shape (m, d)
            Changes of θ̂, as rows.
        """
        ahead = self._best_actions(self.theta + moves)
        behind = self._best_actions(self.theta - moves)
        return (ahead - behind) / 2

    def _best_actions(self, thetas: Floats) -> Floats:
        best = best_actions(self.actions, thetas / self.units)
        return (best - self.actions.center) / self.units


def plan_perturbation(
    belief: Belief, curvature: Curvature, rounds_left: float, batch: int, rng: np.random.Generator
) -> Perturbation:
    """Plan what to try in each round of the next batch.

    Parameters
    ----------
    belief : Belief
        The posterior of θ. Without its correlations, the plan moves along the axes.
    curvature : Curvature
        Measures H at the posterior mean.
    rounds_left : float
        The rounds in which what is learnt can repay its cost.
    batch : int
        The rounds until the next plan.
    rng : numpy.random.Generator
        Draws the probes of H, if the plan moves along the axes.
    """
    if belief.normal.correlation is None:
        return _plan_along_axes(belief, curvature, rounds_left, batch, rng)
    return _plan_along_principal_directions(belief, curvature, rounds_left, batch)


# At a corner, a small move changes no action and so buys nothing. There, both plans draw from the
# posterior, as Thompson sampling does.


def _plan_along_principal_directions(
    belief: Belief, curvature: Curvature, rounds_left: float, batch: int
) -> Perturbation:
    uncertainty = _principal_directions(belief, curvature)
    directions, loss, chance = uncertainty
    wanted, sizes = _move_sizes(uncertainty, curvature, rounds_left, batch)

    # This is ξᵀHξ, as moves of the planned sizes meet it.
    probe_sizes = sizes.clip(_SMALL_MOVE, _SECANT)[:, None]
    shifts = curvature.times(probe_sizes * directions) / probe_sizes
    nearby_loss = np.sum(shifts * directions, axis=1)
    at_corner = nearby_loss <= _CORNER_SHARE * abs(loss)

    return Perturbation(
        moves=sizes[wanted, None] * directions[wanted],
        draws=directions / np.sqrt(chance[:, None]),
        chances=chance * np.where(at_corner, 1, _RARE_DRAWS),
    )


def _plan_along_axes(
    belief: Belief, curvature: Curvature, rounds_left: float, batch: int, rng: np.random.Generator
) -> Perturbation:
    uncertainty = _axes(belief, curvature, rng)
    lengths, loss, chance = uncertainty
    _, sizes = _move_sizes(uncertainty, curvature, rounds_left, batch)

    # One small move of all coordinates shows which of the action's stay where they are.
    probe = rng.choice([-1.0, 1.0], (1, len(lengths))) * _SMALL_MOVE * lengths
    nearby_loss = np.where(curvature.times(probe)[0] == 0, 0, np.inf)
    at_corner = nearby_loss <= _CORNER_SHARE * abs(loss)

    draws = np.zeros(0)  # Without a corner, a round draws no numbers for them.
    if at_corner.any():
        draws = np.where(at_corner, lengths, 0.0) / np.sqrt(chance)
    return Perturbation(moves=sizes * lengths, draws=draws, chances=chance)


def _move_sizes(
    uncertainty: Uncertainty, curvature: Curvature, rounds_left: float, batch: int
) -> tuple[NDArray[np.bool_], Floats]:
    """Return which directions are worth exploring, and each move's size in standard deviations."""
    _, loss, chance = uncertainty
    price = _TEST_PRICE + (1 - _TEST_PRICE) * chance
    # The information that pays for itself, over the information at hand.
    worth = loss * np.sqrt(rounds_left / (chance * price))
    wanted = worth > 1
    sizes = np.zeros(len(loss))
    if not wanted.any():
        return wanted, sizes

    worth = worth[wanted]
    loss = loss[wanted]
    # These squared sizes would buy all the missing information within this batch.
    needed = (worth - 1) * chance[wanted] / loss**2 / batch
    avoidable_loss = float(loss @ (1 - 1 / worth))
    budget = _budget_of_a_round(avoidable_loss, curvature.best_value())
    affordable_share = min(budget / float(needed @ loss), 1)
    sizes[wanted] = np.sqrt(needed * affordable_share)
    return wanted, sizes


def _budget_of_a_round(avoidable_loss: float, value: float) -> float:
    """Return the ξᵀHξ that best trades the waste of a wide move against the loss while waiting.

    If θ̂ is off by an angle with tangent T, the best move has an angle φ with
    tan²φ = 2T(T + √(1 + T²)).
    """
    if value <= _NEGLIGIBLE_VALUE * avoidable_loss:
        return math.inf
    tangent = _PACE * math.sqrt(avoidable_loss / value)
    return 2 * value * tangent * (tangent + math.hypot(1, tangent))


def _principal_directions(belief: Belief, curvature: Curvature) -> Uncertainty:
    """Return the directions that are independent under the posterior, and whose costs add up."""
    _, variance, correlation = belief.normal
    assert correlation is not None
    root = correlation.T * np.sqrt(variance)  # The covariance is rootᵀ · root.
    # The rule ranks directions by h · v / √p, so each coordinate's deviation is divided by p^¼.
    weighted = root / belief.inclusion**0.25
    losses = weighted @ curvature.times(_SECANT * weighted).T / _SECANT
    values, vectors = np.linalg.eigh((losses + losses.T) / 2)

    directions = vectors.T @ root
    weighted_directions = vectors.T @ weighted
    root_of_chance = np.sum(directions**2, axis=1) / np.sum(weighted_directions**2, axis=1)
    return Uncertainty(directions, loss=values * root_of_chance, chance=root_of_chance**2)


def _axes(belief: Belief, curvature: Curvature, rng: np.random.Generator) -> Uncertainty:
    """Return the coordinates, with H's diagonal from random probes (Hutchinson's estimator)."""
    mean, variance, _ = belief.normal
    moves = rng.choice([-1.0, 1.0], (_PROBES, len(mean))) * math.sqrt(variance.mean())
    diagonal = np.mean(curvature.times(moves) / moves, axis=0)
    # Moving all coordinates at once lengthens θ̂, and H falls in proportion to that length.
    squared_length = mean @ mean + _LEAST_SQUARED_LENGTH * variance.sum()
    diagonal *= math.sqrt(1 + variance.sum() / squared_length)
    return Uncertainty(np.sqrt(variance), loss=diagonal * variance, chance=belief.inclusion)
