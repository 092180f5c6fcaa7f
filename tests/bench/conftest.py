"""Fixtures for the benchmark's tests: a folder to work in, and runs that need no worker."""

import sys
import warnings

import gymnasium as gym
import pytest
from commands import MINE

from hdbandit_bench.play.diagnostics import DIAGNOSTICS
from hdbandit_bench.registry import AGENTS
from hdbandit_bench.runs import job, workers


@pytest.fixture
def project(tmp_path, monkeypatch):
    """An empty folder to work in. What is imported from it or registered is forgotten."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setenv("PYTHONDONTWRITEBYTECODE", "1")
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    registries = [(each, set(each)) for each in (gym.registry, AGENTS, DIAGNOSTICS)]
    yield tmp_path
    for name, module in list(sys.modules.items()):
        if str(tmp_path) in str(vars(module).get("__file__")):
            del sys.modules[name]
    for registry, before in registries:
        for key in registry.keys() - before:
            del registry[key]


@pytest.fixture
def folder(project):
    """A project with a user's module, mine.py, which imports knob.py only as it plays."""
    (project / "mine.py").write_text(MINE)
    (project / "knob.py").write_text("LEVEL = 0.25")
    sys.path.remove(str(project))  # The current folder is searched anyway.
    return project


@pytest.fixture
def played(monkeypatch):
    """The runs that were played, here and not in a worker, which takes seconds to start."""
    runs = []

    def play_here(_, work):
        for run, play in work:
            runs.append(run)
            try:
                with warnings.catch_warnings(action="ignore"):
                    outcome = play()
            except job.RunError as error:
                outcome = error
            yield run, outcome

    monkeypatch.setattr(workers.Workers, "play", play_here)
    monkeypatch.setattr("hdbandit_bench.report.plots.save_plots", lambda *_: [])
    return runs
