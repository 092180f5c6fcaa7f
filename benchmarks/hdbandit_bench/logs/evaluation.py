"""Estimate a policy's mean reward from someone else's log, before it is launched."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import stdtrit

from hdbandit_bench.logs.choices import chances_of, one_hot, replayed
from hdbandit_bench.logs.doubly_robust import CONFIDENCE, Interval, doubly_robust, is_covered
from hdbandit_bench.logs.logged import LoggedRounds, has_named_rows
from hdbandit_bench.logs.reward_model import left_out_predictions
from hdbandit_gym.inputs import checks

_REPLAYS = 5  # of an agent, whose runs differ by luck in what it learns first


class LogEstimate(Interval):  # numpydoc ignore=PR01
    """What `evaluate_log` returns. It unpacks as `estimate, low, high`.

    Attributes
    ----------
    estimate : float
        The mean reward of a round.
    low, high : float
        The ends of its 95% interval. They may be infinite.
    rounds : int or None
        For an agent, the length of the live run whose mean reward this is. For a function, None.
    """

    rounds: int | None = None


def evaluate_log(
    policy: Any,
    contexts: ArrayLike,
    arms: ArrayLike,
    rewards: ArrayLike,
    propensities: ArrayLike,
    *,
    reward_range: tuple[float, float] | None = None,
    seed: int | None = 0,
) -> LogEstimate:
    """Estimate from a log what a policy would earn in a round, with a 95% interval.

    The estimate is doubly robust: a ridge model predicts the policy's rewards, and the rows that
    agree with the policy correct that, weighted by their inverse propensities. The policy must not
    have been trained on these rows.

    Parameters
    ----------
    policy : callable or agent
        A function of a context is a fixed policy. It returns an arm, or each arm's probability, as
        an agent's `recommend` and `probabilities` do. An agent itself is replayed, and learns as it
        goes. That takes five passes over the log, each by a copy.
    contexts : array_like of shape (n, d) or (n, n_arms, d)
        The features of each round, for at least ten rounds. With a data frame, the policy gets each
        row as a series, and named rows in a list reach it as they are. n · n_arms may be up to
        10⁸.
    arms : array_like of shape (n,)
        The arms that were played.
    rewards : array_like of shape (n,)
        What they paid.
    propensities : array_like of shape (n,)
        The probability with which each of those arms was chosen, from 10⁻¹² to 1.
    reward_range : (float, float), optional
        What any reward lies between. By default it is that of the agent's problem, or (0, 1) if all
        rewards are 0 or 1. A choice that the log never made may pay anything in it, so without one,
        such choices make the interval infinite. An end may be infinite too.
    seed : int or None, default 0
        Fixes the order of the rows in an agent's replays.

    Returns
    -------
    LogEstimate
        For an agent, it is the mean over a live run of `rounds` rounds. Those are n times the
        smallest propensity, as no more can be replayed without bias.

    References
    ----------
    Dudík, Langford and Li, Doubly Robust Policy Evaluation and Learning, ICML 2011.

    Examples
    --------
    The log has shown two arms at random. Visitors click on the one that suits their first feature.

    >>> import numpy as np
    >>> from hdbandit_bench import evaluate_log
    >>> rng = np.random.default_rng(0)
    >>> visitors, shown = rng.random((2000, 3)), rng.integers(2, size=2000)
    >>> clicked = shown == (visitors[:, 0] > 0.5)
    >>> def policy(visitor):  # It is right for 80% of the visitors.
    ...     return int(visitor[0] > 0.7)
    >>> estimate, low, high = evaluate_log(policy, visitors, shown, clicked, np.full(2000, 0.5))
    >>> print(low < 0.8 < high, high - low < 0.05)
    True True
    """
    is_agent = hasattr(policy, "skip_all") and hasattr(policy, "problem") and policy.problem.n_arms
    if isinstance(policy, type) or not (is_agent or callable(policy)):
        raise ValueError(
            "policy must be a function of a context, or an agent whose problem has contexts, "
            f"got {checks.brief(policy)}"
        )
    log = LoggedRounds.checked(contexts, arms, rewards, propensities)
    if is_agent and reward_range is None:
        reward_range = policy.problem.reward_range
    limits = log.reward_limits(reward_range)
    rows = _rows_as_given(contexts, log)

    if is_agent:
        return _of_an_agent(policy, rows, log, limits, np.random.default_rng(seed))
    chances = chances_of(policy, rows, log)
    predictions = left_out_predictions(log, n_arms=chances.shape[1])
    return LogEstimate(*doubly_robust(log, chances, predictions, limits))


def _rows_as_given(contexts: Any, log: LoggedRounds) -> Sequence[Any]:
    if hasattr(contexts, "iterrows"):
        return [row for _, row in contexts.astype(object).iterrows()]  # Integers stay integers.
    if has_named_rows(contexts):
        return list(contexts)
    return list(log.contexts.copy())  # A policy may write to its argument.


def _of_an_agent(
    agent: Any,
    rows: Sequence[Any],
    log: LoggedRounds,
    limits: tuple[float, float],
    rng: np.random.Generator,
) -> LogEstimate:
    """Average several replays. The interval has the log's noise, and that between the runs."""
    n_arms = agent.problem.n_arms
    if log.arms.max() >= n_arms:
        raise ValueError(f"arms must be below the agent's {n_arms}, got {log.arms.max()}")
    shape = agent.problem.context_shape
    if log.contexts.shape[1:] != shape:
        raise ValueError(
            f"contexts must each have the agent's shape {shape}, got {log.contexts.shape[1:]}"
        )
    predictions = left_out_predictions(log, n_arms)
    replays = [one_hot(replayed(agent, rows, log, rng), n_arms) for _ in range(_REPLAYS)]
    runs = [doubly_robust(log, chances, predictions, limits) for chances in replays]

    estimate, low, high = np.mean(runs, axis=0).tolist()
    if not is_covered(log, np.mean(replays, axis=0)):
        low, high = limits  # What it would have learnt from such a choice changes all later ones.
    offsets = [run.estimate - estimate for run in runs]
    standard_error = math.hypot(*offsets) / math.sqrt(_REPLAYS * (_REPLAYS - 1))
    between_runs = stdtrit(_REPLAYS - 1, (1 + CONFIDENCE) / 2) * standard_error
    result = LogEstimate(
        estimate,
        low=max(estimate - math.hypot(estimate - low, between_runs), limits[0]),
        high=min(estimate + math.hypot(high - estimate, between_runs), limits[1]),
    )
    result.rounds = max(round(len(rows) * log.propensities.min()), 1)
    return result
