"""Agents that play in phases: kernels play the rounds of each, and plain Python plans the next."""

import math
from functools import cached_property
from typing import Any, NamedTuple, Protocol

import numpy as np
from numpy.typing import ArrayLike

from hdbandit_agents.base import BaseAgent
from hdbandit_agents.failures import WRITE_OFFS_BEFORE_RETREAT, Failures
from hdbandit_agents.restarts import Restartable
from hdbandit_agents.wild_values.rewards import RewardScreen
from hdbandit_gym import Problem
from hdbandit_gym.kernels import Bound
from hdbandit_gym.support.arrays import Floats

FOREVER = 2**62
"""The length of a phase that never ends."""
LATEST_RESTART = 64
"""Past this round, an extreme that a search has found is a discovery, and no cause to restart."""


class Policy(Protocol):
    """What plays the rounds of a phase: a NamedTuple of arrays, with two kernels."""

    def act(self, out: Floats) -> None:
        """Choose the next action.

        Parameters
        ----------
        out : ndarray
            Gets the action.
        """

    def update(self, action: Floats, reward: Any) -> bool:
        """Learn from a round, and return True to end the phase.

        Parameters
        ----------
        action : ndarray
            What was played.
        reward : float or ndarray
            What it earned, or what each user did.
        """


class Phase(NamedTuple):
    """A stretch of rounds that one policy plays. `Agent.next_phase` returns it.

    Attributes
    ----------
    policy : NamedTuple
        A state of arrays with two kernels. `act(out)` writes an action into `out`.
        `update(action, reward)` learns, and returns True to end the phase early.
    rounds : int, optional
        How long the phase lasts. By default it has no end.
    """

    policy: Policy
    rounds: int = FOREVER


class Agent(BaseAgent, Restartable):
    """An agent that plays in phases. A subclass writes `next_phase` and `recommend`.

    The rounds of a phase are kernels, so `rollout` can play them in one compiled loop. This class
    supplies `act`, `update` and `skip`, which call the same kernels one round at a time.

    Parameters
    ----------
    problem : Problem
        What the agent may know. It must have no contexts.
    seed : int, optional
        Fixes `rng`.

    Examples
    --------
    >>> from typing import NamedTuple
    >>> import numpy as np
    >>> from hdbandit_agents import Agent, Phase
    >>> from hdbandit_gym import Problem
    >>> from hdbandit_gym.action_sets import Cube
    >>> from hdbandit_gym.kernels import kernel
    >>> class Stay(NamedTuple):
    ...     level: float
    ...
    ...     @kernel
    ...     def act(self, out):
    ...         out[0] = self.level
    ...
    ...     @kernel
    ...     def update(self, action, reward):
    ...         return False
    >>> class Staircase(Agent):
    ...     def next_phase(self):
    ...         return Phase(Stay(self.rounds / 10), rounds=2)
    >>> agent = Staircase(Problem(Cube(1)))
    >>> for _ in range(4):
    ...     action = agent.act()
    ...     agent.update(action, 1.0)
    ...     print(action)
    [0.]
    [0.]
    [0.2]
    [0.2]
    """

    learns_from_any_action = False
    _reads_user_rewards = False
    """Whether the policy learns from each user's reward, which the observation holds."""

    def __init__(self, problem: Problem, *, seed: int | None = None) -> None:
        super().__init__(problem, seed=seed)
        self._refuse_contexts()
        self._policy: Policy | None = None
        self._rounds_left = 0
        self._proposal = np.zeros(problem.action_shape)
        self._failures = Failures()
        self._reward_screen = RewardScreen.open()  # A subclass may set one that doubts rewards.

    def next_phase(self) -> Phase:
        """Plan what to play next. This is called first, and then whenever a phase ends."""
        raise NotImplementedError

    def act(self, obs: object = None) -> Floats:
        """Propose an action.

        Unless the agent `learns_from_any_action`, it repeats the proposal until that is answered.

        Parameters
        ----------
        obs : object, optional
            It is not used.
        """
        if self.pending is None or self.learns_from_any_action:
            self._current_phase()
            self.pending = self._propose()
        return self.pending.copy()

    def update(self, action: ArrayLike, reward: float, obs: object = None) -> None:
        """Learn from the reward that an action earned. A wild reward may be passed over.

        Parameters
        ----------
        action : array_like
            What was played. Unless the agent `learns_from_any_action`, it must be the proposal.
        reward : float
            What it earned. Higher is better.
        obs : array_like, optional
            The observation that came with the reward. It is needed only where there are many
            users, as it holds each one's reward.
        """
        played, reward = self.checked(action, reward)
        feedback = self._user_rewards(obs) if self._reads_user_rewards else reward
        self._failures.written_off = 0
        self._failures.last_success = played
        if not self._admits(played, feedback):
            self.pending = None
            return
        # After a skip a stand-in was played, and its reward counts for the policy's own proposal.
        credited = played if self.learns_from_any_action else self._proposal
        self._learn(credited, feedback, reward)
        self._restart_if_misled()

    def skip(self, action: ArrayLike | None = None) -> None:
        """Abandon a proposal that could not be evaluated.

        The failure may be a fluke, so points close by stand in for it. Once too many have failed
        for that, it counts as the worst reward seen so far, which steers the agent away from it.

        Parameters
        ----------
        action : array_like, optional
            The proposal. By default it is the latest.
        """
        if not self.abandon(action):
            return
        failures = self._failures
        failures.streak += 1
        has_a_worst_reward = self._lowest_reward < math.inf
        is_hopeless = failures.is_hopeless(self.rounds) and has_a_worst_reward
        if self.learns_from_any_action or not is_hopeless:
            return
        failures.written_off += 1
        if failures.written_off == WRITE_OFFS_BEFORE_RETREAT and failures.last_success is not None:
            self._retreat(failures.last_success)
        self._learn(self._proposal, self._lowest_reward, self._lowest_reward)

    # The compiled loop calls the next three, in place of `act` and `update`.

    @property
    def _avoids_failures(self) -> bool:
        """Whether `act` may give another action than the policy's."""
        return self._failures.streak > 0

    def _current_phase(self) -> Phase:
        """Return the policy in play and the rounds that it has left. Plan one if there is none."""
        if self._policy is None or self._rounds_left == 0:
            self._policy, self._rounds_left = self.next_phase()
            self._act = Bound(self._policy, "act")
            self._update = Bound(self._policy, "update")
        return Phase(self._policy, self._rounds_left)

    def _resume_after(self, rounds: int, done: bool, lowest_reward: float) -> None:
        """Take note of the rounds that the compiled loop has let the policy learn from."""
        self._advance_phase(rounds, done, lowest_reward)
        self._restart_if_misled()

    def _advance_phase(self, rounds: int, done: bool, lowest_reward: float) -> None:
        """Count rounds that the policy has learnt from, and move on if its phase is over."""
        self._failures.end_streak(self.rounds)
        self.rounds += rounds
        self._rounds_left = 0 if done else self._rounds_left - rounds
        self._lowest_reward = min(self._lowest_reward, lowest_reward)
        self.pending = None
        self._current_phase()

    def _restart_if_misled(self) -> bool:
        """Start afresh if one of the first rewards has proved wild. Return whether it did."""
        screen = self._reward_screen
        if not screen.fence.retractions[0]:
            return False
        screen.fence.take_retractions()
        if screen.repeats and self.rounds > LATEST_RESTART:
            return False
        self._restart(keeping=("_reward_screen", "_names"))
        return True

    def _retreat(self, action: Floats) -> None:
        """Everything has failed since this action. An agent that searches locally returns to it."""

    def _admits(self, action: Floats, feedback: float | Floats) -> bool:
        """Whether the policy may learn from a round, as its reward is not wild."""
        mean_reward = feedback if isinstance(feedback, float) else float(feedback.mean())
        is_admitted: bool = self._screen_round(action.ravel(), mean_reward)
        return is_admitted

    @cached_property
    def _screen_round(self) -> Bound:
        return Bound(self._reward_screen, "admits")

    def _propose(self) -> Floats:
        if self._failures.streak:
            action_set = self.problem.action_set
            return self._failures.stand_in(self._proposal, action_set, self.rounds, self.rng)
        self._act(self._proposal)
        return self._proposal

    def _learn(self, action: Floats, feedback: float | Floats, reward: float) -> None:
        self._current_phase()
        done = self._update(action, feedback)
        self._advance_phase(1, done, reward)
