import tracemalloc

import numpy as np
import pytest
from made_up import runs, together
from scipy import stats

from hdbandit_bench import (
    bbob_summary,
    leaderboard,
    paired_differences,
    performance_profiles,
    regret_ratios,
    scores,
    summarize,
    sweep_exponents,
)

LEVELS = np.random.default_rng(0).uniform(1, 3, 40)


def triple(row, name):
    return [row[name], row[f"{name}_low"], row[f"{name}_high"]]


def test_means_slopes_and_paired_differences():
    results = together(
        runs("a", LEVELS, power=0.5), runs("b", LEVELS[:30] + 1, power=0.5), runs("c", -LEVELS)
    )
    summary = summarize(results).set_index("agent")
    expected = stats.ttest_1samp(LEVELS, 0).confidence_interval()
    assert triple(summary.loc["a"], "mean")[1:] == pytest.approx(expected)
    assert triple(summary.loc["a"], "slope") == pytest.approx([0.5] * 3)
    assert np.isnan(summary.loc["c", "slope"])
    gap = paired_differences(results).set_index(["agent", "other"]).loc["b", "a"]
    assert [gap["seeds"], *triple(gap, "difference")] == pytest.approx([30, 1, 1, 1])


def test_the_order_of_rows_and_repeated_rows_change_nothing():
    results = together(runs("a", LEVELS, power=0.5), runs("b", LEVELS[::-1]))
    assert summarize(together(results, results).sample(frac=1, random_state=0)).equals(
        summarize(results)
    )


def test_very_many_seeds_take_little_memory_and_get_the_right_intervals():
    finals = np.linspace(1, 3, 60_000)
    results = runs("uniform", finals).query("round >= 30")
    tracemalloc.start()
    summary, score = summarize(results).iloc[0], scores(results).iloc[0]
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 100e6
    width = 2 * 1.96 / np.sqrt(len(finals))
    assert summary["mean_high"] - summary["mean_low"] == pytest.approx(width * finals.std(), 0.1)
    assert triple(score, "score") == pytest.approx([1, 1, 1])


def test_the_score_is_a_mean_over_tasks_with_a_baseline():
    results = together(
        runs("uniform", [10] * 4, simple_regret=1.0),
        runs("default", [5] * 4, simple_regret=0.5),
        runs("a", [1, 1, 1, 9], simple_regret=0.125),
        runs("a", [5] * 4, env="Alone"),
    )

    def score(rows=results, **options):
        return scores(rows, **options).set_index(["env", "agent"]).loc["all", "a"]

    assert score()[["tasks", "score"]].tolist() == pytest.approx([1, 0.3])
    assert score(baseline="default")["score"] == pytest.approx(0.6)
    assert score(results.query("agent != 'uniform'"))["score"] == pytest.approx(0.6)
    assert score(measure="simple_regret")["score"] == 0.125
    with pytest.raises(ValueError, match="did you mean 'default'"):
        score(baseline="Default")
    with pytest.raises(ValueError, match="allowed: regret, simple_regret"):
        score(measure="reward")


@pytest.mark.parametrize(("against", "unit"), [("nothing", 0.02), ("reference", 0.01)])
def test_without_an_optimum_agents_rank_and_score_by_the_gain_over_default(against, unit):
    easy_first = np.array([0.0, 0, 100, 100])
    results = together(
        runs("default", easy_first, regret_against=against, recommended_reward=1.0),
        runs("good", easy_first - 4, regret_against=against, recommended_reward=1.5),
        runs("lucky", easy_first[:2] - 1, regret_against=against, recommended_reward=3.0),
    )
    summary = summarize(results)
    assert summary["agent"].tolist() == ["good", "lucky", "default"]
    assert triple(summary.iloc[0], "gain") == pytest.approx([4 * unit] * 3)
    for measure, expected in (("regret", [0, 0.75, 1]), ("simple_regret", [0.75, 0, 1])):
        table = scores(results, measure).query("env == 'all'").set_index("agent")
        assert table.loc[["good", "lucky", "default"], "score"].tolist() == pytest.approx(expected)
    assert scores(results.query("agent != 'default'")).empty


def test_a_task_where_nobody_beats_default_still_scores():
    losses = {"default": 0, "a": 1, "b": 3}
    results = together(*(runs(a, [x, x], regret_against="nothing") for a, x in losses.items()))
    assert scores(results).query("env == 'all'")["score"].tolist() == pytest.approx([1, 1.5, 2.5])


def test_ratios_are_geometric_means_paired_by_seed():
    results = together(
        *(
            runs(agent, factor * LEVELS, args={"d": d})
            for d, ratio in ((1, 0.5), (2, 0.125))
            for agent, factor in (("a", ratio), ("b", 1))
        ),
        runs("a", LEVELS, env="Alone"),
    )
    row = regret_ratios(results, over="b").iloc[0]
    assert [row["tasks"], *triple(row, "ratio")] == pytest.approx([2, 0.25, 0.25, 0.25])
    noisy = regret_ratios(together(runs("a", LEVELS), runs("default", [1] * 40)))
    assert triple(noisy.iloc[1], "ratio") == pytest.approx(
        triple(summarize(runs("a", LEVELS)).iloc[0], "mean"), rel=0.01
    )
    perfect = regret_ratios(together(runs("a", [0, 0]), runs("default", [1, 2])))
    assert perfect["ratio"].tolist() == pytest.approx([1e-4, 1])


def test_bbob_is_summed_up_by_shape_and_group():
    results = together(
        *(
            runs(agent, [regret] * 2, "BBOB", {"function": function, "k": k})
            for k in (3, 20)
            for function in range(1, 25)
            for agent, regret in (("default", 1), ("a", k * function))
        )
    )
    table = bbob_summary(results).query("agent == 'a'")
    assert table["functions"].tolist() == [24, 5, 4, 5, 5, 5] * 2
    groups = np.split(np.arange(1, 25), [5, 9, 14, 19])
    means = [stats.gmean(functions) for functions in [np.arange(1, 25), *groups]]
    assert table["ratio"].tolist() == pytest.approx(np.outer([3, 20], means).ravel())


def test_a_profile_counts_the_tasks_within_a_factor_of_the_best():
    regrets = {"a": [1, 1, 8], "b": [2, 4, 1]}
    results = together(
        *(runs(a, [x, x], args={"d": d}) for a, own in regrets.items() for d, x in enumerate(own))
    )
    profiles = performance_profiles(results).query("agent == 'b'")
    shares = np.interp([1, 1.5, 3, 5], profiles["factor"], profiles["share"])
    assert shares == pytest.approx([1 / 3, 1 / 3, 2 / 3, 1])


def test_sweeps_are_found_and_fitted():
    bound = {"theorem_exponents": '{"d": 1.0}'}
    results = together(
        *(
            runs("a", LEVELS * d**0.8 * n**0.5, args={"d": d, "reward": "x"}, horizon=n, **bound)
            for d in (5, 20, 100)
            for n in (100, 1000)
        ),
        *(runs(f"b,step={step}", LEVELS / max(step, 0.1), "Other") for step in (0, 1, 2, 10)),
        runs("b (tuned)", LEVELS, "Other", settings={"step": 5}),
        *(runs("a", LEVELS, "BBOB", {"function": function}) for function in (1, 2)),
    )
    table = sweep_exponents(results)
    assert table["argument"].value_counts().to_dict() == {"horizon": 3, "d": 2, "step": 1}
    for row in table.to_dict("records"):
        expected = {"d": 0.8, "horizon": 0.5, "step": -1}[row["argument"]]
        assert triple(row, "exponent") == pytest.approx([expected] * 3)
        assert (row["theorem"] == 1) == (row["argument"] == "d")


def test_the_leaderboard_is_in_numeric_order_and_its_ties_are_a_paired_t_test():
    rng = np.random.default_rng(1)
    finals = {d: rng.normal([[10], [11]], 0.7, (2, 4)) + 5 * LEVELS[:4] for d in range(120, 0, -5)}
    results = together(
        *(
            runs(agent, own, args={"d": d, "task": "x"})
            for d, pair in finals.items()
            for agent, own in zip("ab", pair, strict=True)
        )
    )
    table = leaderboard(results)
    assert table["d"].tolist() == sorted(finals)
    assert table.columns.is_unique
    tied = [stats.ttest_rel(*finals[d]).pvalue > 0.05 for d in sorted(finals)]
    assert 0 < sum(tied) < len(tied)
    assert (table["tied_with_best"] != "").tolist() == tied
    assert table["best"].tolist() == table[["a", "b"]].idxmin(axis=1).tolist()


def test_the_median_and_the_worst_run_show_and_the_score_counts_every_run():
    erratic = [85, 86, 106, 5000, 4999, 67, 150, 466]
    results = together(
        runs("erratic", erratic), runs("steady", [900] * 8), runs("uniform", [5000] * 8)
    )
    row = summarize(results).set_index("agent").loc["erratic"]
    assert (row["median"], row["worst"]) == (128, 5000)
    assert scores(results).query("env == 'all'")["agent"].tolist() == [
        "steady",
        "erratic",
        "uniform",
    ]
    assert summarize(runs("a", [1, 3], regret_against="nothing"))["worst"][0] == -6


@pytest.mark.parametrize("recorded", [{"failed": 6}, {}], ids=["format 3", "older"])
def test_an_agent_that_finishes_only_the_easy_seeds_is_not_the_best(recorded):
    steady = [1, 1, *[100] * 6]
    results = together(
        runs("picky", [2, 2], **recorded),
        runs("steady", steady),
        runs("uniform", np.multiply(steady, 3)),
    )
    assert leaderboard(results)["best"][0] == summarize(results)["agent"][0] == "steady"
    assert scores(results)["agent"][0] == regret_ratios(results, "uniform")["agent"][0] == "steady"


@pytest.mark.parametrize("bad", [np.nan, np.inf, -np.inf])
def test_a_run_that_gives_no_number_has_failed(bad):
    results = together(runs("a", [1, 2, bad]), runs("uniform", [5, 6, 7]))
    summary = summarize(results)[["agent", "seeds", "failed", "mean"]]
    assert summary.to_numpy().tolist() == [["uniform", 3, 0, 6], ["a", 2, 1, 1.5]]
    assert leaderboard(results).loc[0, ["best", "failed"]].tolist() == ["uniform", "a"]
    assert scores(results)[["agent", "failed"]].iloc[1].tolist() == ["a", 1]
    assert performance_profiles(results).groupby("agent")["share"].max()["a"] == 0


def test_more_seeds_for_one_agent_do_not_decide_the_best():
    results = together(runs("a", [10, 10]), runs("b", [11, 11, 1, 1]))
    assert leaderboard(results)["best"][0] == "a"


def test_baselines_go_by_what_they_are_and_not_by_their_label():
    def labelled(label, name, finals, **columns):
        return runs(label, finals, agent_name=name, **columns)

    known = together(
        labelled("Random", "uniform", [10, 10], env="BBOB"),
        labelled("Nothing", "default", [4, 4], env="BBOB"),
        labelled("uniform", "cab", [2, 2], env="BBOB"),
    )
    assert scores(known).query("env == 'all'")["score"].tolist() == pytest.approx([0.2, 0.4, 1])
    for table in (regret_ratios(known), regret_ratios(known, "Nothing"), bbob_summary(known)[:3]):
        assert table["ratio"].tolist() == pytest.approx([0.5, 1, 2.5])
    unknown = {"regret_against": "nothing"}
    gains = together(
        labelled("Nothing", "default", [50], **unknown), labelled("default", "cab", [0], **unknown)
    )
    assert summarize(gains)["gain"].tolist() == [1, 0]


def test_a_label_may_be_the_name_of_a_column():
    table = leaderboard(together(runs("best", [2], args={"d": 1}), runs("d", [1], args={"d": 1})))
    assert table.columns.is_unique
    assert table.loc[0, ["best", "best (agent)", "d"]].tolist() == ["d", 2, 1]
