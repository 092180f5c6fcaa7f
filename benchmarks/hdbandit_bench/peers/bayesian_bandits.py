"""Thompson sampling from `bayesianbandits`."""

import numpy as np
from numpy.typing import ArrayLike

from hdbandit_agents.presets import default
from hdbandit_bench.peers.base import Peer
from hdbandit_gym import Problem
from hdbandit_gym.action_sets import ActionSet, FiniteSet
from hdbandit_gym.inputs import checks
from hdbandit_gym.support.arrays import Floats

_MAX_DIMENSION = 2_000  # The posterior is a dense d × d matrix.
_MAX_ARMS = 100_000
_LEAST_NOISE = 1e-4  # as a share of the norm bound, which keeps the noise's precision finite


class BayesianBandits(Peer):
    """Linear Thompson sampling with the `NormalRegressor` of `bayesianbandits`.

    It plays the best action for a θ drawn from the posterior. It gets the noise level and the norm
    bound that `LinTS` gets, so the two lose about the same. Rewards are clipped at ±10¹⁰⁰.

    Parameters
    ----------
    problem : Problem
        What the peer may know. The reward must be linear and stochastic, with d ≤ 2,000. An unknown
        `norm_bound` is taken to be 1, and an unknown `noise_std` to be the norm bound.
    seed : int, optional
        Fixes the arms and the draws.
    n_arms : int, optional
        Play only this many random points of the action set. By default it plays the whole set, as
        it does any `FiniteSet`.

    Examples
    --------
    >>> from hdbandit_bench.peers import BayesianBandits
    >>> from hdbandit_gym import Problem
    >>> from hdbandit_gym.action_sets import Sphere
    >>> agent = BayesianBandits(Problem(Sphere(2), structure="linear", noise_std=0.01), seed=0)
    >>> for _ in range(20):
    ...     x = agent.act()
    ...     agent.update(x, 0.6 * x[0] + 0.8 * x[1])
    >>> agent.recommend().round(1).tolist()
    [0.6, 0.8]
    """

    distribution = "bayesianbandits"
    largest_reward = 1e100

    def __init__(
        self, problem: Problem, *, seed: int | None = None, n_arms: int | None = None
    ) -> None:
        super().__init__(problem, seed)
        self.require_sets(ActionSet)
        self.require(problem.structure == "linear", "a linear reward", "cma-es needs none")
        need = f"d up to {_MAX_DIMENSION}, got {problem.d}"
        self.require(problem.d <= _MAX_DIMENSION, need, "Uniform has no limit")
        self._arms = self._choose_arms(n_arms)

        norm_bound = problem.norm_bound or 1.0
        noise_std = max(default(problem.noise_std, norm_bound), _LEAST_NOISE * norm_bound)
        library = checks.extra("bayesianbandits", "peers")
        self._model = library.NormalRegressor(
            alpha=norm_bound**-2,  # the precision of the prior
            beta=noise_std**-2,  # the precision of the noise
            random_state=self.rng,
        )
        self._axes = np.eye(problem.d)

    def ask(self) -> ArrayLike:
        # The library draws rewards, and those of the axes are θ itself.
        theta = self._model.sample(self._axes)[0]
        return self._arms.argmax(theta)

    def tell(self, reward: float) -> None:
        self._model.partial_fit(self._asked_action[None], np.array([reward]))

    def recommend(self) -> Floats:
        """Return the best action for the posterior's mean."""
        if self.rounds == 0:
            return self.problem.start
        return self._arms.argmax(self._model.coef_)

    def _choose_arms(self, n_arms: int | None) -> ActionSet:
        action_set = self.problem.action_set
        if n_arms is None:
            return action_set
        most_arms = min(_MAX_ARMS, checks.MAX_ENTRIES // self.problem.d)
        n_arms = checks.integer("n_arms", n_arms, high=most_arms)
        if isinstance(action_set, FiniteSet):
            return action_set
        return FiniteSet([action_set.sample(self.rng) for _ in range(n_arms)])
