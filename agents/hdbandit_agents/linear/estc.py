"""ESTC, Algorithm 1 of Hao, Lattimore and Wang, "High-Dimensional Sparse Linear Bandits" (2020)."""

import math
from typing import NamedTuple

import numpy as np

from hdbandit_agents.base import Phase, default
from hdbandit_agents.baselines import FixedPlay
from hdbandit_agents.linear.base import LogLearner, checked_confidence, floored_noise
from hdbandit_agents.linear.designs import Design, best_design
from hdbandit_gym import Problem
from hdbandit_gym.kernels import long_kernel
from hdbandit_gym.kernels.arithmetic import add_scaled, dot
from hdbandit_gym.kernels.streams import Stream
from hdbandit_gym.support import checks
from hdbandit_gym.support.arrays import Floats, Ints


class Collecting(NamedTuple):
    design: Design
    stream: Stream
    columns: Floats  # a row for each coordinate, and a column for each round
    rewards: Floats
    seen: Ints

    @long_kernel
    def act(self, out: Floats) -> None:
        self.design.draw(self.stream, out)

    @long_kernel
    def update(self, action: Floats, reward: float) -> bool:
        t = self.seen[0]
        for i in range(len(action)):
            self.columns[i, t] = action[i]
        self.rewards[t] = reward
        self.seen[0] += 1
        return False


class ESTC(LogLearner):
    """Explore the sparsity, then commit: n₁ random rounds, one Lasso, and its best action for ever.

    The random actions have the covariance with the largest least eigenvalue, C_min. The paper has
    σ = 1 and coordinates of at most 1. In those units n₁, or `explore_rounds`, is `exploration`
    times ∛(2n²k² log(2d) / (R_max C_min)²), and the Lasso's penalty is `penalty` · √(log d / n₁).
    The defaults are the paper's, for a regret of Õ((kn)^⅔). A hidden k counts as 1.

    `theta_hat` and its support, `active`, are None and empty until it commits. It learns nothing
    after that.
    """

    def __init__(
        self,
        problem: Problem,
        *,
        seed: int | None = None,
        exploration: float = 1.0,
        explore_rounds: int | None = None,
        penalty: float = 4.0,
        k: int | None = None,
        norm_bound: float | None = None,
        noise_std: float | None = None,
    ) -> None:
        super().__init__(problem, seed=seed)
        planned, d = explore_rounds is None, problem.d
        self._noise_std, _, norm_bound, _ = checked_confidence(
            self, noise_std, norm_bound, None, delta=0.5, needs_bound=planned
        )
        self._penalty = checks.real("penalty", penalty, above=0, at_most=1e6)
        exploration = checks.real("exploration", exploration, above=0, at_most=1e6)
        k = checks.integer("k", default(k, default(problem.k, 1)), high=d)
        design, self._largest, longest, c_min = best_design(problem.action_set)
        self.require(c_min > 0, "actions that span every direction", "LinTS does not")
        if planned:
            self.require(bool(problem.horizon), "a horizon or explore_rounds", "Dither does not")
            n, noise = default(problem.horizon, 1), self._noise_std / (norm_bound or math.inf)
            stake = n * k * noise * self._largest**2 / (longest * c_min)
            paper = math.cbrt(2 * math.log(2 * d)) * stake ** (2 / 3)
            fewest = 4 * k * math.log(2 * d)  # Even without noise, the Lasso needs these.
            explore_rounds = math.ceil(min(exploration * max(paper, fewest), n))
        self.explore_rounds = rounds = checks.integer("explore_rounds", explore_rounds)
        checks.size(f"exploring {rounds:,} rounds at d={d}", rounds * d, "lower explore_rounds")
        tables = np.zeros((d, rounds)), np.zeros(rounds), np.zeros(1, np.int64)
        self._data = Collecting(design, self.new_stream(), *tables)
        self.theta_hat: Floats | None = None

    @property
    def active(self) -> Ints:
        return np.flatnonzero(default(self.theta_hat, np.zeros(0)))

    def recommend(self) -> Floats:
        theta, seen = self.theta_hat, self.rounds
        if theta is None:
            theta = self._data.columns[:, :seen] @ self._data.rewards[:seen]
        return self.problem.action_set.argmax(theta)

    def next_phase(self) -> Phase:
        if not self.rounds:
            return Phase(self._data, self.explore_rounds)
        columns, rewards = self._data.columns, self._data.rewards
        unit = floored_noise(self._noise_std, np.abs(rewards).max())
        rate = math.sqrt(math.log(max(len(columns), 2)) / len(rewards))
        self.theta_hat = unit * lasso(columns, rewards / unit, self._penalty * self._largest * rate)
        return Phase(FixedPlay(self.recommend()))


def lasso(columns: Floats, rewards: Floats, penalty: float) -> Floats:
    """The θ with the least mean squared residual plus penalty · ‖θ‖₁.

    Coordinate descent is slow at a small penalty, so it comes down from one that leaves θ at 0.
    """
    theta, residual = np.zeros(len(columns)), rewards.copy()
    squares = np.einsum("ij,ij->i", columns, columns)
    goal, threshold = penalty * len(rewards) / 2, float(np.abs(columns @ rewards).max())
    while threshold > goal:
        threshold = max(threshold / 3, goal)
        _descend(theta, residual, columns, squares, threshold, 1e-6 if threshold == goal else 0.1)
    return theta


@long_kernel
def _descend(
    theta: Floats, residual: Floats, columns: Floats, squares: Floats, threshold: float, tol: float
) -> None:
    for _ in range(10_000):
        largest = 0.0
        for i in range(len(theta)):
            pull = dot(columns[i], residual) + squares[i] * theta[i]
            excess = abs(pull) - threshold
            step = (math.copysign(excess, pull) / squares[i] if excess > 0 else 0.0) - theta[i]
            if step:
                theta[i] += step
                add_scaled(residual, -step, columns[i])
                largest = max(largest, abs(step) * squares[i])
        if largest <= tol * threshold:
            return
