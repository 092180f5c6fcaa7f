"""TuRBO (Eriksson, Pearce, Gardner, Turner and Poloczek, 2019)."""

import math

from hdbandit_agents.bayesopt.base import BayesianOptimizer
from hdbandit_agents.bayesopt.trust_region import (
    MAX_LENGTH,
    MIN_LENGTH,
    Incumbent,
    TrustRegion,
    usual_patience,
)
from hdbandit_gym import Problem
from hdbandit_gym.inputs import checks
from hdbandit_gym.support.arrays import Floats


class TuRBO(BayesianOptimizer):
    """Trust-region Bayesian optimization: Thompson sampling within boxes around the best points.

    Each region has a Gaussian process of its own. In each round it draws a function from the
    posterior, and proposes the best of many random points in its box. The region with the highest
    draw plays. Three successes in a row double its box, and max(d, 4) failures in a row halve it.
    A region whose side falls below 2⁻⁷ starts again elsewhere.

    It plays the problem's default first, and recommends the point played that has the highest
    posterior mean. A skipped proposal counts as the worst reward. It has no regret guarantee. A
    round takes a millisecond or more, so it suits a few hundred rounds.

    Parameters
    ----------
    problem : Problem
        What the agent may know. It must have a `Cube` with d ≤ 2,000, and stochastic rewards.
    seed : int, optional
        Fixes the designs and the draws.
    regions : int, default 1
        How many trust regions compete for the rounds, at most 100.
    n_initial : int, default 20
        How many points of a Latin hypercube each region plays before it searches. With 1, the first
        region starts from the default alone, which costs less regret.
    length : float, default 0.8
        The first side of a region, as a share of the cube's. It lies between 2⁻⁷ and 1.6.
    max_lengthscale : float, default 2
        The longest lengthscale that a fit may choose, as a share of the cube's side.

    Notes
    -----
    It departs from the paper in these ways:

    - A round is a success if its point takes the lead in posterior mean, as noise calls for.
    - The Matérn-5/2 kernel and the noise are fitted whenever the data have grown by a tenth. The
      noise may explain all of the variance, unless the problem states `noise_std=0`.
    - A function is drawn from 1,024 random features and the exact update, at uniform candidates.
    - A model keeps 1,000 rows: the best, and the latest.

    References
    ----------
    Eriksson, Pearce, Gardner, Turner and Poloczek, Scalable Global Optimization via Local Bayesian
    Optimization, NeurIPS 2019.

    Examples
    --------
    >>> from hdbandit_agents import TuRBO
    >>> from hdbandit_gym import Problem
    >>> from hdbandit_gym.action_sets import Cube
    >>> agent = TuRBO(Problem(Cube(2), noise_std=0), seed=0, n_initial=10)
    >>> for _ in range(30):
    ...     x = agent.act()
    ...     agent.update(x, -((x[0] - 0.8) ** 2) - (x[1] - 0.3) ** 2)
    >>> agent.recommend().round(1).tolist()
    [0.8, 0.3]
    """

    def __init__(
        self,
        problem: Problem,
        *,
        seed: int | None = None,
        regions: int = 1,
        n_initial: int = 20,
        length: float = 0.8,
        max_lengthscale: float = 2.0,
    ) -> None:
        super().__init__(problem, seed, n_initial=n_initial, max_lengthscale=max_lengthscale)
        self._first_length = checks.real("length", length, at_least=MIN_LENGTH, at_most=MAX_LENGTH)
        regions = checks.integer("regions", regions, high=100)
        self._regions = [self._new_region(first=self.unit_start)]
        self._regions += [self._new_region(first=None) for _ in range(regions - 1)]
        self._playing = 0  # the number of the region that made the latest proposal
        self._best_before_restart = Incumbent(-math.inf, self.unit_start)

    def ask(self) -> Floats:
        drawn_rewards = [region.propose(self.rng) for region in self._regions]
        self._playing = drawn_rewards.index(max(drawn_rewards))
        return self.from_unit(self._regions[self._playing].proposal)

    def tell(self, reward: float) -> None:
        region = self._regions[self._playing]
        region.tell(reward)
        best = self._best_of_all_regions()
        self._best_point = best.point
        if region.collapsed:
            self._best_before_restart = best
            self._regions[self._playing] = self._new_region(first=None)

    def _best_of_all_regions(self) -> Incumbent:
        incumbents = [self._best_before_restart]
        incumbents += [region.incumbent() for region in self._regions if region.model.count]
        return max(incumbents, key=lambda incumbent: incumbent.reward)

    def _new_region(self, first: Floats | None) -> TrustRegion:
        d = self.problem.d
        return TrustRegion(
            self._new_model(d),
            design=self._initial_design(d, first),
            length=self._first_length,
            patience=usual_patience(d),
        )
