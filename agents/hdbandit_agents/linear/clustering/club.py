"""CLUB, Figure 1 of Gentile, Li and Zappella, "Online Clustering of Bandits" (ICML 2014)."""

import math
from typing import Any, NamedTuple, cast

import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from hdbandit_agents.linear.clustering.pooling import PoolingAgent, Pools
from hdbandit_agents.models.ridge import Evidence, Posterior, floored_noise
from hdbandit_agents.phases import Phase
from hdbandit_agents.presets import default, is_paper
from hdbandit_gym import Problem
from hdbandit_gym.inputs import checks
from hdbandit_gym.kernels import kernel, long_kernel, row, stack
from hdbandit_gym.kernels.arithmetic import squared_distance
from hdbandit_gym.support.arrays import Floats, Ints
from hdbandit_gym.support.labels import label_by_first_appearance


class LogRadius(NamedTuple):
    """α√log(t + 1) in round t, counted from 1."""

    alpha: float
    regularization: Floats
    rounds: Floats  # those played so far

    @kernel
    def radius(self, information: float) -> float:
        return self.alpha * math.sqrt(math.log(self.rounds[0] + 2))


class Pruning(NamedTuple):
    """Plays in pools, until the two users of some edge have estimates too far apart."""

    pools: Pools
    users: Posterior  # a stack
    units: Floats  # of distance, for each coordinate
    decay: float
    edges: Ints
    cut: Ints
    positions: Floats  # the estimates, in those units

    @long_kernel
    def act(self, out: Floats) -> None:
        self.pools.act(out)

    @long_kernel
    def update(self, action: Floats, rewards: Floats) -> bool:
        self.pools.update(action, rewards)
        for user in range(len(action)):
            row(self.users, user).add(action[user], rewards[user], 1.0)
        radii: Any = self.pools.learners.confidence  # a stack of LogRadius
        rounds = radii.rounds[0, 0] + 1
        for pool in range(len(radii.rounds)):
            radii.rounds[pool, 0] = rounds
        limit = ((1 + math.log(1 + rounds)) / (1 + rounds)) ** (2 * self.decay)
        for user in range(len(action)):
            for i in range(len(self.units)):
                self.positions[user, i] = self.users.estimate[user, i] / self.units[i]
        any_cut = False
        for edge in range(len(self.cut)):
            first, second = self.edges[0, edge], self.edges[1, edge]
            if not squared_distance(self.positions[first], self.positions[second]) <= limit:
                self.cut[edge], any_cut = 1, True
        return any_cut


class CLUB(PoolingAgent):
    """Starts with all users in one graph, and cuts an edge once its two estimates differ too much.

    A connected component, of `labels`, pools its data and plays the action with the highest
    ⟨x, θ̂⟩ + `alpha` · √(xᵀV⁻¹x · log(t + 1)). After T rounds, an edge is cut if the estimates are
    more than 2 · `alpha2` · ((1 + log(1 + T)) / (1 + T))^`decay` apart. The graph starts with each
    edge at `edge_probability`. V starts at λI as in `OFUL`.

    The paper serves one user a round, from a few random actions, so that errors shrink as T^(−1/2):
    the `decay` of its preset. Here all are served at once, from the whole action set. Errors then
    shrink as T^(−1/4), the practical `decay`, and the paper's bound does not carry over. `alpha` is
    in units of the noise σ, and `alpha2` in those of σ^(2 · decay) · ‖θ‖^(1 − 2 · decay).
    """

    def __init__(
        self,
        problem: Problem,
        *,
        seed: int | None = None,
        preset: str = "practical",
        alpha: float = 1.0,
        alpha2: float | None = None,
        decay: float | None = None,
        edge_probability: float = 1.0,
        regularization: float | None = None,
        norm_bound: float | None = None,
        noise_std: float | None = None,
    ) -> None:
        super().__init__(problem, seed=seed)
        paper, (n_users, d) = is_paper(preset), problem.action_shape
        self.assume(noise_std, norm_bound, regularization, delta=0.5)
        self._alpha = checks.real("alpha", alpha, at_least=0, at_most=1e6)
        alpha2 = default(alpha2, 5.0 if paper else 1.5)
        decay = default(decay, 0.5 if paper else 0.25)
        self._alpha2 = checks.real("alpha2", alpha2, at_least=0, at_most=1e6)
        self._decay = checks.real("decay", decay, above=0, at_most=0.5)
        chance = checks.real("edge_probability", edge_probability, at_least=0, at_most=1)
        checks.size(f"the graph of n_users={n_users}", 3 * n_users**2, "lower n_users")

        pairs = np.array(np.triu_indices(n_users, 1))
        self._edges = pairs.compress(self.rng.random(pairs.shape[1]) < chance, axis=1)
        self._cut = np.zeros(self._edges.shape[1], np.int64)
        prior = Evidence.empty(d).fit(self.confidence.regularization)
        self._own = stack([Posterior.of(prior, self.rng)] * n_users)
        self._size, self._next_sizing = self.norm_bound * float(self.units.max()), d
        self._regroup()

    def next_phase(self) -> Phase:
        if self.rounds == self._next_sizing:
            self._size = self._reward_size(self._own.estimate * self.units)
            self._next_sizing *= 2
        noise_std = self._regroup()
        unit = noise_std ** (2 * self._decay) * max(self._size, noise_std) ** (1 - 2 * self._decay)
        units, positions = 2 * self._alpha2 * unit / self.units, np.empty(self._shape)
        policy = Pruning(
            self._pools, self._own, units, self._decay, self._edges, self._cut, positions
        )
        return Phase(policy, self._next_sizing - self.rounds)

    def _regroup(self) -> float:
        """Let the components that are left be the pools. Return σ, kept above zero."""
        self._edges = self._edges.compress(self._cut == 0, axis=1)
        self._cut = np.zeros(self._edges.shape[1], np.int64)
        self.labels = self._components()
        noise_std = floored_noise(self.confidence.noise_std, self._size)
        radius = LogRadius(self._alpha * noise_std, self.confidence.regularization, np.zeros(1))
        self._form_pools(self.labels, radius)
        cast(LogRadius, self._pools.learners.confidence).rounds[:] = self.rounds
        return noise_std

    def _components(self) -> Ints:
        n_users = len(self._users.moment)
        graph = coo_array((np.ones(len(self._cut), bool), tuple(self._edges)), (n_users, n_users))
        return label_by_first_appearance(connected_components(graph, directed=False)[1])
