"""The numbers of the contextual agent that were tuned, and what each trades off.

The tuning took seeds from 1000: of the tables in the suite `real_data`, of eleven other real
tables, of the wheel, of the Contextual environment, and of small problems with clicks.
"""

import math
from typing import NamedTuple

from hdbandit_agents.models.gibbs_slab import SlabPrior
from hdbandit_agents.models.local.tuning import Settings

OVERSHOOT = 0.5
"""A feature that is often wild is put this many ranges outside the believed values."""


class Exploration(NamedTuple):
    """The constants of the policy.

    Attributes
    ----------
    neglect_onset : float
        An arm is neglected if its standard deviation is so many times that of the leader.
    neglect : float
        The factor under the root in its bonus. More finds a better arm sooner among noisy clicks,
        and costs mistakes on clean data.
    headroom : float
        In that bonus, a standard deviation counts as at most this share of what the leader lacks
        of the highest reward.
    curiosity : float
        An untried arm's bonus in a usual context, in ranges of the rewards. Where the leader lacks
        less than a range of the highest possible reward, that is the unit.
    few_arms : float
        More arms than this share the curiosity of so many.
    fading : float
        That bonus falls as this power of the arm's plays.
    temperature : float
        The scale of the softmax, as a share of the leader's standard deviation.
    """

    neglect_onset: float = 1.5
    neglect: float = 2.0
    headroom: float = 0.4
    curiosity: float = 2.0
    few_arms: float = 10.0
    fading: float = 0.75
    temperature: float = 0.05


class Constants(NamedTuple):
    """All the tuned constants.

    Attributes
    ----------
    exploration : Exploration
        Those of the policy.
    regularization : float
        The dense model's, as in `ArmRidge.refit`.
    slab : SlabPrior
        The sparse model's, where the problem states nothing.
    stated_k_weight, stated_noise_weight : float
        Its `nonzero_weight` and `noise_weight`, where the problem states those.
    process : Settings
        The smooth model's.
    recency, evenness : float
        As in `Stacking`.
    caution : float
        `recommend` goes by an arm's mean less so many standard deviations.
    """

    exploration: Exploration = Exploration()
    regularization: float = 1.0
    slab: SlabPrior = SlabPrior(
        nonzero=5.0,
        nonzero_weight=1.0,
        slab_weight=2.0,
        noise=math.nan,
        noise_weight=2.0,
        independence=1.0,
        sweeps=16.0,
        slowing=150.0,
        averaging=12.0,
        heat=0.3,
    )
    stated_k_weight: float = 10.0
    stated_noise_weight: float = 5.0
    process: Settings = Settings(
        # The shared part, the level, the amplitude, the noise, the sharpness and the agreement
        prior_means=(-2.0, -1.5, 0.0, -2.0, 0.0, -3.0),
        least_noise=-3.5,
        relevance_std=1.2,
        step=0.03,
        relevance_step=0.1,
        slowing=200.0,
    )
    recency: float = 2.0
    evenness: float = 1.5
    caution: float = 1.5
