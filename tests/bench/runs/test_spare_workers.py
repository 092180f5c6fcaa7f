"""Workers outlive a call only if nothing in them could go stale."""

import os
import signal
import time

import psutil
import pytest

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
    time.sleep(1)
    assert play()[0] == regrets
