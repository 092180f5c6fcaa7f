"""Check a request for episodes, and play them in blocks on the benchmark's workers."""

import math
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import closing
from functools import partial
from typing import Any

from rich.console import Console
from rich.progress import Progress

from hdbandit_bench import catalog
from hdbandit_bench.datasets.blocks import blank, bytes_of_an_episode, play_block
from hdbandit_bench.datasets.episodes import Episodes
from hdbandit_bench.datasets.memory import free_bytes
from hdbandit_bench.datasets.specs import described
from hdbandit_bench.play.log import Log
from hdbandit_bench.play.wrappers import without_checkers
from hdbandit_bench.runs.expand import expand
from hdbandit_bench.runs.job import RunError, versions
from hdbandit_bench.runs.packing import PackedJob
from hdbandit_bench.runs.runner import Runner
from hdbandit_bench.runs.specs import Cell
from hdbandit_bench.runs.suite import Suite
from hdbandit_bench.runs.workers import Workers, worker_count
from hdbandit_gym.envs import BanditEnv
from hdbandit_gym.inputs import checks
from hdbandit_gym.kernels.streams import Tag, generator

DEFAULT_HORIZON = 100
USABLE_MEMORY = 0.8
"""The share of the free memory that the episodes may take."""
_ROUNDS_IN_A_BLOCK, _NUMBERS_IN_A_BLOCK = 100_000, 10**7
_BLOCKS_FOR_A_WORKER = 8


def collect(
    env: str | Callable[..., Any],
    agent: str | Callable[..., Any] | Mapping[str, Any],
    episodes: int = 1_000,
    *,
    env_args: Mapping[str, Any] | None = None,
    horizon: int | None = None,
    seed: int = 0,
    hide: str | Iterable[str] = (),
    jobs: int | None = None,
    scheduler: str | None = None,
    progress: bool = True,
) -> Episodes:
    """Let a new agent play each of many new instances, and keep every round with its labels.

    Parameters
    ----------
    env : str or class
        As for `compare`. It must know its best action.
    agent : str, class or dict
        One agent, as for `compare`. With `tune`, its setting is first chosen on the tuning seeds.
    episodes : int
        How many to play.
    env_args : dict, optional
        The environment's arguments.
    horizon : int, optional
        The rounds in an episode: 100, unless it is given here or in `env_args`.
    seed : int
        An episode depends on this and its own number alone.
    hide : str or list of str
        Facts to withhold from the agent.
    jobs : int, optional
        The number of worker processes, by default all cores. With 1, this process plays.
    scheduler : str, optional
        The address of a Dask cluster to play on.
    progress : bool
        Whether to show a progress bar, on a terminal.
    """
    asked = Collection(
        env, agent, episodes, env_args=env_args, horizon=horizon, seed=seed, hide=hide
    )
    return asked.play(jobs, scheduler, progress)


class Collection:
    """A request that has been checked. Its arguments are those of `collect`."""

    def __init__(
        self,
        env: Any,
        agent: Any,
        episodes: int,
        *,
        env_args: Mapping[str, Any] | None,
        horizon: int | None,
        seed: int,
        hide: str | Iterable[str],
    ) -> None:
        self.count = checks.integer("episodes", episodes, high=10**12)
        self._seed = checks.integer("seed", seed, low=0)
        self._cell = _only_cell(env, agent, env_args or {}, horizon, hide)
        task = self._cell.task

        made, problem = task.make(0)
        with made:
            self._env: Any = without_checkers(made)  # A wrapper could change what labels mean.
        known = isinstance(self._env, BanditEnv) and self._env.regret_against == "optimum"
        if not known or self._env.instance.optimal_action is None:
            raise ValueError(
                "env must be an unwrapped BanditEnv that knows its best action, "
                f"and has no contexts; got {task.env}"
            )
        self.env_spec: Any = made.spec

        self.size = self.count * bytes_of_an_episode(self._env)
        if self.size > (room := USABLE_MEMORY * free_bytes()):
            raise ValueError(
                f"episodes={self.count:,} with horizon={task.horizon:,} would take "
                f"{self.size / 1e9:,.1f} GB of memory, and there is room for {room / 1e9:,.1f} GB; "
                "collect fewer at a time, each lot with a seed of its own"
            )
        self._numbers = task.horizon * Log.width(problem)
        checks.size(f"an episode with horizon={task.horizon:,}", self._numbers, "shorten it")
        stated = self._cell.agent
        if catalog.is_built_in(stated.build):  # A user's may hang or exit, so workers build it.
            catalog.build_agent(stated.build, problem, 0, stated.settings)

    def play(
        self, jobs: int | None, scheduler: str | None, progress: bool, imports: Sequence[str] = ()
    ) -> Episodes:
        """All episodes, or a `RunError` that says why one failed."""
        cell = self._cell
        if cell.trials:
            with Runner(jobs=jobs, scheduler=scheduler, imports=imports) as runner:
                cell = runner.tuned(cell)
        seeds = generator(self._seed, Tag.EPISODES).integers(2**63, size=self.count)
        packed = PackedJob.of(cell, [], [], imports, remote=bool(scheduler))
        size = self._episodes_in_a_block(worker_count(jobs))
        firsts = range(0, self.count, size)
        work = ((i, partial(play_block, packed, seeds[i : i + size])) for i in firsts)

        arrays: Any = blank(self._env, self.count)
        console = Console(stderr=True)
        shown = progress and (console.is_terminal or console.is_jupyter)
        with (
            closing(Workers(jobs, scheduler, time_limit=None)) as workers,
            Progress(console=console, transient=True, disable=not shown) as bar,
        ):
            bar_id = bar.add_task("Episodes", total=self.count)
            # One job needs no worker, which would take longer to start than most requests to play.
            here = jobs == 1 and not scheduler
            for first, block in ((i, play()) for i, play in work) if here else workers.play(work):
                if isinstance(block, RunError):
                    raise RunError(f"{cell.label} failed, from episode {first:,} on: {block}")
                for name, values in block.items():
                    arrays[name][first : first + size] = values
                bar.advance(bar_id, len(block["rewards"]))
        return Episodes(
            seeds,
            **arrays,
            env=self.env_spec.id,
            agent=cell.agent.label,
            env_spec=self.env_spec,
            description=self._description(cell),
        )

    def _episodes_in_a_block(self, workers: int) -> int:
        by_time = _ROUNDS_IN_A_BLOCK / self._env.horizon
        by_memory = _NUMBERS_IN_A_BLOCK / self._numbers
        by_balance = self.count / (_BLOCKS_FOR_A_WORKER * workers)
        return math.ceil(min(by_time, by_memory, by_balance))

    def _description(self, cell: Cell) -> dict[str, Any]:
        return {
            "env_args": described(self.env_spec.kwargs),
            "agent_name": cell.agent.name,
            "agent_args": described(cell.agent.settings),
            "hide": list(cell.task.hide),
            "seed": self._seed,
            "versions": versions(cell.distributions),
        }


def _only_cell(
    env: Any, agent: Any, env_args: Mapping[str, Any], horizon: int | None, hide: Any
) -> Cell:
    """The task and the agent, read as `compare` reads them."""
    arguments = {"resample_instance": True, **env_args}
    if not arguments["resample_instance"]:
        raise ValueError("resample_instance must be True, or a benchmark's instance is played")
    if horizon is None and "horizon" not in arguments:
        horizon = DEFAULT_HORIZON
    task = {"env": env, "args": arguments, "horizon": horizon}
    cells = expand(Suite.checked({"tasks": task, "agents": [agent], "hide": hide}))
    if len(cells) > 1:
        raise ValueError(
            f"collect plays one agent on one task, and was given {len(cells)}: "
            f"{checks.brief([cell.label for cell in cells])}; call it once for each"
        )
    return cells[0]
