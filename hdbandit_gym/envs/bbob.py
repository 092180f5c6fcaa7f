"""HDBandit-BBOB-v0."""

import math
from typing import NamedTuple, Unpack

import numpy as np

from hdbandit_gym.action_sets import Cube, Geometry
from hdbandit_gym.envs.base import BanditEnv, Common, action_set_rng
from hdbandit_gym.inputs import checks
from hdbandit_gym.kernels import Bound, kernel
from hdbandit_gym.kernels.arithmetic import squared_distance
from hdbandit_gym.kernels.streams import Stream, Tag, generator, orthonormal_rows
from hdbandit_gym.rewards import bbob
from hdbandit_gym.support.arrays import Floats

STRUCTURES = {"coordinates": "few_variables", "directions": "low_rank"}


class _Round(NamedTuple):
    """All of a round but the call to COCO, which NumPy would make several times as slow."""

    geometry: Geometry
    embedding: bbob.Embedding
    stream: Stream
    played: Floats
    u: Floats

    @kernel
    def prepare(self, action: Floats) -> tuple[float, float]:
        """Set `played` and `u`. Return the projection distance and a standard normal."""
        self.geometry.project(action, self.played)
        self.embedding.locate(self.played, self.u)
        return math.sqrt(squared_distance(action, self.played)), self.stream.normal()


class BBOBEnv(BanditEnv):
    """One of COCO's 24 BBOB functions, in k hidden coordinates or directions of [0, 1]ᵈ.

    The mean reward is 0 at COCO's optimum and about −1 at a random point. `instance_seed` s takes
    COCO's instance s + 1, and draws the embedding and the default.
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
        cube = Cube(checks.integer("d", d, bbob.LEAST_K, checks.MAX_DIMENSION))
        self._function = checks.integer("function", function, high=bbob.N_FUNCTIONS)
        self._k = checks.integer("k", k, bbob.LEAST_K, min(cube.d, bbob.LARGEST_K))
        self._embedding = checks.choice("embedding", embedding, STRUCTURES)
        self._noise_std = checks.real("noise_std", noise_std, at_least=0, at_most=1e12)
        facts = {
            "structure": STRUCTURES[embedding],
            "k": self._k,
            "noise_std": self._noise_std,
            # The center would be too good a guess: COCO spreads its optima around it.
            "default": action_set_rng(common).uniform(0.25, 0.75, cube.d),
        }
        super().__init__(cube, facts, **common)

    def draw_instance(self, rng: np.random.Generator) -> bbob.BBOBInstance:
        # Benchmarks play the first of COCO's instances.
        return self._embed(rng, int(rng.integers(bbob.N_INSTANCES // 2, bbob.N_INSTANCES)))

    def instance_of_seed(self, seed: int) -> bbob.BBOBInstance:
        return self._embed(generator(seed, Tag.INSTANCE), seed)

    def _embed(self, rng: np.random.Generator, index: int) -> bbob.BBOBInstance:
        d, k = self.problem.d, self._k
        function = bbob.CocoFunction(self._function, k, 1 + index % bbob.N_INSTANCES)
        if self._embedding == "directions":
            return bbob.BBOBInstance(*bbob.embedded(rng, function, orthonormal_rows(rng, k, d)))
        rows = np.arange(d) == np.sort(rng.choice(d, k, replace=False))[:, None]
        return bbob.BBOBCoordinatesInstance(*bbob.embedded(rng, function, rows.astype(float)))

    def _begin_episode(self) -> None:
        self._u = np.empty(self._k)
        geometry, embedding = self.problem.action_set.geometry, self.instance.embedding
        state = _Round(geometry, embedding, self.stream, self.played, self._u)
        self._prepare = Bound(state, "prepare")

    def _play(self, action: Floats, t: int) -> tuple[float, float, float]:
        distance, normal = self._prepare(action)
        regret = self.instance.function.gap(self._u) / self.instance.scale
        self.user_rewards[0] = reward = self._noise_std * normal - regret
        return reward, regret, distance
