"""HDBandit-Contextual-v0: random features, and a sparse linear or logistic reward."""

from dataclasses import dataclass, replace
from typing import Any, NamedTuple, Unpack

import numpy as np
from numpy.typing import ArrayLike

from hdbandit_gym.action_sets.arms import MAX_ARMS, Arms
from hdbandit_gym.envs.base import Common, action_set_rng, refuse_resampling
from hdbandit_gym.envs.contextual.base import ContextInstance, ContextualBanditEnv
from hdbandit_gym.envs.contextual.features import LAWS, FeatureLaw
from hdbandit_gym.envs.contextual.presets import PRESETS, ContextualPreset
from hdbandit_gym.envs.contextual.round import ComingRound
from hdbandit_gym.envs.linear_base import scatter
from hdbandit_gym.inputs import checks
from hdbandit_gym.kernels import kernel
from hdbandit_gym.kernels.arithmetic import dot, sigmoid
from hdbandit_gym.kernels.generators import Generators, Rng
from hdbandit_gym.kernels.streams import Stream
from hdbandit_gym.support.arrays import Floats, Ints

_LINKS = ("identity", "logistic")
_BERNOULLI_NOISE_STD = 0.5  # the sub-Gaussian scale of a reward that is 0 or 1
_MAX_NOISE_STD = 1e12
_COPIES_OF_A_CONTEXT = 8  # about how many an environment, its spaces and an agent hold
_HARD_THETA = (1, 0.1, 1)  # the first entries of θ in Ariu et al.'s hard instance


class ContextualEnv(ContextualBanditEnv):
    """Pick an arm by its features, of which only a few affect the reward.

    Think of choosing one of ten articles for each visitor to a site. Every round draws new
    features x for each arm. The agent sees them all, picks an arm, and learns only that arm's
    reward, whose mean is ⟨x, θ⟩. The hidden vector θ is sparse: just k of its d entries are
    nonzero. They are drawn from U(0, 1), and lie on random coordinates. An agent does well if it
    finds them in far fewer rounds than it would take to estimate all d.

    ## Action Space

    `Discrete(n_arms)`. Anything but the number of an arm is refused.

    ## Observation Space

    A float64 `Box` that holds the context of the coming round.

    | `shared_model` | The observation | The model |
    |---|---|---|
    | True | Shape `(n_arms, d)`: a row x for each arm | One θ for all arms |
    | False | Shape `(d,)`: one x for all arms | A θ for each arm, all on the same k coordinates |

    ## Rewards

    The reward is ⟨x, θ⟩ plus Gaussian noise. With `link="logistic"` it is 0 or 1, like a click, and
    its mean is the logistic function of ⟨x, θ⟩.

    `info["regret"]` is the mean of the round's best arm, minus that of the arm played.

    ## Starting State

    `reset` returns the first context. Its seed fixes all contexts, whichever arms are played and
    whatever the noise is. θ is fixed by `instance_seed`.

    ## Episode End

    The episode is truncated after `horizon` rounds, by default 1,000. With `terminate`, it is
    terminated instead.

    Parameters
    ----------
    d : int, default 100
        The number of features. 8 · `n_arms` · d may be at most 10⁸.
    n_arms : int, default 10
        The number of arms, from 2 to 10,000.
    k : int, "auto" or None, default "auto"
        The number of features that matter. "auto" means 5 or the preset's, and at most d. None
        makes θ dense.
    features : {"gaussian", "uniform", "elliptical"}, default "gaussian"
        The law of the features: standard normal, U(−1, 1), or confined to a subspace of half the
        dimension. The notes below define them.
    arm_correlation : float, default 0.3
        The correlation of a feature between any two arms, at least 0 and below 1. It is 0 for
        elliptical features, and without `shared_model`.
    feature_correlation : float, default 0
        The correlation between neighboring features of an arm, above −1 and below 1. It is 0 for
        elliptical features.
    shared_model : bool, default True
        If true, each arm has its own x and all share θ. If false, each has its own θ and all
        share x.
    link : {"identity", "logistic"}, default "identity"
        The function that turns ⟨x, θ⟩ into the mean reward.
    noise_std : float, default 0.5
        The standard deviation of the noise, in the rewards' units, from 0 to 10¹². The logistic
        link implies 0.5.
    preset : {"kim-paik", "oh", "ariu", "ariu-hard", "chakraborty"}, optional
        The setting of a paper's experiment, as listed in the notes below. It replaces the defaults
        above, and arguments that you give replace its own.
    **common
        The arguments that all environments share, which `BanditEnv` lists.

    Attributes
    ----------
    instance.theta : ndarray of shape (d,) or (n_arms, d)
        The hidden θ. Without `shared_model`, it has a row for each arm.
    instance.active : ndarray of shape (k,)
        The indices of the features that matter.
    instance.mean_rewards : callable
        `mean_rewards(context)` returns each arm's mean reward in a context.

    Notes
    -----
    **The presets** have these settings.

    | `preset` | Arms | d | k | Rounds | θ | Noise | Correlation |
    |---|--:|--:|--:|--:|---|--:|---|
    | `"kim-paik"` | 100 | 100 | 5 | 1,000 | U(0, 1) | 0.05 | 0.7 between arms |
    | `"oh"` | 20 | 100 | 5 | 1,000 | U(0, 1) | 0.5 | 0.3 between arms |
    | `"ariu"` | 2 | 1,000 | 20 | 1,000 | U(1, 2) | 1 | 0.7 between arms |
    | `"ariu-hard"` | 3 | 1,000 | 3 | 1,000 | (1, 0.1, 1) | 1 | 0.7 between arms |
    | `"chakraborty"` | 10 | 1,000 | 5 | 400 | U(0.3, 1) | 1 | 0.3 between neighbors only |

    - `"ariu"` caps the norm of each row of features at 10.
    - `"ariu-hard"` puts θ on the first three features. For the three arms, those are e₁, e₂ and
      (0.9, 0.5, 0) with probability 0.3, and otherwise e₂, e₃ and (0, 0.5, 0.9). It fixes
      `n_arms`, `k` and `shared_model`, and refuses `resample_instance`.
    - `"chakraborty"` scales θ to norm 1.

    **The laws of the features** are these.

    - `"gaussian"` features are standard normal. Along the coordinates they form an AR(1) process
      with the coefficient `feature_correlation`.
    - `"uniform"` features are U(−1, 1), and get the same correlations through a Gaussian copula.
      The papers' uniform features have `arm_correlation=0`.
    - `"elliptical"` features are r·A·u, where r is standard normal and u is uniform on a sphere.
      A is a d × ⌊d/2⌋ matrix of U(0, 1) entries, which `action_set_seed` fixes, or else
      `instance_seed`. This is not quite either paper's law: Oh et al. draw A anew in each round,
      and Ariu et al. fix one from U(−1, 1).

    References
    ----------
    Kim and Paik, Doubly-Robust Lasso Bandit, NeurIPS 2019.

    Oh, Iyengar and Zeevi, Sparsity-Agnostic Lasso Bandit, ICML 2021.

    Ariu, Abe and Proutiere, Thresholded Lasso Bandit, ICML 2022.

    Chakraborty, Roy and Tewari, Thompson Sampling for High-Dimensional Sparse Linear Contextual
    Bandits, ICML 2023.

    Examples
    --------
    >>> import gymnasium as gym
    >>> import hdbandit_gym
    >>> env = gym.make("HDBandit-Contextual-v0", d=20, n_arms=4, k=2)
    >>> context, info = env.reset(seed=0)
    >>> context.shape
    (4, 20)

    The hidden truth tells which features matter, and which arm has no regret.

    >>> instance = env.unwrapped.instance
    >>> instance.active.tolist()
    [10, 15]
    >>> best_arm = instance.mean_rewards(context).argmax()
    >>> context, reward, terminated, truncated, info = env.step(best_arm)
    >>> info["regret"]
    0.0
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
        setting = ContextualPreset()
        if preset is not None:
            setting = PRESETS[checks.choice("preset", preset, PRESETS)]
        features = checks.choice("features", features, LAWS)
        logistic = checks.choice("link", link, _LINKS) == "logistic"
        shared_model = checks.flag("shared_model", shared_model)

        # Some arguments imply others, and a user's own value must agree.
        if setting.hard:
            cause = "preset='ariu-hard'"
            refuse_resampling(common, cause)
            n_arms = checks.implied("n_arms", n_arms, setting.n_arms, cause)
            if k is None:
                raise ValueError(f"k=None, for a dense θ, conflicts with {cause}")
            k = checks.implied("k", None if k == "auto" else k, setting.k, cause)
            if not shared_model:
                raise ValueError(f"shared_model=False conflicts with {cause}")
        if logistic:
            cause = "link='logistic'"
            noise_std = checks.implied("noise_std", noise_std, _BERNOULLI_NOISE_STD, cause)
        if not shared_model:
            cause = "shared_model=False"
            arm_correlation = checks.implied("arm_correlation", arm_correlation, 0, cause)
        if features == "elliptical":
            cause = "features='elliptical'"
            arm_correlation = checks.implied("arm_correlation", arm_correlation, 0, cause)
            feature_correlation = checks.implied(
                "feature_correlation", feature_correlation, 0, cause
            )

        setting = _overridden(
            setting,
            d=d,
            n_arms=n_arms,
            arm_correlation=arm_correlation,
            feature_correlation=feature_correlation,
            noise_std=noise_std,
        )
        setting = _checked_setting(setting, features)
        self._setting = setting
        self._logistic = logistic

        facts = {
            "context_shape": (setting.n_arms, setting.d) if shared_model else (setting.d,),
            "context_range": (-1, 1) if features == "uniform" else None,
            "k": min(setting.k, setting.d) if k == "auto" else k,
            "noise_std": setting.noise_std,
            "structure": None if logistic else "linear",
            "reward_range": (0, 1) if logistic else None,
        }
        law = FeatureLaw.named(
            features,
            d=setting.d,
            arm_correlation=setting.arm_correlation,
            feature_correlation=setting.feature_correlation,
            max_norm=setting.max_norm,
            hard=setting.hard,
            rng=action_set_rng(common),
        )
        super().__init__(
            Arms(setting.n_arms),
            facts,
            LinearSource(law=law, logistic=logistic, noise_std=setting.noise_std),
            scratch_size=setting.d,
            usual_horizon=setting.horizon,
            **common,
        )

    def draw_instance(self, rng: np.random.Generator) -> "LinearContextInstance":
        theta = self._draw_theta(rng)
        if len(theta) == 1:
            theta = theta[0]
        context_shape: Any = self.problem.context_shape
        return LinearContextInstance(theta, logistic=self._logistic, context_shape=context_shape)

    def draw_truths(self, rngs: Generators) -> tuple[Any, Any]:
        return self._draw_theta(rngs), None

    def _draw_theta(self, rng: Rng) -> Floats:
        """Draw a row of θ for each model. `Generators` put an axis of sub-envs before these."""
        problem = self.problem
        n_models = problem.n_arms if problem.context_rows == 1 else 1
        low, high = self._setting.theta_range
        k = problem.k or problem.d
        shares = rng.random(n_models * k)
        nonzero_entries = low + (high - low) * shares.reshape(*shares.shape[:-1], n_models, k)
        if self._setting.unit_theta:
            nonzero_entries /= np.linalg.norm(nonzero_entries, axis=-1, keepdims=True)
        theta = scatter(rng, nonzero_entries, problem.d)
        if self._setting.hard:
            theta[0] = np.pad(_HARD_THETA, (0, problem.d - len(_HARD_THETA)))
        return theta


@dataclass(frozen=True, eq=False)
class LinearContextInstance(ContextInstance):
    """The hidden truth of `ContextualEnv`.

    Attributes
    ----------
    theta : ndarray of shape (d,) or (n_arms, d)
        The weights of the features: one vector, or a row for each arm.
    logistic : bool
        Whether the mean reward is the logistic function of ⟨x, θ⟩.
    context_shape : tuple of int
        The shape of a context, as the environment shows it.
    """

    theta: Floats
    logistic: bool
    context_shape: tuple[int, ...]

    @property
    def reward(self) -> Floats:
        return np.atleast_2d(self.theta)

    @property
    def active(self) -> Ints:
        """The indices of the features that matter."""
        return np.flatnonzero(self.reward.any(axis=0))

    def mean_rewards(self, context: ArrayLike) -> Floats:
        """Return each arm's mean reward in a context.

        Parameters
        ----------
        context : array_like of shape (n_arms, d) or (d,)
            The features, as the environment shows them.
        """
        rows = np.atleast_2d(checks.array("context", context, self.context_shape))
        n_arms = max(len(rows), len(self.reward))
        means = np.empty(n_arms)
        _fill_means(means, self.reward, rows, self.logistic)
        return means


class LinearSource(NamedTuple):
    """The `ContextSource` of `ContextualEnv`. Its weights are θ, with a row for each model.

    Attributes
    ----------
    law : FeatureLaw
        Draws the contexts.
    logistic : bool
        Whether a reward is 0 or 1, with the logistic function of ⟨x, θ⟩ as its mean.
    noise_std : float
        The standard deviation of the Gaussian noise otherwise.
    """

    law: FeatureLaw
    logistic: bool
    noise_std: float

    @kernel
    def draw(self, weights: Floats, coming: ComingRound, t: int) -> None:
        self.law.draw(coming)
        _fill_means(coming.means, weights, coming.context, self.logistic)

    @kernel
    def pay(self, mean: float, stream: Stream) -> float:
        if self.logistic:
            return 1.0 if stream.uniform() < mean else 0.0
        return mean + self.noise_std * stream.normal()


@kernel
def _fill_means(means: Floats, weights: Floats, context: Floats, logistic: bool) -> None:
    """Write each arm's mean reward to `means`. Either `weights` or `context` has only one row."""
    for arm in range(len(means)):
        theta = weights[min(arm, len(weights) - 1)]
        x = context[min(arm, len(context) - 1)]
        value = dot(theta, x)
        means[arm] = sigmoid(value) if logistic else value


def _overridden(setting: ContextualPreset, **arguments: Any) -> ContextualPreset:
    """Return a setting in which each argument that is not None replaces its field."""
    given = {name: value for name, value in arguments.items() if value is not None}
    return replace(setting, **given)


def _checked_setting(setting: ContextualPreset, features: str) -> ContextualPreset:
    """Check the fields that a user can set, and return them as plain ints and floats."""
    d = checks.integer("d", setting.d, high=checks.MAX_DIMENSION)
    n_arms = checks.integer("n_arms", setting.n_arms, low=2, high=MAX_ARMS)
    rows_in_memory = _COPIES_OF_A_CONTEXT * n_arms
    if features == "elliptical":
        rows_in_memory += d // 2  # the law's factors
    checks.size(f"n_arms={n_arms} with d={d}", rows_in_memory * d, "lower either")
    return replace(
        setting,
        d=d,
        n_arms=n_arms,
        arm_correlation=checks.real(
            "arm_correlation", setting.arm_correlation, at_least=0, below=1
        ),
        feature_correlation=checks.real(
            "feature_correlation", setting.feature_correlation, above=-1, below=1
        ),
        noise_std=checks.real("noise_std", setting.noise_std, at_least=0, at_most=_MAX_NOISE_STD),
    )
