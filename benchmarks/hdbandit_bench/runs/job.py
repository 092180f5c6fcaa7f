"""What a worker does: play one run, and return its columns."""

import math
import platform
import signal
import traceback
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any

from hdbandit_agents import CannotPlay, PolicyAgent
from hdbandit_bench import catalog
from hdbandit_bench.play.episode import rollout
from hdbandit_bench.runs.arguments import as_json
from hdbandit_bench.runs.identity.code import version
from hdbandit_bench.runs.identity.opened_files import watch_data_files
from hdbandit_bench.runs.packing import Job, PackedJob
from hdbandit_bench.runs.trained import require_fair_test
from hdbandit_gym import Problem
from hdbandit_gym.envs.base import BanditEnv
from hdbandit_gym.envs.resets import SPLITS
from hdbandit_gym.kernels.streams import Tag, generator

_COMMON_LIBRARIES = ("hdbandit-gym", "gymnasium", "numpy", "scipy", "numba")
_AGENT_SEED_LIMIT = 2**31
"""Any library takes a seed below this."""


class RunError(RuntimeError):
    """A run failed. It holds only text, since a user's exception may not survive pickling."""


class Refusal(RunError):
    """The agent says that it cannot play the task."""


@contextmanager
def as_run_error() -> Iterator[None]:
    """Turn whatever is raised within, `sys.exit()` too, into a `RunError` that names its line."""
    try:
        yield
    except RunError:
        raise
    except BaseException as error:
        # A worker ignores Ctrl-C, so there a KeyboardInterrupt can only come from the user's code.
        handles_ctrl_c = callable(signal.getsignal(signal.SIGINT))
        if isinstance(error, KeyboardInterrupt) and handles_ctrl_c:
            raise
        origin = error.__cause__ or error
        frame = traceback.extract_tb(origin.__traceback__)[-1]
        where = f"{Path(frame.filename).name}, line {frame.lineno}"
        raise RunError(f"{type(error).__name__}: {error} ({where})") from None


def play(packed: PackedJob, seed: int) -> dict[str, Any]:
    """Play one run.

    Parameters
    ----------
    packed : PackedJob
        The run's cell.
    seed : int
        Seed i means instance i, the noise of `reset(seed=i)`, and an agent seeded from i.

    Returns
    -------
    dict
        The measured columns of the results, each a single value or one for each checkpoint. Under
        "files" it has a hash of each data file that the user's code read by itself.

    Raises
    ------
    RunError
        If anything goes wrong. It is a `Refusal` if the agent cannot play the task.
    """
    files: dict[str, str] = {}
    with as_run_error(), ExitStack() as stack:
        if packed.has_users_code:  # The watch begins first, as an import may read data too.
            files = stack.enter_context(watch_data_files())
        job = stack.enter_context(packed.unpacked())
        columns = _measure(job, seed)
    return columns | {"files": files}


def library_versions(distributions: Iterable[str]) -> dict[str, str]:
    """Return the versions of Python, of the libraries that every run uses, and of some more.

    Parameters
    ----------
    distributions : iterable of str
        The further libraries, as pip names them.
    """
    versions = {"python": platform.python_version()}
    for name in (*_COMMON_LIBRARIES, *distributions):
        versions[name] = version(name)
    return versions


def _measure(job: Job, seed: int) -> dict[str, Any]:
    env, problem = job.task.make(seed)
    agent = _build_agent(job, problem, seed)
    if isinstance(agent, PolicyAgent):  # The runner cannot know what a user's function builds.
        require_fair_test(job.task)
    if getattr(agent, "needs_history", False):
        env.close()
        env, _ = job.task.make(seed, observe_history=True)
    _keep_from_training(env)
    with env:
        trace = rollout(env, agent, seed, diagnostics=job.diagnostics)

    regret_against = env.get_wrapper_attr("regret_against")
    final_regret = trace.cumulative_regret[-1]
    if regret_against != "nothing" and not math.isfinite(final_regret):
        raise RunError(f"the environment gave a regret of {final_regret}")

    exponents = {}
    if job.exponents:  # A theorem goes by the whole problem, whatever is hidden from the agent.
        exponents = dict(job.exponents(env.get_wrapper_attr("problem")))
    return {
        **trace.diagnostics,
        "seed": seed,
        "round": trace.rounds,
        "cumulative_regret": trace.cumulative_regret,
        "cumulative_reward": trace.cumulative_reward,
        "regret_against": regret_against,
        "theorem_slope": exponents.get("horizon", math.nan),
        "theorem_exponents": as_json(exponents),
        "compiled": trace.compiled,
        "seconds_per_round": trace.seconds / job.task.horizon,
        "versions": as_json(library_versions(job.distributions)),
    }


def _keep_from_training(env: Any) -> None:
    """Let a run resample from the test split. Run i would else replay a training episode."""
    inner = env.unwrapped
    is_resampled = isinstance(inner, BanditEnv) and inner.resample_instance
    if is_resampled and "split" not in inner.spec.kwargs:
        inner.split_tags = SPLITS["test"]


def _build_agent(job: Job, problem: Problem, seed: int) -> Any:
    agent = job.agent
    try:
        return catalog.build_agent(agent.build, problem, _agent_seed(job, seed), agent.settings)
    except (CannotPlay, ModuleNotFoundError) as error:
        raise Refusal(str(error)) from None


def _agent_seed(job: Job, seed: int) -> int:
    """Return a seed with which the agent draws other numbers than the environment.

    This library tags its streams, so they are apart for one seed. But if both the environment and
    the agent are the user's, each may call `default_rng(seed)`.
    """
    if job.task.is_built_in or catalog.is_built_in(job.agent.build):
        return seed
    return int(generator(seed, Tag.AGENT).integers(_AGENT_SEED_LIMIT))
