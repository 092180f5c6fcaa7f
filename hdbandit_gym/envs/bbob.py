"""HDBandit-BBOB-v0: COCO's test functions, hidden in a cube of many dimensions."""

import math
from typing import NamedTuple, Unpack

import numpy as np

from hdbandit_gym.action_sets import Cube, Geometry
from hdbandit_gym.envs.base import BanditEnv, Common, action_set_rng
from hdbandit_gym.envs.round import MAX_NOISE_STD
from hdbandit_gym.inputs import checks
from hdbandit_gym.kernels import Bound, kernel
from hdbandit_gym.kernels.arithmetic import squared_distance
from hdbandit_gym.kernels.streams import Stream, Tag, generator, orthonormal_rows
from hdbandit_gym.rewards import bbob
from hdbandit_gym.support.arrays import Floats

_STRUCTURE_OF_EMBEDDING = {"coordinates": "few_variables", "directions": "low_rank"}

# The range of each coordinate of the default action. The center would be too good a guess, as
# COCO spreads its optima around it.
_DEFAULT_LOW = 0.25
_DEFAULT_HIGH = 0.75


class _Round(NamedTuple):
    """All of a round but the call to COCO. In NumPy it would take several times as long.

    Attributes
    ----------
    geometry : Geometry
        Projects actions onto the cube.
    embedding : Embedding
        Maps them to COCO's coordinates.
    stream : Stream
        The source of the noise.
    played : ndarray of shape (d,)
        The last action, after projection.
    u : ndarray of shape (k,)
        That action in COCO's coordinates.
    """

    geometry: Geometry
    embedding: bbob.Embedding
    stream: Stream
    played: Floats
    u: Floats

    @kernel
    def prepare(self, action: Floats) -> tuple[float, float]:
        """Write to `played` and `u`. Return the projection distance and a standard normal."""
        self.geometry.project(action, self.played)
        self.embedding.apply(self.played, self.u)
        distance = math.sqrt(squared_distance(action, self.played))
        return distance, self.stream.normal()


class BBOBEnv(BanditEnv):
    """One of COCO's 24 BBOB functions, in k hidden coordinates or directions of [0, 1]ᵈ.

    The BBOB functions are a standard test of black-box optimizers. They range from a plain bowl to
    narrow valleys and landscapes of many peaks. Here one of them is hidden among dimensions that do
    not matter, and noise is added. COCO's own package computes it, so this environment needs the
    `coco` extra.

    ## Action Space

    A `Box` of shape `(d,)`, from 0 to 1. An action outside it is clipped.

    ## Observation Space

    A bandit has no state, so the observation is always `[1.0]`. With `observe_history=True` it is
    the last reward, the last action as played, and the share of the horizon that is gone.

    ## Rewards

    COCO's function f is a loss on [−5, 5]ᵏ, with the minimum f_opt. It is evaluated at
    u = A(10x − 5), where A is `instance.A`. The reward is −(f(u) − f_opt) / `instance.scale`, plus
    Gaussian noise. The scale is the median of that gap at 400 random actions. So the optimum earns
    0 and a typical action −1, but a bad one can cost many times that. `info["regret"]` is the
    scaled gap, without noise.

    | `function` | COCO's group |
    |---|---|
    | 1–5 | Separable |
    | 6–9 | Low or moderate conditioning |
    | 10–14 | High conditioning, one peak |
    | 15–19 | Many peaks, with a global structure |
    | 20–24 | Many peaks, with a weak global structure |

    ## Starting State

    `instance_seed=s` takes COCO's instance s + 1, which shifts and turns the function, and it draws
    A. `reset(seed=...)` fixes only the noise.

    `problem.default`, where agents start, is drawn uniformly from [¼, ¾]ᵈ by `instance_seed`, or by
    `action_set_seed`. The center would be too good a guess, as COCO spreads its optima around it.

    ## Episode End

    An episode is truncated after `horizon` rounds, by default 10,000. With `terminate`, it is
    terminated instead.

    Parameters
    ----------
    function : int, default 1
        COCO's number of the function, from 1 to 24.
    d : int, default 40
        The number of an action's coordinates, from 2 to 1,000,000.
    k : int, default 3
        The number of the function's variables, from 2 to 40. It may equal d.
    embedding : {"coordinates", "directions"}, default "coordinates"
        Whether A is k rows of the identity, or k random orthonormal rows.
    noise_std : float, default 0.1
        The standard deviation of the noise, in the scaled reward's units.
    **common
        The arguments that all environments share, such as `horizon`. `BanditEnv` lists them.

    Attributes
    ----------
    instance : BBOBInstance
        The hidden truth: `A`, `scale`, `optimal_action`, `optimal_value` and `mean_reward(x)`. With
        "coordinates", `active` lists those that matter.

    Notes
    -----
    - `optimal_action` always lies in the cube, and attains f_opt. With "directions" and k close to
      d, A(10x − 5) may miss COCO's optimum for every x of the cube. u is then shifted by the
      shortest vector that lets it be reached.
    - COCO's instances start over after 200,000. `resample_instance` draws among those past 100,000.

    References
    ----------
    Hansen, Auger, Ros, Mersmann, Tušar and Brockhoff, COCO: A Platform for Comparing Continuous
    Optimizers in a Black-Box Setting, 2021.

    Examples
    --------
    >>> import gymnasium as gym
    >>> import hdbandit_gym
    >>> env = gym.make("HDBandit-BBOB-v0", function=8, d=40, k=3)
    >>> instance = env.unwrapped.instance
    >>> instance.mean_reward(instance.optimal_action)
    0.0
    >>> round(instance.mean_reward(env.unwrapped.problem.default), 2)
    -0.03
    """

    instance: bbob.BBOBInstance
    distributions = ("coco-experiment",)

    def __init__(
        self,
        function: int = 1,
        d: int = 40,
        k: int = 3,
        embedding: str = "coordinates",
        noise_std: float = 0.1,
        **common: Unpack[Common],
    ) -> None:
        d = checks.integer("d", d, low=bbob.LEAST_K, high=checks.MAX_DIMENSION)
        self._function = checks.integer("function", function, high=bbob.N_FUNCTIONS)
        self._k = checks.integer("k", k, low=bbob.LEAST_K, high=min(d, bbob.LARGEST_K))
        self._embedding = checks.choice("embedding", embedding, _STRUCTURE_OF_EMBEDDING)
        self._noise_std = checks.real("noise_std", noise_std, at_least=0, at_most=MAX_NOISE_STD)
        facts = {
            "structure": _STRUCTURE_OF_EMBEDDING[embedding],
            "k": self._k,
            "noise_std": self._noise_std,
            "default": action_set_rng(common).uniform(_DEFAULT_LOW, _DEFAULT_HIGH, d),
        }
        super().__init__(Cube(d), facts, **common)

    def draw_instance(self, rng: np.random.Generator) -> bbob.BBOBInstance:
        # Benchmarks play the first of COCO's instances, so training keeps to the second half.
        index = int(rng.integers(bbob.N_INSTANCES // 2, bbob.N_INSTANCES))
        return self._embed(rng, index)

    def instance_of_seed(self, seed: int) -> bbob.BBOBInstance:
        return self._embed(generator(seed, Tag.INSTANCE), index=seed)

    def _embed(self, rng: np.random.Generator, index: int) -> bbob.BBOBInstance:
        """Hide COCO's instance with this index, counted from 0, in random dimensions."""
        d = self.problem.d
        k = self._k
        function = bbob.CocoFunction(self._function, k, instance=1 + index % bbob.N_INSTANCES)
        if self._embedding == "directions":
            directions = orthonormal_rows(rng, k, d)
            return bbob.BBOBInstance.of(rng, function, directions)
        active = np.sort(rng.choice(d, k, replace=False))
        directions = np.zeros((k, d))
        directions[np.arange(k), active] = 1
        return bbob.BBOBCoordinatesInstance.of(rng, function, directions)

    def _begin_episode(self) -> None:
        self._u = np.empty(self._k)
        state = _Round(
            geometry=self.problem.action_set.geometry,
            embedding=self.instance.embedding,
            stream=self.stream,
            played=self.played,
            u=self._u,
        )
        self._prepare = Bound(state, "prepare")

    def _play(self, action: Floats, t: int) -> tuple[float, float, float]:
        distance, normal = self._prepare(action)
        regret = self.instance.function.gap(self._u) / self.instance.scale
        reward = self._noise_std * normal - regret
        self.user_rewards[0] = reward
        return reward, regret, distance
