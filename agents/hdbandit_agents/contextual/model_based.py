"""What agents on a linear model share."""

from typing import Any

from hdbandit_agents.contextual.compiled import CompiledAgent
from hdbandit_gym.inputs import checks
from hdbandit_gym.support.arrays import Floats


class ModelAgent(CompiledAgent):
    model: Any
    """It has the kernel `predict(context)`, which fills its `scores`."""

    def models(self, matrices: int, *, for_each_arm: bool = False) -> int:
        """How many there are, once it is sure that their d × d matrices fit."""
        problem = self.problem
        count = problem.n_arms if for_each_arm or problem.context_rows == 1 else 1
        size = matrices * count * (problem.d + 1) ** 2
        need = (
            f"{size:.3g} numbers in memory for {problem.n_arms} arms and d={problem.d:,}, "
            f"and the limit is {checks.MAX_ENTRIES:.0e}"
        )
        self.require(size <= checks.MAX_ENTRIES, need, "take fewer features")
        return count

    def coefficients(self) -> Floats:
        """A new array, with a row for each model."""
        raise NotImplementedError

    @property
    def theta_hat(self) -> Floats:
        """One vector, or a row for each arm. It leaves out the intercept."""
        rows = self.coefficients()
        return rows[0] if len(rows) == 1 else rows

    @property
    def _screens_wild_values(self) -> bool:
        return bool(self.model.units.measured)

    def _forget_feature(self, j: int) -> None:
        fences = self._screened.features
        self.model.forget_feature(j, fences.lowest(j), fences.highest(j))

    def scores(self, context: Floats) -> Floats:
        self._screened.tame(self._read("context", context))
        self.model.predict(self._screened.tamed)
        scores: Floats = self.model.scores.copy()
        return scores


def constant(name: str, value: float) -> float:
    return checks.real(name, value, at_least=0, at_most=1e12)
