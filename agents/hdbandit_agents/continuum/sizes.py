"""The sizes of CAB-LP's first phase: those that fit a budget, and those of Theorem 3.

Equation numbers are those of Tyagi, Stich and Gärtner (2016).
"""

import math
from typing import NamedTuple

from hdbandit_gym.inputs import checks

_POINTS_PER_RANK = 5  # m_X = 5k.
_OVERSAMPLING = 3  # Measurements for each of the k(d + m_X) unknowns of a matrix of rank k.
_MOST_DIRECTIONS = 3_000  # More would slow the solver, so further rounds go to repeats.
_LEAST_STEP = 0.01  # Without noise the ideal step is 0, and would leave only rounding to measure.


class Sizes(NamedTuple):
    """How many probes CAB-LP's first phase plays, and how far apart they are.

    Attributes
    ----------
    n_points : int
        m_X, the number of base points on the unit sphere in (25).
    n_directions : int
        m_Φ, the number of directions at each base point in (26).
    repeats : int
        N, how often each probe is played in Proposition 1.
    step : float
        The distance ε√(d/m_Φ) from a base point to its probes.
    """

    n_points: int
    n_directions: int
    repeats: int
    step: float

    @property
    def rounds(self) -> int:
        """The length of the phase, n₁ = N·m_X·(m_Φ + 1)."""
        return self.repeats * self.n_points * (self.n_directions + 1)


class GivenSizes(NamedTuple):
    """The sizes as a user gave them, unchecked. Those that are None are left to the library.

    Attributes
    ----------
    n_points, n_directions, repeats : int or None
        m_X, m_Φ and N, as in `Sizes`.
    step : float or None
        The distance from a base point to its probes.
    """

    n_points: int | None
    n_directions: int | None
    repeats: int | None
    step: float | None


def least_sizes(given: GivenSizes, *, d: int, k: int, nu: float) -> Sizes:
    """Check the sizes that are given, and fill in the least that work for the others.

    Parameters
    ----------
    given : GivenSizes
        What the user chose.
    d : int
        The number of coordinates.
    k : int
        The dimension of the subspace.
    nu : float
        ν, how far the ball reaches past the unit sphere. It is the longest step, and the default.

    Raises
    ------
    ValueError
        If a size is out of range, or the sensing matrix is too large for memory.
    """
    n_points = _POINTS_PER_RANK * k
    if given.n_points is not None:
        n_points = checks.integer("n_points", given.n_points, low=k)

    n_directions = _OVERSAMPLING * k * (d + n_points)
    if given.n_directions is not None:
        n_directions = given.n_directions
    n_directions = checks.integer("n_directions", n_directions, low=2)

    repeats = 1
    if given.repeats is not None:
        repeats = checks.integer("repeats", given.repeats)

    step = nu
    if given.step is not None:
        step = checks.real("step", given.step, above=0, at_most=nu)

    what = f"the sensing matrix for d={d}, n_points={n_points} and n_directions={n_directions}"
    checks.size(what, d * n_points * n_directions, "lower one of them, or use SubspaceZoom")
    return Sizes(n_points=n_points, n_directions=n_directions, repeats=repeats, step=step)


def fitted_sizes(
    given: GivenSizes, *, budget: int, d: int, k: int, nu: float, noise_std: float
) -> Sizes:
    """Grow the sizes that are not given to use a budget: directions first, and then repeats.

    Parameters
    ----------
    given : GivenSizes
        What the user chose.
    budget : int
        The rounds to spend. If even the least sizes take more, those are returned.
    d : int
        The number of coordinates.
    k : int
        The dimension of the subspace.
    nu : float
        ν, how far the ball reaches past the unit sphere.
    noise_std : float
        σ, in units in which the mean rewards vary by about 1.
    """
    least = least_sizes(given, d=d, k=k, nu=nu)
    rounds_per_point = budget // least.n_points
    directions_in_memory = checks.MAX_ENTRIES // (d * least.n_points)
    most_directions = max(least.n_directions, min(_MOST_DIRECTIONS, directions_in_memory))

    repeats = given.repeats
    if repeats is None:
        repeats = rounds_per_point // (least.n_directions + 1)
        if given.n_directions is None:
            repeats_at_most_directions = math.ceil(rounds_per_point / (most_directions + 1))
            repeats = min(repeats_at_most_directions, repeats)
        repeats = max(1, repeats)

    n_directions = given.n_directions
    if n_directions is None:
        affordable = rounds_per_point // repeats - 1
        n_directions = min(most_directions, max(least.n_directions, affordable))

    step = given.step
    if step is None:
        # A short step magnifies the noise N of (28), and a long one its curvature H.
        balanced = math.sqrt(d * noise_std / (2 * math.sqrt(k * repeats)))
        step = min(nu, max(_LEAST_STEP, balanced))  # No probe may leave the ball.

    return Sizes(
        n_points=least.n_points,
        n_directions=int(n_directions),
        repeats=int(repeats),
        step=float(step),
    )


def theorem3_sizes(
    d: int,
    k: int,
    horizon: int,
    noise_std: float,
    conditioning: float,
    *,
    smoothness: float = 1.0,
    failure_probability: float = 0.1,
    rho: float = 0.5,
    delta: float = 0.4,
    c0: float = 1.0,
    c1: float = 1.1,
    remark3: bool = False,
) -> Sizes:
    """Return the sizes of CAB-LP's first phase under which Theorem 3 holds.

    They are for reference: `rounds` is astronomical for any real problem, and for k ≤ 2 it grows
    about as fast as the horizon, or faster. The paper's γ is taken at its least value, 2√ln 12.

    Parameters
    ----------
    d : int
        The number of coordinates.
    k : int
        The dimension of the subspace.
    horizon : int
        n, the number of rounds, at least 2.
    noise_std : float
        σ, the standard deviation of the noise.
    conditioning : float
        α of (11), a lower bound on the k-th singular value of the mean of ∇r∇rᵀ over the sphere.
    smoothness : float, default 1.0
        C₂ of (9), a bound on the reward's derivatives up to the second.
    failure_probability : float, default 0.1
        The p of Theorem 3, between 0 and 1.
    rho : float, default 0.5
        The ρ of Lemma 5, between 0 and 1.
    delta : float, default 0.4
        δ, the bound on the isometry constant in (31), between 0 and √2 − 1.
    c0 : float, default 1.0
        C₀ of Lemma 4, which the paper leaves unstated.
    c1 : float, default 1.1
        The c₁ of (40), above 1.
    remark3 : bool, default False
        Whether to take Remark 3's coarser accuracy f, whose regret is Õ(n^((k+1.5)/(k+2))).

    Returns
    -------
    Sizes
        It has the `n_points`, `n_directions`, `repeats` and `step` that `CABLP` takes, and the
        `rounds` that they need.

    References
    ----------
    Tyagi, Stich and Gärtner, On Two Continuum Armed Bandit Problems in High Dimensions, Theory of
    Computing Systems 58, 2016, section 4.3.

    Examples
    --------
    >>> from hdbandit_agents import theorem3_sizes
    >>> sizes = theorem3_sizes(d=10, k=2, horizon=100_000, noise_std=0.1, conditioning=0.1)
    >>> print(f"{sizes.n_points} base points, and {sizes.rounds:.0e} rounds")
    480 base points, and 6e+29 rounds
    """
    d = checks.integer("d", d)
    k = checks.integer("k", k, high=d)
    horizon = checks.integer("horizon", horizon, low=2)
    noise_std = checks.real("noise_std", noise_std, at_least=0)
    failure_probability = checks.real("failure_probability", failure_probability, above=0, below=1)
    rho = checks.real("rho", rho, above=0, below=1)
    delta = checks.real("delta", delta, above=0, below=math.sqrt(2) - 1)
    conditioning = checks.real("conditioning", conditioning, above=0)
    smoothness = checks.real("smoothness", smoothness, above=0)
    c0 = checks.real("c0", c0, above=0)
    c1 = checks.real("c1", c1, above=1)
    remark3 = checks.flag("remark3", remark3)

    power = 0.5 / (k + 2) if remark3 else 1 / (k + 2)
    f = (math.log(horizon) / horizon) ** power / math.sqrt(k)  # Theorem 3, or Remark 3

    u = math.log(36 * math.sqrt(2) / delta)  # u(δ), below (31)
    q = (delta**2 - delta**3 / 9) / 144  # q(δ), below (31)
    log_odds = math.log(k / failure_probability)
    m_x = math.ceil(2 * k * smoothness**2 * log_odds / (conditioning * rho**2))  # (40)
    m_phi = math.ceil(4 * k * (d + m_x + 1) * u * c1 / q)  # (40)

    # Lemma 5
    a1 = smoothness * d * k**2
    b1 = math.sqrt((1 - rho) * conditioning / (c0 * (1 + delta))) / (math.sqrt(k) + math.sqrt(2))
    epsilon = f * b1 / (2 * a1 * math.sqrt(m_x / m_phi))  # the middle of (33)

    m = max(d, m_x)
    tolerable_noise = (f * b1) ** 2 / (64 * math.sqrt(math.log(12) * m_x * m) * a1)  # (34)
    repeats = math.floor((noise_std / tolerable_noise) ** 2) + 1  # Proposition 1
    step = epsilon * math.sqrt(d / m_phi)  # ‖εφ‖, by (26)
    return Sizes(n_points=m_x, n_directions=m_phi, repeats=repeats, step=step)
