"""The clustered problem as a PettingZoo `ParallelEnv`, with an agent for each user."""

from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np
from gymnasium.error import ResetNeeded
from gymnasium.spaces import Box

from hdbandit_gym.envs.clustered import ClusteredEnv
from hdbandit_gym.inputs import checks
from hdbandit_gym.observations import REWARD_LIMIT
from hdbandit_gym.spaces import action_box
from hdbandit_gym.support.arrays import Floats

__all__ = ["parallel_env"]

if TYPE_CHECKING:
    from pettingzoo import ParallelEnv
else:
    ParallelEnv = checks.extra("pettingzoo", "pettingzoo").ParallelEnv


class ClusteredParallelEnv(ParallelEnv):  # type: ignore[misc]
    """Takes the arguments of HDBandit-Clustered-v0, and gives the same rewards for the same seed.

    Each user observes its last reward, and its `info` has its own regret. `problem` is what one
    user may know.
    """

    metadata = {**ClusteredEnv.metadata, "name": "hdbandit_clustered_v0"}  # noqa: RUF012

    def __init__(self, **arguments: Any) -> None:
        if arguments.get("observe_history"):
            raise ValueError(
                "observe_history must be False here: each user observes its own reward"
            )
        self.joint = ClusteredEnv(**arguments)
        self.problem = replace(self.joint.problem, n_users=None)
        self.render_mode = self.joint.render_mode
        self.possible_agents = [f"user_{i}" for i in range(len(self.joint.user_rewards))]
        self.agents: list[str] = []
        self.action_spaces = {user: action_box(self.problem) for user in self.possible_agents}
        self.observation_spaces = {
            user: Box(-REWARD_LIMIT, REWARD_LIMIT, (1,), np.float64)
            for user in self.possible_agents
        }

    @property
    def instance(self) -> Any:
        return self.joint.instance

    def action_space(self, agent: str) -> Box:
        return self.action_spaces[agent]

    def observation_space(self, agent: str) -> Box:
        return self.observation_spaces[agent]

    def reset(
        self, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[dict[str, Any], dict[str, Any]]:
        # PettingZoo's own API test passes this option to every environment.
        if options == {"options": 1}:
            options = None
        rewards, _ = self.joint.reset(seed=seed, options=options)
        self.agents = list(self.possible_agents)
        self._cumulative_regret = nothing = np.zeros(len(rewards))
        return self._by_user(rewards[:, None]), self._infos(nothing, nothing)

    def step(self, actions: dict[str, Any]) -> tuple[dict[str, Any], ...]:
        if not self.agents:
            raise ResetNeeded("step was called before reset or past the horizon; call reset")
        if odd := sorted(set(actions) ^ set(self.agents)):
            raise ValueError(
                f"actions must have one key for each user, and differs at {checks.brief(odd)}"
            )
        shape = self.problem.action_shape
        rows = np.array(
            [checks.array(f"{user}'s action", actions[user], shape) for user in self.agents]
        )
        rewards, _, terminated, truncated, _ = self.joint.step(rows)
        played = self.joint.played
        regret = np.sum(self.instance.thetas * (self.instance.optimal_action - played), axis=1)
        self._cumulative_regret = self._cumulative_regret + regret
        if truncated:
            self.agents = []
        return (
            self._by_user(rewards[:, None]),
            self._by_user(rewards.tolist()),
            dict.fromkeys(self.possible_agents, terminated),
            dict.fromkeys(self.possible_agents, truncated),
            self._infos(regret, np.linalg.norm(rows - played, axis=1)),
        )

    def render(self) -> Any:
        return self.joint.render()

    def _by_user(self, values: Any) -> dict[str, Any]:
        return dict(zip(self.possible_agents, values, strict=True))

    def _infos(self, regret: Floats, distance: Floats) -> dict[str, Any]:
        rows = np.column_stack([regret, self._cumulative_regret, distance]).tolist()
        return self._by_user(self.joint.info(*row) for row in rows)


parallel_env = ClusteredParallelEnv
"""The clustered users as a PettingZoo `ParallelEnv`, with the arguments of their ID."""
