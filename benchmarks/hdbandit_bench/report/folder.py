"""Write the report of a results folder: a page, figures, and tables as CSV and LaTeX."""

import json
import re
from collections import Counter
from pathlib import Path

import pandas as pd

from hdbandit_bench.report import aggregates, plots, summaries, sweeps, tables, tex
from hdbandit_bench.report.names import counted
from hdbandit_bench.report.page import Page, write_csv
from hdbandit_bench.report.ranking import rankings
from hdbandit_bench.report.tasks import TaskResults, by_task, env_names, group_by_agents, names_of
from hdbandit_bench.runs.results import load, load_plans, load_tuning, seeds_tuned_on
from hdbandit_bench.runs.store import Store

_METHOD_NOTE = (
    "Seed i plays instance i, so all agents meet the same instances. Intervals, bands and bars are "
    "95% t-intervals over seeds. Ties come from a paired t-test at 5%. An agent with a failed run "
    "ranks last. Every figure is also in figures/, as PNG and PDF."
)
_SCORE_NOTE = (
    "the mean over an agent's tasks, whose number is in parentheses. Lower is better. 1 is "
    "Uniform's regret, or Default's where only that played, and 0 is none. Where the optimum is "
    "unknown, 1 is no gain over Default. Compare agents only on the same tasks."
)
_RATIO_NOTE = (
    "over Default's, as a geometric mean over the functions, whose number is in parentheses. "
    "Lower is better."
)
_EXPONENT_NOTE = (
    "The exponent is the power of the argument that the final regret follows. Its bound in theory "
    "is for large horizons, and leaves out logarithms."
)
_TUNING_NOTE = "Each setting played the tuning seeds, and the best was chosen for each task."
_TASKS_NOTE = (
    "A paired gap compares an agent with the first, seed by seed. The slope is that of the last "
    "tenfold of rounds within a run, and no estimate of how regret grows with the horizon. Times "
    "leave out compilation."
)
_PROFILE_NOTE = (
    "The share of its tasks on which an agent's mean regret is within a factor of the best "
    "agent's. Higher is better. Tasks with an unknown optimum are left out."
)
_MEASURE_TITLES = {"regret": "Regret", "simple_regret": "Simple regret"}

_MOST_BBOB_CURVES = 6  # More functions than this in one shape get its figure in place of their own.
_MOST_UNFOLDED_TASKS = 4
_LISTING = ".report-files"  # What the last report wrote. The next may have fewer tasks and tables.


def write_report(folder: str | Path) -> Path:
    """Write a report on a results folder into that folder, as `hdbandit report` does.

    It replaces the files of the last report, and leaves out runs on tuning seeds. The page begins
    with a caution if tuning chose the end of a grid, and with any runs that failed or were never
    played. The files are these:

    - `report.html` has everything on one page, and needs no other file.
    - `figures/` has each plot as PNG and PDF.
    - `summary.csv`, `differences.csv`, `leaderboard.csv`, `scores.csv`, `bbob.csv`, `exponents.csv`
      and `tuning.csv` are the tables of `summarize`, `paired_differences`, `leaderboard`, `scores`,
      `bbob_summary`, `sweep_exponents` and `load_tuning`.
    - `summary.tex` has every table of the page, and `leaderboard.tex` the leaderboards. They
      compile alone with pdflatex, or as input to a document that uses booktabs.

    The leaderboard, scores and BBOB files have twins that end in `_simple_regret`.

    Parameters
    ----------
    folder : str or Path
        The `out` of `compare`, `run_suite` or a command.

    Returns
    -------
    Path
        The path of `report.html`.

    Raises
    ------
    ValueError
        If the folder has no results.

    Examples
    --------
    >>> import tempfile
    >>> from hdbandit_bench import compare, write_report
    >>> with tempfile.TemporaryDirectory() as out:
    ...     results = compare("HDBandit-FewVars-v0", ["uniform"], horizon=10, out=out, jobs=1)
    ...     print(write_report(out).name)
    report.html
    """
    report = _Report(Path(folder))
    report.add_introduction()
    report.add_missing_runs()
    report.add_scores()
    report.add_bbob()
    report.add_leaderboard()
    report.add_sweeps()
    report.add_profiles()
    report.add_tuning()
    report.add_tasks()
    return report.write()


class _Report:
    """A report in the making. Each `add_` method adds a section, if it has anything to say.

    Attributes
    ----------
    results : DataFrame
        The stored rows, without those on tuning seeds.
    runs_left_out : int
        The number of runs on tuning seeds.
    incomplete : DataFrame
        The plan of each cell, an agent on a task, that has failed or unplayed runs.
    tasks : list of TaskResults
        The results by task, which include the agents that have no run.
    drawn_tasks : list of TaskResults
        Those that get figures of their own.
    tuning : DataFrame
        The settings that tuning tried for the cells of `results`.
    names, styles : dict
        Each agent's display name and style, by its label.
    latex : list of str
        The tables so far, for `summary.tex`.
    """

    def __init__(self, folder: Path) -> None:
        stored = load(folder)
        plans = load_plans(Store(folder))
        is_tuning_run = stored["seed"].isin(seeds_tuned_on(stored, plans))
        self.results = stored[~is_tuning_run]
        self.runs_left_out = len(stored[is_tuning_run].drop_duplicates(["task", "agent", "seed"]))
        if self.runs_left_out:  # So are the plans that have no other seeds.
            plans = plans[plans["seeds"].astype(bool)]
        self.incomplete = plans[plans["failed"] + plans["waiting"] > 0]
        self.tasks = by_task(_with_absent_cells(self.results, self.incomplete))
        self.drawn_tasks = _without_large_bbob_shapes(self.tasks)
        tuning = load_tuning(folder)
        self.tuning = tuning[_cells(tuning).isin(_cells(self.results))]

        self.names = names_of(self.tasks)
        self.styles = plots.styles_of(self.tasks)
        self.folder = folder
        self.page = Page("Bandit benchmark", folder)
        self.latex: list[str] = []
        self._table_counts: Counter[str] = Counter()

    def add_introduction(self) -> None:
        self.page.paragraph(_METHOD_NOTE)
        versions: set[tuple[str, str]] = set()
        for text in self.results["versions"].unique():
            versions.update(json.loads(text).items())
        packages = ", ".join(f"{package} {version}" for package, version in sorted(versions))
        self.page.paragraph(f"Run with {packages}.")
        if self.runs_left_out:
            runs = counted(self.runs_left_out, "run")
            self.page.paragraph(f"Left out: {runs} on tuning seeds, from 1000.")
        if caution := tables.grid_end_note(self._with_display_names(self.tuning)):
            self.page.paragraph(caution)
        if mixed := "; ".join(self._mixed_code()):
            self.page.paragraph(f"Caution: the runs mix versions of the code of {mixed}.")

    def _mixed_code(self) -> list[str]:
        """Name the agents and dependencies whose code was not the same in all the runs."""
        versions_by_cell = self.results.groupby(["agent", "task"])["code"].nunique()
        agents = versions_by_cell[versions_by_cell > 1].index.unique("agent")
        mixed = [self.names[agent] for agent in agents]
        if "dependencies" in self.results:
            digests = [json.loads(text) for text in self.results["dependencies"].dropna().unique()]
            versions_by_dependency = pd.DataFrame(digests).nunique()
            mixed += list(versions_by_dependency.index[versions_by_dependency > 1])
        return mixed

    def add_missing_runs(self) -> None:
        if self.incomplete.empty:
            return
        self.page.heading("This report is incomplete")
        waiting = self.incomplete["waiting"].sum()
        failed = self.incomplete["failed"].sum()
        note = f"Runs not played yet: {waiting:,}. Runs that failed: {failed:,}."
        if waiting:
            note += " A command was interrupted, or is still running. Its tasks have no best agent."
        first_errors = self.incomplete["errors"].map(lambda errors: next(iter(errors.values()), ""))
        table = self.incomplete[["task", "agent", "waiting", "failed"]].assign(error=first_errors)
        table = self._with_display_names(table).astype(str)
        table.columns = ["Task", "Agent", "Not played", "Failed", "First error"]
        self._add_table(note, table, "incomplete")

    def add_scores(self) -> None:
        for measure, title in _MEASURE_TITLES.items():
            scores = aggregates.scores(self.tasks, measure)
            self._write_csv(scores, _stem("scores", measure))
            if scores.empty:
                continue
            if measure == "regret":
                self.page.heading("Scores across tasks")
            rows = scores[scores["env"] != "all"]
            if rows["env"].nunique() > 1:  # Otherwise "all" would only repeat the one environment.
                rows = pd.concat([scores[scores["env"] == "all"], rows])
            rows = self._with_display_names(rows).replace({"env": env_names(self.tasks)})
            table = tables.pivot_table(rows, across="env", estimate="score", count="tasks")
            caption = f"Scores by {title.lower()}: {_SCORE_NOTE} {tables.settings_note(self.tasks)}"
            with self.page.folded(title, opened=measure == "regret"):
                self._add_table(caption, table, _stem("scores", measure))

    def add_bbob(self) -> None:
        shapes = aggregates.bbob_shapes(self.tasks)
        if not shapes:
            return
        self.page.heading("BBOB")
        for measure, title in _MEASURE_TITLES.items():
            summary = aggregates.bbob_summary(self.tasks, measure)
            self._write_csv(summary, _stem("bbob", measure))
            with self.page.folded(title, opened=measure == "regret"):
                for shape, rows in summary.groupby("shape", sort=False):
                    self._add_bbob_shape(f"BBOB: {shape}", shapes[shape], rows, measure)

    def _add_bbob_shape(
        self, name: str, tasks: list[TaskResults], rows: pd.DataFrame, measure: str
    ) -> None:
        if measure == "regret":
            overall = rows[rows["group"] == "all"]
            figure = plots.draw_ratios(name, overall, self.names, self.styles)
            self.page.figure(figure, plots.file_stem(name), f"Regret on {name}")
        rows = self._with_display_names(rows)
        table = tables.pivot_table(rows, across="group", estimate="ratio", count="functions")
        caption = f"{name}. {_MEASURE_TITLES[measure]} {_RATIO_NOTE} {tables.settings_note(tasks)}"
        self._add_table(caption, table, _stem("bbob", measure))

    def add_leaderboard(self) -> None:
        self.page.heading("Leaderboard")
        for measure, title in _MEASURE_TITLES.items():
            tasks = [ranking.task for ranking in rankings(self.tasks, measure)]
            if not tasks:
                continue
            stem = _stem("leaderboard", measure)
            self._write_csv(summaries.leaderboard(self.tasks, measure), stem)
            groups = [rankings(group, measure) for group in group_by_agents(tasks)]
            first_table = len(self.latex)
            for statistic in tables.STATISTICS:
                is_first = measure == "regret" and statistic == "mean"
                with self.page.folded(f"{title}: {statistic}", opened=is_first):
                    for group in groups:
                        caption, table = tables.leaderboard_table(group, statistic)
                        self._add_table(caption, table, f"{stem} {statistic}")
            tex.write_document(self.latex[first_table:], self.page.new_file(f"{stem}.tex"))

    def add_sweeps(self) -> None:
        exponents = sweeps.sweep_exponents(self.drawn_tasks)
        self._write_csv(exponents, "exponents")
        found = sweeps.find_sweeps(self.drawn_tasks)
        if not found:
            return
        self.page.heading("Sweeps")
        note = f"{_EXPONENT_NOTE} {tables.settings_note(self.drawn_tasks)}"
        self.page.paragraph(note)
        for sweep in found:
            figure = plots.draw_sweep(sweep, self.styles)
            stem = plots.file_stem(f"sweep {sweep.argument} {sweep.task.label}")
            self.page.figure(figure, stem, f"Final regret against {sweep.title}")
        fitted = exponents.dropna(subset="exponent")
        if len(fitted):
            table = tables.exponent_table(self._with_display_names(fitted))
            self.page.table(table)
            self._add_latex(note, table, "exponents")

    def add_profiles(self) -> None:
        groups = group_by_agents(self.tasks)
        groups = [tasks for tasks in groups if len(aggregates.regret_rankings(tasks)) > 1]
        if not groups:
            return
        self.page.heading("Performance profiles")
        self.page.paragraph(_PROFILE_NOTE)
        for tasks in groups:
            figure = plots.draw_profiles(tasks, "regret", self.styles)
            self.page.figure(figure, plots.file_stem(f"profile {tasks[0].label}"), "Profiles")

    def add_tuning(self) -> None:
        if self.tuning.empty:
            return
        self._write_csv(self.tuning, "tuning")
        self.page.heading("Tuning")
        tuning = self._with_display_names(self.tuning)
        caption = f"{_TUNING_NOTE} {tables.grid_end_note(tuning)}".strip()
        self._add_table(caption, tables.tuning_table(tuning), "tuning")

    def add_tasks(self) -> None:
        summary = summaries.summarize(self.tasks)
        self._write_csv(summary, "summary")
        self._write_csv(summaries.paired_differences(self.tasks), "differences")
        self.page.heading("Each task")
        self.page.paragraph(_TASKS_NOTE)
        for task in self.tasks:
            with self.page.folded(task.title(), opened=len(self.tasks) <= _MOST_UNFOLDED_TASKS):
                self._add_curves(task)
                table = tables.summary_table(task, summary[summary["task"] == task.label])
                self.page.table(table)
                self._add_latex(task.title(), table, task.label)
                tried = self.tuning[self.tuning["task"] == task.label]
                if len(tried):
                    self.page.table(tables.tuning_table(self._with_display_names(tried)))

    def _add_curves(self, task: TaskResults) -> None:
        has_runs = any(runs.played.any() for runs in task.agents.values())
        if task not in self.drawn_tasks or not has_runs:
            return
        for column, title in plots.plotted_columns(task).items():
            stem = plots.file_stem(task.label)
            if column != task.main_column:
                stem += f"-{column}"
            figure = plots.draw_curves(task, [column], self.styles)
            self.page.figure(figure, stem, f"{title}, {task.title()}")

    def write(self) -> Path:
        """Write `summary.tex` and the page, and return the page's path."""
        tex.write_document(self.latex, self.page.new_file("summary.tex"))
        self._remove_stale_files()
        return self.page.write("report.html")

    def _remove_stale_files(self) -> None:
        """Remove what the last report wrote and this one has not, and list this one's files."""
        listing = self.folder / _LISTING
        earlier_files = listing.read_text("utf-8").split() if listing.exists() else []
        # Going by the files that are there, no line of the listing can reach outside the folder.
        for path in [*self.folder.glob("*"), *self.folder.glob("figures/*")]:
            name = path.relative_to(self.folder).as_posix()
            if name in earlier_files and name not in self.page.files:
                path.unlink()
        listing.write_text("\n".join(self.page.files), "utf-8")

    def _with_display_names(self, rows: pd.DataFrame) -> pd.DataFrame:
        return rows.assign(agent=[self.names.get(agent, agent) for agent in rows["agent"]])

    def _add_table(self, caption: str, table: pd.DataFrame, name: str) -> None:
        """Add a table both to the page and to `summary.tex`."""
        self.page.paragraph(caption)
        self.page.table(table)
        self._add_latex(caption, table, name)

    def _add_latex(self, caption: str, table: pd.DataFrame, name: str) -> None:
        """Add a table to `summary.tex`. Its label comes from the name, and is numbered if taken."""
        label = "-".join(re.findall("[a-z0-9]+", name.lower()))
        self._table_counts[label] += 1
        if self._table_counts[label] > 1:
            label += f".{self._table_counts[label]}"
        forms = {
            self.names[agent]: runs["latex"]
            for task in self.tasks
            for agent, runs in task.agents.items()
            if runs["latex"]
        }
        self.latex.append(tex.latex(caption, table, label, forms))

    def _write_csv(self, table: pd.DataFrame, stem: str) -> None:
        write_csv(table, self.page.new_file(f"{stem}.csv"))


def _stem(name: str, measure: str) -> str:
    return name if measure == "regret" else f"{name}_{measure}"


def _cells(rows: pd.DataFrame) -> pd.MultiIndex:
    return pd.MultiIndex.from_frame(rows[["task", "agent"]])


def _with_absent_cells(results: pd.DataFrame, incomplete: pd.DataFrame) -> pd.DataFrame:
    """Add a row of round 0 for each cell that has no run, so that the tables show its gap."""
    absent = incomplete[~_cells(incomplete).isin(_cells(results))]
    absent = absent.filter(results.columns).assign(seed=results["seed"].iloc[0], round=0)
    if absent.empty:
        return results
    return pd.concat([results, absent], ignore_index=True)


def _without_large_bbob_shapes(tasks: list[TaskResults]) -> list[TaskResults]:
    in_large_shapes: set[TaskResults] = set()
    for functions in aggregates.bbob_shapes(tasks).values():
        if len(functions) > _MOST_BBOB_CURVES:
            in_large_shapes.update(functions)
    return [task for task in tasks if task not in in_large_shapes]
