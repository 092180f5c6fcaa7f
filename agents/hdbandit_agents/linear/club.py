"""CLUB, Figure 1 of Gentile, Li and Zappella, "Online Clustering of Bandits" (ICML 2014)."""

import math
from typing import Any, NamedTuple, cast

import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from hdbandit_agents.base import Phase
from hdbandit_agents.linear.base import checked_confidence, floored_noise, reach
from hdbandit_agents.linear.regression import Evidence, Posterior
from hdbandit_agents.linear.teams import TeamAgent, Teams
from hdbandit_gym import Problem
from hdbandit_gym.kernels import kernel, long_kernel, row, stack
from hdbandit_gym.kernels.arithmetic import squared_distance
from hdbandit_gym.support import checks
from hdbandit_gym.support.arrays import Floats, Ints
from hdbandit_gym.support.labels import label_by_first_appearance


class LogRadius(NamedTuple):
    """α√log(t + 1) in round t, counted from 1."""

    alpha: float
    regularization: float
    rounds: Floats  # those played so far

    @kernel
    def radius(self, information: float) -> float:
        return self.alpha * math.sqrt(math.log(self.rounds[0] + 2))


class Pruning(NamedTuple):
    """Plays in teams, until the two users of some edge have estimates too far apart."""

    teams: Teams
    users: Posterior  # a stack, in units of the noise
    noise_std: float
    alpha2: float
    edges: Ints
    cut: Ints

    @long_kernel
    def act(self, out: Floats) -> None:
        self.teams.act(out)

    @long_kernel
    def update(self, action: Floats, rewards: Floats) -> bool:
        self.teams.update(action, rewards)
        for user in range(len(action)):
            row(self.users, user).add(action[user], rewards[user] / self.noise_std, 1.0)
        radii: Any = self.teams.learners.confidence  # a stack of LogRadius
        rounds = radii.rounds[0, 0] + 1
        for team in range(len(radii.rounds)):
            radii.rounds[team, 0] = rounds
        limit = (2 * self.alpha2) ** 2 * (1 + math.log(1 + rounds)) / (1 + rounds)
        estimates, any_cut = self.users.estimate, False
        for edge in range(len(self.cut)):
            first, second = self.edges[0, edge], self.edges[1, edge]
            if squared_distance(estimates[first], estimates[second]) > limit:
                self.cut[edge], any_cut = 1, True
        return any_cut


class CLUB(TeamAgent):
    """Starts with all users in one graph, and cuts an edge once its two estimates differ too much.

    A connected component, of `labels`, pools its data and plays the action with the highest
    ⟨x, θ̂⟩ + `alpha` · √(xᵀV⁻¹x · log(t + 1)). After T rounds, an edge is cut if the estimates are
    more than 2 · `alpha2` · √((1 + log(1 + T)) / (1 + T)) apart. Both constants are in units of the
    noise, and need tuning. The graph starts with each edge at `edge_probability`.

    The paper serves one user a round, from a few random actions. Here all are served at once, from
    the whole action set, and V starts at λI as in `OFUL`. The paper's bound does not carry over:
    its random actions make errors shrink as T^(−1/2), and on a curved set they shrink as T^(−1/4).
    """

    def __init__(
        self,
        problem: Problem,
        *,
        seed: int | None = None,
        alpha: float = 1.0,
        alpha2: float = 5.0,
        edge_probability: float = 1.0,
        regularization: float | None = None,
        norm_bound: float | None = None,
        noise_std: float | None = None,
    ) -> None:
        super().__init__(problem, seed=seed)
        noise_std, regularization, norm_bound, _ = checked_confidence(
            self, noise_std, norm_bound, regularization, delta=0.5
        )
        (n_users, d), length = problem.action_shape, reach(problem.action_set)
        self._noise_std = floored_noise(noise_std, norm_bound * length)
        alpha = checks.real("alpha", alpha, at_least=0, at_most=1e6) * self._noise_std
        self._radius = LogRadius(alpha, regularization, np.zeros(1))
        self._alpha2 = checks.real("alpha2", alpha2, at_least=0, at_most=1e6) / length
        chance = checks.real("edge_probability", edge_probability, at_least=0, at_most=1)
        checks.size(f"the graph of n_users={n_users}", 3 * n_users**2, "lower n_users")

        pairs = np.array(np.triu_indices(n_users, 1))
        self._edges = pairs.compress(self.rng.random(pairs.shape[1]) < chance, axis=1)
        self._cut = np.zeros(self._edges.shape[1], np.int64)
        self._own = stack([Posterior.of(Evidence.empty(d), regularization, self.rng)] * n_users)
        self.labels = self._components()
        self._form_teams(self.labels, self._radius)

    def next_phase(self) -> Phase:
        self._edges = self._edges.compress(self._cut == 0, axis=1)
        self._cut = np.zeros(self._edges.shape[1], np.int64)
        self.labels = self._components()
        self._form_teams(self.labels, self._radius)
        cast(LogRadius, self._teams.learners.confidence).rounds[:] = self.rounds
        graph = self._alpha2, self._edges, self._cut
        return Phase(Pruning(self._teams, self._own, self._noise_std, *graph))

    def _components(self) -> Ints:
        n_users = len(self._users.moment)
        graph = coo_array((np.ones(len(self._cut), bool), tuple(self._edges)), (n_users, n_users))
        return label_by_first_appearance(connected_components(graph, directed=False)[1])
