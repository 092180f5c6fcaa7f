"""Tree searches from PyXAB."""

from itertools import chain

import numpy as np
from numpy.typing import ArrayLike

from hdbandit_bench.peers.base import Peer
from hdbandit_gym import Problem
from hdbandit_gym.action_sets import Ball, Cube
from hdbandit_gym.inputs import checks
from hdbandit_gym.support.arrays import Floats


class HCT(Peer):
    """PyXAB's high-confidence tree. Its constants `nu` and `c` are in the units of the reward.

    Each side of the box is stretched so that the default lies at the center of the root's cell.
    """

    distribution = "PyXAB"
    largest_reward = 1e100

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
                domain=[[-1.0, 1.0] for _ in range(problem.d)],
            )

    def ask(self) -> ArrayLike:
        return self._stretched(self._tree.pull(self.rounds + 1))

    def tell(self, reward: float) -> None:
        with self.own_global_random_state():  # It splits a cell along a random axis.
            self._tree.receive_reward(self.rounds, reward)

    def recommend(self) -> Floats:
        """The center of the cell that was played most."""
        cells = chain.from_iterable(self._tree.partition.get_node_list())
        best = max(cells, key=lambda cell: (cell.get_visited_times(), cell.get_mean_reward()))
        return self._stretched(best.get_cpoint())

    def _stretched(self, point: list[float]) -> Floats:
        room = np.where(np.less(point, 0), self.unit_start, 1 - self.unit_start)
        return self.from_unit(self.unit_start + room * point)


class VHCT(HCT):
    """PyXAB's variance-aware high-confidence tree."""
