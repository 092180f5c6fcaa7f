"""Check a request for episodes, and play them in blocks on the benchmark's workers."""

import math
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import partial
from typing import Any

from rich.console import Console
from rich.progress import Progress

from hdbandit_bench import catalog
from hdbandit_bench.datasets.blocks import Arrays, bytes_of_an_episode, play_block, zeroed_arrays
from hdbandit_bench.datasets.episodes import Episodes
from hdbandit_bench.datasets.memory import free_bytes
from hdbandit_bench.datasets.setup import episode_arguments, episode_seeds
from hdbandit_bench.datasets.specs import described
from hdbandit_bench.play.log import Log
from hdbandit_bench.play.wrappers import without_checkers
from hdbandit_bench.runs.cell import Cell
from hdbandit_bench.runs.expand import expand
from hdbandit_bench.runs.job import RunError, library_versions
from hdbandit_bench.runs.packing import PackedJob
from hdbandit_bench.runs.runner import Runner
from hdbandit_bench.runs.suite import Suite
from hdbandit_bench.runs.workers import Outcome, Work, Workers, worker_count
from hdbandit_bench.runs.writing import in_gigabytes
from hdbandit_gym import Problem
from hdbandit_gym.envs import BanditEnv
from hdbandit_gym.envs.contextual.base import ContextualBanditEnv
from hdbandit_gym.inputs import checks
from hdbandit_gym.support.arrays import Ints

MAX_EPISODES = 10**12
USABLE_MEMORY = 0.8
"""The share of the free memory that the episodes may take."""

_ROUNDS_IN_A_BLOCK = 100_000
"""A block has at most about this many rounds, so that the progress bar keeps moving."""
_NUMBERS_IN_A_BLOCK = 10**7
"""Its logs hold at most about this many numbers, which take 80 MB."""
_BLOCKS_FOR_A_WORKER = 8
"""Each worker gets at least about this many blocks, so that all finish at much the same time."""


def collect(
    env: str | Callable[..., Any],
    agent: str | Callable[..., Any] | Mapping[str, Any],
    episodes: int = 1_000,
    *,
    env_args: Mapping[str, Any] | None = None,
    tasks: Sequence[Mapping[str, Any]] | None = None,
    horizon: int | None = None,
    seed: int = 0,
    hide: str | Iterable[str] = (),
    jobs: int | None = None,
    scheduler: str | None = None,
    progress: bool = True,
) -> Episodes:
    """Let a new agent play each of many new instances, and keep every round with its labels.

    Decision-pretrained transformers and algorithm distillation train on such episodes. The
    instances are resampled ones, so none of them is an instance that a benchmark plays. The action
    set stays that of the environment's `instance_seed`.

    Parameters
    ----------
    env : str or class
        As for `compare`. It must be a `BanditEnv` without wrappers, and know its best
        action, which Function, Lasso, Controller and ModelTuning do not.
    agent : str, class or dict
        One agent, as for `compare`. With `tune`, its setting is first chosen on the tuning seeds.
    episodes : int, default 1000
        How many to play.
    env_args : dict, optional
        The environment's arguments.
    tasks : list of dict, optional
        A mix, as the environment's argument of that name.
    horizon : int, optional
        The rounds in an episode: 100, unless it is given here, in `env_args` or by the ID.
    seed : int, default 0
        An episode depends on this and its own number alone, and not on `jobs` or `episodes`.
    hide : str or list of str, optional
        The facts to withhold from the agent, as for `compare`.
    jobs : int, optional
        The number of worker processes, by default one for each core. With 1, this process plays.
    scheduler : str, optional
        The address of a Dask cluster to play on.
    progress : bool, default True
        Whether to show a progress bar, on a terminal or in a notebook.

    Returns
    -------
    Episodes
        The actions, rewards and regrets of every round, and the optimal actions.

    Raises
    ------
    ValueError
        If an argument is bad, or if the episodes would take over four fifths of the free memory,
        as `ulimit` and a container's limit leave it. No episode has been played then.
    RuntimeError
        If an episode fails. The message has the cause.

    Examples
    --------
    >>> from hdbandit_bench import collect
    >>> arguments = {"d": 2, "noise_std": 0.1}
    >>> data = collect("HDBandit-LinearSphere-v0", "lin-ts", 20, env_args=arguments, jobs=1)
    >>> data.actions.shape, data.optimal_actions.shape
    ((20, 100, 2), (20, 2))

    The agent learns within each episode: this is the mean regret of the first and the last round.

    >>> data.regrets[:, [0, -1]].mean(axis=0).round(1).tolist()
    [0.8, 0.0]
    """
    if tasks is not None:
        if "tasks" in (env_args or {}):
            raise ValueError("tasks must be given once, and is in env_args too")
        env_args = {**(env_args or {}), "tasks": tasks}
    collection = Collection(
        env, agent, episodes, env_args=env_args, horizon=horizon, seed=seed, hide=hide
    )
    return collection.play(jobs, scheduler, progress)


class Collection:
    """A request for episodes that has been checked, so that its size is known before it is played.

    Parameters
    ----------
    env : str or class
        The environment. `collect` says more about each of these.
    agent : str, class or dict
        The agent.
    episodes : int
        How many to play.
    env_args : dict or None
        The environment's arguments.
    horizon : int or None
        The rounds in an episode.
    seed : int
        What the seeds of the episodes are drawn from.
    hide : str or list of str
        The facts to withhold from the agent.

    Attributes
    ----------
    env_spec : EnvSpec
        What makes the environment again.
    n_bytes : int
        The memory that all the episodes will take.
    """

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
        self._n_episodes = checks.integer("episodes", episodes, high=MAX_EPISODES)
        self._seed = checks.integer("seed", seed, low=0)
        self._cell = _only_cell(env, agent, env_args=env_args, horizon=horizon, hide=hide)
        task = self._cell.task

        made, problem = task.make(seed=0)
        with made:
            self._env: Any = without_checkers(made)
        self._require_labels()
        self.env_spec: Any = made.spec

        self.n_bytes = self._n_episodes * bytes_of_an_episode(self._env)
        self._require_memory()
        self._numbers_in_a_log = task.horizon * (Log.width(problem) + _context_size(problem))
        what = f"an episode with horizon={task.horizon:,}"
        checks.size(what, self._numbers_in_a_log, "shorten it")

        # This checks the settings. A user's agent may hang or exit, so only workers build it.
        player = self._cell.agent
        if catalog.is_built_in(player.build):
            catalog.build_agent(player.build, problem, seed=0, settings=player.settings)

    def play(
        self, jobs: int | None, scheduler: str | None, progress: bool, imports: Sequence[str] = ()
    ) -> Episodes:
        """Tune the agent if it asks for that, and play all the episodes.

        Parameters
        ----------
        jobs : int or None
            The number of worker processes, as for `collect`.
        scheduler : str or None
            The address of a Dask cluster to play on.
        progress : bool
            Whether to show a progress bar, on a terminal or in a notebook.
        imports : sequence of str, optional
            The modules that each worker imports first.

        Raises
        ------
        RunError
            If an episode fails, or every setting fails in tuning.
        """
        cell = self._cell
        if cell.trials:
            with Runner(jobs=jobs, scheduler=scheduler, imports=imports) as runner:
                cell = runner.tuned(cell)

        seeds = episode_seeds(self._seed, self._n_episodes)
        packed = PackedJob.of(cell, imports=imports, remote=bool(scheduler))
        work = _blocks(packed, seeds, self._episodes_in_a_block(worker_count(jobs)))
        # One job needs no worker, which would take longer to start than most requests to play.
        plays_here = jobs == 1 and not scheduler
        workers = Workers(jobs, scheduler, time_limit=None)
        try:
            blocks = _play_here(work) if plays_here else workers.play(work)
            arrays: Any = self._gather(blocks, cell.label, progress)
        finally:
            workers.close(are_clean=packed.is_all_built_in and not imports)

        return Episodes(
            seeds=seeds,
            **arrays,
            env=self.env_spec.id if catalog.registered(self.env_spec.id) else cell.task.env,
            agent=cell.agent.label,
            env_spec=self.env_spec,
            description=self._description(cell),
        )

    def _require_labels(self) -> None:
        env = self._env
        has_labels = (
            isinstance(env, BanditEnv)  # A wrapper could change what the labels mean.
            and env.regret_against == "optimum"
            and (isinstance(env, ContextualBanditEnv) or env.instance.optimal_action is not None)
        )
        if not has_labels:
            raise ValueError(
                "env must be an unwrapped BanditEnv that knows its best action, "
                f"got {self._cell.task.env}"
            )
        if isinstance(env, ContextualBanditEnv):
            env.require_plain_rounds("collect with contexts")

    def _require_memory(self) -> None:
        room = USABLE_MEMORY * free_bytes()
        if self.n_bytes > room:
            raise ValueError(
                f"episodes={self._n_episodes:,} with horizon={self._cell.task.horizon:,} "
                f"would take {in_gigabytes(self.n_bytes)} of memory, "
                f"and there is room for {in_gigabytes(room)}; "
                "collect fewer at a time, each lot with a seed of its own"
            )

    def _episodes_in_a_block(self, n_workers: int) -> int:
        by_time = _ROUNDS_IN_A_BLOCK / self._env.horizon
        by_memory = _NUMBERS_IN_A_BLOCK / self._numbers_in_a_log
        by_balance = self._n_episodes / (_BLOCKS_FOR_A_WORKER * n_workers)
        return math.ceil(min(by_time, by_memory, by_balance))

    def _gather(self, blocks: Iterable[tuple[int, Outcome]], label: str, progress: bool) -> Arrays:
        """Copy each block into its rows as it ends. A block is named by its first episode."""
        arrays = zeroed_arrays(self._env, self._n_episodes)
        console = Console(stderr=True)
        is_shown = progress and (console.is_terminal or console.is_jupyter)
        with Progress(console=console, transient=True, disable=not is_shown) as bar:
            bar_id = bar.add_task("Episodes", total=self._n_episodes)
            for first, block in blocks:
                if isinstance(block, RunError):
                    raise RunError(f"{label} failed, from episode {first:,} on: {block}")
                n_rows = len(block["rewards"])
                for name, values in block.items():
                    arrays[name][first : first + n_rows] = values
                bar.advance(bar_id, n_rows)
        return arrays

    def _description(self, cell: Cell) -> dict[str, Any]:
        return {
            "env_args": described(self.env_spec.kwargs),
            "agent_name": cell.agent.name,
            "agent_args": described(cell.agent.settings),
            "hide": list(cell.task.hide),
            "seed": self._seed,
            "versions": library_versions(cell.distributions),
        }


def _context_size(problem: Problem) -> int:
    return math.prod(problem.context_shape or [0])


def _blocks(packed: PackedJob, seeds: Ints, block_size: int) -> Iterator[tuple[int, Work]]:
    """Yield the number of each block's first episode, and a function that plays the block."""
    for first in range(0, len(seeds), block_size):
        yield first, partial(play_block, packed, seeds[first : first + block_size])


def _play_here(work: Iterable[tuple[int, Work]]) -> Iterator[tuple[int, Outcome]]:
    for first, play in work:
        yield first, play()


def _only_cell(
    env: Any, agent: Any, *, env_args: Mapping[str, Any] | None, horizon: int | None, hide: Any
) -> Cell:
    """Read the task and the agent as `compare` reads them."""
    arguments = episode_arguments(env, env_args)
    if horizon is not None and "horizon" not in (env_args or {}):
        del arguments["horizon"]
    task = {"env": env, "args": arguments, "horizon": horizon}
    cells = expand(Suite.checked({"tasks": task, "agents": [agent], "hide": hide}))
    if len(cells) > 1:
        raise ValueError(
            f"collect plays one agent on one task, and was given {len(cells)}: "
            f"{checks.brief([cell.label for cell in cells])}; call it once for each"
        )
    return cells[0]
