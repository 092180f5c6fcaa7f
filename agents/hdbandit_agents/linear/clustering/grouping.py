"""Two ways to partition users: by a threshold on distances, and by their confidence sets."""

import math

import numpy as np
from numpy.typing import ArrayLike
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components
from scipy.spatial import KDTree
from scipy.spatial.distance import cdist
from scipy.special import chdtri, gammaln

from hdbandit_agents.models.ridge import Evidence
from hdbandit_gym.inputs import checks
from hdbandit_gym.support.arrays import Floats, Ints
from hdbandit_gym.support.labels import label_by_first_appearance

_BLOCK = 256
_NEIGHBORS = 8


def edge_cluster(estimates: ArrayLike, threshold: float) -> Ints:
    """EDGE-CLUSTER: join rows within `threshold` of each other, and label the components."""
    points = checks.array("estimates", estimates, (None, None))
    if threshold != math.inf:
        threshold = checks.real("threshold", threshold, at_least=0)
    count = len(points)
    labels = np.arange(count)
    for start in range(0, count, _BLOCK):  # A block of rows at a time: the graph may be dense.
        rows, columns = np.nonzero(cdist(points[start : start + _BLOCK], points) <= threshold)
        edges = np.ones(len(rows), bool), (labels[start + rows], labels[columns])
        labels = connected_components(coo_array(edges, (count, count)), directed=False)[1][labels]
    return label_by_first_appearance(labels)


def lemma_threshold(
    rounds: int, d: int, gamma: float, delta: float = 0.05, noise_std: float = 1.0
) -> float:
    """η of Lemma 3.4, for λ_min ≥ γ√n. The δ is that of one user's bound.

    The lemma prints log(d/δ) where its own 2η and its proof have the square root, as here.
    """
    if gamma <= 0:
        return math.inf
    ratio = 2 * d * math.log(rounds / delta) / (gamma * math.sqrt(math.log(d / delta)))
    return 4 * noise_std * math.sqrt(ratio / math.sqrt(rounds))


def undisputed(labels: Ints, alike: Ints) -> Ints:
    """Keep each cluster whose users are all `alike`, and leave the others' users on their own."""
    parts = np.bincount(np.unique(np.column_stack([labels, alike]), axis=0)[:, 0])
    alone = len(labels) + np.arange(len(labels))
    return label_by_first_appearance(np.where(parts[labels] == 1, labels, alone))


def pooled(users: Evidence, labels: Ints) -> Evidence:
    """The summed evidence of each cluster, as a stack."""
    totals = Evidence(*(np.zeros((labels.max() + 1, *field.shape[1:])) for field in users))
    for total, field in zip(totals, users, strict=True):
        np.add.at(total, labels, field)
    return totals


def estimates_and_covariances(stacked: Evidence, regularization: Floats) -> tuple[Floats, Floats]:
    values, vectors = np.linalg.eigh(stacked.design(regularization))
    values = np.maximum(values, 1e-13 * values[:, -1:])  # Rounding may outweigh a flat prior.
    covariances = vectors / values[:, None] @ vectors.transpose(0, 2, 1)
    return np.einsum("nij,nj->ni", covariances, stacked.moment), covariances


def confidence_cluster(
    users: Evidence, noise_std: float, delta: float, regularization: Floats
) -> Ints:
    """Merge groups for as long as their estimates differ by no more than noise explains.

    This is a heuristic: the test is exact for fixed actions, and bandits choose theirs.
    """
    labels = np.arange(len(users.moment))
    for _ in range(2):
        while (merged := _merge_pairs(users, labels, noise_std, delta, regularization)) is not None:
            labels = merged
        labels = _reassign(users, labels, regularization)
    return labels


def _merge_pairs(
    users: Evidence, labels: Ints, noise_std: float, delta: float, regularization: Floats
) -> Ints | None:
    """Merge disjoint pairs of neighboring groups, the most alike first. None if no pair passes."""
    estimates, covariances = estimates_and_covariances(pooled(users, labels), regularization)
    count, d = estimates.shape
    _, neighbors = KDTree(estimates).query(estimates, range(1, min(count, _NEIGHBORS + 1) + 1))
    pairs = np.column_stack([np.arange(count).repeat(neighbors.shape[1]), neighbors.ravel()])
    first, second = np.unique(np.sort(pairs[pairs[:, 0] != pairs[:, 1]]), axis=0).T

    difference = estimates[first] - estimates[second]
    scaled = np.linalg.solve(covariances[first] + covariances[second], difference[..., None])
    statistic = np.sum(difference * scaled[..., 0], axis=1) / noise_std**2
    sizes = np.bincount(labels)
    alike = statistic <= _limit(
        sizes[first], sizes[second], d, delta / math.comb(len(labels) + 1, 2)
    )
    if not alike.any():
        return None

    target, taken = np.arange(count), set[int]()
    for a, b in np.column_stack([first, second])[alike][np.argsort(statistic[alike])].tolist():
        if a not in taken and b not in taken:
            target[b] = a
            taken |= {a, b}
    return label_by_first_appearance(target[labels])


def _limit(left: Ints, right: Ints, d: int, delta: float) -> Floats:
    """The χ² quantile at δ over the number of ways to split the two groups' users.

    The groups were formed by looking at the data. Without that correction, the two halves of one
    true cluster would look different.
    """
    surprise = gammaln(left + right + 1) - gammaln(left + 1) - gammaln(right + 1) - math.log(delta)
    representable = np.minimum(surprise, 600)
    limit: Floats = chdtri(d, np.exp(-representable)) + 2 * (surprise - representable)
    return limit


def _reassign(users: Evidence, labels: Ints, regularization: Floats) -> Ints:
    """Move each user to the cluster that fits its data best, which undoes unlucky early merges."""
    centers, _ = estimates_and_covariances(pooled(users, labels), regularization)
    best_fits = [
        np.sum((centers @ gram - 2 * moment) * centers, axis=1).argmin()
        for gram, moment in zip(*users, strict=True)
    ]
    return label_by_first_appearance(best_fits)
