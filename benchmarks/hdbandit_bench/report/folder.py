"""A results folder as a page, figures and tables."""

import json
from pathlib import Path

import pandas as pd

from hdbandit_bench.report import aggregates, plots, summaries, sweeps, tables, tex
from hdbandit_bench.report.names import counted
from hdbandit_bench.report.page import Page, write_csv
from hdbandit_bench.report.ranking import rankings
from hdbandit_bench.report.tasks import by_task, env_names, families, names_of
from hdbandit_bench.runs.results import load, load_plans, load_tuning, seeds_tuned_on
from hdbandit_bench.runs.store import Store

_METHOD = (
    "Seed i plays instance i, so all agents meet the same instances. Intervals, bands and bars are "
    "95% t-intervals over seeds. Ties come from a paired t-test at 5%. An agent with a failed run "
    "ranks last. Every figure is also in figures/, as PNG and PDF."
)
_SCORE = (
    "the mean over an agent's tasks, whose number is in parentheses. Lower is better. 1 is "
    "Uniform's regret, or Default's where only that played, and 0 is none. Where the optimum is "
    "unknown, 1 is no gain over Default. Compare agents only on the same tasks."
)
_RATIO = (
    "over Default's, as a geometric mean over the functions, whose number is in parentheses. "
    "Lower is better."
)
_EXPONENT = (
    "The exponent is the power of the argument that the final regret follows. Its bound in theory "
    "is for large horizons, and leaves out logarithms."
)
_TUNING = "Each setting played the tuning seeds, and the best was chosen for each task."
_TASKS = (
    "A paired gap compares an agent with the first, seed by seed. The slope is that of the last "
    "tenfold of rounds within a run, and no estimate of how regret grows with the horizon. Times "
    "leave out compilation."
)
_MEASURES = {"regret": "Regret", "simple_regret": "Simple regret"}
_FEW_FUNCTIONS = 6
"""More BBOB functions than this in one shape get its figure in place of their own."""
_LISTING = ".report-files"
"""What the last report wrote, since the next one may have fewer tasks and tables."""


def write_report(folder: str | Path) -> Path:
    """Write report.html, figures/, and the tables as CSV and LaTeX. Returns the page's path."""
    report = _Report(Path(folder))
    report.introduce()
    report.add_gaps()
    report.add_scores()
    report.add_bbob()
    report.add_leaderboard()
    report.add_sweeps()
    report.add_profiles()
    report.add_tuning()
    report.add_tasks()
    tex.write_document(report.latex, report.page.new_file("summary.tex"))
    listing = report.folder / _LISTING
    before = listing.read_text("utf-8").split() if listing.exists() else []
    for path in (*report.folder.glob("*"), *report.folder.glob("figures/*")):
        if (
            name := path.relative_to(folder).as_posix()
        ) in before and name not in report.page.files:
            path.unlink()
    listing.write_text("\n".join(report.page.files), "utf-8")
    return report.page.write("report.html")


class _Report:
    def __init__(self, folder: Path) -> None:
        stored, plans = load(folder), load_plans(Store(folder))
        by_hand = stored["seed"].isin(seeds_tuned_on(stored, plans))
        self.results = stored[~by_hand]
        self.left_out = len(stored[by_hand].drop_duplicates(["task", "agent", "seed"]))
        plans = plans[plans["seeds"].astype(bool)] if self.left_out else plans
        self.gaps = plans[plans["failed"] + plans["waiting"] > 0]
        self.tasks = by_task(_with_absent(self.results, self.gaps))
        tuning = load_tuning(folder)
        self.tuning = tuning[_cells(tuning).isin(_cells(self.results))]

        self.names, self.styles = names_of(self.tasks), plots.styles_of(self.tasks)
        shapes = aggregates.bbob_shapes(self.tasks).values()
        merged = {task for own in shapes if len(own) > _FEW_FUNCTIONS for task in own}
        self.drawn = [task for task in self.tasks if task not in merged]
        self.folder, self.page, self.latex = folder, Page("Bandit benchmark", folder), list[str]()

    def introduce(self) -> None:
        page, results = self.page, self.results
        page.paragraph(_METHOD)
        used = {pair for text in results["versions"].unique() for pair in json.loads(text).items()}
        page.paragraph(f"Run with {', '.join(' '.join(pair) for pair in sorted(used))}.")
        if self.left_out:
            page.paragraph(f"Left out: {counted(self.left_out, 'run')} on tuning seeds, from 1000.")
        codes = results.groupby(["agent", "task"])["code"].nunique()
        mixed = [self.names[agent] for agent in codes[codes > 1].index.unique("agent")]
        if "dependencies" in results:
            hashes = map(json.loads, results["dependencies"].dropna().unique())
            parts = pd.DataFrame(hashes).nunique()
            mixed += list(parts.index[parts > 1])
        if caution := tables.grid_end_note(self._named(self.tuning)):
            page.paragraph(caution)
        if mixed:
            page.paragraph(f"Caution: the runs mix versions of the code of {'; '.join(mixed)}.")

    def add_gaps(self) -> None:
        if self.gaps.empty:
            return
        waiting, failed = self.gaps["waiting"].sum(), self.gaps["failed"].sum()
        self.page.heading("This report is incomplete")
        note = f"Runs not played yet: {waiting:,}. Runs that failed: {failed:,}."
        if waiting:
            note += " A command was interrupted, or is still running. Its tasks have no best agent."
        errors = self.gaps["errors"].map(lambda own: next(iter(own.values()), ""))
        table = self.gaps[["task", "agent", "waiting", "failed"]].assign(error=errors)
        heads = ["Task", "Agent", "Not played", "Failed", "First error"]
        self._table(note, self._named(table).astype(str).set_axis(heads, axis=1))

    def add_scores(self) -> None:
        envs = env_names(self.tasks)
        for measure, title in _MEASURES.items():
            rows = aggregates.scores(self.tasks, measure)
            self._csv(rows, "scores", measure)
            if rows.empty:
                continue
            if measure == "regret":
                self.page.heading("Scores across tasks")
            overall, parts = rows[rows["env"] == "all"], rows[rows["env"] != "all"]
            rows = pd.concat([overall, parts]) if parts["env"].nunique() > 1 else parts
            rows = self._named(rows).replace({"env": envs})
            with self.page.folded(title, opened=measure == "regret"):
                caption = f"Scores by {title.lower()}: {_SCORE} {tables.settings_note(self.tasks)}"
                self._table(caption, tables.crossed(rows, "env", "score", "tasks"))

    def add_bbob(self) -> None:
        if not (shapes := aggregates.bbob_shapes(self.tasks)):
            return
        self.page.heading("BBOB")
        for measure, title in _MEASURES.items():
            summary = aggregates.bbob_summary(self.tasks, measure)
            self._csv(summary, "bbob", measure)
            with self.page.folded(title, opened=measure == "regret"):
                for shape, rows in summary.groupby("shape", sort=False):
                    name, overall = f"BBOB: {shape}", rows[rows["group"] == "all"]
                    if measure == "regret":
                        figure = plots.draw_ratios(name, overall, self.names, self.styles)
                        self.page.figure(figure, plots.file_stem(name), f"Regret on {name}")
                    table = tables.crossed(self._named(rows), "group", "ratio", "functions")
                    note = tables.settings_note(shapes[shape])
                    self._table(f"{name}. {title} {_RATIO} {note}", table)

    def add_leaderboard(self) -> None:
        self.page.heading("Leaderboard")
        for measure, title in _MEASURES.items():
            if not (groups := families([each.task for each in rankings(self.tasks, measure)])):
                continue
            name = self._csv(summaries.leaderboard(self.tasks, measure), "leaderboard", measure)
            ranked, before = [rankings(group, measure) for group in groups], len(self.latex)
            for statistic in tables.STATISTICS:
                is_first = (measure, statistic) == ("regret", "mean")
                with self.page.folded(f"{title}: {statistic}", opened=is_first):
                    for group in ranked:
                        self._table(*tables.board(group, statistic))
            tex.write_document(self.latex[before:], self.page.new_file(f"{name}.tex"))

    def add_sweeps(self) -> None:
        self._csv(exponents := sweeps.sweep_exponents(self.drawn), "exponents")
        if not (found := sweeps.find_sweeps(self.drawn)):
            return
        self.page.heading("Sweeps")
        self.page.paragraph(note := f"{_EXPONENT} {tables.settings_note(self.drawn)}")
        for sweep in found:
            name = f"sweep {sweep.argument} {sweep.task.label}"
            figure = plots.draw_sweep(sweep, self.styles)
            self.page.figure(figure, plots.file_stem(name), f"Final regret against {sweep.title}")
        if len(fitted := exponents.dropna(subset="exponent")):
            self.latex.append(tex.latex(note, tables.exponent_table(self._named(fitted))))

    def add_profiles(self) -> None:
        groups = [own for own in families(self.tasks) if len(aggregates.comparable(own)) > 1]
        if groups:
            self.page.heading("Performance profiles")
            self.page.paragraph(
                "The share of its tasks on which an agent's mean regret is within a factor of the "
                "best agent's. Higher is better. Tasks with an unknown optimum are left out."
            )
        for tasks in groups:
            figure = plots.draw_profiles(tasks, "regret", self.styles)
            self.page.figure(figure, plots.file_stem(f"profile {tasks[0].label}"), "Profiles")

    def add_tuning(self) -> None:
        if len(self.tuning):
            self._csv(self.tuning, "tuning")
            self.page.heading("Tuning")
            tuning = self._named(self.tuning)
            caption = f"{_TUNING} {tables.grid_end_note(tuning)}".strip()
            self._table(caption, tables.tuning_table(tuning))

    def add_tasks(self) -> None:
        self._csv(summary := summaries.summarize(self.tasks), "summary")
        self._csv(summaries.paired_differences(self.tasks), "differences")
        self.page.heading("Each task")
        self.page.paragraph(_TASKS)
        for task in self.tasks:
            with self.page.folded(task.title(), opened=len(self.tasks) <= 4):
                drawn = task in self.drawn and any(at.played.any() for at in task.agents.values())
                for column, title in plots.plotted_columns(task).items() if drawn else ():
                    stem = plots.file_stem(task.label) + f"-{column}" * (column != task.measure)
                    figure = plots.draw_curves(task, [column], self.styles)
                    self.page.figure(figure, stem, f"{title}, {task.title()}")
                table = tables.summary_table(task, summary[summary["task"] == task.label])
                self.page.table(table)
                self.latex.append(tex.latex(task.title(), table))
                if len(tried := self.tuning[self.tuning["task"] == task.label]):
                    self.page.table(tables.tuning_table(self._named(tried)))

    def _named(self, rows: pd.DataFrame) -> pd.DataFrame:
        return rows.assign(agent=[self.names.get(agent, agent) for agent in rows["agent"]])

    def _table(self, caption: str, table: pd.DataFrame) -> None:
        self.page.paragraph(caption)
        self.page.table(table)
        self.latex.append(tex.latex(caption, table))

    def _csv(self, table: pd.DataFrame, name: str, measure: str = "regret") -> str:
        stem = name if measure == "regret" else f"{name}_{measure}"
        write_csv(table, self.page.new_file(f"{stem}.csv"))
        return stem


def _cells(rows: pd.DataFrame) -> pd.MultiIndex:
    return pd.MultiIndex.from_frame(rows[["task", "agent"]])


def _with_absent(results: pd.DataFrame, gaps: pd.DataFrame) -> pd.DataFrame:
    """With a row of round 0 for each cell that has no run, so that the tables show its gap."""
    absent = gaps[~_cells(gaps).isin(_cells(results))].filter(results.columns)
    absent = absent.assign(seed=results["seed"].iloc[0], round=0)
    return pd.concat([results, absent], ignore_index=True) if len(absent) else results
