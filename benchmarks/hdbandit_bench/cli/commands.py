"""The commands of `hdbandit`, with their options.

Typer reads a command's options from its signature, and shows its docstring as its `--help`. Each
command imports the library only when it runs, so that help comes at once.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer
from typer import Argument, Option

from hdbandit_bench.cli import terminal
from hdbandit_bench.runs import DEFAULT_SEEDS

if TYPE_CHECKING:
    from hdbandit_bench.runs.runner import Runner

app = typer.Typer(
    help="Compare agents on high-dimensional bandits.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)

# The options that several commands have
Env = Annotated[str, Argument(help="An ID, module:ID or module:Class.")]
EnvArgs = Annotated[list[str] | None, Option(help="key=value. Repeatable.")]
Agents = Annotated[
    list[str] | None,
    Option(
        "--agent", help="NAME[,key=value…], where NAME is built in or module:Class. Repeatable."
    ),
]
Hide = Annotated[str, Option(help="Facts to withhold, such as horizon,k,noise_std.")]
FirstSeed = Annotated[int, Option(help="Tune from 1000, on seeds that reports leave out.")]
Out = Annotated[Path, Option(help="The folder for the results. Runs already there are kept.")]
Jobs = Annotated[int | None, Option(help="Worker processes.", show_default="all cores")]
Scheduler = Annotated[str | None, Option(metavar="ADDRESS", help="Run on this Dask cluster.")]
ReuseChanged = Annotated[
    bool, Option("--reuse-changed", help="Keep using stored runs whose code has changed.")
]
TimeLimit = Annotated[
    float | None, Option(metavar="SECONDS", help="A run that takes longer fails.")
]


@app.callback()
def _import_modules(
    context: typer.Context,
    modules: Annotated[
        list[str] | None,
        Option("--import", help="A module that adds agents, diagnostics or IDs. Repeatable."),
    ] = None,
) -> None:
    # Typer hands `context.obj` on to the command, whose workers must import the same modules.
    context.obj = modules or []
    for module in context.obj:
        try:
            import_module(module)
        except SystemExit as error:
            raise ValueError(f"cannot import {module!r}: it calls exit({error.code!r})") from error


@app.command("list")
def _list() -> None:
    """Show the environments, agents and suites, with their arguments."""
    from hdbandit_bench import catalog
    from hdbandit_bench.registry import AGENTS
    from hdbandit_bench.runs.suite import BUILT_IN
    from hdbandit_gym import ENV_IDS, META_IDS

    for env_id in ENV_IDS:
        terminal.print_entry(env_id, catalog.env_class(env_id), catalog.env_arguments(env_id))
    for name, record in AGENTS.items():
        arguments = catalog.agent_arguments(record.load()) or {}
        arguments.pop("seed", None)
        heading = f"{name} (a peer)" if record.peer else name
        terminal.print_entry(heading, record.load(), arguments)
    print("An argument that is None is inferred, or has a default that the manual gives.")
    print("Peers come with the peers extra, and gp with the gp extra.")
    print("Tasks for learning to explore:", ", ".join(META_IDS))
    print("Suites:", ", ".join(BUILT_IN))


@app.command("compare")
def _compare(
    context: typer.Context,
    env: Env = "HDBandit-FewVars-v0",
    env_arg: EnvArgs = None,
    agent: Agents = None,
    horizon: Annotated[int | None, Option(help="Rounds in a run.", show_default="10000")] = None,
    seeds: Annotated[
        int, Option(help="Runs of each agent. Seed i plays instance i.")
    ] = DEFAULT_SEEDS,
    first_seed: FirstSeed = 0,
    hide: Hide = "",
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
    from hdbandit_bench.runs.arguments import parse_assignments
    from hdbandit_bench.runs.expand import expand
    from hdbandit_bench.runs.suite import opened

    task = {"env": env, "args": parse_assignments(env_arg or []), "horizon": horizon}
    with opened({"tasks": task, "agents": agent or None, "seeds": seeds, "hide": hide}) as suite:
        cells = expand(suite, first_seed)
        with _interruptible_runner(
            out=out,
            jobs=jobs,
            scheduler=scheduler,
            time_limit=time_limit,
            reuse_changed=reuse_changed,
            progress=True,
            imports=context.obj,
        ) as runner:
            results = runner.run(cells)
        terminal.print_summaries(results)
    for path in save_plots(results, out):
        print(f"Plot: {path}")
    terminal.exit_if_failed(runner.failures)


@app.command("run")
def _run(
    context: typer.Context,
    suite: Annotated[
        str, Argument(help="A TOML file, or quick, standard, outside, stress or contextual.")
    ],
    agent: Agents = None,
    seeds: Annotated[
        int | None, Option(help="Runs of each agent.", show_default="the suite's")
    ] = None,
    peers: Annotated[bool, Option(help="Whether the peers that the suite lists play.")] = True,
    out: Out = Path("results"),
    jobs: Jobs = None,
    scheduler: Scheduler = None,
    reuse_changed: ReuseChanged = False,
    first_seed: FirstSeed = 0,
    tuning_seeds: Annotated[
        int | None, Option(help="Runs of each setting in tuning.", show_default="the suite's")
    ] = None,
    only: Annotated[
        list[str] | None, Option(help="Play only the agent of this name or label. Repeatable.")
    ] = None,
    skip: Annotated[list[str] | None, Option(help="Leave this agent out. Repeatable.")] = None,
    task: Annotated[
        list[str] | None,
        Option(help="Play only tasks with these words, as in 'BBOB d=40'. Repeatable."),
    ] = None,
    time_limit: TimeLimit = None,
) -> None:
    """Run what is missing of a suite. Each --agent joins the suite's own on every task."""
    from hdbandit_bench.runs.expand import expand
    from hdbandit_bench.runs.selection import select
    from hdbandit_bench.runs.suite import opened

    with opened(suite) as stated:
        cells = expand(
            stated, first_seed, agents=agent or None, seeds=seeds, tuning_seeds=tuning_seeds
        )
        cells = select(cells, only=only or (), skip=skip or (), tasks=task or (), peers=peers)
        with _interruptible_runner(
            out=out,
            jobs=jobs,
            scheduler=scheduler,
            time_limit=time_limit,
            reuse_changed=reuse_changed,
            progress=True,
            imports=context.obj,
        ) as runner:
            results = runner.run(cells)
        terminal.print_summaries(results)
    print(f"For figures and scores: hdbandit report {out}")
    terminal.exit_if_failed(runner.failures)


@app.command("collect")
def _collect(
    context: typer.Context,
    env: Env,
    agent: Annotated[str, Option(help="NAME[,key=value…], as for compare.")],
    episodes: Annotated[int, Option(help="Each is on a new instance.")] = 1_000,
    env_arg: EnvArgs = None,
    horizon: Annotated[int | None, Option(help="Rounds in each.", show_default="100")] = None,
    seed: Annotated[int, Option(help="Another gives other episodes.")] = 0,
    hide: Hide = "",
    out: Annotated[
        Path | None, Option(help="A new file for numpy.load.", show_default="episodes.npz")
    ] = None,
    minari: Annotated[
        str | None, Option(metavar="ID", help="Write a Minari data set, such as mine/ts-v0.")
    ] = None,
    jobs: Jobs = None,
    scheduler: Scheduler = None,
) -> None:
    """Record an agent's episodes, labelled with the optimal action, for in-context RL."""
    from hdbandit_bench.datasets.collection import Collection
    from hdbandit_bench.datasets.destinations import Destinations
    from hdbandit_bench.runs.arguments import parse_assignments
    from hdbandit_bench.runs.job import RunError

    env_args = parse_assignments(env_arg or [])
    collection = Collection(
        env, agent, episodes, env_args=env_args, horizon=horizon, seed=seed, hide=hide
    )
    destinations = Destinations(collection, out=out, minari_id=minari)
    with terminal.interruptible("Interrupted. No unfinished file is left."):
        try:
            data = collection.play(jobs, scheduler, progress=True, imports=context.obj)
        except RunError as error:
            terminal.exit_if_failed([f"failed: {error}"])
        mean_regret = data.regrets.sum(axis=1).mean()
        print(f"{len(data):,} episodes, with a mean regret of {mean_regret:.4g}")
        for line in destinations.write(data):
            print(line)


@app.command("report")
def _report(folder: Annotated[Path, Argument(help="A results folder.")] = Path("results")) -> None:
    """Write a page, figures (PNG, PDF) and tables (CSV, LaTeX) into a results folder."""
    from hdbandit_bench.report.folder import write_report

    page = write_report(folder)
    print(f"Report: {page}")


@app.command("reproduce")
def _reproduce(
    context: typer.Context,
    full: Annotated[
        bool, Option("--full", help="Run the sizes that settle the claims, for hours.")
    ] = False,
    only: Annotated[
        list[str] | None, Option(help="The name of one experiment. Repeatable.")
    ] = None,
    out: Annotated[Path, Option(help="The folder for the runs, the page and the figures.")] = Path(
        "reproduction"
    ),
    first_seed: FirstSeed = 0,
    jobs: Jobs = None,
    scheduler: Scheduler = None,
    reuse_changed: ReuseChanged = False,
) -> None:
    """Check the claims of both papers, and print claim, measurement and verdict."""
    from hdbandit_bench.reproduce import EXPERIMENTS, TOO_SHORT, run_experiments
    from hdbandit_bench.reproduce.measure import Lab
    from hdbandit_gym.inputs import checks

    names = [checks.choice("experiment", name, EXPERIMENTS) for name in only or EXPERIMENTS]
    with _interruptible_runner(
        out=out, jobs=jobs, scheduler=scheduler, reuse_changed=reuse_changed, imports=context.obj
    ) as runner:
        table, page = run_experiments(names, Lab(runner, full, first_seed), out)
    terminal.print_table("The papers' claims", table.drop(columns="Experiment"), spaced=True)
    if not full:
        print(TOO_SHORT)
    print(f"Figures: {page}")


@contextmanager
def _interruptible_runner(**runner_options: Any) -> Iterator["Runner"]:
    """Give a `Runner`, whose workers end before an interrupted command says how to resume."""
    from hdbandit_bench.runs.runner import Runner

    message = "Interrupted. Finished runs are stored, and the same command resumes."
    with terminal.interruptible(message), Runner(**runner_options) as runner:
        yield runner
