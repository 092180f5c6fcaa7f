"""Auto with contexts, on small problems that a fixed rule gets wrong."""

import numpy as np
import pytest

from hdbandit_agents import Auto
from hdbandit_gym import Problem
from hdbandit_gym.action_sets import Arms

pytestmark = pytest.mark.slow


def clicks(n_arms, context_shape):
    return Problem(Arms(n_arms), context_shape=context_shape, reward_range=(0, 1))


def play(agent, context_of, rates_of, rounds, rng):
    """Return each round's regret. A click comes with the chance that `rates_of` gives."""
    regrets = np.zeros(rounds)
    for t in range(rounds):
        context = context_of(rng)
        rates = np.asarray(rates_of(context))
        arm = agent.act(context)
        agent.update(arm, float(rng.random() < rates[arm]))
        regrets[t] = rates.max() - rates[arm]
    return regrets


def runs(problem, count):
    return [(Auto(problem, seed=seed), np.random.default_rng([seed, 1])) for seed in range(count)]


def segment_and_id(rng):
    return np.hstack([np.tile(np.eye(3)[rng.integers(3)], (3, 1)), np.eye(3)])


def test_two_arms_whose_rows_are_their_ids_are_told_apart():
    for agent, rng in runs(clicks(2, (2, 2)), 30):
        regrets = play(agent, lambda rng: np.eye(2), lambda x: [0.3, 0.6], 1000, rng)
        assert regrets[-300:].mean() < 0.05


def test_items_are_told_apart_when_their_order_changes():
    rates = np.array([0.2, 0.2, 0.3, 0.5])
    for agent, rng in runs(clicks(4, (4, 4)), 10):
        regrets = play(agent, lambda rng: rng.permutation(np.eye(4)), rates.__rmatmul__, 2000, rng)
        assert regrets[-500:].mean() < 0.04


def test_a_rare_click_is_found_where_the_context_says_nothing():
    for agent, rng in runs(clicks(3, (4,)), 6):
        regrets = play(agent, lambda rng: rng.random(4), lambda x: [0.02, 0.06, 0.02], 5000, rng)
        assert regrets[-1000:].mean() < 0.015


@pytest.mark.parametrize(("lowest", "highest", "rounds"), [(0, 1, 300), (0.2, 0.5, 3000)])
def test_it_learns_which_arm_goes_with_which_segment(lowest, highest, rounds):
    def rates(rows):
        return lowest + (highest - lowest) * rows[0, :3]

    for agent, rng in runs(clicks(3, (3, 6)), 10):
        regrets = play(agent, segment_and_id, rates, rounds, rng)
        assert np.mean(regrets[-rounds // 3 :] == 0) > 0.9


def test_it_learns_a_pattern_of_clicks_that_no_line_fits():
    def rates(x):
        return [0.2, 0.6] if (x[0] > 0.5) == (x[1] > 0.5) else [0.6, 0.2]

    for agent, rng in runs(clicks(2, (4,)), 3):
        regrets = play(agent, lambda rng: rng.random(4), rates, 5000, rng)
        assert np.mean(regrets[-1000:] == 0) > 0.8
        assert max(agent.weights, key=agent.weights.get) == "smooth"


@pytest.mark.parametrize(("d", "rows_each"), [(1, 3), (5, 3), (5, 1), (5, 10)])
def test_a_log_that_hardly_shows_the_other_arms_leaves_the_default_recommended(d, rows_each):
    rates = np.array([0.3] + [0.1] * 9)
    earned = []
    for agent, rng in runs(clicks(10, (d,)), 20):
        arms = rng.permutation(np.repeat(range(10), [1000] + [rows_each] * 9))
        clicked = rng.random(len(arms)) < rates[arms]
        agent.update_batch(arms, clicked, contexts=rng.random((len(arms), d)))
        earned += [rates[agent.recommend(x)] for x in rng.random((30, d))]
    assert np.mean(earned) > 0.28


def warm_start(agent, context_of, rates_of, rows, rng):
    contexts = np.array([context_of(rng) for _ in range(rows)])
    arms = rng.integers(agent.problem.n_arms, size=rows)
    rates = np.array([rates_of(x)[arm] for x, arm in zip(contexts, arms, strict=True)])
    agent.update_batch(arms, rng.random(rows) < rates, contexts=contexts)


@pytest.mark.parametrize("has_ids", [False, True])
def test_it_leaves_an_arm_whose_clicks_have_fallen(has_ids):
    def context_of(rng):
        return np.eye(2) if has_ids else rng.random(3)

    for agent, rng in runs(clicks(2, (2, 2) if has_ids else (3,)), 3):
        warm_start(agent, context_of, lambda x: [0.10, 0.05], 30_000, rng)
        regrets = play(agent, context_of, lambda x: [0.02, 0.05], 5000, rng)
        assert np.mean(regrets[-1000:] == 0) > 0.7


def test_it_follows_two_segments_that_swap_their_tastes():
    def context_of(rng):
        return rng.random(3)

    def rates(x):
        return [0.5, 0.2] if x[0] > 0.5 else [0.2, 0.5]

    for agent, rng in runs(clicks(2, (3,)), 3):
        warm_start(agent, context_of, rates, 10_000, rng)
        regrets = play(agent, context_of, lambda x: rates(x)[::-1], 2000, rng)
        assert np.mean(regrets[-500:] == 0) > 0.8


@pytest.mark.parametrize("nonzero", [3, 60])
def test_it_finds_out_whether_theta_is_sparse_and_follows_a_new_one(nonzero):
    agent = Auto(Problem(Arms(5), context_shape=(5, 60)), seed=0)
    rng = np.random.default_rng(1)
    for _ in range(2):
        theta = rng.permutation(np.arange(60) < nonzero) * rng.choice([-1, 1], 60)
        regrets = []
        for rows in rng.normal(size=(1000, 5, 60)):
            arm = agent.act(rows)
            agent.update(arm, rows[arm] @ theta + 0.5 * rng.normal())
            regrets.append(max(rows @ theta) - rows[arm] @ theta)
        assert np.mean(regrets[-200:]) < 0.01 * np.linalg.norm(theta)
        np.testing.assert_allclose(agent.theta_hat, theta, atol=0.25)
        assert agent.active.tolist() == np.flatnonzero(theta).tolist()


def test_a_steady_stream_of_rare_clicks_is_not_taken_for_a_change():
    agent, rng = runs(clicks(2, (2,)), 1)[0]
    warm_start(agent, lambda rng: rng.random(2), lambda x: [0.01, 0.02], 40_000, rng)
    assert agent._ensemble.sparse.moments.n.sum() == 40_000
    np.testing.assert_allclose(agent.predict([0.5, 0.5]), [0.01, 0.02], atol=0.004)


def test_a_season_that_moves_all_arms_alike_is_not_taken_for_a_change():
    for agent, rng in runs(Problem(Arms(2), context_shape=(3,)), 3):
        regrets = []
        for t, x in enumerate(rng.random((8000, 3))):
            means = np.array([x[0], 0.5]) + 0.5 * np.sin(t / 100)
            arm = agent.act(x)
            agent.update(arm, means[arm] + 0.2 * rng.normal())
            regrets.append(means.max() - means[arm])
        assert np.mean(regrets[-2000:]) < 0.01  # At random it is 0.125.


def test_it_hardly_explores_where_the_leader_nearly_always_pays():
    regrets = [
        play(agent, lambda rng: rng.random(5), lambda x: [0.99, 0.01], 1500, rng).sum()
        for agent, rng in runs(clicks(2, (5,)), 10)
    ]
    assert np.mean(regrets) < 6


@pytest.mark.parametrize(("extreme", "share"), [(100, 0.1), (-1, 0.3), (1e9, 0.03)])
def test_an_extreme_value_that_recurs_may_have_an_effect_of_its_own(extreme, share):
    ((agent, rng),) = runs(clicks(2, (3,)), 1)
    contexts = rng.random((3000, 3))
    is_extreme = rng.random(3000) < share
    contexts[:, 0] = np.where(is_extreme, extreme, 20 + rng.integers(3, size=3000))
    arms = rng.integers(2, size=3000)
    agent.update_batch(arms, arms == is_extreme, contexts=contexts)
    assert [agent.recommend([value, 0.5, 0.5]) for value in (20, 21, 22, extreme)] == [0, 0, 0, 1]
