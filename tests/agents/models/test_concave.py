"""The concave process against the textbook's formulas."""

import numpy as np
import pytest
from scipy.optimize import approx_fprime
from scipy.spatial.distance import cdist
from scipy.stats import multivariate_normal

from hdbandit_agents.auto.search.constants import Constants
from hdbandit_agents.models.concave import evidence
from hdbandit_agents.models.concave.basis import Frame, Rows
from hdbandit_agents.models.concave.posterior import Posterior

PRIOR = Constants().prior
D, N = 4, 20


def example(inducing=N):
    rng = np.random.default_rng(0)
    offsets = rng.normal(0, 0.1, (N, D))
    rows = Rows(offsets, rng.normal(size=N), np.linspace(0, 1, N), 1 + rng.random(N), rng.random(N))
    frame = Frame(offsets[:inducing], rng.uniform(0.5, 2, D), level_steps=3)
    parameters = PRIOR.mode(D) + rng.normal(0, 0.4, len(PRIOR.mode(D)))
    return parameters, frame, rows


def textbook(basis, rows):
    """The prior mean, the covariance of the function, and the variance of the noise."""
    scales, u = basis.scales, rows.offsets
    curvatures = scales.curvature * basis.shares
    stretched = u * np.sqrt(scales.sharpness * basis.shares)
    r = 5**0.5 * cdist(stretched, stretched)
    matern = (scales.curvature * scales.roughness) ** 2 * (1 + r + r**2 / 3) * np.exp(-r)
    slopes = u * 2 * curvatures * scales.distance * basis.frame.freedom
    ramps = (3 * rows.times[:, None] - np.arange(3)).clip(0, 1)
    level = 25 + (scales.drift * scales.noise) ** 2 * ramps @ ramps.T
    noise = scales.noise**2 * rows.noise_factors + (scales.misfit * rows.remoteness) ** 2
    return -(u**2) @ curvatures, matern + slopes @ slopes.T + level, np.diag(noise)


def test_with_every_row_inducing_it_is_the_exact_process():
    parameters, frame, rows = example()
    basis = evidence.basis_of(parameters, frame)
    mean, covariance, noise = textbook(basis, rows)
    density = multivariate_normal(mean, covariance + noise).logpdf(rows.scores)
    cost = evidence.Likelihood(basis, rows).cost + N / 2 * np.log(2 * np.pi)
    assert cost == pytest.approx(-density, abs=1e-2)

    posterior = Posterior(basis, Rows(*(field[:12] for field in rows)))
    posterior.learn(Rows(*(field[12:] for field in rows)))
    gains = np.linalg.solve(covariance + noise, covariance[-1])
    expected = mean[-1] + gains @ (rows.scores - mean), covariance[-1, -1] - gains @ covariance[-1]
    assert np.ravel(posterior.predict(rows.offsets[-1:])) == pytest.approx(expected, abs=1e-3)


def test_the_gradient_is_that_of_the_cost():
    parameters, frame, rows = example(inducing=8)

    def likelihood(parameters):
        return evidence.Likelihood(evidence.basis_of(parameters, frame), rows)

    numerical = approx_fprime(parameters, lambda each: likelihood(each).cost, 1e-6)
    assert likelihood(parameters).gradient() == pytest.approx(numerical, abs=1e-3)


def test_draws_vary_as_the_posterior_says_and_a_climb_ends_on_their_peak():
    parameters, frame, rows = example()
    posterior = Posterior(evidence.basis_of(parameters, frame), rows)
    normals = np.random.default_rng(1).normal(size=(2_000, posterior.size))
    gaps = [-np.diff(posterior.surface(each).values(rows.offsets[:2]))[0] for each in normals]
    first, second, error = posterior.compare(*rows.offsets[:2])
    assert (np.mean(gaps), np.std(gaps)) == pytest.approx((first - second, error), abs=error / 10)

    surface, point = posterior.surface(), np.zeros(D)
    for _ in range(20):
        point = surface.climb(point, np.full(D, -1.0), np.ones(D))
    neighbors = point + 0.01 * np.vstack([np.eye(D), -np.eye(D)])
    assert (surface.values(neighbors) < surface.values(point[None])).all()


def test_a_fit_finds_one_knob_among_a_hundred():
    rng = np.random.default_rng(0)
    offsets = rng.normal(0, 0.1, (200, 100))
    scores = -50 * offsets[:, 7] ** 2 + 0.7 * rng.normal(size=200)
    rows = Rows(offsets, scores, np.zeros(200), np.ones(200), np.zeros(200))
    frame = Frame(offsets[:32], np.ones(100), level_steps=1)
    parameters = evidence.fit(PRIOR.mode(100), rows, frame, PRIOR, steps=6, leaps=1)
    assert evidence.shares_of(parameters)[7] > 0.25
