"""Dither: buy the information that the horizon is worth, early, and then play greedily."""

import math
from functools import partial
from typing import NamedTuple

import numpy as np
from scipy.linalg import solve_triangular

from hdbandit_agents.base import Phase, default
from hdbandit_agents.linear.base import LinearAgent, checked_confidence, floored_noise, reach
from hdbandit_agents.linear.looks import looks
from hdbandit_agents.linear.regression import Evidence
from hdbandit_agents.linear.sketch import Sketch
from hdbandit_agents.linear.sparsity import Belief, Factors, Normal, infer
from hdbandit_gym import Problem
from hdbandit_gym.action_sets import Geometry
from hdbandit_gym.kernels import long_kernel
from hdbandit_gym.kernels.arithmetic import add_scaled, assign
from hdbandit_gym.kernels.streams import Stream
from hdbandit_gym.support import checks
from hdbandit_gym.support.arrays import Floats, Ints

MAX_GRAM_DIMENSION = 200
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


class Dithering(NamedTuple):
    """Plays the best action for θ̂, moved by each of `moves` with a random sign."""

    data: Evidence | Sketch
    largest_reward: Floats
    estimate: Floats
    moves: Floats  # a row for each, or else one length for each axis
    geometry: Geometry
    stream: Stream
    theta: Floats

    @long_kernel
    def act(self, out: Floats) -> None:
        assign(self.theta, self.estimate)
        _add_with_random_signs(self.theta, self.moves, self.stream)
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
    is no `gram`, and `error_bound()` is infinite.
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
        self.confidence = checked_confidence(
            self, noise_std, norm_bound, None, delta, needs_bound=False
        )
        self._data: Evidence | Sketch
        if checks.flag("keep_gram", default(keep_gram, d <= MAX_GRAM_DIMENSION)):
            self.begin(self.confidence)
            self._data = self.evidence
        else:
            self._data = Sketch.empty(d)
        self._largest_reward = np.zeros(1)
        self._last: Belief | None = None
        self._last_unit = 1.0

    @property
    def theta_hat(self) -> Floats:
        """The posterior mean."""
        return self._noise_std() * self._belief().normal.mean

    @property
    def active(self) -> Ints:
        """The coordinates of θ that are more likely nonzero than zero."""
        return np.flatnonzero((self._belief().inclusion > 0.5) & (self.rounds > 0))

    def error_bound(self) -> float:
        """The ridge estimate's bound, plus the distance from there to `theta_hat`."""
        if isinstance(self._data, Sketch):
            return math.inf
        ridge = self.evidence.estimate(self.regularization)
        return super().error_bound() + math.dist(ridge, self.theta_hat)

    def next_phase(self) -> Phase:
        actions, rounds, horizon = self.problem.action_set, self.rounds, self.problem.horizon
        belief = self._belief()
        if self._largest_reward[0]:
            self._last, self._last_unit = belief, self._noise_std()
        batch = 1 + rounds // _BATCH_SHARE
        if isinstance(self._data, Sketch):
            self._data.next_batch(belief.normal, self._noise_std())
            batch += 7 if rounds else 0
        left = horizon - rounds if horizon and rounds < horizon else 2 * (rounds + batch)
        policy = Dithering(
            self._data,
            self._largest_reward,
            belief.normal.mean,
            looks(belief, actions, left, batch, self.rng),
            actions.geometry,
            self.new_stream(),
            np.empty(actions.d),
        )
        return Phase(policy, batch)

    def _noise_std(self) -> float:
        """The unit of all that is planned: σ, kept above zero."""
        return floored_noise(self.confidence.noise_std, self._largest_reward[0])

    def _belief(self) -> Belief:
        d, noise_std = self.problem.d, self._noise_std()
        length = reach(self.problem.action_set)
        # A random action earns about ‖θ‖/√d, so the rewards bound ‖θ‖ where nothing else does.
        seen = 3 * math.sqrt(d) * max(float(self._largest_reward[0]) / noise_std, 1.0) / length
        limit = min(seen, self.confidence.norm_bound / noise_std) if self.rounds else seen
        posterior = partial(self._posterior, noise_std=noise_std)
        last = self._last and self._last.in_units(min(noise_std / self._last_unit, 1e6))
        return infer(posterior, last, d, self._k, max(limit, 1e-6 / length) ** 2)

    def _posterior(self, prior: Factors, noise_std: float) -> Normal:
        if isinstance(self._data, Sketch):
            return self._data.posterior(prior, noise_std)
        gram, moment = self._data
        precision = gram + np.diag(prior.precision + 1e-13 * np.trace(gram))
        root = solve_triangular(np.linalg.cholesky(precision), np.eye(len(gram)), lower=True).T
        variance = np.sum(root**2, axis=1)
        mean = root @ ((moment / noise_std + prior.shift) @ root)
        return Normal(mean, variance, root / np.sqrt(variance)[:, None])
