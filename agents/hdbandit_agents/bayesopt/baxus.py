"""BAxUS (Papenmeier, Nardi and Poloczek, 2022)."""

import math

import numpy as np

from hdbandit_agents.bayesopt.base import BayesianOptimizer
from hdbandit_agents.bayesopt.trust_region import (
    MAX_LENGTH,
    MIN_LENGTH,
    Incumbent,
    TrustRegion,
    usual_patience,
)
from hdbandit_agents.presets import default
from hdbandit_gym import Problem
from hdbandit_gym.inputs import checks
from hdbandit_gym.support.arrays import Floats

_PARTS_PER_SPLIT = 4  # into which a bin splits: the paper's b + 1
_BUDGET_WITHOUT_HORIZON = 1_000


class BAxUS(BayesianOptimizer):
    """`TuRBO` in a random subspace, which grows whenever the trust region collapses.

    Each coordinate belongs to a bin, and follows that bin's axis of the subspace with a random
    sign. When the trust region collapses, each bin splits into four, which keeps all the data. The
    full dimension is reached after about `budget` rounds, and a collapse there starts afresh.

    It plays the problem's default first, and recommends the point played that has the highest
    posterior mean. A skipped proposal counts as the worst reward. It suits a few hundred rounds on
    a reward that depends on few of many coordinates, and has no regret guarantee.

    Parameters
    ----------
    problem : Problem
        What the agent may know. It must have a `Cube` with d ≤ 2,000, and stochastic rewards.
    seed : int, optional
        Fixes the subspace, the designs and the draws.
    target_dimension : int, optional
        Holds the subspace at this dimension, which gives HeSBO's embedding. By default the
        dimension starts at 1, 2 or 3, and grows to d.
    budget : int, optional
        The number of rounds in which to reach the full dimension. By default it is the horizon, or
        1,000 if that is unknown.
    n_initial : int, default 10
        How many points of a Latin hypercube it plays before it searches.
    length : float, default 0.8
        The first side of a trust region, as a share of the cube's. It lies between 2⁻⁷ and 1.6.
    max_lengthscale : float, default 5
        The longest lengthscale that a fit may choose, as a share of the cube's side.

    Notes
    -----
    Unlike the paper's, the subspace is bent at its center so that it passes through the problem's
    default. The notes on `TuRBO` apply too.

    References
    ----------
    Papenmeier, Nardi and Poloczek, Increasing the Scope as You Learn: Adaptive Bayesian
    Optimization in Nested Subspaces, NeurIPS 2022.

    Examples
    --------
    One of 100 coordinates matters, and a small subspace is enough to find its best value.

    >>> from hdbandit_agents import BAxUS
    >>> from hdbandit_gym import Problem
    >>> from hdbandit_gym.action_sets import Cube
    >>> agent = BAxUS(Problem(Cube(100), noise_std=0), seed=0)
    >>> for _ in range(20):
    ...     x = agent.act()
    ...     agent.update(x, -((x[7] - 0.8) ** 2))
    >>> print(agent.recommend()[7].round(1), agent.target_dimension < 10)
    0.8 True
    """

    def __init__(
        self,
        problem: Problem,
        *,
        seed: int | None = None,
        target_dimension: int | None = None,
        budget: int | None = None,
        n_initial: int = 10,
        length: float = 0.8,
        max_lengthscale: float = 5.0,
    ) -> None:
        super().__init__(problem, seed, n_initial=n_initial, max_lengthscale=max_lengthscale)
        self._first_length = checks.real("length", length, at_least=MIN_LENGTH, at_most=MAX_LENGTH)
        usual_budget = problem.horizon or _BUDGET_WITHOUT_HORIZON
        self._budget = checks.integer("budget", default(budget, usual_budget))
        if target_dimension is None:
            first_dimension, self._sum_of_dimensions = _plan_growth(problem.d)
            self._last_dimension = problem.d
        else:
            first_dimension = checks.integer("target_dimension", target_dimension, high=problem.d)
            self._last_dimension = first_dimension
        self._best_before_restart = Incumbent(-math.inf, self.unit_start)
        # The center of the subspace is lifted to the problem's default.
        self._start_subspace(first_dimension, first=np.full(first_dimension, 0.5))

    @property
    def target_dimension(self) -> int:
        """The dimension of the subspace that is being searched."""
        return int(self._bins.max()) + 1

    def ask(self) -> Floats:
        self._region.propose(self.rng)
        return self.from_unit(self._lifted(self._region.proposal))

    def tell(self, reward: float) -> None:
        self._region.tell(reward)
        best = self._best_so_far()
        self._best_point = best.point
        if not self._region.collapsed:
            return
        if self.target_dimension < self._last_dimension:
            self._split_bins()
        else:
            self._best_before_restart = best
            self._start_subspace(self._last_dimension, first=None)

    def _best_so_far(self) -> Incumbent:
        """Return the best of this subspace and of earlier ones, as a point of the whole cube."""
        found = self._region.incumbent()
        if found.reward > self._best_before_restart.reward:
            return Incumbent(found.reward, self._lifted(found.point))
        return self._best_before_restart

    def _start_subspace(self, dimension: int, first: Floats | None) -> None:
        """Draw an embedding with bins of equal size, and begin a search without data."""
        d = self.problem.d
        self._bins = self.rng.permutation(np.arange(d) % dimension)  # each coordinate's axis
        self._signs = self.rng.choice([-1.0, 1.0], d)
        self._region = TrustRegion(
            self._new_model(dimension),
            design=self._initial_design(dimension, first),
            length=self._first_length,
            patience=self._patience(),
        )

    def _split_bins(self) -> None:
        """Grow the subspace, as in Algorithm 2, and search it with the data so far."""
        old_dimension = self.target_dimension
        parents = list(range(old_dimension))  # for each new bin, the old one that it comes from
        for parent in range(old_dimension):
            members = self.rng.permutation(np.flatnonzero(self._bins == parent))
            parts = np.array_split(members, min(_PARTS_PER_SPLIT, len(members)))
            for part in parts[1:]:  # The first part stays in its bin.
                self._bins[part] = len(parents)
                parents.append(parent)
        # A new bin copies its parent's column, so each row stays the point that it was.
        model = self._region.model
        model.set_rows(model.points[:, parents], model.rewards)
        self._region = TrustRegion(
            model, design=[], length=self._first_length, patience=self._patience()
        )

    def _patience(self) -> int:
        """Return how many failures in a row halve the region in this subspace (Section 3.4)."""
        dimension = self.target_dimension
        if dimension == self._last_dimension:
            return usual_patience(dimension)
        # A subspace gets a share of the budget in proportion to its dimension. If every round
        # fails, the region should collapse just as that share is spent.
        rounds = self._budget * dimension / self._sum_of_dimensions
        halvings = max(math.floor(math.log2(self._first_length / MIN_LENGTH)), 1)
        rounds_per_halving = int(rounds / halvings)
        return max(1, min(rounds_per_halving, dimension))

    def _lifted(self, point: Floats) -> Floats:
        """Return the point of the whole unit cube that a point of the subspace stands for."""
        start = self.unit_start
        moves = self._signs * (2 * point[self._bins] - 1)  # from −1 to 1
        room_to_move = np.where(moves > 0, 1 - start, start)
        lifted: Floats = start + moves * room_to_move
        return lifted


def _plan_growth(d: int) -> tuple[int, float]:
    """Choose the first dimension, so that splitting it again and again ends closest to d.

    Return it, and the sum of the dimensions of all the subspaces on the way.
    """

    def splits_from(first: int) -> int:
        return round(math.log(d / first, _PARTS_PER_SPLIT))

    def miss(first: int) -> float:
        last: int = first * _PARTS_PER_SPLIT ** splits_from(first)
        return abs(last - d)

    first = min(range(1, min(_PARTS_PER_SPLIT, d + 1)), key=miss)
    subspaces = splits_from(first) + 1
    geometric_sum = first * (_PARTS_PER_SPLIT**subspaces - 1) / (_PARTS_PER_SPLIT - 1)
    return first, geometric_sum
