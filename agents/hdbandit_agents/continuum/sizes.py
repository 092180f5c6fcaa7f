"""The sizes of CAB-LP's first phase: those that fit a budget, and those of Theorem 3."""

import math
from typing import NamedTuple

from hdbandit_gym.inputs import checks

_MOST_DIRECTIONS = 3_000


class Sizes(NamedTuple):
    n_points: int  # m_X
    n_directions: int  # m_Φ
    repeats: int  # N
    step: float  # the distance ε√(d/m_Φ) from a base point to its probes

    @property
    def rounds(self) -> int:
        return self.repeats * self.n_points * (self.n_directions + 1)


def least_sizes(
    d: int,
    k: int,
    nu: float,
    n_points: int | None = None,
    n_directions: int | None = None,
    repeats: int | None = None,
    step: float | None = None,
) -> Sizes:
    """Check the sizes that are given, and fill in the least that work for the others."""
    points = 5 * k if n_points is None else checks.integer("n_points", n_points, low=k)
    directions = 3 * k * (d + points) if n_directions is None else n_directions
    sizes = Sizes(
        points,
        checks.integer("n_directions", directions, low=2),
        1 if repeats is None else checks.integer("repeats", repeats),
        nu if step is None else checks.real("step", step, above=0, at_most=nu),
    )
    what = f"the sensing matrix for d={d}, n_points={points} and n_directions={directions}"
    checks.size(what, d * points * sizes.n_directions, "lower one of them, or use SubspaceZoom")
    return sizes


def fitted_sizes(
    budget: int,
    d: int,
    k: int,
    nu: float,
    noise_std: float,
    n_points: int | None = None,
    n_directions: int | None = None,
    repeats: int | None = None,
    step: float | None = None,
) -> Sizes:
    """Grow the sizes that are not given to use `budget` rounds: directions first, then repeats."""
    least = least_sizes(d, k, nu, n_points, n_directions, repeats, step)
    each = budget // least.n_points
    most = max(
        least.n_directions, min(_MOST_DIRECTIONS, checks.MAX_ENTRIES // (d * least.n_points))
    )
    if repeats is None and n_directions is None:
        repeats = max(1, min(math.ceil(each / (most + 1)), each // (least.n_directions + 1)))
    elif repeats is None:
        repeats = max(1, each // (least.n_directions + 1))
    if n_directions is None:
        n_directions = min(most, max(least.n_directions, each // repeats - 1))
    if step is None:  # It balances noise against curvature, and no probe leaves the ball.
        step = min(nu, max(0.01, math.sqrt(d * noise_std / (2 * math.sqrt(k * repeats)))))
    return Sizes(least.n_points, int(n_directions), int(repeats), float(step))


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
    """Theorem 3's literal sizes, for α = `conditioning` and C₂ = `smoothness`.

    They are for reference: `rounds` is astronomical for any real problem. The paper leaves C₀
    unstated, and γ is its least value, 2√ln 12. For k ≤ 2 these sizes grow about as fast as n, or
    faster. `remark3` takes Remark 3's coarser f, whose regret is Õ(n^((k+1.5)/(k+2))).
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
    c0, c1 = checks.real("c0", c0, above=0), checks.real("c1", c1, above=1)

    power = (0.5 if checks.flag("remark3", remark3) else 1) / (k + 2)
    f = (math.log(horizon) / horizon) ** power / math.sqrt(k)
    u, q = math.log(36 * math.sqrt(2) / delta), (delta**2 - delta**3 / 9) / 144
    m_x = math.ceil(
        2 * k * smoothness**2 * math.log(k / failure_probability) / (conditioning * rho**2)
    )
    m_phi = math.ceil(4 * k * (d + m_x + 1) * u * c1 / q)  # (40)
    a1 = smoothness * d * k**2  # Lemma 5
    b1 = math.sqrt((1 - rho) * conditioning / (c0 * (1 + delta))) / (math.sqrt(k) + math.sqrt(2))
    tolerable_noise = (f * b1) ** 2 / (
        64 * math.sqrt(math.log(12) * m_x * max(d, m_x)) * a1
    )  # (34)
    epsilon = f * b1 / (2 * a1 * math.sqrt(m_x / m_phi))  # the middle of (33)
    repeats = math.floor((noise_std / tolerable_noise) ** 2) + 1
    return Sizes(m_x, m_phi, repeats, epsilon * math.sqrt(d / m_phi))
