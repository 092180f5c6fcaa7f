"""Agents, environments, settings and numbers as a reader should see them."""

import json
import math
import re
from collections import Counter
from collections.abc import Collection, Mapping
from typing import Any

from hdbandit_bench.catalog import agent_arguments
from hdbandit_bench.registry import AGENTS
from hdbandit_bench.report.intervals import Estimate


def agent_names(labels: Mapping[str, str], tuned_preset: Collection[str] = ()) -> dict[str, str]:
    """From each label's agent. `lin-ts,preset=paper` is "LinTS (preset=paper)".

    An agent with presets always shows its own, so that ours is never taken for a paper's. A label
    that a user gave stays, and so do labels that would come out alike. The labels in `tuned_preset`
    have theirs by task.
    """
    names = {}
    for label, name in labels.items():
        head, *settings = re.split(r",(?=\w+=)", label)
        if head.removesuffix(" (tuned)") == name:
            proper = AGENTS[name].label if name in AGENTS else name.rpartition(":")[2]
            head = proper + head.removeprefix(name)
            is_shown = any(each.startswith("preset=") for each in settings)
            if (preset := default_preset(name)) and not (is_shown or label in tuned_preset):
                settings.insert(0, f"preset={preset}")
        if settings and head.endswith(" (tuned)"):
            head, settings = head.removesuffix(" (tuned)"), ["tuned", *settings]
        names[label] = f"{head} ({', '.join(settings)})" if settings else head
    uses = Counter(names.values())
    return {label: name if uses[name] == 1 else label for label, name in names.items()}


def default_preset(name: str) -> str | None:
    """The preset that the agent of this name plays when it is given none. None if it has none."""
    arguments = agent_arguments(AGENTS[name].build) if name in AGENTS else None
    preset = (arguments or {}).get("preset")
    return preset if isinstance(preset, str) else None


def env_name(env: str) -> str:
    """`HDBandit-FewVars-v0` is "FewVars", and `lab:NeedleEnv` "Needle"."""
    return re.sub(r"^.*:|^HDBandit-|(?<=\w)(Env)?(-v0)?$", "", env)


def shown(value: Any) -> str:
    text = value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
    return text if len(text) <= 40 else text[:39] + "…"


def spelled(arguments: Mapping[str, Any]) -> str:
    return ", ".join(f"{key}={shown(value)}" for key, value in arguments.items())


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"


def natural_order(text: str) -> list[Any]:
    """A sort key that puts `d=20` before `d=100`."""
    parts = re.split(r"(\d+(?:\.\d+)?(?:e[-+]?\d+)?)", text)
    return [float(part) if i % 2 else part for i, part in enumerate(parts)]


def number(value: float) -> str:
    if math.isnan(value):
        return "–"
    return f"{value:,.0f}" if 100 <= abs(value) < 1e12 else f"{value + 0:.3g}"


def bracketed(estimate: Estimate, digits: int | None = None) -> str:
    value, low, high = (
        number(v) if digits is None or not abs(v) < 100 else f"{v:z.{digits}f}" for v in estimate
    )
    return value if math.isnan(estimate.low) else f"{value} [{low}, {high}]"


def plus_minus(estimate: Estimate) -> str:
    """With half the width of the interval, and as many decimals as that deserves."""
    margin = (estimate.high - estimate.low) / 2
    if not margin > 1e-9 * abs(estimate.value):
        return number(estimate.value)
    decimals = max(0, 1 - math.floor(math.log10(max(margin, abs(estimate.value) / 100))))
    if decimals > 5 or abs(estimate.value) >= 1e9:
        return f"{estimate.value:.3g} ± {margin:.2g}"
    return f"{estimate.value:z,.{decimals}f} ± {margin:,.{decimals}f}"


def power_of_ten(value: float, digits: int = 1) -> str:
    """As 3·10⁵, or 10⁵."""
    factor, power = f"{value:.{digits - 1}e}".split("e")
    raised = str(int(power)).translate(str.maketrans("-0123456789", "⁻⁰¹²³⁴⁵⁶⁷⁸⁹"))
    return f"{float(factor):g}·10{raised}".removeprefix("1·")
