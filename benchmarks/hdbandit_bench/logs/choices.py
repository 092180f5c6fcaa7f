"""Ask a function or an agent what it would have played in each row of a log."""

import copy
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from hdbandit_bench.logs.logged import LoggedRounds
from hdbandit_gym.action_sets.arms import MAX_ARMS
from hdbandit_gym.inputs import checks
from hdbandit_gym.support.arrays import Floats, Ints

_ROUNDING = 1e-5  # Probabilities may miss a sum of 1 by this much, as those in float32 do.


def chances_of(policy: Callable[[Any], Any], contexts: Sequence[Any], log: LoggedRounds) -> Floats:
    """Return the probability with which a function plays each arm, of shape (n, n_arms).

    Parameters
    ----------
    policy : callable
        It takes a context, and returns an arm or each arm's probability.
    contexts : sequence
        The log's contexts, as the function takes them.
    log : LoggedRounds
        It has the arms that were played, of which the function must know.
    """
    name = "what policy returns"
    answers = checks.array(name, [policy(context) for context in contexts])
    has_rows = log.contexts.ndim == 3
    fewest_arms = log.contexts.shape[1] if has_rows else int(log.arms.max()) + 1
    most_arms = fewest_arms if has_rows else MAX_ARMS

    if answers.ndim == 1:
        is_valid = np.isin(answers, np.arange(most_arms))
    elif answers.ndim == 2 and fewest_arms <= answers.shape[1] <= most_arms:
        is_valid = (answers >= 0).all(axis=1) & (np.abs(answers.sum(axis=1) - 1) < _ROUNDING)
    else:
        is_valid = np.zeros(len(answers), bool)
    if not is_valid.all():
        row = is_valid.argmin()
        raise ValueError(
            f"{name} must be an arm, or a probability for each of the {fewest_arms} arms with a "
            f"sum of 1, got {checks.brief(answers[row].tolist())} for row {row}"
        )

    if answers.ndim == 1:
        return one_hot(answers.astype(int), max(fewest_arms, int(answers.max()) + 1))
    chances: Floats = answers / answers.sum(axis=1, keepdims=True)
    return chances


def replayed(
    agent: Any, contexts: Sequence[Any], log: LoggedRounds, rng: np.random.Generator
) -> Ints:
    """Play a copy of an agent through a log in random order, and return its arm in each row.

    It learns from a row only if it has chosen the logged arm, and then with a chance that makes up
    for the propensity. So it sees what it would see live (Li, Chu, Langford and Wang, Unbiased
    Offline Evaluation of Contextual-Bandit-Based News Article Recommendation Algorithms, 2011).

    Parameters
    ----------
    agent : ContextualAgent
        It is not changed.
    contexts : sequence
        The log's contexts, as the agent takes them.
    log : LoggedRounds
        The rounds.
    rng : numpy.random.Generator
        It orders the rows, and thins them.
    """
    agent = copy.deepcopy(agent)
    is_kept = rng.random(len(contexts)) * log.propensities <= log.propensities.min()
    chosen = np.zeros(len(contexts), int)
    for row in rng.permutation(len(contexts)):
        agent.skip_all()
        chosen[row] = agent.act(contexts[row])
        if is_kept[row] and chosen[row] == log.arms[row]:
            agent.update(log.arms[row], log.rewards[row])
    return chosen


def one_hot(arms: Ints, n_arms: int) -> Floats:
    """Return the probabilities of choices that are certain, of shape (n, n_arms).

    Parameters
    ----------
    arms : ndarray of int, of shape (n,)
        The arm of each row.
    n_arms : int
        The number of arms.
    """
    checks.size(f"{len(arms):,} rows with {n_arms:,} arms", len(arms) * n_arms, "take fewer rows")
    chances: Floats = (arms[:, None] == np.arange(n_arms)).astype(float)
    return chances
