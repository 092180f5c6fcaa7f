"""Two ways to partition users: by a threshold on distances, and by their confidence sets.

A partition is an array of labels, one for each user, numbered from 0 in order of first appearance.
"""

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

_BLOCK = 256  # the rows whose distances are held at once, as the graph may be dense
_NEIGHBORS = 8  # A group is tested against only so many others, the nearest.
_PASSES = 2  # of merging and then reassigning
_LEAST_EIGENVALUE = 1e-13  # of the largest. Rounding may outweigh a flat prior.
_MAX_EXPONENT = 600  # exp(−600) is still far from underflow.


def edge_cluster(estimates: ArrayLike, threshold: float) -> Ints:
    """Join the rows that lie within a distance of each other, and label the connected components.

    This is EDGE-CLUSTER, which is single linkage. It recovers the true clusters if every estimate
    is within half the threshold of its θ, and different θ lie more than twice the threshold apart.

    Parameters
    ----------
    estimates : array_like of shape (n_users, d)
        An estimate of each user's θ.
    threshold : float
        The largest Euclidean distance at which two rows are joined. It may be infinite.

    Returns
    -------
    ndarray of int, of shape (n_users,)
        Each row's cluster, numbered from 0 in order of first appearance.

    References
    ----------
    Banerjee, Ghosh, Ray Chowdhury and Gopalan, Exploration in Linear Bandits with Rich Action Sets
    and its Implications for Inference, AISTATS 2023, Algorithm 2, lines 5 to 8.

    Examples
    --------
    The points at 0 and 2 are too far apart for an edge, but the one at 1 links them.

    >>> from hdbandit_agents import edge_cluster
    >>> edge_cluster([[5.0], [0.0], [1.0], [2.0]], threshold=1.0).tolist()
    [0, 1, 1, 1]
    """
    points = checks.array("estimates", estimates, (None, None))
    if threshold != math.inf:
        threshold = checks.real("threshold", threshold, at_least=0)
    labels = np.arange(len(points))
    for start in range(0, len(points), _BLOCK):
        distances = cdist(points[start : start + _BLOCK], points)
        rows, columns = np.nonzero(distances <= threshold)
        # The edges join the components so far.
        joined = components(len(points), labels[start + rows], labels[columns])
        labels = joined[labels]
    return label_by_first_appearance(labels)


def components(n_nodes: int, first: Ints, second: Ints) -> Ints:
    """Label the connected components of an undirected graph.

    Parameters
    ----------
    n_nodes : int
        The number of nodes.
    first, second : ndarray of int
        The two ends of each edge.
    """
    graph = coo_array((np.ones(len(first), bool), (first, second)), shape=(n_nodes, n_nodes))
    labels: Ints = connected_components(graph, directed=False)[1]
    return labels


def lemma_threshold(
    rounds: int, d: int, gamma: float, delta: float = 0.05, noise_std: float = 1.0
) -> float:
    """Return the threshold η of Lemma 3.4 in Banerjee et al. (AISTATS 2023).

    The lemma prints log(d/δ) where its own 2η and its proof have the square root, as here.

    Parameters
    ----------
    rounds : int
        n, the rounds that each user has played.
    d : int
        The dimension of θ.
    gamma : float
        γ, such that λ_min ≥ (γ/2)√(n log(d/δ)). For 0 or less, η is infinite.
    delta : float, default 0.05
        The δ of one user's bound.
    noise_std : float, default 1.0
        σ, by which η is scaled. The lemma has 1.
    """
    if gamma <= 0:
        return math.inf
    ratio = 2 * d * math.log(rounds / delta) / (gamma * math.sqrt(math.log(d / delta)))
    return 4 * noise_std * math.sqrt(ratio / math.sqrt(rounds))


def undisputed(labels: Ints, alike: Ints) -> Ints:
    """Keep each cluster that a second partition does not split, and leave other users on their own.

    Parameters
    ----------
    labels : ndarray of int, of shape (n_users,)
        The clusters.
    alike : ndarray of int, of shape (n_users,)
        The second partition.
    """
    combinations = np.unique(np.column_stack([labels, alike]), axis=0)
    parts_of_cluster = np.bincount(combinations[:, 0])
    unused_labels = len(labels) + np.arange(len(labels))
    kept = np.where(parts_of_cluster[labels] == 1, labels, unused_labels)
    return label_by_first_appearance(kept)


def pooled(users: Evidence, labels: Ints) -> Evidence:
    """Return a stack with the summed evidence of each cluster.

    Parameters
    ----------
    users : Evidence
        A stack with a row for each user.
    labels : ndarray of int, of shape (n_users,)
        The cluster of each user.
    """
    n_clusters = labels.max() + 1
    d = users.moment.shape[1]
    totals = Evidence(gram=np.zeros((n_clusters, d, d)), moment=np.zeros((n_clusters, d)))
    np.add.at(totals.gram, labels, users.gram)
    np.add.at(totals.moment, labels, users.moment)
    return totals


def unstack(stacked: Evidence) -> list[Evidence]:
    """Return a view of each row of a stack.

    Parameters
    ----------
    stacked : Evidence
        A stack with a row for each user or cluster.
    """
    rows = zip(stacked.gram, stacked.moment, strict=True)
    return [Evidence(gram, moment) for gram, moment in rows]


def estimates_and_covariances(stacked: Evidence, regularization: Floats) -> tuple[Floats, Floats]:
    """Solve a ridge regression for each row of a stack.

    Parameters
    ----------
    stacked : Evidence
        A stack of n rows, whose coordinates are of similar size.
    regularization : ndarray of shape (d,)
        The diagonal of Λ.

    Returns
    -------
    estimates : ndarray of shape (n, d)
        Each θ̂.
    covariances : ndarray of shape (n, d, d)
        Each V⁻¹, the covariance in units of σ².
    """
    values, vectors = np.linalg.eigh(stacked.regularized_gram(regularization))
    values = np.maximum(values, _LEAST_EIGENVALUE * values[:, -1:])
    covariances = (vectors / values[:, None]) @ vectors.transpose(0, 2, 1)
    estimates = np.einsum("nij,nj->ni", covariances, stacked.moment)
    return estimates, covariances


def confidence_cluster(users: Evidence, delta: float, regularization: Floats) -> Ints:
    """Merge groups for as long as their estimates differ by no more than noise explains.

    This is a heuristic: the χ² test is exact for fixed actions, and bandits choose theirs.

    Parameters
    ----------
    users : Evidence
        A stack with a row for each user, whose rewards are in units of the noise.
    delta : float
        The chance, shared among all tests, of telling apart two groups that have one θ.
    regularization : ndarray of shape (d,)
        The diagonal of Λ.
    """
    labels = np.arange(len(users.moment))
    for _ in range(_PASSES):
        while len(pairs := _alike_pairs(users, labels, delta, regularization)):
            labels = _merge_disjoint(pairs, labels)
        labels = _reassign(users, labels, regularization)
    return labels


def _alike_pairs(users: Evidence, labels: Ints, delta: float, regularization: Floats) -> Ints:
    """Return the pairs of neighboring groups that pass the test, the most alike first."""
    estimates, covariances = estimates_and_covariances(pooled(users, labels), regularization)
    pairs = _neighboring_pairs(estimates)
    first, second = pairs.T

    differences = estimates[first] - estimates[second]
    solved = np.linalg.solve(covariances[first] + covariances[second], differences[..., None])
    statistics = np.sum(differences * solved[..., 0], axis=1)

    sizes = np.bincount(labels)
    n_tests = math.comb(len(labels) + 1, 2)
    d = estimates.shape[1]
    passes = statistics <= _critical_values(sizes[first], sizes[second], d, delta / n_tests)
    alike: Ints = pairs[passes][np.argsort(statistics[passes])]
    return alike


def _neighboring_pairs(points: Floats) -> Ints:
    """Return each pair (i, j) with i < j of which one is among the other's nearest neighbors."""
    count = len(points)
    n_nearest = min(count, _NEIGHBORS + 1)  # A point's nearest is the point itself.
    _, nearest = KDTree(points).query(points, k=range(1, n_nearest + 1))
    pairs = np.column_stack([np.arange(count).repeat(n_nearest), nearest.ravel()])
    distinct = pairs[pairs[:, 0] != pairs[:, 1]]
    return np.unique(np.sort(distinct), axis=0)


def _critical_values(left: Ints, right: Ints, d: int, delta: float) -> Floats:
    """Return the χ² quantile at δ over the number of ways to split two groups of these sizes.

    The groups were formed by looking at the data. Without that correction, the two halves of one
    true cluster would look different.
    """
    log_splits = gammaln(left + right + 1) - gammaln(left + 1) - gammaln(right + 1)
    minus_log_level = log_splits - math.log(delta)
    # Far out in the tail, the quantile grows by 2 for each factor of e in the level.
    representable = np.minimum(minus_log_level, _MAX_EXPONENT)
    quantiles: Floats = chdtri(d, np.exp(-representable)) + 2 * (minus_log_level - representable)
    return quantiles


def _merge_disjoint(pairs: Ints, labels: Ints) -> Ints:
    """Merge each pair of groups in turn, unless one of the two has just been merged."""
    new_label = np.arange(labels.max() + 1)
    merged: set[int] = set()
    for first, second in pairs.tolist():
        if first not in merged and second not in merged:
            new_label[second] = first
            merged |= {first, second}
    return label_by_first_appearance(new_label[labels])


def _reassign(users: Evidence, labels: Ints, regularization: Floats) -> Ints:
    """Move each user to the cluster that fits its data best, which undoes unlucky early merges."""
    centers, _ = estimates_and_covariances(pooled(users, labels), regularization)
    best_fits = []
    for gram, moment in unstack(users):
        # Up to a constant, this is the user's sum of squared residuals under each center.
        misfits = np.sum((centers @ gram - 2 * moment) * centers, axis=1)
        best_fits.append(misfits.argmin())
    return label_by_first_appearance(best_fits)
