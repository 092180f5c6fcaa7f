"""OFUL (Abbasi-Yadkori, Pál and Szepesvári, 2011)."""

from hdbandit_agents.base import FOREVER, Phase
from hdbandit_agents.linear.base import LinearAgent, checked_confidence
from hdbandit_agents.linear.optimism import Optimism
from hdbandit_gym import Problem


class OFUL(LinearAgent):
    """Plays the action that earns most under the most favorable θ of the confidence ellipsoid.

    With probability 1 − δ its regret is Õ(d√n), if ‖θ‖ ≤ `norm_bound` and the noise is
    `noise_std`-sub-Gaussian. The optimistic action is exact on spheres, balls, ellipsoids, their
    unions and finite sets. On ℓ_p spheres and cubes it is a local maximum, and the bound is not
    proved. `regularization` is λ, by default (`noise_std` / `norm_bound`)². Where a floor
    holds that default up, the bound is lowered to what the data allow as the rounds double.
    """

    def __init__(
        self,
        problem: Problem,
        *,
        seed: int | None = None,
        regularization: float | None = None,
        delta: float = 0.05,
        norm_bound: float | None = None,
        noise_std: float | None = None,
    ) -> None:
        super().__init__(problem, seed=seed)
        self.begin(checked_confidence(self, noise_std, norm_bound, regularization, delta))
        self._tightens = regularization is None and self.confidence.is_floored

    def next_phase(self) -> Phase:
        if self._tightens:
            self.confidence = self.confidence.tightened(self.evidence)
        policy = Optimism.on(self.problem.action_set, self.evidence, self.confidence, self.rng)
        return Phase(policy, max(self.rounds, self.problem.d) if self._tightens else FOREVER)
