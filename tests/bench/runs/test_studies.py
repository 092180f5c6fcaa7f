"""Users' own environments, and agents that are swept or tuned."""

import json
from pathlib import Path

import gymnasium as gym
import numpy as np
import pytest
from typer.testing import CliRunner

from hdbandit_agents import Center
from hdbandit_bench import AgentRecord, add_agent, compare, load, load_tuning, run_suite
from hdbandit_bench.cli import app
from hdbandit_gym.envs.linear import LinearSphereEnv

pytestmark = pytest.mark.usefixtures("project", "played")

MINE = """
import gymnasium as gym
import numpy as np
from hdbandit_agents import CannotPlay
from hdbandit_gym import Problem
from hdbandit_gym.action_sets import Cube

class Plain(gym.Env):
    observation_space = gym.spaces.Discrete(1)
    def __init__(self, peak=1.0):
        self.action_space, self.peak = gym.spaces.Box(-1, 3, (2, 1), np.float32), peak
    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.t = 0
        return 0, {}
    def step(self, action):
        assert self.action_space.contains(action) and self.t < 3
        self.t += 1
        return 0, -abs(action[0, 0] - self.peak), self.t == 3, False, {}

class Stated(Plain):
    def __init__(self, peak=0.5, instance_seed=0):
        self.peak = peak if instance_seed >= 1000 else instance_seed
        self.action_space, self.problem = gym.spaces.Box(0, 1), Problem(Cube(1), horizon=3)
    def step(self, action):
        self.t += 1
        regret = abs(action[0] - self.peak)
        return 0, 1.0, False, self.t == 3, {"regret": regret, "cumulative_regret": self.t * regret}

gym.register("Plain-v0", "mine:Plain", kwargs={"peak": 3.0})

class Fixed:
    def __init__(self, problem, level=0.0, other=0):
        if level == 8:
            raise CannotPlay("too high")
        if level == 9:
            raise SystemExit
        self.action = np.full(problem.d, level)
    def act(self, obs=None):
        return self.action
    def update(self, action, reward, obs=None):
        pass

class Watching(Fixed):
    needs_history = True
    def act(self, obs=None):
        assert len(obs) > 1
        return self.action
"""


@pytest.fixture(autouse=True)
def _mine(project):
    Path("mine.py").write_text(MINE)


def finals(results, column="cumulative_regret"):
    return results[results["round"] == results["horizon"]].groupby("agent")[column].mean().to_dict()


@pytest.mark.parametrize(("env", "loss"), [("mine:Plain", 0), ("mine:Plain-v0", 2)])
def test_a_plain_box_is_played_as_a_cube_and_ranked_by_reward(env, loss):
    results = compare(env, ["center", "mine:Fixed,level=5"], horizon=10, seeds=1)
    assert finals(results, "cumulative_reward") == {
        "center": -10 * loss,
        "mine:Fixed,level=5": -10 * (2 - loss),
    }
    assert set(results["regret_against"]) == {"nothing"}


def test_an_env_with_a_problem_has_regret_instances_and_a_horizon_of_its_own():
    assert finals(compare("mine:Stated", ["center"], seeds=[2])) == {"center": 3 * 1.5}
    assert finals(compare("mine:Stated", ["center"], seeds=[2], horizon=7)) == {"center": 7 * 1.5}


def test_a_function_that_wraps_our_env_gives_our_results():
    def make(**arguments):
        return gym.make("HDBandit-FewVars-v0", d=3, **arguments)

    own = compare(make, ["uniform"], horizon=20, seeds=2)
    ours = compare(agents=["uniform"], env_args={"d": 3}, horizon=20, seeds=2)
    for column in ("cumulative_regret", "simple_regret", "compiled"):
        assert own[column].equals(ours[column])


def test_an_envs_code_is_part_of_a_runs_identity():
    job = {"env": "mine:Plain-v0", "agents": ["center"], "horizon": 1, "seeds": 1, "out": "out"}
    compare(**job)
    Path("mine.py").write_text(MINE.replace("-abs(", "-10 * abs("))
    with pytest.warns(UserWarning, match="has changed"):
        assert compare(**job)["cumulative_reward"].tolist() == [-20]


@pytest.mark.parametrize(
    ("env", "arguments", "message"),
    [
        ("CartPole-v1", {}, "bounded Box.*Discrete"),
        ("mine:Plain", {"peek": 1}, "cannot make mine:Plain.*'peek'"),
        ("mine:Plane", {}, "no attribute 'Plane'"),
        ("yours:Plain-v0", {}, "No module named 'yours'"),
    ],
)
def test_an_env_that_cannot_be_played_is_refused_with_the_reason(env, arguments, message):
    with pytest.raises(ValueError, match=message):
        compare(env, ["center"], env_args=arguments, out="out")
    assert not Path("out").exists()


def tuned(levels, **more):
    agent = {"name": "mine:Fixed", "label": "Mine", "tune": {"level": levels}}
    return compare("mine:Stated", [agent], seeds=1, tuning_seeds=2, out="out", **more)


def test_tuning_chooses_for_each_task_on_its_own_seeds_and_resumes(played):
    results = tuned([0, 0.25, 1], sweep={"peak": [0.2, 0.9]})
    assert results.groupby("env_args")["agent_args"].first().to_dict() == {
        '{"peak":0.2}': '{"level":0.25}',
        '{"peak":0.9}': '{"level":1}',
    }
    assert (set(results["agent"]), set(results["tuned"])) == ({"Mine"}, {"level"})
    assert (set(load("out")["seed"]), set(load("out/tuning")["seed"])) == ({0}, {1000, 1001})
    tried = load_tuning("out")
    assert tried["mean"].tolist() == pytest.approx([0.6, 0.15, 2.4, 2.7, 1.95, 0.3])
    assert tried["chosen"].tolist() == [False, True, False, False, False, True]
    tuned([0, 0.25, 1], sweep={"peak": [0.2, 0.9]})
    assert len(played) == 2 * (3 * 2 + 1)


def test_playing_a_tuned_agent_on_its_tuning_seeds_gets_a_warning():
    with pytest.warns(UserWarning, match="seeds that it was tuned on"):
        compare("mine:Stated", [{"name": "mine:Fixed", "tune": {"level": [0, 1]}}], seeds=[1000])


def test_a_label_never_mixes_two_settings():
    tuned([0, 0.25])
    with pytest.warns(UserWarning, match="setting behind Mine has changed"):
        tuned([0, 0.25, 0.5], reuse_changed=True)
    assert set(load("out")["agent_args"]) == {'{"level":0.5}'}
    with pytest.warns(UserWarning, match="setting behind Mine has changed"):
        compare("mine:Stated", [{"name": "center", "label": "Mine"}], seeds=1, out="out")
    assert set(load("out")["agent_name"]) == {"center"}
    assert load_tuning("out").empty


def test_tuning_passes_over_what_fails_and_seeks_reward_where_regret_is_unknown():
    agent = {"name": "mine:Fixed", "tune": [{"level": [9, 8, 3]}, {"level": 1, "other": 2}]}
    with pytest.warns(UserWarning, match="failed: mine:Fixed,level=9.*SystemExit"):
        results = compare("mine:Plain", [agent], horizon=2, seeds=1, tuning_seeds=1)
    assert results[["agent", "agent_args"]].iloc[0].tolist() == [
        "mine:Fixed (tuned)",
        '{"level":1,"other":2}',
    ]


def test_an_agent_that_exits_or_refuses_does_not_end_the_comparison():
    agents = ["mine:Fixed,level=9", "mine:Fixed,level=8", "center"]
    with pytest.warns(UserWarning, match="level=") as caught:
        results = compare("mine:Stated", agents, seeds=2)
    assert [str(each.message).split()[0] for each in caught] == ["skipped", "failed:", "failed:"]
    assert set(results["agent"]) == {"center"}
    with pytest.raises(ValueError, match=r"nothing to run.*too high"):
        compare("mine:Stated", agents[1:2], seeds=2)


SUITE = """
seeds = 1
agents = ["center", "levels"]
[define]
levels = { name = "mine:Fixed", label = "F", sweep = { level = [0, 1] } }
[[tasks]]
env = "mine:Stated"
sweep = { peak = [1, 10] }
"""


def test_a_sweep_gives_a_row_for_each_setting_and_parts_of_a_suite_add_up(played):
    Path("suite.toml").write_text(SUITE)
    part = run_suite("suite.toml", "out", only=["mine:Fixed"], skip=["F,level=0"], tasks=["peak=1"])
    assert part[["task", "agent"]].drop_duplicates().to_numpy().tolist() == [
        ["mine:Stated peak=1 n=3", "F,level=1"]
    ]
    assert finals(run_suite("suite.toml", "out")) == {"F,level=0": 0, "F,level=1": 3, "center": 1.5}
    assert len(played) == 6
    assert set(run_suite("suite.toml", seeds=2, first_seed=1000)["seed"]) == {1000, 1001}
    with pytest.raises(ValueError, match="no task has the words 'peak=2'"):
        run_suite("suite.toml", tasks=["peak=2"])


@pytest.mark.parametrize(
    ("agent", "message"),
    [
        ({"name": "cab", "tunes": {}}, "did you mean 'tune'"),
        ({"name": "policy"}, "policy needs the arguments path"),
        ({"label": "x"}, "name is missing"),
        ({"name": "cab", "label": " "}, "label: it must be text"),
        ({"name": "cab", "color": "blurple"}, "color: .*got 'blurple'"),
        ({"name": "cab", "tune": {}}, "tune: expected the values"),
        ({"name": "cab", "tune": {"rutine": ["moss"]}}, "tune: .*did you mean 'routine'"),
        ({"name": "cab", "tune": {"routine": ["moss", "x"]}}, "routine 'x'"),
        ({"name": "cab", "sweep": {"k": []}}, "sweep: k must not be empty"),
        ({"name": "cab,k=1", "tune": {"k": [1, 2]}}, "k is given twice"),
        ({"name": "cab", "sweep": {"seed": [1, 2]}}, "cannot be given a seed"),
        ({"name": "cab", "label": "center"}, "two different agents"),
    ],
)
def test_a_wrong_agent_table_is_refused_before_anything_runs(agent, message):
    with pytest.raises(ValueError, match=message):
        run_suite({"agents": ["center", agent], "tasks": [{"env": "HDBandit-FewVars-v0"}]}, "out")
    assert not Path("out").exists()


def test_a_users_record_names_an_agent_and_gives_its_exponents():
    def build(problem):
        return Center(problem)

    add_agent(AgentRecord("middle", build, "Middle", exponents=lambda problem: {"d": problem.d}))
    results = compare("mine:Plain", ["middle"], horizon=1, seeds=1)
    assert json.loads(results["theorem_exponents"][0]) == {"d": 2}
    with pytest.raises(ValueError, match="not that of a built-in one"):
        add_agent(AgentRecord("cab", build, "CAB"))


def test_the_command_line_imports_a_users_records_and_picks_from_a_suite():
    Path("suite.toml").write_text(SUITE)
    Path("extra.py").write_text(
        "import mine\nfrom hdbandit_bench import AgentRecord, add_agent\n"
        "add_agent(AgentRecord('fixed', mine.Fixed, 'Fixed'))"
    )
    command = (
        "--import extra run suite.toml --agent fixed --only fixed --task peak=10 --first-seed 7"
    )
    assert CliRunner().invoke(app, command).exit_code == 0
    runs = load("results")[["task", "agent", "seed"]].drop_duplicates()
    assert runs.to_numpy().tolist() == [["mine:Stated peak=10 n=3", "fixed", 7]]


def test_a_module_to_import_that_exits_is_an_error():
    Path("leaving.py").write_text("raise SystemExit(0)")
    assert "it calls exit(0)" in str(CliRunner().invoke(app, "--import leaving list").exception)


def test_an_agent_that_needs_the_history_gets_it_on_the_same_instances():
    regret = finals(compare(agents=["mine:Watching", "mine:Fixed"], horizon=5, seeds=2))
    assert np.isclose(regret["mine:Watching"], regret["mine:Fixed"])


class Narrow(LinearSphereEnv):
    def __init__(self, **shared):
        super().__init__(d=3, **shared)


def test_a_subclass_that_passes_its_keywords_up_plays_each_seeds_instance():
    sizes = {"horizon": 5, "seeds": 3}
    own = compare(Narrow, ["default"], **sizes)
    built_in = compare("HDBandit-LinearSphere-v0", ["default"], env_args={"d": 3}, **sizes)
    assert own["cumulative_regret"].tolist() == built_in["cumulative_regret"].tolist()
    assert own[own["round"] == 5]["cumulative_regret"].nunique() == 3
