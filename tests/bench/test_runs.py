"""Results that last, whatever happens to a run, a worker or the command."""

import errno
import os
import signal
import subprocess
import sys
import time
from functools import partial
from pathlib import Path

import pandas as pd
import pytest
from distributed import LocalCluster

from hdbandit_agents import CAB
from hdbandit_bench import compare, load, run_suite
from hdbandit_bench.catalog import PEERS
from hdbandit_bench.runs import store
from hdbandit_bench.runs.job import play
from hdbandit_bench.runs.provenance import Parcel
from hdbandit_bench.runs.runner import suite_from_flags
from hdbandit_bench.runs.suites import BUILT_IN, read_suite

COMMAND = [sys.executable, "-m", "hdbandit_bench"]
AGENTS = """
import os, threading, time
import gymnasium as gym
import numpy as np

LOCK, UNSEEDED = threading.Lock(), np.random.default_rng()

class Flat:
    def __init__(self, problem, seed=None, fate=None):
        self.d, self.fate = problem.d, fate if seed == 1 else None
    def act(self, obs=None):
        if self.fate == "raise":
            raise KeyError("a bug")
        if self.fate == "die":
            os._exit(9)
        if self.fate == "hang":
            with open("pid.tmp", "w") as file:
                file.write(str(os.getpid()))
            os.rename("pid.tmp", "pid")
            time.sleep(600)
        if self.fate == "spin":
            sum(range(10**15))  # It never returns to the interpreter.
        from knob import LEVEL
        return np.full(self.d, LEVEL)
    def update(self, action, reward, obs=None):
        pass

class Slow(Flat):
    def update(self, action, reward, obs=None):
        time.sleep(0.02)

class Buggy(Flat):
    def __init__(self, problem):
        np.zeros(3) + np.zeros(problem.d)

class Plain(gym.Env):
    action_space, observation_space = gym.spaces.Box(0, 1), gym.spaces.Discrete(1)
    def reset(self, seed=None, options=None):
        super().reset(seed=seed)
        return 0, {}
    def step(self, action):
        threads = int(os.environ.get("VECLIB_MAXIMUM_THREADS", 0))
        return 0, threads * float(action[0]), False, False, {}

def function(x, rng):
    return x[0] + rng.normal()

def stateful(x):
    with LOCK:
        return UNSEEDED.normal()
"""


@pytest.fixture
def folder(project):
    (project / "mine.py").write_text(AGENTS)
    (project / "knob.py").write_text("LEVEL = 0.25")
    sys.path.remove(str(project))  # The current folder is searched anyway.
    return project


def hdbandit(*arguments):
    return subprocess.run(
        [*COMMAND, *arguments], capture_output=True, errors="replace", timeout=120
    )


def untimed(results):
    return results.drop(columns="seconds_per_round")


def stored(out="results"):
    return {path.name: path.stat().st_mtime_ns for path in Path(out).glob("runs/*.parquet")}


def test_only_what_is_missing_is_played_and_the_folder_is_plain_parquet(folder, played):
    compare(agents=["uniform"], horizon=50, seeds=2, out="results", jobs=1)
    before = stored()
    results = compare(agents=["uniform", "cab,preset=paper"], horizon=50, seeds=3, out="results")
    assert before.items() < stored().items()
    assert len(stored()) == 6
    pd.testing.assert_frame_equal(load("results"), results)
    assert len(pd.read_parquet("results/runs")) == len(results)
    assert results["compiled"].all()


def test_the_stored_sample_of_format_1_opens_whole():
    sample = Path(__file__).parent / "format_1"
    results = load(sample)
    raw = pd.read_parquet(sample / "runs").sort_values(
        ["task", "agent", "seed", "round"], ignore_index=True
    )
    pd.testing.assert_frame_equal(results[raw.columns], raw)
    assert results.groupby("agent")["seed"].nunique().to_dict() == {"alb": 2, "uniform": 2}


def test_a_damaged_file_is_named(folder):
    Path("results/runs").mkdir(parents=True)
    Path("results/runs/a-0-b.parquet").write_text("torn")
    with pytest.raises(ValueError, match=r"a-0-b\.parquet is not a result file"):
        load("results")


def test_runs_of_changed_code_are_neither_reused_silently_nor_deleted(folder):
    flags = ["compare", "--agent", "mine:Flat", "--horizon", "20", "--seeds", "2", "--jobs", "1"]
    hdbandit(*flags)
    old = load("results")
    Path("knob.py").write_text("LEVEL = 0.9")  # a helper, and not the agent's own file
    assert "reused as asked" in hdbandit(*flags, "--reuse-changed").stderr
    pd.testing.assert_frame_equal(load("results"), old)
    assert "has changed" in hdbandit(*flags).stderr
    pd.testing.assert_frame_equal(load("results", superseded=True), old)
    assert (load("results")["cumulative_regret"] != old["cumulative_regret"]).all()


def test_an_agent_that_raises_dies_or_hangs_costs_only_its_own_run(folder):
    done = hdbandit(
        "compare",
        "--agent",
        "mine:Flat,fate=raise",
        "--agent",
        "mine:Flat,fate=die",
        "--agent",
        "mine:Flat,fate=spin",
        "--agent",
        "oful",
        "--time-limit",
        "2",
        "--jobs",
        "1",
        "--horizon",
        "20",
        "--seeds",
        "3",
    )
    assert done.returncode == 1
    late = "seed 1: it passed the time limit of 2 s (mine.py, line"
    for message in ("seed 1: KeyError: 'a bug'", "seed 1: its worker died", late, "skipped oful"):
        assert message in done.stderr
    assert load("results").groupby("agent")["seed"].unique().map(list).tolist() == [[0, 2]] * 3


@pytest.mark.parametrize("blow", [signal.SIGINT, signal.SIGKILL])
def test_an_interrupted_command_resumes_to_the_same_result_even_beside_another(folder, blow):
    command = [
        *COMMAND,
        "compare",
        "--agent",
        "mine:Slow",
        "--horizon",
        "20",
        "--seeds",
        "6",
        "--jobs",
        "1",
    ]
    victim = subprocess.Popen(
        command,
        start_new_session=True,
        stderr=subprocess.PIPE,
        text=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.default_int_handler),
    )
    while not stored() and victim.poll() is None:
        time.sleep(0.02)
    os.killpg(victim.pid, blow)
    assert "Traceback" not in victim.communicate(timeout=60)[1]
    survivors = stored()
    assert victim.returncode != 0
    assert 0 < len(survivors) < 6
    assert [each.wait(120) for each in [subprocess.Popen(command) for _ in range(2)]] == [0, 0]
    assert survivors.items() < stored().items()
    pd.testing.assert_frame_equal(
        untimed(load("results")), untimed(compare(agents=["mine:Slow"], horizon=20, seeds=6))
    )


@pytest.mark.parametrize(("blow", "status"), [(signal.SIGTERM, 143), (signal.SIGKILL, -9)])
def test_no_worker_outlives_its_command(folder, blow, status):
    flags = ["compare", "--agent", "mine:Flat,fate=hang", "--first-seed", "1", "--seeds", "1"]
    command = subprocess.Popen([*COMMAND, *flags], stderr=subprocess.PIPE, text=True)
    while not Path("pid").exists() and command.poll() is None:
        time.sleep(0.02)
    command.send_signal(blow)
    try:
        command.communicate(timeout=60)  # The worker holds the pipe open for as long as it lives.
    except subprocess.TimeoutExpired:
        os.kill(int(Path("pid").read_text()), signal.SIGKILL)
        raise
    assert command.returncode == status


def test_a_full_disk_leaves_nothing_half_written(folder, played, monkeypatch):
    compare(agents=["center"], horizon=20, seeds=1, out="results", jobs=1)

    def fill_up(descriptor):
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(store.os, "fsync", fill_up)
    with pytest.raises(OSError, match="No space"):
        compare(agents=["center"], horizon=20, seeds=2, out="results", jobs=1)
    assert len(list(Path("results/runs").iterdir())) == 1
    assert set(load("results")["seed"]) == {0}


def test_a_dask_cluster_gives_the_same_results_and_blames_only_the_run_that_died(
    folder, monkeypatch, tmp_path_factory
):
    monkeypatch.chdir(tmp_path_factory.mktemp("elsewhere"))
    with LocalCluster(
        n_workers=1, threads_per_worker=2, host="127.0.0.1", dashboard_address=None
    ) as cluster:
        monkeypatch.chdir(folder)
        job = {
            "env": "HDBandit-Function-v0",
            "env_args": {"function": "mine:function", "low": [0, 0], "high": 1},
            "agents": ["mine:Flat", "hct", "uniform"],
            "horizon": 30,
            "seeds": 3,
        }
        remote = compare(**job, scheduler=cluster.scheduler_address)
        with pytest.warns(UserWarning, match="fate=die.*seed 1: its worker died"):
            survivors = compare(
                "mine:Plain",
                ["mine:Flat,fate=die"],
                horizon=1,
                seeds=8,
                scheduler=cluster.scheduler_address,
            )
    assert survivors["cumulative_reward"].tolist() == [0.25] * 7
    pd.testing.assert_frame_equal(untimed(remote), untimed(compare(**job, jobs=1)))
    assert remote["cumulative_regret"].isna().all()


def test_a_worker_serves_the_next_call_unless_the_environment_has_changed(folder, monkeypatch):
    script = {"__name__": "__main__", "os": os}
    exec("def pid(x): return os.getpid()", script)

    def worker():
        arguments = {"function": script["pid"], "low": 0, "high": 1}
        job = {"env_args": arguments, "horizon": 1, "seeds": 1, "jobs": 1}
        return compare("HDBandit-Function-v0", ["center"], **job)["cumulative_reward"][0]

    first = worker()
    assert worker() == first
    monkeypatch.setenv("A_SETTING", "1")
    assert worker() != first


def test_a_worker_imports_files_that_are_not_on_its_disk(folder):
    parcel = Parcel.of(suite_from_flags("HDBandit-FewVars-v0", ["mine:Flat"], {}, 5, 1, "")[""][0])
    del sys.modules["mine"]
    for name in ("mine.py", "knob.py"):
        Path(name).unlink()
    assert play(parcel, 0)["cumulative_regret"][-1] > 0
    assert "mine" not in sys.modules


@pytest.mark.parametrize("function", ["mine:function", "mine:stateful"])
def test_each_seed_of_a_users_function_has_its_own_noise(folder, played, function):
    arguments = {"function": function, "low": 0, "high": 1}
    results = compare(
        "HDBandit-Function-v0", ["center"], env_args=arguments, horizon=1, seeds=3, jobs=1
    )
    assert results["cumulative_reward"].nunique() == 3


def test_partials_are_settings_and_a_buggy_constructor_is_a_failure(folder, played):
    agents = [partial(CAB, resolution=2), partial(CAB, resolution=3), "mine:Buggy"]
    with pytest.warns(UserWarning, match=r"failed: mine:Buggy.*mine\.py, line"):
        results = compare(agents=agents, horizon=5, seeds=1, jobs=1)
    assert set(results["agent"]) == {"cab,resolution=2", "cab,resolution=3"}
    with pytest.raises(ValueError, match="two different agents"):
        compare(agents=[lambda problem: CAB(problem), lambda problem: CAB(problem, k=1)])


def test_a_suite_sweeps_and_hides_and_takes_guests(folder, played):
    Path("suite.toml").write_text(
        'seeds = [3, 1000]\nhorizon = [10, 20]\nagents = ["center", "cab"]\n'
        '[[tasks]]\nenv = "HDBandit-FewVars-v0"\nsweep = { d = [3, 4] }\nhide = ["k"]\n'
    )
    with pytest.warns(UserWarning, match="skipped cab"):
        results = run_suite("suite.toml", agents=["mine:Flat"], jobs=1)
    runs = results.drop_duplicates(["task", "agent", "seed"])
    assert (len(runs), set(runs["seed"]), set(runs["agent"])) == (
        16,
        {3, 1000},
        {"center", "mine:Flat"},
    )


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("sedes = 3", "unknown key 'sedes'"),
        ("env = 'HDBandit-FewVar-v0'", r"tasks\[1\].env: .*did you mean"),
        ("env = 'HDBandit-FewVars-v0'\nsweep = { d = [5, -1] }", r"tasks\[1\]: d must be"),
        ("env = 'HDBandit-FewVars-v0'\nargs = { dd = 5 }", r"tasks\[1\]: .*'dd'"),
        ("env = 'HDBandit-FewVars-v0'\nagents = ['cab,routine=x']", r"tasks\[1\]: .*routine 'x'"),
        ("env = 'HDBandit-FewVars-v0'\nseeds = 'ten'", r"tasks\[1\].seeds"),
        ("env = 'HDBandit-FewVars-v0'\nhorizon = []", r"tasks\[1\].horizon"),
        ("env = ", "line 4"),
    ],
)
def test_the_whole_file_is_validated_before_anything_runs(folder, text, message):
    Path("suite.toml").write_text(f"[[tasks]]\nenv = 'HDBandit-FewVars-v0'\n[[tasks]]\n{text}\n")
    with pytest.raises(ValueError, match=message):
        run_suite("suite.toml", "results")
    assert not Path("results").exists()


@pytest.mark.parametrize("name", BUILT_IN)
def test_built_in_suites_cover_the_families_and_are_fair(name):
    matches = [match for listed in read_suite(name).values() for match in listed]
    envs = {match.task.env for match in matches}
    assert len(envs) == {"quick": 5, "standard": 11, "outside": 4, "stress": 1}[name]
    doing_nothing = {match.task.label for match in matches if match.entrant.name == "default"}
    assert doing_nothing == {match.task.label for match in matches}
    untuned = {match.entrant.name for match in matches if not match.entrant.candidates}
    assert untuned & PEERS.keys() <= {"gp", "bayesianbandits"}  # They fit their own settings.


@pytest.mark.parametrize(
    ("arguments", "suggestion"),
    [
        (["compare", "--agent", "cabb"], "'cab'"),
        (["compare", "--hide", "horizn"], "'horizon'"),
        (["run", "quik"], "'quick'"),
    ],
)
def test_a_mistyped_name_gets_one_line(folder, arguments, suggestion):
    done = hdbandit(*arguments)
    assert done.returncode == 2
    assert len(done.stderr.splitlines()) == 1
    assert f"did you mean {suggestion}" in done.stderr


def test_list_compare_and_reproduce(folder, monkeypatch):
    monkeypatch.setenv("PYTHONIOENCODING", "cp1252")
    assert "n_pieces=3, d=None" in hdbandit("list").stdout
    done = hdbandit(
        "compare",
        "--agent",
        "cab",
        "--agent",
        "center",
        "--horizon",
        "1000",
        "--seeds",
        "2",
        "--hide",
        "horizon,noise_std",
    )
    assert done.stdout.count("compiled") == 2
    assert len(list(Path("results").glob("*.png"))) == 1
    assert "holds" in hdbandit("reproduce", "--only", "conditioning").stdout
    assert Path("reproduction/figures/conditioning.pdf").exists()
