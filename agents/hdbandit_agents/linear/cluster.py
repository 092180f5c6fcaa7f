"""Cluster without Explore: Algorithm 2 and Remark 3.5 of Banerjee et al. (2022)."""

import math
from typing import NamedTuple

import numpy as np

from hdbandit_agents.base import FOREVER, Agent, Phase, default, is_paper, suited_agent
from hdbandit_agents.linear import grouping
from hdbandit_agents.linear.base import checked_confidence, floored_noise
from hdbandit_agents.linear.optimism import Optimism
from hdbandit_agents.linear.regression import Evidence
from hdbandit_gym import Problem
from hdbandit_gym.kernels import long_kernel, row, stack
from hdbandit_gym.kernels.arithmetic import assign, squared_distance
from hdbandit_gym.support import checks
from hdbandit_gym.support.arrays import Floats, Ints

_FIRST_CHECK = 125
_READY_ERROR = 0.25


class Teams(NamedTuple):
    """Each user plays the action of its team's OFUL learner, and keeps its own evidence too."""

    learners: Optimism  # a stack, one for each team
    team_of: Ints
    users: Evidence  # a stack
    proposals: Floats
    counts: Floats
    totals: Floats

    @long_kernel
    def act(self, out: Floats) -> None:
        for team in range(len(self.proposals)):
            row(self.learners, team).act(self.proposals[team])
        for user, team in enumerate(self.team_of):
            assign(out[user], self.proposals[team])

    @long_kernel
    def update(self, action: Floats, rewards: Floats) -> bool:
        for user, team in enumerate(self.team_of):
            row(self.users, user).add(action[user], rewards[user], 1.0)
            if squared_distance(action[user], self.proposals[team]) == 0:
                self.counts[team] += 1  # The same action many times over is one update.
                self.totals[team] += rewards[user]
            else:
                row(self.learners, team).add(action[user], rewards[user], 1.0)
        for team, count in enumerate(self.counts):
            if count:
                row(self.learners, team).add(self.proposals[team], self.totals[team] / count, count)
                self.counts[team] = self.totals[team] = 0.0
        return False


class ClusterWithoutExplore(Agent):
    """Every user plays OFUL for `cluster_at` rounds, and then the center clusters the estimates.

    With `pool`, each cluster then acts as one learner. The users are clustered afresh from their
    own evidence each time the rounds have doubled, so a wrong merge does not last.

    `threshold` is one of:

    - `"lemma"`, the paper's preset: EDGE-CLUSTER at Lemma 3.4's η, with `gamma` or else the least
      observed λ_min/√n. Recovery is guaranteed once the separation exceeds 2η.
    - a number: EDGE-CLUSTER at that distance, such as half a known separation.
    - `"confidence"`, the practical preset: a χ² test on the users' confidence sets. Unless
      `cluster_at` is given, it first clusters when the typical user knows its θ to a quarter of the
      norm bound. This rule is a heuristic.

    `labels` is the current partition, and None before the first.
    """

    learns_from_any_action = True
    reads_user_rewards = True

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
        regularization: float | None = None,
        delta: float = 0.05,
        norm_bound: float | None = None,
        noise_std: float | None = None,
    ) -> None:
        super().__init__(problem, seed=seed)
        paper = is_paper(preset)
        self.require(
            bool(problem.n_users), "n_users", f"{suited_agent(problem)} can play this problem"
        )
        regularization = default(regularization, 1.0 if paper else None)
        self.confidence = checked_confidence(self, noise_std, norm_bound, regularization, delta)
        n_users, d = problem.action_shape
        pieces = len(getattr(problem.action_set, "matrices", [None]))
        checks.size(
            f"n_users={n_users} with d={d}", n_users * d * d * (3 + 7 * pieces), "lower either"
        )

        threshold = default(threshold, "lemma" if paper or gamma is not None else "confidence")
        self._threshold = (
            checks.choice("threshold", threshold, ("confidence", "lemma"))
            if isinstance(threshold, str)
            else checks.real("threshold", threshold, at_least=0)
        )
        self._gamma = None if gamma is None else checks.real("gamma", gamma, above=0)
        self._pool = checks.flag("pool", pool)
        self._waits_until_ready = cluster_at is None and threshold == "confidence"
        first_look = _FIRST_CHECK if self._waits_until_ready else 2_000
        first_look = min(first_look, default(problem.horizon, FOREVER))
        self._next_look = checks.integer("cluster_at", default(cluster_at, first_look))

        self.labels: Ints | None = None
        self._users = Evidence(np.zeros((n_users, d, d)), np.zeros((n_users, d)))
        self._teams = self._form_teams(np.arange(n_users))

    @property
    def theta_hat(self) -> Floats:
        """A row for each user: its team's estimate."""
        evidence, regularization = self._teams.learners.evidence, self.confidence.regularization
        return grouping.estimates_and_covariances(evidence, regularization)[0][self._teams.team_of]

    def recommend(self) -> Floats:
        return np.array([self.problem.action_set.argmax(theta) for theta in self.theta_hat])

    def next_phase(self) -> Phase:
        horizon = default(self.problem.horizon, FOREVER)
        if self.rounds == self._next_look:
            if self.labels is not None or self.rounds == horizon or self._ready():
                self.labels = self._cluster()
                if self._pool and not np.array_equal(self.labels, self._teams.team_of):
                    self._teams = self._form_teams(self.labels)
            self._next_look = (
                horizon if self.rounds < horizon < 2 * self.rounds else 2 * self.rounds
            )
        return Phase(self._teams, self._next_look - self.rounds)

    def _ready(self) -> bool:
        if not self._waits_until_ready:
            return True
        noise_std, regularization, norm_bound, _ = self.confidence
        _, covariances = grouping.estimates_and_covariances(self._users, regularization)
        error = noise_std * math.sqrt(np.median(np.trace(covariances, axis1=1, axis2=2)))
        return error <= _READY_ERROR * norm_bound

    def _cluster(self) -> Ints:
        noise_std, regularization, norm_bound, delta = self.confidence
        noise_std = floored_noise(noise_std, norm_bound)
        threshold = self._threshold
        if threshold == "confidence":
            return grouping.confidence_cluster(self._users, noise_std, delta, regularization)
        if isinstance(threshold, str):
            observed = np.linalg.eigvalsh(self._users.gram).min() / math.sqrt(self.rounds)
            gamma = default(self._gamma, observed)
            threshold = grouping.lemma_threshold(
                self.rounds, self.problem.d, gamma, delta, noise_std
            )
        estimates, _ = grouping.estimates_and_covariances(self._users, regularization)
        return grouping.edge_cluster(estimates, threshold)

    def _form_teams(self, team_of: Ints) -> Teams:
        learners = [
            Optimism.on(self.problem.action_set, Evidence(gram, moment), self.confidence, self.rng)
            for gram, moment in zip(*grouping.pooled(self._users, team_of), strict=True)
        ]
        count = len(learners)
        proposals = np.zeros((count, self.problem.d))
        return Teams(
            stack(learners),
            team_of.copy(),
            self._users,
            proposals,
            np.zeros(count),
            np.zeros(count),
        )
