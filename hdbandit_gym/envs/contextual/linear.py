"""HDBandit-Contextual-v0: random features, and a sparse linear or logistic reward."""

import math
from dataclasses import dataclass, replace
from typing import Any, NamedTuple, Unpack

import numpy as np
from numpy.typing import ArrayLike

from hdbandit_gym.action_sets.arms import MAX_ARMS, Arms
from hdbandit_gym.envs.base import Common, action_set_rng, refuse_resampling
from hdbandit_gym.envs.contextual.base import ContextInstance, ContextualBanditEnv
from hdbandit_gym.envs.contextual.features import LAWS, Features
from hdbandit_gym.envs.contextual.round import ComingRound
from hdbandit_gym.envs.linear import scatter
from hdbandit_gym.inputs import checks
from hdbandit_gym.kernels import kernel
from hdbandit_gym.kernels.arithmetic import dot, sigmoid
from hdbandit_gym.kernels.streams import Stream
from hdbandit_gym.support.arrays import Floats, Ints


@dataclass(frozen=True)
class Setting:
    n_arms: int = 10
    d: int = 100
    k: int = 5
    horizon: int = 1000
    noise_std: float = 0.5
    arm_correlation: float = 0.3
    feature_correlation: float = 0.0
    theta_range: tuple[float, float] = (0, 1)
    unit_theta: bool = False
    max_norm: float = math.inf
    hard: bool = False


_ARIU = Setting(d=1000, noise_std=1, arm_correlation=0.7)
PRESETS = {
    "kim-paik": Setting(n_arms=100, noise_std=0.05, arm_correlation=0.7),
    "oh": Setting(n_arms=20),
    "ariu": replace(_ARIU, n_arms=2, k=20, theta_range=(1, 2), max_norm=10.0),
    "ariu-hard": replace(_ARIU, n_arms=3, k=3, hard=True),
    "chakraborty": Setting(10, 1000, 5, 400, 1, 0, 0.3, theta_range=(0.3, 1), unit_theta=True),
}


@kernel
def _score(weights: Floats, context: Floats, logistic: bool, means: Floats) -> None:
    for arm in range(len(means)):
        value = dot(weights[min(arm, len(weights) - 1)], context[min(arm, len(context) - 1)])
        means[arm] = sigmoid(value) if logistic else value


class LinearSource(NamedTuple):
    features: Features
    logistic: bool
    noise_std: float

    @kernel
    def draw(self, weights: Floats, coming: ComingRound, t: int) -> None:
        self.features.draw(coming)
        _score(weights, coming.context, self.logistic, coming.means)

    @kernel
    def pay(self, mean: float, stream: Stream) -> float:
        if self.logistic:
            return 1.0 if stream.uniform() < mean else 0.0
        return mean + self.noise_std * stream.normal()


@dataclass(frozen=True, eq=False)
class LinearContextInstance(ContextInstance):
    theta: Floats
    """One vector, or a row for each arm."""
    logistic: bool
    context_shape: tuple[int, ...]

    @property
    def reward(self) -> Floats:
        return np.atleast_2d(self.theta)

    @property
    def active(self) -> Ints:
        """The features that matter."""
        return np.flatnonzero(self.reward.any(axis=0))

    def mean_rewards(self, context: ArrayLike) -> Floats:
        """Each arm's."""
        rows = np.atleast_2d(checks.array("context", context, self.context_shape))
        _score(self.reward, rows, self.logistic, means := np.empty(len(rows) * len(self.reward)))
        return means


class ContextualEnv(ContextualBanditEnv):
    """An arm's mean reward is ⟨x, θ⟩, or its logistic function, and θ has k nonzero entries.

    With `shared_model`, each arm has its own x. Without, each has its own θ. What is not given
    comes from the `preset`, or else from `Setting`. k=None makes θ dense.
    """

    def __init__(
        self,
        d: int | None = None,
        n_arms: int | None = None,
        k: int | str | None = "auto",
        features: str = "gaussian",
        arm_correlation: float | None = None,
        feature_correlation: float | None = None,
        shared_model: bool = True,
        link: str = "identity",
        noise_std: float | None = None,
        preset: str | None = None,
        **common: Unpack[Common],
    ) -> None:
        base = Setting() if preset is None else PRESETS[checks.choice("preset", preset, PRESETS)]
        law = checks.choice("features", features, LAWS)
        logistic = checks.choice("link", link, ("identity", "logistic")) == "logistic"
        shared = checks.flag("shared_model", shared_model)
        if base.hard:
            refuse_resampling(common, "preset='ariu-hard'")
            n_arms = checks.implied("n_arms", n_arms, 3, "preset='ariu-hard'")
            k = checks.implied("k", None if k == "auto" else k or 0, 3, "preset='ariu-hard'")
            if not shared:
                raise ValueError("shared_model=False conflicts with preset='ariu-hard'")
        if logistic:
            noise_std = checks.implied("noise_std", noise_std, 0.5, "link='logistic'")
        if law == "elliptical" or not shared:
            cause = "features='elliptical'" if shared else "shared_model=False"
            arm_correlation = checks.implied("arm_correlation", arm_correlation, 0, cause)
        if law == "elliptical":
            cause = "features='elliptical'"
            feature_correlation = checks.implied(
                "feature_correlation", feature_correlation, 0, cause
            )

        def setting(name: str, given: Any, check: Any, **rule: float) -> Any:
            return check(name, getattr(base, name) if given is None else given, **rule)

        d = setting("d", d, checks.integer, high=checks.MAX_DIMENSION)
        arms = Arms(setting("n_arms", n_arms, checks.integer, low=2, high=MAX_ARMS))
        rank = d // 2 if law == "elliptical" else 0
        checks.size(f"n_arms={arms.n} with d={d}", (8 * arms.n + rank) * d, "lower either")
        correlations = (
            setting("arm_correlation", arm_correlation, checks.real, at_least=0, below=1),
            setting("feature_correlation", feature_correlation, checks.real, above=-1, below=1),
        )
        facts = {
            "context_shape": (arms.n, d) if shared else (d,),
            "context_range": (-1, 1) if law == "uniform" else None,
            "k": min(base.k, d) if k == "auto" else k,
            "noise_std": setting("noise_std", noise_std, checks.real, at_least=0, at_most=1e12),
            "structure": None if logistic else "linear",
            "reward_range": (0, 1) if logistic else None,
        }
        self._setting, self._logistic = base, logistic
        drawn = Features.of(law, d, correlations, base.max_norm, base.hard, action_set_rng(common))
        source = LinearSource(drawn, logistic, facts["noise_std"])
        super().__init__(arms, facts, source, d, base.horizon, **common)

    def draw_instance(self, rng: np.random.Generator) -> LinearContextInstance:
        problem, setting = self.problem, self._setting
        models = problem.n_arms // problem.context_rows
        values = rng.uniform(*setting.theta_range, (models, problem.k or problem.d))
        if setting.unit_theta:
            values /= np.linalg.norm(values, axis=1, keepdims=True)
        theta = scatter(rng, values, problem.d)
        if setting.hard:
            theta[0] = np.pad([1, 0.1, 1], (0, problem.d - 3))
        shape: Any = problem.context_shape
        return LinearContextInstance(theta[0] if models == 1 else theta, self._logistic, shape)
