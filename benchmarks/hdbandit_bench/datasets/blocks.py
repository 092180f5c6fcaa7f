"""What a worker does: play a block of episodes, with little time spent between them."""

import math
from collections.abc import Iterable, Iterator
from contextlib import nullcontext
from typing import Any

import numpy as np
from numpy.typing import NDArray
from threadpoolctl import threadpool_limits

from hdbandit_bench import catalog
from hdbandit_bench.play.log import Log
from hdbandit_bench.play.loops import loop_for
from hdbandit_bench.play.supports import true_support
from hdbandit_bench.runs.job import as_run_error
from hdbandit_bench.runs.packing import Job, PackedJob
from hdbandit_gym import Problem
from hdbandit_gym.action_sets import Geometry
from hdbandit_gym.kernels import long_kernel
from hdbandit_gym.kernels.arithmetic import assign
from hdbandit_gym.kernels.generators import Generators, seeded_streams
from hdbandit_gym.kernels.streams import Stream, Tag, generator
from hdbandit_gym.seeding import seeded
from hdbandit_gym.support.arrays import Floats, Ints

Arrays = dict[str, NDArray[Any]]
"""The arrays of `Episodes` by name, but for the seeds. Each has a row for each episode."""

_BYTES_OF_A_SEED = 8


def zeroed_arrays(env: Any, n_episodes: int) -> Arrays:
    """Allocate the arrays for some episodes.

    Parameters
    ----------
    env : BanditEnv
        It gives their shapes and types.
    n_episodes : int
        The number of rows.
    """
    problem = env.problem
    space = env.action_space
    n_users = problem.n_users or 0
    has_labels_by_round = problem.n_arms or env.optimum_moves
    labels = (env.horizon, *space.shape) if has_labels_by_round else space.shape
    context_shape = problem.context_shape or (0,)
    return {
        "actions": np.zeros((n_episodes, env.horizon, *space.shape), space.dtype),
        "rewards": np.zeros((n_episodes, env.horizon)),
        "regrets": np.zeros((n_episodes, env.horizon)),
        "optimal_actions": np.zeros((n_episodes, *labels), space.dtype),
        "relevant": np.zeros((n_episodes, problem.d), bool),
        "user_rewards": np.zeros((n_episodes, env.horizon, n_users)),
        "contexts": np.zeros((n_episodes, env.horizon, *context_shape)),
        "last_contexts": np.zeros((n_episodes, *context_shape)),
        "arm_means": np.zeros((n_episodes, env.horizon, problem.n_arms)),
        "task_numbers": np.zeros(n_episodes, np.int64),
    }


def bytes_of_an_episode(env: Any) -> int:
    """Return the memory that one episode takes, without allocating it.

    Parameters
    ----------
    env : BanditEnv
        The episode's environment.
    """
    size = _BYTES_OF_A_SEED
    for array in zeroed_arrays(env, n_episodes=0).values():
        size += math.prod(array.shape[1:]) * array.itemsize
    return size


def play_block(packed: PackedJob, seeds: Ints) -> Arrays:
    """Play some episodes in one environment, each with a new agent and a new instance.

    Parameters
    ----------
    packed : PackedJob
        The task and the agent.
    seeds : ndarray of shape (episodes,)
        Each seeds the agent and the reset of one episode.

    Raises
    ------
    RunError
        If anything goes wrong in any of them.
    """
    # Threads would change the rounding.
    with as_run_error(), packed.unpacked() as job, threadpool_limits(1):
        overrides = {}
        if _is_all_built_in(job):  # Our agents read no history, which rules out the compiled loop.
            overrides["observe_history"] = False
        env, problem = job.task.make(seed=0, **overrides)
        with env:
            arrays = _play(job, env, problem, seeds.tolist())
    return arrays


def _is_all_built_in(job: Job) -> bool:
    env_class = job.task.spec.entry_point if job.task.spec else catalog.env_class(job.task.env)
    return catalog.is_built_in(env_class) and catalog.is_built_in(job.agent.build)


def _play(job: Job, env: Any, problem: Problem, seeds: list[int]) -> Arrays:
    inner = env.unwrapped
    build_agent = catalog.agent_builder(job.agent.build, job.agent.settings)
    agent_is_built_in = catalog.is_built_in(job.agent.build)
    arrays = zeroed_arrays(inner, len(seeds))
    logs = np.zeros((len(seeds), inner.horizon, Log.width(problem)))

    reset_seeds: Iterable[int | None] = seeds
    if catalog.is_built_in(type(inner)):  # A user's `reset` may need to see its seed.
        reset_seeds = _seed_ahead(env, seeds)

    for episode, (seed, reset_seed) in enumerate(zip(seeds, reset_seeds, strict=True)):
        # A user's agent may draw from a global generator.
        seeding = nullcontext() if agent_is_built_in else seeded(generator(seed, Tag.AGENT))
        with seeding:
            agent = build_agent(problem, seed)
            loop = loop_for(env, agent, reset_seed)
            _write_labels(arrays, episode, inner)
            loop.play_all(inner.horizon, logs[episode])

    _fill_from_logs(arrays, logs, problem)
    if not problem.n_arms:
        # Rounding to the type of the action space may have taken a point just outside it.
        for name in ("actions", "optimal_actions"):
            arrays[name].clip(inner.action_space.low, inner.action_space.high, out=arrays[name])
    return arrays


def _write_labels(arrays: Arrays, episode: int, env: Any) -> None:
    """Record all that play does not change, of an episode that has just begun."""
    problem = env.problem
    arrays["task_numbers"][episode] = env.task_number
    support = true_support(env.instance, problem.d)
    arrays["relevant"][episode, slice(None) if support is None else support] = True
    if env.optimum_moves:
        rounds = range(env.horizon)
        arrays["optimal_actions"][episode] = [env.instance.at(t).optimal_action for t in rounds]
        return
    if not problem.n_arms:
        arrays["optimal_actions"][episode] = env.instance.optimal_action
        return
    n_shown = env.horizon + 1  # The last round is followed by a context too.
    contexts = np.empty((n_shown, problem.context_rows, problem.d))
    means = np.empty((n_shown, problem.n_arms))
    env.rules.write_episode(env.instance.reward, contexts, means)
    contexts = contexts.reshape(n_shown, *problem.context_shape)
    arrays["contexts"][episode] = contexts[:-1]
    arrays["last_contexts"][episode] = contexts[-1]
    arrays["arm_means"][episode] = means[:-1]
    arrays["optimal_actions"][episode] = means[:-1].argmax(axis=1)


def _seed_ahead(env: Any, seeds: list[int]) -> Iterator[None]:
    """Yield None in place of each seed, having given the environment that seed's generators.

    A reset without a seed then equals the reset with it. Seeding all generators at once is much
    quicker than seeding them in each reset.
    """
    env.reset(seed=0)
    tags = env.unwrapped.split_tags
    instance_generators = Generators.seeded(seeds, tags.instances)
    noise_streams = seeded_streams(seeds, tags.noise)
    for words, rng in zip(noise_streams.words, instance_generators.in_turn(), strict=True):
        env.unwrapped.use_streams(Stream(words), rng)
        yield None


def _fill_from_logs(arrays: Arrays, logs: Floats, problem: Problem) -> None:
    """Put each round's outcome into `arrays`, with the action as the environment played it."""
    columns = Log.split(logs, problem)
    arrays["rewards"] = columns.rewards
    arrays["regrets"] = columns.regrets
    arrays["user_rewards"] = columns.user_rewards

    if problem.n_arms:
        arrays["actions"][:] = columns.actions
        return
    rounds = logs.reshape(-1, logs.shape[-1])
    scratch = np.empty(problem.d)
    played = arrays["actions"].reshape(-1, problem.d)
    _project_actions(problem.action_set.geometry, rounds, scratch, played)


@long_kernel
def _project_actions(geometry: Geometry, rounds: Floats, scratch: Floats, out: Floats) -> None:
    """Project the proposals with which each row of `rounds` begins onto the action set.

    It writes a row of `out` for each round and user. That may be of float32, so each projection
    goes through `scratch`, of shape (d,).
    """
    d = len(scratch)
    n_users = len(out) // len(rounds)
    for t in range(len(rounds)):
        for user in range(n_users):
            proposal = rounds[t, user * d : (user + 1) * d]
            geometry.project(proposal, scratch)
            assign(out[t * n_users + user], scratch)
