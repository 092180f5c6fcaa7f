"""HDBandit-Clustered-v0: linear bandits for many users, who fall into clusters."""

from collections.abc import Sequence
from typing import Unpack

import numpy as np
from numpy.typing import ArrayLike
from scipy.spatial import KDTree

from hdbandit_gym.action_sets import Ellipsoid, Sphere
from hdbandit_gym.envs.base import Common, action_set_rng, refuse_resampling
from hdbandit_gym.envs.linear_base import (
    SetBuilder,
    checked_dimension,
    checked_norm_and_bound,
    checked_sparsity,
    scatter,
)
from hdbandit_gym.envs.random_sets import random_matrix, random_union
from hdbandit_gym.envs.synthetic import SyntheticEnv
from hdbandit_gym.inputs import checks
from hdbandit_gym.rewards.linear import ClusteredInstance
from hdbandit_gym.rewards.separation import separated_points, widest_separation
from hdbandit_gym.support.arrays import Floats

_DEFAULT_USERS = 50
_DEFAULT_CLUSTERS = 5
_DEFAULT_SEPARATION = 1.0
_MAX_USERS = 20_000
_MAX_DRAWN_CLUSTERS = 1_000  # Separating them takes the distances between all pairs.

_ACTION_SETS: dict[str, SetBuilder] = {
    "sphere": lambda _, d: Sphere(d),
    "ellipsoid": lambda rng, d: Ellipsoid(random_matrix(rng, d)),
    "lch": random_union,
}


class ClusteredEnv(SyntheticEnv):
    """Many users, each with a linear bandit. The users of a cluster share their θ.

    Think of a recommender whose users have a few kinds of taste. In each round the agent chooses an
    action for every user. If it finds out who is alike, it can pool their data, and learn faster
    than it could for each user alone.

    `hdbandit_gym.envs.parallel.parallel_env(**arguments)` is the same problem as a PettingZoo
    `ParallelEnv`, with an agent for each user. It needs the `pettingzoo` extra, and
    `examples/pettingzoo_users.py` plays it.

    ## Action Space

    A `Box` of shape `(n_users, d)`, from −1 to 1, with a row for each user. Each row is scaled onto
    the `action_set`, by default the unit sphere.

    ## Observation Space

    A `Box` of shape `(n_users,)` that holds each user's last reward. With `observe_history=True`,
    the last action as played and the share of the horizon that is gone follow.

    ## Rewards

    User i earns ⟨xᵢ, θᵢ⟩ plus Gaussian noise, where θᵢ is `instance.thetas[i]`. The reward of a
    step is the mean over the users, and so is `info["regret"]`, which is free of noise.

    ## Starting State

    The first observation is all zeros. `instance_seed` fixes the clusters' parameters, who belongs
    to which, and, unless `action_set_seed` holds it, the action set. `reset(seed=...)` fixes only
    the noise.

    ## Episode End

    An episode is truncated after `horizon` rounds, by default 10,000. With `terminate`, it is
    terminated instead.

    Parameters
    ----------
    d : int, optional
        The number of coordinates of a user's action. It is 5, unless `thetas` implies it.
        `n_users`·d may be up to 10⁸, but on ellipsoids d is at most 2,000.
    n_users : int, optional
        The number of users, at most 20,000. It is 50, unless `thetas` or `cluster_sizes` implies
        it.
    n_clusters : int, optional
        The number of clusters, of which at most 1,000 can be drawn. It is 5 (or `n_users` if that
        is less), unless `thetas` or `cluster_sizes` implies it.
    separation : float, optional
        The exact distance between the two closest clusters' parameters. The larger it is, the
        easier they are to tell apart. It is 1, unless `thetas` implies it.
    action_set : {"sphere", "ellipsoid", "lch"}, default "sphere"
        Each user's actions: the unit sphere, a random ellipsoid, or a union of three.
    thetas : array_like of shape (n_users, d), optional
        Each user's parameter. Equal rows are a cluster. By default they are drawn.
    theta_norm : float, optional
        The length of each parameter that is drawn, by default 1. With `thetas`, it is that of the
        longest.
    norm_bound : float, optional
        The upper bound on that length which agents are told, by default the length itself.
    noise_std : float, default 1.0
        The standard deviation of each user's noise.
    cluster_sizes : sequence of int, optional
        The number of users in each cluster, such as `[1, 9, 40]`. By default they are even.
    k : int, optional
        Makes the parameters sparse: all of them lie on the same k random coordinates.
    **common
        The arguments that all environments share, such as `horizon`. `BanditEnv` lists them.

    Attributes
    ----------
    instance : ClusteredInstance
        The hidden truth. `thetas` has each user's parameter. `labels` has each user's cluster,
        numbered in order of first appearance. `optimal_action` has a row for each user, and
        `optimal_value` and `mean_reward(x)` are means over the users.

    References
    ----------
    Banerjee, Ghosh, Ray Chowdhury and Gopalan, Exploration in Linear Bandits with Rich Action Sets
    and its Implications for Inference, AISTATS 2023, section 3.2.

    Examples
    --------
    >>> import gymnasium as gym
    >>> import hdbandit_gym
    >>> env = gym.make("HDBandit-Clustered-v0", thetas=[[1, 0], [0, 1], [1, 0]], noise_std=0)
    >>> env.unwrapped.instance.labels.tolist()
    [0, 1, 0]
    >>> obs, info = env.reset(seed=0)
    >>> obs, reward, terminated, truncated, info = env.step([[1, 0], [1, 0], [1, 0]])
    >>> obs.tolist(), round(reward, 2)
    ([1.0, 0.0, 1.0], 0.67)
    """

    instance: ClusteredInstance

    def __init__(
        self,
        d: int | None = None,
        n_users: int | None = None,
        n_clusters: int | None = None,
        separation: float | None = None,
        action_set: str = "sphere",
        thetas: ArrayLike | None = None,
        theta_norm: float | None = None,
        norm_bound: float | None = None,
        noise_std: float = 1.0,
        cluster_sizes: Sequence[int] | None = None,
        k: int | None = None,
        **common: Unpack[Common],
    ) -> None:
        self._given_thetas = None
        if thetas is not None:
            self._given_thetas = checks.array("thetas", thetas, (None, None))
            refuse_resampling(common, "thetas")
            parameters, sizes = _clusters_in(self._given_thetas, cluster_sizes)
            d = checks.implied("d", d, parameters.shape[1], "thetas")
            longest = float(np.linalg.norm(parameters, axis=1).max())
            theta_norm = checks.implied("theta_norm", theta_norm, longest, "thetas")
            if separation is not None and len(parameters) > 1:
                checks.implied("separation", separation, _least_distance(parameters), "thetas")
            self._sizes = _checked_sizes(sizes, n_users, n_clusters, source="thetas")
        else:
            if cluster_sizes is None:
                self._sizes = _even_sizes(n_users, n_clusters)
            else:
                self._sizes = _checked_sizes(cluster_sizes, n_users, n_clusters, "cluster_sizes")
            checks.integer("n_clusters", len(self._sizes), high=_MAX_DRAWN_CLUSTERS)

        self._theta_norm, norm_bound = checked_norm_and_bound(theta_norm, norm_bound)
        if separation is None:
            separation = _DEFAULT_SEPARATION
        self._separation = checks.real("separation", separation, above=0)
        build_set = _ACTION_SETS[checks.choice("action_set", action_set, _ACTION_SETS)]
        d = checked_dimension(d)
        n_users = sum(self._sizes)
        checks.size(f"n_users={n_users} with d={d}", n_users * d, "lower either")
        facts = {
            "structure": "linear",
            "n_users": n_users,
            "k": checked_sparsity(k, d, "thetas", self._given_thetas),
            "norm_bound": norm_bound,
            "noise_std": noise_std,
        }
        super().__init__(build_set(action_set_rng(common), d), facts, **common)

    def draw_instance(self, rng: np.random.Generator) -> ClusteredInstance:
        thetas = self._given_thetas
        if thetas is None:
            parameters = self._draw_parameters(rng)
            in_cluster_order = np.repeat(parameters, self._sizes, axis=0)
            thetas = rng.permutation(in_cluster_order)
        return ClusteredInstance.on(self.problem.action_set, thetas)

    def _draw_parameters(self, rng: np.random.Generator) -> Floats:
        """Draw a parameter for each cluster."""
        count = len(self._sizes)
        norm = self._theta_norm
        span = self.problem.k or self.problem.d  # the dimension in which they lie
        # The distance among unit vectors. Parameters of length 0 cannot be separated at all.
        least = self._separation / norm if norm else np.inf
        points = separated_points(rng, count, span, least)
        if points is None:
            name = "k" if self.problem.k else "d"
            widest = norm * widest_separation(count, span)
            raise ValueError(
                f"found no {count} parameters of length {norm:g} in {name}={span} whose least "
                f"distance is separation={self._separation:g} (none exceeds {widest:.3g}); "
                f"change separation, n_clusters, {name} or theta_norm"
            )
        return scatter(rng, norm * points, self.problem.d)


def _clusters_in(thetas: Floats, cluster_sizes: Sequence[int] | None) -> tuple[Floats, list[int]]:
    """Return the distinct rows and how often each occurs, which `cluster_sizes` must agree with."""
    parameters, sizes = np.unique(thetas, axis=0, return_counts=True)
    if cluster_sizes is not None and sorted(np.ravel(cluster_sizes)) != sorted(sizes):
        raise ValueError(f"cluster_sizes={cluster_sizes} conflicts with thetas, which has {sizes}")
    return parameters, sizes.tolist()


def _least_distance(points: Floats) -> float:
    distances, _ = KDTree(points).query(points, k=2)  # The nearest to each point is itself.
    least: float = distances[:, 1].min()
    return least


def _checked_sizes(
    given: Sequence[int], n_users: int | None, n_clusters: int | None, source: str
) -> list[int]:
    """Return the clusters' sizes that the argument `source` gave, if the counts agree with them."""
    listed = checks.array(source, given, (None,)).tolist()
    sizes = [checks.integer(f"each of {source}", size) for size in listed]
    n_users = checks.implied("n_users", n_users, sum(sizes), source)
    checks.integer("n_users", n_users, high=_MAX_USERS)
    checks.implied("n_clusters", n_clusters, len(sizes), source)
    return sizes


def _even_sizes(n_users: int | None, n_clusters: int | None) -> list[int]:
    """Return sizes that differ by at most one user, the larger ones first."""
    if n_users is None:
        n_users = _DEFAULT_USERS
    n_users = checks.integer("n_users", n_users, high=_MAX_USERS)
    if n_clusters is None:
        n_clusters = min(_DEFAULT_CLUSTERS, n_users)
    n_clusters = checks.integer(f"n_clusters, with n_users={n_users},", n_clusters, high=n_users)
    size, n_larger = divmod(n_users, n_clusters)
    return [size + 1] * n_larger + [size] * (n_clusters - n_larger)
