"""The laws of the features in the papers on sparse contextual bandits."""

import math
from typing import NamedTuple

import numpy as np

from hdbandit_gym.envs.contextual.round import ComingRound
from hdbandit_gym.kernels import kernel, long_kernel
from hdbandit_gym.kernels.arithmetic import add_rows, assign, fill, norm, scale
from hdbandit_gym.support.arrays import Floats

LAWS = ("gaussian", "uniform", "elliptical")
_UNIFORM = LAWS.index("uniform")
_ELLIPTICAL = LAWS.index("elliptical")

# In Ariu et al.'s hard instance, the three arms' first three features are one of these two sets.
_RARE_HARD_ARMS = np.array([[1, 0, 0], [0, 1, 0], [0.9, 0.5, 0]])
_USUAL_HARD_ARMS = np.array([[0, 1, 0], [0, 0, 1], [0, 0.5, 0.9]])
_CHANCE_OF_THE_RARE_ARMS = 0.3


class FeatureLaw(NamedTuple):
    """The distribution of a round's context.

    Attributes
    ----------
    kind : int
        An index into `LAWS`.
    arm_correlation : float
        The correlation of a feature between any two arms, in the underlying Gaussians.
    feature_correlation : float
        The correlation between neighboring features, in the underlying Gaussians.
    factors : ndarray of shape (rank, d)
        The rows that an elliptical law combines. Under the other laws there are none.
    max_norm : float
        A row of features with a larger norm is scaled down to this one.
    hard : bool
        Whether the first three features are those of Ariu et al.'s hard instance.
    """

    kind: int
    arm_correlation: float
    feature_correlation: float
    factors: Floats
    max_norm: float
    hard: bool

    @classmethod
    def named(
        cls,
        name: str,
        *,
        d: int,
        arm_correlation: float,
        feature_correlation: float,
        max_norm: float,
        hard: bool,
        rng: np.random.Generator,
    ) -> "FeatureLaw":
        """Build a law from arguments that have been checked.

        Parameters
        ----------
        name : {"gaussian", "uniform", "elliptical"}
            The kind of law.
        d : int
            The number of features.
        arm_correlation : float
            The correlation that a feature shall have between any two arms.
        feature_correlation : float
            The correlation that neighboring features shall have.
        max_norm : float
            The largest norm of a row. It may be infinite.
        hard : bool
            Whether the first three features are those of Ariu et al.'s hard instance.
        rng : numpy.random.Generator
            Draws an elliptical law's factors.
        """
        if name == "uniform":
            arm_correlation = _copula_correlation(arm_correlation)
            feature_correlation = _copula_correlation(feature_correlation)
        rank = max(d // 2, 1) if name == "elliptical" else 0
        return cls(
            kind=LAWS.index(name),
            arm_correlation=arm_correlation,
            feature_correlation=feature_correlation,
            factors=rng.random((rank, d)),
            max_norm=max_norm,
            hard=hard,
        )

    @long_kernel
    def draw(self, coming: ComingRound) -> None:
        """Write new features to `coming.context`.

        Parameters
        ----------
        coming : ComingRound
            The round to fill. Its `scratch` must hold d numbers, and is overwritten.
        """
        if self.kind == _ELLIPTICAL:
            self._draw_elliptical(coming)
        else:
            self._draw_gaussian(coming)

        for arm in range(len(coming.context)):
            x = coming.context[arm]
            if self.kind == _UNIFORM:
                for j in range(len(x)):
                    x[j] = math.erf(x[j] / math.sqrt(2))  # 2Φ(x) − 1 is uniform on (−1, 1).
            if self.max_norm < math.inf:
                scale(x, min(1.0, self.max_norm / norm(x)))

        if self.hard:
            _draw_hard_features(coming)

    @kernel
    def _draw_gaussian(self, coming: ComingRound) -> None:
        """Write standard normal features, with both correlations."""
        # The arms are correlated through a part that they all share.
        shared = coming.scratch
        shared_std = math.sqrt(self.arm_correlation)
        own_std = math.sqrt(1 - self.arm_correlation)
        for j in range(len(shared)):
            shared[j] = shared_std * coming.stream.normal()

        # Neighbors are correlated by an AR(1) filter, which keeps the variance at 1.
        rho = self.feature_correlation
        innovation_std = math.sqrt(1 - rho**2)
        for arm in range(len(coming.context)):
            x = coming.context[arm]
            for j in range(len(x)):
                x[j] = shared[j] + own_std * coming.stream.normal()
            if rho != 0:
                for j in range(1, len(x)):
                    x[j] = rho * x[j - 1] + innovation_std * x[j]

    @kernel
    def _draw_elliptical(self, coming: ComingRound) -> None:
        """Write r·A·u for each arm: r is standard normal, u is a unit vector, and Aᵀ `factors`."""
        direction = coming.scratch[: len(self.factors)]
        for arm in range(len(coming.context)):
            for j in range(len(direction)):
                direction[j] = coming.stream.normal()
            radius = coming.stream.normal()
            scale(direction, radius / norm(direction))
            x = coming.context[arm]
            fill(x, 0.0)
            add_rows(x, direction, self.factors)


@kernel
def _draw_hard_features(coming: ComingRound) -> None:
    """Overwrite each arm's first three features with those of the hard instance."""
    is_rare = coming.stream.uniform() < _CHANCE_OF_THE_RARE_ARMS
    arms = _RARE_HARD_ARMS if is_rare else _USUAL_HARD_ARMS
    for arm in range(len(arms)):
        features = arms[arm]
        assign(coming.context[arm, : len(features)], features)


def _copula_correlation(correlation: float) -> float:
    """Return the correlation of two Gaussians whose uniform transforms have the one given."""
    return 2 * math.sin(math.pi * correlation / 6)
