"""Each contextual agent against a naive transcription of its paper, refitted from all the data."""

import math

import numpy as np
import pytest
from helpers import make
from scipy.integrate import quad
from scipy.optimize import minimize
from scipy.special import expit
from scipy.stats import norm
from sklearn.linear_model import Lasso

from hdbandit_agents import (
    DRLasso,
    Greedy,
    LassoBandit,
    LinTS,
    LinUCB,
    LogisticTS,
    SALasso,
    SparseTS,
    SquareCB,
    ThresholdedLasso,
)
from hdbandit_agents.contextual.sparse_ts import fit_slab

D, K = 10, 3
both_layouts = pytest.mark.parametrize("shared", [True, False])


def rounds(kind, n, shared=True, link="identity", **settings):
    """After each round: the agent, and every round so far as (a row for each arm, arm, reward)."""
    env = make("Contextual", d=D, n_arms=K, k=3, shared_model=shared, link=link, horizon=n)
    agent = kind(env.unwrapped.problem, seed=0, **{"preset": "paper"} | settings)
    (obs, _), log = env.reset(seed=0), []
    for _ in range(n):
        arm, rows = agent.act(obs), np.broadcast_to(obs, (K, D))
        obs, reward, *_ = env.step(arm)
        agent.update(arm, reward, obs)
        log.append((rows, arm, reward))
        yield agent, log


def played(*arguments, **keywords):
    return [*rounds(*arguments, **keywords)][-1]


def data(log, arm=None):
    own = [each for each in log if arm in (None, each[1])]
    return np.reshape([rows[a] for rows, a, _ in own], (-1, D)), np.array([r for *_, r in own])


def with_one(x):
    return np.concatenate([x, np.ones((*x.shape[:-1], 1))], axis=-1)


def ridge(log, rows, shared, penalty=1.0):
    """The mean and the covariance of the arms' scores."""
    means, covariance, rows = np.zeros(K), np.zeros((K, K)), with_one(rows)
    for arm in range(K):
        x, y = data(log, None if shared else arm)
        inverse = np.linalg.inv(with_one(x).T @ with_one(x) + penalty * np.eye(D + 1))
        means[arm] = rows[arm] @ inverse @ with_one(x).T @ y
        covariance[arm] = rows @ inverse @ rows[arm] * (shared or np.arange(K) == arm)
    return means, covariance


def lasso(x, y, penalty, intercept=True):
    return Lasso(penalty, fit_intercept=intercept, tol=1e-10, max_iter=10**5).fit(x, y)


def shares(agent, context):
    return np.bincount([agent.act(context) for _ in range(4000)], minlength=K) / 4000


def close_call(shared):
    """A context in which no arm is far ahead."""
    rows = np.broadcast_to(
        0.1 * np.random.default_rng(1).normal(size=(K if shared else 1, D)), (K, D)
    )
    return rows, rows if shared else rows[0]


@both_layouts
@pytest.mark.parametrize(("kind", "alpha"), [(LinUCB, 1.5), (Greedy, 0)])
def test_lin_ucb_and_greedy_play_the_highest_bound(kind, alpha, shared):
    settings = {"alpha": alpha} if alpha else {}
    for _, log in rounds(kind, 80, shared, regularization=2, **settings):
        rows, arm, _ = log[-1]
        means, covariance = ridge(log[:-1], rows, shared, 2)
        bounds = means + alpha * np.sqrt(covariance.diagonal())
        assert bounds[arm] == pytest.approx(bounds.max())


@both_layouts
def test_the_practical_ridge_is_that_of_the_data_in_its_units(shared):
    agent, log = played(LinUCB, 100, shared, preset="practical")
    seen, paid = np.vstack([rows for rows, *_ in log[:64]]), data(log[:64])[1]  # the last refit's
    noise = played(LinUCB, 64, shared, preset="practical")[0]._model.units.noise_unit()
    assert 1 <= noise < 1.5
    units, seen = np.ptp(seen, axis=0), data(log[:64])[0]
    units = np.minimum(units, 8 * seen.std(axis=0))
    scaled = [((rows - seen.mean(axis=0)) / units, a, r - paid.mean()) for rows, a, r in log]
    rows, context = close_call(shared)
    expected = ridge(
        scaled, (rows - seen.mean(axis=0)) / units, shared, (noise / np.ptp(paid)) ** 2
    )
    assert agent.scores(np.atleast_2d(context).copy()) == pytest.approx(expected[0])


@both_layouts
def test_thompson_sampling_plays_each_arm_as_often_as_it_is_best(shared):
    (agent, log), (rows, context) = played(LinTS, 30, shared), close_call(shared)
    draws = np.random.default_rng(0).multivariate_normal(*ridge(log, rows, shared), 40_000)
    expected = np.bincount(draws.argmax(axis=1)) / 40_000
    assert expected.max() < 0.9
    assert shares(agent, context) == pytest.approx(expected, abs=0.03)


@both_layouts
def test_square_cb_weighs_by_inverse_gaps(shared):
    (agent, log), (rows, context) = played(SquareCB, 35, shared, gamma_scale=4), close_call(shared)
    means = ridge(log, rows, shared)[0]
    expected = 1 / (K + 4 * math.sqrt(36) * (means.max() - means))
    expected[means.argmax()] += 1 - expected.sum()
    assert shares(agent, context) == pytest.approx(expected, abs=0.025)


def laplace_step(mean, precision, x, click):
    def loss(w):
        return (w - mean) @ precision @ (w - mean) / 2 + np.logaddexp(0, (1 - 2 * click) * (w @ x))

    mode = minimize(loss, mean, tol=1e-9).x
    return mode, expit(mode @ x) * expit(-mode @ x) * np.outer(x, x)


def test_logistic_thompson_sampling_keeps_the_papers_diagonal():
    agent, log = played(LogisticTS, 40, link="logistic")
    mean, precision = np.zeros(D + 1), np.eye(D + 1)
    for x, click in zip(*data(log), strict=True):
        mean, curvature = laplace_step(mean, precision, with_one(x), click)
        precision += np.diag(curvature.diagonal())
    assert agent.theta_hat == pytest.approx(mean[:-1], abs=1e-4)
    assert agent._model.roots[0] == pytest.approx(np.linalg.inv(precision) ** 0.5, abs=1e-4)


def test_the_practical_laplace_approximation_keeps_the_whole_covariance():
    agent, _ = played(LogisticTS, 20, link="logistic", preset="practical")
    model, rows = agent._model, 10 * close_call(True)[0]
    x = with_one((rows[1] - model.origin[:-1]) * model.inverse_ranges)
    precision = np.linalg.inv(model.roots[0].T @ model.roots[0])
    mean, curvature = laplace_step(model.estimates[0].copy(), precision, x, 1)
    agent.learn(rows, 1, 1)
    assert model.estimates[0] == pytest.approx(mean, abs=1e-5)
    assert np.linalg.inv(model.roots[0].T @ model.roots[0]) == pytest.approx(
        precision + curvature, abs=1e-5
    )


def test_sa_lasso_is_greedy_on_the_lasso():
    theta = np.zeros(D)
    for agent, log in rounds(SALasso, 60):
        (rows, arm, _), t = log[-1], len(log)
        assert rows[arm] @ theta == pytest.approx(max(rows @ theta))
        theta, penalty = agent.theta_hat, 0.4 * math.sqrt((4 * math.log(t) + 2 * math.log(D)) / t)
        assert theta == pytest.approx(lasso(*data(log), penalty).coef_, abs=3e-3)
    assert 0 < len(agent.active) < D


def test_thresholded_lasso_fits_least_squares_to_what_passes_twice():
    thinned = 0
    for agent, log in rounds(ThresholdedLasso, 100):
        if (t := len(log)) > 30:
            (x, y), penalty = data(log), 0.02 * math.sqrt(2 * math.log(t) * math.log(D) / t)
            sizes = abs(lasso(x, y, penalty, intercept=False).coef_)
            threshold = 4 * penalty * math.sqrt(first := (sizes > 4 * penalty).sum())
            if abs(np.subtract.outer(sizes, [4 * penalty, threshold])).min() > 2e-3:
                assert agent.active.tolist() == np.flatnonzero(sizes > threshold).tolist()
                fitted = np.linalg.lstsq(x[:, agent.active], y)[0]
                assert agent.theta_hat[agent.active] == pytest.approx(fitted, abs=3e-3)
                thinned += len(agent.active) < first
    assert thinned > 10


def test_dr_lasso_regresses_pseudo_rewards_on_mean_features():
    theta, level, x, y, explored = np.zeros(D), 0.0, [], [], []
    for agent, log in rounds(DRLasso, 300):
        (rows, arm, reward), t = log[-1], len(log)
        rate, predicted = math.sqrt((math.log(t) + math.log(D)) / t), level + rows @ theta
        at_random, best = 1 if t < 10 else min(rate, 1), predicted == predicted.max()
        chance = at_random / K + (1 - at_random) * best[arm] / best.sum()
        explored.append((not best[arm], at_random * (1 - best.mean())))
        x.append(rows.mean(axis=0))
        y.append(np.clip(predicted.mean() + (reward - predicted[arm]) / (K * chance), -3, 3))
        theta = agent.theta_hat
        level = np.mean(y) - np.mean(x, axis=0) @ theta
        if t % 20 == 0:
            assert theta == pytest.approx(lasso(x, y, 0.5 * rate).coef_, abs=5e-3)
    found, expected = np.sum(explored, axis=0)
    assert abs(found - expected) < 3 * math.sqrt(expected) and theta.any()  # noqa: PT018


@both_layouts
def test_the_lasso_bandit_forces_filters_and_then_chooses(shared):
    q, h, filtered = 2, 1.0, 0
    turns = {
        (2**n - 1) * K * q + j: arm
        for n in range(6)
        for arm in range(K)
        for j in range(q * arm + 1, q * (arm + 1) + 1)
    }
    forced, full = [None] * K, [None] * K
    for _, log in rounds(LassoBandit, 120, shared, q=q, h=h, penalty=0.3, forced_penalty=0.3):
        (rows, arm, _), t = log[-1], len(log)
        if t in turns:
            assert arm == turns[t]
            own = [each for i, each in enumerate(log, 1) if i in turns]
            forced[arm] = lasso(*data(own, arm), 0.3)
        else:
            rough, fine = (
                np.array([fit.predict(row[None])[0] for fit, row in zip(fits, rows, strict=True)])
                for fits in (forced, full)
            )
            margins = rough - (rough.max() - h / 2)
            assert margins[arm] > -0.03
            assert fine[arm] > fine[margins > 0.03].max() - 0.03
            filtered += fine[arm] < fine.max() - 0.1
        full[arm] = lasso(*data(log, arm), 0.3 * math.sqrt((math.log(t) + math.log(D)) / t))
    assert filtered > 5


def best_slab(pull, precision, rate):
    """By numerical integration and a general optimizer."""

    def loss(point):
        mean, std = point[0], math.exp(point[1])
        size = sum(
            quad(lambda z: abs(mean + std * z) * math.exp(-z * z / 2), *ends)[0]
            for ends in np.clip([(-9, -mean / std), (-mean / std, 9)], -9, 9)
        ) / math.sqrt(2 * math.pi)
        likelihood = pull * mean - precision * (mean**2 + std**2) / 2
        return -(likelihood + math.log(rate / 2) - rate * size + norm.entropy(scale=std))

    best = minimize(loss, [pull / precision, -math.log(precision) / 2])
    return best.x[0], math.exp(best.x[1]), -best.fun


@pytest.mark.parametrize(
    ("pull", "rate"), [(0, 1), (0.5, 0.1), (-4, 0.5), (2, 5), (30, 0.01), (6, 5), (-21, 20)]
)
def test_a_slab_maximizes_the_evidence_bound(pull, rate):
    assert fit_slab(float(pull), float(rate)) == pytest.approx(best_slab(pull, 1, rate), abs=1e-2)


def test_sparse_ts_is_a_fixed_point_of_the_mean_field_updates_and_draws_from_it():
    agent, log = played(SparseTS, 25)
    x, y = (each - each.mean(axis=0) for each in data(log))
    theta, slabs = agent.theta_hat, []
    for j in range(D):
        rest = y - x @ theta + x[:, j] * theta[j]
        mean, std, evidence = best_slab(x[:, j] @ rest / 0.25, x[:, j] @ x[:, j] / 0.25, 1)
        slabs.append((mean, std, expit(evidence - 1.001 * math.log(D))))
    means, stds, chances = np.transpose(slabs)
    assert theta == pytest.approx(chances * means, abs=5e-3)
    assert agent.active.tolist() == np.flatnonzero(chances > 0.5).tolist() != []
    rng, rows = np.random.default_rng(0), close_call(True)[0].copy()
    rows -= np.outer(rows @ theta, theta) / (theta @ theta)  # Only the draw tells the arms apart.
    draws = (rng.random((40_000, D)) < chances) * rng.normal(means, stds, (40_000, D))
    expected = np.bincount((draws @ rows.T).argmax(axis=1)) / 40_000
    assert shares(agent, rows) == pytest.approx(expected, abs=0.04)
