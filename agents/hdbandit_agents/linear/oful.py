"""OFUL (Abbasi-Yadkori, Pál and Szepesvári, 2011)."""

from hdbandit_agents.linear.base import LinearAgent
from hdbandit_agents.linear.oracle.optimism import Optimism
from hdbandit_agents.phases import FOREVER, Phase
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
        self.assume(noise_std, norm_bound, regularization, delta)
        self.begin()

    def next_phase(self) -> Phase:
        actions = self.problem.action_set
        policy = Optimism.on(actions, self.evidence, self.confidence_in_play(), self.rng)
        return Phase(policy, max(self.rounds, actions.d) if self._tightens else FOREVER)
