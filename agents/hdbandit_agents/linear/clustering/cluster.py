"""Cluster without Explore. Line numbers are those of Algorithm 2 in Banerjee et al. (2023)."""

import math
from typing import NamedTuple

import numpy as np

from hdbandit_agents.linear.clustering import grouping
from hdbandit_agents.linear.clustering.pooling import PoolingAgent
from hdbandit_agents.models.ridge import Confidence, Evidence, floored_noise
from hdbandit_agents.phases import FOREVER, Phase
from hdbandit_agents.presets import default, is_paper
from hdbandit_gym import Problem
from hdbandit_gym.action_sets import Geometry
from hdbandit_gym.action_sets.shape import outline
from hdbandit_gym.inputs import checks
from hdbandit_gym.kernels import long_kernel, row
from hdbandit_gym.kernels.streams import Stream
from hdbandit_gym.support.arrays import Floats, Ints

_USUAL_CLUSTER_AT = 2_000
_FIRST_READINESS_CHECK = 125  # Doubling from here also looks at round 2,000.
_READY_ERROR = 0.25  # The users are ready once they know their rewards to this share of their size.
_PRACTICAL_OPTIMISM = 0.5


class ClusterWithoutExplore(PoolingAgent):
    """Every user plays OFUL for `cluster_at` rounds, and then the center clusters the estimates.

    With `pool`, each cluster then acts as one learner (Remark 3.5). The users are clustered afresh
    from their own evidence whenever the rounds have doubled, and at the horizon, so a wrong merge
    does not last. `update` needs the observation, which holds each user's reward.

    With the lemma's threshold η, all users are clustered correctly with probability 1 − δ once the
    clusters lie more than 2η apart. That holds if λ_min ≥ (γ/2)√(n log(d/δ)), as the proof assumes.
    By default γ is the largest for which it does. The agent cannot check the separation.

    Algorithm 2 ends with its one clustering, whose result is the first value of `labels`. Both
    presets go on from there in three ways of their own: they cluster again, they pool, and they
    keep a cluster apart if its data deny a common θ. `pool=False` turns off the last two.

    Parameters
    ----------
    problem : Problem
        What the agent may know. It must be linear and have `n_users`, with `n_users` · d² ≤ 10⁷.
    seed : int, optional
        Fixes the draws.
    preset : {"practical", "paper"}, default "practical"
        Sets the defaults of `threshold`, `optimism` and `regularization`.
    threshold : {"confidence", "lemma"} or float, optional
        How the users are clustered.

        - `"confidence"`, the practical preset: merge groups while a χ² test cannot tell their
          estimates apart, and then move each user to the cluster that fits it best. This is a
          heuristic.
        - `"lemma"`, the paper's preset and the default with `gamma`: `edge_cluster` at the η of
          Lemma 3.4, scaled by σ. It is cautious, and needs many rounds.
        - A number, such as half a known separation: `edge_cluster` at that distance.
    gamma : float, optional
        The lemma's γ. By default it is 2λ_min/√(n log(d/δ)), for the least λ_min of any user.
    cluster_at : int, optional
        The round of the first clustering, by default 2,000 or an earlier horizon. With
        `"confidence"`, the default is when the typical user knows its rewards to a quarter of
        their size.
    pool : bool, default True
        Whether a cluster acts as one learner. One whose users' data deny a common θ is not pooled,
        so a threshold that is too large costs nothing.
    explore : bool, default False
        Whether the users play at random until the first clustering. That is the
        explore-then-cluster that the paper improves on.
    optimism : float, optional
        A factor on OFUL's radius from the first clustering on: 0.5, or 1 in the paper's preset.
        The regret bound is proved only for 1.
    regularization : float, optional
        λ: (`noise_std` / `norm_bound`)², or 1 in the paper's preset.
    delta : float, default 0.05
        The chance that a confidence ellipsoid fails, and that the clustering does.
    norm_bound : float, optional
        An upper bound on each ‖θ‖₂, by default the problem's. One of the two must state it.
    noise_std : float, optional
        σ, in the rewards' units, by default the problem's. One of the two must state it.

    Attributes
    ----------
    labels : ndarray of int, of shape (n_users,), or None
        Each user's cluster, and None before the first clustering.
    eta : float or None
        The distance within which the last clustering joined estimates, unless it was by
        `"confidence"`.
    theta_hat : ndarray of shape (n_users, d)
        For each user, the ridge estimate of its pool.

    References
    ----------
    Banerjee, Ghosh, Ray Chowdhury and Gopalan, Exploration in Linear Bandits with Rich Action Sets
    and its Implications for Inference, AISTATS 2023, Algorithm 2.

    Examples
    --------
    >>> import gymnasium as gym
    >>> from hdbandit_agents import ClusterWithoutExplore
    >>> from hdbandit_bench import rollout
    >>> env = gym.make(
    ...     "HDBandit-Clustered-v0", n_users=6, n_clusters=2, noise_std=0.1, instance_seed=0
    ... )
    >>> agent = ClusterWithoutExplore(env.unwrapped.problem, seed=0)
    >>> trace = rollout(env, agent, seed=0)
    >>> agent.labels.tolist() == env.unwrapped.instance.labels.tolist()
    True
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
        if is_paper(preset):
            threshold = default(threshold, "lemma")
            optimism = default(optimism, 1.0)
            regularization = default(regularization, 1.0)
        else:
            threshold = default(threshold, "confidence" if gamma is None else "lemma")
            optimism = default(optimism, _PRACTICAL_OPTIMISM)
        self._set_assumptions(
            noise_std=noise_std, norm_bound=norm_bound, regularization=regularization, delta=delta
        )

        self._threshold: float | str
        if isinstance(threshold, str):
            self._threshold = checks.choice("threshold", threshold, ("confidence", "lemma"))
        else:
            self._threshold = checks.real("threshold", threshold, at_least=0)
        self._gamma = None if gamma is None else checks.real("gamma", gamma, above=0)
        self._pools_clusters = checks.flag("pool", pool)
        self._explores = checks.flag("explore", explore)
        self._optimism = checks.real("optimism", optimism, above=0, at_most=1e6)

        self._horizon = default(problem.horizon, FOREVER)
        self._waits_until_ready = cluster_at is None and threshold == "confidence"
        if cluster_at is None:
            cluster_at = _FIRST_READINESS_CHECK if self._waits_until_ready else _USUAL_CLUSTER_AT
            cluster_at = min(cluster_at, self._horizon)
        self._next_look = checks.integer("cluster_at", cluster_at)

        self.labels: Ints | None = None
        self.eta: float | None = None
        self._pool_of = np.arange(self._n_users)  # line 2: each user is on its own
        self._form_pools(self._pool_of, self._confidence)

    def next_phase(self) -> Phase:
        if self.rounds == self._next_look:
            if self._is_ready():
                self._cluster()
            self._next_look = 2 * self.rounds
            if self.rounds < self._horizon:
                self._next_look = min(self._next_look, self._horizon)
        self._form_pools(self._pool_of, self._confidence_in_play())

        rounds = self._next_look - self.rounds
        if self._explores and self.labels is None:
            self._pools_formed_from = None  # The learners miss these rounds, so form new ones.
            geometry = self.problem.action_set.geometry
            return Phase(UniformExploration(self._users, geometry, self._new_stream()), rounds)
        if self._tightens_bound:  # Tighten it again once the rounds have doubled.
            rounds = min(rounds, max(self.rounds, self.problem.d))
        return Phase(self._pools, rounds)

    def _confidence_in_play(self) -> Confidence:
        """Return the constants that every pool's learner uses."""
        given = self._confidence
        bias = given.bias
        if self._tightens_bound:  # The bound must hold for every user.
            fits = (user.fit(given.regularization) for user in grouping.unstack(self._users))
            bias = max(given.tightened(fit, self.problem.action_set).bias for fit in fits)
        factor = 1.0 if self.labels is None else self._optimism
        return given._replace(noise_std=factor * given.noise_std, bias=factor * bias)

    def _is_ready(self) -> bool:
        """Whether to cluster at this look."""
        if not self._waits_until_ready or self.labels is not None or self.rounds == self._horizon:
            return True
        estimates, covariances = self._unitless_estimates(self._users)
        # θ counts only as far as it shows in rewards, here those of points that span the set.
        points = outline(self.problem.action_set, self._units) / self._units
        points = points * math.sqrt(self.problem.d / len(points))
        variances = np.sum(covariances * (points.T @ points), axis=(1, 2))
        typical_error = self._confidence.noise_std * math.sqrt(max(np.median(variances), 0))
        return typical_error <= _READY_ERROR * self._reward_size(estimates @ points.T)

    def _cluster(self) -> None:
        """Set `labels`, and the pools, from each user's own evidence. It works in units of σ."""
        estimates, _ = self._unitless_estimates(self._users)  # line 3
        noise_std = floored_noise(self._confidence.noise_std, np.abs(estimates).max())
        users, regularization = self._unitless(self._users)
        users = Evidence(users.gram, users.moment / noise_std)
        alike = grouping.confidence_cluster(users, self._confidence.delta, regularization)

        if self._threshold == "confidence":
            self.labels = alike
        else:
            thetas = estimates / self._units / noise_std
            eta = self._eta(noise_std)
            self.eta = eta * noise_std
            self.labels = grouping.edge_cluster(thetas, eta)  # line 4
        if self._pools_clusters:
            self._pool_of = grouping.undisputed(self.labels, alike)

    def _eta(self, noise_std: float) -> float:
        """Return the threshold of `edge_cluster`, in units of the noise."""
        if not isinstance(self._threshold, str):
            return self._threshold / noise_std
        # Each user's bound fails with twice the lemma's δ.
        delta = self._confidence.delta / (2 * self._n_users)
        gamma = self._gamma
        if gamma is None:
            lambda_min = np.linalg.eigvalsh(self._users.gram).min()
            gamma = 2 * lambda_min / math.sqrt(self.rounds * math.log(self.problem.d / delta))
        return grouping.lemma_threshold(self.rounds, self.problem.d, gamma, delta)


class UniformExploration(NamedTuple):
    """The policy in which each user plays at random.

    Attributes
    ----------
    users : Evidence
        A stack with each user's data, to which `update` adds.
    geometry : Geometry
        The action set, as kernels see it.
    stream : Stream
        The source of the actions.
    """

    users: Evidence
    geometry: Geometry
    stream: Stream

    @long_kernel
    def act(self, out: Floats) -> None:
        for user in range(len(out)):
            self.geometry.sample(self.stream, out[user])

    @long_kernel
    def update(self, action: Floats, rewards: Floats) -> bool:
        for user in range(len(action)):
            row(self.users, user).add(action[user], rewards[user], 1.0)
        return False
