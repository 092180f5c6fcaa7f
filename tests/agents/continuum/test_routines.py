"""Each routine against a naive transcription of its formula, and against its regret bound."""

import numpy as np
import pytest
from scipy import stats
from scipy.optimize import brentq

from hdbandit_agents.continuum.routines.exp3 import Exp3
from hdbandit_agents.continuum.routines.moss import MOSS
from hdbandit_agents.continuum.routines.tsallis import TsallisINF
from hdbandit_agents.continuum.routines.ucb1 import UCB1
from hdbandit_gym.kernels import kernel
from hdbandit_gym.kernels.streams import Stream


def stream(seed=0):
    return Stream.drawn_from(np.random.default_rng(seed))


@pytest.mark.parametrize("n_arms", [1, 5, 16])
@pytest.mark.parametrize("name", ["ucb1", "moss"])
def test_index_policies(name, n_arms):
    rng, pulls, totals = np.random.default_rng(0), np.zeros(n_arms), np.zeros(n_arms)
    routine = UCB1.start(n_arms, 0.7) if name == "ucb1" else MOSS.start(n_arms, 500, 0.7)
    for t in range(500):
        arm = t
        if t >= n_arms:
            level = (
                2 * np.log(t) if name == "ucb1" else np.maximum(np.log(500 / (n_arms * pulls)), 0)
            )
            arm = np.argmax(totals / pulls + 0.7 * np.sqrt(level / pulls))
        assert routine.choose() == arm
        reward = arm / n_arms + rng.normal()
        routine.observe(arm, reward)
        pulls[arm], totals[arm] = pulls[arm] + 1, totals[arm] + reward


@pytest.mark.parametrize(
    ("n_arms", "scale", "pay"),
    [
        (300, 1.0, lambda mean, rng: mean + 0.1 * rng.normal()),
        (77, 0.3, lambda mean, rng: float(rng.random() < mean)),
        (40, 1.0, lambda mean, rng: round(mean, 1)),
        (40, 0.0, lambda mean, rng: mean + rng.normal()),
        (40, 1e300, lambda mean, rng: 1e300 * (mean - rng.random())),
    ],
    ids=["gaussian", "clicks", "ties", "greedy", "huge"],
)
def test_the_tournament_of_ucb1_picks_what_a_scan_would(n_arms, scale, pay):
    rng, routine = np.random.default_rng(0), UCB1.start(n_arms, scale)
    truth, pulls, means = rng.random(n_arms), np.zeros(n_arms), np.zeros(n_arms)
    for t in range(8000):
        arm = routine.choose()
        if t < n_arms:
            assert arm == t
        else:
            indices = means + scale * np.sqrt(2 * np.log(t) / pulls)
            assert indices[arm] >= indices.max() - 1e-15 * abs(indices.max())
        routine.observe(arm, reward := pay(truth[arm], rng))
        pulls[arm] += 1
        means[arm] += (reward - means[arm]) / pulls[arm]


@pytest.mark.parametrize("n_arms", [1, 3, 70])
@pytest.mark.parametrize("share", [0.0, 0.01, 0.5])
def test_exp3_and_exp3s(n_arms, share):
    routine = Exp3.start(n_arms, 0.3, share, stream())
    weights = np.ones(n_arms)
    rng = np.random.default_rng(0)
    for t in range(3000):
        p = 0.7 * weights / weights.sum() + 0.3 / n_arms
        arm = routine.choose()
        assert routine.probability(arm) == pytest.approx(p[arm], rel=1e-9)
        reward = rng.random() * (arm % 2 == t // 1500)
        routine.observe(arm, reward)
        common = np.e * share / n_arms * weights.sum()
        weights[arm] *= np.exp(0.3 * reward / p[arm] / n_arms)
        weights = (weights + common) / weights.sum()
    if n_arms > 1:
        counts = np.bincount([routine.choose() for _ in range(20_000)], minlength=n_arms)
        assert (
            stats.chisquare(counts, 20_000 * (0.7 * weights / weights.sum() + 0.3 / n_arms)).pvalue
            > 0.001
        )


def test_exp3s_is_tuned_as_in_the_paper():
    assert Exp3.against_best_arm(10, 10**4, stream()).gamma == pytest.approx(0.036607, rel=1e-4)
    assert Exp3.against_switches(10, 10**4, 5, stream())[:2] == pytest.approx(
        (0.187305, 1e-4), rel=1e-4
    )
    assert Exp3.against_switches(10, 10**4, None, stream()).gamma == pytest.approx(
        0.107298, rel=1e-4
    )


@pytest.mark.parametrize("n_arms", [1, 6, 300])
@pytest.mark.parametrize("best", [0.01, 1.0])
def test_tsallis_inf(n_arms, best):
    routine, losses = TsallisINF.start(n_arms, stream()), np.zeros(n_arms)
    for t in range(1, 3001):
        x = brentq(lambda x, t=t: np.sum(t / (losses - x) ** 2) - 1, -1e4, losses.min() - 1e-9)
        p = t / (losses - x) ** 2
        if t % 1000 == 0 and n_arms > 1:
            assert stats.chisquare(draws(routine, np.zeros(n_arms), 10**6), 10**6 * p).pvalue > 1e-3
        arm = routine.choose()
        assert routine.probability(arm) == pytest.approx(p[arm], rel=1e-9)
        reward = best * (arm == t // 1500)
        losses[arm] += (1 - reward) / routine.probability(arm)
        routine.observe(arm, reward)


@kernel
def _count_draws(routine, counts, rounds):
    for _ in range(rounds):
        counts[routine.choose()] += 1


def draws(routine, counts, rounds):
    _count_draws(routine, counts, rounds)
    return counts


@kernel
def earnings(routine, rounds, stretches):
    """In stretch s, arm s pays 0.9 and the others 0.4."""
    total = 0.0
    for t in range(rounds):
        arm = routine.choose()
        reward = 0.9 if arm == t * stretches // rounds else 0.4
        routine.observe(arm, reward)
        total += reward
    return total


@pytest.mark.slow
def test_regret_bounds_hold_and_nothing_overflows_in_ten_million_rounds():
    k, n = 4, 10**7
    cases = [
        (Exp3.against_best_arm(k, n, stream()), 1, 2.63 * np.sqrt(n * k * np.log(k))),
        (
            Exp3.against_switches(k, n, 3, stream()),
            3,
            2.63 * np.sqrt(k * n * (3 * np.log(k * n) + np.e)),
        ),
        (
            Exp3.against_switches(k, n, None, stream()),
            3,
            3 * np.sqrt(k * n * np.log(k * n)) + 2 * np.e * np.sqrt(k * n / np.log(k * n)),
        ),
        (TsallisINF.start(k, stream()), 1, 4 * np.sqrt(k * n) + 1),
    ]
    for routine, stretches, bound in cases:
        assert 0 < 0.9 * n - earnings(routine, n, stretches) < bound


def test_an_arm_far_behind_comes_back():
    routine = Exp3.start(2, 0.5, 0.0, stream())
    for winner, rounds in ((0, 4000), (1, 5000)):  # The gap reaches e^1000.
        for _ in range(rounds):
            arm = routine.choose()
            routine.observe(arm, float(arm == winner))
    assert routine.probability(1) == pytest.approx(0.75)
