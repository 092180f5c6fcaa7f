"""Figures and tables for a paper's main text."""

import json
import re
import shutil
import subprocess

import numpy as np
import pytest
from made_up import runs, together
from matplotlib.figure import Figure
from scipy import stats

from hdbandit_bench import (
    compare,
    curve_figure,
    leaderboard,
    load,
    load_tuning,
    profile_figure,
    run_suite,
    summarize,
    sweep_figure,
    write_report,
)

NAMES = ["alb", "cab", "lin-ts", "oful", "spsa"]


def two_tasks(names=NAMES):
    """The agents' order on the second task is the reverse of that on the first."""
    return together(
        *(
            runs(name, np.array([1, 2, 3]) + 10 * rank, args={"d": d})
            for d, order in ((1, names), (2, names[::-1]))
            for rank, name in enumerate(order, start=1)
        )
    )


def legend_of(figure):
    (legend,) = figure.legends
    names = [text.get_text().split(":")[0] for text in legend.get_texts()]
    return list(zip(names, [line.get_color() for line in legend.get_lines()], strict=True))


def test_an_agent_keeps_its_color_and_its_place_in_every_legend():
    results = two_tasks()
    figures = [curve_figure(results, task) for task in results["task"].unique()]
    figures += [sweep_figure(results), profile_figure(results)]
    assert len(legend_of(figures[0])) == 5
    assert all(legend_of(figure) == legend_of(figures[0]) for figure in figures)


def test_panels_compose_under_one_legend():
    results = two_tasks(["_mine", "$a^$", "cab"])
    figure = Figure()
    left, right = figure.subplots(1, 2)
    assert curve_figure(results, "Toy d=1 n=100", ax=left, scale="linear") is figure
    assert sweep_figure(results, ax=right) is figure
    assert (left.get_xscale(), left.get_yscale(), right.get_yscale()) == ("linear", "linear", "log")
    assert not figure.legends
    handles, labels = left.get_legend_handles_labels()
    assert labels == right.get_legend_handles_labels()[1]
    assert len(labels) == 3
    figure.legend(handles, labels)
    figure.draw_without_rendering()  # It would fail on "$a^$" as mathematics.
    for bad in {"ax": figure}, {"scale": "lin"}:
        with pytest.raises(ValueError, match=next(iter(bad))):
            curve_figure(results, "Toy d=1 n=100", **bad)


def test_bars_sit_on_their_markers_and_the_last_round_has_one():
    results = compare("HDBandit-LinearSphere-v0", ["uniform", "default", "center", "lin-ts"],
                      horizon=700, seeds=3, jobs=1)  # fmt: skip
    for figure in curve_figure(results), sweep_figure(two_tasks()):
        (axes,) = figure.axes
        for line, bars in zip(axes.lines, axes.collections, strict=True):
            places = [segment[0, 0] for segment in bars.get_segments()]
            assert places == line.get_xdata()[line.get_markevery()].tolist()
            assert places[-1] == line.get_xdata()[-1]


@pytest.mark.parametrize("count", [3, 9, 25])
def test_a_legend_takes_under_a_quarter_of_the_height(count):
    names = [f"cab,resolution={i + 2},k=2" for i in range(count)]
    for figure in (
        curve_figure(two_tasks(names), "Toy d=1 n=100"),
        sweep_figure(two_tasks(names), "d"),
    ):
        figure.draw_without_rendering()
        box = figure.legends[0].get_window_extent()
        assert box.height < figure.bbox.height / 4
        assert box.width < figure.bbox.width


def test_no_interval_of_a_count_or_a_regret_reaches_below_zero():
    lopsided = [0.1, 0.1, 9]
    results = runs("cab", lopsided, false_positives=np.repeat([0.0, 0, 3], 4))
    assert summarize(results).loc[0, ["mean_low", "false_positives_low"]].tolist() == [0, 0]
    for column in "cumulative_regret", "false_positives":
        (band,) = curve_figure(results, column=column, scale="linear").axes[0].collections
        assert band.get_paths()[0].vertices[:, 1].min() == 0
    assert summarize(runs("cab", lopsided, env="FewVarsSwitching")).loc[0, "mean_low"] < 0


def test_ties_are_corrected_for_their_number():
    gaps = np.array([1, 2, 0.1, 3, 1])
    assert 0.05 / 3 < stats.ttest_1samp(gaps, 0).pvalue < 0.05
    best, close = runs("best", np.ones(5)), [runs(name, 1 + gaps) for name in "abc"]
    far = runs("far", 50 + gaps)
    assert leaderboard(together(best, close[0], far))["tied_with_best"][0] == ""
    assert leaderboard(together(best, *close, far))["tied_with_best"][0] == "a; b; c"


def test_one_setting_is_tuned_across_a_whole_sweep(tmp_path):
    each = {"name": "cab", "tune": {"resolution": [2, 4, 16]}}
    task = {"env": "HDBandit-FewVars-v0", "args": {"d": 2, "k": 1}, "horizon": [30, 300, 30_000]}
    suite = {"tasks": task, "agents": [each, each | {"tune_once": True}], "seeds": 2}
    run_suite(suite, out=tmp_path, jobs=1)
    tried = load_tuning(tmp_path)
    once = tried[tried["agent"] == "cab (tuned),once"]
    assert tried[tried["chosen"] & (tried["agent"] == "cab (tuned)")]["setting"].nunique() > 1
    best = np.log(once["mean"]).groupby(once["setting"]).mean().idxmin()
    assert once[once["chosen"]]["setting"].tolist() == [best] * 3
    played = load(tmp_path).query("agent == 'cab (tuned),once'")
    assert played["agent_args"].map(json.loads).tolist() == [json.loads(best)] * len(played)


def test_tables_have_labels_and_a_suites_latex_is_the_only_raw_text(tmp_path):
    agents = [
        {"name": "cab,resolution=2", "label": "Mine", "latex": r"$\epsilon_{0}$-greedy"},
        {"name": "center", "label": r"$\epsilon$"},
    ]
    compare("HDBandit-FewVars-v0", agents, horizon=10, seeds=2, jobs=1, out=tmp_path)
    write_report(tmp_path)
    text = (tmp_path / "summary.tex").read_text()
    labels = re.findall(r"\\label\{(.*?)\}", text)
    assert len(set(labels)) == len(labels) == text.count(r"\caption")
    assert "tab:leaderboard-mean" in labels
    assert r"{$\epsilon_{0}$-greedy}" in text
    assert r"$\epsilon_{0}$-greedy} plays with" in text
    assert r"$\epsilon$" not in text
    if shutil.which("pdflatex"):
        command = ["pdflatex", "-interaction=nonstopmode", "-halt-on-error", "summary.tex"]
        subprocess.run(command, cwd=tmp_path, check=True, capture_output=True)


def test_a_folder_whose_plans_have_no_latex_opens(tmp_path):
    compare("HDBandit-FewVars-v0", ["center"], horizon=10, seeds=2, jobs=1, out=tmp_path)
    (file,) = (path for path in tmp_path.rglob("*.json") if "latex" in path.read_text())
    plan = json.loads(file.read_text())
    del plan["columns"]["latex"]
    file.write_text(json.dumps(plan))
    assert set(load(tmp_path)["latex"]) == {""}


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"latex": "$x"}, "latex.*in pairs"),
        ({"latex": "\\textbf{x"}, "latex.*in pairs"),
        ({"latex": "ε"}, "latex.*ASCII"),
        ({"latex": "x", "sweep": {"resolution": [2, 3]}}, "latex names one agent"),
        ({"tune_once": True}, "tune_once needs tune"),
    ],
)
def test_a_bad_key_is_refused(keys, message):
    with pytest.raises(ValueError, match=message):
        compare("HDBandit-FewVars-v0", [{"name": "cab"} | keys], horizon=10, jobs=1)


def test_panels_that_share_an_axis_show_every_line():
    left, right = Figure().subplots(1, 2, sharey=True)
    left.axhline(20)
    curve_figure(runs("cab", np.array([1.0, 2, 3])), ax=left)
    curve_figure(runs("cab", np.array([1000.0, 2000, 3000])), ax=right)
    bottom, top = left.get_ylim()
    assert bottom < 2
    assert top > 2000
    assert left.get_xscale() == left.get_yscale() == "log"


def test_an_agent_with_no_regret_stays_in_view():
    results = together(runs("cab", np.array([1.0, 2, 3])), runs("default", np.zeros(3)))
    (axes,) = curve_figure(results).axes
    assert axes.get_ylim()[0] <= 0


def test_an_agent_has_one_style_in_panels_from_other_results():
    regrets = np.array([1.0, 2, 3])
    left, right = Figure().subplots(1, 2)
    curve_figure(runs("lab:Mine", regrets), ax=left)
    curve_figure(together(runs("lab:Ablation", regrets), runs("lab:Mine", regrets)), ax=right)
    mine, ablation, mine_again = [
        (line.get_color(), line.get_marker()) for line in (*left.lines, *right.lines)
    ]
    assert mine == mine_again != ablation


def test_a_sweeps_ticks_do_not_run_into_each_other():
    results = together(*(runs("cab", np.array([1.0, 2]), args={"d": d}) for d in (5, 10, 1000)))
    assert sweep_figure(results).axes[0].get_xticks().tolist() == [5, 10, 1000]
    assert 5 not in sweep_figure(results, scale="linear").axes[0].get_xticks()
