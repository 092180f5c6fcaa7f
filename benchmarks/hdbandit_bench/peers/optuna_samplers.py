"""Optuna's samplers."""

from collections.abc import Iterator
from contextlib import contextmanager

from numpy.typing import ArrayLike

from hdbandit_bench.peers.base import Peer
from hdbandit_gym import Problem
from hdbandit_gym.action_sets import Ball, Cube
from hdbandit_gym.support import checks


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
