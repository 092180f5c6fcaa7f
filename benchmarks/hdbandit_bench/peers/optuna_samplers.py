"""Optuna's samplers."""

import math
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from hdbandit_bench.peers.base import Peer
from hdbandit_gym import Problem
from hdbandit_gym.action_sets import Ball, Cube
from hdbandit_gym.inputs import checks
from hdbandit_gym.support.arrays import Floats


class StudyPeer(Peer):
    """An Optuna study on the unit cube. The default, if there is one, is its first trial."""

    distribution = "optuna"

    def __init__(
        self, problem: Problem, seed: int | None, sampler: str, startup: int, **settings: Any
    ) -> None:
        super().__init__(problem, seed)
        self.require_sets(Cube, Ball, stochastic=False)
        optuna = checks.extra("optuna", "peers")
        settings["n_startup_trials"] = checks.integer("n_startup_trials", startup)
        self._sampler = getattr(optuna.samplers, sampler)(
            seed=int(self.rng.integers(2**32)), **settings
        )
        with _quiet_optuna():
            self._study = optuna.create_study(direction="maximize", sampler=self._sampler)
        unit = optuna.distributions.FloatDistribution(0, 1)
        # Optuna sorts the names, and so they sort as the coordinates do.
        self._space = {f"x{i:07}": unit for i in range(problem.d)}
        if problem.default is not None:
            self._study.enqueue_trial(dict(zip(self._space, self.unit_start.tolist(), strict=True)))
        self._points: list[list[float]] = []
        self._rewards: list[float] = []

    def ask(self) -> ArrayLike:
        with _quiet_optuna():
            self._trial = self._study.ask(self._space)
        self._points.append(list(self._trial.params.values()))
        return self.from_unit(self._points[-1])

    def tell(self, reward: float) -> None:
        self._rewards.append(reward)
        with _quiet_optuna():
            self._study.tell(self._trial, reward)


class TPE(StudyPeer):
    """Optuna's tree-structured Parzen estimator. A round's cost grows with the rounds before it.

    It begins with `n_startup_trials` random trials. `multivariate` models the coordinates
    together; None leaves that to Optuna.
    """

    def __init__(
        self,
        problem: Problem,
        *,
        seed: int | None = None,
        n_startup_trials: int = 10,
        multivariate: bool | None = None,
    ) -> None:
        joint = None if multivariate is None else checks.flag("multivariate", multivariate)
        super().__init__(problem, seed, "TPESampler", n_startup_trials, multivariate=joint)

    def recommend(self) -> Floats:
        """The median of the trials that TPE counts as good, since the best is only the luckiest."""
        if self.problem.noise_std == 0 or not self.rounds:
            return super().recommend()
        good = np.argsort(self._rewards)[-min(math.ceil(self.rounds / 10), 25) :]
        return self.from_unit(np.median([self._points[i] for i in good], axis=0))


class GP(StudyPeer):
    """Optuna's Gaussian-process sampler. It needs PyTorch, and suits a few hundred rounds."""

    largest_reward = 1e100

    def __init__(
        self, problem: Problem, *, seed: int | None = None, n_startup_trials: int = 10
    ) -> None:
        exact = problem.noise_std == 0
        super().__init__(
            problem, seed, "GPSampler", n_startup_trials, deterministic_objective=exact
        )
        checks.extra("torch", "gp")

    def recommend(self) -> Floats:
        """The trial with the highest posterior mean, under the model behind the latest proposal."""
        models = self._sampler._gprs_cache_list  # Optuna has no public way to its model.
        if self.problem.noise_std == 0 or not models:
            return super().recommend()
        points = np.array(self._points[: self.rounds])
        means, _ = models[0].posterior(checks.extra("torch", "gp").from_numpy(points))
        return self.from_unit(points[int(means.argmax())])


@contextmanager
def _quiet_optuna() -> Iterator[None]:
    logging = checks.extra("optuna.logging", "peers")
    level = logging.get_verbosity()
    logging.set_verbosity(logging.ERROR)
    try:
        yield
    finally:
        logging.set_verbosity(level)
