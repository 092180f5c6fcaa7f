"""Thompson sampling from `bayesianbandits`."""

import numpy as np
from numpy.typing import ArrayLike

from hdbandit_agents.presets import default
from hdbandit_bench.peers.base import Peer
from hdbandit_gym import Problem
from hdbandit_gym.action_sets import ActionSet, FiniteSet
from hdbandit_gym.inputs import checks
from hdbandit_gym.support.arrays import Floats


class BayesianBandits(Peer):
    """Linear Thompson sampling with the `NormalRegressor` of `bayesianbandits`.

    It plays the best action for a θ drawn from the posterior: the best of the whole set, or of
    `n_arms` random points of it. It gets the noise level and the norm bound that `LinTS` gets.
    """

    distribution = "bayesianbandits"
    largest_reward = 1e100

    def __init__(
        self, problem: Problem, *, seed: int | None = None, n_arms: int | None = None
    ) -> None:
        super().__init__(problem, seed)
        self.require_sets(ActionSet)
        self.require(problem.structure == "linear", "a linear reward", "cma-es needs none")
        self.require(problem.d <= 2_000, f"d up to 2000, got {problem.d}", "Uniform has no limit")
        self._arms = problem.action_set
        if n_arms is not None:
            count = checks.integer(
                "n_arms", n_arms, high=min(10**5, checks.MAX_ENTRIES // problem.d)
            )
            if not isinstance(self._arms, FiniteSet):
                self._arms = FiniteSet([self._arms.sample(self.rng) for _ in range(count)])
        norm = problem.norm_bound or 1.0
        self._model = checks.extra("bayesianbandits", "peers").NormalRegressor(
            alpha=norm**-2,
            beta=max(default(problem.noise_std, norm), 1e-4 * norm) ** -2,
            random_state=self.rng,
        )
        self._axes = np.eye(problem.d)  # The rewards of the axes are θ itself.

    def ask(self) -> ArrayLike:
        return self._arms.argmax(self._model.sample(self._axes)[0])

    def tell(self, reward: float) -> None:
        self._model.partial_fit(self._proposal[None], np.array([reward]))

    def recommend(self) -> Floats:
        """The best action for the posterior's mean."""
        return self._arms.argmax(self._model.coef_) if self.rounds else self.problem.start
