"""Programs written against the first release still run. tests/released holds what it offered."""

import importlib
import runpy
import subprocess
import sys
from pathlib import Path

import pytest

RELEASED = Path(__file__).parent / "released"
MODULES = dict(
    line.split(":") for file in RELEASED.glob("*.txt") for line in file.read_text().splitlines()
)


@pytest.mark.parametrize("path", sorted(MODULES))
def test_a_released_module_has_its_names(path):
    module = importlib.import_module(path)
    assert [name for name in MODULES[path].split() if not hasattr(module, name)] == []
    assert not hasattr(module, "never_released")


@pytest.mark.parametrize("program", sorted(RELEASED.glob("manual/*")), ids=lambda file: file.stem)
def test_the_released_manual_runs(program, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    runpy.run_path(str(program), run_name="__main__")


def test_every_form_of_import_finds_an_old_path_in_a_new_process():
    code = (
        "from hdbandit_gym.kernels import Floats, kernel; from hdbandit_gym.vectors import *;"
        "import hdbandit_gym, hdbandit_bench as bench; from hdbandit_bench import store;"
        "print(dot.__name__, hdbandit_gym.streams.Tag.AGENT.name, store.load is bench.load)"
    )
    printed = subprocess.check_output([sys.executable, "-c", code], text=True)
    assert printed.split() == ["dot", "AGENT", "True"]
