"""Information-directed sampling (Russo and Van Roy, Operations Research 66, 2018)."""

from typing import NamedTuple

import numpy as np
import scipy  # It loads `optimize`, which takes a while, on first use.

from hdbandit_agents.linear.base import LinearAgent
from hdbandit_agents.models.ridge import Evidence, floored_noise
from hdbandit_agents.phases import Phase
from hdbandit_gym import Problem
from hdbandit_gym.action_sets import FiniteSet
from hdbandit_gym.action_sets.shape import best_actions, farthest
from hdbandit_gym.inputs import checks
from hdbandit_gym.kernels import kernel
from hdbandit_gym.kernels.arithmetic import assign
from hdbandit_gym.support.arrays import Floats


class Chosen(NamedTuple):
    evidence: Evidence
    action: Floats

    @kernel
    def act(self, out: Floats) -> None:
        assign(out, self.action)

    @kernel
    def update(self, action: Floats, reward: float) -> bool:
        self.evidence.add(action, reward, 1.0)
        return False


class IDS(LinearAgent):
    """Minimizes the squared expected regret over the information about the best action.

    This is the variance-based form (Algorithms 3 and 6), from `samples` draws of `LinTS`'s
    posterior. For bounded rewards on K arms, its Bayesian regret is O(√(n d log K)).
    On a set that is not finite, it chooses among the best actions for those draws and for θ̂.
    """

    def __init__(
        self,
        problem: Problem,
        *,
        seed: int | None = None,
        samples: int = 1_000,
        regularization: float | None = None,
        norm_bound: float | None = None,
        noise_std: float | None = None,
    ) -> None:
        super().__init__(problem, seed=seed)
        self.assume(noise_std, norm_bound, regularization, 0.05, needs_bound=False)
        self.begin()
        most = checks.MAX_ENTRIES // (10 * problem.d)
        self.samples = checks.integer("samples", samples, low=2, high=most)

    def next_phase(self) -> Phase:
        actions, (estimate, root, _) = self.problem.action_set, self.fit()
        size = abs(float(farthest(actions, estimate) @ estimate))
        noise = floored_noise(self.confidence.noise_std, size)
        # In units of the noise. Draws come in opposite pairs, so that their mean is θ̂.
        half = self.rng.standard_normal((self.samples // 2, len(root))) @ root
        errors = np.vstack([half, -half])
        thetas = estimate / noise + errors
        optima = best_actions(actions, thetas)
        if isinstance(actions, FiniteSet):
            arms = actions.points
        else:
            arms = np.vstack([optima, actions.argmax(estimate)])
        regrets = np.mean(np.sum(optima * thetas, axis=1)) - arms @ thetas.mean(axis=0)
        gains = np.sum((arms @ _covariance_of_means(errors, optima)) * arms, axis=1)
        unit = np.abs(regrets).max() or 1.0
        first, second, chance = best_mixture(regrets.clip(0) / unit, gains.clip(0))
        arm = arms[first if self.rng.random() < chance else second]
        return Phase(Chosen(self.evidence, arm.copy()), 1)


def _covariance_of_means(errors: Floats, optima: Floats) -> Floats:
    """That of E[θ | the best action], which is Algorithm 6's L."""
    rows = optima.view(np.dtype((np.void, optima.strides[0]))).ravel()
    _, groups, counts = np.unique(rows, return_inverse=True, return_counts=True)
    sums = np.column_stack([np.bincount(groups, column) for column in errors.T])
    return np.asarray((sums.T / counts) @ sums / len(errors))


def best_mixture(regrets: Floats, gains: Floats) -> tuple[int, int, float]:
    """Two arms, and the first one's chance, with the least information ratio (Proposition 6)."""
    order = np.lexsort((-gains, regrets))
    # An arm is of use only if it tells more than all that cost less.
    useful = order[np.diff(np.maximum.accumulate(gains[order]), prepend=-1) > 0]
    if len(useful) == 1 or regrets[useful[0]] == 0:
        return int(useful[0]), int(useful[0]), 1.0
    # The best pair are neighbors on the concave hull of gain over regret, whose slopes fall.
    steps = np.diff(regrets[useful])
    slopes = np.diff(gains[useful]) / steps
    falling = scipy.optimize.isotonic_regression(slopes, weights=steps, increasing=False)
    hull = useful[falling.blocks]
    cheap, dear = hull[:-1], hull[1:]
    costs, tells = regrets[dear] - regrets[cheap], gains[dear] - gains[cheap]
    chances = np.clip(regrets[cheap] / costs - 2 * gains[cheap] / tells, 0, 1)
    ratios = (regrets[cheap] + chances * costs) ** 2 / (gains[cheap] + chances * tells)
    best = ratios.argmin()
    return int(dear[best]), int(cheap[best]), float(chances[best])
