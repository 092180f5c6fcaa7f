"""The bases of environments whose rounds run code that is not ours, and so may fail."""

import math
from typing import Any, Unpack

import numpy as np

from hdbandit_gym.action_sets import Cube
from hdbandit_gym.envs.base import BanditEnv, Common, refuse_resampling
from hdbandit_gym.inputs import checks
from hdbandit_gym.rewards.trials import N_SEEDS, Trial, TrialInstance
from hdbandit_gym.support.arrays import Floats


class EvaluationError(RuntimeError):
    """The function behind an environment raised an error, or gave no finite number.

    The round was not used up. Tell the agent to `skip` the action, and go on.

    Examples
    --------
    >>> import gymnasium as gym
    >>> from hdbandit_gym.envs import EvaluationError
    >>> def diverge(x):
    ...     raise OverflowError("the solver diverged")
    >>> env = gym.make("HDBandit-Function-v0", function=diverge, low=0, high=1)
    >>> obs, info = env.reset(seed=0)
    >>> try:
    ...     env.step([0.5])
    ... except EvaluationError as error:
    ...     print(error)
    the function failed in round 1: OverflowError: the solver diverged
    """


class BlackBoxEnv(BanditEnv):
    """An environment whose rounds are plain Python. A subclass implements `_evaluate`."""

    def _evaluate(self, point: Floats) -> tuple[float, float]:
        """Return the reward at a point of the set, and the reward of no regret (NaN if unknown)."""
        raise NotImplementedError

    def _play(self, action: Floats, t: int) -> tuple[float, float, float]:
        point = self.problem.action_set.project(action)
        try:
            value, best = self._evaluate(point.copy())  # The function may change its argument.
            reward = checks.reward("its value", value)
        except Exception as error:
            cause = f"{type(error).__name__}: {error}"
            raise EvaluationError(f"the function failed in round {t + 1}: {cause}") from error
        self.played[:] = point
        self.user_rewards[0] = reward
        distance = math.dist(action.tolist(), point.tolist())
        return reward, best - reward, distance


class TrialEnv(BlackBoxEnv):
    """An environment in which a round runs a trial with a fresh seed. The optimum is unknown.

    Parameters
    ----------
    trial : Trial
        What a round runs, at a point of the unit cube.
    facts : dict
        What agents are told, as keywords of `Problem`.
    **common
        The arguments that all environments share, which `BanditEnv` lists.
    """

    instance: TrialInstance
    regret_against = "nothing"

    def __init__(self, trial: Trial, facts: dict[str, Any], **common: Unpack[Common]) -> None:
        # Each round is a fresh trial anyway. An instance is only the trials that score an action.
        refuse_resampling(common, f"the task of {type(self).__name__}")
        self._trial = trial
        super().__init__(Cube(trial.d), facts, **common)

    def draw_instance(self, rng: np.random.Generator) -> TrialInstance:
        return TrialInstance.draw(rng, self._trial)

    def _evaluate(self, point: Floats) -> tuple[float, float]:
        seed = self.stream.below(N_SEEDS)
        return self._trial.run(point, seed), math.nan
