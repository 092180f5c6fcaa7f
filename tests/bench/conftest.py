import sys
import warnings

import gymnasium as gym
import pytest

from hdbandit_bench.play.diagnostics import DIAGNOSTICS
from hdbandit_bench.roster import ROSTER
from hdbandit_bench.runs import job, workers


@pytest.fixture
def project(tmp_path, monkeypatch):
    """An empty folder to work in. What is imported from it or registered is forgotten."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setenv("PYTHONDONTWRITEBYTECODE", "1")
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    registries = [(each, set(each)) for each in (gym.registry, ROSTER, DIAGNOSTICS)]
    yield tmp_path
    for name, module in list(sys.modules.items()):
        if str(tmp_path) in str(vars(module).get("__file__")):
            del sys.modules[name]
    for registry, before in registries:
        for key in registry.keys() - before:
            del registry[key]


@pytest.fixture
def played(monkeypatch):
    """The runs that were played, here and not in a worker, which takes seconds to start."""
    runs = []

    def play_here(work, *_):
        for run, arguments in work:
            runs.append(run)
            try:
                with warnings.catch_warnings(action="ignore"):
                    outcome = job.play(*arguments)
            except job.RunError as error:
                outcome = error
            yield run, outcome

    monkeypatch.setattr(workers, "play_locally", play_here)
    monkeypatch.setattr("hdbandit_bench.report.plots.save_plots", lambda *_: [])
    return runs
