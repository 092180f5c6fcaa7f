"""Native vector environments: the kernels of the single ones, in a loop over sub-envs."""

import math
from collections import deque
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, NamedTuple

import gymnasium as gym
import numpy as np
from gymnasium.envs.registration import load_env_creator
from gymnasium.error import ResetNeeded
from gymnasium.vector import AutoresetMode, VectorEnv
from gymnasium.vector.utils import batch_space
from numpy.typing import ArrayLike, NDArray

from hdbandit_gym.action_sets import Geometry
from hdbandit_gym.envs.base import UNKNOWN_SEED, Episode, asked_instance_seed, seed_from
from hdbandit_gym.envs.round import Guard, Noise, Round
from hdbandit_gym.inputs import checks
from hdbandit_gym.kernels import Bound, long_kernel, put, row, stack
from hdbandit_gym.kernels.generators import Generators, seeded_streams
from hdbandit_gym.kernels.streams import Stream, Tag
from hdbandit_gym.support.arrays import Floats, Ints

Mask = NDArray[np.bool_]
MAX_ENVS = 1_000_000
OBJECTS_OF_AN_INSTANCE = 300
"""What its Python objects and its generator take, in float64s."""


class Batch(NamedTuple):
    """Every field after `guard` has a row for each sub-env, or one row that they all share."""

    geometry: Geometry
    noise: Noise
    guard: Guard | None
    truths: Any
    own_truths: bool
    played: Floats
    streams: Stream
    user_rewards: Floats
    rounds: Ints
    cumulative_regret: Floats

    @long_kernel
    def step(self, actions: Floats, resting: Mask, outcomes: Floats) -> None:
        """A sub-env's column of `outcomes` gets its reward, regret and projection distance."""
        for i in range(len(actions)):
            if resting[i]:
                continue
            played = self.played[min(i, len(self.played) - 1)]
            rules = Round(self.geometry, self.noise, self.guard, played, self.user_rewards[i])
            truth = row(self.truths, i if self.own_truths else 0)
            outcome = rules.step(truth, row(self.streams, i), actions[i], self.rounds[i])
            outcomes[0, i], outcomes[1, i], outcomes[2, i] = outcome
            self.rounds[i] += 1
            self.cumulative_regret[i] += outcome[1]


@long_kernel
def _widen(out: Floats, values: NDArray[np.floating[Any]]) -> bool:
    """Copy and check in one pass, into memory that is reused. Returns whether all are finite."""
    finite = True
    for i in range(len(out)):
        out[i] = values[i]
        finite &= math.isfinite(values[i])
    return finite


class BanditVectorEnv(VectorEnv[Any, Any, Any]):
    """Returns exactly what `SyncVectorEnv` would, for the same seeds and actions.

    `problem` is the sub-envs' problem, and `instances` lists each one's hidden truth.
    """

    def __init__(
        self,
        make_env: Callable[..., Any],
        /,
        num_envs: int = 1,
        max_episode_steps: int | None = None,
        autoreset_mode: AutoresetMode | str = AutoresetMode.NEXT_STEP,
        disable_env_checker: bool | None = None,  # There is none to disable.
        **arguments: Any,
    ) -> None:
        self.num_envs = count = checks.integer("num_envs", num_envs, high=MAX_ENVS)
        self._env = env = make_env(**arguments)
        self.problem, self.render_mode = env.problem, env.render_mode
        size = count * self._numbers_held(env.resample_instance)
        checks.size(f"num_envs={count}", size, "lower num_envs, d or k")
        if not isinstance(autoreset_mode, AutoresetMode):
            checks.choice("autoreset_mode", autoreset_mode, [mode.value for mode in AutoresetMode])
        self.autoreset_mode = AutoresetMode(autoreset_mode)
        self._limit = env.horizon
        if max_episode_steps not in (None, -1):
            self._limit = min(env.horizon, checks.integer("max_episode_steps", max_episode_steps))
        self.metadata = {**env.metadata, "autoreset_mode": self.autoreset_mode}
        self.single_action_space = env.action_space
        self.single_observation_space = env.observation_space
        self.action_space = batch_space(env.action_space, count)
        self.observation_space = batch_space(env.observation_space, count)

        self._instances, self._outdated = [env.instance] * count, np.zeros(count, bool)
        keeps_actions = env.observer.history or env.render_mode is not None
        self._batch = self._new_batch(
            stack([env.instance.reward] * (count if env.resample_instance else 1)),
            env.resample_instance,
            np.zeros((count if keeps_actions else 1, *env.played.shape)),
            Stream(np.zeros((count, 4), np.uint64)),
            np.zeros((count, len(env.user_rewards))),
            np.zeros(count, np.int64),
            np.zeros(count),
        )
        self._step = Bound(self._batch, "step")
        self._points = np.empty((count, *env.played.shape))
        self._instance_rngs, self._drawn_from = Generators.blank(count), Generators.blank(count)
        self._recent = [
            deque[tuple[Floats, float]](maxlen=env.recent.maxlen)
            for _ in range(count if env.render_mode else 0)
        ]
        self._begun, self._over = np.zeros(count, bool), np.zeros(count, bool)
        self._seeds = self._seed_list(super().np_random_seed)
        self._seeded = np.zeros(count, bool)

    @property
    def instances(self) -> list[Any]:
        """Rounds need only the rewards, so the instances are drawn again on demand."""
        if len(rows := np.flatnonzero(self._outdated)):
            drawn = self._drawn_from.rows(rows).each(self._env.draw_instance)
            for i, instance in zip(rows, drawn, strict=True):
                self._instances[i] = instance
            self._outdated[rows] = False
        return self._instances

    @property
    def np_random_seed(self) -> Any:
        """What `reset` needs to replay: the first of consecutive seeds, or else all of them."""
        first = self._seeds[0]
        in_a_row = self._np_random_seed == first and self._seeds == self._seed_list(first)
        known = self._np_random_seed != UNKNOWN_SEED
        return tuple(self._seeds) if known and not in_a_row else self._np_random_seed

    @property
    def np_random(self) -> np.random.Generator:
        """Setting this starts the streams of each sub-env afresh, from one draw of it for each."""
        return super().np_random

    @np_random.setter
    def np_random(self, value: np.random.Generator) -> None:
        self._start_streams({i: seed_from(value) for i in range(self.num_envs)})
        self._np_random, self._np_random_seed = value, UNKNOWN_SEED

    def reset(
        self,
        *,
        seed: int | Sequence[int | None] | None = None,
        options: dict[str, Any] | None = None,
    ) -> tuple[Any, dict[str, Any]]:
        seeds = self._seed_list(seed)
        asked = asked_instance_seed(options, also=("reset_mask",))
        instance = None if asked is None else self._env.instance_of_seed(asked)
        if instance is not None:
            self._give_each_its_own_truth()
        chosen = np.ones(self.num_envs, bool)
        if options and "reset_mask" in options:
            chosen = checks.array("reset_mask", options["reset_mask"], chosen.shape) != 0
        if any(each is not None for each in seeds):
            super().reset(seed=next(each for each in seeds if each is not None))
        fresh = chosen & (~self._seeded | [each is not None for each in seeds])
        if rows := np.flatnonzero(fresh).tolist():
            self._start_streams({i: self._seeds[i] if seeds[i] is None else seeds[i] for i in rows})
        self._begun |= chosen
        self._begin_episodes(chosen, instance)
        return self._observe(), self._infos(np.zeros((3, self.num_envs)), chosen)

    def step(self, actions: ArrayLike) -> tuple[Any, Floats, Mask, Mask, dict[str, Any]]:
        if not self._begun.all():
            raise ResetNeeded("step was called before reset")
        resting = self._over
        if (any_resting := resting.any()) and self.autoreset_mode == AutoresetMode.DISABLED:
            raise ResetNeeded(f"sub-env {resting.argmax()} is past its horizon; reset it")
        points = self._checked(actions)

        outcomes = np.zeros((3, self.num_envs))  # rewards, regrets, projection distances
        self._play(points, resting, outcomes)
        for i, recent in enumerate(self._recent):
            recent.append((self._batch.played[i].copy(), outcomes[0, i]))
        if any_resting:
            self._begin_episodes(resting)
        truncated = self._batch.rounds >= self._limit
        self._over = truncated.copy()

        final = {}
        if self.autoreset_mode == AutoresetMode.SAME_STEP and truncated.any():
            final = self._final_infos(outcomes, truncated)
            outcomes[1:, truncated] = 0
            self._begin_episodes(truncated)
        infos = final | self._infos(outcomes, np.ones(self.num_envs, bool))
        return self._observe(), outcomes[0], np.zeros(self.num_envs, bool), truncated, infos

    def render(self) -> Any:
        if self.render_mode is None:
            return (None,) * self.num_envs
        from hdbandit_gym.envs.rendering import frame

        episodes = map(Episode, self._batch.rounds, self._batch.cumulative_regret)
        return tuple(map(partial(frame, self._env), self.instances, self._recent, episodes))

    def _play(self, points: NDArray[Any], resting: Mask, outcomes: Floats) -> None:
        """A round in every sub-env, or in none if a user's function or set fails in one."""
        batch = self._batch
        if getattr(batch, "guard", None) is None:  # Our own kernels never raise.
            self._step(points, resting, outcomes)
            return
        changing = (
            batch.streams.words,
            batch.played,
            batch.user_rewards,
            batch.rounds,
            batch.cumulative_regret,
        )
        before = [array.copy() for array in changing]
        try:
            self._step(points, resting, outcomes)
        except BaseException:
            for array, saved in zip(changing, before, strict=True):
                array[:] = saved
            raise

    def _give_each_its_own_truth(self) -> None:
        if not self._batch.own_truths:
            size = self.num_envs * self._numbers_held(own_instance=True)
            checks.size(f"an instance for each of num_envs={self.num_envs}", size, "lower that")
            truths = stack([self._env.instance.reward] * self.num_envs)
            self._batch = self._batch._replace(truths=truths, own_truths=True)
            self._step = Bound(self._batch, "step")

    def _numbers_held(self, own_instance: bool) -> int:
        """About what each sub-env adds: its spaces and actions, and what it does not share."""
        env = self._env
        copies = 4 + (env.recent.maxlen or 0) * bool(env.render_mode)
        own = OBJECTS_OF_AN_INSTANCE + sum(array.size for array in env.instance.arrays())
        return int(copies * env.played.size + own * own_instance)

    def _new_batch(self, *rows: Any) -> Any:
        rules = self._env.rules
        return Batch(rules.geometry, rules.noise, rules.guard, *rows)

    def _start_streams(self, seeds: dict[int, Any]) -> None:
        for i, seed in seeds.items():
            self._seeds[i] = seed
        rows, values = np.array([*seeds]), [*seeds.values()]
        self._seeded[rows] = True
        put(self._batch.streams, rows, seeded_streams(values, Tag.NOISE))
        if self._env.resample_instance:
            put(self._instance_rngs, rows, Generators.seeded(values, Tag.RESAMPLED_INSTANCE))

    def _seed_list(self, seed: Any) -> list[int | None]:
        if seed is None:
            return [None] * self.num_envs
        if not (isinstance(seed, Sequence) or np.ndim(seed)):
            first = checks.integer("seed", seed, low=0)
            return list(range(first, first + self.num_envs))
        if len(seed) != self.num_envs:
            raise ValueError(
                f"seed must list {self.num_envs} seeds, one a sub-env, got {len(seed)}"
            )
        return [None if each is None else checks.integer("seed", each, low=0) for each in seed]

    def _checked(self, actions: Any) -> NDArray[Any]:
        shape = self.problem.action_shape
        if isinstance(actions, list | tuple):
            actions = [
                checks.numbers(f"the action of sub-env {i}", each, shape)
                for i, each in enumerate(actions)
            ]
        points = self._points
        is_sampled = type(actions) is np.ndarray and actions.dtype == np.float32
        if not (is_sampled and actions.shape == points.shape):
            actions = checks.numbers("actions", actions, points.shape)
        if not _widen(points.ravel(), actions.ravel()):
            for i in np.flatnonzero(~self._over):  # A sub-env that resets now ignores its action.
                checks.array(f"the action of sub-env {i}", points[i])
        return points

    def _begin_episodes(self, chosen: Mask, instance: Any = None) -> None:
        """They play this instance, or else a new draw or the environment's own."""
        batch = self._batch
        rows = np.flatnonzero(chosen)
        if instance is None and batch.own_truths and not self._env.resample_instance:
            instance = self._env.instance
        if instance is not None:
            put(batch.truths, rows, instance.reward)
            self._outdated[rows] = False
            for i in rows:
                self._instances[i] = instance
        elif self._env.resample_instance and len(rows):
            put(self._drawn_from, rows, rngs := self._instance_rngs.rows(rows))
            put(batch.truths, rows, self._env.draw_rewards(rngs))
            put(self._instance_rngs, rows, rngs)
            self._outdated[rows] = True
        for i in rows if self._recent else ():
            self._recent[i].clear()
        batch.rounds[chosen] = batch.cumulative_regret[chosen] = batch.user_rewards[chosen] = 0
        batch.played[chosen[: len(batch.played)]] = 0
        self._over = self._over & ~chosen

    def _observe(self) -> Any:
        batch = self._batch
        return self._env.observer.observe(batch.user_rewards, batch.played, batch.rounds)

    def _infos(self, outcomes: Floats, present: Mask) -> dict[str, Any]:
        cumulative = self._batch.cumulative_regret * present
        infos: dict[str, Any] = self._env.info(outcomes[1], cumulative, outcomes[2])
        return infos | {f"_{key}": present.copy() for key in infos}

    def _final_infos(self, outcomes: Floats, truncated: Mask) -> dict[str, Any]:
        observations, final_obs = self._observe(), np.full(self.num_envs, None, object)
        for i in np.flatnonzero(truncated):
            final_obs[i] = observations[i]
        final = {"final_obs": final_obs, "final_info": self._infos(outcomes * truncated, truncated)}
        return final | {f"_{key}": truncated.copy() for key in final}


def entry_point(kind: type[BanditVectorEnv], name: str) -> Callable[..., BanditVectorEnv]:
    """`FewVarsVectorEnv` and so on: the vector entry point of each ID that registers one."""
    for spec in gym.registry.values():
        if spec.vector_entry_point == f"{kind.__module__}:{name}":
            single: Any = load_env_creator(str(spec.entry_point))
            return partial(kind, single)
    raise AttributeError(f"module {kind.__module__!r} has no attribute {name!r}")


def __getattr__(name: str) -> Any:
    return entry_point(BanditVectorEnv, name)
