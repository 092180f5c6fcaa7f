"""TuRBO, BAxUS and GP-UCB, and the Gaussian process that they share."""

import numpy as np
import pytest
from helpers import ask_and_tell, make
from scipy.optimize import approx_fprime
from sklearn.gaussian_process import GaussianProcessRegressor, kernels

from hdbandit_agents import GPUCB, BAxUS, CannotPlay, TuRBO
from hdbandit_agents.models import gaussian_process as models
from hdbandit_bench import catalog, check_agent
from hdbandit_bench.registry import AGENTS
from hdbandit_gym import Problem
from hdbandit_gym.action_sets import Ball, Cube

each_agent = pytest.mark.parametrize("build", [TuRBO, BAxUS, GPUCB])
PEAK = np.array([0.8, 0.25])


def bowl(x):
    return -float(np.sum((x[:2] - PEAK) ** 2))


@pytest.fixture(scope="module")
def fitted():
    """Our model of a wave along the first coordinate, and scikit-learn's with its parameters."""
    rng, model = np.random.default_rng(0), models.GaussianProcess(3, 2, noisy=True)
    for x in rng.random((25, 3)):
        model.add(x, np.sin(5 * x[0]) + 0.1 * rng.normal())
    *lengths, variance, noise = model._parameters
    kernel = kernels.ConstantKernel(variance) * kernels.Matern(lengths, nu=2.5)
    scores = (model.rewards - model.rewards.mean()) / model.rewards.std()
    theirs = GaussianProcessRegressor(kernel, alpha=noise, optimizer=None)
    return model, theirs.fit(model.points, scores), rng.random((3, 3))


def test_the_posterior_and_the_likelihood_are_scikit_learns(fitted):
    model, theirs, points = fitted
    mean, deviation = theirs.predict(points, return_std=True)
    assert model.upper_bounds(points, 2)[0] == pytest.approx(mean + 2 * deviation, abs=1e-6)
    assert model.means == pytest.approx(theirs.predict(model.points), abs=1e-6)
    constant = 25 / 2 * np.log(2 * np.pi)
    assert -model._posterior.negative_log_likelihood - constant == pytest.approx(
        theirs.log_marginal_likelihood()
    )
    assert model.lengthscales[0] < 0.5 < 1.5 < model.lengthscales[1:].min()


def test_the_gradients(fitted):
    model, _, points = fitted
    for function, at in (
        (model._cost, np.log([0.3, 0.5, 1, 2, 0.1])),
        (lambda x: [each[0] for each in model.upper_bounds(x[None], 2)], points[0]),
    ):
        slopes = approx_fprime(at, lambda x, function=function: function(x)[0])
        assert function(at)[1] == pytest.approx(slopes, abs=1e-4)


def test_draws_have_the_posteriors_mean_and_covariance(fitted):
    (model, theirs, points), rng = fitted, np.random.default_rng(0)
    points = np.vstack([points, points[0] + 0.05])
    draws = np.array([model.draw(points, rng) for _ in range(1500)])
    mean, covariance = theirs.predict(points, return_cov=True)
    assert draws.mean(axis=0) == pytest.approx(mean, abs=0.02)
    assert np.cov(draws.T) == pytest.approx(covariance, abs=0.12 * covariance.max())


def test_a_full_model_forgets_its_oldest_row_but_never_its_best(monkeypatch):
    monkeypatch.setattr(models, "MAX_ROWS", 4)
    model = models.GaussianProcess(1, 2, noisy=False)
    for x in np.linspace(0, 1, 7):
        model.add(np.array([x]), -6 * x)
    assert model.rewards.tolist() == pytest.approx([0, -4, -5, -6])


@each_agent
def test_the_contract(build):
    check_agent(build, make("FewVars", d=2, horizon=8), strict=True, n_initial=3)
    with pytest.raises(CannotPlay, match="needs a Cube"):
        build(Problem(Ball(2)))
    assert build not in [AGENTS[name].load() for name in catalog.default_agents()]


@each_agent
def test_it_starts_at_the_default_and_finds_a_noisy_peak_beside_a_slab_that_fails(build):
    agent = build(Problem(Cube(3), default=[0.45, 0.9, 0.1], horizon=30), seed=0, n_initial=6)
    assert agent.act() == pytest.approx([0.45, 0.9, 0.1])
    rng = np.random.default_rng(0)
    for _ in range(60):
        if abs((x := agent.act())[0] - 0.4) < 0.1:
            agent.skip()
        else:
            agent.update(x, bowl(x) + 0.003 * rng.normal())
    assert agent.rounds > 45
    assert agent.recommend()[:2] == pytest.approx(PEAK, abs=0.1)


@each_agent
@pytest.mark.filterwarnings("error::RuntimeWarning")
def test_units_change_nothing(build):
    def play(width, scale):
        agent = build(Problem(Cube(2, 0, width)), seed=0, n_initial=4)
        return ask_and_tell(agent, lambda x: scale * bowl(x / width), 9) / width

    for width, scale in (2.0**20, 2.0**1000), (2.0**-30, 2.0**-700):
        assert play(width, scale) == pytest.approx(play(1, 1), abs=1e-6)


def test_a_trust_region_halves_after_failures_doubles_after_successes_and_restarts():
    agent = TuRBO(Problem(Cube(1), noise_std=0), seed=0, n_initial=2, length=0.02)
    (region,) = agent._regions
    ask_and_tell(agent, lambda x: 0.0, 2 + 4)
    assert region.length == 0.01
    ask_and_tell(agent, lambda x: 0.0, 4)
    assert agent._regions[0] is not region
    agent = TuRBO(Problem(Cube(1), noise_std=0), seed=0, n_initial=2, length=0.02)
    ask_and_tell(agent, lambda x: agent.rounds, 2 + 3)
    assert agent._regions[0].length == 0.04


def test_the_better_region_gets_the_rounds():
    agent = TuRBO(Problem(Cube(1), default=[0]), seed=0, regions=3, n_initial=1, length=0.05)
    ask_and_tell(agent, lambda x: 100 * x[0], 20)
    regions = sorted(agent._regions, key=lambda region: region.center[0])
    assert regions[-1].model.count > 2 * regions[0].model.count


def test_a_split_keeps_every_row_the_point_that_it_was():
    agent = BAxUS(Problem(Cube(30), default=[0.2] * 30, horizon=20), seed=0, length=0.05)
    dimensions, actions = [], []
    while agent.target_dimension < 30:
        actions += list(ask_and_tell(agent, lambda x: 0.0, 1))
        dimensions.append(agent.target_dimension)
    assert sorted(set(dimensions)) == [2, 8, 30]
    np.testing.assert_allclose([*map(agent._lifted, agent._region.model.points)], actions)


def test_a_fixed_target_dimension_stays():
    agent = BAxUS(Problem(Cube(30)), seed=0, target_dimension=3, length=0.01, n_initial=3)
    actions = ask_and_tell(agent, lambda x: 0.0, 20)
    assert max(len(np.unique(np.abs(x - 0.5).round(9))) for x in actions) == 3


@pytest.mark.parametrize(
    ("build", "name", "value"),
    [
        (TuRBO, "length", 2),
        (TuRBO, "regions", 0),
        (BAxUS, "target_dimension", 3),
        (GPUCB, "n_initial", 0),
    ],
)
def test_a_bad_setting_is_named(build, name, value):
    with pytest.raises(ValueError, match=f"{name} must be .*, got {value}"):
        build(Problem(Cube(2)), **{name: value})


@pytest.mark.parametrize("wild", [-1e4, 1e9])
@pytest.mark.parametrize("kind", [TuRBO, BAxUS, GPUCB])
def test_one_wild_reward_does_not_hide_the_peak(kind, wild):
    agent = kind(Problem(Cube(2), horizon=60), seed=0)
    for t in range(60):
        x = agent.act()
        agent.update(x, wild if t == 2 else 1 - np.sum((x - 0.3) ** 2))
    assert np.abs(agent.recommend() - 0.3).max() < 0.1
