"""No state of the cache may cost more than a compilation."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from helpers import make

import hdbandit_gym
from hdbandit_gym.kernels import arithmetic, kernel
from hdbandit_gym.kernels._numba import cache
from hdbandit_gym.sources import modules_behind


def printed_by(code, folder=None, **environment):
    command = [sys.executable, "-W", "error::RuntimeWarning", "-c", code]
    return subprocess.check_output(command, cwd=folder, env=os.environ | environment, text=True)


@pytest.mark.slow
def test_only_an_edit_that_a_kernel_can_reach_recompiles_it(tmp_path):
    package = tmp_path / "hdbandit_gym"
    shutil.copytree(
        Path(hdbandit_gym.__file__).parent, package, ignore=shutil.ignore_patterns("__pycache__")
    )

    def value_and_hits(meanwhile="pass"):
        code = (
            f"import numpy as np; from hdbandit_gym.rewards.shapes import Quadratic; {meanwhile};"
            "print(Quadratic(np.zeros(2)).value(np.ones(2)), len(Quadratic.value.stats.cache_hits))"
        )
        return printed_by(code, tmp_path, NUMBA_CACHE_DIR=str(tmp_path / "cache")).split()

    assert value_and_hits() == ["-1.0", "0"]
    (package / "rewards" / "linear.py").write_text("")
    assert value_and_hits() == ["-1.0", "1"]
    helper = package / "kernels" / "arithmetic.py"
    explained = helper.read_text().replace("return even + odd", "'Why.'\n    return even + odd")
    helper.write_text(f"# A comment.\n{explained}", "utf-8")
    assert value_and_hits() == ["-1.0", "1"]
    doubled = helper.read_text().replace("return even + odd", "return 2 * (even + odd)")
    (tmp_path / "edit").write_text(doubled, "utf-8")
    # The process that sees the edit happen must not file its old code under the new name.
    assert value_and_hits(f"import shutil; shutil.copy('edit', {str(helper)!r})") == ["-1.0", "0"]
    assert value_and_hits() == ["-3.0", "0"]
    assert len(list(tmp_path.glob("cache/*/Quadratic.value-*"))) == 1


def test_an_agent_does_not_count_as_code_of_the_others():
    behind = modules_behind("hdbandit_agents.linear.alb", "hdbandit_bench.play.loops", "numpy")
    assert {"hdbandit_agents.base", "hdbandit_gym.kernels.lanes"} < behind
    assert not {"hdbandit_agents", "hdbandit_agents.continuum.cab", "numpy"} & behind


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.setattr("numba.config.CACHE_DIR", str(tmp_path))
    return tmp_path


def was_loaded():
    """Calls a kernel as a new process would."""
    fresh = kernel(arithmetic.squared_distance.py_func)
    assert fresh(np.ones(3), np.zeros(3)) == 3
    return bool(fresh.stats.cache_hits)


def flip_a_bit(stored):
    middle = len(stored) // 2
    return stored[:middle] + bytes([stored[middle] ^ 1]) + stored[middle + 1 :]


@pytest.mark.parametrize("damage", [lambda _: b"", lambda stored: stored[:-9], flip_a_bit])
def test_a_damaged_file_is_replaced(folder, damage):
    was_loaded()
    (file,) = folder.glob("*/*")
    file.write_bytes(damage(file.read_bytes()))
    assert [was_loaded(), was_loaded()] == [False, True]


@pytest.mark.parametrize("broken", ["os.makedirs", "pathlib.Path.write_bytes", "os.replace"])
def test_no_folder_or_a_full_disk_leaves_nothing_behind(folder, monkeypatch, broken):
    def refuse(*_, **__):
        raise OSError

    monkeypatch.setattr(broken, refuse)
    assert not was_loaded()
    assert list(folder.glob("*/*")) == []


def test_the_oldest_files_make_room(folder, monkeypatch):
    monkeypatch.setattr(cache, "MAX_FILES", 3)
    was_loaded()
    (file,) = folder.glob("*/*")
    file.unlink()
    for time in range(5):
        (old := file.with_name(f"{time}.kernel")).touch()
        os.utime(old, (time, time))
    was_loaded()
    assert {each.name for each in folder.glob("*/*")} == {"3.kernel", "4.kernel", file.name}


def test_without_the_compiler_the_rewards_are_the_same():
    code = (
        "import gymnasium as gym, numpy as np, hdbandit_gym, hdbandit_agents, hdbandit_bench\n"
        "for name in 'FewVars', 'Clustered':\n"
        "    env = gym.make_vec(f'HDBandit-{name}-v0', 2, d=9); env.reset(seed=0)\n"
        "    print(env.step(np.full(env.action_space.shape, 0.4))[1][0])\n"
        "env = gym.make('HDBandit-LinearSphere-v0', horizon=20)\n"
        "agent = hdbandit_agents.LinTS(env.unwrapped.problem)\n"
        "print(hdbandit_bench.rollout(env, agent).rounds[-1])"
    )
    expected = []
    for env in make("FewVars", d=9), make("Clustered", d=9):
        env.reset(seed=0)
        expected.append(env.step(np.full(env.action_space.shape, 0.4))[1])
    found = printed_by(code, NUMBA_DISABLE_JIT="1").split()
    assert list(map(float, found)) == [*expected, 20]
