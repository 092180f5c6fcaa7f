"""What the contextual agents on a linear model share, be it a ridge model or a sparse one."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from hdbandit_agents.contextual.compiled import CompiledAgent
from hdbandit_gym.inputs import checks
from hdbandit_gym.support.arrays import Floats

_LARGEST_CONSTANT = 1e12
_SMALLEST_POSITIVE_CONSTANT = 1e-12


class ModelAgent(CompiledAgent):  # numpydoc ignore=PR02
    """A contextual agent that scores the arms by a linear model.

    Where each arm has its own features, one model serves all arms. Where they share one context,
    each arm has a model of its own. A subclass sets `_model` to an `ArmRidge` or a `SparseModel`,
    and writes `_coefficients`.

    Parameters
    ----------
    problem : Problem
        What the agent may know. It must have `Arms` and a `context_shape`.
    seed : int, optional
        Fixes `rng`.
    """

    _model: Any

    @property
    def theta_hat(self) -> Floats:
        """The estimate of θ without the intercept: one vector, or a row for each arm."""
        rows = self._coefficients()
        return rows[0] if len(rows) == 1 else rows

    def scores(self, context: Floats) -> Floats:
        return self._estimates(context)

    def predict(self, context: ArrayLike) -> Floats:
        estimates = self._estimates(context)
        return np.where(np.isfinite(estimates), estimates, self._model.units.rewards.means())

    def _estimates(self, context: ArrayLike) -> Floats:
        """Return a new array with what the model says of each arm."""
        self._model.fill_scores(self._tamed(context))
        scores: Floats = self._model.scores.copy()
        return scores

    def _coefficients(self) -> Floats:
        """Return a new array with each model's coefficients in a row, in the features' units."""
        raise NotImplementedError

    def _count_models(self, *, matrices_each: int, always_per_arm: bool = False) -> int:
        """Return the number of models, or refuse the problem if their matrices would not fit."""
        problem = self.problem
        is_per_arm = always_per_arm or problem.context_rows == 1
        n_models = problem.n_arms if is_per_arm else 1
        self._require_matrices(matrices_each * n_models)
        return n_models

    @property
    def _screens_wild_values(self) -> bool:
        return bool(self._model.units.measured)  # A paper's preset takes the data as they come.

    def _forget_feature(self, j: int) -> None:
        fences = self._screened.features
        self._model.forget_feature(j, fences.lowest(j), fences.highest(j))


def checked_constant(name: str, value: float, *, may_be_zero: bool = True) -> float:
    """Return a constant of an algorithm as a float, if it lies from 0 to 10¹².

    Parameters
    ----------
    name : str
        The name of the argument, for the message.
    value : float
        What the user gave.
    may_be_zero : bool, default True
        If not, it must be at least 10⁻¹².
    """
    lowest = 0 if may_be_zero else _SMALLEST_POSITIVE_CONSTANT
    return checks.real(name, value, at_least=lowest, at_most=_LARGEST_CONSTANT)
