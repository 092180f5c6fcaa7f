"""The interface of every agent, and the checks of what it is given."""

import math
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from hdbandit_gym import Problem
from hdbandit_gym.action_sets import Arms
from hdbandit_gym.inputs import checks
from hdbandit_gym.inputs.names import are_words, in_order, names_of
from hdbandit_gym.kernels.streams import Stream, Tag, generator
from hdbandit_gym.observations import Observer
from hdbandit_gym.support.arrays import Floats

RANGE_SLACK = 1e-6
"""The share of a `reward_range` by which rounding, even to float32, may take a reward past it."""
FLOAT32_ROUNDING = 1.2e-7
"""The share of its size by which a number may change when it is rounded to float32."""
FLOAT32_TINIEST = 1e-38
"""A number below this may become 0 in float32."""
TRY_AUTO = "Auto chooses an agent that suits the problem, if there is one"
"""What a refusal advises, unless it knows better."""


class CannotPlay(ValueError):
    """An agent does not suit a problem. A benchmark skips the pair."""


class BaseAgent:
    """What all agents share. A subclass writes `act`, `update` and `recommend`.

    Parameters
    ----------
    problem : Problem
        What the agent may know, such as `env.unwrapped.problem`.
    seed : int, optional
        Fixes `rng`. Without it, every agent draws differently.

    Attributes
    ----------
    problem : Problem
        As given.
    rng : numpy.random.Generator
        The agent's source of randomness. It is independent of an environment with the same seed.
    rounds : int
        How many rewards the agent has learnt from. A subclass counts them.
    pending : ndarray or None
        The latest proposal, while it waits for its reward. A subclass sets it in `act`.

    Examples
    --------
    This agent tries random actions, and remembers the best.

    >>> from hdbandit_agents import BaseAgent
    >>> from hdbandit_gym import Problem
    >>> from hdbandit_gym.action_sets import Cube
    >>> class RandomSearch(BaseAgent):
    ...     best_reward = float("-inf")
    ...
    ...     def act(self, obs=None):
    ...         return self.problem.action_set.sample(self.rng)
    ...
    ...     def update(self, action, reward, obs=None):
    ...         action, reward = self.checked(action, reward)
    ...         if reward > self.best_reward:
    ...             self.best_action = action
    ...             self.best_reward = reward
    ...
    ...     def recommend(self):
    ...         return self.best_action
    >>> agent = RandomSearch(Problem(Cube(1)), seed=0)
    >>> for _ in range(100):
    ...     action = agent.act()
    ...     agent.update(action, -abs(action[0] - 0.3))
    >>> agent.recommend().round(1)
    array([0.3])
    """

    learns_from_any_action = True
    """If not, `act` must set `pending` and repeat it, and `checked` refuses any other action."""
    reward_limits = (-math.inf, math.inf)
    """`checked` refuses a reward outside these. A problem's `reward_range` narrows them."""
    delegate: "BaseAgent | None" = None
    """An agent to which every call is handed as it is. `rollout` plays and measures that one."""

    def __init__(self, problem: Problem, *, seed: int | None = None) -> None:
        self.problem = checked_problem(problem)
        if seed is not None:
            seed = checks.integer("seed", seed, low=0)
        self.rng = generator(seed, Tag.AGENT)
        self.rounds = 0
        self.pending: Floats | None = None
        self._shape = problem.action_shape
        self._lowest_reward = math.inf
        self._names = problem.action_set.names  # or else those of the first named input
        if problem.reward_range is not None:
            self._narrow_reward_limits(*problem.reward_range)

    def act(self, obs: object = None) -> Any:
        """Propose an action. A second call before `update` is legal.

        Parameters
        ----------
        obs : object, optional
            The environment's latest observation. Only agents for contexts and trained policies
            need it.

        Returns
        -------
        ndarray or int
            A point of the action set, or the number of an arm.
        """
        raise NotImplementedError

    def update(self, action: ArrayLike, reward: float, obs: object = None) -> None:
        """Learn from the reward that an action earned. A refused call changes nothing.

        Parameters
        ----------
        action : array_like
            What was played.
        reward : float
            What it earned. Higher is better.
        obs : object, optional
            The observation that came with the reward. Where there are many users, it holds each
            one's reward.
        """
        raise NotImplementedError

    def recommend(self) -> Any:
        """Return the action that the agent believes to be best. Asking changes nothing."""
        raise NotImplementedError

    def skip(self, action: ArrayLike | None = None) -> None:
        """Abandon a proposal that could not be evaluated.

        Parameters
        ----------
        action : array_like, optional
            The proposal. By default it is the latest.
        """
        self.abandon(action)

    def checked(self, action: ArrayLike, reward: float) -> tuple[Any, float]:
        """Clean the arguments of `update`, and refuse what the agent cannot learn from.

        Parameters
        ----------
        action : array_like
            What `update` was given. Named entries are put in the order of the first ones.
        reward : float
            What `update` was given. It must be finite, and within `reward_limits`.

        Returns
        -------
        action : ndarray or int
            An array of floats, or the number of an arm.
        reward : float
            A plain float.
        """
        played = self._checked_action(action)
        reward = checks.reward("reward", reward, *self.reward_limits)
        if not self.learns_from_any_action:
            self._require_pending(played, call="update")
        self._remember_names(action)
        return played, reward

    def abandon(self, action: ArrayLike | None) -> bool:
        """Check the argument of `skip`, and drop the pending proposal if it names that.

        Parameters
        ----------
        action : array_like or None
            What `skip` was given. None names the pending proposal.

        Returns
        -------
        bool
            Whether a proposal was dropped.
        """
        if action is not None:
            failed = self._checked_action(action)
            if not self.learns_from_any_action:
                self._require_pending(failed, call="skip")
            elif not self._is_pending(failed):
                return False
        had_proposal = self.pending is not None
        self.pending = None
        return had_proposal

    def require(self, condition: bool, need: str, alternative: str) -> None:
        """Refuse a problem that this agent cannot play, by raising `CannotPlay`.

        Parameters
        ----------
        condition : bool
            Whether the agent has what it needs.
        need : str
            What it needs. The message reads "Agent needs {need}; {alternative}".
        alternative : str
            What the user can do instead.
        """
        if not condition:
            raise CannotPlay(f"{self._public_name} needs {need}; {alternative}")

    def require_sets(self, *kinds: type, stochastic: bool = True) -> None:
        """Refuse all but a single user, without contexts, on certain kinds of action set.

        Parameters
        ----------
        *kinds : type
            The classes of action set that the agent can play, such as `Cube`.
        stochastic : bool, default True
            Whether to refuse an adversary too.
        """
        problem = self.problem
        self._refuse_contexts()
        self.require(problem.n_users is None, "a single user", TRY_AUTO)
        names = " or a ".join(kind.__name__ for kind in kinds)
        need = f"a {names}, got {problem.action_set}"
        self.require(isinstance(problem.action_set, kinds), need, TRY_AUTO)
        if stochastic:
            self.require(not problem.adversarial, "stochastic rewards", TRY_AUTO)

    @cached_property
    def _public_name(self) -> str:
        """What messages call it. A class that plays on behalf of another sets that one's name."""
        return type(self).__name__

    def _refuse_contexts(self) -> None:
        self.require(not self.problem.n_arms, "a problem without contexts", "LinUCB plays those")

    def _new_stream(self) -> Stream:
        """Return a generator for kernels, seeded from `rng`."""
        return Stream.drawn_from(self.rng)

    def _narrow_reward_limits(self, low: float, high: float) -> None:
        slack = RANGE_SLACK * high - RANGE_SLACK * low  # The width itself may overflow.
        least, most = self.reward_limits
        self.reward_limits = max(low - slack, least), min(high + slack, most)

    def _checked_action(self, action: ArrayLike) -> Any:
        """Return an action as an array, or as the number of an arm."""
        action_set = self.problem.action_set
        if isinstance(action_set, Arms):
            return action_set.checked("action", action)
        return checks.array("action", in_order("action", action, self._names), self._shape)

    def _checked_log(self, actions: ArrayLike, rewards: ArrayLike) -> tuple[Floats, Floats]:
        """Clean the arguments of `update_batch`."""
        if np.size(actions) == 0 and np.size(rewards) == 0:
            return np.zeros((0, self.problem.d)), np.zeros(0)
        checks.same_row_order(actions=actions, rewards=rewards)
        ordered = in_order("actions", actions, self._names)
        rows = checks.array("actions", ordered, (None, self.problem.d))
        outcomes = checks.array("rewards", rewards, (len(rows),))
        for row in outcomes.argmin(), outcomes.argmax():
            checks.reward(f"rewards[{row}]", float(outcomes[row]), *self.reward_limits)
        return rows, outcomes

    def _remember_names(self, given: object) -> None:
        """Let the first named input fix the order of columns. Words outrank mere numbers."""
        names = names_of(given)
        if not names:
            return
        if self._names is None or (are_words(names) and not are_words(self._names)):
            self._names = names

    def _user_rewards(self, obs: object) -> Floats:
        """Read each user's reward from the observation that `update` gets."""
        name = "obs (each user's reward)"
        values = checks.array(name, obs, (None,))
        history = self._history_reader.split(values)
        if history is not None:
            return history.rewards
        return checks.array(name, values, (self.problem.n_users,))

    @cached_property
    def _history_reader(self) -> Observer:
        return Observer(self.problem, history=True)

    def _is_pending(self, action: Floats) -> bool:
        """Whether this is the pending proposal, up to the rounding of float32."""
        if self.pending is None:
            return False
        tolerance = FLOAT32_ROUNDING * np.abs(self.pending) + FLOAT32_TINIEST
        return not (np.abs(action - self.pending) > tolerance).any()

    def _require_pending(self, action: Floats, *, call: str) -> None:
        if self.pending is None:
            raise ValueError(f"{self._public_name} has no pending action; call act before {call}")
        if not self._is_pending(action):
            raise ValueError(
                f"{self._public_name} learns only from the action that it proposed, and this "
                f"action differs from it by {np.abs(action - self.pending).max():g}; "
                "call skip() to abandon a proposal"
            )


def checked_problem(problem: object) -> Problem:
    """Return an agent's first argument, if it is a `Problem`.

    Parameters
    ----------
    problem : object
        What the user gave.
    """
    if not isinstance(problem, Problem):
        raise ValueError(
            f"problem must be a Problem, such as env.unwrapped.problem, got {checks.brief(problem)}"
        )
    return problem
