"""The HDBandit-Linear…-v0 environments: the reward ⟨x, θ⟩ plus Gaussian noise.

Each class builds an action set. `LinearRewardEnv`, in `linear_base.py`, does the rest.
"""

from collections.abc import Mapping
from typing import Any, Unpack

import numpy as np
from numpy.typing import ArrayLike

from hdbandit_gym.action_sets import ActionSet, Ball, Cube, Ellipsoid, FiniteSet, LpSphere, Sphere
from hdbandit_gym.action_sets.own import as_action_set
from hdbandit_gym.action_sets.surfaces import MAX_CONDITION
from hdbandit_gym.action_sets.tables import from_table
from hdbandit_gym.envs.linear_base import LinearArguments, LinearRewardEnv, SetBuilder
from hdbandit_gym.envs.random_sets import DEFAULT_CONDITION_NUMBER, random_matrix, random_union
from hdbandit_gym.inputs import checks
from hdbandit_gym.kernels.streams import unit_vectors

_MAX_PIECES = 1000
_NAMED_SETS: dict[str, SetBuilder] = {
    "cube": lambda _, d: Cube(d, low=-1),
    "ball": lambda _, d: Ball(d),
}


class LinearEnv(LinearRewardEnv):
    """A linear reward on any action set: a cube, a ball, a table of arms, or your own.

    Each coordinate of an action adds to the reward in proportion to a hidden weight, so every round
    says something about all actions. Here you choose which actions there are.

    ## Action Space

    A `Box` of shape `(d,)` around the set. An action outside the set is projected onto it: by
    clipping in a cube, to the nearest arm of a table, by its `project` in your own set, and
    otherwise along the ray from the center.

    | `action_set` | The actions |
    |---|---|
    | `"cube"` | [−1, 1]ᵈ |
    | `"ball"` | The unit ball |
    | `Cube(8, -1, 1)`, or any other of `hdbandit_gym.action_sets` | That set |
    | A table of numbers | An arm for each row. A polytope is the table of its vertices. |
    | An object with `project`, `argmax` and `sample` | Your own set |
    | `"module:name"` | A set or a table in that module, or a class that needs no arguments |

    In a suite file, that cube is written `{ kind = "Cube", d = 8, low = -1, high = 1 }`.

    ### Your own set

    Any Python object with these three methods will do, as in the second example.

    - `project(x)` returns a point of the set by any rule, and leaves the set's own points alone.
    - `argmax(theta)` returns the point with the largest ⟨x, θ⟩. Regret is exact if this is. A round
      that earns more than its answer raises a `ValueError`.
    - `sample(rng)` returns a random point. Its length is d, which may be up to 10,000.

    The set's center is its attribute `center`, if it has one, or else the middle of its bounding
    box. The compiled loop and the vector form call the object as it is, and `Problem` takes it too.
    In a suite file, write `args = { action_set = "my_module:Simplex" }`.

    ## Observation Space

    A bandit has no state, so the observation is always `[1.0]`. With `observe_history=True` it is
    the last reward, the last action as played, and the share of the horizon that is gone.

    ## Rewards

    The reward is ⟨x, θ⟩ plus Gaussian noise, for the action x as played and the hidden parameter θ.
    `info["regret"]` is the best mean reward minus the action's.

    ## Starting State

    `instance_seed` fixes θ, and `reset(seed=...)` only the noise.

    ## Episode End

    An episode is truncated after `horizon` rounds, by default 10,000. With `terminate`, it is
    terminated instead.

    Parameters
    ----------
    action_set : str, ActionSet, array_like or object, default "cube"
        The actions, as in the table. All but "cube" and "ball" imply d.
    **shared
        The arguments of every linear environment, and those that `BanditEnv` lists.

        - `d`: the number of coordinates, at most 1,000,000. It is 5, unless something implies it.
        - `theta`: the parameter θ. By default it points in a random direction.
        - `theta_norm`: the length ‖θ‖₂. It is 1, unless `theta` implies it.
        - `norm_bound`: the bound on that length which agents are told, by default the length.
        - `noise_std`: the standard deviation of the noise, by default 1.
        - `k`: puts θ on k random coordinates, which `problem.k` tells agents. A given `theta` may
          then have at most k nonzero entries.

    Attributes
    ----------
    instance : LinearInstance
        The hidden truth: `theta`, `optimal_action`, `optimal_value` and `mean_reward(x)`.

    Examples
    --------
    In a cube, the best action is the corner that has the signs of θ:

    >>> import gymnasium as gym
    >>> import numpy as np
    >>> import hdbandit_gym
    >>> env = gym.make("HDBandit-Linear-v0", theta=[0.5, -2, 1])
    >>> env.unwrapped.instance.optimal_action.tolist()
    [1.0, -1.0, 1.0]

    Your own set, in which four shares add up to 1:

    >>> class Simplex:
    ...     def project(self, x):
    ...         return np.abs(x) / np.abs(x).sum() if x.any() else np.full(4, 0.25)
    ...
    ...     def argmax(self, theta):
    ...         return np.eye(4)[theta.argmax()]
    ...
    ...     def sample(self, rng):
    ...         return rng.dirichlet(np.ones(4))
    >>> env = gym.make("HDBandit-Linear-v0", action_set=Simplex(), theta=[1, 3, 2, 0])
    >>> obs, info = env.reset(seed=0)
    >>> obs, reward, terminated, truncated, info = env.step([0.5, 0.5, 0, 0])
    >>> info["regret"]
    1.0
    """

    def __init__(self, action_set: Any = "cube", **shared: Unpack[LinearArguments]) -> None:
        if isinstance(action_set, str) and ":" not in action_set:
            build_set = _NAMED_SETS[checks.choice("action_set", action_set, _NAMED_SETS)]
        else:
            actions = _given_set(action_set)
            shared["d"] = checks.implied("d", shared.get("d"), actions.d, "action_set")
            build_set = _always(actions)
        super().__init__(build_set, **shared)


def _given_set(given: Any) -> ActionSet:
    """Return the set that a user's `action_set` stands for, unless that is a plain name."""
    if isinstance(given, str):
        found = checks.imported("action_set", given)
        given = found() if isinstance(found, type) else found
    if isinstance(given, Mapping):  # as in a suite file
        return from_table(given)
    if isinstance(given, list | tuple) or hasattr(given, "__array__"):
        checks.array("action_set, as arms,", given, (None, None))
        return FiniteSet(given)
    return as_action_set(given)


def _always(actions: ActionSet) -> SetBuilder:
    return lambda rng, d: actions


class LinearSphereEnv(LinearRewardEnv):
    """A linear reward on the unit sphere.

    The agent looks for a hidden direction θ. In each round it points somewhere, and earns more the
    closer that is to θ. This is the simplest linear bandit whose action set is curved.

    ## Action Space

    The x with ‖x‖ = 1, in a `Box` of shape `(d,)` from −1 to 1. Any other action is scaled to
    length 1. The best action is θ/‖θ‖.

    ## Observation Space

    A bandit has no state, so the observation is always `[1.0]`. With `observe_history=True` it is
    the last reward, the last action as played, and the share of the horizon that is gone.

    ## Rewards

    The reward is ⟨x, θ⟩ plus Gaussian noise, for the action x as played and the hidden parameter θ.
    `info["regret"]` is the best mean reward minus the action's.

    ## Starting State

    `instance_seed` fixes θ, and `reset(seed=...)` only the noise.

    ## Episode End

    An episode is truncated after `horizon` rounds, by default 10,000. With `terminate`, it is
    terminated instead.

    Parameters
    ----------
    **shared
        The arguments of every linear environment, and those that `BanditEnv` lists.

        - `d`: the number of coordinates, at most 1,000,000. It is 5, unless something implies it.
        - `theta`: the parameter θ. By default it points in a random direction.
        - `theta_norm`: the length ‖θ‖₂. It is 1, unless `theta` implies it.
        - `norm_bound`: the bound on that length which agents are told, by default the length.
        - `noise_std`: the standard deviation of the noise, by default 1.
        - `k`: puts θ on k random coordinates, which `problem.k` tells agents. A given `theta` may
          then have at most k nonzero entries.

    Attributes
    ----------
    instance : LinearInstance
        The hidden truth: `theta`, `optimal_action`, `optimal_value` and `mean_reward(x)`.

    References
    ----------
    Banerjee, Ghosh, Ray Chowdhury and Gopalan, Exploration in Linear Bandits with Rich Action Sets
    and its Implications for Inference, AISTATS 2023.

    Examples
    --------
    >>> import gymnasium as gym
    >>> import hdbandit_gym
    >>> env = gym.make("HDBandit-LinearSphere-v0", theta=[3, 4], noise_std=0)
    >>> obs, info = env.reset(seed=0)
    >>> obs, reward, terminated, truncated, info = env.step([1, 0])
    >>> reward, round(info["regret"], 6)
    (3.0, 2.0)
    """

    def __init__(self, **shared: Unpack[LinearArguments]) -> None:
        super().__init__(lambda _, d: Sphere(d), **shared)


class LinearEllipsoidEnv(LinearRewardEnv):
    """A linear reward on an ellipsoid, centered or not.

    The actions reach further in some directions than in others, so the best one does not simply
    point along the hidden θ, and θ is harder to learn along the short axes.

    ## Action Space

    The x with (x − c)ᵀA⁻¹(x − c) = 1, for the `matrix` A and the `center` c. They lie in a `Box` of
    shape `(d,)`, by default from −1 to 1. Any other action is moved onto the surface, along the ray
    from c. The best action is c + Aθ/√(θᵀAθ).

    ## Observation Space

    A bandit has no state, so the observation is always `[1.0]`. With `observe_history=True` it is
    the last reward, the last action as played, and the share of the horizon that is gone.

    ## Rewards

    The reward is ⟨x, θ⟩ plus Gaussian noise, for the action x as played and the hidden parameter θ.
    `info["regret"]` is the best mean reward minus the action's.

    ## Starting State

    `instance_seed` fixes θ and, unless `action_set_seed` holds it, the way in which the ellipsoid
    is turned. `reset(seed=...)` fixes only the noise.

    ## Episode End

    An episode is truncated after `horizon` rounds, by default 10,000. With `terminate`, it is
    terminated instead.

    Parameters
    ----------
    matrix : array_like of shape (d, d), optional
        A, which must be symmetric and positive definite. It implies d. By default the ellipsoid is
        turned at random, and its longest half-axis is 1.
    condition_number : float, optional
        The ratio of A's largest eigenvalue to its smallest, from 1 to 10⁸. It is 4, unless `matrix`
        implies it.
    center : array_like of shape (d,), optional
        The center c, by default the origin. It implies d.
    **shared
        The arguments of every linear environment, and those that `BanditEnv` lists.

        - `d`: the number of coordinates, at most 2,000. It is 5, unless something implies it.
        - `theta`: the parameter θ. By default it points in a random direction.
        - `theta_norm`: the length ‖θ‖₂. It is 1, unless `theta` implies it.
        - `norm_bound`: the bound on that length which agents are told, by default the length.
        - `noise_std`: the standard deviation of the noise, by default 1.
        - `k`: puts θ on k random coordinates, which `problem.k` tells agents. A given `theta` may
          then have at most k nonzero entries.

    Attributes
    ----------
    instance : LinearInstance
        The hidden truth: `theta`, `optimal_action`, `optimal_value` and `mean_reward(x)`.

    References
    ----------
    Banerjee, Ghosh, Ray Chowdhury and Gopalan, Exploration in Linear Bandits with Rich Action Sets
    and its Implications for Inference, AISTATS 2023.

    Examples
    --------
    The best action leans toward the long axis:

    >>> import gymnasium as gym
    >>> import hdbandit_gym
    >>> env = gym.make("HDBandit-LinearEllipsoid-v0", matrix=[[4, 0], [0, 1]], theta=[1, 1])
    >>> env.unwrapped.instance.optimal_action.round(2).tolist()
    [1.79, 0.45]
    """

    def __init__(
        self,
        matrix: ArrayLike | None = None,
        condition_number: float | None = None,
        center: ArrayLike | None = None,
        **shared: Unpack[LinearArguments],
    ) -> None:
        if matrix is not None:
            given = Ellipsoid(matrix, center)
            shared["d"] = checks.implied("d", shared.get("d"), given.d, "matrix")
            condition = np.linalg.cond(given.matrix)
            checks.implied("condition_number", condition_number, condition, "matrix")
            super().__init__(_always(given), **shared)
            return

        if center is not None:
            length = len(checks.array("center", center, (None,)))
            shared["d"] = checks.implied("d", shared.get("d"), length, "center")
        if condition_number is None:
            condition_number = DEFAULT_CONDITION_NUMBER
        ratio = checks.real("condition_number", condition_number, at_least=1, at_most=MAX_CONDITION)

        def draw_ellipsoid(rng: np.random.Generator, d: int) -> Ellipsoid:
            return Ellipsoid(random_matrix(rng, d, ratio), center)

        super().__init__(draw_ellipsoid, **shared)


class LinearLCHEnv(LinearRewardEnv):
    """A linear reward on the boundary of a union of randomly turned ellipsoids.

    The surface is curved like an ellipsoid near each action, but is no ellipsoid as a whole. It is
    said to have a locally constant Hessian (LCH), as the Hessian is constant on each piece.

    ## Action Space

    The x with minⱼ xᵀAⱼ⁻¹x = 1, in a `Box` of shape `(d,)` from −1 to 1. Any other action is scaled
    onto the surface. Each piece has a longest half-axis of 1, and its matrix Aⱼ a condition number
    of 4. The best action is that of the piece with the largest θᵀAⱼθ.

    ## Observation Space

    A bandit has no state, so the observation is always `[1.0]`. With `observe_history=True` it is
    the last reward, the last action as played, and the share of the horizon that is gone.

    ## Rewards

    The reward is ⟨x, θ⟩ plus Gaussian noise, for the action x as played and the hidden parameter θ.
    `info["regret"]` is the best mean reward minus the action's.

    ## Starting State

    `instance_seed` fixes θ and, unless `action_set_seed` holds them, the pieces. `reset(seed=...)`
    fixes only the noise.

    ## Episode End

    An episode is truncated after `horizon` rounds, by default 10,000. With `terminate`, it is
    terminated instead.

    Parameters
    ----------
    n_pieces : int, default 3
        The number of ellipsoids, at most 1,000. `n_pieces`·d² may be up to 5·10⁷.
    **shared
        The arguments of every linear environment, and those that `BanditEnv` lists.

        - `d`: the number of coordinates, at most 2,000. It is 5, unless something implies it.
        - `theta`: the parameter θ. By default it points in a random direction.
        - `theta_norm`: the length ‖θ‖₂. It is 1, unless `theta` implies it.
        - `norm_bound`: the bound on that length which agents are told, by default the length.
        - `noise_std`: the standard deviation of the noise, by default 1.
        - `k`: puts θ on k random coordinates, which `problem.k` tells agents. A given `theta` may
          then have at most k nonzero entries.

    Attributes
    ----------
    instance : LinearInstance
        The hidden truth: `theta`, `optimal_action`, `optimal_value` and `mean_reward(x)`.

    References
    ----------
    Banerjee, Ghosh, Ray Chowdhury and Gopalan, Exploration in Linear Bandits with Rich Action Sets
    and its Implications for Inference, AISTATS 2023, Definition 2.1.

    Examples
    --------
    >>> import gymnasium as gym
    >>> import hdbandit_gym
    >>> env = gym.make("HDBandit-LinearLCH-v0", d=3, n_pieces=4)
    >>> env.unwrapped.problem.action_set.matrices.shape
    (4, 3, 3)
    >>> round(env.unwrapped.instance.optimal_value, 2)
    0.92
    """

    def __init__(self, n_pieces: int = 3, **shared: Unpack[LinearArguments]) -> None:
        n_pieces = checks.integer("n_pieces", n_pieces, high=_MAX_PIECES)
        super().__init__(lambda rng, d: random_union(rng, d, n_pieces), **shared)


class LinearLpEnv(LinearRewardEnv):
    """A linear reward on the unit sphere of the ℓₚ norm.

    As p runs from 1 through 2 to infinity, the set turns from a diamond through the round sphere
    into the surface of a cube. That shows how an agent depends on the set's curvature.

    ## Action Space

    The x with ‖x‖ₚ = 1, in a `Box` of shape `(d,)` from −1 to 1. Any other action is scaled onto
    the surface. The best action lies along sign(θ)·|θ|^(1/(p − 1)). For p = 1 and for p = ∞ it is
    a corner.

    ## Observation Space

    A bandit has no state, so the observation is always `[1.0]`. With `observe_history=True` it is
    the last reward, the last action as played, and the share of the horizon that is gone.

    ## Rewards

    The reward is ⟨x, θ⟩ plus Gaussian noise, for the action x as played and the hidden parameter θ.
    `info["regret"]` is the best mean reward minus the action's.

    ## Starting State

    `instance_seed` fixes θ, and `reset(seed=...)` only the noise.

    ## Episode End

    An episode is truncated after `horizon` rounds, by default 10,000. With `terminate`, it is
    terminated instead.

    Parameters
    ----------
    p : float or "inf", default 4.0
        The exponent of the norm: from 1 to 1,000, or `math.inf`, which may be written "inf".
    **shared
        The arguments of every linear environment, and those that `BanditEnv` lists.

        - `d`: the number of coordinates, at most 1,000,000. It is 5, unless something implies it.
        - `theta`: the parameter θ. By default it points in a random direction.
        - `theta_norm`: the length ‖θ‖₂. It is 1, unless `theta` implies it.
        - `norm_bound`: the bound on that length which agents are told, by default the length.
        - `noise_std`: the standard deviation of the noise, by default 1.
        - `k`: puts θ on k random coordinates, which `problem.k` tells agents. A given `theta` may
          then have at most k nonzero entries.

    Attributes
    ----------
    instance : LinearInstance
        The hidden truth: `theta`, `optimal_action`, `optimal_value` and `mean_reward(x)`.

    Examples
    --------
    >>> import gymnasium as gym
    >>> import hdbandit_gym
    >>> for p in [1, 2, "inf"]:
    ...     env = gym.make("HDBandit-LinearLp-v0", p=p, theta=[3, 4])
    ...     print(p, env.unwrapped.instance.optimal_action.round(2).tolist())
    1 [0.0, 1.0]
    2 [0.6, 0.8]
    inf [1.0, 1.0]
    """

    def __init__(self, p: float | str = 4.0, **shared: Unpack[LinearArguments]) -> None:
        super().__init__(lambda _, d: LpSphere(d, p), **shared)


class LinearFiniteEnv(LinearRewardEnv):
    """A linear reward on finitely many arms, which are random unit vectors.

    Each arm is a vector of features, and one hidden θ sets the reward of all, so playing one arm
    says something about the others. The set has no curvature, which makes it the contrast to the
    other linear environments.

    ## Action Space

    A `Box` of shape `(d,)`, from −1 to 1. An action plays the arm that is nearest to it. The arms
    are the rows of `problem.action_set.points`.

    ## Observation Space

    A bandit has no state, so the observation is always `[1.0]`. With `observe_history=True` it is
    the last reward, the last action as played, and the share of the horizon that is gone.

    ## Rewards

    The reward is ⟨x, θ⟩ plus Gaussian noise, for the action x as played and the hidden parameter θ.
    `info["regret"]` is the best mean reward minus the action's.

    ## Starting State

    `instance_seed` fixes θ and, unless `action_set_seed` holds them, the arms. `reset(seed=...)`
    fixes only the noise.

    ## Episode End

    An episode is truncated after `horizon` rounds, by default 10,000. With `terminate`, it is
    terminated instead.

    Parameters
    ----------
    n_arms : int, default 20
        The number of arms. `n_arms`·d may be up to 10⁸.
    **shared
        The arguments of every linear environment, and those that `BanditEnv` lists.

        - `d`: the number of coordinates, at most 1,000,000. It is 5, unless something implies it.
        - `theta`: the parameter θ. By default it points in a random direction.
        - `theta_norm`: the length ‖θ‖₂. It is 1, unless `theta` implies it.
        - `norm_bound`: the bound on that length which agents are told, by default the length.
        - `noise_std`: the standard deviation of the noise, by default 1.
        - `k`: puts θ on k random coordinates, which `problem.k` tells agents. A given `theta` may
          then have at most k nonzero entries.

    Attributes
    ----------
    instance : LinearInstance
        The hidden truth: `theta`, `optimal_action`, `optimal_value` and `mean_reward(x)`.

    Examples
    --------
    >>> import gymnasium as gym
    >>> import hdbandit_gym
    >>> env = gym.make("HDBandit-LinearFinite-v0", n_arms=4)
    >>> arms = env.unwrapped.problem.action_set.points
    >>> [round(env.unwrapped.instance.mean_reward(arm), 2) for arm in arms]
    [0.36, -0.56, 0.81, -0.61]
    """

    def __init__(self, n_arms: int = 20, **shared: Unpack[LinearArguments]) -> None:
        n_arms = checks.integer("n_arms", n_arms)

        def draw_arms(rng: np.random.Generator, d: int) -> FiniteSet:
            checks.size(f"n_arms={n_arms} with d={d}", n_arms * d, "lower either")
            return FiniteSet(unit_vectors(rng, n_arms, d))

        super().__init__(draw_arms, **shared)
