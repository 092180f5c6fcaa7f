"""How much more memory this process may take."""

from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

import psutil

CONTROL_GROUPS, OWN_GROUPS = Path("/sys/fs/cgroup"), Path("/proc/self/cgroup")
_GROUP_FILES = {  # by the controller that OWN_GROUPS names: none in version 2, "memory" in 1
    "": ("memory.max", "memory.current", "inactive_file"),
    "memory": ("memory.limit_in_bytes", "memory.usage_in_bytes", "total_inactive_file"),
}


def free_bytes() -> int:
    """The least of what the machine, `ulimit` and a container leave."""
    return max(min(psutil.virtual_memory().available, *_under_ulimit(), *_in_groups(), 2**63), 0)


def _under_ulimit() -> Iterator[int]:
    process = psutil.Process()
    if not hasattr(process, "rlimit"):  # Only Linux and FreeBSD enforce these.
        return
    used = process.memory_info()
    for kind, taken in (psutil.RLIMIT_AS, used.vms), (psutil.RLIMIT_DATA, used.data):
        if (limit := process.rlimit(kind)[0]) != psutil.RLIM_INFINITY:
            yield limit - taken


def _in_groups() -> Iterator[int]:
    """What is left in this process's control group, and in each one above it."""
    for line in OWN_GROUPS.read_text().splitlines() if OWN_GROUPS.exists() else ():
        _, controller, name = line.split(":", 2)
        if controller not in _GROUP_FILES:
            continue
        group = Path(name.lstrip("/"))
        for each in group, *group.parents:
            with suppress(OSError, ValueError):  # It is out of sight, or its limit is "max".
                yield _left_in(CONTROL_GROUPS / controller / each, *_GROUP_FILES[controller])


def _left_in(folder: Path, limit_file: str, usage_file: str, cache_entry: str) -> int:
    left = int((folder / limit_file).read_text()) - int((folder / usage_file).read_text())
    statistics = folder / "memory.stat"
    lines = statistics.read_text().splitlines() if statistics.exists() else []
    # Cached files count as used, but give way.
    return left + int(dict(map(str.split, lines)).get(cache_entry, 0))
