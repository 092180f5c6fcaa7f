"""The numbers of the search that were tuned, and what each trades off.

Lengths are shares of a knob's range, unless the user has stated a step. Scores have a variance of
1. The tuning took instances from seed 1000, of COCO's functions and of this library's rewards, and
the systems of the suite `systems`.
"""

from typing import NamedTuple

from hdbandit_agents.models.concave.basis import Scales
from hdbandit_agents.models.concave.evidence import Prior

FIRST_STEP = 0.06
"""The standard deviation of the first probes in each knob."""

_PRIOR = Prior(
    medians=Scales(
        curvature=50, distance=0.11, roughness=0.06, sharpness=30, noise=0.5, drift=0.03, misfit=0.1
    ),
    log_stds=Scales(
        curvature=1.3, distance=0.5, roughness=1, sharpness=1.4, noise=1.5, drift=1.5, misfit=1
    ),
    relevance_std=1.4,
)


class Constants(NamedTuple):
    """The tuned constants.

    Attributes
    ----------
    prior : Prior
        That of the model's hyperparameters.
    leaps : int
        How many knobs may leap to a large share in one fit.
    warp : float
        Rewards this many spreads below the median begin to count logarithmically. Less keeps steep
        walls from blurring the peak, and more keeps the search off them.
    outlier : float
        A row that falls short of its prediction by more standard errors than this counts for less.
    temperature : float
        The width of the draws, as a share of the posterior's. Wide ones teach and cost more.
    reach : float
        How far a draw's peak may lie from the center, in any knob.
    step_cost : float
        Steps widen until the bowl says that they cost this much, in units of the noise.
    far_share : float
        The largest share of the rounds that look for another peak.
    sidestep_budget, survey_budget : float
        Each kind stops when far probes have lost this share of what the center gains in all rounds.
    far_onset : float
        The round by which they have half of those budgets.
    optimism : float
        A survey's probe must be able to beat the center by its mean, plus so many standard errors.
    duel_share : float
        The share of the rounds that are duels, while some are missing.
    duels : float
        The most duels that a challenger gets beyond its first, over √rounds.
    tenure : float
        The next challenger comes when the rounds have grown by this factor.
    evidence : float
        The lead over the default, in standard errors, from which a setting is recommended.
    retreat : float
        The deficit, in standard errors, at which the search begins again with smaller steps.
    """

    prior: Prior = _PRIOR
    leaps: int = 2
    warp: float = 1.3
    outlier: float = 2.5
    temperature: float = 0.5
    reach: float = 0.16
    step_cost: float = 1.4
    far_share: float = 0.15
    sidestep_budget: float = 0.02
    survey_budget: float = 0.25
    far_onset: float = 300
    optimism: float = 3.0
    duel_share: float = 0.3
    duels: float = 0.08
    tenure: float = 1.7
    evidence: float = 1.8
    retreat: float = 3.0
