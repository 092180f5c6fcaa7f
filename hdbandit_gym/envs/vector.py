"""Native vector environments, which play all their sub-envs in one compiled call."""

from collections import deque
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import gymnasium as gym
import numpy as np
from gymnasium.envs.registration import load_env_creator
from gymnasium.error import ResetNeeded
from gymnasium.vector import AutoresetMode, VectorEnv
from gymnasium.vector.utils import batch_space
from numpy.typing import ArrayLike, NDArray

from hdbandit_gym.envs.base import RENDERED_ROUNDS, STREAM_WORDS, Episode
from hdbandit_gym.envs.batch import DISTANCE, N_OUTCOMES, REGRET, REWARD, Batch, copy_and_check
from hdbandit_gym.envs.resets import UNKNOWN_SEED, asked_instance_seed, seed_from, seeds_of_sub_envs
from hdbandit_gym.envs.sub_instances import SubInstances
from hdbandit_gym.inputs import checks
from hdbandit_gym.kernels import Bound, put
from hdbandit_gym.kernels.generators import Generators, seeded_streams
from hdbandit_gym.kernels.streams import Stream
from hdbandit_gym.support.arrays import Floats, Ints

Mask = NDArray[np.bool_]
"""A truth value for each sub-env."""

MAX_ENVS = 1_000_000
OBJECTS_OF_AN_INSTANCE = 300
"""About how much memory an instance's Python objects and generator take, counted in float64s."""

_COPIES_OF_AN_ACTION = 4  # that each sub-env costs, in its spaces and its buffers
_NO_TIME_LIMIT = -1  # Gymnasium's `max_episode_steps` for none
_NEVER = checks.MAX_HORIZON + 1  # rounds


class BanditVectorEnv(VectorEnv[Any, Any, Any]):
    """Many copies of an environment, which `gym.make_vec` builds.

    For the same seeds and actions, it returns exactly what Gymnasium's `SyncVectorEnv` would. A
    bad action names its sub-env and advances none. Nor does an error in a user's reward or set.

    Parameters
    ----------
    make_env : callable
        The class of the single environment. One is built, and lends its rules to all sub-envs.
    num_envs : int, default 1
        The number of sub-envs, at most 1,000,000.
    max_episode_steps : int, optional
        Truncates episodes after so many rounds, if that is before the horizon.
    autoreset_mode : {"NextStep", "SameStep", "Disabled"}, default "NextStep"
        When a sub-env whose episode is over is reset. "NextStep" spends a step on that, which has
        reward 0 and is no round of the bandit.
    disable_env_checker : bool, optional
        Has no effect, as there is no checker. Gymnasium's own vector envs accept it too.
    **arguments
        The arguments of the single environment. With `tasks`, each sub-env draws one of them for
        each episode.

    Attributes
    ----------
    problem : Problem
        What an agent may know, which is the same in all sub-envs.

    Examples
    --------
    >>> import gymnasium as gym
    >>> import hdbandit_gym
    >>> envs = gym.make_vec("HDBandit-FewVars-v0", 3, resample_instance=True)
    >>> obs, infos = envs.reset(seed=0)
    >>> obs, rewards, terminated, truncated, infos = envs.step(envs.optimal_actions)
    >>> infos["regret"].tolist()
    [0.0, 0.0, 0.0]
    """

    def __init__(
        self,
        make_env: Callable[..., Any],
        /,
        num_envs: int = 1,
        max_episode_steps: int | None = None,
        autoreset_mode: AutoresetMode | str = AutoresetMode.NEXT_STEP,
        disable_env_checker: bool | None = None,
        **arguments: Any,
    ) -> None:
        count = checks.integer("num_envs", num_envs, high=MAX_ENVS)
        env = make_env(**arguments)
        env.require_plain_rounds("a native vector env")
        self.num_envs = count
        self._env = env
        self.problem = env.problem
        self.render_mode = env.render_mode
        size = count * self._numbers_held(env.resample_instance)
        checks.size(f"num_envs={count}", size, "lower num_envs, d or k, or take fewer tasks")
        self.autoreset_mode = _checked_autoreset_mode(autoreset_mode)
        # An episode is truncated, or terminated, once it has had so many rounds.
        self._truncation = _time_limit(max_episode_steps)
        self._termination = _NEVER
        if env.terminate:
            self._termination = env.horizon
        else:
            self._truncation = min(self._truncation, env.horizon)

        self.metadata = {**env.metadata, "autoreset_mode": self.autoreset_mode}
        self.single_action_space = env.action_space
        self.single_observation_space = env.observation_space
        self.action_space = batch_space(env.action_space, count)
        self.observation_space = batch_space(env.observation_space, count)

        self._instances = SubInstances(env, count)
        self._use_batches(self._blank_batches())
        self._points = np.empty((count, *env.played.shape))  # the actions of a step, in float64
        self._begun = np.zeros(count, bool)  # which sub-envs have been reset
        self._over = np.zeros(count, bool)  # which have finished their episode
        self._seeded = np.zeros(count, bool)  # which have started their streams
        self._seeds = seeds_of_sub_envs(super().np_random_seed, count)

        # Each sub-env's last actions and their rewards, which are kept only for rendering.
        self._recent: list[deque[tuple[Floats, float]]] = []
        if env.render_mode:
            self._recent = [deque(maxlen=RENDERED_ROUNDS) for _ in range(count)]

    @property
    def instances(self) -> list[Any]:
        """Each sub-env's hidden truth. Rounds need only the rewards, so it is built on demand."""
        return self._instances.whole().copy()

    @property
    def optimal_actions(self) -> NDArray[Any]:
        """Each sub-env's best action for its coming round, in a new array."""
        return self._instances.optimal_actions_at(self._batch.rounds)

    @property
    def task_numbers(self) -> Ints:
        """Which of the `tasks` each sub-env plays. They are 0 without a mix."""
        return self._instances.task_numbers.copy()

    @property
    def np_random_seed(self) -> Any:
        """What `reset` needs to replay: the first of consecutive seeds, or else all of them."""
        seed = self._np_random_seed
        if seed == UNKNOWN_SEED:
            return seed
        if seed == self._seeds[0] and self._seeds == seeds_of_sub_envs(seed, self.num_envs):
            return seed
        return tuple(self._seeds)

    @property
    def np_random(self) -> np.random.Generator:
        """Gymnasium's generator. Setting it restarts each sub-env's streams, from a draw each."""
        return super().np_random

    @np_random.setter
    def np_random(self, value: np.random.Generator) -> None:
        self._start_streams({i: seed_from(value) for i in range(self.num_envs)})
        self._np_random = value
        self._np_random_seed = UNKNOWN_SEED

    def reset(
        self,
        *,
        seed: int | Sequence[int | None] | None = None,
        options: dict[str, Any] | None = None,
    ) -> tuple[Any, dict[str, Any]]:
        """Start episodes, and return the observations and the infos.

        Parameters
        ----------
        seed : int or sequence, optional
            The first of consecutive seeds, or a seed for each sub-env. One whose seed is None goes
            on with its streams.
        options : dict, optional
            "reset_mask" marks the sub-envs to reset, by default all. With "instance_seed", they
            play that hidden truth for one episode.
        """
        seeds = seeds_of_sub_envs(seed, self.num_envs)
        asked_seed = asked_instance_seed(options, also=("reset_mask",))
        asked = None
        if asked_seed is not None:
            env = self._env
            asked = env.task_number_of_seed(asked_seed), env.instance_of_seed(asked_seed)
            self._give_each_its_own_truth()
        chosen = np.ones(self.num_envs, bool)
        if options and "reset_mask" in options:
            chosen = checks.array("reset_mask", options["reset_mask"], chosen.shape) != 0

        first_seed = next((each for each in seeds if each is not None), None)
        if first_seed is not None:
            super().reset(seed=first_seed)
        self._seed_sub_envs(chosen, seeds)
        self._begun |= chosen
        self._begin_episodes(chosen, asked)
        no_outcomes = np.zeros((N_OUTCOMES, self.num_envs))
        return self._observe(), self._infos(no_outcomes, chosen)

    def step(self, actions: ArrayLike) -> tuple[Any, Floats, Mask, Mask, dict[str, Any]]:
        """Play a round in each sub-env, and return Gymnasium's five results as arrays.

        Parameters
        ----------
        actions : array_like
            An action for each sub-env. One that resets in this step ignores its action.
        """
        if not self._begun.all():
            raise ResetNeeded("step was called before reset")
        resting = self._over  # These spend the step on their reset.
        any_resting = resting.any()
        if any_resting and self.autoreset_mode == AutoresetMode.DISABLED:
            raise ResetNeeded(f"sub-env {resting.argmax()} is past its horizon; reset it")
        points = self._checked(actions)

        outcomes = np.zeros((N_OUTCOMES, self.num_envs))
        self._play(points, resting, outcomes)
        for i, recent in enumerate(self._recent):
            recent.append((self._batch.played[i].copy(), outcomes[REWARD, i]))
        if any_resting:
            self._begin_episodes(resting)
        terminated = self._batch.rounds >= self._termination
        truncated = self._batch.rounds >= self._truncation
        ended = terminated | truncated
        self._over = ended

        final_infos = {}
        if self.autoreset_mode == AutoresetMode.SAME_STEP and ended.any():
            # The reward is that of the last round, but the info is that of the new episode.
            final_infos = self._final_infos(outcomes, ended)
            outcomes[REGRET, ended] = 0
            outcomes[DISTANCE, ended] = 0
            self._begin_episodes(ended)
        infos = final_infos | self._infos(outcomes, np.ones(self.num_envs, bool))
        return self._observe(), outcomes[REWARD], terminated, truncated, infos

    def render(self) -> Any:
        """Return a tuple with a picture of each sub-env, or with None for each without a mode."""
        if self.render_mode is None:
            return (None,) * self.num_envs
        from hdbandit_gym.envs.rendering import frame  # Matplotlib takes a while to load.

        frames = []
        for i, instance in enumerate(self.instances):
            episode = Episode(self._batch.rounds[i], self._batch.cumulative_regret[i])
            task = self._env.tasks[self._instances.task_numbers[i]]
            frames.append(frame(task, instance, self._recent[i], episode))
        return tuple(frames)

    def _blank_batches(self) -> list[Any]:
        """Return a batch for each task. They differ only in their rules and their truths."""
        env = self._env
        count = self.num_envs
        shows_actions = env.observer.history or env.render_mode is not None
        shared = {
            "own_truths": self._instances.are_separate,
            "played": np.zeros((count if shows_actions else 1, *env.played.shape)),
            "streams": Stream(np.zeros((count, STREAM_WORDS), np.uint64)),
            "user_rewards": np.zeros((count, len(env.user_rewards))),
            "rounds": np.zeros(count, np.int64),
            "cumulative_regret": np.zeros(count),
        }
        return self._new_batches(shared)

    def _use_batches(self, batches: list[Any]) -> None:
        self._batches = batches
        self._batch = batches[0]  # for the fields that all share
        self._steps = [Bound(batch, "step") for batch in batches]
        self._runs_users_code = any(getattr(batch, "guard", None) for batch in batches)

    def _play(self, points: NDArray[Any], resting: Mask, outcomes: Floats) -> None:
        """Play a round in every sub-env, or in none if a user's function or set fails in one."""
        if not self._runs_users_code:  # Ours never raises.
            self._step_each_task(points, resting, outcomes)
            return
        batch = self._batch
        changing = (
            batch.streams.words,
            batch.played,
            batch.user_rewards,
            batch.rounds,
            batch.cumulative_regret,
        )
        before = [array.copy() for array in changing]
        try:
            self._step_each_task(points, resting, outcomes)
        except BaseException:
            for array, saved in zip(changing, before, strict=True):
                array[:] = saved
            raise

    def _step_each_task(self, points: NDArray[Any], resting: Mask, outcomes: Floats) -> None:
        if len(self._steps) == 1:
            self._steps[0](points, resting, outcomes)
            return
        for number, step in enumerate(self._steps):
            step(points, resting | (self._instances.task_numbers != number), outcomes)

    def _seed_sub_envs(self, chosen: Mask, seeds: list[int | None]) -> None:
        """Start the streams of the chosen sub-envs that get a seed, or that have none yet."""
        gets_seed = np.array([seed is not None for seed in seeds])
        starting = chosen & (gets_seed | ~self._seeded)
        new_seeds = {}
        for i in np.flatnonzero(starting).tolist():
            new_seeds[i] = self._seeds[i] if seeds[i] is None else seeds[i]
        if new_seeds:
            self._start_streams(new_seeds)

    def _start_streams(self, seed_by_row: dict[int, Any]) -> None:
        for i, seed in seed_by_row.items():
            self._seeds[i] = seed
        rows = np.array(list(seed_by_row))
        seeds = list(seed_by_row.values())
        self._seeded[rows] = True
        tags = self._env.split_tags
        put(self._batch.streams, rows, seeded_streams(seeds, tags.noise))
        if self._env.resample_instance:
            put(self._instances.rngs, rows, Generators.seeded(seeds, tags.instances))

    def _give_each_its_own_truth(self) -> None:
        """Make room for sub-envs to play different instances, where they have shared one."""
        instances = self._instances
        if instances.are_separate:
            return
        size = self.num_envs * self._numbers_held(own_instance=True)
        checks.size(f"an instance for each of num_envs={self.num_envs}", size, "lower that")
        instances.lay_out(separately=True)
        (truths,) = instances.rewards  # A mix has had separate rows from the start.
        self._use_batches([self._batch._replace(truths=truths, own_truths=True)])

    def _infos(self, outcomes: Floats, present: Mask) -> dict[str, Any]:
        """Return the infos of the sub-envs that are `present`."""
        cumulative = self._batch.cumulative_regret * present  # The others show 0.
        infos = self._env.info(outcomes[REGRET], cumulative, outcomes[DISTANCE])
        return _with_masks(infos, present)

    def _final_infos(self, outcomes: Floats, ended: Mask) -> dict[str, Any]:
        """Return the last observations and infos of the episodes that a reset will replace."""
        observations = self._observe()
        final_obs = np.full(self.num_envs, None, object)
        for i in np.flatnonzero(ended):
            final_obs[i] = observations[i]
        final_info = self._infos(outcomes * ended, ended)
        return _with_masks({"final_obs": final_obs, "final_info": final_info}, ended)

    # The vector form of the contextual environments overrides the methods below.

    def _numbers_held(self, own_instance: bool) -> int:
        """Estimate the memory that each sub-env adds, counted in float64s."""
        env = self._env
        copies = _COPIES_OF_AN_ACTION
        if env.render_mode:
            copies += RENDERED_ROUNDS
        numbers = copies * env.played.size
        if own_instance:
            arrays = [array for task in env.tasks for array in task.instance.arrays()]
            numbers += OBJECTS_OF_AN_INSTANCE + sum(array.size for array in arrays)
        return int(numbers)

    def _new_batches(self, shared: dict[str, Any]) -> list[Any]:
        """Join each task's rules and truths with the fields of `Batch` that all share."""
        return [
            Batch(task.rules.geometry, task.rules.noise, task.rules.guard, truths, **shared)
            for task, truths in zip(self._env.tasks, self._instances.rewards, strict=True)
        ]

    def _checked(self, actions: Any) -> NDArray[Any]:
        """Return the actions in the form that the batch takes, or raise a `ValueError`."""
        if isinstance(actions, list | tuple):
            shape = self.problem.action_shape
            actions = [
                checks.numbers(f"the action of sub-env {i}", action, shape)
                for i, action in enumerate(actions)
            ]
        points = self._points
        # The action space's own float32 is converted below, without a new array.
        is_float32 = type(actions) is np.ndarray and actions.dtype == np.float32
        if not (is_float32 and actions.shape == points.shape):
            actions = checks.numbers("actions", actions, points.shape)
        all_finite = copy_and_check(points.ravel(), actions.ravel())
        if not all_finite:
            for i in np.flatnonzero(~self._over):  # A sub-env that resets ignores its action.
                checks.array(f"the action of sub-env {i}", points[i])
        return points

    def _begin_episodes(self, chosen: Mask, asked: tuple[int, Any] | None = None) -> None:
        """Restart the chosen sub-envs: with a task and instance, a new draw, or the own one."""
        batch = self._batch
        rows = np.flatnonzero(chosen)
        if asked is not None:
            self._instances.assign(rows, *asked)
        elif self._env.resample_instance:
            self._instances.resample(rows)
        elif batch.own_truths:  # Their last episode may have played the instance of an option.
            self._instances.assign(rows, 0, self._env.instance)

        if self._recent:
            for i in rows:
                self._recent[i].clear()
        batch.rounds[chosen] = 0
        batch.cumulative_regret[chosen] = 0
        batch.user_rewards[chosen] = 0
        batch.played[chosen[: len(batch.played)]] = 0  # It may have only one row.
        self._over = self._over & ~chosen

    def _observe(self) -> Any:
        batch = self._batch
        return self._env.observer.observe(batch.user_rewards, batch.played, batch.rounds)


def _checked_autoreset_mode(mode: AutoresetMode | str) -> AutoresetMode:
    if not isinstance(mode, AutoresetMode):
        checks.choice("autoreset_mode", mode, [each.value for each in AutoresetMode])
    return AutoresetMode(mode)


def _time_limit(max_episode_steps: int | None) -> int:
    if max_episode_steps in (None, _NO_TIME_LIMIT):
        return _NEVER
    return min(checks.integer("max_episode_steps", max_episode_steps), _NEVER)


def _with_masks(infos: dict[str, Any], present: Mask) -> dict[str, Any]:
    """Add Gymnasium's `_key` beside each key, which says which sub-envs have a value."""
    return infos | {f"_{key}": present.copy() for key in infos}


def entry_point(kind: type[BanditVectorEnv], name: str) -> Callable[..., BanditVectorEnv]:
    """Return the vector entry point that an ID has registered, for a module's `__getattr__`.

    There is no class for each ID. A name such as `FewVarsVectorEnv` stands for `kind`, built
    around the single environment of the ID that has registered this name.

    Parameters
    ----------
    kind : type
        The vector class of the module.
    name : str
        The attribute that Gymnasium looks up in that module.

    Raises
    ------
    AttributeError
        If no ID has registered this name.
    """
    for spec in gym.registry.values():
        if spec.vector_entry_point == f"{kind.__module__}:{name}":
            make_env: Any = load_env_creator(str(spec.entry_point))
            return partial(kind, make_env)
    raise AttributeError(f"module {kind.__module__!r} has no attribute {name!r}")


def __getattr__(name: str) -> Any:
    return entry_point(BanditVectorEnv, name)
