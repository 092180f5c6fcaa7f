import math

import numpy as np
import pytest
from helpers import allowed_misses
from scipy.stats import ttest_1samp

from hdbandit_agents import Auto
from hdbandit_agents.auto.search.history import History
from hdbandit_agents.auto.search.layout import Row
from hdbandit_agents.auto.search.scores import Warp
from hdbandit_agents.auto.search.statistics import Gain, Moments, interval
from hdbandit_gym import Problem
from hdbandit_gym.action_sets import Cube


def shares(points, rewards):
    agent = Auto(Problem(Cube(points.shape[1])))
    agent.update_batch(points, rewards)
    return agent.importance()


def moments(values, weights=None):
    result = Moments()
    for value, weight in zip(values, weights or [1] * len(values), strict=True):
        result.add(value, weight)
    return result


@pytest.mark.parametrize("scale", [1e-200, 1, 1e200])
def test_weighted_moments_are_numpys_at_any_scale(scale):
    values, weights = np.random.default_rng(0).normal(size=30), list(range(1, 31))
    found = moments(scale * values, weights)
    assert found.mean / scale == pytest.approx(np.average(values, weights=weights))
    assert found.std / scale == pytest.approx(np.cov(values, aweights=weights) ** 0.5)


def test_without_a_prior_the_interval_is_students():
    gaps = np.random.default_rng(0).normal(size=9)
    found = interval(moments(gaps), 0, 0, anytime=False)
    assert found[1:] == pytest.approx(ttest_1samp(gaps, 0).confidence_interval())


def test_the_confidence_sequence_holds_at_every_look_and_students_does_not():
    def ever_wrong(gaps, anytime):
        seen = Moments()
        looks = (seen.add(gap) or interval(seen, 1, 1, anytime=anytime) for gap in gaps)
        return any(look.verdict != "undecided" for look in looks)

    runs = np.random.default_rng(0).normal(size=(200, 300)).tolist()
    sequence, student = (sum(ever_wrong(run, each) for run in runs) for each in (True, False))
    assert sequence <= allowed_misses(200) < student


def test_verdicts():
    gains = Gain(2, 1, 3), Gain(-2, -3, -1), Gain(1, 0, 2), Gain(0, 0, 0)
    assert [gain.verdict for gain in gains] == ["better", "worse", "undecided", "undecided"]


def test_importance_is_the_share_of_the_variance():
    rng = np.random.default_rng(0)
    points, noise = rng.random((400, 200)), rng.normal(0, 0.05, 400)
    rewards = 2 * points[:, 150] + points[:, 3] + math.sqrt(15) * (points[:, 9] - 0.5) ** 2
    found = shares(points, rewards + noise)
    assert found[[150, 3, 9]] == pytest.approx([4 / 6, 1 / 6, 1 / 6], abs=0.05)
    assert not shares(points, noise).any()


def test_importance_takes_a_few_settings_played_again_and_again():
    points = np.random.default_rng(0).integers(0, 6, (300, 3)) / 5
    for found in (shares(points, points[:, 1] + 1e-12 * i * np.arange(300)) for i in (0, 1)):
        assert found == pytest.approx([0, 1, 0], abs=1e-3)


@pytest.mark.parametrize("scale", [1e-200, 1, 1e200])
def test_scores_rise_with_rewards_and_lead_back_to_them(scale):
    rewards = scale * np.sort(np.random.default_rng(0).standard_t(2, 64))
    warp = Warp(rewards, np.zeros(64), spreads=1.3)
    scores = warp.scores(rewards, np.zeros(64))
    assert (np.diff(scores) > 0).all()
    assert [warp.reward(score) / scale for score in scores] == pytest.approx(
        rewards / scale, abs=1e-4
    )
    failure, violation = warp.scores(np.full(2, math.nan), np.array([0.0, 1.0]))
    assert violation < failure < scores[0]


def test_a_full_history_keeps_the_latest_rows_and_those_that_told_most():
    history = History(1)
    for number in range(10_000):
        history.add(Row(number, np.zeros(1), 0.0), is_default=False)
        if number == 5:
            history.rows["ticket"][-1] = 0
        history.make_room()
    assert len(history.rows) <= 4_096
    assert {5, *range(8_000, 10_000)} <= set(history.rows["number"])
