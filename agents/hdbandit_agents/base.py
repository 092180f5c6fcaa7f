"""The bases of agents. Most play in phases: kernels play each, and plain Python plans the next."""

import math
from collections.abc import Callable
from functools import cached_property
from typing import Any, ClassVar, NamedTuple, Protocol, TypeVar

import numpy as np
from numpy.typing import ArrayLike

from hdbandit_agents.failures import LOST, Failures
from hdbandit_agents.screens import RewardScreen
from hdbandit_gym import Problem
from hdbandit_gym.action_sets import Arms, Ball, Cube
from hdbandit_gym.kernels import Bound
from hdbandit_gym.kernels.streams import Stream, Tag, generator
from hdbandit_gym.support import checks
from hdbandit_gym.support.arrays import Floats
from hdbandit_gym.support.names import are_words, in_order, names_of

FOREVER = 2**62
PRESETS = ("practical", "paper")
RANGE_SLACK = 1e-6
"""The share of a `reward_range` by which rounding, even to float32, may take a reward past it."""
LATEST_RESTART = 64
"""Past this round, an extreme that a search has found is a discovery, and no cause to restart."""

Value = TypeVar("Value")


class Policy(Protocol):
    """A NamedTuple of arrays with two kernels."""

    def act(self, out: Floats) -> None:
        """Write the next action."""

    def update(self, action: Floats, reward: Any) -> bool:
        """Learn from a round, and return True to end the phase."""


class Phase(NamedTuple):
    """A `policy`, which is a NamedTuple with the kernels `act` and `update`, and its `rounds`."""

    policy: Policy
    rounds: int = FOREVER


class CannotPlay(ValueError):
    """An agent does not suit a problem. A benchmark skips the pair."""


class BaseAgent:
    """What all agents share. A subclass writes `act`, `update` and `recommend`."""

    learns_from_any_action = True
    """If not, `act` must set `pending` and repeat it, and `checked` refuses any other action."""
    reward_limits = (-math.inf, math.inf)
    """`checked` refuses a reward outside these. A problem's `reward_range` narrows them."""
    delegate: "BaseAgent | None" = None
    """An agent to which every call is handed as it is. `rollout` plays and measures that one."""

    def __init__(self, problem: Problem, *, seed: int | None = None) -> None:
        if not isinstance(problem, Problem):
            raise ValueError(
                "problem must be a Problem, such as env.unwrapped.problem, "
                f"got {checks.brief(problem)}"
            )
        self.problem = problem
        seed = None if seed is None else checks.integer("seed", seed, low=0)
        self.rng = generator(seed, Tag.AGENT)
        self.rounds = 0
        self.pending: Floats | None = None
        self._shape = problem.action_shape
        self._lowest_reward = math.inf
        self._names = problem.action_set.names  # or those of the first named input
        if problem.reward_range is not None:
            low, high = problem.reward_range
            slack = RANGE_SLACK * high - RANGE_SLACK * low  # The width itself may overflow.
            least, most = self.reward_limits
            self.reward_limits = max(low - slack, least), min(high + slack, most)

    def act(self, obs: object = None) -> Any:
        """Propose an action."""
        raise NotImplementedError

    def update(self, action: ArrayLike, reward: float, obs: object = None) -> None:
        """Learn from the reward that an action earned."""
        raise NotImplementedError

    def recommend(self) -> Any:
        """The action that the agent believes to be best. Asking changes nothing."""
        raise NotImplementedError

    def skip(self, action: ArrayLike | None = None) -> None:
        """Abandon a proposal that could not be evaluated: `action`, or else the latest."""
        self.abandon(action)

    def checked(self, action: ArrayLike, reward: float) -> tuple[Any, float]:
        """The arguments of `update`, cleaned. It refuses what the agent cannot learn from."""
        played = self._checked_action(action)
        reward = checks.reward("reward", reward, *self.reward_limits)
        if not self.learns_from_any_action:
            self._require_pending(played)
        self._remember_names(action)
        return played, reward

    def _checked_action(self, action: ArrayLike) -> Any:
        """An array, or the number of an arm."""
        if isinstance(actions := self.problem.action_set, Arms):
            return actions.checked("action", action)
        return checks.array("action", in_order("action", action, self._names), self._shape)

    def _checked_log(self, actions: ArrayLike, rewards: ArrayLike) -> tuple[Floats, Floats]:
        """The arguments of `update_batch`, cleaned."""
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
        names = names_of(given)
        if names and (self._names is None or (are_words(names) and not are_words(self._names))):
            self._names = names

    def _user_rewards(self, obs: object) -> Floats:
        """Each user's reward, from the observation that `update` gets where there are users."""
        users = self._shape[0]
        values = checks.array("obs (each user's reward)", obs, (None,))
        if len(values) == users + math.prod(self._shape) + 1:  # A history starts with the rewards.
            return values[:users]
        return checks.array("obs (each user's reward)", values, (users,))

    def abandon(self, action: ArrayLike | None) -> bool:
        """Check the argument of `skip`. Return whether it named the pending proposal, now gone."""
        if action is not None:
            failed = self._checked_action(action)
            if not self.learns_from_any_action:
                self._require_pending(failed, "skip")
            elif not self._is_pending(failed):
                return False
        abandoned, self.pending = self.pending is not None, None
        return abandoned

    def new_stream(self) -> Stream:
        return Stream.drawn_from(self.rng)

    def require(self, condition: bool, need: str, alternative: str) -> None:
        """Refuse a problem that this agent cannot play."""
        if not condition:
            raise CannotPlay(f"{type(self).__name__} needs {need}; {alternative}")

    def refuse_contexts(self) -> None:
        self.require(not self.problem.n_arms, "a problem without contexts", "LinUCB plays those")

    def require_sets(self, *kinds: type, stochastic: bool = True) -> None:
        """Refuse all but a single user on one of these kinds of action set."""
        problem, names = self.problem, " or a ".join(kind.__name__ for kind in kinds)
        alternative = f"{suited_agent(problem)} can play this problem"
        self.refuse_contexts()
        self.require(problem.n_users is None, "a single user", alternative)
        actions = problem.action_set
        self.require(isinstance(actions, kinds), f"a {names}, got {actions}", alternative)
        self.require(not (stochastic and problem.adversarial), "stochastic rewards", alternative)

    def _is_pending(self, action: Floats) -> bool:
        """Whether this is the pending proposal, up to the rounding of float32."""
        if self.pending is None:
            return False
        return not (np.abs(action - self.pending) > 1.2e-7 * np.abs(self.pending) + 1e-38).any()

    def _require_pending(self, action: Floats, call: str = "update") -> None:
        name = type(self).__name__
        if self.pending is None:
            raise ValueError(f"{name} has no pending action; call act before {call}")
        if not self._is_pending(action):
            raise ValueError(
                f"{name} learns only from the action that it proposed, and this action differs "
                f"from it by {np.abs(action - self.pending).max():g}; "
                "call skip() to abandon a proposal"
            )


class Restartable:
    """Keeps the arguments of its constructor, so that it can start afresh.

    It goes last among the bases, so that the class keeps the signature of its `__init__`.
    """

    _built_with: tuple[tuple[Any, ...], dict[str, Any]]

    def __new__(cls, *arguments: Any, **settings: Any) -> Any:
        agent = super().__new__(cls)
        agent._built_with = arguments, settings
        return agent

    def _restart(self, *, keeping: tuple[str, ...]) -> None:
        """Forget all that was learnt, but for these attributes."""
        kept = {name: getattr(self, name) for name in keeping}
        arguments, settings = self._built_with
        type(self).__init__(self, *arguments, **settings)
        vars(self).update(kept)


class Agent(BaseAgent, Restartable):
    """An agent that plays in phases. A subclass writes `next_phase` and `recommend`."""

    learns_from_any_action = False
    reads_user_rewards = False
    """Whether the policy learns from each user's reward, which the observation holds."""

    def __init__(self, problem: Problem, *, seed: int | None = None) -> None:
        super().__init__(problem, seed=seed)
        self.refuse_contexts()
        self._policy: Policy | None = None
        self._rounds_left = 0
        self._proposal = np.zeros(problem.action_shape)
        self._failures = Failures()
        self.screen = RewardScreen.open()
        """It keeps wild rewards from the policy. A subclass may set a stricter one."""

    def next_phase(self) -> Phase:
        """Plan what to play next. This is called first, and then whenever a phase ends."""
        raise NotImplementedError

    def act(self, obs: object = None) -> Floats:
        if self.pending is None or self.learns_from_any_action:
            self.phase()
            self.pending = self._propose()
        return self.pending.copy()

    def update(self, action: ArrayLike, reward: float, obs: object = None) -> None:
        played, reward = self.checked(action, reward)
        feedback = self._user_rewards(obs) if self.reads_user_rewards else reward
        self._failures.written_off, self._failures.last_success = 0, played
        if self._admits(played, feedback):
            self._learn(played if self.learns_from_any_action else self._proposal, feedback, reward)
            self.restart_if_misled()
        else:
            self.pending = None

    def restart_if_misled(self) -> bool:
        """Start afresh if one of the first rewards has proved wild. Return whether it did."""
        if not self.screen.fence.retractions[0]:
            return False
        self.screen.fence.take_retractions()
        if self.screen.repeats and self.rounds > LATEST_RESTART:
            return False
        self._restart(keeping=("screen", "_names"))
        return True

    def skip(self, action: ArrayLike | None = None) -> None:
        """Abandon a proposal that could not be evaluated: `action`, or else the latest.

        The failure may be a fluke, so points close by stand in for it. Once too many have failed
        for that, it counts as the worst reward seen so far, which steers the agent away from it.
        """
        if not self.abandon(action):
            return
        failures = self._failures
        failures.streak += 1
        hopeless = failures.hopeless(self.rounds) and self._lowest_reward < math.inf
        if hopeless and not self.learns_from_any_action:
            failures.written_off += 1
            if failures.written_off == LOST and failures.last_success is not None:
                self.retreat(failures.last_success)
            self._learn(self._proposal, self._lowest_reward, self._lowest_reward)

    def retreat(self, action: Floats) -> None:
        """Everything has failed since this action. An agent that searches locally returns to it."""

    def phase(self) -> Phase:
        """The policy in play, and the rounds that it has left."""
        if self._policy is None or self._rounds_left == 0:
            self._policy, self._rounds_left = self.next_phase()
            self._act, self._update = Bound(self._policy, "act"), Bound(self._policy, "update")
        return Phase(self._policy, self._rounds_left)

    def advance(self, rounds: int, done: bool, lowest_reward: float) -> None:
        """Take note of rounds that the policy has played, and move on if its phase is over."""
        self._failures.end_streak(self.rounds)
        self.rounds += rounds
        self._rounds_left = 0 if done else self._rounds_left - rounds
        self._lowest_reward = min(self._lowest_reward, lowest_reward)
        self.pending = None
        self.phase()

    @property
    def avoids_failures(self) -> bool:
        """Whether `act` may give another action than the policy's."""
        return self._failures.streak > 0

    def _admits(self, action: Floats, feedback: float | Floats) -> bool:
        mean = feedback if isinstance(feedback, float) else float(feedback.mean())
        admitted: bool = self._screen_round(action.ravel(), mean)
        return admitted

    @cached_property
    def _screen_round(self) -> Bound:
        return Bound(self.screen, "admits")

    def _propose(self) -> Floats:
        if self._failures.streak:
            actions = self.problem.action_set
            return self._failures.stand_in(self._proposal, actions, self.rounds, self.rng)
        self._act(self._proposal)
        return self._proposal

    def _learn(self, action: Floats, feedback: float | Floats, reward: float) -> None:
        self.phase()
        self.advance(1, self._update(action, feedback), reward)


class WithSibling(Restartable):
    """For a problem with contexts, this very class builds `with_contexts` in its place."""

    with_contexts: ClassVar[Callable[..., BaseAgent]]

    def __new__(cls, problem: Any = None, *arguments: Any, **settings: Any) -> Any:
        if "with_contexts" in vars(cls) and isinstance(problem, Problem) and problem.n_arms:
            return cls.with_contexts(problem, *arguments, **settings)
        return super().__new__(cls, problem, *arguments, **settings)


def suited_agent(problem: Problem) -> str:
    """Whom a refusal points to. It names those that `Auto` hands over to, as they refuse too."""
    if problem.n_arms:
        return "LinUCB"
    if problem.n_users is not None:
        return "ClusterWithoutExplore"
    if problem.structure == "linear":
        return "LinTS"
    if problem.adversarial:
        return "CAB"
    return "Auto" if isinstance(problem.action_set, Cube | Ball) else "Uniform"


def is_paper(preset: str) -> bool:
    return checks.choice("preset", preset, PRESETS) == "paper"


def default(value: Value | None, fallback: Value) -> Value:
    return fallback if value is None else value
