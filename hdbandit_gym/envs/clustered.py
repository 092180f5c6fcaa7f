"""HDBandit-Clustered-v0."""

from collections.abc import Callable, Sequence
from typing import Unpack

import numpy as np
from numpy.typing import ArrayLike
from scipy.spatial import KDTree

from hdbandit_gym.action_sets import ActionSet, Ellipsoid, Sphere
from hdbandit_gym.envs import linear
from hdbandit_gym.envs.base import Common, SyntheticEnv, action_set_rng, refuse_resampling
from hdbandit_gym.inputs import checks
from hdbandit_gym.rewards.linear import ClusteredInstance
from hdbandit_gym.rewards.separation import separated_points, widest_separation
from hdbandit_gym.support.arrays import Floats

MAX_USERS = 20_000
MAX_DRAWN_CLUSTERS = 1_000

_ACTION_SETS: dict[str, Callable[[np.random.Generator, int], ActionSet]] = {
    "sphere": lambda _, d: Sphere(d),
    "ellipsoid": lambda rng, d: Ellipsoid(linear.random_matrix(rng, d)),
    "lch": linear.random_union,
}


class ClusteredEnv(SyntheticEnv):
    """Many users, each with a linear bandit. The users of a cluster share their θ.

    An action has a row for each user, the observation holds each user's last reward, and the
    reward and the regret are means over users. Unless `thetas` or `cluster_sizes` implies them,
    d is 5, and 50 users fall evenly into 5 clusters, whose parameters have length 1 and a least
    distance of `separation`, or 1. With `k`, they all lie on the same k random coordinates.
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
        self._thetas = None
        if thetas is not None:
            self._thetas = checks.array("thetas", thetas, (None, None))
            refuse_resampling(common, "thetas")
            distinct, sizes = np.unique(self._thetas, axis=0, return_counts=True)
            if cluster_sizes is not None and sorted(np.ravel(cluster_sizes)) != sorted(sizes):
                raise ValueError(
                    f"cluster_sizes={cluster_sizes} conflicts with thetas, which has {sizes}"
                )
            d = checks.implied("d", d, distinct.shape[1], "thetas")
            longest = float(np.linalg.norm(distinct, axis=1).max())
            theta_norm = checks.implied("theta_norm", theta_norm, longest, "thetas")
            if separation is not None and len(distinct) > 1:
                least = KDTree(distinct).query(distinct, k=2)[0][:, 1].min()
                checks.implied("separation", separation, least, "thetas")
            self._sizes = _sizes(n_users, n_clusters, sizes.tolist(), "thetas")
        else:
            self._sizes = _sizes(n_users, n_clusters, cluster_sizes, "cluster_sizes")
            checks.integer("n_clusters", len(self._sizes), high=MAX_DRAWN_CLUSTERS)

        self._theta_norm, bound = linear.norm_and_bound(theta_norm, norm_bound)
        self._separation = checks.real(
            "separation", 1.0 if separation is None else separation, above=0
        )
        build_set = _ACTION_SETS[checks.choice("action_set", action_set, _ACTION_SETS)]
        d, users = linear.dimension(d), sum(self._sizes)
        checks.size(f"n_users={users} with d={d}", users * d, "lower either")
        facts = {
            "structure": "linear",
            "n_users": users,
            "k": linear.sparsity(k, d, "thetas", self._thetas),
            "norm_bound": bound,
            "noise_std": noise_std,
        }
        super().__init__(build_set(action_set_rng(common), d), facts, **common)

    def draw_instance(self, rng: np.random.Generator) -> ClusteredInstance:
        thetas = self._thetas
        if thetas is None:
            thetas = rng.permutation(np.repeat(self._draw_parameters(rng), self._sizes, axis=0))
        return ClusteredInstance.on(self.problem.action_set, thetas)

    def _draw_parameters(self, rng: np.random.Generator) -> Floats:
        count, norm = len(self._sizes), self._theta_norm
        name, span = ("k", self.problem.k) if self.problem.k else ("d", self.problem.d)
        points = separated_points(rng, count, span, self._separation / norm if norm else np.inf)
        if points is None:
            widest = norm * widest_separation(count, span)
            raise ValueError(
                f"found no {count} parameters of length {norm:g} in {name}={span} whose least "
                f"distance is separation={self._separation:g} (none exceeds {widest:.3g}); "
                f"change separation, n_clusters, {name} or theta_norm"
            )
        return linear.scatter(rng, norm * points, self.problem.d)


def _sizes(
    n_users: int | None, n_clusters: int | None, given: Sequence[int] | None, source: str
) -> list[int]:
    if given is not None:
        listed = checks.array(source, given, (None,)).tolist()
        sizes = [checks.integer(f"each of {source}", size) for size in listed]
        checks.integer(
            "n_users", checks.implied("n_users", n_users, sum(sizes), source), high=MAX_USERS
        )
        checks.implied("n_clusters", n_clusters, len(sizes), source)
        return sizes
    users = checks.integer("n_users", 50 if n_users is None else n_users, high=MAX_USERS)
    clusters = min(5, users) if n_clusters is None else n_clusters
    clusters = checks.integer(f"n_clusters, with n_users={users},", clusters, high=users)
    return [users // clusters + (i < users % clusters) for i in range(clusters)]
