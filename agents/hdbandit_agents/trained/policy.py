"""A trained policy as an agent."""

import inspect
import math
from contextlib import nullcontext
from copy import copy
from typing import Any

import numpy as np
from gymnasium.spaces import Box
from numpy.typing import ArrayLike

from hdbandit_agents.base import BaseAgent
from hdbandit_agents.trained.normalization import statistics_of
from hdbandit_agents.trained.spaces import can_observe, is_rescaled, takes_own_actions
from hdbandit_gym import Problem
from hdbandit_gym.action_sets import Arms
from hdbandit_gym.inputs import checks
from hdbandit_gym.observations import Observer
from hdbandit_gym.seeding import seeded
from hdbandit_gym.spaces import action_box


class PolicyAgent(BaseAgent):
    """Play what a trained policy outputs for each observation, projected onto the action set.

    The policy is not trained further. If it has an `action_space` and an `observation_space`, as a
    model of Stable-Baselines3 does, they say how it was trained. It is then played that way, or
    refused. If it was trained behind a wrapper that changes observations, such as
    `NormalizeObservation` or a frame stack, wrap the environment in the same way.

    Parameters
    ----------
    problem : Problem
        What it plays.
    policy : callable, or an object with `predict`
        It gets an observation, and returns an action or a pair of an action and a recurrent state.
        If it takes a `state`, it gets that back until the episode ends. Pass a model of
        Stable-Baselines3 itself, as its bare `policy` does not hold its `VecNormalize`.
    seed : int, optional
        Fixes what the policy draws from the global random generators.
    deterministic : bool, default True
        Passed on to the policy, if it takes that keyword. With False, a model draws its actions.
    rescaled : bool, optional
        Whether its actions lie in [−1, 1], as behind `RescaleAction`, and are to be mapped back. By
        default its `action_space` says so, and without one they do not.
    observe_history : bool, default False
        Whether it reads the last round, for a policy that has no `observation_space` to say so.
        It then gets that history in any environment.
    normalization : VecNormalize, path or False, optional
        The statistics that it was trained behind, by default those that the model holds. With
        False, it gets the observations as they come, whatever it was trained on.

    Attributes
    ----------
    needs_history : bool
        Whether the policy reads the last round. The benchmark then makes its environment with
        `observe_history=True`.

    Raises
    ------
    CannotPlay
        If the policy's action space is neither the problem's, nor [−1, 1] in the same shape.

    Examples
    --------
    A plain function that acts in [−1, 1], on a cube from 0 to 10:

    >>> from hdbandit_agents import PolicyAgent
    >>> from hdbandit_gym import Problem
    >>> from hdbandit_gym.action_sets import Cube
    >>> agent = PolicyAgent(Problem(Cube(2, 0, 10)), lambda obs: [0.0, 1.0], rescaled=True)
    >>> agent.act().tolist()
    [5.0, 10.0]

    This policy reads the history, and moves on from its last action.

    >>> def creep(obs):
    ...     last_reward, last_action, progress = obs
    ...     return [last_action + 0.25]
    >>> agent = PolicyAgent(Problem(Cube(1), horizon=10), creep, observe_history=True)
    >>> for _ in range(3):
    ...     action = agent.act()
    ...     agent.update(action, 1.0)
    ...     print(action.tolist())
    [0.25]
    [0.5]
    [0.75]
    """

    def __init__(
        self,
        problem: Problem,
        policy: Any,
        *,
        seed: int | None = None,
        deterministic: bool = True,
        rescaled: bool | None = None,
        observe_history: bool = False,
        normalization: Any = None,
    ) -> None:
        super().__init__(problem, seed=seed)
        self.reward_limits = (-math.inf, math.inf)  # It learns nothing, and may have seen any.

        # How to call the policy
        self._predict = getattr(policy, "predict", policy)
        if not callable(self._predict):
            raise ValueError(f"policy must be callable or have predict, got {checks.brief(policy)}")
        self._deterministic = checks.flag("deterministic", deterministic)
        self._predict_parameters = set(inspect.signature(self._predict).parameters)
        self._is_seeded = seed is not None
        model = getattr(policy, "__self__", policy)  # It may be given as `model.predict`.

        # What its actions mean
        rescaled = is_rescaled(problem, getattr(model, "action_space", None), rescaled)
        self._rescaled_to = action_box(problem) if rescaled else None

        # What it observes
        self._statistics = statistics_of(model, normalization)
        trained_space = getattr(model, "observation_space", None)
        self._required_space: Any = None  # what environments must show, if that is to be checked
        self._awaits_wrapper = False
        if isinstance(trained_space, Box) and normalization is not False:
            self._required_space = trained_space
            # Our environments' observations are bounded, and `NormalizeObservation`'s are not.
            self._awaits_wrapper = not trained_space.is_bounded()
        history_shape = self._history_reader.history_shape
        self._input_shape = getattr(trained_space, "shape", None)  # None if it takes any
        if checks.flag("observe_history", observe_history):
            self._input_shape = history_shape
        self.needs_history = self._input_shape == history_shape
        self._observer = Observer(problem, self.needs_history)

        self._latest_proposal: Any = None
        self.reset()

    def reset(self) -> None:
        """Begin an episode. That happens by itself at the horizon, or when a history is blank."""
        self.rounds = 0
        self._recurrent_state = None
        self._last_action = np.zeros(self.problem.action_shape or self.problem.n_arms)
        self._last_rewards = np.zeros(self.problem.n_users or 1)

    def require_spaces(self, observations: Any, actions: Any) -> None:
        """Refuse an environment in which the policy would not play as it was trained to.

        Parameters
        ----------
        observations, actions : gymnasium.Space
            Those of the environment. `rollout` passes them.
        """
        if self._rescaled_to is not None and not takes_own_actions(self.problem, actions):
            raise ValueError(
                f"the agent maps the policy's actions onto its problem's set, and the environment "
                f"takes them in {checks.brief(actions)}; play it without RescaleAction"
            )
        required = self._required_space
        if required is None or not isinstance(observations, Box):
            return
        if not can_observe(self.problem, required, observations, history=self.needs_history):
            raise self._missing_wrapper_error()
        self._awaits_wrapper = False

    def act(self, obs: Any = None) -> Any:
        history = self._history_reader.split(obs)
        if history is not None and history.is_blank:
            self.reset()
        self._latest_proposal, self._recurrent_state = self._ask_policy(obs, self.rng)
        return copy(self._latest_proposal)

    def update(self, action: ArrayLike, reward: float, obs: Any = None) -> None:
        # Nothing is learnt. The round is kept for a history that the environment may not show.
        played, reward = self.checked(action, reward)
        problem = self.problem
        if problem.n_users is None:
            self._last_rewards = np.array([reward])
        elif self._shows_user_rewards(obs):
            self._last_rewards = self._user_rewards(obs).copy()
        if problem.n_arms:
            self._last_action = np.zeros(problem.n_arms)
            self._last_action[played] = 1.0
        else:
            self._last_action = played
        self.rounds += 1
        if self.rounds == problem.horizon:
            self.reset()

    def recommend(self, context: Any = None) -> Any:
        """Return the policy's latest action, or the one that it would begin with.

        Parameters
        ----------
        context : array_like, optional
            Needed where the problem has contexts. The policy's arm for it is then returned.
        """
        if self._latest_proposal is None or self.problem.n_arms:
            # With a generator of its own, and the new state dropped, asking changes nothing.
            action, _ = self._ask_policy(context, np.random.default_rng(0))
            return action
        return copy(self._latest_proposal)

    def _ask_policy(self, obs: Any, rng: np.random.Generator) -> tuple[Any, Any]:
        """Return the action, and the recurrent state after it."""
        policy_input = self._policy_input(obs)
        keywords: dict[str, Any] = {}
        if "deterministic" in self._predict_parameters:
            keywords["deterministic"] = self._deterministic
        if "state" in self._predict_parameters:
            keywords["state"] = self._recurrent_state
        with seeded(rng) if self._is_seeded else nullcontext():
            output = self._predict(policy_input, **keywords)
        state = None
        if self._is_action_and_state(output):
            output, state = output
        return self._as_action(output), state

    def _policy_input(self, obs: Any) -> Any:
        """Turn what the environment shows into what the policy was trained on."""
        has_right_shape = obs is not None and self._input_shape in (None, np.shape(obs))
        if self._awaits_wrapper:
            # In a loop by hand, only the type shows the wrapper: it turns contexts to float32.
            is_wrapped = has_right_shape and np.asarray(obs).dtype == self._required_space.dtype
            if not is_wrapped:
                raise self._missing_wrapper_error()
        if not has_right_shape:
            obs = self._build_observation(obs)
        if self._statistics is not None:
            obs = self._statistics.normalize_obs(obs)
        return obs

    def _build_observation(self, obs: Any) -> Any:
        """Make the policy's kind of observation from the last round, and from a context `obs`."""
        problem = self.problem
        if self.needs_history and problem.horizon is None:
            raise ValueError(
                "the policy reads a history, which holds the share of the horizon gone: "
                "state the problem's horizon, or make the environment with observe_history=True"
            )
        if not problem.n_arms:
            return self._observer.observe(self._last_rewards, self._last_action, self.rounds)
        context = checks.array("obs", obs, problem.context_shape)
        built = self._observer.observe(self._last_rewards, self._last_action, self.rounds, context)
        return built.reshape(self._input_shape or built.shape)  # It may be trained on flat ones.

    def _is_action_and_state(self, output: Any) -> bool:
        """Tell such a pair from a tuple that holds the two coordinates of an action."""
        if not (isinstance(output, tuple) and len(output) == 2):
            return False
        return np.ndim(output[0]) > 0 or self.problem.n_arms > 0

    def _as_action(self, output: Any) -> Any:
        """Check the policy's output, and turn it into a member of the action set."""
        action_set = self.problem.action_set
        if isinstance(action_set, Arms):
            return action_set.checked("the policy's action", output)
        action = checks.array("the policy's action", output, self.problem.action_shape)
        box = self._rescaled_to
        if box is not None:
            action[...] = box.low + (action + 1) / 2 * (box.high - box.low)
        user_actions = action.reshape(-1, self.problem.d)
        projected = [action_set.project(row) for row in user_actions]
        return np.reshape(projected, action.shape)

    def _shows_user_rewards(self, obs: Any) -> bool:
        shapes = (self.problem.n_users,), self._observer.history_shape
        return isinstance(obs, np.ndarray) and obs.shape in shapes

    def _missing_wrapper_error(self) -> ValueError:
        return ValueError(
            f"the policy was trained on observations in {checks.brief(self._required_space)}, "
            "behind a wrapper that changes observations or in another environment; wrap the "
            "environment as in training and use PolicyAgent, or pass normalization=False to play "
            "it as it is"
        )
