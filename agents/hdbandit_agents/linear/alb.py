"""ALB, Algorithm 1 of Banerjee et al. (2022), after Ghosh, Sankararaman and Ramchandran (2021)."""

import numpy as np

from hdbandit_agents.base import Phase, default, is_paper
from hdbandit_agents.linear.base import LinearAgent, checked_confidence, scaled_regularization
from hdbandit_agents.linear.ellipsoids import EllipsoidOracle
from hdbandit_agents.linear.optimism import Optimism
from hdbandit_gym import Problem
from hdbandit_gym.support import checks
from hdbandit_gym.support.arrays import Floats


class ALB(LinearAgent):
    """OFUL in epochs of doubling length, each with the norm bound that the last one supports.

    The next bound is the largest ‖θ‖ in the confidence ellipsoid, so a loose `norm_bound` costs
    little (Corollary 3.2). `norm_estimates` lists each epoch's bound.

    The paper's preset starts each epoch with no data and half the δ, so `gram` and `theta_hat`
    describe the current epoch. The practical one has `keep_data` and a `monotone` bound. One
    confidence sequence then covers all epochs, and δ stays as it is.
    """

    def __init__(
        self,
        problem: Problem,
        *,
        seed: int | None = None,
        preset: str = "practical",
        first_epoch: int | None = None,
        keep_data: bool | None = None,
        monotone: bool | None = None,
        regularization: float | None = None,
        delta: float = 0.05,
        norm_bound: float | None = None,
        noise_std: float | None = None,
    ) -> None:
        super().__init__(problem, seed=seed)
        paper = is_paper(preset)
        confidence = checked_confidence(self, noise_std, norm_bound, regularization, delta)
        if regularization is None:
            # The bound is loose, so it says little about the scale of θ unless it is small.
            scaled = scaled_regularization(confidence.noise_std, min(confidence.norm_bound, 1.0))
            confidence = confidence._replace(regularization=1.0 if paper else scaled)
        self.begin(confidence)
        self._epoch_length = checks.integer(
            "first_epoch", default(first_epoch, 100 if paper else 8)
        )
        self._keep_data = checks.flag("keep_data", default(keep_data, not paper))
        self._monotone = checks.flag("monotone", default(monotone, not paper))
        self.norm_estimates = [confidence.norm_bound]
        self._dropped = self.evidence

    def recommend(self) -> Floats:
        # An epoch that has just begun knows less than the one whose data it dropped.
        evidence = max(self.evidence, self._dropped, key=lambda each: np.trace(each.gram))
        return self.problem.action_set.argmax(evidence.estimate(self.regularization))

    def next_phase(self) -> Phase:
        if self.rounds:
            bound = self._largest_norm()  # line 5
            if self._monotone:
                bound = min(bound, self.norm_estimates[-1])
            self.norm_estimates.append(bound)
            self.confidence = self.confidence._replace(norm_bound=bound)
            self._epoch_length *= 2  # line 6
            if not self._keep_data:
                self._dropped = self.evidence
                self.begin(self.confidence._replace(delta=self.confidence.delta / 2))
        policy = Optimism.on(self.problem.action_set, self.evidence, self.confidence, self.rng)
        return Phase(policy, self._epoch_length)

    def _largest_norm(self) -> float:
        """The largest ‖θ‖ in the ellipsoid is the optimistic value on the unit sphere."""
        d = self.problem.d
        sphere = np.eye(d)[None], np.zeros(d)
        oracle = EllipsoidOracle.of(*sphere, self.evidence, self.regularization, self.rng)
        return oracle.best(self.confidence_radius, self.new_stream(), np.empty(d))
