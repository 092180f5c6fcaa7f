"""Agents, environments and settings as a reader should see them."""

import json
import re
from collections import Counter
from collections.abc import Iterable, Mapping
from typing import Any

from hdbandit_bench.report.curves import Results, by_task
from hdbandit_bench.roster import ROSTER


def proper_name(label: str) -> str:
    """`lin-ts,preset=paper` is "LinTS (preset=paper)". A name that a user gave stays."""
    head, *settings = re.split(r",(?=\w+=)", label)
    name, space, remark = head.partition(" ")
    head = (ROSTER[name].label if name in ROSTER else name) + space + remark
    return f"{head} ({', '.join(settings)})" if settings else head


def proper_names(labels: Iterable[str]) -> dict[str, str]:
    """Labels that would come out alike stay as they are."""
    names = {label: proper_name(label) for label in labels}
    uses = Counter(names.values())
    return {label: name if uses[name] == 1 else label for label, name in names.items()}


def env_name(env: str) -> str:
    return env.removeprefix("HDBandit-").removesuffix("-v0")


def env_names(results: Results) -> str:
    return ", ".join(sorted({env_name(entrants[0]["env"]) for _, entrants in by_task(results)}))


def shown(value: Any) -> str:
    text = value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
    return text if len(text) <= 40 else text[:39] + "…"


def spelled(arguments: Mapping[str, Any]) -> str:
    return ", ".join(f"{key}={shown(value)}" for key, value in arguments.items())


def natural_order(text: str) -> list[Any]:
    """A sort key that puts `d=20` before `d=100`."""
    parts = re.split(r"(\d+(?:\.\d+)?(?:e[-+]?\d+)?)", text)
    return [float(part) if i % 2 else part for i, part in enumerate(parts)]


def settings_note(results: Results) -> str:
    """The settings of every peer, and of any other agent whose name does not show them."""
    used: dict[str, Counter[str]] = {}
    tuned = set()
    for _, entrants in by_task(results):
        for curves in entrants:
            label, record = curves["agent"], ROSTER.get(curves["agent_name"])
            unsaid = any(f"{key}=" not in label for key in curves.settings)
            if curves.is_tuned:
                tuned.add(label)
            if unsaid or (record and record.peer and not curves.settings):
                used.setdefault(label, Counter())[spelled(curves.settings)] += 1
    notes, untouched = [], []
    for label, name in proper_names(sorted(used)).items():
        if list(used[label]) == [""]:
            untouched.append(name)
            continue
        counted = [
            f"{setting} on {count} task{'s' * (count > 1)}" if len(used[label]) > 1 else setting
            for setting, count in used[label].most_common()
        ]
        notes.append(
            f"{name} {'is tuned to' if label in tuned else 'plays with'} {'; '.join(counted)}."
        )
    return " ".join(notes + [f"With default settings: {', '.join(untouched)}."] * bool(untouched))
