"""What the contextual agents on a sparse model share."""

import math

import numpy as np

from hdbandit_agents.contextual.choosing import best_arm, even_among_best
from hdbandit_agents.contextual.model_based import ModelAgent
from hdbandit_agents.models.lasso import SparseModel
from hdbandit_agents.models.running_statistics import ContextUnits
from hdbandit_gym.kernels import kernel, long_kernel
from hdbandit_gym.kernels.streams import Stream
from hdbandit_gym.support.arrays import Bools, Floats, Ints


class SparseAgent(ModelAgent):  # numpydoc ignore=PR02
    """A contextual agent on a `SparseModel`. A subclass sets `_model`, and builds its policy.

    Parameters
    ----------
    problem : Problem
        What the agent may know. It must have `Arms` and a `context_shape`.
    seed : int, optional
        Fixes `rng`.
    """

    _model: SparseModel

    @property
    def active(self) -> Ints:
        """The indices of the features that it believes to matter, for any arm."""
        return np.flatnonzero(self._model.theta.any(axis=0))

    def _new_model(self, preset: str, *, centered: bool = True) -> SparseModel:
        units = ContextUnits.of(self.problem, preset)
        n_models = self._count_models(matrices_each=1)
        return SparseModel.empty(self.problem, units, n_models=n_models, centered=centered)

    def _coefficients(self) -> Floats:
        return self._model.theta.copy()


class GreedySparseAgent(SparseAgent):  # numpydoc ignore=PR02
    """A sparse agent whose policy does nothing but `add_bonuses_and_choose`.

    Parameters
    ----------
    problem : Problem
        What the agent may know. It must have `Arms` and a `context_shape`.
    seed : int, optional
        Fixes `rng`.
    """

    def _probabilities(self, context: Floats, available: Bools) -> Floats:
        self._model.fill_scores(self._tamed(context))
        _add_bonuses(self._model)
        return even_among_best(self._model.scores, available)


@kernel
def add_bonuses_and_choose(model: SparseModel, available: Bools, stream: Stream) -> int:
    """Add a bonus to the score of each arm that has its own model, and return the best arm.

    Greedy play would give up on such an arm after a few bad rounds. So the practical preset adds
    the upper confidence bound of its intercept. In both presets, an untried arm goes first.

    Parameters
    ----------
    model : SparseModel
        Its `scores` must hold the arms' estimated rewards, and get the bonuses.
    available : ndarray of bool, of shape (n_arms,)
        The arms on offer.
    stream : Stream
        Breaks ties.
    """
    _add_bonuses(model)
    return best_arm(model.scores, available, stream)


@long_kernel
def _add_bonuses(model: SparseModel) -> None:
    if len(model.theta) > 1:
        unit = model.units.exploration_unit() if model.units.measured else 0.0
        for arm in range(len(model.theta)):
            plays = model.moments.n[arm, 0]
            if plays == 0:
                model.scores[arm] = math.inf
            else:
                model.scores[arm] += unit * math.sqrt(math.log1p(model.units.rounds()) / plays)
