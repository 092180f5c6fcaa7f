"""Workers outlive a call only if nothing in them could go stale."""

import os
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import psutil
import pytest

import hdbandit_agents
from hdbandit_agents import Center
from hdbandit_bench import compare
from hdbandit_bench.runs import workers


class Mine(Center):
    pass


def play(agent="center", env="HDBandit-FewVars-v0", **arguments):
    """Return the regrets, and the processes that are left waiting."""
    results = compare(env, [agent], env_args=arguments, horizon=5, seeds=2, jobs=1)
    waiting = {pid for _, worker in workers._spare_workers for pid in worker._executor._processes}
    return results["cumulative_regret"].tolist(), waiting


@pytest.fixture(autouse=True)
def _with_no_spare_workers():
    while workers._spare_workers:
        workers._spare_workers.pop()[1].stop()


def test_a_built_in_comparison_leaves_its_worker_to_the_next():
    first = play()
    assert len(first[1]) == 1
    assert play() == first


def test_a_worker_that_has_met_the_users_code_or_files_is_not_kept(tmp_path):
    _, (pid,) = play()
    assert not play(Mine)[1]
    assert not psutil.pid_exists(pid)
    table = tmp_path / "table.csv"
    table.write_text("x,label\n" + "".join(f"{i / 7},{'ab'[i % 2]}\n" for i in range(30)))
    assert not play("uniform", "HDBandit-Classification-v0", data=str(table), target="label")[1]


def test_a_worker_is_not_reused_in_other_surroundings(tmp_path, monkeypatch):
    _, first = play()
    monkeypatch.setenv("SOMETHING", "new")
    _, second = play()
    monkeypatch.chdir(tmp_path)
    assert len(first | second | play()[1]) == 3


def test_a_waiting_worker_that_was_killed_costs_no_run():
    regrets, (pid,) = play()
    os.kill(pid, signal.SIGKILL)
    assert play()[0] == regrets


def test_a_worker_is_not_reused_in_another_folder_of_the_same_name(tmp_path, monkeypatch):
    folder = tmp_path / "experiment"
    folder.mkdir()
    monkeypatch.chdir(folder)
    _, first = play()
    folder.rename(tmp_path / "old")
    folder.mkdir()
    monkeypatch.chdir(folder)
    assert not first & play()[1]


def test_a_module_that_is_only_named_like_ours_is_the_users(tmp_path, monkeypatch):
    code = "from hdbandit_agents import Center\nclass Mine(Center): pass\n"
    (tmp_path / "hdbandit_agents_lab.py").write_text(code)
    monkeypatch.chdir(tmp_path)
    assert not play("hdbandit_agents_lab:Mine")[1]


@pytest.mark.slow
def test_a_waiting_worker_refuses_library_code_that_has_been_edited(tmp_path):
    shutil.copytree(Path(hdbandit_agents.__file__).parent, tmp_path / "hdbandit_agents")
    code = """
from hdbandit_bench import compare
compare("HDBandit-FewVars-v0", ["default"], horizon=5, seeds=1, jobs=1)
open("hdbandit_agents/continuum/spsa.py", "a").write("EDITED = True")
compare("HDBandit-FewVars-v0", ["spsa"], horizon=5, seeds=1, jobs=1)
"""
    ended = subprocess.run(
        [sys.executable, "-c", code], cwd=tmp_path, capture_output=True, text=True, check=False
    )
    assert "has changed on disk" in ended.stderr
