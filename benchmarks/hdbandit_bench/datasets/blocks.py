"""What a worker does: play a block of episodes, with little time spent between them."""

import math
from collections.abc import Iterator
from contextlib import nullcontext
from functools import partial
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


def blank(env: Any, count: int) -> Arrays:
    """The arrays of `Episodes`, but for the seeds."""
    problem, space, rounds = env.problem, env.action_space, (count, env.horizon)
    return {
        "actions": np.zeros((*rounds, *space.shape), space.dtype),
        "rewards": np.zeros(rounds),
        "regrets": np.zeros(rounds),
        "optimal_actions": np.zeros((count, *space.shape), space.dtype),
        "relevant": np.zeros((count, problem.d), bool),
        "user_rewards": np.zeros((*rounds, problem.n_users or 0)),
    }


def bytes_of_an_episode(env: Any) -> int:
    return 8 + sum(math.prod(each.shape[1:]) * each.itemsize for each in blank(env, 0).values())


def play_block(packed: PackedJob, seeds: Ints) -> Arrays:
    """The arrays of the episodes with these seeds, or a `RunError`."""
    # Threads would change the rounding.
    with as_run_error(), packed.unpacked() as job, threadpool_limits(1):
        env, problem = job.task.make(0)
        with env:
            arrays = _play(job, env, problem, seeds.tolist())
    return arrays


def _play(job: Job, env: Any, problem: Problem, seeds: list[int]) -> Arrays:
    inner, ours = env.unwrapped, catalog.is_built_in(job.agent.build)
    build = partial(catalog.agent_builder(job.agent.build, job.agent.settings), problem)
    arrays = blank(inner, len(seeds))
    log = np.zeros((len(seeds), inner.horizon, Log.width(problem)))
    resets = _seeded_ahead(env, seeds) if catalog.is_built_in(type(inner)) else seeds
    for i, (seed, reset) in enumerate(zip(seeds, resets, strict=True)):
        # A user's agent may draw from a global generator.
        with nullcontext() if ours else seeded(generator(seed, Tag.AGENT)):
            loop_for(env, build(seed), reset).play_all(inner.horizon, log[i])
        arrays["optimal_actions"][i] = inner.instance.optimal_action
        support = true_support(inner.instance, problem.d)
        arrays["relevant"][i, slice(None) if support is None else support] = True

    _, arrays["rewards"], arrays["regrets"], arrays["user_rewards"] = Log.split(log, problem)
    rows, played = log.reshape(-1, log.shape[-1]), arrays["actions"].reshape(-1, problem.d)
    _project(problem.action_set.geometry, rows, np.empty(problem.d), played)
    for name in ("actions", "optimal_actions"):
        arrays[name].clip(inner.action_space.low, inner.action_space.high, out=arrays[name])
    return arrays


def _seeded_ahead(env: Any, seeds: list[int]) -> Iterator[None]:
    """After each step of this, a reset with no seed is the one with the next of the seeds."""
    env.reset(seed=0)
    instances = Generators.seeded(seeds, Tag.RESAMPLED_INSTANCE)
    for words, rng in zip(seeded_streams(seeds, Tag.NOISE).words, instances.in_turn(), strict=True):
        env.unwrapped.use_streams(Stream(words), rng)
        yield None


@long_kernel
def _project(geometry: Geometry, log: Floats, scratch: Floats, out: Floats) -> None:
    """`out` gets a row for each round and user."""
    users, d = len(out) // len(log), len(scratch)
    for t in range(len(log)):
        for user in range(users):
            geometry.project(log[t, user * d : (user + 1) * d], scratch)
            assign(out[t * users + user], scratch)
