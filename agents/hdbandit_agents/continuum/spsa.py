"""Simultaneous perturbation stochastic approximation, after a survey of the rewards' scale."""

import math

import numpy as np

from hdbandit_agents.continuum.ascent import Climb, unit_lengths
from hdbandit_agents.continuum.probes import Probes, clear_winner_or_start
from hdbandit_agents.models.noise import NOISE_REPEATS, NoiseMeter, signal_std
from hdbandit_agents.phases import Agent, Phase
from hdbandit_agents.wild_values.outliers import OutlierFilter
from hdbandit_agents.wild_values.rewards import RewardScreen
from hdbandit_gym import Problem
from hdbandit_gym.action_sets import Ball, Cube
from hdbandit_gym.inputs import checks
from hdbandit_gym.support.arrays import Floats

# The survey. Each comment says what a higher value gains and costs.
_POINTS_PER_BATCH = 16  # More measure the scale better, and delay the climb.
_MOST_POINTS = 96  # Under heavy noise: likewise.
_RADIUS = 0.18  # In units of length: more stands out of the noise, and plays poorer points.
_LEAST_RADIUS = 0.01  # Where all rewards were alike: more wastes fewer points, and misses a spike.
_CLEAR_SIGNAL = 2.0  # Standard errors of its variance: more is fooled less, and surveys longer.
_SCALE_PER_SIGNAL = 9.0  # More takes steadier steps, and shorter ones.


class SPSA(Agent):
    """Gradient ascent from the default or the center, with two rounds for each gradient.

    It plays x + s·z and x − s·z for random signs z, and steps along z in proportion to the
    difference of the two rewards. In pair t, s falls as t^(−1/4) and the step size as 1/t.

    It assumes no structure and needs no horizon. It is hard to beat on one smooth peak, but it
    stays on the first peak that it meets, and has no regret bound. After four proposals in a row
    have been given up, it returns to the last action that earned a reward.

    Parameters
    ----------
    problem : Problem
        What the agent may know. Its action set must be a `Ball` or a `Cube`. An unknown noise level
        is measured before the climb.
    seed : int, optional
        Fixes the draws.
    reward_scale : float, optional
        About how much mean rewards vary over the action set. A larger one gives shorter steps.
        Without it, the agent first surveys 16 to 96 points around its start, more under more noise,
        and so acts alike in any units. It goes on surveying for as long as all rewards are equal.

    References
    ----------
    Spall, Multivariate Stochastic Approximation Using a Simultaneous Perturbation Gradient
    Approximation, IEEE Transactions on Automatic Control, 1992.

    Examples
    --------
    >>> from hdbandit_agents import SPSA
    >>> from hdbandit_gym import Problem
    >>> from hdbandit_gym.action_sets import Cube
    >>> agent = SPSA(Problem(Cube(2)), seed=0)
    >>> for _ in range(1000):
    ...     x = agent.act()
    ...     agent.update(x, -((x[0] - 0.3) ** 2) - (x[1] - 0.8) ** 2)
    >>> agent.recommend().round(1).tolist()
    [0.3, 0.8]
    """

    def __init__(
        self, problem: Problem, *, seed: int | None = None, reward_scale: float | None = None
    ) -> None:
        super().__init__(problem, seed=seed)
        self.require_sets(Ball, Cube)
        if reward_scale is not None:
            reward_scale = checks.real("reward_scale", reward_scale, above=0)
        self._reward_scale = reward_scale
        self._reward_screen = RewardScreen.for_search(problem)
        self._filter = OutlierFilter()
        self._noise = NoiseMeter(problem.noise_std)
        self._position = problem.start
        self._probes: Probes | None = None  # Those in play, before the climb.
        self._survey_means = np.zeros(0)
        self._survey_gradient_sum = np.zeros(problem.d)

    def next_phase(self) -> Phase:
        return self._filter.replay() or self._filter.around(self._plan())

    def recommend(self) -> Floats:
        """Return the climb's position. Before that, return the start or a point that beats it."""
        probes = self._probes
        if probes is None:
            return self._position.copy()
        return clear_winner_or_start(
            start=self._position,
            points=probes.points,
            means=probes.means,
            counts=probes.counts,
            noise_std=self._noise.including(probes).std,
        )

    def _retreat(self, action: Floats) -> None:
        self._position[:] = action

    def _plan(self) -> Phase:
        """Survey until the scale is known, measure the noise if it is still unknown, and climb."""
        if self._probes is not None:
            self._noise.add(self._probes)
            if self._reward_scale is None:
                self._add_to_survey(self._probes)
                self._reward_scale = self._surveyed_scale(self._probes.repeats)

        if self._reward_scale is None:
            self._probes = self._draw_survey()
            return self._probes.phase
        if self._noise.stated is None and not self._noise.degrees_of_freedom:
            self._probes = Probes.at(self._position, NOISE_REPEATS)
            return self._probes.phase
        return self._start_climb(self._reward_scale)

    def _start_climb(self, reward_scale: float) -> Phase:
        climb = Climb.start(
            self.problem.action_set,
            position=self._position,
            noise_std=self._noise.estimate,
            reward_scale=reward_scale,
            stream=self._new_stream(),
        )
        climb.head_start(self._survey_gradient_sum, count=len(self._survey_means))
        self._position = climb.position  # It is the same array, so each sees the other's moves.
        self._probes = None
        return Phase(climb)

    def _draw_survey(self) -> Probes:
        """Return the start and points around it. If all were alike, it looks nearer and farther."""
        actions = self.problem.action_set
        signs = self.rng.choice([-1.0, 1.0], (_POINTS_PER_BATCH, actions.d))
        is_flat = len(self._survey_means) > 0 and np.ptp(self._survey_means) == 0
        if is_flat:
            radii = np.geomspace(_LEAST_RADIUS, 1, _POINTS_PER_BATCH)
        else:
            radii = np.full(_POINTS_PER_BATCH, _RADIUS)
        radii[0] = 0  # the start itself
        moves = radii[:, None] * signs
        if is_flat:
            moves *= self.rng.random(moves.shape)
        moves *= unit_lengths(actions)

        points = np.array([actions.project(self._position + move) for move in moves])
        repeats = 2 if self._noise.stated is None else 1  # A second play shows the noise.
        return Probes.at(points, repeats)

    def _add_to_survey(self, probes: Probes) -> None:
        """Keep a batch's mean rewards, and the estimate of the gradient that each of them gives."""
        moves = (probes.points - self._position) / unit_lengths(self.problem.action_set)
        advantages = probes.means - probes.means.mean()
        self._survey_gradient_sum += advantages @ moves / np.mean(moves**2)
        self._survey_means = np.append(self._survey_means, probes.means)[-_MOST_POINTS:]

    def _surveyed_scale(self, repeats: int) -> float | None:
        """Return the scale of the rewards, or None if the survey must go on."""
        means = self._survey_means
        if np.ptp(means) == 0:
            return None
        standard_error = self._noise.estimate / math.sqrt(repeats)
        signal = signal_std(means, standard_error)
        # The variance of n normal values is known to a share √(2/n) of itself.
        least_clear_signal = standard_error * math.sqrt(_CLEAR_SIGNAL * math.sqrt(2 / len(means)))
        if signal < least_clear_signal and len(means) < _MOST_POINTS:
            return None
        scale = _SCALE_PER_SIGNAL * max(signal, least_clear_signal)
        return None if scale == 0 else scale
