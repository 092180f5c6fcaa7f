"""What a `Trace` measures besides regret. Any agent that shows an attribute gets its measure."""

import math
from typing import Any

import numpy as np

from hdbandit_agents.linear.base import LinearAgent
from hdbandit_gym.support.arrays import Floats, Ints

TITLES = {
    "lambda_min": "λ_min of the Gram matrix",
    "estimation_error": "‖θ̂ − θ‖₂",
    "error_bound": "Bound on ‖θ̂ − θ‖₂",
    "norm_estimate": "Estimate of ‖θ‖₂",
    "cluster_agreement": "Agreement with the true clusters",
    "subspace_error": "Subspace error ‖AᵀA − ÂᵀÂ‖_F",
}


def diagnose(agent: Any, instance: Any) -> dict[str, float]:
    """The measures that apply. One that the agent cannot give yet is NaN."""
    found = {}
    if hasattr(instance, "theta"):
        if (gram := getattr(agent, "gram", None)) is not None:
            found["lambda_min"] = least_eigenvalue(gram)
        if (estimate := getattr(agent, "theta_hat", None)) is not None:
            found["estimation_error"] = math.dist(estimate, instance.theta)
        if isinstance(agent, LinearAgent):
            found["error_bound"] = agent.error_bound()
        if hasattr(agent, "norm_estimates"):
            found["norm_estimate"] = agent.norm_estimates[-1]
    if hasattr(instance, "labels") and hasattr(agent, "labels"):
        found["cluster_agreement"] = cluster_agreement(agent.labels, instance.labels)
    if hasattr(instance, "A") and hasattr(agent, "subspace"):
        found["subspace_error"] = subspace_error(agent.subspace, instance.A)
    return found


def least_eigenvalue(gram: Floats) -> float:
    """λ_min, and exactly 0 for a matrix that is singular up to rounding."""
    least, largest = np.linalg.eigvalsh(gram)[[0, -1]]
    return float(least) if least > 1e-14 * largest else 0.0


def subspace_error(estimate: Floats | None, truth: Floats) -> float:
    """‖AᵀA − ÂᵀÂ‖_F for matrices with orthonormal rows, without forming a d × d matrix."""
    if estimate is None:
        return math.nan
    overlap = estimate @ truth.T
    missed, spurious = truth - overlap.T @ estimate, estimate - overlap @ truth
    return math.hypot(np.linalg.norm(missed), np.linalg.norm(spurious))


def cluster_agreement(labels: Ints | None, truth: Ints) -> float:
    """The adjusted Rand index: 1 for the same partition, and about 0 for an unrelated one."""
    if labels is None:
        return math.nan

    def pairs_within(*partitions: Ints) -> int:
        sizes = np.unique(np.column_stack(partitions), axis=0, return_counts=True)[1]
        return int(sizes @ (sizes - 1)) // 2

    ours, theirs, both = pairs_within(labels), pairs_within(truth), pairs_within(labels, truth)
    if ours == theirs == both:
        return 1.0
    chance = ours * theirs / math.comb(len(truth), 2)
    return (both - chance) / ((ours + theirs) / 2 - chance)
