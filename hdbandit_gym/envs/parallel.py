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

_OPTIONS_OF_THE_API_TEST = {"options": 1}  # PettingZoo's test passes these to every environment.


class ClusteredParallelEnv(ParallelEnv):  # type: ignore[misc]
    """`HDBandit-Clustered-v0` as a PettingZoo `ParallelEnv`, with the same rewards for a seed.

    The agents are named "user_0", "user_1" and so on. Each observes its own last reward, and its
    `info` has its own regret. It needs the `pettingzoo` extra.

    Parameters
    ----------
    **arguments
        The arguments of `ClusteredEnv`, but for `observe_history`.

    Attributes
    ----------
    problem : Problem
        What one user may know.

    Examples
    --------
    >>> from hdbandit_gym.envs.parallel import parallel_env
    >>> env = parallel_env(thetas=[[1, 0], [0, 1]], noise_std=0)
    >>> observations, infos = env.reset(seed=0)
    >>> actions = {"user_0": [1, 0], "user_1": [1, 0]}
    >>> observations, rewards, terminations, truncations, infos = env.step(actions)
    >>> rewards
    {'user_0': 1.0, 'user_1': 0.0}
    >>> infos["user_1"]["regret"]
    1.0
    """

    metadata = {**ClusteredEnv.metadata, "name": "hdbandit_clustered_v0"}  # noqa: RUF012

    def __init__(self, **arguments: Any) -> None:
        if arguments.get("observe_history"):
            raise ValueError(
                "observe_history must be False here: each user observes its own reward"
            )
        self._joint = ClusteredEnv(**arguments)
        self.problem = replace(self._joint.problem, n_users=None)
        self.render_mode = self._joint.render_mode

        n_users = len(self._joint.user_rewards)
        self.possible_agents = [f"user_{i}" for i in range(n_users)]
        self.agents: list[str] = []  # those who are playing: all during an episode, or else none
        self.action_spaces = {user: action_box(self.problem) for user in self.possible_agents}
        self.observation_spaces = {
            user: Box(-REWARD_LIMIT, REWARD_LIMIT, shape=(1,), dtype=np.float64)
            for user in self.possible_agents
        }

    @property
    def instance(self) -> Any:
        """The hidden truth of all users, as in `ClusteredEnv`."""
        return self._joint.instance

    def action_space(self, agent: str) -> Box:
        return self.action_spaces[agent]

    def observation_space(self, agent: str) -> Box:
        return self.observation_spaces[agent]

    def reset(
        self, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[dict[str, Any], dict[str, Any]]:
        if options == _OPTIONS_OF_THE_API_TEST:
            options = None
        last_rewards, _ = self._joint.reset(seed=seed, options=options)
        self.agents = list(self.possible_agents)
        zeros = np.zeros(len(self.agents))
        self._cumulative_regret = zeros
        observations = self._by_user(last_rewards[:, None])
        return observations, self._infos(regret=zeros, distance=zeros)

    def step(self, actions: dict[str, Any]) -> tuple[dict[str, Any], ...]:
        if not self.agents:
            raise ResetNeeded("step was called before reset or past the horizon; call reset")
        joint_action = self._joint_action(actions)
        # The joint environment's observation is each user's reward.
        rewards, _, terminated, truncated, _ = self._joint.step(joint_action)
        if terminated or truncated:
            self.agents = []

        played = self._joint.played
        regret = np.sum(self.instance.thetas * (self.instance.optimal_action - played), axis=1)
        distance = np.linalg.norm(joint_action - played, axis=1)
        self._cumulative_regret = self._cumulative_regret + regret

        observations = self._by_user(rewards[:, None])
        terminations = dict.fromkeys(self.possible_agents, terminated)
        truncations = dict.fromkeys(self.possible_agents, truncated)
        infos = self._infos(regret, distance)
        return observations, self._by_user(rewards.tolist()), terminations, truncations, infos

    def render(self) -> Any:
        return self._joint.render()

    def _joint_action(self, actions: dict[str, Any]) -> Floats:
        """Check the users' actions, and return them as the rows of one array."""
        missing_or_unknown = sorted(set(actions) ^ set(self.agents))
        if missing_or_unknown:
            raise ValueError(
                "actions must have one key for each user, "
                f"and differs at {checks.brief(missing_or_unknown)}"
            )
        shape = self.problem.action_shape
        rows = [checks.array(f"{user}'s action", actions[user], shape) for user in self.agents]
        return np.array(rows)

    def _by_user(self, values: Any) -> dict[str, Any]:
        return dict(zip(self.possible_agents, values, strict=True))

    def _infos(self, regret: Floats, distance: Floats) -> dict[str, Any]:
        infos = map(
            self._joint.info, regret.tolist(), self._cumulative_regret.tolist(), distance.tolist()
        )
        return self._by_user(infos)


parallel_env = ClusteredParallelEnv
"""Build the clustered users as a PettingZoo `ParallelEnv`, from the arguments of their ID."""
