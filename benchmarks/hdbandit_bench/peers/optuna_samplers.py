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

# TPE counts the best tenth of its trials as good, up to a limit.
_TRIALS_PER_GOOD_TRIAL = 10
_MAX_GOOD_TRIALS = 25


class _StudyPeer(Peer):
    """An Optuna study on the unit cube. The default, if there is one, is its first trial.

    `sampler` names a class of `optuna.samplers`, which gets `settings` as keywords.
    """

    distribution = "optuna"

    def __init__(
        self,
        problem: Problem,
        seed: int | None,
        *,
        sampler: str,
        n_startup_trials: int,
        **settings: Any,
    ) -> None:
        super().__init__(problem, seed)
        self.require_sets(Cube, Ball, stochastic=False)
        optuna = checks.extra("optuna", "peers")
        sampler_class = getattr(optuna.samplers, sampler)
        self._sampler = sampler_class(
            n_startup_trials=checks.integer("n_startup_trials", n_startup_trials),
            seed=int(self.rng.integers(2**32)),
            **settings,
        )
        with _quiet_optuna():
            self._study = optuna.create_study(direction="maximize", sampler=self._sampler)

        # Optuna sorts the names. With leading zeros, they sort as the coordinates do.
        names = [f"x{i:07}" for i in range(problem.d)]
        self._space = dict.fromkeys(names, optuna.distributions.FloatDistribution(0, 1))
        if problem.default is not None:
            self._study.enqueue_trial(dict(zip(names, self.unit_start.tolist(), strict=True)))
        self._points: list[list[float]] = []  # of every trial, with one that is still running
        self._rewards: list[float] = []

    def ask(self) -> ArrayLike:
        with _quiet_optuna():
            self._trial = self._study.ask(self._space)
        point = list(self._trial.params.values())
        self._points.append(point)
        return self.from_unit(point)

    def tell(self, reward: float) -> None:
        self._rewards.append(reward)
        with _quiet_optuna():
            self._study.tell(self._trial, reward)


class TPE(_StudyPeer):
    """Optuna's tree-structured Parzen estimator.

    It fits one density to its good trials and one to the others, and plays where their ratio is
    highest. It uses only the ranks of the rewards. The problem's default, if there is one, is its
    first trial. A round takes milliseconds, and more with every round before it, so it suits a few
    hundred rounds.

    Parameters
    ----------
    problem : Problem
        What the peer may know. It must have a `Cube` or a `Ball`.
    seed : int, optional
        Fixes the draws.
    n_startup_trials : int, default 10
        How many random trials it begins with.
    multivariate : bool, optional
        Whether to model the coordinates together. By default Optuna decides.

    References
    ----------
    Bergstra, Bardenet, Bengio and Kégl, Algorithms for Hyper-Parameter Optimization, NeurIPS 2011.

    Examples
    --------
    >>> from hdbandit_bench.peers import TPE
    >>> from hdbandit_gym import Problem
    >>> from hdbandit_gym.action_sets import Cube
    >>> agent = TPE(Problem(Cube(1)), seed=0)
    >>> for _ in range(40):
    ...     x = agent.act()
    ...     agent.update(x, -abs(x[0] - 0.8))
    >>> agent.recommend().round(1).tolist()
    [0.8]
    """

    def __init__(
        self,
        problem: Problem,
        *,
        seed: int | None = None,
        n_startup_trials: int = 10,
        multivariate: bool | None = None,
    ) -> None:
        if multivariate is not None:
            multivariate = checks.flag("multivariate", multivariate)
        super().__init__(
            problem,
            seed,
            sampler="TPESampler",
            n_startup_trials=n_startup_trials,
            multivariate=multivariate,
        )

    def recommend(self) -> Floats:
        """Return the median of the best tenth of the trials, and of at most 25.

        The best trial is only the luckiest, so it is returned only if the problem states
        `noise_std=0`.
        """
        if self.problem.noise_std == 0 or self.rounds == 0:
            return super().recommend()
        count = min(math.ceil(self.rounds / _TRIALS_PER_GOOD_TRIAL), _MAX_GOOD_TRIALS)
        good_trials = np.argsort(self._rewards)[-count:]
        good_points = [self._points[trial] for trial in good_trials]
        return self.from_unit(np.median(good_points, axis=0))


class GP(_StudyPeer):
    """Optuna's Gaussian-process sampler. It needs PyTorch, which the `gp` extra installs.

    The problem's default, if there is one, is its first trial. A round takes up to seconds, so it
    suits a few hundred rounds. Rewards are clipped at ±10¹⁰⁰. It is played as `TPE` is.

    Parameters
    ----------
    problem : Problem
        What the peer may know. It must have a `Cube` or a `Ball`. If it states `noise_std=0`, the
        sampler is told that the objective is deterministic.
    seed : int, optional
        Fixes the draws.
    n_startup_trials : int, default 10
        How many random trials it begins with.
    """

    largest_reward = 1e100

    def __init__(
        self, problem: Problem, *, seed: int | None = None, n_startup_trials: int = 10
    ) -> None:
        super().__init__(
            problem,
            seed,
            sampler="GPSampler",
            n_startup_trials=n_startup_trials,
            deterministic_objective=problem.noise_std == 0,
        )
        checks.extra("torch", "gp")

    def recommend(self) -> Floats:
        """Return the trial with the highest posterior mean, under the latest proposal's model.

        Before there is a model, or if the problem states `noise_std=0`, it is the best trial.
        """
        models = self._sampler._gprs_cache_list  # Optuna has no public way to its model.
        if self.problem.noise_std == 0 or not models:
            return super().recommend()
        torch = checks.extra("torch", "gp")
        finished_points = np.array(self._points[: self.rounds])
        means, _ = models[0].posterior(torch.from_numpy(finished_points))
        return self.from_unit(finished_points[int(means.argmax())])


@contextmanager
def _quiet_optuna() -> Iterator[None]:
    """Keep Optuna from logging every trial, and leave the user's verbosity as it was."""
    logging = checks.extra("optuna.logging", "peers")
    level = logging.get_verbosity()
    logging.set_verbosity(logging.ERROR)
    try:
        yield
    finally:
        logging.set_verbosity(level)
