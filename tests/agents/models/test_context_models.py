"""The models behind Auto with contexts, each against an independent computation."""

import itertools

import numpy as np
import pytest
from scipy.optimize import approx_fprime, minimize
from scipy.spatial.distance import cdist
from scipy.stats import multivariate_normal, norm

from hdbandit_agents.auto.contexts.constants import Constants
from hdbandit_agents.models.gibbs_slab import GibbsSlab
from hdbandit_agents.models.local.covariance import SHARPNESS, covariance_of
from hdbandit_agents.models.local.memory import Memory
from hdbandit_agents.models.local.neighborhood import Neighborhood
from hdbandit_agents.models.local.process import LocalProcess
from hdbandit_agents.models.local.tuning import Tuner
from hdbandit_agents.models.running_statistics import ContextUnits
from hdbandit_agents.models.shortfall import Shortfall
from hdbandit_agents.models.stacking import Stacking
from hdbandit_gym import Problem
from hdbandit_gym.action_sets import Arms
from hdbandit_gym.kernels.streams import Stream

pytestmark = pytest.mark.slow  # Each compiles its own kernels.

RNG = np.random.default_rng(0)
ROWS, ARMS, REWARDS = RNG.random((30, 3)), RNG.integers(3, size=30), RNG.normal(size=30)
POINT, METRIC = np.full(3, 0.4), np.array([1.0, 3.0, 0.5])
HYPERPARAMETERS = np.array([-1.0, -0.5, 0.2, -1.5, 0.0, 0.3])


def conditioned(m):
    memory = Memory.empty(3, 40)
    for place, (x, arm, reward) in enumerate(zip(ROWS, ARMS, REWARDS, strict=True)):
        memory.write(place, x, arm, reward)
    near = Neighborhood.empty(3, m)
    near.gather(memory, POINT, METRIC)
    near.condition(memory, covariance_of(HYPERPARAMETERS, 3), 0.0, 1.0)
    return memory, near


def textbook_covariance(rows, arms, hyperparameters=HYPERPARAMETERS, metric=METRIC):
    """Return that of the mean rewards, and the variance of the noise."""
    shared, level, amplitude, noise, sharpness, odds = np.exp(hyperparameters)
    coupling = np.where(np.equal.outer(arms, arms), 1, -0.5 + 1.5 * odds / (1 + odds))
    closeness = np.exp(-sharpness * cdist(rows * metric, rows * metric, "sqeuclidean") / 2)
    return shared + coupling * (level + amplitude * closeness), noise


@pytest.mark.parametrize("m", [12, 48])
def test_a_neighborhood_gives_the_exact_posterior_of_its_nearest_rows(m):
    _, near = conditioned(m)
    nearest = np.argsort(np.linalg.norm((ROWS - POINT) * METRIC, axis=1))[:m]
    for arm in range(3):
        joint, noise = textbook_covariance(np.vstack([POINT, ROWS[nearest]]), [arm, *ARMS[nearest]])
        gains = np.linalg.solve(joint[1:, 1:] + noise * np.eye(len(nearest)), joint[0, 1:])
        expected = gains @ REWARDS[nearest], joint[0, 0] - gains @ joint[0, 1:]
        posterior = near.posterior(covariance_of(HYPERPARAMETERS, 3), arm)
        np.testing.assert_allclose(posterior, expected, rtol=1e-6)


def test_the_gradients_are_those_of_the_leave_one_out_likelihood():
    def likelihood(logs):
        joint, noise = textbook_covariance(ROWS, ARMS, logs[:6], METRIC * np.exp(logs[6:] / 2))
        precision = np.linalg.inv(joint + noise * np.eye(30))
        variances = 1 / precision.diagonal()
        return norm.logpdf(precision @ REWARDS * variances, scale=variances**0.5).sum()

    memory, near = conditioned(48)
    tuner = Tuner.at_prior(Constants().process, 3, 48)
    tuner.hyperparameters[:] = HYPERPARAMETERS
    tuner.differentiate(near, memory, covariance_of(HYPERPARAMETERS, 3), 1.0)
    expected = approx_fprime(np.append(HYPERPARAMETERS, np.zeros(3)), likelihood, 1e-6)
    np.testing.assert_allclose([*tuner.gradient, *tuner.relevance_gradient], expected, atol=1e-3)
    assert tuner.relevance_gradient.sum() == pytest.approx(tuner.gradient[SHARPNESS])


def test_a_full_memory_keeps_each_arms_count_mean_and_variance():
    problem = Problem(Arms(3), context_shape=(2,))
    model = LocalProcess.empty(problem, Constants().process, capacity=60)
    units = ContextUnits.of(problem, "practical")
    rng = np.random.default_rng(1)
    arms, rewards = rng.integers(3, size=500), rng.normal(size=500)
    for x, arm, reward in zip(rng.random((500, 2)).round(1), arms, rewards, strict=True):
        mean, _ = model.predict(units, x, arm)
        units.add_round(x[None], reward, mean)
        model.add(units, arm, reward)

    memory = model.memory
    assert memory.size[0] == 60
    moments = np.ones(60), memory.means, memory.variances + memory.means**2
    for power, of_rows in enumerate(moments):
        kept = np.bincount(memory.arms, memory.counts * of_rows)
        np.testing.assert_allclose(kept, np.bincount(arms, rewards**power))


def test_the_sampler_finds_the_posterior_that_enumeration_gives():
    rng = np.random.default_rng(2)
    x = rng.normal(size=(20, 4)) + 0.7 * rng.normal(size=(20, 1))
    y = x @ [0.6, 0.3, 0, 0] + rng.normal(size=20)
    fixed = {"nonzero_weight": 1e9, "slab_weight": 1e9, "noise_weight": 1e9, "slowing": 1e9}
    prior = Constants().slab._replace(
        nonzero=1.0, noise=1.0, heat=0.0, sweeps=1e5, averaging=1e4, **fixed
    )
    problem = Problem(Arms(2), context_shape=(2, 4))
    model = GibbsSlab.empty(problem, prior, n_models=1, stream=Stream.drawn_from(rng))
    units = ContextUnits.of(problem, "practical")
    for row, reward in zip(x, y, strict=True):
        units.add_round(row[None], reward, 0.0)
        model.learn(units, row, 0, reward)

    centered = x - x.mean(axis=0)
    supports = np.array(list(itertools.product([0, 1], repeat=4)))
    weights, means = [], []
    for support in supports:
        slab = support * y.var() / x.var(axis=0)
        covariance = centered * slab @ centered.T + np.eye(20)
        prior_chance = np.prod(np.where(support, 0.25, 0.75))
        weights.append(prior_chance * multivariate_normal.pdf(y - y.mean(), cov=covariance))
        means.append(slab * (centered.T @ np.linalg.solve(covariance, y - y.mean())))
    np.testing.assert_allclose(model.means[0], np.average(means, 0, weights), atol=0.01)
    np.testing.assert_allclose(model.inclusion[0], np.average(supports, 0, weights), atol=0.02)


def test_stacking_finds_the_best_blend():
    rng = np.random.default_rng(3)
    errors = rng.normal(size=(3000, 3)) * [1, 2, 0.1]
    errors[:, 2] += 2 * errors[:, 0]  # The third is only a worse form of the first.
    stacking = Stacking.even([True] * 3, recency=1.0, evenness=0.0)
    for row in errors:
        stacking.add(row)
    best = minimize(
        lambda weights: np.mean((errors @ weights) ** 2),
        np.full(3, 1 / 3),
        bounds=[(0, 1)] * 3,
        constraints={"type": "eq", "fun": lambda weights: weights.sum() - 1},
    )
    np.testing.assert_allclose(stacking.weights, best.x, atol=0.005)


@pytest.mark.parametrize("rate", [0.01, 0.1, 0.9])
def test_the_bets_win_only_once_the_rate_of_clicks_has_fallen(rate):
    rng = np.random.default_rng(4)
    shortfall = Shortfall.empty()

    def alarms(true_rate, rounds):
        count = 0
        for clicked in rng.random(rounds) < true_rate:
            shortfall.add(float(clicked), rate, 0.0, 1.0)
            count += shortfall.take_alarm() > 0
        return count

    assert alarms(rate, 50_000) == 0
    assert alarms(rate / 4, round(100 / rate)) > 0
