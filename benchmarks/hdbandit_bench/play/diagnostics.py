"""What a `Trace` measures besides regret. Any agent that shows an attribute gets its measure."""

import math
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any, NamedTuple

import numpy as np

from hdbandit_bench.play.recommendations import Recommender
from hdbandit_bench.play.supports import coordinates, true_support
from hdbandit_gym.envs.function import FunctionInstance
from hdbandit_gym.inputs import checks
from hdbandit_gym.support.arrays import Floats, Ints


@dataclass(frozen=True)
class Checkpoint:
    """What a diagnostic may look at, after `round` rounds. It must change none of it."""

    agent: Any
    instance: Any
    """The environment's hidden truth, or None if it shows none."""
    round: int = 0
    last: bool = True
    regret_against: str = "optimum"
    recommender: Recommender | None = None

    @cached_property
    def recommendation(self) -> Floats | None:
        """The agent's, as the environment would play it. None if the agent gives none."""
        return self.recommender.recommendation(self.round, self.last) if self.recommender else None

    @cached_property
    def _supports(self) -> tuple[Ints, Ints] | None:
        """The coordinates that the agent believes to matter, and those that do."""
        if self.recommender is None or (active := getattr(self.agent, "active", None)) is None:
            return None
        d = self.recommender.problem.d
        if (truth := true_support(self.instance, d)) is None:
            return None
        return coordinates("the agent's active", active, d), truth


class Diagnostic(NamedTuple):
    column: str
    """Its name in `Trace.diagnostics` and in the results."""
    title: str
    """As in figures."""
    measure: Callable[[Checkpoint], float | None]
    """None where it does not apply, and NaN where it has no value yet."""


DIAGNOSTICS: dict[str, Diagnostic] = {}
"""Every diagnostic, by its column. `add_diagnostic` adds to it."""
_TRACE_COLUMNS = "env", "task", "agent", "seed", "round", "cumulative_regret", "cumulative_reward"


def add_diagnostic(diagnostic: Diagnostic) -> None:
    """Measure this in every rollout from now on, in place of any other with its column."""
    if not (isinstance(diagnostic, Diagnostic) and callable(diagnostic.measure)):
        raise ValueError(
            "diagnostic must be a Diagnostic(column, title, measure) whose measure is callable, "
            f"got {checks.brief(diagnostic)}"
        )
    column = diagnostic.column
    if not (isinstance(column, str) and column.isidentifier()) or column in _TRACE_COLUMNS:
        raise ValueError(
            f"column must be a name such as 'step_size', and none of {', '.join(_TRACE_COLUMNS)}; "
            f"got {checks.brief(column)}"
        )
    DIAGNOSTICS[column] = diagnostic


def measure(at: Checkpoint, diagnostics: Iterable[Diagnostic]) -> dict[str, float]:
    """The value of each diagnostic that applies."""
    values = {each.column: each.measure(at) for each in diagnostics}
    return {column: float(value) for column, value in values.items() if value is not None}


def _simple_regret(at: Checkpoint) -> float | None:
    instance = at.instance
    known = at.regret_against == "optimum" and getattr(instance, "optimal_value", None) is not None
    if not (known and _has_mean_reward(instance)) or at.recommendation is None:
        return None
    if at.recommender and at.recommender.problem.adversarial and hasattr(instance, "reward"):
        t = at.round - 1  # Rewards change, so this is the regret in the round just played.
        return float(instance.reward.best(t) - instance.mean_reward(at.recommendation, t))
    return float(instance.optimal_value - instance.mean_reward(at.recommendation))


def _recommended_reward(at: Checkpoint) -> float | None:
    """Only at the end: where the optimum is unknown, a mean reward costs many rounds."""
    if not (at.last and at.regret_against != "optimum" and _has_mean_reward(at.instance)):
        return None
    return None if at.recommendation is None else at.instance.mean_reward(at.recommendation)


def _has_mean_reward(instance: Any) -> bool:
    """A user's function may be noisy, costly or stateful, so only a round ever calls it."""
    return hasattr(instance, "mean_reward") and not isinstance(instance, FunctionInstance)


def _about_theta(at: Checkpoint, name: str) -> Any:
    """What the agent shows under that name, if the reward is linear."""
    return getattr(at.agent, name, None) if hasattr(at.instance, "theta") else None


def _lambda_min(at: Checkpoint) -> float | None:
    # An agent that has the eigenvalues anyway saves a decomposition by showing this.
    if (shown := _about_theta(at, "lambda_min")) is not None:
        return float(shown)
    return None if (gram := _about_theta(at, "gram")) is None else least_eigenvalue(gram)


def _estimation_error(at: Checkpoint) -> float | None:
    estimate = _about_theta(at, "theta_hat")
    if estimate is None:
        return None
    # Where an agent has an estimate of one θ for each arm, this is their root mean square.
    errors = np.ravel(estimate - at.instance.theta)
    return math.hypot(*errors) * math.sqrt(at.instance.theta.size / len(errors))


def _support_errors(at: Checkpoint, missed: bool) -> float | None:
    if at._supports is None:
        return None
    found, truth = at._supports
    return len(np.setdiff1d(truth, found) if missed else np.setdiff1d(found, truth))


def _error_bound(at: Checkpoint) -> float | None:
    return bound() if callable(bound := _about_theta(at, "error_bound")) else None


def _norm_estimate(at: Checkpoint) -> float | None:
    return None if (estimates := _about_theta(at, "norm_estimates")) is None else estimates[-1]


def _cluster_agreement(at: Checkpoint) -> float | None:
    applies = hasattr(at.instance, "labels") and hasattr(at.agent, "labels")
    return cluster_agreement(at.agent.labels, at.instance.labels) if applies else None


def _subspace_error(at: Checkpoint) -> float | None:
    applies = hasattr(at.instance, "A") and hasattr(at.agent, "subspace")
    return subspace_error(at.agent.subspace, at.instance.A) if applies else None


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


for _built_in in (
    Diagnostic("simple_regret", "Simple regret", _simple_regret),
    Diagnostic("recommended_reward", "Mean reward of the recommendation", _recommended_reward),
    Diagnostic("lambda_min", "λ_min of the Gram matrix", _lambda_min),
    Diagnostic("estimation_error", "‖θ̂ − θ‖₂", _estimation_error),
    Diagnostic("error_bound", "Bound on ‖θ̂ − θ‖₂", _error_bound),
    Diagnostic(
        "false_positives", "False positives of the support", partial(_support_errors, missed=False)
    ),
    Diagnostic(
        "false_negatives", "False negatives of the support", partial(_support_errors, missed=True)
    ),
    Diagnostic("norm_estimate", "Estimate of ‖θ‖₂", _norm_estimate),
    Diagnostic("cluster_agreement", "Agreement with the true clusters", _cluster_agreement),
    Diagnostic("subspace_error", "Subspace error ‖AᵀA − ÂᵀÂ‖_F", _subspace_error),
):
    add_diagnostic(_built_in)
