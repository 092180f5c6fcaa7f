"""The hidden truths of a vector environment's sub-envs."""

from typing import Any

import numpy as np

from hdbandit_gym.kernels import put
from hdbandit_gym.kernels.generators import Generators
from hdbandit_gym.kernels.stacks import repeated
from hdbandit_gym.support.arrays import Floats, Ints


class SubInstances:
    """What each sub-env plays. Rounds need only the rewards, so a reset draws no whole instance.

    Parameters
    ----------
    env : BanditEnv
        The single environment.
    count : int
        The number of sub-envs.

    Attributes
    ----------
    are_separate : bool
        Whether each sub-env has a row of its own. Otherwise they share the only one.
    rewards : list of Reward
        A `stack` for each task of the environment. Only that of a sub-env's task has its reward.
    task_numbers : ndarray of shape (count,)
        The task that each sub-env plays.
    rngs : Generators
        The sources of `resample`, which the vector environment seeds.
    """

    def __init__(self, env: Any, count: int) -> None:
        self._env = env
        self._count = count
        self.task_numbers = np.zeros(count, np.int64)
        self.rngs = Generators.blank(count)
        self.lay_out(separately=env.resample_instance)
        self._whole = [env.instance] * count
        # A draw notes the state of its generator, from which `whole` can repeat it in full.
        self._drawn_from = Generators.blank(count)
        self._is_outdated = np.zeros(count, bool)

    def lay_out(self, *, separately: bool) -> None:
        """Make new arrays, which hold the environment's own instance.

        Parameters
        ----------
        separately : bool
            Whether each sub-env gets a row of its own.
        """
        self.are_separate = separately
        n_rows = self._count if separately else 1
        self.rewards = [repeated(task.instance.reward, n_rows) for task in self._env.tasks]
        optimum = self._env.instance.optimal_action
        self._optima: Any = None if optimum is None else np.repeat([optimum], n_rows, axis=0)

    def optimal_actions_at(self, rounds: Ints) -> Floats:
        """Return each sub-env's best action, in a new array. It is not for contexts.

        Parameters
        ----------
        rounds : ndarray of shape (count,)
            The coming round of each.
        """
        actions: Floats = np.broadcast_to(
            self._optima, (self._count, *self._optima.shape[1:])
        ).copy()
        if self._env.optimum_moves:
            for number, task in enumerate(self._env.tasks):
                own = np.flatnonzero(self.task_numbers == number)
                rows = own if self.are_separate else np.zeros_like(own)
                actions[own] = task.optimal_actions_in(self.rewards[number], rows, rounds[own])
        return actions

    def whole(self) -> list[Any]:
        """Return each sub-env's instance."""
        for number, task in enumerate(self._env.tasks):
            rows = np.flatnonzero(self._is_outdated & (self.task_numbers == number))
            drawn = self._drawn_from.rows(rows).each(task.draw_instance)
            for i, instance in zip(rows, drawn, strict=True):
                self._whole[i] = instance
            self._is_outdated[rows] = False
        return self._whole

    def assign(self, rows: Ints, task_number: int, instance: Any) -> None:
        """Let some sub-envs play one instance. They must have separate rows.

        Parameters
        ----------
        rows : ndarray of int
            Their numbers.
        task_number : int
            The task that the instance is of.
        instance : object
            The hidden truth.
        """
        self._write(rows, task_number, instance.reward, instance.optimal_action)
        self._is_outdated[rows] = False
        for i in rows:
            self._whole[i] = instance

    def resample(self, rows: Ints) -> None:
        """Draw a new task and a new instance for some sub-envs.

        Parameters
        ----------
        rows : ndarray of int
            Their numbers.
        """
        rngs = self.rngs.rows(rows)  # a copy, which the draws advance
        numbers = np.broadcast_to(self._env.draw_task_number(rngs), len(rows))
        put(self._drawn_from, rows, rngs)
        for number, task in enumerate(self._env.tasks):
            own_rows = rows[numbers == number]
            if len(own_rows):
                own_rngs = self._drawn_from.rows(own_rows)
                self._write(own_rows, number, *task.draw_truths(own_rngs))
                put(self.rngs, own_rows, own_rngs)
        self._is_outdated[rows] = True

    def _write(self, rows: Ints, task_number: int, rewards: Any, optimal_actions: Any) -> None:
        self.task_numbers[rows] = task_number
        put(self.rewards[task_number], rows, rewards)
        put(self._optima, rows, optimal_actions)
