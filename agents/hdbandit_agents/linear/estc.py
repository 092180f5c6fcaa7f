"""ESTC: explore the sparsity, then commit."""

import math
from typing import Any, NamedTuple

import numpy as np

from hdbandit_agents.baselines import FixedPlay
from hdbandit_agents.linear.base.agent import LinearAgent
from hdbandit_agents.linear.optimal_designs import ActionDistribution, best_design
from hdbandit_agents.models.ridge import floored_noise
from hdbandit_agents.phases import Phase
from hdbandit_agents.presets import default, is_paper
from hdbandit_gym import Problem
from hdbandit_gym.action_sets import ActionSet
from hdbandit_gym.inputs import checks
from hdbandit_gym.kernels import long_kernel
from hdbandit_gym.kernels.arithmetic import add_scaled, dot
from hdbandit_gym.kernels.streams import Stream
from hdbandit_gym.support.arrays import Floats, Ints

_PAPER_PENALTY = 4.0
_PRACTICAL_PENALTY = 2.0
_GROWTH = 1.25  # of the rounds, between two looks at whether they are enough
_RECOVERY_ROUNDS = 4  # Without noise, the Lasso needs this many times k log(2d) rounds.
_LEAST_SCALE = 1e-12  # It keeps a coordinate that was always 0 from a division by zero.

# The Lasso's path.
_THRESHOLD_STEP = 3
_TOLERANCE_ON_THE_WAY = 0.1  # These two are shares of the threshold.
_FINAL_TOLERANCE = 1e-6
_MAX_SWEEPS = 10_000


class ESTC(LinearAgent):
    """Explore the sparsity, then commit: n₁ random rounds, one Lasso, and its best action for ever.

    In the paper's units, with σ = 1 and coordinates of at most 1,

        n₁ = `exploration` · ∛(2n²k² log(2d) / (R_max C_min)²),

    for a regret of Õ((kn)^⅔) in n rounds. R_max bounds the rewards, and C_min is the least
    eigenvalue of the random actions' second moment. Those actions are random signs on spheres and
    cubes, and elsewhere a mixture of the arms, the principal axes or other extreme points. The
    bound is proved for the paper's preset. The agent learns nothing after it has committed.

    Parameters
    ----------
    problem : Problem
        What the agent may know. The reward must be linear, and the set must span every direction.
    seed : int, optional
        Fixes the random actions.
    preset : {"practical", "paper"}, default "practical"
        The paper's preset applies the rule to the set as it is, so that C_min = 1/d on the sphere.
        It takes R_max from the norm bound, a hidden k for 1, and the mixture with the largest
        C_min. The practical one scales each coordinate of the random actions to 1, which explores
        far less on a sphere. It takes R_max and a hidden k from the data so far, and the mixture
        with the largest determinant. It explores on while the estimate is 0, and uses least
        squares where Mallows' Cₚ prefers that to the Lasso.
    exploration : float, default 1.0
        A factor on n₁.
    explore_rounds : int, optional
        n₁ itself. Without it, the problem must state a horizon. n₁ · d may be up to 10⁸.
    penalty : float, optional
        The Lasso's penalty is this times √(log d / n₁), with rewards in units of σ. It is 2, or 4
        in the paper's preset.
    k : int, optional
        The number of nonzero entries of θ, by default the problem's.
    norm_bound : float, optional
        An upper bound on ‖θ‖₂, by default the problem's. The paper's preset needs it to plan n₁.
    noise_std : float, optional
        σ, in the rewards' units, by default the problem's. One of the two must state it.

    Attributes
    ----------
    theta_hat : ndarray of shape (d,) or None
        The estimate of θ, and None until the agent commits.
    active : ndarray of int
        The nonzero coordinates of `theta_hat`, and empty until the agent commits.

    References
    ----------
    Hao, Lattimore and Wang, High-Dimensional Sparse Linear Bandits, NeurIPS 2020, Algorithm 1.

    Examples
    --------
    >>> import gymnasium as gym
    >>> import numpy as np
    >>> from hdbandit_agents import ESTC
    >>> from hdbandit_bench import rollout
    >>> theta = np.zeros(50)
    >>> theta[[3, 20]] = 0.6, -0.8
    >>> env = gym.make("HDBandit-LinearSphere-v0", theta=theta, noise_std=0.01, horizon=1000)
    >>> agent = ESTC(env.unwrapped.problem, seed=0, explore_rounds=200, penalty=4)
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
        preset: str = "practical",
        exploration: float = 1.0,
        explore_rounds: int | None = None,
        penalty: float | None = None,
        k: int | None = None,
        norm_bound: float | None = None,
        noise_std: float | None = None,
    ) -> None:
        super().__init__(problem, seed=seed)
        self.require_sets(ActionSet)
        self._paper = is_paper(preset)
        plans_rounds = explore_rounds is None
        self._set_assumptions(
            noise_std=noise_std, norm_bound=norm_bound, needs_bound=plans_rounds and self._paper
        )
        if plans_rounds:
            self.require(bool(problem.horizon), "a horizon or explore_rounds", "Dither does not")
        penalty = default(penalty, _PAPER_PENALTY if self._paper else _PRACTICAL_PENALTY)
        self._penalty = checks.real("penalty", penalty, above=0, at_most=1e6)
        self._exploration = checks.real("exploration", exploration, above=0, at_most=1e6)
        k = default(k, problem.k)
        self._k = None if k is None else checks.integer("k", k, high=problem.d)

        self._design_units = self._units
        if self._paper:  # The set is taken as it is, so all coordinates share one unit.
            self._design_units = np.full(problem.d, self._units.max())
        self._design = best_design(problem.action_set, self._design_units, e_optimal=self._paper)
        spans = self._design.least_eigenvalue > 0
        self.require(spans, "actions that span every direction", "LinTS does not")

        self._replans = plans_rounds and not self._paper
        if plans_rounds:
            explore_rounds = self._first_plan()
        self._explore_rounds = checks.integer("explore_rounds", explore_rounds)
        self._data = DesignSampling(
            distribution=self._design.distribution,
            stream=self._new_stream(),
            columns=np.zeros((problem.d, 0)),
            rewards=np.zeros(0),
            rounds=np.zeros(1, np.int64),
        )
        self._make_room()
        self.theta_hat: Floats | None = None

    @property
    def active(self) -> Ints:
        """The nonzero coordinates of `theta_hat`. There are none until the agent commits."""
        if self.theta_hat is None:
            return np.zeros(0, np.int64)
        return np.flatnonzero(self.theta_hat)

    def next_phase(self) -> Phase:
        if self.rounds == self._explore_rounds:
            theta = self._estimate()
            if self._replans:
                next_look = math.ceil(_GROWTH * self.rounds)
                self._explore_rounds = min(self._plan_for(theta), next_look)
            if self._explore_rounds <= self.rounds:
                return self._commit(theta)
            self._make_room()
        return Phase(self._data, rounds=self._explore_rounds - self.rounds)

    def _commit(self, theta: Floats) -> Phase:
        self.theta_hat = theta
        self._explore_rounds = self.rounds
        return Phase(FixedPlay(self.problem.action_set.argmax(theta)))

    def _theta_direction(self) -> Floats:
        if self.theta_hat is not None:
            return self.theta_hat
        # The actions are random, so Σ reward · action points roughly along θ.
        units = self._design_units
        moment = (self._data.columns / units[:, None]) @ self._data.rewards
        return moment / units

    def _first_plan(self) -> int:
        """Return n₁ before there are data. The practical preset starts with the fewest rounds."""
        k = default(self._k, 1)
        if self._paper:
            return self._planned_rounds(k, r_max=self._reward_bound() * self._design.largest_norm)
        return self._planned_rounds(k, r_max=math.inf)

    def _plan_for(self, theta: Floats) -> int:
        """Return the n₁ that would be right if this estimate were θ."""
        actions = self.problem.action_set
        if theta.any():
            k = default(self._k, int(np.count_nonzero(theta)))
            r_max = float((actions.argmax(theta) - actions.argmax(-theta)) @ theta) / 2
            rounds = self._planned_rounds(k, r_max)
        else:
            rounds = default(self.problem.horizon, 1)
        return min(rounds, checks.MAX_ENTRIES // actions.d)

    def _planned_rounds(self, k: int, r_max: float) -> int:
        """Return n₁ by the paper's formula, with enough rounds for the Lasso and at most n."""
        n = default(self.problem.horizon, 1)
        d = self.problem.d
        c_min = self._design.least_eigenvalue
        if self._paper:
            difficulty = k / c_min
            coordinates: float = k
        else:
            # The largest entry counts as 1. Least squares needs no more than d√d, on any set.
            entry = self._design.largest_entry
            difficulty = min(k * entry**2 / c_min, d * math.sqrt(d))
            # Actions that are themselves sparse must first touch every coordinate.
            coordinates = max(k, min(entry**2 / c_min, 2 * d))

        stake = n * difficulty * self._confidence.noise_std / (r_max or math.inf)
        rounds_for_noise = math.cbrt(2 * math.log(2 * d)) * stake ** (2 / 3)
        rounds_for_recovery = _RECOVERY_ROUNDS * coordinates * math.log(2 * d)
        rounds = self._exploration * max(rounds_for_noise, rounds_for_recovery)
        return math.ceil(min(rounds, n))

    def _make_room(self) -> None:
        """Lengthen the tables of actions and rewards to n₁ rounds."""
        rounds = self._explore_rounds
        d = self.problem.d
        checks.size(f"exploring {rounds:,} rounds at d={d}", rounds * d, "lower explore_rounds")
        more = rounds - len(self._data.rewards)
        self._data = self._data._replace(
            columns=np.pad(self._data.columns, ((0, 0), (0, more))),
            rewards=np.pad(self._data.rewards, (0, more)),
        )

    def _estimate(self) -> Floats:
        """Fit θ to the rounds so far, with rewards in units of σ while it does."""
        d, rounds = self._data.columns.shape
        noise_std = floored_noise(self._confidence.noise_std, np.abs(self._data.rewards).max())
        scales = self._design_units
        if not self._paper:  # Give each coordinate a mean square of 1.
            mean_squares = np.mean((self._data.columns / scales[:, None]) ** 2, axis=1)
            scales = scales * np.sqrt(mean_squares).clip(_LEAST_SCALE)
        columns = self._data.columns / scales[:, None]
        rewards = self._data.rewards / noise_std

        penalty = self._penalty * math.sqrt(math.log(max(d, 2)) / rounds)
        theta = _lasso(columns, rewards, penalty)
        if not self._paper and rounds >= 2 * d:
            dense: Any = np.linalg.lstsq(columns.T, rewards)[0]
            improvement = np.sum(((dense - theta) @ columns) ** 2)
            if improvement > 2 * d:  # Mallows' Cₚ prefers it, so θ is not sparse.
                theta = dense
        return noise_std * theta / scales


class DesignSampling(NamedTuple):
    """The policy that explores. It plays random actions, and `update` writes down each round.

    Attributes
    ----------
    distribution : ActionDistribution
        Draws the actions.
    stream : Stream
        The source of randomness.
    columns : ndarray of shape (d, n₁)
        The actions, with a row for each coordinate and a column for each round.
    rewards : ndarray of shape (n₁,)
        The reward of each round.
    rounds : ndarray of int, of shape (1,)
        How many rounds have been written down.
    """

    distribution: ActionDistribution
    stream: Stream
    columns: Floats
    rewards: Floats
    rounds: Ints

    @long_kernel
    def act(self, out: Floats) -> None:
        self.distribution.draw(self.stream, out)

    @long_kernel
    def update(self, action: Floats, reward: float) -> bool:
        t = self.rounds[0]
        for i in range(len(action)):
            self.columns[i, t] = action[i]
        self.rewards[t] = reward
        self.rounds[0] += 1
        return False


def _lasso(columns: Floats, rewards: Floats, penalty: float) -> Floats:
    """Return the θ with the least mean squared residual plus penalty · ‖θ‖₁.

    Coordinate descent is slow at a small penalty, so it comes down from one that leaves θ at 0.
    """
    theta = np.zeros(len(columns))
    residual = rewards.copy()
    squares = np.einsum("ij,ij->i", columns, columns)
    goal = penalty * len(rewards) / 2
    threshold = float(np.abs(columns @ rewards).max())
    while threshold > goal:
        threshold = max(threshold / _THRESHOLD_STEP, goal)
        tolerance = _FINAL_TOLERANCE if threshold == goal else _TOLERANCE_ON_THE_WAY
        _coordinate_descent(theta, residual, columns, squares, threshold, tolerance)
    return theta


@long_kernel
def _coordinate_descent(
    theta: Floats,
    residual: Floats,
    columns: Floats,
    squares: Floats,
    threshold: float,
    tolerance: float,
) -> None:
    """Soft-threshold each coordinate in turn until none moves. It writes `theta` and `residual`."""
    for _ in range(_MAX_SWEEPS):
        largest_change = 0.0
        for i in range(len(theta)):
            correlation = dot(columns[i], residual) + squares[i] * theta[i]
            excess = abs(correlation) - threshold
            best = math.copysign(excess, correlation) / squares[i] if excess > 0 else 0.0
            step = best - theta[i]
            if step:
                theta[i] += step
                add_scaled(residual, -step, columns[i])
                largest_change = max(largest_change, abs(step) * squares[i])
        if largest_change <= tolerance * threshold:
            return
