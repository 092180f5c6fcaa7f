"""The policy of OFUL, which ALB and the clustering agent play too."""

import math
from typing import NamedTuple, Protocol

import numpy as np

from hdbandit_agents.linear.oracle.ellipsoids import EllipsoidOracle
from hdbandit_agents.models.ridge import Evidence, Posterior
from hdbandit_gym.action_sets import (
    ActionSet,
    Ball,
    Ellipsoid,
    EllipsoidUnion,
    FiniteSet,
    Geometry,
    LpSphere,
    Sphere,
)
from hdbandit_gym.kernels import long_kernel
from hdbandit_gym.kernels.arithmetic import add_rows, add_scaled, assign, dot, scale
from hdbandit_gym.kernels.streams import Stream
from hdbandit_gym.support.arrays import Floats


class Oracle(Protocol):
    """Maximizes ⟨x, θ⟩ over an action set and a confidence ellipsoid together."""

    @property
    def information(self) -> Floats: ...
    def add(self, x: Floats, reward: float, count: float) -> None: ...
    def best(self, radius: float, stream: Stream, theta: Floats) -> float: ...


class Radius(Protocol):
    """The size of the confidence ellipsoid, given log det(V/λ)."""

    @property
    def regularization(self) -> Floats: ...
    def radius(self, information: float) -> float: ...


class Optimism(NamedTuple):
    """Plays the best action of the most favorable θ in the confidence ellipsoid."""

    evidence: Evidence
    confidence: Radius
    oracle: Oracle
    geometry: Geometry
    stream: Stream
    theta: Floats

    @classmethod
    def on(
        cls,
        actions: ActionSet,
        evidence: Evidence,
        confidence: Radius,
        rng: np.random.Generator,
    ) -> "Optimism":
        oracle = _oracle(actions, evidence, confidence.regularization, rng)
        stream = Stream.drawn_from(rng)
        return cls(evidence, confidence, oracle, actions.geometry, stream, np.zeros(actions.d))

    @long_kernel
    def act(self, out: Floats) -> None:
        self.oracle.best(
            self.confidence.radius(self.oracle.information[0]), self.stream, self.theta
        )
        self.geometry.argmax(self.theta, out)

    @long_kernel
    def update(self, action: Floats, reward: float) -> bool:
        self.add(action, reward, 1.0)
        return False

    @long_kernel
    def add(self, x: Floats, reward: float, count: float) -> None:
        self.evidence.add(x, reward, count)
        self.oracle.add(x, reward, count)


@long_kernel
def _favor(posterior: Posterior, x: Floats, radius: float, theta: Floats) -> float:
    """Write the θ of the confidence set that is best for x, and return ⟨x, θ⟩."""
    scale(posterior.whitened, radius / math.sqrt(posterior.variance(x) + 1e-300))
    assign(theta, posterior.estimate)
    add_rows(theta, posterior.whitened, posterior.root)
    return dot(x, theta)


class FiniteOracle(NamedTuple):
    """Exact: it tries every arm."""

    posterior: Posterior
    information: Floats
    points: Floats

    @long_kernel
    def add(self, x: Floats, reward: float, count: float) -> None:
        self.posterior.add(x, reward, count)

    @long_kernel
    def best(self, radius: float, stream: Stream, theta: Floats) -> float:
        n_arms, best, best_index = len(self.points), 0, -math.inf
        first = stream.below(n_arms)  # Ties go to a random arm.
        for arm in range(first, first + n_arms):
            x = self.points[arm % n_arms]
            index = dot(x, self.posterior.estimate) + radius * math.sqrt(self.posterior.variance(x))
            if index > best_index:
                best, best_index = arm % n_arms, index
        return _favor(self.posterior, self.points[best], radius, theta)


class AscentOracle(NamedTuple):
    """Approximate, for ℓ_p spheres and cubes, where the exact problem is NP-hard.

    It alternates between the best x and the best θ: briefly from θ̂ and from both ends of d
    conjugate diameters of the ellipsoid, and then to convergence from the best of these.
    """

    posterior: Posterior
    information: Floats
    geometry: Geometry
    trial: Floats
    x: Floats

    @long_kernel
    def add(self, x: Floats, reward: float, count: float) -> None:
        self.posterior.add(x, reward, count)

    @long_kernel
    def best(self, radius: float, stream: Stream, theta: Floats) -> float:
        assign(theta, self.posterior.estimate)
        best = self._ascend(theta, radius, 2)
        for i in range(len(theta)):
            for end in (-radius, radius):
                assign(self.trial, self.posterior.estimate)
                add_scaled(self.trial, end, self.posterior.root[i])
                value = self._ascend(self.trial, radius, 2)
                if value > best:
                    best = value
                    assign(theta, self.trial)
        return self._ascend(theta, radius, 30)

    @long_kernel
    def _ascend(self, theta: Floats, radius: float, steps: int) -> float:
        value = -math.inf
        for _ in range(steps):
            self.geometry.argmax(theta, self.x)
            previous, value = value, _favor(self.posterior, self.x, radius, theta)
            if value - previous < 1e-7 * abs(value):
                break
        return value


def _oracle(
    actions: ActionSet, evidence: Evidence, regularization: Floats, rng: np.random.Generator
) -> Oracle:
    d = actions.d
    if isinstance(actions, Ellipsoid | EllipsoidUnion):
        return EllipsoidOracle.of(actions.matrices, actions.center, evidence, regularization, rng)
    if isinstance(actions, Sphere | Ball) or (isinstance(actions, LpSphere) and actions.p == 2):
        return EllipsoidOracle.of(np.eye(d)[None], actions.center, evidence, regularization, rng)
    posterior = Posterior.of(evidence.fit(regularization), rng)
    if isinstance(actions, FiniteSet):
        return FiniteOracle(posterior, posterior.information, actions.points)
    return AscentOracle(
        posterior, posterior.information, actions.geometry, np.empty(d), np.empty(d)
    )
