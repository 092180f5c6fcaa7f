"""A results folder as a page, figures and tables."""

import json
from dataclasses import dataclass, field
from pathlib import Path

import pandas as pd

from hdbandit_bench.report import aggregates, bbob, plots, statistics, sweeps, tables, tex
from hdbandit_bench.report.curves import Tasks, families
from hdbandit_bench.report.leaderboards import Board
from hdbandit_bench.report.names import env_names, proper_names, settings_note
from hdbandit_bench.report.page import Page
from hdbandit_bench.runs import store

_METHOD = (
    "Seed i plays instance i, so all agents meet the same instances. Intervals and bands are 95% "
    "bootstrap intervals over seeds, and run narrow when seeds are few. Ties come from a paired "
    "t-test at 5%. Every figure is also in figures/, as PNG and PDF."
)
_SCORE = (
    "the interquartile mean over an agent's runs, with the number of tasks in parentheses. Lower "
    "is better. 1 is Uniform's regret, or Default's where only that played, and 0 is none. Where "
    "the optimum is unknown, 1 is no gain over Default. Compare agents only on the same tasks."
)
_RATIO = (
    "over Default's, as a geometric mean over the functions, whose number is in parentheses. "
    "Lower is better."
)
_EXPONENT = (
    "The exponent is the power of the argument that the final regret follows. A theorem's is an "
    "upper bound for large horizons, without its logarithms."
)
_TUNING = (
    "Each setting played the tuning seeds, which enter no other figure, and the best was chosen "
    "for each task. Each task's own table has the means."
)
_TASKS = (
    "A paired gap compares an agent with the best one, seed by seed. The slope is that of the last "
    "tenfold of rounds within a run, and no estimate of how regret grows with the horizon. Times "
    "leave out compilation."
)
_MEASURES = {"regret": "Regret", "simple_regret": "Simple regret"}
_FEW_FUNCTIONS = 6
"""More BBOB functions than this in one shape get its figure in place of their own."""


def write_report(folder: str | Path) -> Path:
    """Write report.html, figures/, and the tables as CSV and LaTeX. Returns the page's path."""
    folder = Path(folder)
    stored = store.load(folder)
    results = store.without_tuning_seeds(stored)
    tuning, looks = store.load_tuning(folder), plots.styles(results)
    report = _Report(folder, Page("Bandit benchmark", folder), Board.of(results).tasks, looks)
    _introduce(report.page, results, _count_runs(stored) - _count_runs(results))
    report.add_scores()
    report.add_bbob()
    report.add_leaderboard()
    report.add_sweeps()
    report.add_profiles()
    report.add_tuning(tuning)
    report.add_tasks(tuning)
    tex.write_document(report.latex, folder / "summary.tex")
    return report.page.write("report.html")


@dataclass
class _Report:
    folder: Path
    page: Page
    tasks: Tasks
    looks: plots.Styles
    latex: list[str] = field(default_factory=list)

    def add_scores(self) -> None:
        scores = {measure: statistics.scores(self.tasks, measure) for measure in _MEASURES}
        self._csv("scores", scores)
        if len(scores["regret"]):
            self.page.heading("Scores across tasks")
        for measure, rows in scores.items():
            if len(rows):
                single = rows["env"].nunique() == 2  # Then "all" would only repeat it.
                rows = rows[rows["env"] != "all"] if single else rows
                overall_first = rows.assign(part=rows["env"] != "all").sort_values(
                    ["part", "env", "tasks", "score"], ascending=[True, True, False, True]
                )
                caption = f"Scores by {_MEASURES[measure].lower()}: {_SCORE}"
                with self.page.folded(_MEASURES[measure], opened=measure == "regret"):
                    table = tables.crossed(overall_first, "env", "score", "tasks")
                    self._table(f"{caption} {settings_note(self.tasks)}", table)

    def add_bbob(self) -> None:
        if not (shapes := bbob.shapes(self.tasks)):
            return
        summaries = {measure: bbob.bbob_summary(self.tasks, measure) for measure in _MEASURES}
        self._csv("bbob", summaries)
        self.page.heading("BBOB")
        for shape, rows in summaries["regret"].query("group == 'all'").groupby("shape", sort=False):
            figure = plots.ratio_figure(f"BBOB, {shape}", rows, self.looks)
            self.page.figure(figure, plots.file_stem(f"BBOB {shape}"), f"Regret on BBOB, {shape}")
        for measure, summary in summaries.items():
            with self.page.folded(f"{_MEASURES[measure]}, by group", opened=measure == "regret"):
                for shape, rows in summary.groupby("shape", sort=False):
                    caption = f"BBOB, {shape}: {_MEASURES[measure].lower()} {_RATIO}"
                    table = tables.crossed(rows, "group", "ratio", "functions")
                    self._table(f"{caption} {settings_note(shapes[shape])}", table)

    def add_leaderboard(self) -> None:
        self.page.heading("Leaderboard")
        for measure, title in _MEASURES.items():
            if not (whole := Board.of(self.tasks, measure)).tasks:
                continue
            name, before = _file_name("leaderboard", measure), len(self.latex)
            tables.write_csv(whole.numbers(), self.folder / f"{name}.csv")
            with self.page.folded(title, opened=measure == "regret"):
                for family in families(whole.tasks):
                    board = Board.of(family, measure)
                    self._table(board.caption(), board.readable())
            tex.write_document(self.latex[before:], self.folder / f"{name}.tex")

    def add_sweeps(self) -> None:
        found = sweeps.find_sweeps(self._drawn())
        exponents = sweeps.exponents_of(found)
        tables.write_csv(exponents, self.folder / "exponents.csv")
        if not found:
            return
        self.page.heading("Sweeps")
        points = [
            each for sweep in found for line in sweep.lines.values() for each in line.values()
        ]
        note = f"{_EXPONENT} {settings_note({'': list(dict.fromkeys(points))})}"
        self.page.paragraph(note)
        for sweep in found:
            stem = plots.file_stem(f"sweep {sweep.title}")
            self.page.figure(plots.draw_sweep(sweep), stem, f"Final regret against {sweep.title}")
        if len(fitted := exponents.dropna(subset="exponent")):
            self.latex.append(tex.latex(note, tables.readable_exponents(fitted)))

    def add_profiles(self) -> None:
        groups = [own for own in families(self.tasks) if len(aggregates.comparable(own)) > 1]
        if groups:
            self.page.heading("Performance profiles")
            self.page.paragraph(
                "The share of its tasks on which an agent's mean regret is within a factor of the "
                "best agent's. Higher is better. Tasks with an unknown optimum are left out."
            )
        for tasks in groups:
            title = f"profile {env_names(tasks)}"
            self.page.figure(plots.profile_figure(tasks), plots.file_stem(title), title)

    def add_tuning(self, tuning: pd.DataFrame) -> None:
        if len(tuning):
            tables.write_csv(tuning, self.folder / "tuning.csv")
            self.page.heading("Tuning")
            self._table(_TUNING, tables.readable_choices(tuning))

    def add_tasks(self, tuning: pd.DataFrame) -> None:
        summary, drawn = statistics.summarize(self.tasks), self._drawn()
        tables.write_csv(summary, self.folder / "summary.csv")
        tables.write_csv(statistics.paired_differences(self.tasks), self.folder / "differences.csv")
        self.page.heading("Each task")
        self.page.paragraph(_TASKS)
        for task, rows in summary.groupby("task", sort=False):
            with self.page.folded(task, opened=len(self.tasks) <= 4):
                for column, title in plots.plotted_columns(self.tasks[task]).items():
                    if task in drawn:
                        figure = plots.draw_curves(task, self.tasks[task], column, self.looks)
                        suffix = "" if column == self.tasks[task][0].measure else f"-{column}"
                        self.page.figure(figure, plots.file_stem(task) + suffix, f"{title}, {task}")
                table = tables.readable_summary(rows)
                self.page.table(table)
                self.latex.append(tex.latex(task, table))
                if len(tried := tuning[tuning["task"] == task]):
                    self.page.table(tables.readable_tuning(tried))

    def _drawn(self) -> Tasks:
        """The tasks that get figures of their own."""
        shapes = [own for own in bbob.shapes(self.tasks).values() if len(own) > _FEW_FUNCTIONS]
        return {task: own for task, own in self.tasks.items() if all(task not in s for s in shapes)}

    def _table(self, caption: str, table: pd.DataFrame) -> None:
        self.page.paragraph(caption)
        self.page.table(table)
        self.latex.append(tex.latex(caption, table))

    def _csv(self, name: str, by_measure: dict[str, pd.DataFrame]) -> None:
        for measure, table in by_measure.items():
            tables.write_csv(table, self.folder / f"{_file_name(name, measure)}.csv")


def _file_name(name: str, measure: str) -> str:
    return name if measure == "regret" else f"{name}_{measure}"


def _count_runs(results: pd.DataFrame) -> int:
    return len(results[["task", "agent", "seed"]].drop_duplicates())


def _introduce(page: Page, results: pd.DataFrame, left_out: int) -> None:
    page.paragraph(_METHOD)
    used = {pair for text in results["versions"].unique() for pair in json.loads(text).items()}
    page.paragraph(f"Run with {', '.join(f'{name} {version}' for name, version in sorted(used))}.")
    if left_out:
        page.paragraph(f"{left_out:,} runs on tuning seeds, from 1000, are left out.")
    codes = results.groupby(["agent", "task"])["code"].nunique()
    if mixed := codes[codes > 1].index.unique("agent").tolist():
        names = ", ".join(proper_names(mixed).values())
        page.paragraph(f"Caution: the runs of {names} come from more than one version of the code.")
