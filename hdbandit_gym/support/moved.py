"""Every module path that was ever released still imports, with the names that it offered."""

import sys
from collections.abc import Sequence
from functools import partial
from importlib import import_module
from importlib.abc import Loader, MetaPathFinder
from importlib.machinery import ModuleSpec, PathFinder, SourceFileLoader
from types import ModuleType
from typing import Any

MOVED: dict[str, list[str]] = {
    "hdbandit_agents.continuum.probes": ["hdbandit_agents.parts.probes"],
    "hdbandit_agents.linear.clustering": ["hdbandit_agents.linear.grouping"],
    "hdbandit_agents.linear.ridge": ["hdbandit_agents.linear.regression"],
    "hdbandit_agents.zoom.noise": ["hdbandit_agents.parts.noise"],
    "hdbandit_agents.zoom.ridge": ["hdbandit_agents.zoom.directions"],
    "hdbandit_agents.zoom.surrogate": ["hdbandit_agents.parts.surrogate"],
    "hdbandit_bench.contract": ["hdbandit_bench.play.contract"],
    "hdbandit_bench.diagnostics": ["hdbandit_bench.play.diagnostics"],
    "hdbandit_bench.episode": ["hdbandit_bench.play.episode"],
    "hdbandit_bench.job": ["hdbandit_bench.runs.job"],
    "hdbandit_bench.loops": ["hdbandit_bench.play.loops"],
    "hdbandit_bench.page": ["hdbandit_bench.report.page"],
    "hdbandit_bench.plots": ["hdbandit_bench.report.plots"],
    "hdbandit_bench.provenance": ["hdbandit_bench.runs.provenance"],
    "hdbandit_bench.report": ["hdbandit_bench.report.folder:write_report"],
    "hdbandit_bench.runner": ["hdbandit_bench.runs.runner"],
    "hdbandit_bench.specs": ["hdbandit_bench.runs.specs"],
    "hdbandit_bench.statistics": ["hdbandit_bench.report.statistics"],
    "hdbandit_bench.store": ["hdbandit_bench.runs.store"],
    "hdbandit_bench.suites": ["hdbandit_bench.runs.suites"],
    "hdbandit_bench.tables": ["hdbandit_bench.report.tables"],
    "hdbandit_bench.user_code": ["hdbandit_bench.runs.user_code"],
    "hdbandit_bench.workers": ["hdbandit_bench.runs.workers"],
    "hdbandit_gym.checks": ["hdbandit_gym.support.checks"],
    "hdbandit_gym.kernels": [
        "hdbandit_gym.support.arrays:Floats,Ints",
        "hdbandit_gym.kernels.intrinsics:matrix_product,multiply_high",
        "hdbandit_gym.support.sources:source_digest",
    ],
    "hdbandit_gym.labels": ["hdbandit_gym.support.labels"],
    "hdbandit_gym.lanes": ["hdbandit_gym.kernels.lanes"],
    "hdbandit_gym.streams": ["hdbandit_gym.kernels.streams"],
    "hdbandit_gym.vectors": ["hdbandit_gym.kernels.arithmetic"],
}
"""Where a released module's names are now: all of a `module`, or `module:these,names`."""


def lookup(module: str, name: str) -> Any:
    """What `module.name` was, now that the module does not define it."""
    if f"{module}.{name}" in MOVED:
        return import_module(f"{module}.{name}")
    for home, _, listed in (entry.partition(":") for entry in MOVED.get(module, [])):
        offered = listed.split(",") if listed else dir(import_module(home))
        if name == "__all__" and not listed:
            return [each for each in offered if not each.startswith("_")]
        if name in offered and not name.startswith("__"):
            return getattr(import_module(home), name)
    raise AttributeError(f"module {module!r} has no attribute {name!r}")


class _Gone(Loader):
    def exec_module(self, module: ModuleType) -> None:
        vars(module)["__getattr__"] = partial(lookup, module.__name__)


class _Changed(SourceFileLoader):
    def exec_module(self, module: ModuleType) -> None:
        super().exec_module(module)
        _Gone().exec_module(module)


class _Finder(MetaPathFinder):
    def find_spec(self, name: str, path: Sequence[str] | None, _: Any = None) -> ModuleSpec | None:
        if name not in MOVED:
            return None
        spec = PathFinder.find_spec(name, path)
        if spec is None or spec.origin is None:
            return ModuleSpec(name, _Gone())
        spec.loader = _Changed(name, spec.origin)
        return spec


sys.meta_path.insert(0, _Finder())
