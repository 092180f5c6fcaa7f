"""The default setting of HDBandit-Contextual-v0, and those of the papers' experiments."""

import math
from dataclasses import dataclass


@dataclass(frozen=True)
class ContextualPreset:
    """What stands in for the arguments of `ContextualEnv` that a user leaves out.

    The defaults are the setting without a preset. No argument replaces the last four fields.

    Attributes
    ----------
    n_arms : int
        The number of arms.
    d : int
        The number of features.
    k : int
        The number of nonzero entries of θ.
    horizon : int
        The number of rounds in an episode.
    noise_std : float
        The standard deviation of the noise.
    arm_correlation : float
        The correlation of a feature between any two arms.
    feature_correlation : float
        The correlation between neighboring features of an arm.
    theta_range : tuple of float
        The nonzero entries of θ are uniform between these two.
    unit_theta : bool
        Whether θ is then scaled to norm 1.
    max_norm : float
        A row of features with a larger norm is scaled down to this one.
    hard : bool
        Whether θ and the first three features are those of Ariu et al.'s hard instance.
    """

    n_arms: int = 10
    d: int = 100
    k: int = 5
    horizon: int = 1000
    noise_std: float = 0.5
    arm_correlation: float = 0.3
    feature_correlation: float = 0.0
    theta_range: tuple[float, float] = (0, 1)
    unit_theta: bool = False
    max_norm: float = math.inf
    hard: bool = False


PRESETS = {
    "kim-paik": ContextualPreset(n_arms=100, noise_std=0.05, arm_correlation=0.7),
    "oh": ContextualPreset(n_arms=20),
    "ariu": ContextualPreset(
        n_arms=2,
        d=1000,
        k=20,
        noise_std=1,
        arm_correlation=0.7,
        theta_range=(1, 2),
        max_norm=10.0,
    ),
    "ariu-hard": ContextualPreset(
        n_arms=3,
        d=1000,
        k=3,
        noise_std=1,
        arm_correlation=0.7,
        hard=True,
    ),
    "chakraborty": ContextualPreset(
        d=1000,
        horizon=400,
        noise_std=1,
        arm_correlation=0,
        feature_correlation=0.3,
        theta_range=(0.3, 1),
        unit_theta=True,
    ),
}
