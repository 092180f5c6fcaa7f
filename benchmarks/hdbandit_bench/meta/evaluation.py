"""Play a batched policy, or an agent, on the test episodes of a task."""

from collections.abc import Callable, Mapping
from contextlib import closing
from functools import partial
from typing import Any, NamedTuple

import gymnasium as gym
import numpy as np

from hdbandit_bench import catalog
from hdbandit_bench.datasets.setup import episode_arguments, episode_seeds
from hdbandit_bench.meta.references import reference_of
from hdbandit_bench.report.intervals import mean_of
from hdbandit_gym.envs.vector import MAX_ENVS
from hdbandit_gym.inputs import checks
from hdbandit_gym.support.arrays import Floats

BatchedPolicy = Callable[[Any, Any], tuple[Any, Any]]
"""Takes the observations and a state, and returns the actions and the next state."""


class Evaluation(NamedTuple):
    """What `evaluate` returns.

    Attributes
    ----------
    regret : float
        The mean regret of an episode.
    low, high : float
        The ends of its 95% interval.
    score : float or None
        It is 0 at the regret of doing nothing, and 1 at that of the best of our agents. Only the
        `META_IDS` have one, and only without `env_args`. Both ends are of the default `episodes`
        and `seed`, so with others it also reflects how hard those episodes happen to be.
    regrets : ndarray of shape (episodes,)
        The regret of each episode. Two results with the same `seed` can be compared in pairs.
    """

    regret: float
    low: float
    high: float
    score: float | None
    regrets: Floats

    def __repr__(self) -> str:
        score = "" if self.score is None else f", score {self.score:z.2f}"
        return f"Evaluation(regret {self.regret:.3g} [{self.low:.3g}, {self.high:.3g}]{score})"


def evaluate(
    policy: BatchedPolicy | str | type | Mapping[str, Any],
    env: str,
    episodes: int = 1_000,
    *,
    env_args: Mapping[str, Any] | None = None,
    seed: int = 0,
    jobs: int | None = None,
) -> Evaluation:
    """Measure a policy's regret on episodes of the test split, all played at once.

    Every policy and every agent meets the same instances, contexts and noise.

    Parameters
    ----------
    policy : callable, str, class or dict
        A function `policy(observations, state)` that returns `(actions, state)`, with a row for
        each episode. The first state is None. An agent works too, given as for `compare`.
    env : str
        One of `META_IDS`, or another ID of this library that has a native vector form.
    episodes : int, default 1000
        How many to play, from 2 to 1,000,000.
    env_args : dict, optional
        The environment's arguments. As in `collect`, the horizon is 100 unless they or the ID state
        one. `{"split": "train"}` gives episodes to tune on.
    seed : int, default 0
        Another gives other episodes. Report results with 0.
    jobs : int, optional
        The number of worker processes for an agent, by default one for each core.

    Returns
    -------
    Evaluation
        The regret, its interval and the score.

    Raises
    ------
    ValueError
        If an argument is bad, or if the policy's actions have the wrong shape or are not finite.

    Examples
    --------
    This policy plays the sum of its past actions, each weighted by its reward.

    >>> from hdbandit_bench import evaluate
    >>> def policy(observations, state):
    ...     rewards, actions = observations[:, :1], observations[:, 1:-1]
    ...     state = rewards * actions + (0 if state is None else state)
    ...     return state + 0.1, state
    >>> result = evaluate(policy, "HDBandit-MetaLinearEasy-v0")
    >>> print(0 < result.score < 1, result.low < result.regret < result.high)
    True True
    """
    episodes = checks.integer("episodes", episodes, low=2, high=MAX_ENVS)
    seed = checks.integer("seed", seed, low=0)
    spec = catalog.env_spec(env)
    is_native = catalog.is_built_in(spec.entry_point) and spec.vector_entry_point is not None
    if not is_native or spec.max_episode_steps:
        raise ValueError(
            "env must be the ID of a class of this library, with a native vector form and no "
            f"max_episode_steps; got {checks.brief(env)}"
        )
    arguments = episode_arguments(env, env_args)
    known = catalog.env_arguments(spec.id)
    for name in arguments:
        checks.choice(f"argument of {spec.id}", name, known)
    arguments.setdefault("split", "test")

    unwrapped = policy.func if isinstance(policy, partial) else policy
    if isinstance(unwrapped, str | type | Mapping):
        from hdbandit_bench.datasets.collection import collect  # It takes a while to load.

        played = collect(env, policy, episodes, env_args=arguments, seed=seed, jobs=jobs)
        regrets = played.regrets.sum(axis=1)
    elif callable(policy):
        with closing(gym.make_vec(spec.id, episodes, **arguments)) as envs:
            regrets = _regrets_of(policy, envs, seed, task=spec.id)
    else:
        raise ValueError(
            "policy must be a function of the observations and a state, such as a model's predict, "
            f"or an agent's name or class; got {checks.brief(policy)}"
        )

    regret, low, high = map(float, mean_of(regrets))
    reference = None if env_args else reference_of(spec.id)
    return Evaluation(regret, low, high, reference and reference.score(regret), regrets)


def _regrets_of(policy: BatchedPolicy, envs: Any, seed: int, task: str) -> Floats:
    observations, infos = envs.reset(seed=episode_seeds(seed, envs.num_envs))
    state = None
    for t in range(envs.problem.horizon):
        returned = policy(observations, state)
        try:
            if not (isinstance(returned, tuple) and len(returned) == 2):
                raise ValueError(f"it must return (actions, state), got {checks.brief(returned)}")
            actions, state = returned
            observations, *_, infos = envs.step(actions)
        except ValueError as error:
            raise ValueError(f"the policy failed on {task}, in round {t}: {error}") from error
    return np.asarray(infos["cumulative_regret"])
