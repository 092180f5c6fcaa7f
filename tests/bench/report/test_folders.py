"""A folder's report compares like with like, and says what is missing."""

import shutil
from pathlib import Path

import pandas as pd
import pyarrow.parquet as pq
import pytest

from hdbandit_bench import (
    compare,
    leaderboard,
    load,
    load_tuning,
    run_suite,
    scores,
    summarize,
    write_report,
)
from hdbandit_bench.report.page import Page
from hdbandit_bench.runs.store import Store

pytestmark = [
    pytest.mark.usefixtures("project", "played"),
    pytest.mark.filterwarnings("ignore:.*(failed|has changed|skipped)"),
]

ENV = """
import gymnasium as gym

class Slope(gym.Env):
    action_space, observation_space = gym.spaces.Box(0, 1), gym.spaces.Discrete(2)
    def __init__(self, instance_seed=0, d=1, nan_from=None):
        self.hard, self.nan_from, self.seed = int(instance_seed >= 2), nan_from, instance_seed
    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.t = 0
        return self.hard, {}
    def step(self, action):
        self.t += 1
        regret = 1 * (1 + 9 * self.hard) * float(action[0])
        if self.seed == 1 and self.t >= (self.nan_from or 99):
            regret = float("nan")
        return self.hard, -1.0, False, False, {"regret": regret}
"""
AGENT = """
class Fixed:
    def __init__(self, problem, level=1.0, picky=False):
        self.level, self.picky = level, picky
    def act(self, obs):
        assert not (self.picky and obs), "too hard"
        return [self.level]
    def update(self, action, reward, obs):
        pass
"""


@pytest.fixture(autouse=True)
def _lab(project, monkeypatch):
    Path("lab.py").write_text(ENV)
    Path("mine.py").write_text(AGENT)
    monkeypatch.setattr(Page, "figure", lambda *_: None)  # Saving them takes most of the time.


def play(*agents, seeds=2, env="lab:Slope", **options):
    return compare(env, agents, horizon=2, seeds=seeds, out="out", **options)


def edit(file, old, new):
    Path(file).write_text(Path(file).read_text().replace(old, new))


def report():
    return write_report("out").read_text("utf-8"), pd.read_csv("out/summary.csv")


def stored():
    return sorted(set(zip(*load("out")[["agent", "env_args"]].to_numpy().T, strict=True)))


@pytest.mark.parametrize("old_format", [False, True])
def test_runs_of_an_edited_env_are_not_ranked_beside_the_new_ones(old_format):
    play("center", {"name": "mine:Fixed", "tune": {"level": [0.1, 1]}})
    play("center", "mine:Fixed,picky=true", seeds=[2])
    play("center", env_args={"d": 2})
    for path in Path("out/runs").iterdir() if old_format else ():
        pq.write_table(pq.read_table(path).drop_columns("dependencies"), path)
    edit("lab.py", "regret = 1 *", "regret = 0.01 *")
    with pytest.warns(UserWarning, match="lab:Slope .* has changed: . stored runs move"):
        play("uniform")
    page, summary = report()
    assert summary["agent"].tolist() == ["uniform"]
    assert load("out", superseded=True)["agent"].nunique() == 2
    assert load_tuning("out").empty
    assert "incomplete" not in page


def test_a_sweep_never_mixes_two_versions_of_an_env_or_of_an_agent():
    play("center", "mine:Fixed", sweep={"d": [1, 2]})
    compare(agents=["default"], horizon=2, seeds=1, out="out")
    edit("mine.py", "[self.level]", "[self.level / 2]")
    play("mine:Fixed", env_args={"d": 2})
    assert [args for agent, args in stored() if agent == "mine:Fixed"] == ['{"d":2}']
    edit("lab.py", "regret = 1 *", "regret = 2 *")
    play("center", env_args={"d": 3})
    assert stored() == [("center", '{"d":3}'), ("default", "{}")]


def test_two_versions_of_an_agent_may_stay_under_two_labels():
    play({"name": "mine:Fixed", "label": "v1"})
    edit("mine.py", "[self.level]", "[self.level / 2]")
    play({"name": "mine:Fixed", "label": "v2"})
    assert summarize(load("out"))[["agent", "mean"]].to_numpy().tolist() == [["v2", 1], ["v1", 2]]


def test_versions_that_were_mixed_on_purpose_get_a_caution():
    play("center")
    edit("lab.py", "regret = 1 *", "regret = 2 *")
    play("uniform", reuse_changed=True)
    assert "Caution: the runs mix versions of the code of" in report()[0]


def test_failures_rank_last_until_they_are_mended():
    picky = "mine:Fixed,level=0.1,picky=true"
    results = play(picky, "center", "uniform", seeds=8)
    for rows in (results, load("out")):
        assert summarize(rows)[["agent", "seeds", "failed"]].iloc[-1].tolist() == [picky, 2, 6]
        assert scores(rows)["agent"].iloc[-1] == picky
    play(picky)  # Asking for the easy seeds alone hides nothing.
    page = report()[0]
    assert "0.2 (6 failed)" in page
    assert "AssertionError: too hard" in page
    edit("mine.py", "self.picky and obs", "False")
    play(picky)
    assert "failed</" not in report()[0]


def test_an_agent_whose_runs_all_failed_is_in_the_report():
    play("mine:Fixed,picky=true", "center", seeds=[2, 3])
    page, summary = report()
    assert summary[["seeds", "failed"]].to_numpy().tolist() == [[2, 0], [0, 2]]
    assert "<span>failed</span>" in page
    play("uniform", seeds=[2, 3])
    report()
    assert pd.read_csv("out/scores.csv")[["tasks", "failed"]].iloc[-1].tolist() == [0, 2]


def test_a_label_that_is_given_to_another_agent_leaves_none_of_the_old_runs():
    play({"name": "mine:Fixed", "label": "Mine"}, sweep={"d": [1, 2]})
    play({"name": "uniform", "label": "Mine"}, env_args={"d": 2})
    assert stored() == [("Mine", '{"d":2}')]
    play({"name": "center", "label": "Mine"}, env_args={"d": 3})
    assert "Mine is center or uniform, by task." in report()[0]


def test_a_label_like_an_agents_own_name_and_a_stray_plan_break_nothing():
    play({"name": "center", "label": "mine:Fixed,level=0"})
    play("mine:Fixed,level=0")
    shutil.copy(plan := next(Path("out/planned").iterdir()), plan.with_stem(f"{plan.stem} copy"))
    assert report()[1]["mean"].tolist() == [0]


def test_a_failed_tuning_does_not_leave_the_old_choice_as_the_best():
    for grid in ({"level": [0, 1]}, {"picky": [True]}):
        play("center", {"name": "mine:Fixed", "label": "Mine", "tune": grid})
    assert report()[1][["agent", "failed"]].to_numpy().tolist() == [["center", 0], ["Mine", 2]]


def test_seeds_from_a_first_seed_are_for_tuning_and_those_that_a_task_lists_are_not():
    suite = {
        "agents": "center",
        "horizon": 2,
        "tasks": [
            {"env": "lab:Slope", "seeds": 1},
            {"env": "lab:Slope", "args": {"d": 2}, "seeds": [2023, 2024]},
        ],
    }
    run_suite(suite, "out")
    run_suite(suite, "out", first_seed=1010)
    assert report()[1]["seeds"].tolist() == [2, 1]


@pytest.mark.parametrize("nan_from", [1, 2])
def test_a_seed_whose_regret_is_nan_has_failed(nan_from):
    results = play("center", seeds=3, env_args={"nan_from": nan_from})
    assert ["seed 1" in failure for failure in results.attrs["failures"]] == [True]
    row = summarize(results).iloc[0]
    assert row[["measure", "seeds", "failed", "mean"]].tolist() == ["regret", 2, 1, 5.5]


@pytest.mark.parametrize("tune", [None, {"level": [0, 1]}])
def test_an_interrupted_suite_says_so_and_has_no_best(monkeypatch, tune):
    agents, save = ("center", {"name": "mine:Fixed", "tune": tune}), Store.save

    def interrupted(store, run, columns):
        if columns["agent"].startswith("mine") and store.runs.parent.name == "out":
            raise KeyboardInterrupt
        save(store, run, columns)

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):  # noqa: PT012
        patch.setattr(Store, "save", interrupted)
        play(*agents)
    page = report()[0]
    assert "Runs not played yet: 2." in page
    assert "<span>not played</span>" in page
    assert "<b>" not in page
    assert leaderboard(load("out"))["best"].tolist() == [""]
    play(*agents)
    assert "<b>" in (page := report()[0])
    assert "incomplete" not in page


@pytest.mark.parametrize(
    ("commands", "reported"),
    [
        ([[0, 42, 1234, 2024]], 4),
        ([[0, 1000, 2000]], 3),
        ([[0, 42], [1234, 2024]], 4),
        ([[0, 42, 1234], [0]], 3),
        ([[0, 1], [1000, 1001, 1002]], 2),
        ([[0, 1], [2024, 2025]], 4),
        ([[1000, 1001]], 2),
        ([[998, 999], [1000, 1001]], 4),
    ],
)
def test_only_seeds_that_were_tuned_on_by_hand_are_left_out(commands, reported):
    for seeds in commands:
        play("center", seeds=seeds)
    page, summary = report()
    assert summary["seeds"].tolist() == [reported]
    assert ("Left out" in page) == (load("out")["seed"].nunique() > reported)


@pytest.mark.parametrize(("seeds", "reported"), [([0, 42, 1234, 2024], 4), ([0, 1000, 1001], 1)])
def test_a_folder_without_plans_has_tuning_seeds_if_they_begin_at_1000(seeds, reported):
    play("center", seeds=seeds)
    shutil.rmtree("out/planned")
    assert report()[1]["seeds"].tolist() == [reported]
