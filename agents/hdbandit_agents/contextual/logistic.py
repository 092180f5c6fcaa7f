"""Logistic Thompson sampling (Chapelle and Li, 2011, Algorithm 3)."""

from typing import NamedTuple

from hdbandit_agents.contextual.compiled import best_arm
from hdbandit_agents.contextual.model_based import constant
from hdbandit_agents.contextual.ridge import RidgeAgent
from hdbandit_agents.models.arm_ridge import ArmRidge
from hdbandit_gym import Problem
from hdbandit_gym.kernels import kernel, long_kernel
from hdbandit_gym.kernels.arithmetic import sigmoid
from hdbandit_gym.kernels.streams import Stream
from hdbandit_gym.support.arrays import Floats


@kernel
def _mode(mean: float, variance: float, outcome: float) -> float:
    """Of a logit with a Gaussian prior, after one outcome. By bisection."""
    low, high = mean - variance * (1 - outcome), mean + variance * outcome
    while high - low > 1e-10 * (1 + abs(low)):
        middle = (low + high) / 2
        if middle - mean < variance * (outcome - sigmoid(middle)):
            low = middle
        else:
            high = middle
    return (low + high) / 2


class Laplace(NamedTuple):
    model: ArmRidge  # of the logits
    scale: float
    low: float
    high: float
    stream: Stream

    @long_kernel
    def choose(self, context: Floats) -> int:
        self.model.predict(context)
        self.model.perturb(self.scale, self.stream)
        return best_arm(self.model.scores, self.stream)

    @long_kernel
    def learn(self, context: Floats, arm: int, reward: float) -> None:
        model, outcome = self.model, (reward - self.low) / (self.high - self.low)
        model.units.observe(context, 0.0, 0.0)  # Logits have no unit to measure.
        mean = model.expected(context, arm)
        logit = _mode(mean, model.width(arm) ** 2, outcome)
        chance = sigmoid(logit)
        curvature = max(chance * (1 - chance), 1e-6)
        if model.units.measured:
            # The Laplace approximation is least squares on the working response.
            model.add(context, arm, logit + (outcome - chance) / curvature, curvature)
            return
        model.moments.n[model.model_of(arm), 0] += 1
        x, root = model.rows[arm % len(model.rows)], model.roots[model.model_of(arm)]
        for j in range(len(x)):
            model.estimates[model.model_of(arm), j] += root[j, j] ** 2 * x[j] * (outcome - chance)
            root[j, j] = (root[j, j] ** -2 + curvature * x[j] ** 2) ** -0.5


class LogisticTS(RidgeAgent):
    """Plays the best arm for a θ drawn from a Laplace approximation of a logistic model.

    The paper's preset keeps the diagonal of the covariance, and the practical one all of it.
    `posterior_scale` multiplies the standard deviations. It needs the problem's `reward_range`.
    """

    def __init__(
        self,
        problem: Problem,
        *,
        seed: int | None = None,
        posterior_scale: float = 1.0,
        regularization: float = 1.0,
        preset: str = "practical",
    ) -> None:
        super().__init__(problem, seed, preset, regularization)
        need = "a problem with a reward_range, such as (0, 1) for clicks"
        self.require(problem.reward_range is not None, need, "LinTS does not")
        low, high = problem.reward_range or self.reward_limits
        scale = constant("posterior_scale", posterior_scale)
        self._begin(Laplace(self.model, scale, low, high, self._new_stream()))
