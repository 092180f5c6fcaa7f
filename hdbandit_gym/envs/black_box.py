"""Environments whose rounds run code that is not ours."""

import math
from typing import Any, Unpack

import numpy as np

from hdbandit_gym.action_sets import Cube
from hdbandit_gym.envs.base import BanditEnv, Common, refuse_resampling
from hdbandit_gym.inputs import checks
from hdbandit_gym.rewards.trials import N_SEEDS, Trial, TrialInstance
from hdbandit_gym.support.arrays import Floats


class EvaluationError(RuntimeError):
    """The function gave no reward. The round was not played: `skip` the action and go on."""


class BlackBoxEnv(BanditEnv):
    """A subclass says what a point of the action set earns."""

    def _evaluate(self, point: Floats) -> tuple[float, float]:
        """The reward, and the reward that would have had no regret, or NaN."""
        raise NotImplementedError

    def _play(self, action: Floats, t: int) -> tuple[float, float, float]:
        point = self.problem.action_set.project(action)
        try:
            value, best = self._evaluate(point.copy())
            reward = checks.reward("its value", value)
        except Exception as error:
            cause = f"{type(error).__name__}: {error}"
            raise EvaluationError(f"the function failed in round {t + 1}: {cause}") from error
        self.played[:], self.user_rewards[0] = point, reward
        return reward, best - reward, math.dist(action.tolist(), point.tolist())


class TrialEnv(BlackBoxEnv):
    """A round runs a `trial` at a point of the unit cube. The optimum is unknown."""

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
        return self._trial.run(point, self.stream.below(N_SEEDS)), math.nan
