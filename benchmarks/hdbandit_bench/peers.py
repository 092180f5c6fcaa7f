"""Thin adapters for other libraries' optimizers and bandits. They need the `peers` extra."""

import math
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from hdbandit_agents import Agent
from hdbandit_agents.base import default
from hdbandit_gym import Problem, checks
from hdbandit_gym.action_sets import ActionSet, Ball, Cube, FiniteSet
from hdbandit_gym.kernels import Floats


class Peer(Agent):
    """Joins an ask-and-tell optimizer on a box to the agent interface."""

    distribution: str
    """The package whose version is part of a result's identity."""

    def __init__(self, problem: Problem, seed: int | None) -> None:
        super().__init__(problem, seed=seed)
        actions = problem.action_set
        self.low, self.high = actions.low, actions.high
        if isinstance(actions, Ball):
            # Nearly all of the ball's bounding box lies outside it. This box still holds every
            # typical point, and gives a box-bound method a fair chance.
            self.high = actions.high * min(1, 2 / math.sqrt(problem.d))
            self.low = -self.high
        self._random_state = np.random.RandomState(self.rng.integers(2**32)).get_state()
        self._best, self._best_reward = actions.project(actions.center), -math.inf

    def ask(self) -> ArrayLike:
        raise NotImplementedError

    def tell(self, reward: float) -> None:
        raise NotImplementedError

    def act(self, obs: object = None) -> Floats:
        if self.pending is None:
            self.pending = self.problem.action_set.project(self.ask())
        return self.pending.copy()

    def update(self, action: ArrayLike, reward: float, obs: object = None) -> None:
        played = checks.array("action", action, self.problem.action_shape)
        reward = checks.reward("reward", reward)
        self._require_pending(played)
        self.rounds += 1
        self.tell(reward)
        self.pending, self._lowest_reward = None, min(self._lowest_reward, reward)
        if reward > self._best_reward:
            self._best, self._best_reward = played, reward

    def skip(self) -> None:
        if self.pending is not None:
            self.rounds, self.pending = self.rounds + 1, None
            self.tell(self._lowest_reward if self._lowest_reward < math.inf else 0.0)

    def recommend(self) -> Floats:
        return self._best.copy()

    @contextmanager
    def own_global_random_state(self) -> Iterator[None]:
        """For libraries that draw from `np.random`: lend it this agent's state, then restore it."""
        outside = np.random.get_state()  # noqa: NPY002
        np.random.set_state(self._random_state)  # noqa: NPY002
        try:
            yield
        finally:
            self._random_state = np.random.get_state()  # noqa: NPY002
            np.random.set_state(outside)  # noqa: NPY002


class CMAES(Peer):
    """CMA-ES from the center, with a first step of `sigma` times the box's width (a quarter)."""

    distribution = "cma"

    def __init__(self, problem: Problem, *, seed: int | None = None, sigma: float = 0.25) -> None:
        super().__init__(problem, seed)
        self.require_sets(Cube, Ball, stochastic=False)
        self.require(
            2 <= problem.d <= 2_000, f"d from 2 to 2000, got {problem.d}", "SPSA has no limit"
        )
        sigma = checks.real("sigma", sigma, above=0)
        options: dict[str, Any] = {"seed": math.nan, "verbose": -9}  # NaN: do not reseed.
        if isinstance(problem.action_set, Cube):
            options["bounds"] = [0, 1]
        else:
            sigma /= 2  # so that the first generation lies within the ball
        with self.own_global_random_state():
            cma = checks.extra("cma", "peers")
            self._strategy = cma.CMAEvolutionStrategy(np.full(problem.d, 0.5), sigma, options)
        self._generation: list[Floats] = []
        self._losses: list[float] = []

    def ask(self) -> ArrayLike:
        if not self._generation:
            with self.own_global_random_state():
                self._generation = self._strategy.ask()
        return self.low + self._generation[len(self._losses)] * (self.high - self.low)

    def tell(self, reward: float) -> None:
        self._losses.append(-reward)
        if len(self._losses) == len(self._generation):
            with self.own_global_random_state():
                self._strategy.tell(self._generation, self._losses)
            self._generation, self._losses = [], []

    def recommend(self) -> Floats:
        mean = self._strategy.result.xfavorite
        return self.problem.action_set.project(self.low + mean * (self.high - self.low))


class HCT(Peer):
    """PyXAB's high-confidence tree, with its default constants."""

    distribution = "PyXAB"

    def __init__(
        self,
        problem: Problem,
        *,
        seed: int | None = None,
        nu: float = 1.0,
        rho: float = 0.5,
        c: float = 0.1,
    ) -> None:
        super().__init__(problem, seed)
        self.require_sets(Cube, Ball, stochastic=False)
        name = type(self).__name__
        algorithm = getattr(checks.extra(f"PyXAB.algos.{name}", "peers"), name)
        with self.own_global_random_state():
            self._tree = algorithm(
                nu=checks.real("nu", nu, above=0),
                rho=checks.real("rho", rho, above=0, below=1),
                c=checks.real("c", c, above=0),
                domain=np.column_stack([self.low, self.high]).tolist(),
            )

    def ask(self) -> ArrayLike:
        return np.asarray(self._tree.pull(self.rounds + 1))

    def tell(self, reward: float) -> None:
        with self.own_global_random_state():  # It splits a cell along a random axis.
            self._tree.receive_reward(self.rounds, reward)


class VHCT(HCT):
    """PyXAB's variance-aware high-confidence tree, with its default constants."""


class TPE(Peer):
    """Optuna's tree-structured Parzen estimator. A round's cost grows with the rounds before it."""

    distribution = "optuna"

    def __init__(self, problem: Problem, *, seed: int | None = None) -> None:
        super().__init__(problem, seed)
        self.require_sets(Cube, Ball, stochastic=False)
        optuna = checks.extra("optuna", "peers")
        sampler = optuna.samplers.TPESampler(seed=int(self.rng.integers(2**32)))
        with _quiet_optuna():
            self._study = optuna.create_study(direction="maximize", sampler=sampler)
        ranges = map(optuna.distributions.FloatDistribution, self.low.tolist(), self.high.tolist())
        self._space = {f"x{i}": each for i, each in enumerate(ranges)}

    def ask(self) -> ArrayLike:
        self._trial = self._study.ask(self._space)
        parameters = self._trial.params
        return [parameters[name] for name in self._space]

    def tell(self, reward: float) -> None:
        with _quiet_optuna():
            self._study.tell(self._trial, reward)


@contextmanager
def _quiet_optuna() -> Iterator[None]:
    logging = checks.extra("optuna.logging", "peers")
    level = logging.get_verbosity()
    logging.set_verbosity(logging.WARNING)
    try:
        yield
    finally:
        logging.set_verbosity(level)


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
