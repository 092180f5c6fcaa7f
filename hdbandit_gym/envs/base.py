"""The Gymnasium shell that every environment shares."""

from collections import deque
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, Self, TypedDict

import gymnasium as gym
import numpy as np
from gymnasium.error import ResetNeeded
from numpy.typing import ArrayLike, NDArray

from hdbandit_gym.action_sets import ActionSet
from hdbandit_gym.envs.mixes import built_tasks, common_problem
from hdbandit_gym.envs.resets import SPLITS, UNKNOWN_SEED, asked_instance_seed, seed_from
from hdbandit_gym.inputs import checks
from hdbandit_gym.kernels import stack
from hdbandit_gym.kernels.arithmetic import all_finite
from hdbandit_gym.kernels.generators import Generators, Rng
from hdbandit_gym.kernels.streams import Stream, Tag, generator
from hdbandit_gym.observations import Observer
from hdbandit_gym.problem import Problem
from hdbandit_gym.spaces import action_box
from hdbandit_gym.support.arrays import Floats, Ints

DEFAULT_HORIZON = 10_000
RENDERED_ROUNDS = 60
"""A picture shows so many of the last rounds."""
STREAM_WORDS = 4
"""The state of a `Stream` takes so many 64-bit words."""


class CommonButSplit(TypedDict, total=False):
    """All of `Common` but `split`, for an environment that gives that a meaning of its own."""

    horizon: int
    instance_seed: int
    action_set_seed: int | None
    resample_instance: bool
    tasks: Sequence[Mapping[str, Any]] | None
    observe_history: bool
    terminate: bool
    render_mode: str | None


class Common(CommonButSplit, total=False):
    """The arguments that every environment takes. `BanditEnv` explains them."""

    split: str


def action_set_rng(common: Common) -> np.random.Generator:
    """Return the generator for what is random in the `Problem`, such as arms or a default.

    It is apart from the instance's generator, so that a new instance leaves the problem alone.

    Parameters
    ----------
    common : dict
        The environment's shared arguments. `action_set_seed` counts, or else `instance_seed`.
    """
    seed = checks.integer("instance_seed", common.get("instance_seed", 0), low=0)
    own_seed = common.get("action_set_seed")
    if own_seed is not None:
        seed = checks.integer("action_set_seed", own_seed, low=0)
    return generator(seed, Tag.ACTION_SET)


def refuse_resampling(common: Common, cause: str) -> None:
    """Raise a `ValueError` if `resample_instance` is set, as it would change nothing.

    Parameters
    ----------
    common : dict
        The environment's shared arguments.
    cause : str
        What fixes the instance, for the message.
    """
    if common.get("resample_instance"):
        raise ValueError(f"resample_instance=True conflicts with {cause}, which fixes the instance")


@dataclass
class Episode:
    """The running totals since the last reset.

    Attributes
    ----------
    round : int
        The number of rounds played.
    cumulative_regret : float
        The sum of their regrets. It is NaN where regret is unknown.
    cumulative_reward : float
        The sum of their rewards, noise included.
    """

    round: int = 0
    cumulative_regret: float = 0.0
    cumulative_reward: float = 0.0


class BanditEnv(gym.Env[NDArray[Any], ArrayLike]):
    """A bandit as a Gymnasium environment: an episode of `horizon` rounds, each one `step`.

    `problem` is what an agent may know, and `instance` is the hidden truth. `instance_seed` fixes
    the instance, and `reset(seed=...)` only the noise. `reset(options={"instance_seed": 7})` plays
    one episode with the hidden truth of that seed, on the environment's own action set.

    `step` takes any real array of the right shape, and projects it onto the action set. Its `info`
    has the round's `regret`, the episode's `cumulative_regret`, and the `projection_distance` by
    which the action was moved. A step that is refused changes nothing.

    A subclass implements `draw_instance` and `_play`. `SyntheticEnv` needs only the first.

    Parameters
    ----------
    action_set : ActionSet
        The actions. A subclass passes it.
    facts : dict
        What else agents are told, as keywords of `Problem`. A subclass passes it.
    horizon : int, default 10,000
        The number of rounds in an episode. The last one returns `truncated=True`.
    instance_seed : int, default 0
        Fixes the hidden truth.
    action_set_seed : int, optional
        Fixes what is random in what agents are shown, such as random arms, a turned ellipsoid or
        a default action. By default it is `instance_seed`.
    resample_instance : bool, default False
        Whether each reset draws a new hidden truth, reproducibly from the reset's seed. These
        draws come from a stream that no `instance_seed` uses, and the action set stays. It is
        refused where nothing can be drawn.
    tasks : list of dict, optional
        With `resample_instance`, each episode plays one of these at random. Each has arguments
        that take the place of the environment's own, which must be valid by themselves too. One
        that every task replaces is refused. All must give the same spaces. `problem` then has only
        what holds for them all, such as the largest k. There may be up to 100.
    split : {"train", "test"}, default "train"
        With `resample_instance`, "test" shares no instance, context or noise with "train", whatever
        the seeds are.
    terminate : bool, default False
        Whether the last round returns `terminated=True` in place of `truncated=True`, so that a
        learner does not bootstrap past it.
    observe_history : bool, default False
        Whether the observation holds the last reward, the last action as played, and the share of
        the horizon that is gone.
    render_mode : {"rgb_array"}, optional
        With it, `render` returns a picture of 400 × 400 pixels.
    autoreset_mode : None
        Only native vector environments take it. Here it is refused, with advice.

    Attributes
    ----------
    problem : Problem
        All that an agent may know.
    instance : object
        The hidden truth of the current episode, usually an `Instance`.
    task_number : int
        Which of the `tasks` the current episode plays. It is 0 without a mix.
    episode : Episode or None
        The running totals, or None before the first reset.
    played : ndarray
        The last action, after projection.
    user_rewards : ndarray of shape (users,)
        Each user's last reward. Most problems have one user.
    stream : Stream
        The source of the noise.
    split_tags : Split
        The streams of its `split`.
    observer : Observer
        Builds the observations.
    regret_against : {"optimum", "reference", "nothing"}
        What regret is measured against. With "nothing" it is unknown, and `info` leaves it out.
    default_horizon : int or None
        The horizon that `hdbandit list` shows. It is None where other arguments decide it.
    optimum_moves : bool
        Whether regret is against an action that changes with the round, in a problem without
        contexts. The instance then has `at(t)`, and the class writes `optimal_actions_in`.
    has_one_instance : bool
        Whether the class has nothing to resample, and its episodes differ in their contexts.
    distributions : tuple of str
        The optional libraries on whose versions the rewards depend.

    Examples
    --------
    >>> import gymnasium as gym
    >>> import hdbandit_gym
    >>> env = gym.make("HDBandit-FewVars-v0", horizon=2)
    >>> obs, info = env.reset(seed=0)
    >>> best = env.unwrapped.instance.optimal_action
    >>> obs, reward, terminated, truncated, info = env.step(best)
    >>> info
    {'regret': 0.0, 'cumulative_regret': 0.0, 'projection_distance': 0.0}
    >>> obs, reward, terminated, truncated, info = env.step(best)
    >>> truncated
    True
    """

    metadata = {"render_modes": ["rgb_array"], "render_fps": 10}  # noqa: RUF012
    instance: Any
    regret_against = "optimum"
    default_horizon: int | None = DEFAULT_HORIZON
    distributions: tuple[str, ...] = ()
    has_one_instance = False
    optimum_moves = False
    _build_task: Any = None

    def __init_subclass__(cls, **keywords: Any) -> None:
        super().__init_subclass__(**keywords)
        if "draw_instance" in vars(cls) and "draw_truths" not in vars(cls):
            # A parent's shortcut would draw by the parent's law.
            cls.draw_truths = BanditEnv.draw_truths  # type: ignore[method-assign]

    def __new__(cls, *arguments: Any, **keywords: Any) -> Self:
        env = super().__new__(cls)
        if keywords.pop("tasks", None) is not None:  # Only here are a subclass's arguments seen.
            env._build_task = partial(cls, *arguments, **keywords)
        return env

    def __init__(
        self,
        action_set: ActionSet,
        facts: dict[str, Any],
        *,
        horizon: int = DEFAULT_HORIZON,
        instance_seed: int = 0,
        action_set_seed: int | None = None,
        resample_instance: bool = False,
        tasks: Sequence[Mapping[str, Any]] | None = None,
        split: str = "train",
        terminate: bool = False,
        observe_history: bool = False,
        render_mode: str | None = None,
        autoreset_mode: None = None,
    ) -> None:
        if autoreset_mode is not None:  # `make_vec` hands its keywords to each sub-env.
            raise ValueError(
                "autoreset_mode is an argument of native vector envs only; for a sync or async "
                f"one, pass make_vec vector_kwargs={{'autoreset_mode': {autoreset_mode!r}}}"
            )
        self.horizon = checks.integer("horizon", horizon, high=checks.MAX_HORIZON)
        self.instance_seed = checks.integer("instance_seed", instance_seed, low=0)
        if action_set_seed is not None:  # Subclasses use it, through `action_set_rng`.
            checks.integer("action_set_seed", action_set_seed, low=0)
        self.resample_instance = checks.flag("resample_instance", resample_instance)
        self.split_tags = SPLITS[checks.choice("split", split, SPLITS)]
        if split == "test" and not (self.resample_instance or self.has_one_instance):
            raise ValueError("split='test' needs resample_instance=True, or both have one instance")
        self.terminate = checks.flag("terminate", terminate)
        if render_mode is not None:
            self.render_mode = checks.choice("render_mode", render_mode, ["rgb_array"])

        self.problem = Problem(action_set, horizon=self.horizon, **facts)
        self.task_number = 0
        self._mix: list[Any] = []
        if tasks is not None:
            self._mix = self._built_mix(tasks)
            self.problem = common_problem([task.problem for task in self._mix])
        self._lay_out(checks.flag("observe_history", observe_history))
        self.observation_space = self.observer.space()

        self.episode: Episode | None = None
        self.stream = Stream(np.zeros(STREAM_WORDS, np.uint64))  # The first reset seeds it.
        self.user_rewards = np.zeros(self.problem.n_users or 1)
        # The last actions and their rewards, which are kept only for rendering.
        self._recent: deque[tuple[Floats, float]] = deque(maxlen=RENDERED_ROUNDS)

        self.task_number = self.task_number_of_seed(self.instance_seed)
        self.instance = self.instance_of_seed(self.instance_seed)
        # The environment's own instance waits here while an episode plays that of an option.
        self._own_instance: Any = None
        if self.resample_instance and not (self._mix or self._draws_at_random()):
            raise ValueError(
                f"resample_instance=True conflicts with this {type(self).__name__}, "
                "which has only one instance; leave it out"
            )

    @property
    def tasks(self) -> list[Any]:
        """The environment of each task of a mix. Without one, it is just this environment."""
        return self._mix or [self]

    def draw_task_number(self, rng: Rng) -> Any:
        """Draw which of the `tasks` an episode plays. Without a mix it is 0, and takes no draw.

        Parameters
        ----------
        rng : Generator or Generators
            The source of that episode's instance. `Generators` give a number each.
        """
        if not self._mix:
            return 0
        return (len(self._mix) * rng.random(1)[..., 0]).astype(np.int64)

    def task_number_of_seed(self, seed: int) -> int:
        """Return which of the `tasks` the hidden truth of an `instance_seed` is of.

        Parameters
        ----------
        seed : int
            The `instance_seed`.
        """
        return int(self.draw_task_number(generator(seed, Tag.INSTANCE)))

    def draw_instance(self, rng: np.random.Generator) -> Any:
        """Draw a hidden truth. Every subclass implements this.

        Parameters
        ----------
        rng : Generator
            The only source of randomness that it may use.
        """
        raise NotImplementedError

    def instance_of_seed(self, seed: int) -> Any:
        """Return the hidden truth of an `instance_seed`, on this environment's action set.

        Parameters
        ----------
        seed : int
            The `instance_seed`.
        """
        rng = generator(seed, Tag.INSTANCE)
        return self.tasks[self.draw_task_number(rng)].draw_instance(rng)

    def draw_truths(self, rngs: Generators) -> tuple[Any, Any]:
        """Return what a vector env needs of the instances that `draw_instance` would give.

        A subclass may override it to draw them all at once, with the same result.

        Parameters
        ----------
        rngs : Generators
            A generator for each instance.

        Returns
        -------
        rewards : Reward
            A `stack` of their rewards.
        optimal_actions : ndarray or None
            A row for each. It is None with contexts.
        """
        instances = rngs.each(self.draw_instance)
        rewards = stack([instance.reward for instance in instances])
        return rewards, stack([instance.optimal_action for instance in instances])

    def optimal_actions_in(self, rewards: Any, rows: Ints, rounds: Ints) -> Floats:
        """Return the best actions of some sub-envs, where the `optimum_moves`.

        Parameters
        ----------
        rewards : Reward
            A `stack` of rewards.
        rows, rounds : ndarray of int
            For each sub-env, its row of that stack, and its coming round.
        """
        raise NotImplementedError

    @property
    def np_random(self) -> np.random.Generator:
        """Gymnasium's generator, from which wrappers may draw without changing the noise.

        Noise has streams of its own. Setting this starts them afresh, from one draw of it.
        """
        return super().np_random

    @np_random.setter
    def np_random(self, value: np.random.Generator) -> None:
        self._start_streams(seed_from(value))
        self._np_random = value
        self._np_random_seed = UNKNOWN_SEED

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[NDArray[Any], dict[str, Any]]:
        """Start an episode, and return its first observation and `info`.

        Parameters
        ----------
        seed : int, optional
            Fixes the noise, and the draws of `resample_instance`. Without it, both go on from
            where they were.
        options : dict, optional
            Its only key is "instance_seed", whose hidden truth this one episode then plays.
        """
        if seed is not None:
            seed = checks.integer("seed", seed, low=0)
        asked_seed = asked_instance_seed(options)
        super().reset(seed=seed)
        if seed is not None or self._streams_are_unseeded():
            self._start_streams(self.np_random_seed)

        self._choose_instance(asked_seed)
        self._begin_episode()
        self.episode = Episode()
        self.played.fill(0)
        self.user_rewards.fill(0)
        self._recent.clear()
        return self._observe(0), self.info(0.0, 0.0, 0.0)

    def step(self, action: ArrayLike) -> tuple[NDArray[Any], float, bool, bool, dict[str, Any]]:
        """Play a round, and return the observation, reward, terminated, truncated and `info`.

        Parameters
        ----------
        action : array_like
            Finite numbers in the shape of the action space. They are projected onto the set.

        Raises
        ------
        ResetNeeded
            Before the first reset, and past the horizon.
        ValueError
            If the action has another shape, or is not finite.
        """
        episode = self.episode
        if episode is None:
            raise ResetNeeded("step was called before reset")
        if episode.round >= self.horizon:
            raise ResetNeeded(f"step was called past the horizon of {self.horizon}; call reset")

        reward, regret, distance = self._play(self._checked(action), episode.round)
        episode.round += 1
        episode.cumulative_regret += regret
        episode.cumulative_reward += reward
        if self.render_mode is not None:
            self._recent.append((self.played.copy(), reward))

        info = self.info(regret, episode.cumulative_regret, distance)
        is_over = episode.round == self.horizon
        terminated = is_over and self.terminate
        truncated = is_over and not self.terminate
        return self._observe(episode.round), reward, terminated, truncated, info

    def render(self) -> Any:
        """Return a picture of the hidden truth and the recent rounds, or None without a mode."""
        if self.render_mode is None:
            return None
        from hdbandit_gym.envs.rendering import frame  # Matplotlib takes a while to load.

        return frame(
            self.tasks[self.task_number], self.instance, self._recent, self.episode or Episode()
        )

    def info(self, regret: Any, cumulative: Any, distance: Any) -> dict[str, Any]:
        """Return the `info` of a round. A vector env passes arrays, with an entry for each sub-env.

        Parameters
        ----------
        regret : float or ndarray
            The round's regret.
        cumulative : float or ndarray
            The episode's regret so far.
        distance : float or ndarray
            How far the projection moved the action.
        """
        if self.regret_against == "nothing":  # NaN would fail Gymnasium's checker.
            return {"projection_distance": distance}
        return {"regret": regret, "cumulative_regret": cumulative, "projection_distance": distance}

    def use_streams(self, noise: Stream, instances: np.random.Generator) -> None:
        """Go on with these sources of randomness, as a reset with a seed does with new ones.

        Parameters
        ----------
        noise : Stream
            The source of the noise, whose state is copied.
        instances : Generator
            The source of the draws of `resample_instance`.
        """
        self.stream.words[:] = noise.words  # In place, as a running episode's kernels hold it.
        self._instance_rng = instances

    def require_plain_rounds(self, user: str) -> None:
        """Raise a `ValueError` if the class overrides `step` or `reset`.

        Parameters
        ----------
        user : str
            What goes by the compiled rules alone, and would miss such a change.
        """
        own = type(self)
        if own.step is not BanditEnv.step or own.reset is not BanditEnv.reset:
            raise ValueError(f"{user} is not for {own.__name__}, which overrides step or reset")

    def _built_mix(self, tasks: object) -> list[Any]:
        self.require_plain_rounds("tasks")
        if self._build_task is None:
            raise ValueError(f"tasks must be a keyword of the call of {type(self).__name__} itself")
        if not self.resample_instance:
            raise ValueError("tasks needs resample_instance=True, or all episodes play one of them")
        envs = built_tasks(tasks, self._build_task, shared=Common.__annotations__)
        if not hasattr(envs[0], "rules"):
            raise ValueError(f"tasks is not for {type(self).__name__}, which has no compiled rules")
        return envs

    def _take_rules_of(self, task: Any) -> None:
        """Play with a task's noise and contexts, but go on writing to the own arrays."""
        self.rules: Any = task.rules._replace(played=self.played, user_rewards=self.user_rewards)

    def _start_streams(self, seed: int) -> None:
        noise = Stream.take_over(generator(seed, self.split_tags.noise))
        self.use_streams(noise, generator(seed, self.split_tags.instances))

    def _streams_are_unseeded(self) -> bool:
        """Return whether there has been no reset yet, and `np_random` has not been set either."""
        return self.episode is None and self.np_random_seed != UNKNOWN_SEED

    def _draws_at_random(self) -> bool:
        """Return whether `draw_instance` uses its generator at all."""
        rng = generator(0, Tag.RESAMPLED_INSTANCE)
        before = rng.bit_generator.state
        self.draw_instance(rng)
        return rng.bit_generator.state != before

    def _choose_instance(self, asked_seed: int | None) -> None:
        """Set `instance` for a new episode: the one asked for, a new draw, or the own one."""
        if self._own_instance is not None:
            self.instance = self._own_instance
            self._own_instance = None
        if asked_seed is not None:
            asked = self.instance_of_seed(asked_seed)
            self._own_instance = self.instance
            self.instance = asked
            self.task_number = self.task_number_of_seed(asked_seed)
        elif self.resample_instance:
            self.task_number = int(self.draw_task_number(self._instance_rng))
            self.instance = self.tasks[self.task_number].draw_instance(self._instance_rng)
        if self._mix:
            self._take_rules_of(self._mix[self.task_number])

    # Subclasses override the methods below.

    def _lay_out(self, history: bool) -> None:
        """Set `observer`, `action_space` and `played` to suit the problem."""
        self.observer = Observer(self.problem, history)
        self.action_space: gym.Space[Any] = action_box(self.problem)
        self.played = np.zeros(self.problem.action_shape)

    def _checked(self, action: ArrayLike) -> Any:
        """Return the action in the form that `_play` takes, or raise a `ValueError`."""
        point = checks.numbers("action", action, self.played.shape)
        if not all_finite(point):
            raise checks.not_finite("action", point)
        return point

    def _observe(self, rounds: int) -> NDArray[Any]:
        """Return the observation after so many rounds."""
        return self.observer.observe(self.user_rewards, self.played, rounds)

    def _begin_episode(self) -> None:
        """Prepare for rounds with the current instance and stream."""

    def _play(self, action: Floats, t: int) -> tuple[float, float, float]:
        """Set `played` and `user_rewards`. Return the reward, regret and projection distance."""
        raise NotImplementedError
