"""Dither: buy the information that the horizon is worth, early, and then play greedily."""

import math
import zlib
from functools import partial
from typing import NamedTuple

import numpy as np
from scipy.linalg import solve_triangular

from hdbandit_agents.linear.base import LinearAgent
from hdbandit_agents.linear.dither.exploration import Curvature, Perturbation, plan_perturbation
from hdbandit_agents.models.ridge import Evidence, floored_noise
from hdbandit_agents.models.sketch import KeptRows, Sketch
from hdbandit_agents.models.spike_and_slab import Belief, Factors, Normal, infer
from hdbandit_agents.phases import Phase
from hdbandit_agents.presets import default
from hdbandit_gym import Problem
from hdbandit_gym.action_sets import Geometry
from hdbandit_gym.action_sets.shape import MAX_MATRIX_DIMENSION, is_curved, is_round, is_symmetric
from hdbandit_gym.inputs import checks
from hdbandit_gym.kernels import long_kernel
from hdbandit_gym.kernels.arithmetic import add_scaled, assign
from hdbandit_gym.kernels.streams import Stream
from hdbandit_gym.support.arrays import Floats, Ints

MAX_GRAM_DIMENSION = 200
_STEPS_AFTER_A_LOG = 10
_BATCH_SHARE = 32  # A batch adds this fraction of the rounds so far. More plans take more time.


@long_kernel
def _add_with_random_signs(theta: Floats, moves: Floats, stream: Stream) -> None:
    for start in range(0, len(moves), 64):
        bits = np.int64(stream.bits())
        for i in range(start, min(start + 64, len(moves))):
            sign = 2.0 * (bits & 1) - 1.0
            bits >>= 1
            if moves.ndim == 1:  # Numba compiles only the branch that applies.
                theta[i] += sign * moves[i]
            else:
                add_scaled(theta, sign, moves[i])


@long_kernel
def _add_draws(theta: Floats, draws: Floats, chances: Floats, stream: Stream) -> None:
    for i in range(len(draws)):
        factor = stream.normal() if stream.uniform() < chances[i] else 0.0
        if draws.ndim == 1:
            theta[i] += factor * draws[i]
        else:
            add_scaled(theta, factor, draws[i])


class Dithering(NamedTuple):
    """Plays the best action for θ̂ plus a perturbation, which counts each coordinate in its unit."""

    data: Evidence | Sketch
    largest_reward: Floats
    estimate: Floats
    perturbation: Perturbation
    units: Floats
    geometry: Geometry
    stream: Stream
    theta: Floats

    @long_kernel
    def act(self, out: Floats) -> None:
        assign(self.theta, self.estimate)
        _add_with_random_signs(self.theta, self.perturbation.moves, self.stream)
        _add_draws(self.theta, self.perturbation.draws, self.perturbation.chances, self.stream)
        for i in range(len(out)):
            self.theta[i] /= self.units[i]
        self.geometry.argmax(self.theta, out)

    @long_kernel
    def update(self, action: Floats, reward: float) -> bool:
        self.data.add(action, reward, 1.0)
        self.largest_reward[0] = max(self.largest_reward[0], abs(reward))
        return False


class Dither(LinearAgent):
    """Moves θ̂ at random in each direction for as long as the rounds left repay the information.

    On a curved set its regret is about σ(d − 1)√n, where Thompson sampling pays √2 times that.
    Without a horizon it plans for twice the rounds so far, and pays what Thompson sampling does.
    A spike-and-slab posterior lets it drop the coordinates that are zero. `k` is an upper bound on
    the number of others, which is learnt, and `active` lists them. No regret bound is proved.

    With `keep_gram`, the default up to d = 200, a round takes O(d²). Without, it takes O(d), there
    is no `gram`, and `error_bound()` is infinite. On a set that is thin along a slant, or far from
    the origin, coordinates cannot be tested one by one. There it takes θ for dense. On those sets
    and at corners, `keep_gram` is the default up to d = 2,236.
    """

    def __init__(
        self,
        problem: Problem,
        *,
        seed: int | None = None,
        k: int | None = None,
        keep_gram: bool | None = None,
        delta: float = 0.05,
        norm_bound: float | None = None,
        noise_std: float | None = None,
    ) -> None:
        super().__init__(problem, seed=seed)
        d = problem.d
        self._k = checks.integer("k", default(k, default(problem.k, d)), high=d)
        self.assume(noise_std, norm_bound, None, delta, needs_bound=False)
        actions = problem.action_set
        # The sketch and the sparse prior need actions that differ in uncorrelated ways.
        uncorrelated = is_round(actions)
        suits_sketch = uncorrelated and (is_symmetric(actions) or is_curved(actions))
        most = MAX_GRAM_DIMENSION if suits_sketch else MAX_MATRIX_DIMENSION
        self._data: Evidence | Sketch
        if checks.flag("keep_gram", default(keep_gram, d <= most)):
            self.begin()
            self._data = self.evidence
        else:
            self._data = Sketch.empty(self.units)
        self._is_dense = not uncorrelated and isinstance(self._data, Evidence)
        self._log = KeptRows(d)
        self._proposed: set[int] = set()
        self._largest_reward = np.zeros(1)
        self._last: Belief | None = None
        self._last_unit, self._planned_at = 1.0, 0

    @property
    def theta_hat(self) -> Floats:
        """The posterior mean."""
        if self._is_dense:
            return super().theta_hat
        # One more pass, as correlated coordinates may each have laid claim to the same residual.
        noise_std = self._noise_std()
        return noise_std * self._posterior(self._belief().sites, noise_std).mean / self.units

    @property
    def active(self) -> Ints:
        """The coordinates of θ that are more likely nonzero than zero."""
        return np.flatnonzero((self._belief().inclusion > 0.5) & (self.rounds > 0))

    def error_bound(self) -> float:
        """The ridge estimate's bound, plus the distance from there to `theta_hat`."""
        if isinstance(self._data, Sketch):
            return math.inf
        return super().error_bound() + math.dist(self.fit().estimate, self.theta_hat)

    def next_phase(self) -> Phase:
        actions, rounds, horizon = self.problem.action_set, self.rounds, self.problem.horizon
        belief = self._belief()
        self._planned_at = rounds
        if self._largest_reward[0]:
            self._last, self._last_unit = belief, self._noise_std()
        batch = 1 + rounds // _BATCH_SHARE
        if isinstance(self._data, Sketch):
            self._data.next_batch(belief.normal, self._noise_std())
            batch += 7 if rounds else 0
        left = horizon - rounds if horizon and rounds < horizon else 2 * (rounds + batch)
        curvature = Curvature(actions, self.units, belief.normal.mean)
        policy = Dithering(
            self._data,
            self._largest_reward,
            belief.normal.mean,
            plan_perturbation(belief, curvature, left, batch, self.rng),
            self.units,
            actions.geometry,
            self._new_stream(),
            np.empty(actions.d),
        )
        return Phase(policy, batch)

    def learn_log(self, rows: Floats, rewards: Floats) -> None:
        self._keep(rows, rewards)
        self._advance_phase(len(rows), len(rows) > 0, rewards.min(initial=math.inf))

    def _propose(self) -> Floats:
        proposal = super()._propose()
        if isinstance(self._data, Sketch):
            self._proposed.add(_fingerprint(proposal))
        return proposal

    def _learn(self, action: Floats, feedback: float | Floats, reward: float) -> None:
        if isinstance(self._data, Evidence):
            super()._learn(action, feedback, reward)
        elif (fingerprint := _fingerprint(action)) in self._proposed:
            self._proposed.remove(fingerprint)
            super()._learn(action, feedback, reward)
        else:
            self._keep(action[None], np.array([reward]))
            self._advance_phase(1, False, reward)

    def _keep(self, rows: Floats, rewards: Floats) -> None:
        """Take in actions that are not its own. They may be correlated, so a sketch will not do."""
        if isinstance(self._data, Sketch):
            self._log.add(rows / self.units, rewards)
        else:
            self._data.gram[:] += rows.T @ rows
            self._data.moment[:] += rewards @ rows
        self._largest_reward[0] = np.abs(rewards).max(initial=self._largest_reward[0])

    def _noise_std(self) -> float:
        """The unit of all that is planned: σ, kept above zero."""
        unseen = 10 if self._is_dense else 1  # Where the set is thin, θ may be long and not show.
        return floored_noise(self.confidence.noise_std, unseen * self._largest_reward[0])

    def _belief(self) -> Belief:
        d, noise_std = self.problem.d, self._noise_std()
        if self._is_dense:
            estimate, root, _ = self.fit()
            normal = Normal.of(estimate * self.units / noise_std, (root * self.units).T)
            return Belief(normal, np.ones(d), Factors(np.zeros(d), np.zeros(d)), math.inf, d)
        # A random action earns about ‖θ‖/√d, so the rewards bound ‖θ‖ where nothing else does.
        seen = 3 * math.sqrt(d) * max(float(self._largest_reward[0]) / noise_std, 1.0)
        bound = self.norm_bound / noise_std if self.rounds else math.inf
        limits = np.clip(bound * self.units, 1e-6, seen) ** 2
        posterior = partial(self._posterior, noise_std=noise_std)
        belief = self._last and self._last.in_units(min(noise_std / self._last_unit, 1e6))
        if self.rounds - self._planned_at > 8 + self.rounds // 16:  # A log has come since.
            for _ in range(_STEPS_AFTER_A_LOG):
                belief = infer(posterior, belief, self._k, limits)
        return infer(posterior, belief, self._k, limits)

    def _posterior(self, prior: Factors, noise_std: float) -> Normal:
        if isinstance(self._data, Sketch):
            return self._data.posterior(prior, noise_std, self._log.rows())
        gram = self._data.gram / np.outer(self.units, self.units)
        moment = self._data.moment / self.units
        precision = gram + np.diag(prior.precision + 1e-13 * np.trace(gram))
        root = solve_triangular(np.linalg.cholesky(precision), np.eye(len(gram)), lower=True).T
        return Normal.of(root @ ((moment / noise_std + prior.shift) @ root), root)


def _fingerprint(action: Floats) -> int:
    """It survives the rounding to float32."""
    with np.errstate(over="ignore"):
        return zlib.crc32(action.astype(np.float32).tobytes())
