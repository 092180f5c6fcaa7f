"""How much more memory this process may take."""

from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import psutil

CONTROL_GROUPS = Path("/sys/fs/cgroup")
"""Where Linux shows the control groups, by which a container's memory is limited."""
OWN_GROUPS = Path("/proc/self/cgroup")
"""It has a line `number:controller:path` for each group that this process is in."""


class _MemoryFiles(NamedTuple):
    """Where a control group states its memory, in bytes.

    Attributes
    ----------
    limit : str
        The file with the most that the group may use.
    usage : str
        The file with what it uses.
    cache_entry : str
        The entry of `memory.stat` with the part of that which is only cached files.
    """

    limit: str
    usage: str
    cache_entry: str


_FILES_BY_CONTROLLER = {
    # Version 2 of control groups names no controller.
    "": _MemoryFiles("memory.max", "memory.current", "inactive_file"),
    "memory": _MemoryFiles("memory.limit_in_bytes", "memory.usage_in_bytes", "total_inactive_file"),
}


def free_bytes() -> int:
    """Return the least of what the machine, `ulimit` and a container leave."""
    amounts: list[int] = [psutil.virtual_memory().available]
    amounts.extend(_left_under_ulimit())
    amounts.extend(_left_in_control_groups())
    return max(min(amounts), 0)


def _left_under_ulimit() -> Iterator[int]:
    """Yield what is left under the limits on the address space and on the data, if they are set."""
    process = psutil.Process()
    if not hasattr(process, "rlimit"):  # Only Linux and FreeBSD enforce these.
        return
    memory = process.memory_info()
    used_by_resource = {psutil.RLIMIT_AS: memory.vms, psutil.RLIMIT_DATA: memory.data}
    for resource, used in used_by_resource.items():
        soft_limit, _ = process.rlimit(resource)
        if soft_limit != psutil.RLIM_INFINITY:
            yield soft_limit - used


def _left_in_control_groups() -> Iterator[int]:
    """Yield what is left in this process's control group, and in each one above it."""
    if not OWN_GROUPS.exists():
        return
    for line in OWN_GROUPS.read_text().splitlines():
        _, controller, path = line.split(":", 2)
        if controller not in _FILES_BY_CONTROLLER:
            continue
        own_group = Path(path.lstrip("/"))
        for group in (own_group, *own_group.parents):
            folder = CONTROL_GROUPS / controller / group
            with suppress(OSError, ValueError):  # It is out of sight, or its limit is "max".
                yield _left_in(folder, _FILES_BY_CONTROLLER[controller])


def _left_in(folder: Path, files: _MemoryFiles) -> int:
    limit = int((folder / files.limit).read_text())
    usage = int((folder / files.usage).read_text())
    # Cached files count as used, but give way.
    return limit - usage + _statistic(folder / "memory.stat", files.cache_entry)


def _statistic(file: Path, entry: str) -> int:
    """Read one of a file's lines `name value`. A missing one is 0."""
    if not file.exists():
        return 0
    values = dict(line.split() for line in file.read_text().splitlines())
    return int(values.get(entry, 0))
