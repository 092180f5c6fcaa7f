"""The agent to which `Auto` hands every problem with contexts."""

import math

import numpy as np
from numpy.typing import ArrayLike

from hdbandit_agents.auto.contexts.constants import OVERSHOOT, Constants
from hdbandit_agents.auto.contexts.ensemble import DENSE, SPARSE, Ensemble
from hdbandit_agents.auto.contexts.policy import PickerPolicy
from hdbandit_agents.contextual.compiled import CompiledAgent, next_power_of_four
from hdbandit_agents.models.arm_ridge import ArmRidge
from hdbandit_agents.models.gibbs_slab import GibbsSlab, SlabPrior
from hdbandit_agents.models.local.process import CAPACITY, LocalProcess
from hdbandit_agents.models.running_statistics import ContextUnits
from hdbandit_agents.models.shortfall import Shortfall
from hdbandit_agents.models.stacking import Stacking
from hdbandit_gym import Problem
from hdbandit_gym.inputs import checks
from hdbandit_gym.support.arrays import Bools, Floats, Ints

_FEATURES_PER_RELEVANT_ONE = 5  # A stated k rules the dense model out if d is so many times k.
_MATRICES_WITH_DENSE = 3  # for each arm's model: the sparse model has one, and the dense one two
_ROUNDS_BETWEEN_CHECKS = 16  # for a fall of the rewards


class ArmPicker(CompiledAgent):
    """Play by a blend of a dense, a sparse and a smooth model, whose weights the data decide.

    Parameters
    ----------
    problem : Problem
        What the agent may know. It must have `Arms` and a `context_shape`. If it says that rewards
        are linear, the smooth model is left out, and if its k is small, the dense one.
    seed : int, optional
        Fixes the draws.
    """

    constants = Constants()
    """The tuned constants."""

    _public_name = "Auto"
    _overshoot = OVERSHOOT
    _policy: PickerPolicy

    def __init__(self, problem: Problem, *, seed: int | None = None) -> None:
        super().__init__(problem, seed=seed)
        self._ensemble = self._new_ensemble()
        self._changed_at = 0  # These two are numbers of rounds.
        self._units_due_at = 0
        policy = PickerPolicy(
            ensemble=self._ensemble,
            shortfall=Shortfall.empty(),
            exploration=self.constants.exploration,
            reward_ceiling=problem.reward_range[1] if problem.reward_range else math.inf,
            bounds=np.zeros(problem.n_arms),
            probabilities=np.zeros(problem.n_arms),
            stream=self._new_stream(),
        )
        self._begin(policy)

    @property
    def weights(self) -> dict[str, float]:
        """The share of each model in the blend, by the names "dense", "sparse" and "smooth"."""
        weights = self._ensemble.stacking.weights.tolist()
        return dict(zip(("dense", "sparse", "smooth"), weights, strict=True))

    @property
    def theta_hat(self) -> Floats:
        """The θ of the linear model with the larger weight: one vector, or a row for each arm."""
        ensemble = self._ensemble
        rows = ensemble.sparse.means.copy()
        if ensemble.stacking.weights[DENSE] > ensemble.stacking.weights[SPARSE]:
            rows = ensemble.dense.coefficients()
        return rows[0] if len(rows) == 1 else rows

    @property
    def active(self) -> Ints:
        """The indices of the features that are likelier than not to matter to the sparse model."""
        return np.flatnonzero((self._ensemble.sparse.inclusion > 0.5).any(axis=0))

    def predict(self, context: ArrayLike) -> Floats:
        every_arm = np.ones(self.problem.n_arms, bool)
        self._ensemble.predict(self._tamed(context), every_arm)
        return self._ensemble.means.copy()

    def scores(self, context: Floats) -> Floats:
        # Of many arms that a log has hardly shown, one looks best by luck.
        cautious = self.predict(context) - self.constants.caution * self._ensemble.stds
        has_data = self._ensemble.sparse.moments.n[:, 0] > 0
        return np.where(has_data, cautious, -np.inf)

    def _probabilities(self, context: Floats, available: Bools) -> Floats:
        self._policy.write_probabilities(self._tamed(context), available)
        return self._policy.probabilities.copy()

    @property
    def _screens_wild_values(self) -> bool:
        return True

    def _next_refit(self) -> int:
        next_check = (self.rounds // _ROUNDS_BETWEEN_CHECKS + 1) * _ROUNDS_BETWEEN_CHECKS
        return min(next_check, next_power_of_four(self.rounds))

    def _refit(self) -> None:
        if rounds_since_change := self._policy.shortfall.take_alarm():
            # The past is kept, as the alarm may be false, but no longer outweighs what comes next.
            weight = self._ensemble.sparse.moments.n.sum()
            self._ensemble.discount(min(rounds_since_change / weight, 1.0))
            self._changed_at = self._units_due_at = self.rounds
        if self.rounds >= self._units_due_at:
            self._ensemble.refit(self.constants.regularization)
            self._units_due_at = self.rounds + (self.rounds - self._changed_at)

    def _forget_feature(self, j: int) -> None:
        fences = self._screened.features
        self._ensemble.forget_feature(j, fences.lowest(j), fences.highest(j))
        self._units_due_at = self.rounds

    def _new_ensemble(self) -> Ensemble:
        problem = self.problem
        constants = self.constants
        n_models = problem.n_arms // problem.context_rows
        matrix_entries = self._require_matrices(n_models)

        is_sparse = problem.k is not None and _FEATURES_PER_RELEVANT_ONE * problem.k <= problem.d
        has_room = _MATRICES_WITH_DENSE * matrix_entries <= checks.MAX_ENTRIES
        uses_dense = has_room and not is_sparse
        uses_smooth = problem.structure != "linear"
        is_used = [uses_dense, True, uses_smooth]
        dense = ArmRidge.empty(
            problem,
            ContextUnits.of(problem, "practical"),
            n_models=n_models if uses_dense else 0,
            regularization=constants.regularization,
        )
        sparse = GibbsSlab.empty(
            problem, self._slab_prior(), n_models=n_models, stream=self._new_stream()
        )
        return Ensemble(
            dense=dense,
            sparse=sparse,
            smooth=LocalProcess.empty(problem, constants.process, CAPACITY if uses_smooth else 0),
            stacking=Stacking.even(is_used, recency=constants.recency, evenness=constants.evenness),
            means=np.zeros(problem.n_arms),
            stds=np.zeros(problem.n_arms),
            errors=np.zeros(len(is_used)),
        )

    def _slab_prior(self) -> SlabPrior:
        problem = self.problem
        constants = self.constants
        prior = constants.slab._replace(nonzero=min(constants.slab.nonzero, float(problem.d)))
        if problem.k:
            weight = constants.stated_k_weight
            prior = prior._replace(nonzero=float(problem.k), nonzero_weight=weight)
        # Unless rewards are linear, a linear model misses by more than the noise.
        if problem.structure == "linear" and problem.noise_std is not None:
            weight = constants.stated_noise_weight
            prior = prior._replace(noise=float(problem.noise_std), noise_weight=weight)
        return prior
