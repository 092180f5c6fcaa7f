"""Information-directed sampling. Numbers of algorithms are those of Russo and Van Roy (2018)."""

from typing import NamedTuple

import numpy as np
import scipy  # It loads `optimize`, which takes a while, on first use.

from hdbandit_agents.linear.base.gram_agent import GramAgent
from hdbandit_agents.models.ridge import Evidence, floored_noise
from hdbandit_agents.phases import Phase
from hdbandit_gym import Problem
from hdbandit_gym.action_sets import FiniteSet
from hdbandit_gym.action_sets.shape import best_actions, farthest
from hdbandit_gym.inputs import checks
from hdbandit_gym.kernels import kernel
from hdbandit_gym.kernels.arithmetic import assign
from hdbandit_gym.support.arrays import Floats, Ints

_TABLES = 10  # about how many arrays of shape (samples, d) a round holds at once


class IDS(GramAgent):
    """Minimizes the squared expected regret over the information about the best action.

    This is the variance-based form (Algorithms 3 and 6). Each round estimates every arm's regret
    and information from draws of `LinTS`'s posterior, and plays the best mixture of two arms. For
    bounded rewards on K arms, its Bayesian regret is O(√(n d log K)).

    On a set that is not finite, it chooses among the best actions for those draws and for θ̂. Every
    round is planned in Python, and may take milliseconds.

    Parameters
    ----------
    problem : Problem
        What the agent may know. The reward must be linear, and d at most 2,236.
    seed : int, optional
        Fixes the draws.
    samples : int, default 1000
        The draws from the posterior in each round, from 2 to 10⁷/d.
    regularization : float, optional
        λ, by default (`noise_std` / `norm_bound`)².
    norm_bound : float, optional
        An upper bound on ‖θ‖₂, by default the problem's. Without one the prior is flat.
    noise_std : float, optional
        σ, in the rewards' units, by default the problem's. One of the two must state it.

    Attributes
    ----------
    theta_hat : ndarray of shape (d,)
        The ridge estimate. It also has `gram`, `lambda_min`, `regularization`,
        `confidence_radius` and `error_bound()`, as `OFUL` does, for δ = 0.05.

    References
    ----------
    Russo and Van Roy, Learning to Optimize via Information-Directed Sampling, Operations Research
    66, 2018.

    Examples
    --------
    >>> from hdbandit_agents import IDS
    >>> from hdbandit_gym import Problem
    >>> from hdbandit_gym.action_sets import FiniteSet
    >>> arms = FiniteSet([[1, 0], [0, 1], [-1, 0]])
    >>> agent = IDS(Problem(arms, noise_std=0.1, norm_bound=1), seed=0)
    >>> for _ in range(20):
    ...     action = agent.act()
    ...     agent.update(action, action @ [0.3, 0.9])
    >>> agent.recommend().tolist()
    [0.0, 1.0]
    """

    def __init__(
        self,
        problem: Problem,
        *,
        seed: int | None = None,
        samples: int = 1_000,
        regularization: float | None = None,
        norm_bound: float | None = None,
        noise_std: float | None = None,
    ) -> None:
        super().__init__(problem, seed=seed)
        self._set_assumptions(
            noise_std=noise_std,
            norm_bound=norm_bound,
            regularization=regularization,
            needs_bound=False,
        )
        self._reset_evidence()
        most = checks.MAX_ENTRIES // (_TABLES * problem.d)
        self._samples = checks.integer("samples", samples, low=2, high=most)

    def next_phase(self) -> Phase:
        arms, regrets, gains = self._regrets_and_gains()
        unit = np.abs(regrets).max() or 1.0  # In this unit no square overflows.
        first, second, chance = best_mixture(regrets.clip(0) / unit, gains.clip(0))
        arm = first if self.rng.random() < chance else second
        return Phase(ChosenAction(self._evidence, arms[arm].copy()), rounds=1)

    def _regrets_and_gains(self) -> tuple[Floats, Floats, Floats]:
        """Return the arms, and each one's expected regret and information, in units of σ."""
        actions = self.problem.action_set
        estimate, root, _ = self._fit()
        reward_size = abs(float(farthest(actions, estimate) @ estimate))
        noise_std = floored_noise(self._confidence.noise_std, reward_size)

        # Draws come in opposite pairs, so that their mean is θ̂.
        half = self.rng.standard_normal((self._samples // 2, len(root))) @ root
        errors = np.vstack([half, -half])
        thetas = estimate / noise_std + errors
        optima = best_actions(actions, thetas)

        if isinstance(actions, FiniteSet):
            arms = actions.points
        else:
            arms = np.vstack([optima, actions.argmax(estimate)])
        best_reward = np.mean(np.sum(optima * thetas, axis=1))
        regrets = best_reward - arms @ thetas.mean(axis=0)
        gains = np.sum((arms @ _covariance_of_means(errors, optima)) * arms, axis=1)
        return arms, regrets, gains


class ChosenAction(NamedTuple):
    """The policy of a single round, whose action was chosen in Python.

    Attributes
    ----------
    evidence : Evidence
        The agent's data, to which `update` adds.
    action : ndarray of shape (d,)
        What to play.
    """

    evidence: Evidence
    action: Floats

    @kernel
    def act(self, out: Floats) -> None:
        assign(out, self.action)

    @kernel
    def update(self, action: Floats, reward: float) -> bool:
        self.evidence.add(action, reward, 1.0)
        return False


def _covariance_of_means(errors: Floats, optima: Floats) -> Floats:
    """Return the covariance of E[θ | the best action], which is Algorithm 6's L."""
    # Each row is viewed as one string of bytes, which `unique` groups faster than it does rows.
    row_type = np.dtype((np.void, optima.strides[0]))
    keys = optima.view(row_type).ravel()
    _, groups, counts = np.unique(keys, return_inverse=True, return_counts=True)
    sums = np.column_stack([np.bincount(groups, weights=column) for column in errors.T])
    return np.asarray((sums.T / counts) @ sums / len(errors))


def best_mixture(regrets: Floats, gains: Floats) -> tuple[int, int, float]:
    """Find the distribution over arms with the least regret² / gain.

    Two arms always suffice (Proposition 6).

    Parameters
    ----------
    regrets : ndarray of shape (n_arms,)
        Each arm's expected regret, at least 0.
    gains : ndarray of shape (n_arms,)
        Each arm's information, at least 0.

    Returns
    -------
    first, second : int
        The two arms, which may be the same.
    chance : float
        The probability of the first.
    """
    useful = _undominated_arms(regrets, gains)
    cheapest = int(useful[0])
    if len(useful) == 1 or regrets[cheapest] == 0:
        return cheapest, cheapest, 1.0

    # The best pair are neighbors on the hull.
    hull = _concave_hull(useful, regrets, gains)
    cheap = hull[:-1]
    costly = hull[1:]
    extra_regrets = regrets[costly] - regrets[cheap]
    extra_gains = gains[costly] - gains[cheap]
    # For each pair, the costly arm's chance at which the ratio's derivative vanishes.
    chances = np.clip(regrets[cheap] / extra_regrets - 2 * gains[cheap] / extra_gains, 0, 1)
    mixed_regrets = regrets[cheap] + chances * extra_regrets
    mixed_gains = gains[cheap] + chances * extra_gains
    best = np.argmin(mixed_regrets**2 / mixed_gains)
    return int(costly[best]), int(cheap[best]), float(chances[best])


def _undominated_arms(regrets: Floats, gains: Floats) -> Ints:
    """Return the arms that tell more than all that cost less, by rising regret."""
    order = np.lexsort((-gains, regrets))
    record_gains = np.maximum.accumulate(gains[order])
    sets_a_record = np.diff(record_gains, prepend=-1) > 0
    undominated: Ints = order[sets_a_record]
    return undominated


def _concave_hull(arms: Ints, regrets: Floats, gains: Floats) -> Ints:
    """Return those of the sorted arms that are corners of the concave hull of gain over regret."""
    steps = np.diff(regrets[arms])
    slopes = np.diff(gains[arms]) / steps
    # The hull's slopes fall, and isotonic regression joins the segments that lie under one edge.
    falling = scipy.optimize.isotonic_regression(slopes, weights=steps, increasing=False)
    corners: Ints = arms[falling.blocks]
    return corners
