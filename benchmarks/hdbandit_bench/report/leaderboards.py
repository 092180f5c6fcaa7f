"""Tasks by agents, with the best and its ties marked."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import pandas as pd

from hdbandit_bench.report.bootstrap import mean_of
from hdbandit_bench.report.curves import Curves, Results, by_task
from hdbandit_bench.report.names import (
    env_name,
    env_names,
    natural_order,
    proper_names,
    settings_note,
    shown,
    spelled,
)
from hdbandit_bench.report.ranking import Ranking
from hdbandit_bench.report.tables import plus_minus
from hdbandit_bench.report.tex import Best, Tied

_OWN_COLUMNS = ("task", "env", "measure", "best", "tied_with_best")


@dataclass(frozen=True)
class Board:
    """Its rows are in order of environment, and then of the arguments, by their values."""

    tasks: dict[str, list[Curves]]
    rankings: dict[str, Ranking]
    arguments: list[str]
    agents: list[str]

    @classmethod
    def of(cls, results: Results, measure: str = "regret") -> "Board":
        tasks = dict(by_task(results))
        rankings = {task: Ranking.of(entrants, measure) for task, entrants in tasks.items()}
        firsts = {task: tasks[task][0] for task, ranking in rankings.items() if ranking.finals}
        # The argument with the most values comes last, so that neighboring rows differ in it.
        arguments = sorted(
            {name for curves in firsts.values() for name in curves.arguments},
            key=lambda name: (len({str(c.arguments.get(name)) for c in firsts.values()}), name),
        )
        order = sorted(firsts, key=lambda task: _place(firsts[task], arguments))
        agents = {agent for task in order for agent in rankings[task].finals}
        return cls(
            {task: tasks[task] for task in order},
            {task: rankings[task] for task in order},
            arguments,
            sorted(agents, key=lambda agent: natural_order(agent.lower())),
        )

    def numbers(self) -> pd.DataFrame:
        taken = {*_OWN_COLUMNS, *self.agents}
        rows = []
        for task, ranking in self.rankings.items():
            first = self.tasks[task][0]
            values = [first.arguments.get(name) for name in self.arguments]
            means = {agent: mean_of(own).value for agent, own in ranking.finals.items()}
            tied = [agent for agent in list(means)[1:] if ranking.ties(agent)]
            marks = [ranking.best, "; ".join(tied)]
            rows.append(
                [
                    task,
                    first["env"],
                    *values,
                    ranking.quantity,
                    *map(means.get, self.agents),
                    *marks,
                ]
            )
        arguments = [f"{name} (argument)" if name in taken else name for name in self.arguments]
        columns = [*_OWN_COLUMNS[:2], *arguments, "measure", *self.agents, *_OWN_COLUMNS[3:]]
        return pd.DataFrame(rows, columns=columns)

    def readable(self) -> pd.DataFrame:
        """Indexed by what differs between the tasks. The caption has the rest."""
        cells = [
            [_cell(ranking, agent) for agent in self.agents] for ranking in self.rankings.values()
        ]
        keys = self._keys()
        keys = keys.loc[:, keys.nunique() > 1]
        if keys.empty or keys.duplicated().any():
            keys = pd.DataFrame({"Task": list(self.tasks)})
        names = list(proper_names(self.agents).values())
        return pd.DataFrame(cells, pd.MultiIndex.from_frame(keys), names, dtype=object)

    def caption(self) -> str:
        keys = self._keys().drop(columns=["Environment", "Measure"])
        fixed = spelled(keys.loc[:, keys.nunique() == 1].iloc[0].to_dict())
        quantities = {
            f"{ranking.quantity} ({'higher' if ranking.higher_is_better else 'lower'} is better)"
            for ranking in self.rankings.values()
        }
        seeds = sorted({len(curves.seeds) for own in self.tasks.values() for curves in own})
        counted = f"{seeds[0]} to {seeds[-1]}" if len(seeds) > 1 else seeds[0]
        return (
            f"{', '.join(filter(None, [env_names(self.tasks), fixed]))}: mean "
            f"{' or '.join(sorted(quantities))} over {counted} seed{'s' * (seeds[-1] > 1)}, ± half "
            "the 95% interval. The best is bold, and those that cannot be told from it are "
            f"underlined. {settings_note(self.tasks)}"
        ).strip()

    def _keys(self) -> pd.DataFrame:
        return pd.DataFrame(
            {"Environment": env_name(first["env"])}
            | {name: shown(first.arguments.get(name, "–")) for name in self.arguments}
            | {"Measure": self.rankings[task].quantity}
            for task, (first, *_) in self.tasks.items()
        )


def leaderboard(results: Results, measure: str = "regret") -> pd.DataFrame:
    """A row for each task, with its arguments, each agent's mean, the best agent and its ties."""
    return Board.of(results, measure).numbers()


def _place(curves: Curves, arguments: Sequence[str]) -> list[Any]:
    values = [curves.arguments.get(name, "") for name in arguments]
    return [
        curves["env"],
        *((1, v) if isinstance(v, int | float) else (0, natural_order(str(v))) for v in values),
    ]


def _cell(ranking: Ranking, agent: str) -> str:
    if agent not in ranking.finals:
        return ""
    text = plus_minus(mean_of(ranking.finals[agent]))
    return Best(text) if agent == ranking.best else Tied(text) if ranking.ties(agent) else text
