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
from hdbandit_agents.trained.wrappers import can_act, can_observe, is_rescaled, statistics_of
from hdbandit_gym import Problem
from hdbandit_gym.action_sets import Arms
from hdbandit_gym.inputs import checks
from hdbandit_gym.observations import Observer
from hdbandit_gym.seeding import seeded
from hdbandit_gym.spaces import action_box


class PolicyAgent(BaseAgent):
    """Plays what `policy` outputs for each observation, projected onto the action set.

    The policy is not trained further. If it has an `action_space` and an `observation_space`, as a
    model of Stable-Baselines3 does, they say how it was trained. It is then played that way, or
    refused.

    Parameters
    ----------
    problem : Problem
        What it plays.
    policy : callable, or an object with `predict`
        A recurrent one gets its `state` back until the episode ends.
    seed : int, optional
        Fixes what the policy draws from the global random generators.
    deterministic : bool
        Passed on, if `predict` takes it.
    rescaled : bool, optional
        Whether its actions lie in [−1, 1], as behind `RescaleAction`. By default its
        `action_space` says so, and without one they do not.
    observe_history : bool
        Whether it reads the last round, for a policy that has no `observation_space` to say so.
        It then gets that history in any environment.
    normalization : VecNormalize, path or False, optional
        The statistics that it was trained behind, by default those that the model holds. With
        False, it gets the observations as they come, whatever it was trained on.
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
        self._predict = getattr(policy, "predict", policy)
        if not callable(self._predict):
            raise ValueError(f"policy must be callable or have predict, got {checks.brief(policy)}")
        self._deterministic = checks.flag("deterministic", deterministic)
        self._accepted = set(inspect.signature(self._predict).parameters)
        self._seeded = seed is not None
        self.reward_limits = (-math.inf, math.inf)  # It learns nothing, and may have seen any.
        model = getattr(policy, "__self__", policy)  # It may be given as `model.predict`.
        rescaled = is_rescaled(problem, getattr(model, "action_space", None), rescaled)
        self._box = action_box(problem) if rescaled else None
        self._statistics = statistics_of(model, normalization)
        trained = getattr(model, "observation_space", None)
        self._reads = getattr(trained, "shape", None)
        is_checked = isinstance(trained, Box) and normalization is not False
        self._trained_on: Any = trained if is_checked else None
        # Our environments' observations are bounded, and those of `NormalizeObservation` are not.
        self._awaits_a_wrapper = bool(self._trained_on and not self._trained_on.is_bounded())
        history_shape = self._history_reader.history_shape
        if checks.flag("observe_history", observe_history):
            self._reads = history_shape
        self.needs_history = self._reads == history_shape
        self._observer = Observer(problem, self.needs_history)
        self._last: Any = None
        self.reset()

    def reset(self) -> None:
        """Begin an episode. That happens by itself at the horizon, or when a history is blank."""
        self.rounds, self._state = 0, None
        self._played = np.zeros(self.problem.action_shape or self.problem.n_arms)
        self._rewards = np.zeros(self.problem.n_users or 1)

    def require_spaces(self, observations: Any, actions: Any) -> None:
        """Refuse an environment in which the policy would not play as it was trained to.

        Parameters
        ----------
        observations, actions : gymnasium.Space
            Those of the environment. `rollout` passes them.
        """
        if self._box is not None and not can_act(self.problem, actions):
            raise ValueError(
                f"the agent maps the policy's actions onto its problem's set, and the environment "
                f"takes them in {checks.brief(actions)}; play it without RescaleAction"
            )
        trained = self._trained_on
        if trained is None or not isinstance(observations, Box):
            return
        if not can_observe(self.problem, trained, observations, history=self.needs_history):
            raise self._lacks_wrapper()
        self._awaits_a_wrapper = False

    def act(self, obs: Any = None) -> Any:
        history = self._history_reader.split(obs)
        if history is not None and history.is_blank:
            self.reset()
        self._last, self._state = self._output(obs, self.rng)
        return copy(self._last)

    def update(self, action: ArrayLike, reward: float, obs: Any = None) -> None:
        played, reward = self.checked(action, reward)
        users = self.problem.n_users
        if users is None:
            self._rewards = np.array([reward])
        elif isinstance(obs, np.ndarray) and obs.shape in ((users,), self._observer.history_shape):
            self._rewards = self._user_rewards(obs).copy()
        arms = np.arange(self.problem.n_arms)
        self._played = 1.0 * (arms == played) if len(arms) else played
        self.rounds += 1
        if self.rounds == self.problem.horizon:
            self.reset()

    def recommend(self, context: Any = None) -> Any:
        """The policy's arm for a context. Otherwise its latest action, or the one to begin with."""
        if self._last is None or self.problem.n_arms:
            return self._output(context, np.random.default_rng(0))[0]
        return copy(self._last)

    def _output(self, obs: Any, rng: np.random.Generator) -> tuple[Any, Any]:
        """The action, and the recurrent state after it."""
        fits = obs is not None and self._reads in (None, np.shape(obs))
        if self._awaits_a_wrapper and not (fits and self._has_trained_type(obs)):
            raise self._lacks_wrapper()
        if not fits:
            obs = self._own_observation(obs)
        if self._statistics is not None:
            obs = self._statistics.normalize_obs(obs)
        offered = {"deterministic": self._deterministic, "state": self._state}
        keywords = {name: value for name, value in offered.items() if name in self._accepted}
        with seeded(rng) if self._seeded else nullcontext():
            output, state = self._predict(obs, **keywords), None
        if (
            isinstance(output, tuple)
            and len(output) == 2
            and (np.ndim(output[0]) or self.problem.n_arms)
        ):
            output, state = output
        if isinstance(arms := self.problem.action_set, Arms):
            return arms.checked("the policy's action", output), state
        action = checks.array("the policy's action", output, self.problem.action_shape)
        if self._box is not None:
            action[...] = self._box.low + (action + 1) / 2 * (self._box.high - self._box.low)
        rows = [self.problem.action_set.project(x) for x in action.reshape(-1, self.problem.d)]
        return np.reshape(rows, action.shape), state

    def _has_trained_type(self, obs: Any) -> bool:
        """In a loop by hand, this is all that shows the wrapper: it turns contexts to float32."""
        return bool(np.asarray(obs).dtype == self._trained_on.dtype)

    def _lacks_wrapper(self) -> ValueError:
        return ValueError(
            f"the policy was trained on observations in {checks.brief(self._trained_on)}, behind "
            "a wrapper that changes observations or in another environment; wrap the environment "
            "as in training and use PolicyAgent, or pass normalization=False to play it as it is"
        )

    def _own_observation(self, obs: Any) -> Any:
        if self.needs_history and self.problem.horizon is None:
            raise ValueError(
                "the policy reads a history, which holds the share of the horizon gone: "
                "state the problem's horizon, or make the environment with observe_history=True"
            )
        problem, past = self.problem, (self._rewards, self._played, self.rounds)
        if not problem.n_arms:
            return self._observer.observe(*past)
        context = checks.array("obs", obs, problem.context_shape)
        shown = self._observer.observe(*past, context)
        return shown.reshape(self._reads or shown.shape)  # It may have been trained on flat ones.
