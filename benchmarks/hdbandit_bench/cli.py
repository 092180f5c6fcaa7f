"""The `hdbandit` command."""

import inspect
import io
import signal
import sys
import textwrap
from collections.abc import Iterator
from contextlib import contextmanager
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer
from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

from hdbandit_bench import catalog
from hdbandit_bench.registry import AGENTS
from hdbandit_bench.runs.arguments import parse_assignments
from hdbandit_bench.runs.expand import expand, select
from hdbandit_bench.runs.specs import Cell
from hdbandit_bench.runs.suite import BUILT_IN, DEFAULT_SEEDS, opened
from hdbandit_gym import ENV_IDS
from hdbandit_gym.inputs import checks

if TYPE_CHECKING:
    import pandas as pd

    from hdbandit_bench.runs.runner import Runner

app = typer.Typer(
    help="Compare agents on high-dimensional bandits.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)

Agents = Annotated[
    list[str] | None,
    typer.Option(
        "--agent", help="NAME[,key=value…], where NAME is built in or module:Class. Repeatable."
    ),
]
Out = Annotated[Path, typer.Option(help="The folder for the results. Runs already there are kept.")]
Jobs = Annotated[int | None, typer.Option(help="Worker processes.", show_default="all cores")]
Scheduler = Annotated[str | None, typer.Option(metavar="ADDRESS", help="Run on this Dask cluster.")]
ReuseChanged = Annotated[
    bool,
    typer.Option("--reuse-changed", help="Keep using stored runs whose code has changed."),
]
FirstSeed = Annotated[int, typer.Option(help="Tune from 1000, on seeds that reports leave out.")]
TimeLimit = Annotated[
    float | None, typer.Option(metavar="SECONDS", help="A run that takes longer fails.")
]
_SECONDARY = ["Setting", "Paired gap to the first", "Log-log slope", "Loop"]


class _Terminated(KeyboardInterrupt):
    """SIGTERM stops a command as Ctrl-C does."""


@app.callback()
def _import_modules(
    context: typer.Context,
    modules: Annotated[
        list[str] | None,
        typer.Option("--import", help="A module that adds agents, diagnostics or IDs. Repeatable."),
    ] = None,
) -> None:
    context.obj = modules or []
    for module in context.obj:
        try:
            import_module(module)
        except SystemExit as error:
            raise ValueError(f"cannot import {module!r}: it calls exit({error.code!r})") from error


@app.command("list")
def list_everything() -> None:
    """Show the environments, agents and suites, with their arguments."""
    for env_id in ENV_IDS:
        _describe(env_id, catalog.env_class(env_id), catalog.env_arguments(env_id))
    for name, record in AGENTS.items():
        arguments = catalog.agent_arguments(record.build) or {}
        arguments.pop("seed", None)
        _describe(name + (" (a peer)" if record.peer else ""), record.build, arguments)
    print("An argument that is None is inferred, or has a default that the manual gives.")
    print("Peers come with the peers extra, and gp with the gp extra.")
    print("Suites:", ", ".join(BUILT_IN))


@app.command()
def compare(
    context: typer.Context,
    env: Annotated[
        str, typer.Argument(help="An ID, module:ID or module:Class.")
    ] = "HDBandit-FewVars-v0",
    env_arg: Annotated[list[str] | None, typer.Option(help="key=value. Repeatable.")] = None,
    agent: Agents = None,
    horizon: Annotated[
        int | None, typer.Option(help="Rounds in a run.", show_default="10000")
    ] = None,
    seeds: Annotated[
        int, typer.Option(help="Runs of each agent. Seed i plays instance i.")
    ] = DEFAULT_SEEDS,
    first_seed: FirstSeed = 0,
    hide: Annotated[str, typer.Option(help="Facts to withhold, such as horizon,k,noise_std.")] = "",
    out: Out = Path("results"),
    jobs: Jobs = None,
    scheduler: Scheduler = None,
    reuse_changed: ReuseChanged = False,
    time_limit: TimeLimit = None,
) -> None:
    """Play agents on one environment, print a table and write a plot.

    Without --agent, every built-in agent that can play does so, but for the slow baselines.
    """
    from hdbandit_bench.report.plots import save_plots

    task = {"env": env, "args": parse_assignments(env_arg or []), "horizon": horizon}
    with opened({"tasks": task, "agents": agent or None, "seeds": seeds, "hide": hide}) as suite:
        results, failures = _play(expand(suite, first_seed), context)
    for path in save_plots(results, out):
        print(f"Plot: {path}")
    _finish(failures)


@app.command()
def run(
    context: typer.Context,
    suite: Annotated[str, typer.Argument(help="quick, standard, outside, stress, or a TOML file.")],
    agent: Agents = None,
    seeds: Annotated[
        int | None, typer.Option(help="Runs of each agent.", show_default="the suite's")
    ] = None,
    peers: Annotated[
        bool, typer.Option(help="Whether the peers that the suite lists play.")
    ] = True,
    out: Out = Path("results"),
    jobs: Jobs = None,
    scheduler: Scheduler = None,
    reuse_changed: ReuseChanged = False,
    first_seed: FirstSeed = 0,
    tuning_seeds: Annotated[
        int | None, typer.Option(help="Runs of each setting in tuning.", show_default="the suite's")
    ] = None,
    only: Annotated[
        list[str] | None,
        typer.Option(help="Play only the agent of this name or label. Repeatable."),
    ] = None,
    skip: Annotated[
        list[str] | None, typer.Option(help="Leave this agent out. Repeatable.")
    ] = None,
    task: Annotated[
        list[str] | None,
        typer.Option(help="Play only tasks with these words, as in 'BBOB d=40'. Repeatable."),
    ] = None,
    time_limit: TimeLimit = None,
) -> None:
    """Run what is missing of a suite. Each --agent joins the suite's own on every task."""
    with opened(suite) as stated:
        cells = expand(
            stated, first_seed, agents=agent or None, seeds=seeds, tuning_seeds=tuning_seeds
        )
        _, failures = _play(select(cells, only or (), skip or (), task or (), peers), context)
    print(f"For figures and scores: hdbandit report {out}")
    _finish(failures)


@app.command()
def collect(
    context: typer.Context,
    env: Annotated[str, typer.Argument(help="An ID, module:ID or module:Class.")],
    agent: Annotated[str, typer.Option(help="NAME[,key=value…], as for compare.")],
    episodes: Annotated[int, typer.Option(help="Each is on a new instance.")] = 1_000,
    env_arg: Annotated[list[str] | None, typer.Option(help="key=value. Repeatable.")] = None,
    horizon: Annotated[int | None, typer.Option(help="Rounds in each.", show_default="100")] = None,
    seed: Annotated[int, typer.Option(help="Another gives other episodes.")] = 0,
    hide: Annotated[str, typer.Option(help="Facts to withhold, such as horizon,k,noise_std.")] = "",
    out: Annotated[
        Path | None, typer.Option(help="A new file for numpy.load.", show_default="episodes.npz")
    ] = None,
    minari: Annotated[
        str | None, typer.Option(metavar="ID", help="Write a Minari data set, such as mine/ts-v0.")
    ] = None,
    jobs: Jobs = None,
    scheduler: Scheduler = None,
) -> None:
    """Record an agent's episodes, labelled with the optimal action, for in-context RL."""
    from hdbandit_bench.datasets.collection import Collection
    from hdbandit_bench.datasets.destinations import Destinations
    from hdbandit_bench.runs.job import RunError

    arguments = parse_assignments(env_arg or [])
    asked = Collection(
        env, agent, episodes, env_args=arguments, horizon=horizon, seed=seed, hide=hide
    )
    destinations = Destinations(asked, out, minari)
    with _interruptible("Interrupted. No unfinished file is left."):
        try:
            data = asked.play(jobs, scheduler, progress=True, imports=context.obj)
        except RunError as error:
            _finish([f"failed: {error}"])
        regret = data.regrets.sum(axis=1).mean()
        print(f"{len(data):,} episodes, with a mean regret of {regret:.4g}")
        for line in destinations.write(data):
            print(line)


@app.command()
def report(
    folder: Annotated[Path, typer.Argument(help="A results folder.")] = Path("results"),
) -> None:
    """Write a page, figures (PNG, PDF) and tables (CSV, LaTeX) into a results folder."""
    from hdbandit_bench.report.folder import write_report

    print(f"Report: {write_report(folder)}")


@app.command()
def reproduce(
    context: typer.Context,
    full: Annotated[
        bool, typer.Option("--full", help="Run the sizes that settle the claims, for hours.")
    ] = False,
    only: Annotated[
        list[str] | None, typer.Option(help="The name of one experiment. Repeatable.")
    ] = None,
    out: Annotated[
        Path, typer.Option(help="The folder for the runs, the page and the figures.")
    ] = Path("reproduction"),
    first_seed: FirstSeed = 0,
    jobs: Jobs = None,
    scheduler: Scheduler = None,
    reuse_changed: ReuseChanged = False,
) -> None:
    """Check the claims of both papers, and print claim, measurement and verdict."""
    from hdbandit_bench.reproduce import EXPERIMENTS, TOO_SHORT, run_experiments
    from hdbandit_bench.reproduce.measure import Lab

    names = [checks.choice("experiment", name, EXPERIMENTS) for name in only or EXPERIMENTS]
    with _runner(context, progress=False) as runner:
        table, page = run_experiments(names, Lab(runner, full, first_seed), out)
    _print_table("The papers' claims", table.drop(columns="Experiment"), wrap=True)
    if not full:
        print(TOO_SHORT)
    print(f"Figures: {page}")


def _describe(name: str, thing: object, arguments: dict[str, Any]) -> None:
    shown = [
        key if value is catalog.REQUIRED else f"{key}={value!r}" for key, value in arguments.items()
    ]
    summary = (inspect.getdoc(thing) or "").partition("\n\n")[0]
    listed = ", ".join(shown) or "no arguments"
    print(name)
    for paragraph in (summary, listed):
        print(textwrap.fill(paragraph, 80, initial_indent="    ", subsequent_indent="    "))
    print()


@contextmanager
def _runner(context: typer.Context, progress: bool) -> Iterator["Runner"]:
    """With the options that the commands share."""
    from hdbandit_bench.runs.runner import Runner

    shared = ("out", "jobs", "scheduler", "time_limit", "reuse_changed")
    options = {name: value for name, value in context.params.items() if name in shared}
    with (
        _interruptible("Interrupted. Finished runs are stored, and the same command resumes."),
        Runner(**options, progress=progress, imports=context.obj) as runner,
    ):
        yield runner


@contextmanager
def _interruptible(message: str) -> Iterator[None]:
    """Within, Ctrl-C and SIGTERM unwind the command, print this and set its exit status."""
    before = signal.signal(signal.SIGTERM, _terminate)
    try:
        yield
    except KeyboardInterrupt as blow:
        print(message, file=sys.stderr)
        raise typer.Exit(143 if isinstance(blow, _Terminated) else 130) from None
    finally:
        signal.signal(signal.SIGTERM, before)


def _play(cells: list[Cell], context: typer.Context) -> tuple["pd.DataFrame", list[str]]:
    """It prints a table for each task."""
    from hdbandit_bench.report import summaries, tables, tasks

    with _runner(context, progress=True) as runner:
        results = runner.run(cells)
    for task in tasks.by_task(results):
        table = tables.summary_table(task, summaries.summarize([task]))
        narrow = _console().width < 150
        _print_table(task.label, table.drop(columns=_SECONDARY if narrow else [], errors="ignore"))
    return results, runner.failures


def _terminate(*_: object) -> None:
    raise _Terminated


def _print_table(title: str, frame: "pd.DataFrame", wrap: bool = False) -> None:
    table = Table(
        box=box.SIMPLE_HEAD,
        pad_edge=False,
        collapse_padding=True,
        show_lines=wrap,
        leading=int(wrap),
    )
    for name in frame.columns:
        table.add_column(Text(name), overflow="fold")
    for row in frame.to_numpy():
        table.add_row(*map(Text, row))  # As Text, brackets in a name are not markup.
    _console().print(Text(title, style="bold"), table)


def _console() -> Console:
    return Console(width=None if sys.stdout.isatty() else 200)


def _finish(failures: list[str]) -> None:
    if failures:
        print(*failures, sep="\n", file=sys.stderr)
        raise typer.Exit(1)


def main() -> None:
    """Bad input and a full disk get one line, and no traceback."""
    sys.path.append(str(Path.cwd()))  # A user's agent may import its neighbors as it plays.
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # Not every encoding has a θ.
    try:
        app()
    except (ValueError, OSError, ModuleNotFoundError) as error:
        print("error:", " ".join(str(error).split()), file=sys.stderr)
        sys.exit(2)
