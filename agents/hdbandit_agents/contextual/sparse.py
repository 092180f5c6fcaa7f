"""What the contextual agents on a sparse model share."""

import math

import numpy as np

from hdbandit_agents.contextual.compiled import best_arm
from hdbandit_agents.contextual.model_based import ModelAgent
from hdbandit_agents.models.lasso import SparseModel
from hdbandit_agents.models.running_statistics import ContextUnits
from hdbandit_gym.kernels import long_kernel
from hdbandit_gym.kernels.streams import Stream
from hdbandit_gym.support.arrays import Floats, Ints


class SparseAgent(ModelAgent):
    model: SparseModel

    def new_model(self, preset: str, *, centered: bool = True) -> SparseModel:
        units = ContextUnits.of(self.problem, preset)
        return SparseModel.empty(units, self.models(matrices=1), self.problem.n_arms, centered)

    def coefficients(self) -> Floats:
        return self.model.theta.copy()

    @property
    def active(self) -> Ints:
        """The features that it believes to matter, for any arm."""
        return np.flatnonzero(self.model.theta.any(axis=0))


@long_kernel
def best_scored_arm(model: SparseModel, stream: Stream) -> int:
    """The arm with the highest of `scores`, unless one's model has no data.

    Greedy play would give up on a model after a few bad rounds. So where each arm has its own,
    the practical preset adds the upper confidence bound of its intercept.
    """
    spread = model.units.spread() if model.units.measured else 0.0
    for arm in range(len(model.theta) if len(model.theta) > 1 else 0):
        n = model.moments.n[arm, 0]
        bonus = spread * math.sqrt(math.log1p(model.units.rounds()) / n)
        model.scores[arm] = model.scores[arm] + bonus if n else math.inf
    return best_arm(model.scores, stream)
