"""Imports run one way, between the packages and within each."""

import subprocess
import sys
from graphlib import TopologicalSorter

from hdbandit_gym.sources import PACKAGES, imported_by, modules_behind, sources

IMPORTS = {module: imported_by(module) for package in PACKAGES for module in sources(package)}


def test_no_import_cycle_even_through_a_function():
    assert "hdbandit_gym.envs.rendering" in IMPORTS["hdbandit_gym.envs.base"]
    TopologicalSorter(IMPORTS).prepare()  # It names the cycle.


def test_no_package_imports_one_that_builds_on_it():
    def level(module):
        return PACKAGES.index(module.partition(".")[0])

    for module, imports in IMPORTS.items():
        upward = [imported for imported in imports if level(imported) > level(module)]
        assert upward == [], module


def test_runs_know_nothing_of_reports():
    runs = [module for module in IMPORTS if module.startswith("hdbandit_bench.runs.")]
    assert [each for each in modules_behind(*runs) if ".report" in each] == []
    assert "hdbandit_bench.runs.runner" in runs


def test_a_process_imports_only_the_agents_that_it_names():
    code = (
        "import sys; from hdbandit_bench.registry import AGENTS; AGENTS['cab'].load();"
        "print([name for name in sys.modules if name.endswith(('.cab', '.oful', '.peers'))])"
    )
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True)
    assert loaded.strip() == "['hdbandit_agents.continuum.cab']"
