"""From rewards and failures to *scores*: what the model fits. They have no units."""

import math

import numpy as np

from hdbandit_gym.support.arrays import Floats

_WILD = 300  # A reward so many spreads below the median counts as a failure.
_CEILING = 3  # Rewards this many spreads above the best usual one count logarithmically.
_FAILURE_COST = 2  # A failure scores so many ranges of the usual scores below the worst of them.


class Warp:
    """A rising map from rewards to scores, which is linear in the middle and pulls in both tails.

    Parameters
    ----------
    rewards : ndarray of shape (n,)
        A sample of the rewards. NaN stands for a failure.
    violations : ndarray of shape (n,)
        By how much each broke a constraint.
    spreads : float
        The lower tail begins about so many spreads below the median.

    Attributes
    ----------
    unit : float
        The reward that one unit of the scores stands for, in the middle.
    """

    def __init__(self, rewards: Floats, violations: Floats, spreads: float) -> None:
        known = rewards[~np.isnan(rewards)]
        if not len(known):
            known = np.zeros(1)
        low, self._median, high = np.quantile(known, [0.3, 0.5, 0.9], method="lower").tolist()
        # If most rewards tie, as clicks do, the others give the scale.
        self._spread = spreads * (high - low or _typical(np.abs(known - self._median)))
        self._ceiling = (high - self._median) / self._spread + _CEILING
        self._typical_violation = _typical(violations)

        usual = self._bent(known[~self.fails(known)])
        self._std = float(usual.std()) or 1.0
        self._failure = usual.min() - _FAILURE_COST * (np.ptp(usual) or 1.0)
        self.unit = self._spread * self._std

    def fails(self, rewards: Floats) -> np.ndarray:
        """Return whether each reward is a failure, or so low that it can only be an error code.

        Parameters
        ----------
        rewards : ndarray of shape (n,)
            NaN stands for a failure.
        """
        return np.asarray(~(rewards >= self._median - _WILD * self._spread))

    def scores(self, rewards: Floats, violations: Floats) -> Floats:
        """Return the scores of some rows. A larger violation scores less, which shows the way out.

        Parameters
        ----------
        rewards, violations : ndarray of shape (n,)
            As for the class.
        """
        excess = np.log(violations + self._typical_violation) - math.log(self._typical_violation)
        bent = np.where(self.fails(rewards), self._failure - excess, self._bent(rewards))
        return rounded(bent / self._std)

    def score(self, reward: float) -> float:
        """Return the score of one reward.

        Parameters
        ----------
        reward : float
            A finite reward.
        """
        return float(self._bent(np.array(reward))) / self._std

    def reward(self, score: float) -> float:
        """Return the reward that a score stands for.

        Parameters
        ----------
        score : float
            Any score.
        """
        bent = score * self._std
        tail = min(bent, 0) + max(bent - self._ceiling, 0)
        longest = math.asinh(_WILD)
        spreads = bent - tail + math.sinh(min(max(tail, -longest), longest))
        return float(self._median + self._spread * spreads)

    def _bent(self, rewards: Floats) -> Floats:
        farthest = _WILD * self._spread
        spreads = (rewards - self._median).clip(-farthest, farthest) / self._spread
        middle = spreads.clip(0, self._ceiling)
        bent: Floats = middle + np.arcsinh(spreads - middle)
        return bent


def rounded(values: Floats) -> Floats:
    """Drop the last digits. They depend on the user's units, and a fit would magnify them.

    Parameters
    ----------
    values : ndarray
        Scores or offsets.
    """
    return np.round(values, 7)


def _typical(sizes: Floats) -> float:
    """Return the median of the positive sizes, or 1 if there are none."""
    positive = sizes[sizes > 0]
    return float(np.quantile(positive, 0.5, method="lower")) if len(positive) else 1.0
