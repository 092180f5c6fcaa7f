"""CLUB, the online clustering of bandits: cut the edges between users who prove to differ."""

import math
from typing import Any, NamedTuple, cast

import numpy as np

from hdbandit_agents.linear.clustering import grouping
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

_GRAPH_TABLES = 3  # about how many arrays of n_users² numbers the graph takes


class CLUB(PoolingAgent):
    """Starts with all users in one graph, and cuts an edge once its two estimates differ too much.

    Each connected component pools its data. In round t, it plays the action with the highest

        ⟨x, θ̂⟩ + `alpha` · √(xᵀV⁻¹x · log(t + 1)).

    After T rounds, an edge is cut for good if its two users' own estimates are farther apart than

        2 · `alpha2` · ((1 + log(1 + T)) / (1 + T))^`decay`.

    The paper serves one user a round, from a few random actions, so that errors shrink as T^(−1/2).
    Here all are served at once, from the whole action set. Errors then shrink as T^(−1/4), the
    paper's bound does not carry over, and its rule ends by leaving every user alone. `update` needs
    the observation, which holds each user's reward.

    Parameters
    ----------
    problem : Problem
        What the agent may know. It must be linear and have `n_users`, at most 5,773 of them, with
        `n_users` · d² ≤ 10⁷.
    seed : int, optional
        Fixes the first graph, and how ties are broken.
    preset : {"practical", "paper"}, default "practical"
        Sets the defaults of `alpha2` and `decay`.
    alpha : float, default 1.0
        The width of the optimism, in units of σ. It repays tuning.
    alpha2 : float, optional
        The distance at which edges are cut, in units of σ^(2 · decay) · ‖θ‖^(1 − 2 · decay). It is
        1.5, or 5 in the paper's preset, and repays tuning.
    decay : float, optional
        How fast that distance shrinks, up to ½. It is ¼, or ½ in the paper's preset.
    edge_probability : float, default 1.0
        The chance that each edge is in the first graph.
    regularization : float, optional
        λ, by default (`noise_std` / `norm_bound`)².
    norm_bound : float, optional
        An upper bound on each ‖θ‖₂, by default the problem's. One of the two must state it.
    noise_std : float, optional
        σ, in the rewards' units, by default the problem's. One of the two must state it.

    Attributes
    ----------
    labels : ndarray of int, of shape (n_users,)
        Each user's connected component.
    theta_hat : ndarray of shape (n_users, d)
        For each user, the ridge estimate of its component.

    References
    ----------
    Gentile, Li and Zappella, Online Clustering of Bandits, ICML 2014, Figure 1.

    Examples
    --------
    The users start as one cluster, and end as the two that there are.

    >>> import gymnasium as gym
    >>> from hdbandit_agents import CLUB
    >>> from hdbandit_bench import rollout
    >>> env = gym.make(
    ...     "HDBandit-Clustered-v0", n_users=6, n_clusters=2, noise_std=0.1, instance_seed=0
    ... )
    >>> agent = CLUB(env.unwrapped.problem, seed=0, alpha2=3)
    >>> agent.labels.tolist()
    [0, 0, 0, 0, 0, 0]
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
        alpha: float = 1.0,
        alpha2: float | None = None,
        decay: float | None = None,
        edge_probability: float = 1.0,
        regularization: float | None = None,
        norm_bound: float | None = None,
        noise_std: float | None = None,
    ) -> None:
        super().__init__(problem, seed=seed)
        if is_paper(preset):
            alpha2 = default(alpha2, 5.0)
            decay = default(decay, 0.5)
        else:
            alpha2 = default(alpha2, 1.5)
            decay = default(decay, 0.25)
        self._set_assumptions(
            noise_std=noise_std, norm_bound=norm_bound, regularization=regularization
        )
        self._alpha = checks.real("alpha", alpha, at_least=0, at_most=1e6)
        self._alpha2 = checks.real("alpha2", alpha2, at_least=0, at_most=1e6)
        self._decay = checks.real("decay", decay, above=0, at_most=0.5)
        edge_probability = checks.real("edge_probability", edge_probability, at_least=0, at_most=1)
        n_users, d = problem.action_shape
        checks.size(f"the graph of n_users={n_users}", _GRAPH_TABLES * n_users**2, "lower n_users")

        pairs = np.array(np.triu_indices(n_users, 1))
        is_edge = self.rng.random(pairs.shape[1]) < edge_probability
        self._edges = pairs.compress(is_edge, axis=1)
        self._cut = np.zeros(self._edges.shape[1], np.int64)

        prior = Evidence.empty(d).fit(self._confidence.regularization)
        self._posteriors = stack([Posterior.of(prior, self.rng)] * n_users)
        # The size of θ comes from the bound, and from round d on from the data, as rounds double.
        self._theta_size = self._reward_bound()
        self._next_sizing = d
        self._pool_components()

    def next_phase(self) -> Phase:
        if self.rounds == self._next_sizing:
            self._theta_size = self._reward_size(self._posteriors.estimate * self._units)
            self._next_sizing *= 2
        self._pool_components()
        policy = EdgePruning(
            pools=self._pools,
            posteriors=self._posteriors,
            distance_units=self._distance_units(),
            decay=self._decay,
            edges=self._edges,
            cut=self._cut,
            positions=np.empty(self._shape),
        )
        return Phase(policy, rounds=self._next_sizing - self.rounds)

    def _pool_components(self) -> None:
        """Drop the edges that were cut, and let the components that are left be the pools."""
        self._edges = self._edges.compress(self._cut == 0, axis=1)
        self._cut = np.zeros(self._edges.shape[1], np.int64)
        first, second = self._edges
        self.labels = label_by_first_appearance(grouping.components(self._n_users, first, second))

        radius = LogRadius(
            alpha=self._alpha * self._noise_std(),
            regularization=self._confidence.regularization,
            rounds=np.zeros(1),
        )
        self._form_pools(self.labels, radius, only_splits=True)
        # The rounds are set afterwards, so that they alone are no cause to form new pools.
        radii = cast(LogRadius, self._pools.learners.confidence)
        radii.rounds[:] = self.rounds

    def _distance_units(self) -> Floats:
        """Return 2 · `alpha2` in the units of each coordinate of θ."""
        noise_std = self._noise_std()
        size = max(self._theta_size, noise_std)
        unit_of_alpha2 = noise_std ** (2 * self._decay) * size ** (1 - 2 * self._decay)
        units: Floats = 2 * self._alpha2 * unit_of_alpha2 / self._units
        return units

    def _noise_std(self) -> float:
        """Return σ, kept above zero."""
        return floored_noise(self._confidence.noise_std, self._theta_size)


class LogRadius(NamedTuple):
    """CLUB's radius of the confidence ellipsoid: α√log(t + 1) in round t, counted from 1.

    Attributes
    ----------
    alpha : float
        α, in the rewards' units.
    regularization : ndarray of shape (d,)
        The diagonal of Λ.
    rounds : ndarray of shape (1,)
        The rounds played so far, t − 1.
    """

    alpha: float
    regularization: Floats
    rounds: Floats

    @kernel
    def radius(self, information: float) -> float:
        t = self.rounds[0] + 1
        return self.alpha * math.sqrt(math.log(t + 1))


class EdgePruning(NamedTuple):
    """The policy that plays in pools, and ends its phase as soon as it has cut an edge.

    Attributes
    ----------
    pools : Pools
        The components. Their learners' `confidence` is a stack of `LogRadius`.
    posteriors : Posterior
        A stack with each user's own estimate, which `update` keeps up to date.
    distance_units : ndarray of shape (d,)
        The unit in which each coordinate of the estimates counts toward a distance.
    decay : float
        The exponent with which the distance for a cut shrinks.
    edges : ndarray of int, of shape (2, n_edges)
        The two users of each edge.
    cut : ndarray of int, of shape (n_edges,)
        `update` writes 1 for each edge that it cuts.
    positions : ndarray of shape (n_users, d)
        Room for the estimates in those units.
    """

    pools: Pools
    posteriors: Posterior
    distance_units: Floats
    decay: float
    edges: Ints
    cut: Ints
    positions: Floats

    @long_kernel
    def act(self, out: Floats) -> None:
        self.pools.act(out)

    @long_kernel
    def update(self, action: Floats, rewards: Floats) -> bool:
        self.pools.update(action, rewards)
        for user in range(len(action)):
            row(self.posteriors, user).add(action[user], rewards[user], 1.0)
            for i in range(len(self.distance_units)):
                self.positions[user, i] = self.posteriors.estimate[user, i] / self.distance_units[i]

        # Each pool's radius has its own copy of the count of rounds.
        radii: Any = self.pools.learners.confidence
        rounds = radii.rounds[0, 0] + 1
        for pool in range(len(radii.rounds)):
            radii.rounds[pool, 0] = rounds

        squared_limit = ((1 + math.log(1 + rounds)) / (1 + rounds)) ** (2 * self.decay)
        any_cut = False
        for edge in range(len(self.cut)):
            first = self.positions[self.edges[0, edge]]
            second = self.positions[self.edges[1, edge]]
            # With `alpha2` at 0 a distance may be NaN, and that cuts the edge too.
            if not squared_distance(first, second) <= squared_limit:
                self.cut[edge] = 1
                any_cut = True
        return any_cut
