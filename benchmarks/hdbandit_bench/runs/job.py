"""What a worker does: play one run, and return its columns."""

import math
import platform
import signal
import traceback
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, nullcontext
from pathlib import Path
from typing import Any

from hdbandit_agents import CannotPlay, PolicyAgent
from hdbandit_bench import catalog
from hdbandit_bench.play.episode import rollout
from hdbandit_bench.runs.arguments import as_json
from hdbandit_bench.runs.identity.code import version
from hdbandit_bench.runs.identity.opened_files import data_read
from hdbandit_bench.runs.packing import Job, PackedJob
from hdbandit_bench.runs.trained import require_fair_test
from hdbandit_gym.kernels.streams import Tag, generator

_LIBRARIES = ("hdbandit-gym", "gymnasium", "numpy", "scipy", "numba")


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
        if isinstance(error, KeyboardInterrupt) and callable(signal.getsignal(signal.SIGINT)):
            raise  # It is a real Ctrl-C, which a worker would have ignored.
        frame = traceback.extract_tb((error.__cause__ or error).__traceback__)[-1]
        where = f"{Path(frame.filename).name}, line {frame.lineno}"
        raise RunError(f"{type(error).__name__}: {error} ({where})") from None


def play(packed: PackedJob, seed: int) -> dict[str, Any]:
    """Seed i means instance i, the noise of `reset(seed=i)` and an agent seeded from i."""
    watching = data_read() if packed.has_users_code else nullcontext(dict[str, str]())
    with as_run_error(), watching as files, packed.unpacked() as job:
        columns = _measure(job, seed)
    return columns | {"files": files}


def versions(distributions: Iterable[str]) -> dict[str, str]:
    """Those of Python, of the libraries that every run uses, and of these."""
    used = {name: version(name) for name in (*_LIBRARIES, *distributions)}
    return {"python": platform.python_version(), **used}


def _measure(job: Job, seed: int) -> dict[str, Any]:
    env, problem = job.task.make(seed)
    try:
        agent = catalog.build_agent(
            job.agent.build, problem, _agent_seed(job, seed), job.agent.settings
        )
    except (CannotPlay, ModuleNotFoundError) as error:
        raise Refusal(str(error)) from None
    if isinstance(agent, PolicyAgent):  # The runner cannot know what a user's function builds.
        require_fair_test(job.task)
    if getattr(agent, "needs_history", False):
        env.close()
        env = job.task.make(seed, observe_history=True)[0]
    with env:
        trace = rollout(env, agent, seed, diagnostics=job.diagnostics)
    against, regret = env.get_wrapper_attr("regret_against"), trace.cumulative_regret[-1]
    if against != "nothing" and not math.isfinite(regret):
        raise RunError(f"the environment gave a regret of {regret}")
    powers = dict(job.exponents(env.get_wrapper_attr("problem"))) if job.exponents else {}
    return {
        **trace.diagnostics,
        "seed": seed,
        "round": trace.rounds,
        "cumulative_regret": trace.cumulative_regret,
        "cumulative_reward": trace.cumulative_reward,
        "regret_against": against,
        "theorem_slope": powers.get("horizon", math.nan),
        "theorem_exponents": as_json(powers),
        "compiled": trace.compiled,
        "seconds_per_round": trace.seconds / job.task.horizon,
        "versions": as_json(versions(job.distributions)),
    }


def _agent_seed(job: Job, seed: int) -> int:
    """The library's streams are apart for one seed. Two users' `default_rng(seed)` are not."""
    if job.task.spec is None or catalog.is_built_in(job.agent.build):
        return seed
    return int(generator(seed, Tag.AGENT).integers(2**31))
