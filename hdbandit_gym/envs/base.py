"""The Gymnasium shell that every environment shares."""

from collections import deque
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, TypedDict, Unpack

import gymnasium as gym
import numpy as np
from gymnasium.error import ResetNeeded
from numpy.typing import ArrayLike, NDArray

from hdbandit_gym.action_sets import ActionSet
from hdbandit_gym.envs.round import NOISES, Guard, Noise, Round
from hdbandit_gym.inputs import checks
from hdbandit_gym.kernels import Bound, stack
from hdbandit_gym.kernels.arithmetic import all_finite
from hdbandit_gym.kernels.generators import Generators
from hdbandit_gym.kernels.streams import Stream, Tag, generator
from hdbandit_gym.observations import Observer
from hdbandit_gym.problem import Problem
from hdbandit_gym.rewards import Instance
from hdbandit_gym.spaces import action_box
from hdbandit_gym.support.arrays import Floats

DEFAULT_HORIZON = 10_000
UNKNOWN_SEED = -1
"""Gymnasium's `np_random_seed` once `np_random` has been set."""


class Common(TypedDict, total=False):
    """The arguments that every environment takes. `BanditEnv` has their defaults."""

    horizon: int
    instance_seed: int
    action_set_seed: int | None
    resample_instance: bool
    observe_history: bool
    render_mode: str | None


def action_set_rng(common: Common) -> np.random.Generator:
    """The stream for what the `Problem` shows, so that resampling the instance leaves it alone."""
    seed = checks.integer("instance_seed", common.get("instance_seed", 0), low=0)
    if (own_seed := common.get("action_set_seed")) is not None:
        seed = checks.integer("action_set_seed", own_seed, low=0)
    return generator(seed, Tag.ACTION_SET)


def refuse_resampling(common: Common, cause: str) -> None:
    """Refuse `resample_instance`, which would change nothing because of this cause."""
    if common.get("resample_instance"):
        raise ValueError(f"resample_instance=True conflicts with {cause}, which fixes the instance")


def asked_instance_seed(options: Any, *, also: tuple[str, ...] = ()) -> int | None:
    """The `instance_seed` among the options of a reset. Unknown options are refused."""
    if options is None:
        return None
    if not isinstance(options, Mapping):
        raise ValueError(f"options must be a dict or None, got {checks.brief(options)}")
    for name in options.keys() - {"minari_autoseed"}:  # Minari's collector passes its own on.
        checks.choice("option of reset", name, ("instance_seed", *also))
    seed = options.get("instance_seed")
    return None if seed is None else checks.integer("the option instance_seed", seed, low=0)


def seed_from(np_random: object) -> int:
    if not isinstance(np_random, np.random.Generator):
        raise ValueError(f"np_random must be a NumPy Generator, got {checks.brief(np_random)}")
    return int(np_random.integers(2**63))


@dataclass
class Episode:
    """The running totals since the last reset."""

    round: int = 0
    cumulative_regret: float = 0.0
    cumulative_reward: float = 0.0


class BanditEnv(gym.Env[NDArray[Any], ArrayLike]):
    """An episode of `horizon` rounds. A subclass draws instances and plays rounds.

    `problem` is what an agent may know, and `instance` is the hidden truth. `instance_seed` fixes
    the instance and `reset(seed)` the noise; with `resample_instance`, each reset draws a new one.
    `reset(options={"instance_seed": 7})` plays one episode with the hidden truth of that seed.
    `action_set_seed` takes the place of `instance_seed` for what the problem shows, such as arms.
    """

    metadata = {"render_modes": ["rgb_array"], "render_fps": 10}  # noqa: RUF012
    instance: Any
    regret_against = "optimum"
    """What regret is measured against: "optimum", "reference", or "nothing" if it is unknown."""
    default_horizon: int | None = DEFAULT_HORIZON
    """What `hdbandit list` shows. It is None where other arguments decide it."""
    distributions: tuple[str, ...] = ()
    """The optional libraries whose versions the rewards depend on."""

    def __init__(
        self,
        action_set: ActionSet,
        facts: dict[str, Any],
        *,
        horizon: int = DEFAULT_HORIZON,
        instance_seed: int = 0,
        action_set_seed: int | None = None,
        resample_instance: bool = False,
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
        if action_set_seed is not None:
            checks.integer("action_set_seed", action_set_seed, low=0)
        self.resample_instance = checks.flag("resample_instance", resample_instance)
        if render_mode is not None:
            self.render_mode = checks.choice("render_mode", render_mode, ["rgb_array"])
        self.problem = Problem(action_set, horizon=self.horizon, **facts)
        self._lay_out(checks.flag("observe_history", observe_history))
        self.observation_space = self.observer.space()
        self.episode: Episode | None = None
        self.stream = Stream(np.zeros(4, np.uint64))
        self.user_rewards = np.zeros(self.problem.n_users or 1)
        self.recent: deque[tuple[Floats, float]] = deque(maxlen=60)
        """The last actions and rewards, kept only for rendering."""
        self.instance = self.instance_of_seed(self.instance_seed)
        self._own_instance: Any = None  # kept while an episode plays the one of an option
        if self.resample_instance and not self._draws_at_random():
            raise ValueError(
                f"resample_instance=True conflicts with this {type(self).__name__}, "
                "which has only one instance; leave it out"
            )

    def draw_instance(self, rng: np.random.Generator) -> Any:
        raise NotImplementedError

    def instance_of_seed(self, seed: int) -> Any:
        """The hidden truth that `instance_seed=seed` gives, on this environment's action set."""
        return self.draw_instance(generator(seed, Tag.INSTANCE))

    def draw_rewards(self, rngs: Generators) -> Any:
        """A stack of the rewards that `draw_instance` would give. A subclass may be faster."""
        return stack(rngs.each(lambda rng: self.draw_instance(rng).reward))

    @property
    def np_random(self) -> np.random.Generator:
        """Noise has streams of its own. Setting this starts them afresh, from one draw of it."""
        return super().np_random

    @np_random.setter
    def np_random(self, value: np.random.Generator) -> None:
        self._start_streams(seed_from(value))
        self._np_random, self._np_random_seed = value, UNKNOWN_SEED

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[NDArray[Any], dict[str, Any]]:
        if seed is not None:
            seed = checks.integer("seed", seed, low=0)
        asked = asked_instance_seed(options)
        super().reset(seed=seed)
        # The streams run on through later resets that give no seed.
        if seed is not None or (self.episode is None and self.np_random_seed != UNKNOWN_SEED):
            self._start_streams(self.np_random_seed)
        self._choose_instance(asked)
        self._begin_episode()
        self.episode = Episode()
        self.played.fill(0)
        self.user_rewards.fill(0)
        self.recent.clear()
        return self._observe(0), self.info(0.0, 0.0, 0.0)

    def step(self, action: ArrayLike) -> tuple[NDArray[Any], float, bool, bool, dict[str, Any]]:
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
            self.recent.append((self.played.copy(), reward))
        info = self.info(regret, episode.cumulative_regret, distance)
        return self._observe(episode.round), reward, False, episode.round == self.horizon, info

    def render(self) -> Any:
        if self.render_mode is None:
            return None
        from hdbandit_gym.envs.rendering import frame  # Matplotlib takes a while to load.

        return frame(self, self.instance, self.recent, self.episode or Episode())

    def info(self, regret: Any, cumulative: Any, distance: Any) -> dict[str, Any]:
        if self.regret_against == "nothing":
            return {"projection_distance": distance}
        return {"regret": regret, "cumulative_regret": cumulative, "projection_distance": distance}

    def use_streams(self, noise: Stream, instances: np.random.Generator) -> None:
        # In place, as the kernels of a running episode hold the stream.
        self.stream.words[:], self._instances = noise.words, instances

    def _draws_at_random(self) -> bool:
        rng = generator(0, Tag.RESAMPLED_INSTANCE)
        before = rng.bit_generator.state
        self.draw_instance(rng)
        return rng.bit_generator.state != before

    def _choose_instance(self, asked_seed: int | None) -> None:
        if self._own_instance is not None:
            self.instance, self._own_instance = self._own_instance, None
        if asked_seed is not None:
            self._own_instance, self.instance = self.instance, self.instance_of_seed(asked_seed)
        elif self.resample_instance:
            self.instance = self.draw_instance(self._instances)

    def _lay_out(self, history: bool) -> None:
        self.observer = Observer(self.problem, history)
        self.action_space: gym.Space[Any] = action_box(self.problem)
        self.played = np.zeros(self.problem.action_shape)

    def _checked(self, action: ArrayLike) -> Any:
        point = checks.numbers("action", action, self.played.shape)
        if not all_finite(point):
            raise checks.not_finite("action", point)
        return point

    def _observe(self, rounds: int) -> NDArray[Any]:
        return self.observer.observe(self.user_rewards, self.played, rounds)

    def _start_streams(self, seed: int) -> None:
        noise = Stream.take_over(generator(seed, Tag.NOISE))
        self.use_streams(noise, generator(seed, Tag.RESAMPLED_INSTANCE))

    def _begin_episode(self) -> None:
        """Prepare for rounds with the current instance and stream."""

    def _play(self, action: Floats, t: int) -> tuple[float, float, float]:
        """Set `played` and `user_rewards`; return the reward, regret and projection distance."""
        raise NotImplementedError


class SyntheticEnv(BanditEnv):
    """An environment whose rounds are kernels."""

    instance: Instance
    guard: Guard | None = None
    """Set before `__init__` where a user states the optimum."""

    def __init__(
        self,
        action_set: ActionSet,
        facts: dict[str, Any],
        noise: str = "gaussian",
        **common: Unpack[Common],
    ) -> None:
        super().__init__(action_set, facts, **common)
        noise_std = checks.real("noise_std", self.problem.noise_std, at_most=1e12)
        noise_model = Noise(NOISES.index(noise), noise_std)
        geometry = self.problem.action_set.geometry
        self.rules = Round(geometry, noise_model, self.guard, self.played, self.user_rewards)

    def _begin_episode(self) -> None:
        self._step = Bound(self.rules, "step", self.instance.reward, self.stream)

    def _play(self, action: Floats, t: int) -> tuple[float, float, float]:
        outcome: tuple[float, float, float] = self._step(action, t)
        return outcome
