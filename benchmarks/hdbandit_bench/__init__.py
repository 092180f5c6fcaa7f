"""Play agents in environments, store the results, and compare them.

- `rollout` plays one episode, and `check_agent` tests an agent of your own.
- `compare` and `run_suite` play many on all cores, and `load` reads what they have stored.
- `leaderboard`, `summarize`, the figures and `write_report` present the results.
- `evaluate_log` estimates from a log with contexts what another policy would earn.
- `collect` records episodes to train on, and `evaluate` scores what was trained.
- `add_agent` and `add_diagnostic` make your own known to all of these.
"""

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


def __getattr__(name: str) -> Any:
    """Import a public name from its module above on first use, as pandas loads slowly."""
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    from hdbandit_gym.sources import passed_on  # `hdbandit --help` does without this package.

    return passed_on(__name__, name)


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__})
