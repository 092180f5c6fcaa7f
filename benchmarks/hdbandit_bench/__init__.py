"""Play agents in environments, store the results, and compare them."""

import importlib
from typing import TYPE_CHECKING, Any

from hdbandit_bench.play.contract import check_agent
from hdbandit_bench.play.diagnostics import Checkpoint, Diagnostic, add_diagnostic
from hdbandit_bench.play.episode import Trace, rollout

if TYPE_CHECKING:
    from hdbandit_bench.catalog import add_agent
    from hdbandit_bench.report.aggregates import performance_profiles, regret_ratios
    from hdbandit_bench.report.bbob import bbob_summary
    from hdbandit_bench.report.folder import write_report
    from hdbandit_bench.report.leaderboards import leaderboard
    from hdbandit_bench.report.plots import curve_figure, profile_figure, sweep_figure
    from hdbandit_bench.report.statistics import paired_differences, scores, summarize
    from hdbandit_bench.report.sweeps import sweep_exponents
    from hdbandit_bench.roster import AgentRecord
    from hdbandit_bench.runs.runner import compare, run_suite
    from hdbandit_bench.runs.store import load, load_tuning

__all__ = [
    "AgentRecord",
    "Checkpoint",
    "Diagnostic",
    "Trace",
    "add_agent",
    "add_diagnostic",
    "bbob_summary",
    "check_agent",
    "compare",
    "curve_figure",
    "leaderboard",
    "load",
    "load_tuning",
    "paired_differences",
    "performance_profiles",
    "profile_figure",
    "regret_ratios",
    "rollout",
    "run_suite",
    "scores",
    "summarize",
    "sweep_exponents",
    "sweep_figure",
    "write_report",
]

_LAZY = {
    "AgentRecord": "roster",
    "add_agent": "catalog",
    "compare": "runs.runner",
    "run_suite": "runs.runner",
    "load": "runs.store",
    "load_tuning": "runs.store",
    "paired_differences": "report.statistics",
    "scores": "report.statistics",
    "summarize": "report.statistics",
    "write_report": "report.folder",
    "regret_ratios": "report.aggregates",
    "performance_profiles": "report.aggregates",
    "leaderboard": "report.leaderboards",
    "sweep_exponents": "report.sweeps",
    "bbob_summary": "report.bbob",
    "curve_figure": "report.plots",
    "sweep_figure": "report.plots",
    "profile_figure": "report.plots",
}


def __getattr__(name: str) -> Any:
    """Load pandas and Matplotlib only for those who need more than `rollout`."""
    if name not in _LAZY:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(importlib.import_module(f"{__name__}.{_LAZY[name]}"), name)
