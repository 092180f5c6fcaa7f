"""Play agents in environments, store the results, and compare them."""

import importlib
from typing import TYPE_CHECKING, Any

from hdbandit_bench.contract import check_agent
from hdbandit_bench.episode import Trace, rollout

if TYPE_CHECKING:
    from hdbandit_bench.report import write_report
    from hdbandit_bench.runner import compare, run_suite
    from hdbandit_bench.statistics import paired_differences, scores, summarize
    from hdbandit_bench.store import load

__all__ = [
    "Trace",
    "check_agent",
    "compare",
    "load",
    "paired_differences",
    "rollout",
    "run_suite",
    "scores",
    "summarize",
    "write_report",
]

_LAZY = {
    "compare": "runner",
    "run_suite": "runner",
    "load": "store",
    "paired_differences": "statistics",
    "scores": "statistics",
    "summarize": "statistics",
    "write_report": "report",
}


def __getattr__(name: str) -> Any:
    """Load pandas and Matplotlib only for those who need more than `rollout`."""
    if name not in _LAZY:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(importlib.import_module(f"{__name__}.{_LAZY[name]}"), name)
