"""Simultaneous perturbation stochastic approximation (Spall, 1992)."""

import math

import numpy as np

from hdbandit_agents.continuum.ascent import Climb, unit_lengths
from hdbandit_agents.continuum.probes import Probes, standout
from hdbandit_agents.models.noise import NOISE_REPEATS, NoiseMeter, signal
from hdbandit_agents.phases import Agent, Phase
from hdbandit_agents.wild_values.outliers import OutlierFilter
from hdbandit_agents.wild_values.rewards import RewardScreen
from hdbandit_gym import Problem
from hdbandit_gym.action_sets import Ball, Cube
from hdbandit_gym.inputs import checks
from hdbandit_gym.support.arrays import Floats

# The survey. Each comment says what a higher value gains and costs.
_POINTS = 16  # At a time: more measure the scale better, and delay the climb.
_MOST_POINTS = 96  # Under heavy noise: likewise.
_RADIUS = 0.18  # In units: more stands out of the noise, and plays poorer points.
_CLEAR_SIGNAL = 2.0  # Standard errors of its variance: more is fooled less, and surveys longer.
_SCALE_PER_SIGNAL = 9.0  # More takes steadier steps, and shorter ones.


class SPSA(Agent):
    """Gradient ascent from the default or the center, with two rounds for each gradient.

    It is hard to beat on one smooth peak, and it stays on the first peak that it meets. It assumes
    no structure. `reward_scale` is about how much mean rewards vary over the action set. If that is
    None, it first surveys points around its start, and so acts alike in any units of reward.
    """

    def __init__(
        self, problem: Problem, *, seed: int | None = None, reward_scale: float | None = None
    ) -> None:
        super().__init__(problem, seed=seed)
        self.require_sets(Ball, Cube)
        if reward_scale is not None:
            reward_scale = checks.real("reward_scale", reward_scale, above=0)
        self._scale = reward_scale
        self._reward_screen = RewardScreen.for_search(problem)
        self._noise, self._filter = NoiseMeter(problem.noise_std), OutlierFilter()
        self._position = problem.start
        self._probes: Probes | None = None
        self._means, self._slopes = np.zeros(0), np.zeros(problem.d)  # from the survey

    def next_phase(self) -> Phase:
        return self._filter.replay() or self._filter.around(self._plan())

    def recommend(self) -> Floats:
        if (probes := self._probes) is None:
            return self._position.copy()
        noise_std = self._noise.including(probes).std
        return standout(self._position, probes.points, probes.means, probes.counts, noise_std)

    def _retreat(self, action: Floats) -> None:
        self._position[:] = action

    def _plan(self) -> Phase:
        if self._probes is not None:
            self._noise.add(self._probes)
            self._scale = self._scale or self._surveyed_scale(self._probes)
        if self._scale is None:
            self._probes = self._survey()
        elif self._noise.stated is None and not self._noise.freedom:
            self._probes = Probes.at(self._position, NOISE_REPEATS)
        else:
            actions, noise_std = self.problem.action_set, self._noise.estimate
            climb = Climb.start(actions, self._position, noise_std, self._scale, self._new_stream())
            climb.head_start(self._slopes, len(self._means))
            self._position, self._probes = climb.position, None
            return Phase(climb)
        return self._probes.phase

    def _survey(self) -> Probes:
        """The start, and points around it. Where all were alike, it looks nearer and farther."""
        actions, flat = self.problem.action_set, len(self._means) and not np.ptp(self._means)
        radii = np.geomspace(0.01, 1, _POINTS) if flat else np.full(_POINTS, _RADIUS)
        radii[0] = 0
        moves = radii[:, None] * self.rng.choice([-1.0, 1.0], (_POINTS, actions.d))
        if flat:
            moves *= self.rng.random(moves.shape)
        points = [actions.project(self._position + move) for move in moves * unit_lengths(actions)]
        return Probes.at(np.array(points), 1 if self._noise.stated is not None else 2)

    def _surveyed_scale(self, probes: Probes) -> float | None:
        """None until rewards vary by clearly more than their noise, or the survey has run out."""
        moves = (probes.points - self._position) / unit_lengths(self.problem.action_set)
        self._slopes += (probes.means - probes.means.mean()) @ moves / np.mean(moves**2)
        means = self._means = np.append(self._means, probes.means)[-_MOST_POINTS:]
        error = self._noise.estimate / math.sqrt(probes.repeats)
        varies = signal(means, error)
        faintest = error * math.sqrt(_CLEAR_SIGNAL * math.sqrt(2 / len(means)))
        if np.ptp(means) == 0 or (varies < faintest and len(means) < _MOST_POINTS):
            return None
        return _SCALE_PER_SIGNAL * max(varies, faintest) or None
