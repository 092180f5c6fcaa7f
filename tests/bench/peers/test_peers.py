import gymnasium as gym
import numpy as np
import pytest

from hdbandit_agents import Center, LinTS
from hdbandit_bench import check_agent, rollout
from hdbandit_bench.peers import CMAES, HCT, TPE, VHCT, BayesianBandits, NGOpt
from hdbandit_gym import Problem
from hdbandit_gym.action_sets import Ball, Cube

OPTIMIZERS = [CMAES, HCT, VHCT, TPE, NGOpt]
PEAK = np.array([0.8, 0.25])


def bowl(x):
    return -float(np.sum((x - PEAK[: len(x)]) ** 2))


def play(agent, rounds, reward=bowl):
    """The actions. A reward of None is skipped."""
    actions = []
    for _ in range(rounds):
        actions.append(agent.act())
        if (value := reward(actions[-1])) is None:
            agent.skip(actions[-1])
        else:
            agent.update(actions[-1], value)
    return np.array(actions)


def finds_the_peak(peer, d=2, rounds=200):
    """Whether both its late actions and its recommendation lose far less than the center."""
    agent, rng = peer(Problem(Cube(d)), seed=0), np.random.default_rng(0)
    late = play(agent, rounds, lambda x: bowl(x) + 0.01 * rng.normal())[-rounds // 4 :]
    center = bowl(np.full(d, 0.5))
    return np.median([*map(bowl, late)]) > center / 2 and bowl(agent.recommend()) > center / 4


def sphere(**arguments):
    return gym.make("HDBandit-LinearSphere-v0", noise_std=0.1, **arguments)


@pytest.mark.slow
@pytest.mark.parametrize("d", [1, 2])
@pytest.mark.parametrize("peer", OPTIMIZERS)
def test_peers_find_the_peak(peer, d):
    assert finds_the_peak(peer, d)


@pytest.mark.parametrize("d", [1, 2])
def test_the_center_does_not(d):
    assert not finds_the_peak(Center, d)


@pytest.mark.parametrize("peer", [*OPTIMIZERS, BayesianBandits])
def test_peers_keep_the_contract_and_leave_the_global_generator_alone(peer):
    name = "LinearSphere" if peer is BayesianBandits else "FewVars"
    before = np.random.get_state()  # noqa: NPY002
    check_agent(peer, gym.make(f"HDBandit-{name}-v0", d=3, horizon=30), strict=True)
    np.testing.assert_equal(np.random.get_state(), before)  # noqa: NPY002


@pytest.mark.parametrize("noise_std", [0, None])
@pytest.mark.parametrize("peer", OPTIMIZERS)
def test_asking_for_a_recommendation_changes_nothing(peer, noise_std):
    asked, left = (peer(Problem(Cube(2), noise_std=noise_std), seed=0) for _ in range(2))

    def reward(x):
        assert Cube(2).contains(asked.recommend())
        return bowl(x)

    np.testing.assert_array_equal(play(asked, 30, reward), play(left, 30))


@pytest.mark.parametrize("actions", [Cube(16, -3, 1), Ball(16)])
@pytest.mark.parametrize("peer", OPTIMIZERS)
def test_peers_start_at_the_default(peer, actions):
    default = np.r_[0.9, np.full(15, 0.1)]
    settings = {"sigma": 1e-3} if peer is CMAES else {}
    agent = peer(Problem(actions, default=default), seed=0, **settings)
    np.testing.assert_allclose(agent.recommend(), default, atol=1e-9)
    split_sides = issubclass(peer, HCT)
    assert np.sum(np.abs(agent.act() - default) > 0.02) <= split_sides


@pytest.mark.parametrize("scale", [1e-200, 1e-6, 1e6, 1e300])
@pytest.mark.parametrize("peer", OPTIMIZERS)
def test_any_scale_of_reward_can_be_played(peer, scale):
    plain, scaled = (peer(Problem(Cube(2)), seed=0) for _ in range(2))
    actions = play(scaled, 30, lambda x: scale * bowl(x))
    assert all(map(Cube(2).contains, [*actions, scaled.recommend()]))
    if peer in (CMAES, TPE):  # They use only ranks.
        np.testing.assert_array_equal(actions, play(plain, 30))


@pytest.mark.parametrize("peer", OPTIMIZERS)
def test_peers_leave_a_region_that_fails(peer):
    agent = peer(Problem(Cube(2)), seed=0)
    play(agent, 200, lambda x: None if abs(x[0] - 0.5) < 0.15 else bowl(x))
    assert agent.rounds > 100
    assert agent.recommend()[0] > 0.65


@pytest.mark.slow
@pytest.mark.parametrize(("diagonal", "rounds"), [(False, 15_000), (True, 3_000)])
def test_cma_es_outlasts_its_convergence(diagonal, rounds):
    agent = CMAES(Problem(Cube(2)), seed=0, diagonal=diagonal)
    assert np.abs(play(agent, rounds)[-2_000:] - PEAK).max() < 1e-4


@pytest.mark.parametrize("actions", [Cube(2), Ball(2)])
@pytest.mark.parametrize("reward", [lambda x: 0.0, lambda x: x[0]])
def test_cma_es_outlasts_plateaus_and_walls(actions, reward):
    agent = CMAES(Problem(actions), seed=0, popsize=4)
    play(agent, 2_000, reward)
    assert reward(agent.recommend()) >= 0.99 * reward([1, 0])


def test_cma_es_passes_on_its_settings():
    agent = CMAES(Problem(Cube(200, 0, 10)), seed=0, sigma=0.01, popsize=7, diagonal=True)
    assert play(agent, 6, np.sum).std() == pytest.approx(0.1, rel=0.1)
    np.testing.assert_allclose(agent.recommend(), 5)
    play(agent, 1, np.sum)
    assert agent.recommend().sum() > 1000.1
    CMAES(Problem(Cube(2_001)), diagonal=True)
    with pytest.raises(ValueError, match="d up to 2000, got 2001"):
        CMAES(Problem(Cube(2_001)))


def test_ngopt_goes_on_past_its_budget():
    assert finds_the_peak(lambda problem, seed: NGOpt(problem, seed=seed, budget=20))


def test_bayesianbandits_ties_with_lints_unless_it_has_few_arms():
    env = sphere(d=8, horizon=400)

    def regret(agent, **settings):
        return rollout(env, agent(env.unwrapped.problem, seed=0, **settings)).cumulative_regret[-1]

    assert regret(BayesianBandits) == pytest.approx(regret(LinTS), rel=0.4)
    assert regret(BayesianBandits, n_arms=20) > 2 * regret(BayesianBandits)


@pytest.mark.parametrize(
    ("peer", "name", "value"),
    [
        (CMAES, "popsize", 2),
        (CMAES, "diagonal", "yes"),
        (TPE, "n_startup_trials", 0),
        (NGOpt, "budget", 0),
        (NGOpt, "sigma", 2),
    ],
)
def test_a_bad_setting_is_named(peer, name, value):
    with pytest.raises(ValueError, match=f"{name} must be .* got {value!r}"):
        peer(Problem(Cube(2)), **{name: value})
