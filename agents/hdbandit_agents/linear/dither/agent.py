"""Dither: buy the information that the horizon is worth, early, and then play greedily.

Beliefs and plans count θ in units of the noise, and each coordinate of the actions in its own unit.
"""

import math
import zlib
from functools import partial

import numpy as np
from scipy.linalg import solve_triangular

from hdbandit_agents.linear.base.gram_agent import GramAgent
from hdbandit_agents.linear.dither.exploration import Curvature, plan_perturbation
from hdbandit_agents.linear.dither.policy import Dithering
from hdbandit_agents.models.ridge import Evidence, floored_noise
from hdbandit_agents.models.sketch import KeptRows, Sketch
from hdbandit_agents.models.spike_and_slab import Belief, Factors, Normal, infer
from hdbandit_agents.phases import Phase
from hdbandit_agents.presets import default
from hdbandit_gym import Problem
from hdbandit_gym.action_sets.shape import MAX_MATRIX_DIMENSION, is_curved, is_round, is_symmetric
from hdbandit_gym.inputs import checks
from hdbandit_gym.support.arrays import Floats, Ints

MAX_GRAM_DIMENSION = 200
"""Past this, the default is a sketch in place of the Gram matrix, on sets that suit one."""

_BATCH_SHARE = 32  # A batch adds this fraction of the rounds so far. More plans take more time.
_LEAST_SKETCH_BATCH = 8  # The sketch's diagonal learns from the contrasts within a batch.
_STEPS_AFTER_A_LOG = 10  # of inference, as the last belief is then far from the new one
_THIN_SET_MARGIN = 10  # Where the set is thin, θ may be long and not show in the rewards.
_NORM_MARGIN = 3  # The bound on ‖θ‖ that comes from the rewards errs on the large side.
_LEAST_LIMIT = 1e-6  # A norm bound of 0 must leave the prior some variance.
_MAX_NOISE_GROWTH = 1e6  # between two plans. It keeps the converted belief finite.
_JITTER = 1e-13  # of the Gram matrix's trace, so that rounding leaves it positive definite


class Dither(GramAgent):
    """Moves θ̂ at random in each direction for as long as the rounds left repay the information.

    Each round plays the best action for θ̂ plus planned moves with random signs. A direction with
    variance v, in which the set has curvature h, is dithered while h · v · √(rounds left) > σ. At
    a corner, where a small move buys nothing, it draws from the posterior as `LinTS` does. A
    spike-and-slab posterior lets it drop the coordinates that are zero, so it plays d = 100,000.

    On a curved set its regret is about σ(d − 1)√n, where Thompson sampling pays √2 times that.
    Without a horizon, or past it, it plans for twice the rounds so far. No regret bound is proved,
    but `error_bound()` is. It all but stops exploring, so a rare wrong belief lasts long.

    On a set that is over four times thinner along a slant than along its coordinates, or as far
    from the origin, coordinates cannot be tested one by one. There it takes θ for dense.

    Parameters
    ----------
    problem : Problem
        What the agent may know. The reward must be linear.
    seed : int, optional
        Fixes the draws.
    k : int, optional
        An upper bound on the nonzero entries of θ, by default the problem's, or else d. Their
        number is learnt.
    keep_gram : bool, optional
        With it, a round takes O(d²), and the agent has `gram`, `lambda_min` and
        `confidence_radius` as `OFUL` does. Without it, a round takes O(d), `error_bound()` is
        infinite, and actions that the agent did not propose are kept exactly, in up to d + 1 rows.
        It is the default up to d = 200 on curved sets and cubes that are not thin, and up to
        d = 2,236 on the others.
    delta : float, default 0.05
        The chance that `error_bound()` fails.
    norm_bound : float, optional
        An upper bound on ‖θ‖₂, by default the problem's. It is for `error_bound()`: a loose or
        missing one costs little regret.
    noise_std : float, optional
        σ, in the rewards' units, by default the problem's. One of the two must state it. `Auto`
        measures it first where it is hidden.

    Attributes
    ----------
    theta_hat : ndarray of shape (d,)
        The posterior mean of θ.
    active : ndarray of int
        The coordinates of θ that are more likely nonzero than zero. It has no proved error rate,
        and leaves out a coordinate that is too small to repay the search.

    Examples
    --------
    >>> import gymnasium as gym
    >>> import numpy as np
    >>> from hdbandit_agents import Dither
    >>> from hdbandit_bench import rollout
    >>> theta = np.zeros(50)
    >>> theta[[3, 20]] = 0.6, -0.8
    >>> env = gym.make("HDBandit-LinearSphere-v0", theta=theta, noise_std=0.01, horizon=1000)
    >>> agent = Dither(env.unwrapped.problem, seed=0, k=2)
    >>> trace = rollout(env, agent, seed=0)
    >>> agent.active.tolist()
    [3, 20]
    >>> agent.theta_hat[agent.active].round(1).tolist()
    [0.6, -0.8]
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
        k = default(k, problem.k)
        self._k = checks.integer("k", default(k, d), high=d)
        self._set_assumptions(
            noise_std=noise_std, norm_bound=norm_bound, delta=delta, needs_bound=False
        )

        # The sketch and the sparse prior need actions that differ in uncorrelated ways.
        actions = problem.action_set
        uncorrelated = is_round(actions)
        suits_sketch = uncorrelated and (is_symmetric(actions) or is_curved(actions))
        most_dimensions = MAX_GRAM_DIMENSION if suits_sketch else MAX_MATRIX_DIMENSION
        keep_gram = checks.flag("keep_gram", default(keep_gram, d <= most_dimensions))
        self._assumes_dense = keep_gram and not uncorrelated

        self._data: Evidence | Sketch
        if keep_gram:
            self._reset_evidence()
            self._data = self._evidence
        else:
            self._data = Sketch.empty(self._units)
        # These two are for the sketch, which can take in only the agent's own proposals.
        self._proposed: set[int] = set()
        self._other_rounds = KeptRows(d)

        self._largest_reward = np.zeros(1)  # The policy writes to it.
        self._last_belief: Belief | None = None
        self._last_noise_std = 1.0  # the unit of that belief
        self._planned_at = 0
        self._belief_round = -1  # that of `_current_belief`

    @property
    def theta_hat(self) -> Floats:
        """The posterior mean of θ."""
        if self._assumes_dense:
            return super().theta_hat
        # One more pass, as correlated coordinates may each have laid claim to the same residual.
        noise_std = self._noise_std()
        posterior = self._posterior(self._belief().sites, noise_std)
        return noise_std * posterior.mean / self._units

    @property
    def active(self) -> Ints:
        """The coordinates of θ that are more likely nonzero than zero."""
        if self.rounds == 0:
            return np.zeros(0, np.int64)
        return np.flatnonzero(self._belief().inclusion > 0.5)

    def error_bound(self) -> float:
        """Return a bound on ‖`theta_hat` − θ‖₂ that holds in every round with probability 1 − δ.

        It is the ridge estimate's bound, plus the distance from there to `theta_hat`, and does not
        use sparsity. Without `keep_gram` it is infinite.
        """
        if isinstance(self._data, Sketch):
            return math.inf
        return super().error_bound() + math.dist(self._fit().estimate, self.theta_hat)

    def next_phase(self) -> Phase:
        belief = self._belief()
        self._planned_at = self.rounds
        self._belief_round = -1  # The next one goes on from this.
        if self._largest_reward[0]:  # Until then, a noiseless problem's unit is arbitrary.
            self._last_belief = belief
            self._last_noise_std = self._noise_std()
        if isinstance(self._data, Sketch):
            self._data.next_batch(belief.normal, self._noise_std())

        actions = self.problem.action_set
        batch = self._batch_length()
        curvature = Curvature(actions, self._units, theta=belief.normal.mean)
        rounds_left = self._rounds_to_plan_for(batch)
        policy = Dithering(
            data=self._data,
            largest_reward=self._largest_reward,
            estimate=belief.normal.mean,
            perturbation=plan_perturbation(belief, curvature, rounds_left, batch, self.rng),
            units=self._units,
            geometry=actions.geometry,
            stream=self._new_stream(),
            theta=np.empty(actions.d),
        )
        return Phase(policy, rounds=batch)

    def _batch_length(self) -> int:
        least = 1
        if isinstance(self._data, Sketch) and self.rounds > 0:
            least = _LEAST_SKETCH_BATCH
        return least + self.rounds // _BATCH_SHARE

    def _rounds_to_plan_for(self, batch: int) -> int:
        horizon = self.problem.horizon
        if horizon and self.rounds < horizon:
            return horizon - self.rounds
        return 2 * (self.rounds + batch)

    # The belief.

    def _noise_std(self) -> float:
        """Return the unit of all that is planned: σ, kept above zero."""
        reward_size = self._largest_reward[0]
        if self._assumes_dense:
            reward_size *= _THIN_SET_MARGIN
        return floored_noise(self._confidence.noise_std, reward_size)

    def _belief(self) -> Belief:
        """Return the posterior for the data so far. It is inferred once, however many ask."""
        if self._belief_round != self.rounds:
            self._current_belief = self._inferred_belief()
            self._belief_round = self.rounds
        return self._current_belief

    def _inferred_belief(self) -> Belief:
        noise_std = self._noise_std()
        if self._assumes_dense:
            return self._ridge_belief(noise_std)

        belief = self._last_belief
        if belief is not None:
            belief = belief.in_units(min(noise_std / self._last_noise_std, _MAX_NOISE_GROWTH))
        posterior = partial(self._posterior, noise_std=noise_std)
        limits = self._limits_of_squares(noise_std)
        if self._has_unplanned_log():
            for _ in range(_STEPS_AFTER_A_LOG):
                belief = infer(posterior, belief, self._k, limits)
        return infer(posterior, belief, self._k, limits)

    def _ridge_belief(self, noise_std: float) -> Belief:
        """Return the posterior of `LinTS`, in which every coordinate is nonzero."""
        d = self.problem.d
        estimate, root, _ = self._fit()
        return Belief(
            normal=Normal.of(estimate * self._units / noise_std, (root * self._units).T),
            inclusion=np.ones(d),
            sites=Factors(precision=np.zeros(d), shift=np.zeros(d)),
            squared_norm=math.inf,
            n_nonzero=d,
        )

    def _limits_of_squares(self, noise_std: float) -> Floats:
        """Return a bound on the square of each coordinate of θ."""
        # A random action earns about ‖θ‖/√d, so the rewards bound ‖θ‖ where nothing else does.
        reward_size = max(float(self._largest_reward[0]) / noise_std, 1.0)
        from_rewards = _NORM_MARGIN * math.sqrt(self.problem.d) * reward_size
        stated = self._norm_bound / noise_std if self.rounds else math.inf
        return np.clip(stated * self._units, _LEAST_LIMIT, from_rewards) ** 2

    def _has_unplanned_log(self) -> bool:
        """Whether more rounds have come since the last plan than any batch explains."""
        longest_batch = _LEAST_SKETCH_BATCH + 2 * self.rounds // _BATCH_SHARE
        return self.rounds - self._planned_at > longest_batch

    def _posterior(self, prior: Factors, noise_std: float) -> Normal:
        """Return the posterior of θ under a Gaussian prior."""
        if isinstance(self._data, Sketch):
            return self._data.posterior(prior, noise_std, self._other_rounds.rows())
        gram = self._data.gram / np.outer(self._units, self._units)
        moment = self._data.moment / self._units
        precision = gram + np.diag(prior.precision + _JITTER * np.trace(gram))
        shift = moment / noise_std + prior.shift
        lower = np.linalg.cholesky(precision)
        root = solve_triangular(lower, np.eye(len(gram)), lower=True).T
        return Normal.of(mean=root @ (shift @ root), root=root)

    # Actions that are not its own.

    def _propose(self) -> Floats:
        proposal = super()._propose()
        if isinstance(self._data, Sketch):
            self._proposed.add(_fingerprint(proposal))
        return proposal

    def _learn(self, action: Floats, feedback: float | Floats, reward: float) -> None:
        if isinstance(self._data, Sketch):
            fingerprint = _fingerprint(action)
            if fingerprint not in self._proposed:
                self._keep_exactly(action[None], np.array([reward]))
                self._advance_phase(1, done=False, lowest_reward=reward)
                return
            self._proposed.remove(fingerprint)
        super()._learn(action, feedback, reward)

    def _learn_log(self, rows: Floats, rewards: Floats) -> None:
        self._keep_exactly(rows, rewards)
        lowest_reward = rewards.min(initial=math.inf)
        self._advance_phase(len(rows), done=len(rows) > 0, lowest_reward=lowest_reward)

    def _keep_exactly(self, rows: Floats, rewards: Floats) -> None:
        """Take in actions that are not its own. They may be correlated, so a sketch will not do."""
        if isinstance(self._data, Sketch):
            self._other_rounds.add(rows / self._units, rewards)
        else:
            self._data.gram[:] += rows.T @ rows
            self._data.moment[:] += rewards @ rows
        self._largest_reward[0] = np.abs(rewards).max(initial=self._largest_reward[0])


def _fingerprint(action: Floats) -> int:
    """Return a checksum of an action, which rounding to float32 does not change."""
    with np.errstate(over="ignore"):
        return zlib.crc32(action.astype(np.float32).tobytes())
