"""ALB, the adaptive linear bandit: OFUL with a norm bound that it learns.

Line numbers are those of Algorithm 1 in Banerjee et al. (AISTATS 2023).
"""

import math

import numpy as np

from hdbandit_agents.linear.base.gram_agent import GramAgent
from hdbandit_agents.linear.oracle.ellipsoids import ConfidenceEllipsoid
from hdbandit_agents.linear.oracle.optimism import Optimism
from hdbandit_agents.models.ridge import Confidence, scaled_regularization
from hdbandit_agents.phases import Phase
from hdbandit_agents.presets import default, is_paper
from hdbandit_gym import Problem
from hdbandit_gym.inputs import checks
from hdbandit_gym.support.arrays import Floats

_LADDER_STEP = 4  # λ follows the norm bound down whenever that has fallen by this factor.


class ALB(GramAgent):
    """OFUL in epochs of doubling length, each with the norm bound that the last one supports.

    The next bound is the largest ‖θ‖ in the confidence ellipsoid, so a loose `norm_bound` costs
    little (Corollary 3.2 of Banerjee et al.). The guarantee needs what `OFUL`'s does: a true first
    bound, σ-sub-Gaussian noise, and a set on which the optimistic action is exact.

    Parameters
    ----------
    problem : Problem
        What the agent may know. The reward must be linear, and d at most 2,236.
    seed : int, optional
        Fixes how ties are broken.
    preset : {"practical", "paper"}, default "practical"
        Sets the defaults of the next four arguments.
    first_epoch : int, optional
        The rounds of the first epoch: 8, or 100 in the paper's preset. The paper's Lemma 3.1 asks
        for millions.
    keep_data : bool, optional
        Whether an epoch goes on from the data of those before: True, or False in the paper's
        preset. If not, epoch i gets δ/2ⁱ, and `gram` and `theta_hat` describe the current epoch.
    monotone : bool, optional
        Whether the bound never grows: True, or False in the paper's preset.
    regularization : float, optional
        λ. The paper's preset has 1. The practical one has (σ/b)², and follows the bound b down in
        steps of 4, which share δ.
    delta : float, default 0.05
        The chance that θ leaves the confidence ellipsoid in some round of some epoch.
    norm_bound : float, optional
        The first bound on ‖θ‖₂, by default the problem's. One of the two must state it.
    noise_std : float, optional
        σ, in the rewards' units, by default the problem's. One of the two must state it.

    Attributes
    ----------
    norm_estimates : list of float
        The norm bound of each epoch so far.
    theta_hat : ndarray of shape (d,)
        The ridge estimate. It also has `gram`, `lambda_min`, `regularization`,
        `confidence_radius` and `error_bound()`, as `OFUL` does.

    References
    ----------
    Banerjee, Ghosh, Ray Chowdhury and Gopalan, Exploration in Linear Bandits with Rich Action Sets
    and its Implications for Inference, AISTATS 2023, Algorithm 1. It follows Ghosh, Sankararaman
    and Ramchandran (2021).

    Examples
    --------
    Told only that ‖θ‖ ≤ 100, it finds that ‖θ‖ is about 1.

    >>> import gymnasium as gym
    >>> from hdbandit_agents import ALB
    >>> from hdbandit_bench import rollout
    >>> env = gym.make("HDBandit-LinearSphere-v0", theta=[0.6, -0.8], noise_std=0.01, horizon=5000)
    >>> agent = ALB(env.unwrapped.problem, seed=0, norm_bound=100)
    >>> trace = rollout(env, agent, seed=0)
    >>> agent.norm_estimates[0], round(agent.norm_estimates[-1], 1)
    (100.0, 1.0)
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
        if is_paper(preset):
            first_epoch = default(first_epoch, 100)
            keep_data = default(keep_data, False)
            monotone = default(monotone, False)
            regularization = default(regularization, 1.0)
        else:
            first_epoch = default(first_epoch, 8)
            keep_data = default(keep_data, True)
            monotone = default(monotone, True)
        self._set_assumptions(
            noise_std=noise_std, norm_bound=norm_bound, regularization=regularization, delta=delta
        )
        self._epoch_length = checks.integer("first_epoch", first_epoch)
        self._keep_data = checks.flag("keep_data", keep_data)
        self._monotone = checks.flag("monotone", monotone)
        self._regularization_follows_bound = regularization is None

        self.norm_estimates = [self._norm_bound]  # line 2
        self._given_confidence = self._confidence
        self._confidence = self._epoch_confidence()
        self._reset_evidence()
        self._dropped_evidence = self._evidence

    def next_phase(self) -> Phase:
        if self.rounds:
            self._begin_next_epoch()
        actions = self.problem.action_set
        policy = Optimism.on(actions, self._evidence, self._confidence_in_play(), self.rng)
        return Phase(policy, self._epoch_length)  # line 4

    def _begin_next_epoch(self) -> None:
        bound = self._largest_norm()  # line 5
        if self._monotone:
            bound = min(bound, self.norm_estimates[-1])
        self.norm_estimates.append(bound)
        self._confidence = self._epoch_confidence()
        self._epoch_length *= 2  # line 6
        if not self._keep_data:
            self._dropped_evidence = self._evidence
            self._reset_evidence()

    def _epoch_confidence(self) -> Confidence:
        """Return the constants for the latest norm bound. All epochs together risk at most δ."""
        noise_std, regularization, _, delta = self._given_confidence
        first_bound = self._norm_bound
        bound = self.norm_estimates[-1]
        if self._regularization_follows_bound:
            # The radius holds for a λ fixed in advance, so λ is on a ladder whose rungs share δ.
            rung = 0
            if 0 < bound < first_bound:
                rung = int(math.log(first_bound / bound, _LADDER_STEP))
            rung_bound = first_bound * (1 / _LADDER_STEP) ** rung
            regularization = scaled_regularization(noise_std, rung_bound, self.problem.action_set)
            delta /= (rung + 1) * (rung + 2)
        if not self._keep_data:
            delta /= 2 ** len(self.norm_estimates)  # line 6, from δ/2 on so that they add up to δ
        return Confidence.of(noise_std, regularization, bound, delta)

    def _largest_norm(self) -> float:
        """Return the largest ‖θ‖ in the confidence ellipsoid."""
        _, lengths, basis = np.linalg.svd(self._fit().root)
        estimate = basis @ self.theta_hat
        axes = self.confidence_radius * lengths
        unit = float(max(axes[0], *np.abs(estimate))) or 1.0  # In this unit no square overflows.
        ellipsoid = ConfidenceEllipsoid.of(estimate / unit, axes / unit)
        return unit * ellipsoid.maximize_norm(self._new_stream())

    def _theta_direction(self) -> Floats:
        evidence = self._evidence
        # An epoch that has just begun knows less than the one whose data it dropped.
        if np.trace(self._dropped_evidence.gram) > np.trace(evidence.gram):
            evidence = self._dropped_evidence
        return evidence.fit(self._confidence.regularization).estimate
