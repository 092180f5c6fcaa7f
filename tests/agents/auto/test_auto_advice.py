"""What Auto promises of `recommend`, `gain` and `confirm`, where that is hard to keep."""

from functools import cache

import numpy as np
import pytest
from helpers import allowed_misses, ask_and_tell

from figures.advice import SYSTEMS, NoisySystem, searched, verdicts
from hdbandit_agents import Auto
from hdbandit_gym import Problem
from hdbandit_gym.action_sets import Cube, Sphere

pytestmark = pytest.mark.slow  # Each test repeats whole runs or simulations.


@cache
def outcomes(words, runs):
    system = next(system for name, system in SYSTEMS.items() if words in name)
    return np.array([searched(system, seed) for seed in range(runs)]).T


@pytest.mark.parametrize(
    ("words", "runs", "least_advice", "least_earned"),
    [
        ("drift", 60, 0, 0),
        ("pay 100", 60, 1, 1),
        ("A bowl", 60, 0.4, 0),
        ("one knob", 40, 2.24, 1.5),  # The most is 2.25.
        ("peak", 60, -0.15, -0.5),
        ("Clicks", 12, 0.01, 0.005),
    ],
)
def test_the_advice_is_good_and_its_interval_holds(words, runs, least_advice, least_earned):
    advice, earned, covered = outcomes(words, runs)
    assert runs - covered.sum() <= allowed_misses(runs)
    assert advice.mean() >= least_advice
    assert earned.mean() >= least_earned
    if words == "Clicks":
        assert earned.min() > -0.005


def test_the_advice_avoids_rare_outages_and_its_interval_holds():
    advice, _, covered = outcomes("outage", 60)
    assert 60 - covered.sum() <= allowed_misses(60)
    assert advice.mean() >= -0.3  # A round's standard deviation is up to 10 there.


@pytest.mark.xfail(strict=True, reason="Scores count how often an outage comes, and not its cost.")
def test_the_search_loses_little_to_rare_outages():
    _, earned, _ = outcomes("outage", 60)
    assert earned.mean() >= -1.2


def test_a_test_under_drift_may_be_watched():
    assert sum(verdicts(0, seed) != {"undecided"} for seed in range(100)) <= allowed_misses(100)
    assert sum("better" in verdicts(0.5, seed) for seed in range(20)) >= 16
    assert sum("worse" in verdicts(-0.5, seed) for seed in range(20)) >= 16


def test_confirming_plays_two_settings_in_random_order_and_then_the_search_goes_on():
    rng, agent = np.random.default_rng(0), Auto(Problem(Cube(4)), seed=0)

    def system(x):
        return x[0] + 0.1 * rng.normal()

    ask_and_tell(agent, system, 150)
    advice = agent.recommend()
    agent.confirm()
    assert agent.gain().verdict == "undecided"
    actions = ask_and_tell(agent, system, 200)
    is_advice = (actions == advice).all(axis=1)
    assert (actions[~is_advice] == agent.problem.start).all()
    assert is_advice.sum() == 100
    assert 35 < is_advice[::2].sum() < 65
    assert (agent.recommend() == advice).all()
    assert 0 < agent.gain().low < advice[0] - 0.5 < agent.gain().high
    agent.confirm(False)
    assert len(np.unique(ask_and_tell(agent, system, 20), axis=0)) > 10


def test_a_specialist_cannot_confirm():
    with pytest.raises(ValueError, match="offers no confirm"):
        Auto(Problem(Sphere(3), structure="linear", noise_std=1.0)).confirm()


@pytest.mark.parametrize("d", [1, 5, 40])
def test_a_default_that_is_the_optimum_stays_the_advice(d):
    losses = []
    for seed in range(20):
        rng, agent = np.random.default_rng(seed), Auto(Problem(Cube(d)), seed=seed)
        ask_and_tell(agent, lambda x, rng=rng: rng.normal() - 30 * np.abs(x - 0.5).max(), 200)
        losses.append(30 * np.abs(agent.recommend() - 0.5).max())
    assert np.mean(losses) < 0.15


def hill(x, peak=(0.8, 0.25)):
    return 1 - 3 * float(np.sum((x[:2] - peak) ** 2))


@pytest.mark.parametrize("noise", [0, 0.1])
@pytest.mark.parametrize(
    ("changed", "attainable"),
    [
        (lambda x: hill(x, (0.3, 0.6)), 0.15),
        (lambda x: hill(x[2:]), 0.4575),
        (lambda x: hill(x) + 5, 0.4575),
        (lambda x: hill(x) - 5, 0.4575),
        (lambda x: 0.5, 0),
    ],
)
def test_old_evidence_goes_when_the_system_changes(changed, attainable, noise):
    misses, gains = 0, []
    for seed in range(20):
        rng, agent = np.random.default_rng(seed), Auto(Problem(Cube(6)), seed=seed)
        for system, rounds in ((hill, 400), (changed, 150)):
            ask_and_tell(agent, lambda x, f=system, rng=rng: f(x) + noise * rng.normal(), rounds)
        gains.append(changed(agent.recommend()) - changed(agent.problem.start))
        misses += not agent.gain().low - 1e-6 <= gains[-1] <= agent.gain().high + 1e-6
    assert misses <= allowed_misses(20)
    assert np.mean(gains) >= attainable / 2


def test_a_rare_outage_is_noise_though_all_else_is_exact():
    outage = NoisySystem(
        5, 600, 0.0, lambda x: x[0], rare=-50, chance=lambda x: 0.05 * (x[0] > 0.5)
    )
    advice, _, covered = np.array([searched(outage, seed) for seed in range(40)]).T
    assert 40 - covered.sum() <= allowed_misses(40)
    assert advice.mean() > -0.3  # The best single reward lies where the mean is 2 lower.


def test_steps_grow_back_after_a_lucky_default():
    rng, agent = np.random.default_rng(0), Auto(Problem(Cube(20)), seed=0)

    def system(x):
        luck = agent.rounds < 40 and (x == 0.5).all()
        return hill(x) + 0.3 * luck + 0.1 * rng.normal()

    ask_and_tell(agent, system, 2_500)
    assert hill(agent.recommend()) > 0.95


@pytest.mark.parametrize("noise", [0, 0.05])
def test_a_rare_sale_that_no_knob_affects_is_no_gain(noise):
    shop = NoisySystem(
        5, 300, noise, lambda x: -np.sum((x - 0.5) ** 2), rare=100, chance=lambda x: 0.03
    )
    covered = [searched(shop, seed).covered for seed in range(30)]
    assert 30 - sum(covered) <= allowed_misses(30)


def play_with_failures(agent, chance, rounds, rng):
    for _ in range(rounds):
        x = agent.act()
        if rng.random() < chance(x):
            agent.skip(x)
        else:
            agent.update(x, x[0] + 0.05 * rng.normal())


def risky(x):
    return 1.2 * max(x[0] - 0.5, 0)


def test_the_advice_does_not_buy_a_little_reward_with_many_failures():
    chances = []
    for seed in range(20):
        agent = Auto(Problem(Cube(3)), seed=seed)
        play_with_failures(agent, risky, 400, np.random.default_rng([seed, 1]))
        chances.append(risky(agent.recommend()))
    assert np.mean(chances) < 0.1


@pytest.mark.parametrize(("chance", "least", "most"), [(risky, 0, 0), (lambda x: 0.1, 7, 10)])
def test_a_setting_is_better_only_if_it_fails_no_more_than_the_default(chance, least, most):
    better = 0
    for seed in range(10):
        agent = Auto(Problem(Cube(3)), seed=seed)
        agent.move_to([0.9, 0.5, 0.5])
        agent.confirm()
        play_with_failures(agent, chance, 100, np.random.default_rng([seed, 1]))
        better += agent.gain().verdict == "better"
    assert least <= better <= most


@pytest.mark.parametrize(
    "chance",
    [
        lambda x: 0.6 * max(x[0] - 0.5, 0),
        lambda x: 0.1 + max(x[0] - 0.5, 0),
        lambda x: 0.25 * (x[0] > 0.6),
        lambda x: 0.05 + 0.5 * max(x[0] - 0.5, 0) * (x[1] + 0.5),
    ],
)
def test_a_few_lucky_duels_do_not_get_a_failing_setting_recommended(chance):
    wrong = 0
    for seed in range(20):
        agent = Auto(Problem(Cube(4)), seed=seed)
        play_with_failures(agent, chance, 400, np.random.default_rng([seed, 1]))
        excess = chance(agent.recommend()) - chance(agent.problem.start)
        wrong += excess > 0.15
    assert wrong <= allowed_misses(20)


@pytest.mark.parametrize("rate", [0.1, 0.3])
def test_failures_that_strike_anywhere_do_not_hold_the_advice_back(rate):
    advised = []
    for seed in range(30):
        agent = Auto(Problem(Cube(4)), seed=seed)
        play_with_failures(agent, lambda x: rate, 400, np.random.default_rng([seed, 1]))
        advised.append(agent.recommend()[0])
    assert np.mean(advised) > 0.9


def test_a_setting_at_the_edge_of_a_failing_region_can_be_confirmed():
    for seed in range(10):
        agent, rng = Auto(Problem(Cube(3)), seed=seed), np.random.default_rng([seed, 1])
        play_with_failures(agent, lambda x: x[0] > 0.8, 300, rng)
        agent.confirm()
        play_with_failures(agent, lambda x: x[0] > 0.8, 60, rng)
        assert agent.gain().verdict == "better"
