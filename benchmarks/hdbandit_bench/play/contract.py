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
_CONTEXTUAL_ENVS: list[dict[str, Any]] = [
    {"d": 6, "n_arms": 3, "link": "logistic"},
    {"d": 6, "n_arms": 3, "link": "logistic", "shared_model": False},
]
_SAMPLE_HORIZON = 400


def check_agent(
    agent_class: Callable[..., Any],
    env: gym.Env[Any, Any] | str | None = None,
    *,
    strict: bool = False,
    **settings: Any,
) -> None:
    """Raise an AssertionError if `agent_class(problem, seed=…, **settings)` breaks the contract.

    The agent plays `env`, or else a small environment of each kind that it does not refuse with a
    ValueError; those with contexts only if it refuses all others. If it refuses them too, that
    raises `CannotPlay`. `recommend` and `skip` are checked if they exist. With `strict`, `update`
    must refuse bad input; without, it need only be unchanged by what it does refuse.
    """
    refusals = []
    for candidates in _environments(env):
        checked = False
        for each in candidates:
            build = partial(build_agent, agent_class, problem_and_horizon(each)[0], 0, settings)
            try:
                build()
            except ValueError as error:
                refusals.append(str(error))
                continue
            _check_on(each, build, strict)
            checked = True
        if checked:
            return
    raise CannotPlay(
        "nothing was checked, as the agent refused every problem; pass an env that it plays. "
        f"It said: {' | '.join(dict.fromkeys(refusals))}"
    )


def _environments(env: gym.Env[Any, Any] | str | None) -> Iterator[list[gym.Env[Any, Any]]]:
    if isinstance(env, gym.Env):
        yield [deepcopy(env)]
        return
    make = partial(gym.make, horizon=_SAMPLE_HORIZON)
    yield [make(each, **_SAMPLE_ENVS.get(each, {})) for each in ([env] if env else _SAMPLE_ENVS)]
    if env is None:
        yield [make("HDBandit-Contextual-v0", **arguments) for arguments in _CONTEXTUAL_ENVS]


def _check_on(env: gym.Env[Any, Any], build: Callable[[], Any], strict: bool) -> None:
    agent, (problem, _) = build(), problem_and_horizon(env)
    _expect(hasattr(agent, "act") and hasattr(agent, "update"), "it must have act and update")
    reference = _play(env, agent)
    if problem.n_arms and isinstance(agent, ContextualAgent):
        _check_scores(agent, env.reset(seed=0)[0])
    if getattr(type(agent), "recommend", None) not in (None, BaseAgent.recommend):
        with suppress(NotImplementedError):
            context = [env.reset(seed=0)[0]] if problem.n_arms else []
            _expect_in_set(problem, agent.recommend(*context), "recommend")

    if getattr(agent, "active", None) is not None:
        with _as_breach():
            coordinates("active", agent.active, problem.d)

    def expect_same(actions: Any, complaint: str) -> None:
        _expect(np.array_equal(actions, reference), complaint)

    expect_same(_play(env, build()), "the same seed gave other actions")
    expect_same(
        rollout(env, build(), record_actions=True).actions,
        "rollout gave other actions than the step loop",
    )
    expect_same(_play(env, build(), _pickled), "it went on differently after pickling")
    refuse = _refuse_bad_input(strict)
    expect_same(_play(env, build(), refuse), "a refused update changed its state")

    agent, obs = build(), env.reset(seed=0)[0]
    agent.act(obs)
    _expect_in_set(problem, agent.act(obs), "a second act")
    if hasattr(agent, "skip"):
        agent.skip()
        _play(env, agent)


def _check_scores(agent: ContextualAgent, context: Any) -> None:
    """`recommend` asks for the scores, and refuses any but one number for each arm."""
    with _as_breach(), suppress(NotImplementedError):
        ContextualAgent.recommend(agent, context)


@contextmanager
def _as_breach() -> Iterator[None]:
    try:
        yield
    except ValueError as error:
        raise AssertionError(f"the agent breaks the contract: {error}") from error


Interruption = Callable[[Any, Any, float, Any], Any]


def _play(env: gym.Env[Any, Any], agent: Any, halfway: Interruption | None = None) -> Any:
    """The actions of an episode. `halfway` gets the agent once, just before an update."""
    obs, _ = env.reset(seed=0)
    actions, (problem, horizon) = [], problem_and_horizon(env)
    for t in range(horizon):
        action = agent.act(obs)
        _expect_in_set(problem, action, "act")
        actions.append(np.array(action, float))
        obs, reward, terminated, truncated, _ = env.step(action)
        if halfway and t == horizon // 2:
            agent = halfway(agent, action, float(reward), obs)
        agent.update(action, reward, obs)
        if terminated or truncated:
            break
    return np.array(actions)


def _pickled(agent: Any, *_: Any) -> Any:
    try:
        pickle.dumps(type(agent))
    except (pickle.PicklingError, AttributeError):
        return deepcopy(agent)  # A class defined in a function has no name to be pickled by.
    try:
        return pickle.loads(pickle.dumps(agent))
    except (pickle.PicklingError, AttributeError, TypeError) as error:
        raise AssertionError(
            f"the agent breaks the contract: it does not pickle ({error})"
        ) from error


def _refuse_bad_input(strict: bool) -> Interruption:
    def refuse(agent: Any, action: Any, reward: float, obs: Any) -> Any:
        bad_calls = {
            "a NaN reward": (action, np.nan),
            "an infinite reward": (action, np.inf),
            "a NaN action": (np.full(np.shape(action), np.nan), reward),
            "an action of the wrong shape": (np.append(action, 0.0), reward),
        }
        for what, call in bad_calls.items():
            trial = _pickled(agent)
            try:
                trial.update(*call, obs)
            except Exception:
                agent = trial
            else:
                _expect(not strict, f"update accepted {what}")
        return agent

    return refuse


def _expect_in_set(problem: Problem, action: Any, source: str) -> None:
    shape = problem.action_shape
    _expect(
        np.shape(action) == shape, f"{source} gave shape {np.shape(action)} in place of {shape}"
    )
    rows = np.reshape(action, (-1, *shape[-1:]))
    if not all(map(problem.action_set.contains, rows)):
        _expect(
            False, f"{source} gave {checks.brief(action)}, which is not in {problem.action_set}"
        )


def _expect(condition: bool, complaint: str) -> None:
    if not condition:
        raise AssertionError(f"the agent breaks the contract: {complaint}")
