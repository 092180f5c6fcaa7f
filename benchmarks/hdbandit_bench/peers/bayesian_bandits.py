"""Thompson sampling from `bayesianbandits`."""

import numpy as np
from numpy.typing import ArrayLike

from hdbandit_agents.base import default
from hdbandit_bench.peers.base import Peer
from hdbandit_gym import Problem
from hdbandit_gym.action_sets import ActionSet, FiniteSet
from hdbandit_gym.support import checks
from hdbandit_gym.support.arrays import Floats


class BayesianBandits(Peer):
    """Linear Thompson sampling from `bayesianbandits`, which needs a finite list of arms.

    It gets `n_arms` random points of the set, or a finite set's own, and the prior and the noise
    level that `LinTS` uses.
    """

    distribution = "bayesianbandits"

    def __init__(self, problem: Problem, *, seed: int | None = None, n_arms: int = 200) -> None:
        super().__init__(problem, seed)
        self.require_sets(ActionSet)
        self.require(problem.structure == "linear", "a linear reward", "cma-es needs none")
        actions, count = problem.action_set, checks.integer("n_arms", n_arms, high=100_000)
        self._arms = (
            actions.points
            if isinstance(actions, FiniteSet)
            else np.array([actions.sample(self.rng) for _ in range(count)])
        )
        library = checks.extra("bayesianbandits", "peers")
        self._agent = library.LipschitzContextualAgent(
            arms=[library.Arm(i) for i in range(len(self._arms))],
            policy=library.ThompsonSampling(),
            arm_featurizer=library.FunctionArmFeaturizer(self._features),
            learner=library.NormalRegressor(
                alpha=(problem.norm_bound or 1.0) ** -2,
                beta=max(default(problem.noise_std, 1.0), 1e-4) ** -2,
            ),
            random_seed=self.rng,
        )

    def ask(self) -> ArrayLike:
        return np.asarray(self._arms[self._agent.pull(np.zeros((1, 1)))[0]])

    def tell(self, reward: float) -> None:
        self._agent.update(np.zeros((1, 1)), np.array([reward]))

    def _features(self, contexts: Floats, arms: list[int]) -> Floats:
        return self._arms[arms].T[None]
