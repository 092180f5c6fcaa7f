"""The agent contract, as a check that users can run on their own classes."""

import pickle
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from copy import deepcopy
from functools import partial
from typing import Any

import gymnasium as gym
import numpy as np

from hdbandit_agents import BaseAgent, CannotPlay, ContextualAgent
from hdbandit_bench.catalog import build_agent
from hdbandit_bench.play.episode import problem_and_horizon, rollout
from hdbandit_bench.play.supports import coordinates
from hdbandit_gym import Problem
from hdbandit_gym.inputs import checks

# A small environment for each kind of action set, with its arguments
_SAMPLE_ENVS: dict[str, dict[str, Any]] = {
    "HDBandit-FewVars-v0": {"d": 6},
    "HDBandit-LowRank-v0": {"d": 3, "k": 1},
    "HDBandit-FewVarsAdversarial-v0": {"d": 3},
    "HDBandit-LinearSphere-v0": {"d": 3},
    "HDBandit-LinearEllipsoid-v0": {"d": 3},
    "HDBandit-LinearLCH-v0": {"d": 3},
    "HDBandit-LinearLp-v0": {"d": 3},
    "HDBandit-LinearFinite-v0": {"d": 3},
    "HDBandit-Clustered-v0": {"d": 3, "n_users": 4, "n_clusters": 2},
}
# The arguments of the contextual environment, for each shape of context
_CONTEXTUAL_ARGUMENTS: list[dict[str, Any]] = [
    {"d": 6, "n_arms": 3, "link": "logistic"},
    {"d": 6, "n_arms": 3, "link": "logistic", "shared_model": False},
]
_SAMPLE_HORIZON = 400
_SEED = 0  # of every agent and every episode, so that all episodes should be alike

_Interruption = Callable[[Any, Any, float, Any], Any]
"""Gets an agent and the arguments of its next update, and returns the agent to go on with."""


def check_agent(
    agent_class: Callable[..., Any],
    env: gym.Env[Any, Any] | str | None = None,
    *,
    strict: bool = False,
    **settings: Any,
) -> None:
    """Check that an agent keeps the contract on which the benchmark relies.

    The agent plays several episodes, which show whether:

    - its actions and its recommendation lie in the action set;
    - a seed fixes its actions, in `rollout` as in a plain loop;
    - a pickled copy goes on as the original would;
    - an update that it refuses changes nothing;
    - `act` may be called twice in a row, and play goes on after `skip`;
    - `scores` and `active` have the right form.

    Only `act` and `update` must exist. The rest is checked if it does.

    Parameters
    ----------
    agent_class : callable
        It is called as `agent_class(problem, seed=0, **settings)`.
    env : gymnasium.Env or str, optional
        An environment, which is copied, or the id of one, which is played for 400 rounds. By
        default the agent plays a small environment of each kind that it does not refuse with a
        `ValueError`. Those with contexts are tried only if it refuses all others.
    strict : bool, default False
        Whether `update` must refuse a NaN or infinite reward, and a NaN or misshapen action.
    **settings : object
        Further keywords for the agent.

    Raises
    ------
    AssertionError
        If the agent breaks the contract. The message says how.
    CannotPlay
        If the agent refuses every problem, so that nothing was checked.

    Examples
    --------
    This agent ignores its seed.

    >>> import numpy as np
    >>> from hdbandit_bench import check_agent
    >>> class Careless:
    ...     def __init__(self, problem, seed):
    ...         self.action_set = problem.action_set
    ...         self.rng = np.random.default_rng()
    ...
    ...     def act(self, obs):
    ...         return self.action_set.sample(self.rng)
    ...
    ...     def update(self, action, reward, obs):
    ...         pass
    >>> check_agent(Careless, "HDBandit-FewVars-v0")
    Traceback (most recent call last):
    AssertionError: the agent breaks the contract: the same seed gave other actions
    """
    refusals = []
    for group in _environment_groups(env):
        has_played = False
        for candidate in group:
            problem, _ = problem_and_horizon(candidate)
            build = partial(build_agent, agent_class, problem, _SEED, settings)
            try:
                build()
            except ValueError as error:
                refusals.append(str(error))
                continue
            _check_on(candidate, build, strict)
            has_played = True
        if has_played:
            return
    distinct_refusals = dict.fromkeys(refusals)
    raise CannotPlay(
        "nothing was checked, as the agent refused every problem; pass an env that it plays. "
        f"It said: {' | '.join(distinct_refusals)}"
    )


def _environment_groups(env: gym.Env[Any, Any] | str | None) -> Iterator[list[gym.Env[Any, Any]]]:
    """Yield the environments to try. A later group is for agents that refuse all earlier ones."""
    if isinstance(env, gym.Env):
        yield [deepcopy(env)]
        return
    make = partial(gym.make, horizon=_SAMPLE_HORIZON)
    ids = [env] if env else list(_SAMPLE_ENVS)
    yield [make(env_id, **_SAMPLE_ENVS.get(env_id, {})) for env_id in ids]
    if env is None:
        yield [make("HDBandit-Contextual-v0", **arguments) for arguments in _CONTEXTUAL_ARGUMENTS]


def _check_on(env: gym.Env[Any, Any], build: Callable[[], Any], strict: bool) -> None:
    """Run every check in one environment. `build` makes a new agent, always with the same seed."""
    agent = build()
    problem, _ = problem_and_horizon(env)
    if not (hasattr(agent, "act") and hasattr(agent, "update")):
        raise _breach("it must have act and update")
    reference = _play(env, agent)
    _check_answers(env, problem, agent)

    def expect_reference(actions: Any, complaint: str) -> None:
        if not np.array_equal(actions, reference):
            raise _breach(complaint)

    actions = _play(env, build())
    expect_reference(actions, "the same seed gave other actions")

    actions = rollout(env, build(), _SEED, record_actions=True).actions
    expect_reference(actions, "rollout gave other actions than the step loop")

    actions = _play(env, build(), halfway=_swap_for_pickled_copy)
    expect_reference(actions, "it went on differently after pickling")

    actions = _play(env, build(), halfway=partial(_offer_bad_updates, strict=strict))
    expect_reference(actions, "a refused update changed its state")

    _check_unanswered_proposals(env, problem, build())


def _check_answers(env: gym.Env[Any, Any], problem: Problem, agent: Any) -> None:
    """Check those of `scores`, `recommend` and `active` that an agent has, after an episode."""
    if problem.n_arms and isinstance(agent, ContextualAgent):
        context = _first_observation(env)
        # The base's `recommend` asks for the scores, and refuses any but a number for each arm.
        with _value_errors_as_breaches(), suppress(NotImplementedError):
            ContextualAgent.recommend(agent, context)

    if getattr(type(agent), "recommend", None) not in (None, BaseAgent.recommend):
        with suppress(NotImplementedError):
            if problem.n_arms:
                recommended = agent.recommend(_first_observation(env))
            else:
                recommended = agent.recommend()
            _expect_in_set(problem, recommended, source="recommend")

    if getattr(agent, "active", None) is not None:
        with _value_errors_as_breaches():
            coordinates("active", agent.active, problem.d)


def _check_unanswered_proposals(env: gym.Env[Any, Any], problem: Problem, agent: Any) -> None:
    obs = _first_observation(env)
    agent.act(obs)
    _expect_in_set(problem, agent.act(obs), source="a second act")
    if hasattr(agent, "skip"):
        agent.skip()
        _play(env, agent)


def _play(env: gym.Env[Any, Any], agent: Any, halfway: _Interruption | None = None) -> Any:
    """Return the actions of an episode. `halfway` gets the agent once, just before an update."""
    obs = _first_observation(env)
    problem, horizon = problem_and_horizon(env)
    actions = []
    for t in range(horizon):
        action = agent.act(obs)
        _expect_in_set(problem, action, source="act")
        actions.append(np.array(action, float))
        obs, reward, terminated, truncated, _ = env.step(action)
        if halfway and t == horizon // 2:
            agent = halfway(agent, action, float(reward), obs)
        agent.update(action, reward, obs)
        if terminated or truncated:
            break
    return np.array(actions)


def _first_observation(env: gym.Env[Any, Any]) -> Any:
    obs, _ = env.reset(seed=_SEED)
    return obs


def _swap_for_pickled_copy(agent: Any, action: Any, reward: float, obs: Any) -> Any:
    return _pickled_copy(agent)


def _offer_bad_updates(agent: Any, action: Any, reward: float, obs: Any, *, strict: bool) -> Any:
    """Return a copy of the agent that has been through every bad update that it refuses."""
    bad_updates = {
        "a NaN reward": (action, np.nan),
        "an infinite reward": (action, np.inf),
        "a NaN action": (np.full(np.shape(action), np.nan), reward),
        "an action of the wrong shape": (np.append(action, 0.0), reward),
    }
    for description, (bad_action, bad_reward) in bad_updates.items():
        copied = _pickled_copy(agent)  # One that accepts the update is spoilt, and is dropped.
        try:
            copied.update(bad_action, bad_reward, obs)
        except Exception:
            agent = copied
        else:
            if strict:
                raise _breach(f"update accepted {description}")
    return agent


def _pickled_copy(agent: Any) -> Any:
    try:
        pickle.dumps(type(agent))
    except (pickle.PicklingError, AttributeError):
        return deepcopy(agent)  # A class defined in a function has no name to be pickled by.
    try:
        return pickle.loads(pickle.dumps(agent))
    except (pickle.PicklingError, AttributeError, TypeError) as error:
        raise _breach(f"it does not pickle ({error})") from error


def _expect_in_set(problem: Problem, action: Any, source: str) -> None:
    shape = problem.action_shape
    if np.shape(action) != shape:
        raise _breach(f"{source} gave shape {np.shape(action)} in place of {shape}")
    member_shape = shape[-1:]  # With many users an action holds a member of the set for each.
    members = np.reshape(action, (-1, *member_shape))
    if not all(map(problem.action_set.contains, members)):
        raise _breach(
            f"{source} gave {checks.brief(action)}, which is not in {problem.action_set} "
            "(raise CannotPlay in __init__ to refuse a set)"
        )


@contextmanager
def _value_errors_as_breaches() -> Iterator[None]:
    try:
        yield
    except ValueError as error:
        raise _breach(str(error)) from error


def _breach(complaint: str) -> AssertionError:
    return AssertionError(f"the agent breaks the contract: {complaint}")
