"""What a `Trace` measures besides regret. Any agent that shows an attribute gets its measure."""

import math
from collections import Counter
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from hdbandit_bench.play.recommendations import Recommender
from hdbandit_bench.play.supports import coordinates, true_support
from hdbandit_gym.envs.function import FunctionInstance
from hdbandit_gym.inputs import checks
from hdbandit_gym.support.arrays import Floats, Ints

_SINGULAR_RATIO = 1e-14  # An eigenvalue below this share of the largest is rounding error.
_RESERVED_COLUMNS = (
    "env",
    "task",
    "agent",
    "seed",
    "round",
    "cumulative_regret",
    "cumulative_reward",
)


class _Supports(NamedTuple):
    """The coordinates that an agent believes to matter, and those that do."""

    believed: Ints
    true: Ints


@dataclass(frozen=True)
class Checkpoint:
    """A moment of an episode, as the function of a `Diagnostic` gets it. That must change nothing.

    Attributes
    ----------
    agent : object
        The agent that is playing. If it only hands its calls on, this is its `delegate`.
    instance : object
        The environment's hidden truth, or None if it shows none.
    round : int
        How many rounds have been played.
    last : bool
        Whether the episode is over. A costly measure may wait for that.
    regret_against : str
        What the environment measures regret against. It is "optimum" where that is known.
    recommender : Recommender or None
        Supplies `recommendation`.
    """

    agent: Any
    instance: Any
    round: int = 0
    last: bool = True
    regret_against: str = "optimum"
    recommender: Recommender | None = None

    @cached_property
    def recommendation(self) -> Floats | None:
        """The agent's recommendation, as the environment would play it, or None if it gives none.

        Unlike a call of `agent.recommend()`, reading this cannot change the run.
        """
        if self.recommender is None:
            return None
        return self.recommender.recommendation(self.round, self.last)

    @cached_property
    def _supports(self) -> _Supports | None:
        if self.recommender is None:
            return None
        active = getattr(self.agent, "active", None)
        if active is None:
            return None
        d = self.recommender.problem.d
        truth = true_support(self.instance, d)
        if truth is None:
            return None
        return _Supports(believed=coordinates("the agent's active", active, d), true=truth)


class Diagnostic(NamedTuple):
    """A number that is measured at each checkpoint of an episode.

    Pass it to `rollout` to measure it once, or to `add_diagnostic` to measure it in every run. It
    then becomes a column of the results, and a plot in the report.

    Attributes
    ----------
    column : str
        Its name in `Trace.diagnostics` and in the results.
    title : str
        Its name in figures.
    measure : callable
        Gets a `Checkpoint`, and must change nothing. It returns a number, or None where the
        diagnostic does not apply, or NaN where it has no value yet.

    Notes
    -----
    The built-in diagnostics go by what an agent shows, whatever its class:

    | Column | The agent shows | The instance has |
    |---|---|---|
    | `simple_regret` | `recommend()` | `mean_reward(x)` and `optimal_value` |
    | `recommended_reward`, at the end | `recommend()` | `mean_reward(x)`, and no known optimum |
    | `lambda_min` | `lambda_min` or `gram` | `theta` |
    | `estimation_error` | `theta_hat` | `theta` |
    | `error_bound` | `error_bound()` | `theta` |
    | `norm_estimate` | `norm_estimates` | `theta` |
    | `false_positives`, `false_negatives` | `active` | `active`, `theta`, `thetas` or `A` |
    | `cluster_agreement` | `labels` | `labels` |
    | `subspace_error` | `subspace` | `A` |

    Against an adversary, simple regret is what the recommendation would have lost in the round just
    played. The Function environment has neither of the first two, as only rounds call its function.

    Examples
    --------
    >>> import gymnasium as gym
    >>> from hdbandit_agents import LinTS
    >>> from hdbandit_bench import Diagnostic, rollout
    >>> def alignment(at):
    ...     return at.recommendation @ at.instance.theta
    >>> cosine = Diagnostic("cosine", "Cosine of the recommendation with θ", alignment)
    >>> env = gym.make("HDBandit-LinearSphere-v0", d=5, horizon=2000)
    >>> trace = rollout(env, LinTS(env.unwrapped.problem, seed=0), diagnostics=[cosine])
    >>> print(trace.diagnostics["cosine"][-1].round(1))
    1.0
    """

    column: str
    title: str
    measure: Callable[[Checkpoint], float | None]


DIAGNOSTICS: dict[str, Diagnostic] = {}
"""Every diagnostic, by its column. `add_diagnostic` adds to it."""


def add_diagnostic(diagnostic: Diagnostic) -> None:
    """Measure a diagnostic in every later rollout, with those of `compare` and `run_suite`.

    Parameters
    ----------
    diagnostic : Diagnostic
        It takes the place of any other with its column. That must be a Python identifier, and none
        of the columns that every trace has, such as `round`.
    """
    if not (isinstance(diagnostic, Diagnostic) and callable(diagnostic.measure)):
        raise ValueError(
            "diagnostic must be a Diagnostic(column, title, measure) whose measure is callable, "
            f"got {checks.brief(diagnostic)}"
        )
    column = diagnostic.column
    is_a_name = isinstance(column, str) and column.isidentifier()
    if not is_a_name or column in _RESERVED_COLUMNS:
        reserved = ", ".join(_RESERVED_COLUMNS)
        raise ValueError(
            f"column must be a name such as 'step_size', and none of {reserved}; "
            f"got {checks.brief(column)}"
        )
    DIAGNOSTICS[column] = diagnostic


def measure(at: Checkpoint, diagnostics: Iterable[Diagnostic]) -> dict[str, float]:
    """Return the value of each diagnostic that applies, by its column.

    Parameters
    ----------
    at : Checkpoint
        The moment to measure.
    diagnostics : iterable of Diagnostic
        What to measure.
    """
    values = {diagnostic.column: diagnostic.measure(at) for diagnostic in diagnostics}
    return {column: float(value) for column, value in values.items() if value is not None}


# The recommendation


def _simple_regret(at: Checkpoint) -> float | None:
    instance = at.instance
    if at.regret_against != "optimum" or getattr(instance, "optimal_value", None) is None:
        return None
    if not _has_mean_reward(instance) or at.recommendation is None:
        return None
    is_adversarial = at.recommender is not None and at.recommender.problem.adversarial
    changes = is_adversarial or _has_stretches(instance)
    if changes and hasattr(instance, "reward"):
        t = at.round - 1  # Rewards change, so this is the regret in the round just played.
        return float(instance.reward.best(t) - instance.mean_reward(at.recommendation, t))
    return float(instance.optimal_value - instance.mean_reward(at.recommendation))


def _recommended_reward(at: Checkpoint) -> float | None:
    # Where the optimum is unknown a mean reward costs many rounds, so it waits for the end.
    if at.regret_against == "optimum" or not at.last:
        return None
    if not _has_mean_reward(at.instance) or at.recommendation is None:
        return None
    mean_reward: float = at.instance.mean_reward(at.recommendation)
    return mean_reward


def _has_stretches(instance: Any) -> bool:
    """Whether it plays one hidden truth after another, as that of LowRankSwitching does."""
    return hasattr(instance, "stretches") and hasattr(instance, "at")


def _has_mean_reward(instance: Any) -> bool:
    # A user's function may be noisy, costly or stateful, so only a round ever calls it.
    return hasattr(instance, "mean_reward") and not isinstance(instance, FunctionInstance)


# The estimate of a linear reward


def _shown_if_linear(at: Checkpoint, name: str) -> Any:
    """Return the agent's attribute of that name. It is None unless the instance has a θ."""
    if not hasattr(at.instance, "theta"):
        return None
    return getattr(at.agent, name, None)


def _lambda_min(at: Checkpoint) -> float | None:
    # An agent that has the eigenvalues anyway saves a decomposition by showing this.
    shown = _shown_if_linear(at, "lambda_min")
    if shown is not None:
        return float(shown)
    gram = _shown_if_linear(at, "gram")
    if gram is None:
        return None
    eigenvalues = np.linalg.eigvalsh(gram)  # in ascending order
    if eigenvalues[0] > _SINGULAR_RATIO * eigenvalues[-1]:
        return float(eigenvalues[0])
    return 0.0


def _estimation_error(at: Checkpoint) -> float | None:
    estimate = _shown_if_linear(at, "theta_hat")
    if estimate is None:
        return None
    theta = at.instance.theta
    errors = np.ravel(estimate - theta)
    # Where an agent has an estimate of one θ for each arm, this is their root mean square.
    return math.hypot(*errors) * math.sqrt(theta.size / len(errors))


def _error_bound(at: Checkpoint) -> float | None:
    error_bound = _shown_if_linear(at, "error_bound")
    return error_bound() if callable(error_bound) else None


def _norm_estimate(at: Checkpoint) -> float | None:
    estimates = _shown_if_linear(at, "norm_estimates")
    return None if estimates is None else estimates[-1]


# The hidden structure: the support, the clusters or the subspace


def _false_positives(at: Checkpoint) -> float | None:
    supports = at._supports
    if supports is None:
        return None
    return len(np.setdiff1d(supports.believed, supports.true))


def _false_negatives(at: Checkpoint) -> float | None:
    supports = at._supports
    if supports is None:
        return None
    return len(np.setdiff1d(supports.true, supports.believed))


def _cluster_agreement(at: Checkpoint) -> float | None:
    if not (hasattr(at.instance, "labels") and hasattr(at.agent, "labels")):
        return None
    return cluster_agreement(at.agent.labels, at.instance.labels)


def cluster_agreement(labels: Ints | None, truth: Ints) -> float:
    """Return the adjusted Rand index: 1 for the same partition, and about 0 for an unrelated one.

    Parameters
    ----------
    labels : ndarray of shape (users,) or None
        The cluster of each user, as an agent believes. None gives NaN.
    truth : ndarray of shape (users,)
        The true cluster of each user. The two may number their clusters differently.
    """
    if labels is None:
        return math.nan
    believed_pairs = _pairs_together(labels)
    true_pairs = _pairs_together(truth)
    shared_pairs = _pairs_together(labels, truth)
    if believed_pairs == true_pairs == shared_pairs:
        return 1.0  # The formula may give 0 / 0 here.
    shared_by_chance = believed_pairs * true_pairs / math.comb(len(truth), 2)
    most_shared = (believed_pairs + true_pairs) / 2
    return (shared_pairs - shared_by_chance) / (most_shared - shared_by_chance)


def _pairs_together(*partitions: Ints) -> int:
    """Count the pairs of users that share a cluster in every one of these partitions."""
    sizes = Counter(zip(*(np.asarray(labels).tolist() for labels in partitions), strict=True))
    return sum(math.comb(size, 2) for size in sizes.values())


def _subspace_error(at: Checkpoint) -> float | None:
    """Return ‖AᵀA − ÂᵀÂ‖_F, without forming a d × d matrix. Both have orthonormal rows."""
    instance = at.instance
    if _has_stretches(instance):
        instance = instance.at(max(at.round - 1, 0))
    if not (hasattr(instance, "A") and hasattr(at.agent, "subspace")):
        return None
    estimate = at.agent.subspace
    truth = instance.A
    if estimate is None:
        return math.nan
    overlap = estimate @ truth.T
    missed = truth - overlap.T @ estimate  # the part of the truth outside the estimate
    spurious = estimate - overlap @ truth  # the part of the estimate outside the truth
    return math.hypot(np.linalg.norm(missed), np.linalg.norm(spurious))


for _built_in in (
    Diagnostic("simple_regret", "Simple regret", _simple_regret),
    Diagnostic("recommended_reward", "Mean reward of the recommendation", _recommended_reward),
    Diagnostic("lambda_min", "λ_min of the Gram matrix", _lambda_min),
    Diagnostic("estimation_error", "‖θ̂ − θ‖₂", _estimation_error),
    Diagnostic("error_bound", "Bound on ‖θ̂ − θ‖₂", _error_bound),
    Diagnostic("false_positives", "False positives of the support", _false_positives),
    Diagnostic("false_negatives", "False negatives of the support", _false_negatives),
    Diagnostic("norm_estimate", "Estimate of ‖θ‖₂", _norm_estimate),
    Diagnostic("cluster_agreement", "Agreement with the true clusters", _cluster_agreement),
    Diagnostic("subspace_error", "Subspace error ‖AᵀA − ÂᵀÂ‖_F", _subspace_error),
):
    add_diagnostic(_built_in)
