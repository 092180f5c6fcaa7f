"""Tree searches from PyXAB."""

import numpy as np
from numpy.typing import ArrayLike

from hdbandit_bench.peers.base import Peer
from hdbandit_gym import Problem
from hdbandit_gym.action_sets import Ball, Cube
from hdbandit_gym.support import checks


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
