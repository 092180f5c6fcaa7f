"""Cluster without Explore: Algorithm 2 and Remark 3.5 of Banerjee et al. (AISTATS 2023)."""

import math

import numpy as np

from hdbandit_agents.linear.clustering import grouping
from hdbandit_agents.linear.clustering.pooling import Exploring, PoolingAgent
from hdbandit_agents.models.ridge import Confidence, Evidence, floored_noise
from hdbandit_agents.phases import FOREVER, Phase
from hdbandit_agents.presets import default, is_paper
from hdbandit_gym import Problem
from hdbandit_gym.action_sets.shape import outline
from hdbandit_gym.inputs import checks
from hdbandit_gym.support.arrays import Ints

_FIRST_CHECK = 125
_READY_ERROR = 0.25
_PRACTICAL_OPTIMISM = 0.5


class ClusterWithoutExplore(PoolingAgent):
    """Every user plays OFUL for `cluster_at` rounds, and then the center clusters the estimates.

    With `pool`, each cluster then acts as one learner, unless its users' data deny that they share
    a θ. The users are clustered afresh from their own evidence each time the rounds have doubled,
    so a wrong merge does not last. With `explore`, they play at random until the first clustering:
    the explore-then-cluster that the paper improves on. From then on, OFUL's radius is multiplied
    by `optimism`. Its regret bound is proved only for 1, as in the paper's preset.

    `threshold` is one of:

    - `"lemma"`, the paper's preset: EDGE-CLUSTER at Lemma 3.4's η, with `gamma` or else the least
      observed λ_min/√n. If λ_min is as large as the proof assumes, and the separation exceeds 2η,
      all users are clustered correctly with probability 1 − δ.
    - a number: EDGE-CLUSTER at that distance, such as half a known separation.
    - `"confidence"`, the practical preset: a χ² test on the users' confidence sets. Unless
      `cluster_at` is given, it first clusters when the typical user knows its rewards to a quarter
      of their size. This rule is a heuristic.

    `labels` is the current partition, and None before the first.
    """

    def __init__(
        self,
        problem: Problem,
        *,
        seed: int | None = None,
        preset: str = "practical",
        threshold: float | str | None = None,
        gamma: float | None = None,
        cluster_at: int | None = None,
        pool: bool = True,
        explore: bool = False,
        optimism: float | None = None,
        regularization: float | None = None,
        delta: float = 0.05,
        norm_bound: float | None = None,
        noise_std: float | None = None,
    ) -> None:
        super().__init__(problem, seed=seed)
        paper = is_paper(preset)
        regularization = default(regularization, 1.0 if paper else None)
        self.assume(noise_std, norm_bound, regularization, delta)

        threshold = default(threshold, "lemma" if paper or gamma is not None else "confidence")
        self._threshold = (
            checks.choice("threshold", threshold, ("confidence", "lemma"))
            if isinstance(threshold, str)
            else checks.real("threshold", threshold, at_least=0)
        )
        self._gamma = None if gamma is None else checks.real("gamma", gamma, above=0)
        self._pooling, self._explore = checks.flag("pool", pool), checks.flag("explore", explore)
        optimism = default(optimism, 1.0 if paper else _PRACTICAL_OPTIMISM)
        self._optimism = checks.real("optimism", optimism, above=0, at_most=1e6)
        self._waits_until_ready = cluster_at is None and threshold == "confidence"
        first_look = _FIRST_CHECK if self._waits_until_ready else 2_000
        first_look = min(first_look, default(problem.horizon, FOREVER))
        self._next_look = checks.integer("cluster_at", default(cluster_at, first_look))

        self.labels: Ints | None = None
        self._pool_of = np.arange(len(self._users.moment))
        self._form_pools(self._pool_of, self.confidence)

    def next_phase(self) -> Phase:
        horizon = default(self.problem.horizon, FOREVER)
        if self.rounds == self._next_look:
            if self.labels is not None or self.rounds == horizon or self._ready():
                self._regroup()
            self._next_look = (
                horizon if self.rounds < horizon < 2 * self.rounds else 2 * self.rounds
            )
        self._form_pools(self._pool_of, self._confidence_in_play())
        rounds = self._next_look - self.rounds
        if self._explore and self.labels is None:
            self._formed = None  # The learners do not see the random rounds.
            geometry = self.problem.action_set.geometry
            return Phase(Exploring(self._users, geometry, self._new_stream()), rounds)
        if self._tightens:
            rounds = min(rounds, max(self.rounds, self.problem.d))
        return Phase(self._pools, rounds)

    def _confidence_in_play(self) -> Confidence:
        given = self.confidence
        bias, factor = given.bias, 1.0 if self.labels is None else self._optimism
        if self._tightens:
            fits = (each.fit(given.regularization) for each in map(Evidence, *self._users))
            bias = max(given.tightened(fit, self.problem.action_set).bias for fit in fits)
        return given._replace(noise_std=factor * given.noise_std, bias=factor * bias)

    def _ready(self) -> bool:
        if not self._waits_until_ready:
            return True
        estimates, covariances = self._estimates_of(self._users)
        # θ counts only as far as it shows in rewards.
        points = outline(self.problem.action_set, self.units) / self.units
        points = points * math.sqrt(self.problem.d / len(points))
        variance = np.median(np.sum(covariances * (points.T @ points), axis=(1, 2)))
        error = self.confidence.noise_std * math.sqrt(max(variance, 0))
        return error <= _READY_ERROR * self._reward_size(estimates @ points.T)

    def _regroup(self) -> None:
        estimates, _ = self._estimates_of(self._users)
        unit = floored_noise(self.confidence.noise_std, np.abs(estimates).max())
        users, regularization = self._unitless(self._users)
        users = Evidence(users.gram, users.moment / unit)
        self.labels = alike = grouping.confidence_cluster(
            users, 1.0, self.confidence.delta, regularization
        )
        if self._threshold != "confidence":
            eta = self._eta() if isinstance(self._threshold, str) else self._threshold / unit
            self.labels = grouping.edge_cluster(estimates / self.units / unit, eta)
        if self._pooling:
            self._pool_of = grouping.undisputed(self.labels, alike)

    def _eta(self) -> float:
        """In units of the noise. Each user's bound fails with twice the lemma's δ."""
        observed = np.linalg.eigvalsh(self._users.gram).min() / math.sqrt(self.rounds)
        n_users, d = self.problem.action_shape
        delta = self.confidence.delta / (2 * n_users)
        return grouping.lemma_threshold(self.rounds, d, default(self._gamma, observed), delta)
