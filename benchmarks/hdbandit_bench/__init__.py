"""Play agents in environments, store the results, and compare them.

- `rollout` plays one episode, and `check_agent` tests an agent of your own.
- `compare` and `run_suite` play many on all cores, and `load` reads what they have stored.
- `leaderboard`, `summarize`, the figures and `write_report` present the results.
- `evaluate_log` estimates from a log with contexts what another policy would earn.
- `collect` records episodes to train on, and `evaluate` scores what was trained.
- `add_agent` and `add_diagnostic` make your own known to all of these.
"""

import importlib
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from hdbandit_bench.comparison import compare, run_suite
    from hdbandit_bench.datasets.collection import collect
    from hdbandit_bench.datasets.episodes import Episodes
    from hdbandit_bench.logs.evaluation import LogEstimate, evaluate_log
    from hdbandit_bench.meta.evaluation import Evaluation, evaluate
    from hdbandit_bench.play.contract import check_agent
    from hdbandit_bench.play.diagnostics import Checkpoint, Diagnostic, add_diagnostic
    from hdbandit_bench.play.episode import Trace, rollout
    from hdbandit_bench.registry import AgentRecord, add_agent
    from hdbandit_bench.report.aggregates import (
        bbob_summary,
        performance_profiles,
        regret_ratios,
        scores,
    )
    from hdbandit_bench.report.folder import write_report
    from hdbandit_bench.report.plots import curve_figure, profile_figure, sweep_figure
    from hdbandit_bench.report.summaries import leaderboard, paired_differences, summarize
    from hdbandit_bench.report.sweeps import sweep_exponents
    from hdbandit_bench.runs.results import load, load_tuning

__all__ = [
    "AgentRecord",
    "Checkpoint",
    "Diagnostic",
    "Episodes",
    "Evaluation",
    "LogEstimate",
    "Trace",
    "add_agent",
    "add_diagnostic",
    "bbob_summary",
    "check_agent",
    "collect",
    "compare",
    "curve_figure",
    "evaluate",
    "evaluate_log",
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

_LAZY_NAMES = {
    "play.contract": ("check_agent",),
    "play.diagnostics": ("Checkpoint", "Diagnostic", "add_diagnostic"),
    "play.episode": ("Trace", "rollout"),
    "registry": ("AgentRecord", "add_agent"),
    "comparison": ("compare", "run_suite"),
    "datasets.collection": ("collect",),
    "datasets.episodes": ("Episodes",),
    "logs.evaluation": ("LogEstimate", "evaluate_log"),
    "meta.evaluation": ("Evaluation", "evaluate"),
    "runs.results": ("load", "load_tuning"),
    "report.summaries": ("leaderboard", "paired_differences", "summarize"),
    "report.aggregates": ("bbob_summary", "performance_profiles", "regret_ratios", "scores"),
    "report.sweeps": ("sweep_exponents",),
    "report.plots": ("curve_figure", "profile_figure", "sweep_figure"),
    "report.folder": ("write_report",),
}
"""The public names, by module. Each is imported on first use. Type checkers read them above."""


def __getattr__(name: str) -> Any:
    """Load numba, pandas and Matplotlib only for those who need them."""
    for module_name, names in _LAZY_NAMES.items():
        if name in names:
            module = importlib.import_module(f"{__name__}.{module_name}")
            return getattr(module, name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__})
