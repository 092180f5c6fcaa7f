"""A trained policy as an agent."""

import inspect
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from hdbandit_agents.base import Agent
from hdbandit_gym import Problem
from hdbandit_gym.spaces import action_box
from hdbandit_gym.support import checks
from hdbandit_gym.support.arrays import Floats


class PolicyAgent(Agent):
    """Plays what `policy` outputs for each observation, projected onto the action set.

    `policy` is a callable, or an object with `predict`, such as a Stable-Baselines3 model; a
    recurrent one gets its state back. It is not trained further. Set `rescaled` if it was trained
    behind `RescaleAction`, with actions in [−1, 1].
    """

    def __init__(
        self,
        problem: Problem,
        policy: Any,
        *,
        seed: int | None = None,
        deterministic: bool = True,
        rescaled: bool = False,
    ) -> None:
        super().__init__(problem, seed=seed)
        self._predict = getattr(policy, "predict", policy)
        if not callable(self._predict):
            raise ValueError(f"policy must be callable or have predict, got {checks.brief(policy)}")
        offered = {"deterministic": checks.flag("deterministic", deterministic), "state": None}
        accepted = inspect.signature(self._predict).parameters
        self._keywords = {name: value for name, value in offered.items() if name in accepted}
        self._box = action_box(problem) if checks.flag("rescaled", rescaled) else None
        self._last: Floats | None = None

    def act(self, obs: object = None) -> Floats:
        output = self._predict(np.ones(1, np.float32) if obs is None else obs, **self._keywords)
        if isinstance(output, tuple) and len(output) == 2 and np.ndim(output[0]):
            output, state = output
            if "state" in self._keywords:
                self._keywords["state"] = state
        action = checks.array("the policy's action", output, self.problem.action_shape)
        if self._box is not None:
            action[...] = self._box.low + (action + 1) / 2 * (self._box.high - self._box.low)
        rows = [self.problem.action_set.project(x) for x in action.reshape(-1, self.problem.d)]
        self._last = np.reshape(rows, action.shape)
        return self._last.copy()

    def update(self, action: ArrayLike, reward: float, obs: object = None) -> None:
        checks.array("action", action, self.problem.action_shape)
        checks.reward("reward", reward)

    def recommend(self) -> Floats:
        """The policy's latest action."""
        return self.act() if self._last is None else self._last.copy()
