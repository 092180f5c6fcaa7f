import numpy as np
import pandas as pd
import pytest
from scipy import stats

from hdbandit_bench import load, paired_differences, scores, summarize, write_report
from hdbandit_bench.report.plots import styles
from hdbandit_bench.runs.store import RunId, Store

ROUNDS = np.array([1, 10, 30, 100])


def folder_of(path, curves, **shared):
    """`curves` maps (task, agent) to the regret of each seed at ROUNDS."""
    store = Store(path)
    store.runs.mkdir(exist_ok=True)
    for i, ((task, agent), runs) in enumerate(curves.items()):
        for seed, regret in enumerate(runs):
            columns = {
                **dict.fromkeys(("env", "env_args", "hide", "agent_args"), "x"),
                "task": task,
                "agent": agent,
                "agent_name": agent,
                "seed": seed,
                "horizon": 100,
                "round": ROUNDS,
                "cumulative_regret": regret,
                "cumulative_reward": 2 * regret,
                "regret_against": "optimum",
                "compiled": True,
                "seconds_per_round": 1e-6,
                "versions": "{}",
            }
            store.save(RunId(str(i), seed, "0"), columns | shared)
    return path


def test_means_slopes_and_paired_differences(tmp_path):
    levels = np.random.default_rng(0).uniform(1, 3, 40)
    curves = {
        ("t", "a"): np.outer(levels, ROUNDS**0.5),
        ("t", "b"): np.outer(levels + 0.1, ROUNDS**0.5),
        ("t", "c"): np.outer(-levels, ROUNDS),
    }
    results = load(folder_of(tmp_path, curves))
    summary = summarize(results).set_index("agent")
    expected = stats.bootstrap(
        (10 * levels,), np.mean, method="percentile", random_state=0
    ).confidence_interval
    assert summary.loc["a", ["mean_low", "mean_high"]].tolist() == pytest.approx(expected, rel=0.01)
    assert summary.loc["a", ["slope_low", "slope", "slope_high"]].tolist() == pytest.approx(
        [0.5] * 3
    )
    assert np.isnan(summary.loc["c", "slope"])
    gap = paired_differences(results).set_index(["agent", "other"]).loc["b", "a"]
    assert gap[["difference_low", "difference_high"]].tolist() == pytest.approx([1, 1])


def test_the_score_is_an_interquartile_mean_over_tasks_with_uniform(tmp_path):
    curves = {
        ("t", "uniform"): np.outer([10] * 4, ROUNDS),
        ("t", "a"): np.outer([1, 2, 4, 1000], ROUNDS),
        ("alone", "a"): np.outer([5] * 4, ROUNDS),
    }
    table = scores(load(folder_of(tmp_path, curves))).set_index(["env", "agent"])
    assert table.loc[("all", "a"), ["tasks", "score"]].tolist() == pytest.approx([1, 0.3])


@pytest.mark.parametrize(("against", "best"), [("nothing", "a"), ("reference", "uniform")])
def test_without_a_known_optimum_there_is_no_score(tmp_path, against, best):
    curves = {("t", "uniform"): np.outer([1], ROUNDS), ("t", "a"): np.outer([2], ROUNDS)}
    results = load(folder_of(tmp_path, curves, regret_against=against))
    assert scores(results).empty
    assert summarize(results)["agent"][0] == best
    assert np.isnan(summarize(results)["mean_low"]).all()  # One seed gives no interval.
    assert write_report(tmp_path).exists()


def test_names_stay_text_in_every_format(tmp_path):
    name, task = r"=cmd|<script>$\bad{&_%$", "../<b>$^$"
    page = write_report(
        folder_of(
            tmp_path,
            {(task, name): np.outer([1, 2], ROUNDS), (task, "uniform"): np.outer([3, 4], ROUNDS)},
        )
    ).read_text()
    assert "<script>" not in page
    assert "<b>" not in page
    assert "&lt;script&gt;" in page
    assert page.count('src="data:image/png') == page.count("src=") == 1
    assert pd.read_csv(tmp_path / "summary.csv")["agent"][0] == "'" + name
    assert r"\$\textbackslash{}bad\{\&\_\%\$" in (tmp_path / "summary.tex").read_text()
    assert sorted(path.suffix for path in (tmp_path / "figures").iterdir()) == [".pdf", ".png"]


def test_an_agent_keeps_its_style_whoever_else_plays():
    def looks(*labels):
        return styles(
            pd.DataFrame({"agent": labels, "agent_name": [label.split(",")[0] for label in labels]})
        )

    crowd = looks("cab", "cab,k=3", "spsa", "mine:A", "mine:B")
    assert crowd["cab"] == looks("cab")["cab"]
    assert len({str(style) for style in crowd.values()}) == 5
