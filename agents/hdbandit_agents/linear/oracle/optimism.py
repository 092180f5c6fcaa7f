"""The policy of OFUL, which ALB and the agents for many users play too."""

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

_TRIAL_STEPS = 2  # of the ascent from each start
_FINAL_STEPS = 30  # of the ascent from the best start
_CONVERGED = 1e-7  # The ascent stops at a step that gains less than this share of the value.
_TINY = 1e-300  # It keeps a divisor above zero.


class Oracle(Protocol):
    """Maximizes ⟨x, θ⟩ over an action set and a confidence ellipsoid together."""

    @property
    def information(self) -> Floats:
        """An array of shape (1,) that holds log det V − log det Λ."""

    def add(self, x: Floats, reward: float, count: float) -> None:
        """Learn from plays of one action.

        Parameters
        ----------
        x : ndarray of shape (d,)
            The action.
        reward : float
            The mean of its rewards.
        count : float
            How often it was played.
        """

    def best(self, radius: float, stream: Stream, theta: Floats) -> float:
        """Find the θ of the confidence ellipsoid whose best action earns most, and return how much.

        Parameters
        ----------
        radius : float
            The ellipsoid is ‖θ − θ̂‖_V ≤ radius.
        stream : Stream
            Breaks ties.
        theta : ndarray of shape (d,)
            Gets that θ.
        """


class Radius(Protocol):
    """The rule for the size of the confidence ellipsoid, such as `Confidence`."""

    @property
    def regularization(self) -> Floats:
        """The diagonal of Λ."""

    def radius(self, information: float) -> float:
        """Return the bound on ‖θ − θ̂‖_V.

        Parameters
        ----------
        information : float
            log det V − log det Λ.
        """


class Optimism(NamedTuple):
    """The policy that plays the best action of the most favorable θ in the confidence ellipsoid.

    Attributes
    ----------
    evidence : Evidence
        The agent's data, to which `update` adds.
    confidence : Radius
        Gives the size of the ellipsoid.
    oracle : Oracle
        Finds that θ. It keeps the same data in a form of its own.
    geometry : Geometry
        The action set, as kernels see it.
    stream : Stream
        Breaks ties.
    theta : ndarray of shape (d,)
        The latest optimistic θ, which `act` writes.
    """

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
        """Build the policy, with the oracle that suits the set.

        Parameters
        ----------
        actions : ActionSet
            The set to play.
        evidence : Evidence
            The data so far. It is not copied.
        confidence : Radius
            Gives the size of the ellipsoid.
        rng : numpy.random.Generator
            Seeds the breaking of ties.
        """
        return cls(
            evidence=evidence,
            confidence=confidence,
            oracle=_oracle_for(actions, evidence, confidence.regularization, rng),
            geometry=actions.geometry,
            stream=Stream.drawn_from(rng),
            theta=np.zeros(actions.d),
        )

    @long_kernel
    def act(self, out: Floats) -> None:
        radius = self.confidence.radius(self.oracle.information[0])
        self.oracle.best(radius, self.stream, self.theta)
        self.geometry.argmax(self.theta, out)

    @long_kernel
    def update(self, action: Floats, reward: float) -> bool:
        self.add(action, reward, 1.0)
        return False

    @long_kernel
    def add(self, x: Floats, reward: float, count: float) -> None:
        """Add plays of one action to `evidence` and `oracle`.

        Parameters
        ----------
        x : ndarray of shape (d,)
            The action.
        reward : float
            The mean of its rewards.
        count : float
            How often it was played.
        """
        self.evidence.add(x, reward, count)
        self.oracle.add(x, reward, count)


def _oracle_for(
    actions: ActionSet, evidence: Evidence, regularization: Floats, rng: np.random.Generator
) -> Oracle:
    d = actions.d
    if isinstance(actions, Ellipsoid | EllipsoidUnion):
        return EllipsoidOracle.of(actions.matrices, actions.center, evidence, regularization, rng)
    if isinstance(actions, Sphere | Ball) or (isinstance(actions, LpSphere) and actions.p == 2):
        # The optimistic θ is the same for any radius of the sphere, so the unit sphere will do.
        return EllipsoidOracle.of(np.eye(d)[None], actions.center, evidence, regularization, rng)

    posterior = Posterior.of(evidence.fit(regularization), rng)
    if isinstance(actions, FiniteSet):
        return FiniteOracle(posterior, posterior.information, actions.points)
    return AscentOracle(
        posterior=posterior,
        information=posterior.information,
        geometry=actions.geometry,
        trial=np.empty(d),
        x=np.empty(d),
    )


class FiniteOracle(NamedTuple):
    """The exact oracle on a finite set. It tries every arm.

    Attributes
    ----------
    posterior : Posterior
        θ̂ and the root of V⁻¹.
    information : ndarray of shape (1,)
        The posterior's own array of that name.
    points : ndarray of shape (n_arms, d)
        The arms.
    """

    posterior: Posterior
    information: Floats
    points: Floats

    @long_kernel
    def add(self, x: Floats, reward: float, count: float) -> None:
        self.posterior.add(x, reward, count)

    @long_kernel
    def best(self, radius: float, stream: Stream, theta: Floats) -> float:
        n_arms = len(self.points)
        best_arm = 0
        best_bound = -math.inf
        first = stream.below(n_arms)  # Ties go to a random arm.
        for place in range(first, first + n_arms):
            arm = place % n_arms
            x = self.points[arm]
            mean = dot(x, self.posterior.estimate)
            variance = self.posterior.whiten(x)
            upper_bound = mean + radius * math.sqrt(variance)
            if upper_bound > best_bound:
                best_arm = arm
                best_bound = upper_bound
        return _most_favorable_theta(self.posterior, self.points[best_arm], radius, theta)


class AscentOracle(NamedTuple):
    """The approximate oracle, for ℓ_p spheres and cubes, where the exact problem is NP-hard.

    It alternates between the best x and the best θ: briefly from θ̂ and from both ends of d
    conjugate diameters of the ellipsoid, and then to convergence from the best of these.

    Attributes
    ----------
    posterior : Posterior
        θ̂ and the root of V⁻¹.
    information : ndarray of shape (1,)
        The posterior's own array of that name.
    geometry : Geometry
        The action set, as kernels see it.
    trial : ndarray of shape (d,)
        Room for the θ of one ascent.
    x : ndarray of shape (d,)
        Room for its action.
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
        best_value = self._ascend(theta, radius, _TRIAL_STEPS)
        for i in range(len(theta)):
            for end in (-radius, radius):
                assign(self.trial, self.posterior.estimate)
                add_scaled(self.trial, end, self.posterior.root[i])
                value = self._ascend(self.trial, radius, _TRIAL_STEPS)
                if value > best_value:
                    best_value = value
                    assign(theta, self.trial)
        return self._ascend(theta, radius, _FINAL_STEPS)

    @long_kernel
    def _ascend(self, theta: Floats, radius: float, steps: int) -> float:
        """Improve `theta` in place, and return what its action earns."""
        value = -math.inf
        for _ in range(steps):
            previous = value
            self.geometry.argmax(theta, self.x)
            value = _most_favorable_theta(self.posterior, self.x, radius, theta)
            if value - previous < _CONVERGED * abs(value):
                break
        return value


@long_kernel
def _most_favorable_theta(posterior: Posterior, x: Floats, radius: float, theta: Floats) -> float:
    """Write θ̂ + radius · V⁻¹x / √(xᵀV⁻¹x), which is best for x, to `theta`. Return ⟨x, θ⟩."""
    variance = posterior.whiten(x)
    scale(posterior.whitened, radius / math.sqrt(variance + _TINY))
    assign(theta, posterior.estimate)
    add_rows(theta, posterior.whitened, posterior.root)
    return dot(x, theta)
