"""ALB, after Ghosh, Sankararaman and Ramchandran (2021).

This is Algorithm 1 of Banerjee, Ghosh, Ray Chowdhury and Gopalan (AISTATS 2023, arXiv:2207.11597).
"""

import math

import numpy as np

from hdbandit_agents.linear.base import LinearAgent
from hdbandit_agents.linear.oracle.ellipsoids import Rim
from hdbandit_agents.linear.oracle.optimism import Optimism
from hdbandit_agents.models.ridge import Confidence, scaled_regularization
from hdbandit_agents.phases import Phase
from hdbandit_agents.presets import default, is_paper
from hdbandit_gym import Problem
from hdbandit_gym.inputs import checks
from hdbandit_gym.support.arrays import Floats


class ALB(LinearAgent):
    """OFUL in epochs of doubling length, each with the norm bound that the last one supports.

    The next bound is the largest ‖θ‖ in the confidence ellipsoid, so a loose `norm_bound` costs
    little (Corollary 3.2). `norm_estimates` lists each epoch's bound.

    The paper's preset starts each epoch with no data, so `gram` and `theta_hat` describe the
    current epoch. Epoch i gets δ/2ⁱ, which adds up to δ. The practical one has `keep_data` and a
    `monotone` bound, and its λ = (σ/b)² follows the bound b down.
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
        regularization = default(regularization, 1.0 if paper else None)
        self.assume(noise_std, norm_bound, regularization, delta)
        self._given = self.confidence
        self._follows_bound = regularization is None
        self._epoch_length = checks.integer(
            "first_epoch", default(first_epoch, 100 if paper else 8)
        )
        self._keep_data = checks.flag("keep_data", default(keep_data, not paper))
        self._monotone = checks.flag("monotone", default(monotone, not paper))
        self.norm_estimates = [self.norm_bound]
        self.confidence = self._epoch_confidence()
        self.begin()
        self._dropped = self.evidence

    def estimates(self) -> Floats:
        # An epoch that has just begun knows less than the one whose data it dropped.
        evidence = max(self.evidence, self._dropped, key=lambda each: np.trace(each.gram))
        return evidence.fit(self.confidence.regularization).estimate

    def next_phase(self) -> Phase:
        if self.rounds:
            bound = self._largest_norm()  # line 5
            if self._monotone:
                bound = min(bound, self.norm_estimates[-1])
            self.norm_estimates.append(bound)
            self.confidence = self._epoch_confidence()
            self._epoch_length *= 2  # line 6
            if not self._keep_data:
                self._dropped = self.evidence
                self.begin()
        actions = self.problem.action_set
        policy = Optimism.on(actions, self.evidence, self.confidence_in_play(), self.rng)
        return Phase(policy, self._epoch_length)

    def _epoch_confidence(self) -> Confidence:
        noise_std, regularization, _, delta = self._given
        first_bound, bound = self.norm_bound, self.norm_estimates[-1]
        if self._follows_bound:
            # The radius holds for a λ fixed in advance, so λ is on a ladder whose rungs share δ.
            rung = int(math.log(first_bound / bound, 4)) if 0 < bound < first_bound else 0
            regularization = scaled_regularization(
                noise_std, first_bound * 0.25**rung, self.problem.action_set
            )
            delta /= (rung + 1) * (rung + 2)
        if not self._keep_data:
            delta /= 2 ** len(self.norm_estimates)
        return Confidence.of(noise_std, regularization, bound, delta)

    def _largest_norm(self) -> float:
        """The largest ‖θ‖ in the confidence ellipsoid."""
        _, axes, basis = np.linalg.svd(self.fit().root)
        estimate, axes = basis @ self.theta_hat, self.confidence_radius * axes
        unit = float(max(axes[0], *np.abs(estimate))) or 1.0  # In this unit no square overflows.
        rim = Rim(estimate / unit, axes / unit, *np.empty((4, len(axes))))
        return unit * rim.farthest(self._new_stream())
