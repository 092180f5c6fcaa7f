"""Intervals cover the truth, in simulation, and say nothing where they cannot know."""

import numpy as np
import pytest
from made_up import runs, together

from hdbandit_bench import regret_ratios, scores, summarize, sweep_exponents
from hdbandit_bench.report.intervals import exponent_of, mean_of, paired, ratio_of

pytestmark = pytest.mark.slow  # Each test repeats whole runs or simulations.
X = np.array([1, 4, 16, 64])
STATISTICS = {
    "mean": (10, lambda normal: mean_of(normal(10, 5))),
    "ratio": (0.5, lambda normal: ratio_of(paired(normal(10, 3), normal(20, 5)))),
    "ratio on 24 tasks": (
        0.5,
        lambda normal: ratio_of(*(paired(normal(10, 4), normal(20, 0)) for _ in range(24))),
    ),
    "exponent": (
        0.5,
        lambda normal: exponent_of(X, np.column_stack([normal(x**0.5, x**0.5 / 4) for x in X])),
    ),
}


def coverage(truth, estimate, seeds, repeats):
    rng = np.random.default_rng(seeds)
    _, low, high = np.transpose(
        [estimate(lambda *law: rng.normal(*law, seeds)) for _ in range(repeats)]
    )
    return np.mean((low <= truth) & (truth <= high))


@pytest.mark.parametrize("seeds", [3, 5, 10])
@pytest.mark.parametrize("name", STATISTICS)
def test_intervals_cover_the_truth_and_no_more(name, seeds):
    assert 0.93 <= coverage(*STATISTICS[name], seeds, 1_000) <= 0.99


@pytest.mark.parametrize(("against", "truth"), [("optimum", 0.8), ("nothing", 0.75)])
def test_a_score_covers_the_truth_at_three_seeds(against, truth):
    def score(normal):
        means = {"a": 16, "b": 4, "default": 20}
        results = together(
            *(runs(at, normal(mean, 3), regret_against=against) for at, mean in means.items())
        )
        return (
            scores(results)
            .set_index("agent")
            .loc["a", ["score", "score_low", "score_high"]]
            .iloc[0]
        )

    assert coverage(truth, score, 3, 200) >= 0.92


def test_one_seed_gives_no_interval():
    results = together(
        *(runs(at, [d * x], args={"d": d}) for d in (1, 2) for at, x in (("a", 1), ("default", 2))),
        runs("a", [1, 2, 3], env="Other"),
        runs("default", [2, 3, 5], env="Other"),
    )
    lows = (
        summarize(results).query("seeds == 1")["mean_low"],
        scores(results).query("env == 'all'")["score_low"],
        regret_ratios(results)["ratio_low"],
        sweep_exponents(results)["exponent_low"],
    )
    assert [(len(low), low.count()) for low in lows] == [(4, 0), (2, 0), (2, 0), (2, 0)]
