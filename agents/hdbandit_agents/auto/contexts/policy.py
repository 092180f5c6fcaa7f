"""From the blend's predictions to an arm: two bonuses, and a softmax.

Contexts that vary do most of the exploring, so an arm gets no bonus for mere uncertainty. It gets
one if it is far less certain than the leader, and one for as long as it has had few plays.
"""

import math
from typing import NamedTuple

from hdbandit_agents.auto.contexts.constants import Exploration
from hdbandit_agents.auto.contexts.ensemble import Ensemble
from hdbandit_agents.models.shortfall import Shortfall
from hdbandit_gym.kernels import kernel, long_kernel
from hdbandit_gym.kernels.arithmetic import argmax, assign, scale
from hdbandit_gym.kernels.streams import Stream
from hdbandit_gym.support.arrays import Bools, Floats

_ROUNDING = 1e-12  # Bounds that differ by this share of their size are tied.
_MOST_DEVIATIONS = 3.0  # A feature counts as at most so far from its mean, in how unusual it is.


class PickerPolicy(NamedTuple):
    """The policy of `ArmPicker`.

    Attributes
    ----------
    ensemble : Ensemble
        The models.
    shortfall : Shortfall
        Watches for a fall of the rewards.
    exploration : Exploration
        The tuned constants.
    reward_ceiling : float
        The highest reward that the problem allows, which may be ∞.
    bounds : ndarray of shape (n_arms,)
        Each arm's mean plus its bonuses, or −∞ if it is not on offer.
    probabilities : ndarray of shape (n_arms,)
        The chance to play each.
    stream : Stream
        The source of the draws.
    """

    ensemble: Ensemble
    shortfall: Shortfall
    exploration: Exploration
    reward_ceiling: float
    bounds: Floats
    probabilities: Floats
    stream: Stream

    @long_kernel
    def choose(self, context: Floats, available: Bools) -> int:
        self.write_probabilities(context, available)
        remainder = self.stream.uniform()
        for arm in range(len(self.probabilities)):
            remainder -= self.probabilities[arm]
            if remainder < 0:
                return arm
        return argmax(self.probabilities)  # Their sum has been rounded down.

    @long_kernel
    def learn(self, context: Floats, arm: int, reward: float) -> None:
        predicted = self.ensemble.learn(context, arm, reward)
        units = self.ensemble.units()
        if units.rounds() > 1:
            self.shortfall.add(reward, predicted, units.rewards.lowest(0), units.rewards.highest(0))

    @long_kernel
    def write_probabilities(self, context: Floats, available: Bools) -> None:
        """Write `bounds` and `probabilities`.

        Parameters
        ----------
        context : ndarray of shape (rows, d)
            The features.
        available : ndarray of bool, of shape (n_arms,)
            The arms on offer.
        """
        self.ensemble.predict(context, available)
        bounds = self.bounds
        assign(bounds, self.ensemble.means)
        leader = argmax(bounds)
        self._add_neglect_bonuses(leader)
        if len(context) == 1:
            self._add_curiosity_bonuses(context[0], leader)

        highest = max(bounds)
        temperature = self.exploration.temperature * self.ensemble.stds[leader]
        temperature += _ROUNDING * abs(highest)
        for arm in range(len(bounds)):
            gap = highest - bounds[arm]
            self.probabilities[arm] = math.exp(-gap / temperature) if gap > 0 else 1.0
        scale(self.probabilities, 1 / sum(self.probabilities))

    @kernel
    def _add_neglect_bonuses(self, leader: int) -> None:
        """The longer an arm is passed over, the surer the leader gets, and the larger this bonus.

        Without contexts it grows as √(log(rounds / plays) / plays), as that of MOSS does.
        """
        exploration = self.exploration
        stds = self.ensemble.stds
        onset = exploration.neglect_onset * stds[leader]
        highest_reward = self.ensemble.units().rewards.highest(0)
        most_to_gain = exploration.headroom * max(highest_reward - self.ensemble.means[leader], 0.0)
        for arm in range(len(stds)):
            if stds[arm] > onset > 0:
                deviations = math.sqrt(exploration.neglect * math.log(stds[arm] / onset))
                self.bounds[arm] += deviations * min(stds[arm], most_to_gain)

    @kernel
    def _add_curiosity_bonuses(self, x: Floats, leader: int) -> None:
        """An arm may pay where no model expects it. Unusual contexts teach the most about that."""
        exploration = self.exploration
        headroom = max(self.reward_ceiling - self.ensemble.means[leader], 0.0)
        most_to_gain = min(self.ensemble.units().rewards.range(0), headroom)
        curiosity = exploration.curiosity * min(exploration.few_arms / len(self.bounds), 1.0)
        untried_bonus = curiosity * most_to_gain * self._unusualness(x)
        for arm in range(len(self.bounds)):
            self.bounds[arm] += untried_bonus / (1 + self.ensemble.plays(arm)) ** exploration.fading

    @kernel
    def _unusualness(self, x: Floats) -> float:
        """Return the features' mean squared standard score, which is 1 on average."""
        features = self.ensemble.units().features
        total = 0.0
        count = 0
        for j in range(len(x)):
            std = features.std(j)
            if std > 0:
                total += min(abs(x[j] - features.mean(j)) / std, _MOST_DEVIATIONS) ** 2
                count += 1
        return total / count if count else 1.0
