"""What a worker does: play one run, and return its columns."""

import math
import threading
import traceback
from pathlib import Path
from typing import Any

from threadpoolctl import threadpool_limits

from hdbandit_bench import catalog
from hdbandit_bench.play.episode import rollout
from hdbandit_bench.roster import ROSTER
from hdbandit_bench.runs import provenance
from hdbandit_bench.runs.specs import Match, as_json
from hdbandit_gym import Problem

# A Dask worker may have many threads. Runs that overlapped would share the peers' global random
# state and the BLAS setting, and would spoil each other's timings.
_ONE_AT_A_TIME = threading.Lock()


class RunError(Exception):
    """A run failed. It holds only text, since a user's exception may not survive pickling."""


def play(parcel: provenance.Parcel, seed: int) -> dict[str, Any]:
    """Seed i means instance i, the noise of `reset(seed=i)` and an agent seeded with i."""
    try:
        with _ONE_AT_A_TIME, threadpool_limits(1), parcel.opened() as match:
            return _columns(match, seed)
    except (Exception, SystemExit) as error:
        frame = traceback.extract_tb((error.__cause__ or error).__traceback__)[-1]
        where = f"{Path(frame.filename).name}, line {frame.lineno}"
        raise RunError(f"{type(error).__name__}: {error} ({where})") from None


def _columns(match: Match, seed: int) -> dict[str, Any]:
    task, entrant = match.task, match.entrant
    env, problem = task.make(seed)
    trace = rollout(env, catalog.build_agent(entrant.build, problem, seed, entrant.settings), seed)
    return {
        "env": task.env,
        "task": task.label,
        "agent": entrant.label,
        "seed": seed,
        "round": trace.rounds,
        "cumulative_regret": trace.cumulative_regret,
        "cumulative_reward": trace.cumulative_reward,
        **trace.diagnostics,
        "env_args": as_json(task.arguments),
        "horizon": task.horizon,
        "hide": ",".join(task.hide),
        "agent_name": entrant.name,
        "agent_args": as_json(entrant.settings),
        "regret_against": env.get_wrapper_attr("regret_against"),
        "theorem_slope": theorem_slope(entrant.name, env.get_wrapper_attr("problem")),
        "compiled": trace.compiled,
        "seconds_per_round": trace.seconds / task.horizon,
        "versions": provenance.versions(match),
    }


def theorem_slope(agent: str, problem: Problem) -> float:
    """The exponent of n in the agent's regret bound, where the papers give one."""
    exponents = ROSTER[agent].exponents(problem) if agent in ROSTER else {}
    return exponents.get("horizon", math.nan)
