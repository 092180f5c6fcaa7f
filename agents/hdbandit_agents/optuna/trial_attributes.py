"""The system attributes by which the sampler leaves notes on a trial, for any later reader."""

from typing import Any

ORDER = "hdbandit:order"
"""One more than that of any trial known to have finished before it. Clocks may go back."""
CONFIRMS = "hdbandit:confirms"
"""For a trial of an A/B test: the number of trials that had finished when the test began."""
FIXED = "hdbandit:fixed"
"""The parameters that a `PartialFixedSampler` held, which it does not record itself."""
ENQUEUED_PARAMS = "fixed_params"
"""Optuna's own attribute, for the values with which a trial was enqueued."""
MARKS_OF_THE_SAMPLER = {ORDER, "hdbandit:point"}
"""A trial with either of these was run by this sampler. Older studies have the second."""


def finishing_order(trial: Any) -> tuple[int, int]:
    """Return a key that sorts trials by when they finished, and then by number.

    Parameters
    ----------
    trial : optuna.trial.FrozenTrial
        A finished trial. One that another sampler ran is placed by its number.
    """
    return trial.system_attrs.get(ORDER, trial.number), trial.number
