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
    """PyXAB's high-confidence tree.

    It plays the center of the cell with the highest upper confidence bound, and halves a cell once
    it has been played enough. It recommends the cell that it played most. Each side of the box is
    stretched so that the problem's default lies at the center of the root's cell.

    The default constants suit rewards of size 1. Rewards are clipped at ±10¹⁰⁰.

    Parameters
    ----------
    problem : Problem
        What the peer may know. It must have a `Cube` or a `Ball`.
    seed : int, optional
        Fixes the axes along which cells are halved.
    nu : float, default 1
        How much the reward may vary within the root's cell, in the rewards' units.
    rho : float, default 0.5
        The factor, between 0 and 1, by which that variation shrinks with each level of the tree.
    c : float, default 0.1
        The scale of the confidence bounds, in the rewards' units.

    References
    ----------
    Azar, Lazaric and Brunskill, Online Stochastic Optimization under Correlated Bandit Feedback,
    ICML 2014.

    Examples
    --------
    >>> from hdbandit_bench.peers import HCT
    >>> from hdbandit_gym import Problem
    >>> from hdbandit_gym.action_sets import Cube
    >>> agent = HCT(Problem(Cube(1)), seed=0)
    >>> for _ in range(300):
    ...     x = agent.act()
    ...     agent.update(x, -abs(x[0] - 0.8))
    >>> agent.recommend().round(1).tolist()
    [0.8]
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
        name = type(self).__name__  # PyXAB has a module and a class of the same name.
        module = checks.extra(f"PyXAB.algos.{name}", "peers")
        tree_class = getattr(module, name)
        with self.own_global_random_state():
            self._tree = tree_class(
                nu=checks.real("nu", nu, above=0),
                rho=checks.real("rho", rho, above=0, below=1),
                c=checks.real("c", c, above=0),
                domain=[[-1.0, 1.0] for _ in range(problem.d)],
            )

    def ask(self) -> ArrayLike:
        return self._from_tree(self._tree.pull(self.rounds + 1))

    def tell(self, reward: float) -> None:
        with self.own_global_random_state():  # It splits a cell along a random axis.
            self._tree.receive_reward(self.rounds, reward)

    def recommend(self) -> Floats:
        """Return the center of the cell that was played most. The mean reward breaks ties."""
        cells = chain.from_iterable(self._tree.partition.get_node_list())
        best = max(cells, key=lambda cell: (cell.get_visited_times(), cell.get_mean_reward()))
        return self._from_tree(best.get_cpoint())

    def _from_tree(self, point: list[float]) -> Floats:
        """Return the action for a point of [−1, 1]ᵈ, whose origin stands for the default."""
        start = self.unit_start
        room_to_move = np.where(np.less(point, 0), start, 1 - start)
        return self.from_unit(start + room_to_move * point)


class VHCT(HCT):  # numpydoc ignore=PR02
    """PyXAB's variance-aware high-confidence tree.

    It is `HCT`, but a cell's confidence bound follows the variance of its rewards.

    Parameters
    ----------
    problem : Problem
        What the peer may know. It must have a `Cube` or a `Ball`.
    seed : int, optional
        Fixes the axes along which cells are halved.
    nu : float, default 1
        How much the reward may vary within the root's cell, in the rewards' units.
    rho : float, default 0.5
        The factor, between 0 and 1, by which that variation shrinks with each level of the tree.
    c : float, default 0.1
        The scale of the confidence bounds.

    Examples
    --------
    >>> from hdbandit_bench.peers import VHCT
    >>> from hdbandit_gym import Problem
    >>> from hdbandit_gym.action_sets import Cube
    >>> agent = VHCT(Problem(Cube(1)), seed=0)
    >>> for _ in range(300):
    ...     x = agent.act()
    ...     agent.update(x, -abs(x[0] - 0.8))
    >>> agent.recommend().round(1).tolist()
    [0.8]
    """
