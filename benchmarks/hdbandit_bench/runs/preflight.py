"""Check cells before anything is played or written, so that bad input costs no time."""

from collections.abc import Iterable

from hdbandit_agents import CannotPlay, PolicyAgent
from hdbandit_bench import catalog
from hdbandit_bench.runs.arguments import located
from hdbandit_bench.runs.cell import Cell
from hdbandit_bench.runs.task_spec import TaskSpec
from hdbandit_bench.runs.trained import require_fair_test
from hdbandit_gym import Problem


class Preflight:
    """It makes each task's environment once, and builds the built-in agents for it.

    A user's agent may hang or exit, so only workers build it.
    """

    def __init__(self) -> None:
        self._problems: dict[TaskSpec, Problem] = {}

    def refusals(self, cells: Iterable[Cell]) -> dict[str, str]:
        """Find the cells whose agent cannot play their task.

        Parameters
        ----------
        cells : iterable of Cell
            Cells that have a setting, and runs left to play.

        Returns
        -------
        dict
            The agent's reason, by the key of each such cell.

        Raises
        ------
        ValueError
            If an argument or a setting is bad, or a trained policy would get an unfair test.
        """
        refusals = {}
        for cell in cells:
            with located(cell.place):
                problem = self._problem_of(cell)
                if _is_trained_policy(cell.agent.build):
                    require_fair_test(cell.task)
                if reason := _refusal(cell, problem):
                    refusals[cell.key] = reason
        return refusals

    def _problem_of(self, cell: Cell) -> Problem:
        if cell.task not in self._problems:
            env, problem = cell.task.make(cell.seeds[0])
            env.close()
            self._problems[cell.task] = problem
        return self._problems[cell.task]


def _is_trained_policy(build: object) -> bool:
    return isinstance(build, type) and issubclass(build, PolicyAgent)


def _refusal(cell: Cell, problem: Problem) -> str | None:
    """Return why a built-in agent cannot play, if it cannot."""
    agent = cell.agent
    if not catalog.is_built_in(agent.build):
        return None
    try:
        catalog.build_agent(agent.build, problem, cell.seeds[0], agent.settings)
    except (CannotPlay, ModuleNotFoundError) as error:
        return str(error)
    except Exception as error:
        if agent.settings:
            raise ValueError(f"agent {agent.label}: {error}") from error
        return str(error)  # With no settings to blame, the problem is past one of its limits.
    return None
