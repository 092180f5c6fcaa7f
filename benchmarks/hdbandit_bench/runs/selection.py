"""Pick a part of a suite, by its agents and tasks."""

from collections.abc import Sequence
from fnmatch import fnmatchcase

from hdbandit_bench.runs.cell import Cell
from hdbandit_gym.inputs import checks


def select(
    cells: list[Cell],
    *,
    only: Sequence[str] = (),
    skip: Sequence[str] = (),
    tasks: Sequence[str] = (),
    peers: bool = True,
) -> list[Cell]:
    """Keep the cells that pass every filter. A filter that is empty passes all.

    Parameters
    ----------
    cells : list of Cell
        The whole suite.
    only : str or list of str, optional
        The names or labels of the agents to keep.
    skip : str or list of str, optional
        The names or labels of the agents to leave out.
    tasks : str or list of str, optional
        Texts such as "BBOB d=40". A task is kept if its label has all the words of one of them.
        A word may hold a `*`, or be the environment's ID.
    peers : bool, default True
        Whether to keep the agents of other libraries.

    Raises
    ------
    ValueError
        If a name or a text matches nothing in the suite.
    """
    only = _as_list(only)
    skip = _as_list(skip)
    tasks = _as_list(tasks)
    _require_matches(cells, only + skip, tasks)

    if only:
        cells = [cell for cell in cells if _agent_names(cell).intersection(only)]
    cells = [cell for cell in cells if _agent_names(cell).isdisjoint(skip)]
    if tasks:
        cells = [cell for cell in cells if any(_task_has(cell, words) for words in tasks)]
    if not peers:
        cells = [cell for cell in cells if not _is_peer(cell)]
    return cells


def _as_list(texts: Sequence[str]) -> list[str]:
    return [texts] if isinstance(texts, str) else list(texts)


def _require_matches(cells: list[Cell], agents: list[str], tasks: list[str]) -> None:
    known_agents = sorted({name for cell in cells for name in _agent_names(cell)})
    for name in agents:
        checks.choice("agent of this suite", name, known_agents)
    for words in tasks:
        if not any(_task_has(cell, words) for cell in cells):
            example = cells[0].task.label
            raise ValueError(f"no task has the words {words!r}; their labels are like {example!r}")


def _agent_names(cell: Cell) -> set[str]:
    return {cell.agent.name, cell.agent.label}


def _is_peer(cell: Cell) -> bool:
    record = cell.agent.record
    return record is not None and record.peer


def _task_has(cell: Cell, words: str) -> bool:
    own_words = [cell.task.env, *cell.task.label.split()]
    for word in words.split():
        # The plain comparison finds a word with brackets, which a pattern reads as a set.
        is_found = word in own_words or any(fnmatchcase(own, word) for own in own_words)
        if not is_found:
            return False
    return True
