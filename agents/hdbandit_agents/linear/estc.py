"""ESTC, Algorithm 1 of Hao, Lattimore and Wang, "High-Dimensional Sparse Linear Bandits" (2020)."""

import math
from typing import NamedTuple

import numpy as np

from hdbandit_agents.baselines import FixedPlay
from hdbandit_agents.linear.base import LogLearner
from hdbandit_agents.linear.designs import Draws, best_design
from hdbandit_agents.models.ridge import floored_noise
from hdbandit_agents.phases import Phase
from hdbandit_agents.presets import default, is_paper
from hdbandit_gym import Problem
from hdbandit_gym.inputs import checks
from hdbandit_gym.kernels import long_kernel
from hdbandit_gym.kernels.arithmetic import add_scaled, dot
from hdbandit_gym.kernels.streams import Stream
from hdbandit_gym.support.arrays import Floats, Ints

_GROWTH = 1.25  # of the rounds, between two looks at whether they are enough


class Collecting(NamedTuple):
    design: Draws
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

    In the paper's units, with σ = 1 and coordinates of at most 1, n₁ is `exploration` times
    ∛(2n²k² log(2d) / (R_max C_min)²), for a regret of Õ((kn)^⅔). C_min is the least eigenvalue of
    the random actions' second moment. The Lasso's penalty is `penalty` · √(log d / n₁).

    The paper's preset applies that to the set as it is, with R_max from the norm bound. The
    practical one scales each coordinate of the random actions to 1, which explores far less on a
    sphere. It takes R_max, and k if that is hidden, from the data so far. It goes on while the
    estimate is 0, and falls back on least squares where θ proves not to be sparse.
    `explore_rounds` fixes n₁.

    `theta_hat` and its support, `active`, are None and empty until it commits. It learns nothing
    after that.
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
        self._paper, planned, d = is_paper(preset), explore_rounds is None, problem.d
        self.assume(noise_std, norm_bound, None, delta=0.5, needs_bound=planned and self._paper)
        self.require(
            not planned or bool(problem.horizon), "a horizon or explore_rounds", "Dither does not"
        )
        penalty = default(penalty, 4.0 if self._paper else 2.0)
        self._penalty = checks.real("penalty", penalty, above=0, at_most=1e6)
        self._exploration = checks.real("exploration", exploration, above=0, at_most=1e6)
        k = default(k, problem.k)
        self._k = None if k is None else checks.integer("k", k, high=d)
        self._units = np.full(d, self.units.max()) if self._paper else self.units
        self._design = design = best_design(problem.action_set, self._units, self._paper)
        self.require(design.least > 0, "actions that span every direction", "LinTS does not")
        self._size = 1.0 if self._paper else design.largest  # what counts as a coordinate of 1

        self._adapts = planned and not self._paper
        if planned:
            most = self.norm_bound * float(self._units.max()) * design.longest
            explore_rounds = self._planned_rounds(
                default(self._k, 1), most if self._paper else math.inf
            )
        self.explore_rounds = checks.integer("explore_rounds", explore_rounds)
        tables = np.zeros((d, 0)), np.zeros(0), np.zeros(1, np.int64)
        self._data = Collecting(design.draws, self._new_stream(), *tables)
        self._make_room()
        self.theta_hat: Floats | None = None

    @property
    def active(self) -> Ints:
        return np.flatnonzero(default(self.theta_hat, np.zeros(0)))

    def estimates(self) -> Floats:
        if self.theta_hat is not None:
            return self.theta_hat
        return self._data.columns / self._units[:, None] @ self._data.rewards / self._units

    def next_phase(self) -> Phase:
        if self.rounds == self.explore_rounds:
            theta = self._estimate()
            if self._adapts:
                self.explore_rounds = min(
                    self._rounds_needed(theta), math.ceil(_GROWTH * self.rounds)
                )
            if self.explore_rounds <= self.rounds:
                self.theta_hat, self.explore_rounds = theta, self.rounds
                return Phase(FixedPlay(self.problem.action_set.argmax(theta)))
            self._make_room()
        return Phase(self._data, self.explore_rounds - self.rounds)

    def _planned_rounds(self, k: int, r_max: float) -> int:
        n, d, design = default(self.problem.horizon, 1), self.problem.d, self._design
        spread = k * self._size**2 / design.least
        fewest: float = k  # Even without noise, the Lasso needs some rounds for each coordinate.
        if not self._paper:
            spread = min(spread, d * math.sqrt(d))  # Least squares needs no more, on any set.
            fewest = max(k, min(design.largest**2 / design.least, 2 * d))
        stake = n * spread * self.confidence.noise_std / (r_max or math.inf)
        rounds = max(
            math.cbrt(2 * math.log(2 * d)) * stake ** (2 / 3), 4 * fewest * math.log(2 * d)
        )
        return math.ceil(min(self._exploration * rounds, n))

    def _rounds_needed(self, theta: Floats) -> int:
        actions, d = self.problem.action_set, self.problem.d
        needed = default(self.problem.horizon, 1)
        if theta.any():
            r_max = float((actions.argmax(theta) - actions.argmax(-theta)) @ theta) / 2
            needed = self._planned_rounds(default(self._k, int(np.count_nonzero(theta))), r_max)
        return min(needed, checks.MAX_ENTRIES // d)

    def _make_room(self) -> None:
        rounds, d, data = self.explore_rounds, self.problem.d, self._data
        checks.size(f"exploring {rounds:,} rounds at d={d}", rounds * d, "lower explore_rounds")
        more = 0, rounds - len(data.rewards)
        columns, rewards = np.pad(data.columns, ((0, 0), more)), np.pad(data.rewards, more)
        self._data = data._replace(columns=columns, rewards=rewards)

    def _estimate(self) -> Floats:
        columns, (d, count) = self._data.columns, self._data.columns.shape
        unit = floored_noise(self.confidence.noise_std, np.abs(self._data.rewards).max())
        scales = self._units
        if not self._paper:
            scales = scales * np.sqrt(np.mean((columns / scales[:, None]) ** 2, axis=1)).clip(1e-12)
        columns, rewards = columns / scales[:, None], self._data.rewards / unit
        theta = lasso(columns, rewards, self._penalty * math.sqrt(math.log(max(d, 2)) / count))
        if not self._paper and count >= 2 * d:
            dense = np.linalg.lstsq(columns.T, rewards)[0]
            if np.sum(((dense - theta) @ columns) ** 2) > 2 * d:  # Mallows' C_p prefers it.
                theta = dense
        return unit * theta / scales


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
