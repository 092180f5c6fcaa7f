"""A folder holds one version of each environment, and of each label. Find what breaks that."""

import json
from collections.abc import Mapping
from functools import lru_cache
from pathlib import Path
from typing import Any

from hdbandit_bench.runs.identity.missing import Changed
from hdbandit_bench.runs.identity.opened_files import PREFIX, content_digest
from hdbandit_bench.runs.specs import Cell
from hdbandit_bench.runs.store import Store, cell_of, read_file


class Versions:
    """Those that some cells use. `diagnostics` has the hash of each of the user's."""

    def __init__(self, cells: list[Cell], diagnostics: Mapping[str, str], store: Store) -> None:
        self._store, self._finished, self._diagnostics = store, store.finished(), diagnostics
        self._cells = {(cell.task.label, cell.agent.label): cell_of(cell.key) for cell in cells}
        self._hashes: dict[str, set[str]] = {}
        for cell in cells:
            measured = {f"{cell.task.label} ({name})": code for name, code in diagnostics.items()}
            for name, code in (cell.dependencies | measured).items():
                self._hashes.setdefault(name, set()).add(code)
        self._users_own = {
            cell.task.env if cell.task.spec else cell.task.label
            for cell in cells
            if cell.task.code.is_users
        }
        self._may_read_files = {
            *(cell.task.label for cell in cells if cell.task.code.is_users),
            *(cell.agent.label for cell in cells if cell.agent.code.is_users),
        }
        self._retired = {
            (cell.agent.label, _setting(run.key))
            for cell in cells
            for run in self._finished[cell_of(cell.key)]
            if run.key != cell.key and not cell.trials
        }

    def outdated_runs(self) -> Changed:
        found, differ = {}, self._diagnostics or self._may_read_files
        for runs in self._finished.values():
            # Runs of one key and code differ only in their diagnostics and in the files that they
            # read. Without those, one can speak for all.
            witnesses = {(run.key, run.code): run for run in runs}
            for run in runs:
                path = self._store.path(run if differ else witnesses[run.key, run.code])
                if what := self.change(run.key, _first_row(path, path.stat().st_mtime_ns)):
                    found[run] = what
        return found

    def change(self, key: str, columns: Mapping[str, Any]) -> str | None:
        """What has changed since a run or a plan with these columns, if anything."""
        task, agent = columns["task"], columns["agent"]
        asked = self._cells.get((task, agent))
        is_retired = (agent, _setting(key)) in self._retired and not columns.get("tuned")
        if asked != cell_of(key) and (asked or is_retired):
            return f"the setting behind {agent}"
        if "dependencies" not in columns and {task, columns["env"]} & self._users_own:
            return f"the code behind {task}"  # Formats 1 and 2 do not record its version.
        used = json.loads(columns.get("dependencies", "{}"))
        for name, code in json.loads(columns.get("diagnostic_code", "{}")).items():
            used[f"{task} ({name})"] = code
        changed = [name for name in used if used[name] not in self._hashes.get(name, [used[name]])]
        if changed:
            return f"the code behind {max(changed, key=task.__ne__)}"
        if self._diagnostics or {task, agent} & self._may_read_files:
            for name, content in used.items():
                path = name.removeprefix(PREFIX)
                if path != name and content_digest(Path(path)) != content:
                    return f"the code behind {task}, which reads {path},"
        return None


def _setting(key: str) -> str:
    return key.partition(".")[2]


@lru_cache(maxsize=4096)
def _first_row(path: Path, modified: int) -> dict[str, Any]:
    return dict(read_file(path).slice(0, 1).to_pylist()[0])
