"""Results that last, whatever happens to a run, a worker or the command."""

import errno
import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import pandas as pd
import pytest
from commands import COMMAND, hdbandit
from distributed import LocalCluster
from helpers import STORED
from made_up import cells

from hdbandit_bench import compare, load
from hdbandit_bench.runs import store
from hdbandit_bench.runs.job import play
from hdbandit_bench.runs.packing import PackedJob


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
    sample = STORED / "format_1"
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


@pytest.mark.slow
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


@pytest.mark.slow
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


@pytest.mark.usefixtures("ctrl_c_raises")
@pytest.mark.parametrize("blow", [signal.SIGINT, signal.SIGKILL])
@pytest.mark.slow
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


@pytest.mark.slow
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

    monkeypatch.setattr(os, "fsync", fill_up)
    with pytest.raises(OSError, match="No space"):
        compare(agents=["center"], horizon=20, seeds=2, out="results", jobs=1)
    assert len(list(Path("results/runs").iterdir())) == 1
    assert set(load("results")["seed"]) == {0}


@pytest.mark.slow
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


@pytest.mark.slow
def test_losing_the_scheduler_is_one_line(folder, monkeypatch):
    save = store.Store.save
    with LocalCluster(
        n_workers=1,
        threads_per_worker=1,
        processes=False,
        protocol="tcp",
        host="127.0.0.1",
        dashboard_address=None,
    ) as cluster:

        def save_and_close(*arguments):
            save(*arguments)
            cluster.sync(cluster.scheduler.close)

        monkeypatch.setattr(store.Store, "save", save_and_close)
        with pytest.raises(ConnectionError, match="lost the Dask scheduler"):
            compare(
                agents=["mine:Slow"], horizon=20, out="results", scheduler=cluster.scheduler_address
            )
    assert 0 < len(stored()) < 10


def test_a_worker_imports_files_that_are_not_on_its_disk(folder):
    packed = PackedJob.of(*cells("HDBandit-FewVars-v0", ["mine:Flat"]), remote=True)
    del sys.modules["mine"]
    for name in ("mine.py", "knob.py"):
        Path(name).unlink()
    assert play(packed, 0)["cumulative_regret"][-1] > 0
    assert "mine" not in sys.modules


@pytest.mark.parametrize("function", ["mine:function", "mine:stateful"])
def test_each_seed_of_a_users_function_has_its_own_noise(folder, played, function):
    arguments = {"function": function, "low": 0, "high": 1}
    results = compare(
        "HDBandit-Function-v0", ["center"], env_args=arguments, horizon=1, seeds=3, jobs=1
    )
    assert results["cumulative_reward"].nunique() == 3
