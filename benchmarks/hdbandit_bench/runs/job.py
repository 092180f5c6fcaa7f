"""What a worker does: play one run, and return its columns."""

import math
import traceback
from pathlib import Path
from typing import Any

from hdbandit_agents import CannotPlay
from hdbandit_bench import catalog
from hdbandit_bench.play.episode import rollout
from hdbandit_bench.roster import ROSTER
from hdbandit_bench.runs.arguments import as_json
from hdbandit_bench.runs.provenance import Parcel
from hdbandit_bench.runs.specs import Match
from hdbandit_gym import Problem


class RunError(Exception):
    """A run failed. It holds only text, since a user's exception may not survive pickling."""


class Refusal(RunError):
    """The agent says that it cannot play the task."""


def play(parcel: Parcel, seed: int) -> dict[str, Any]:
    """Seed i means instance i, the noise of `reset(seed=i)` and an agent seeded with i."""
    try:
        with parcel.unpacked() as contents:
            return {**_measure(*contents, seed), "seed": seed, "versions": parcel.versions}
    except Refusal:
        raise
    except BaseException as error:  # `sys.exit()` too.
        frame = traceback.extract_tb((error.__cause__ or error).__traceback__)[-1]
        where = f"{Path(frame.filename).name}, line {frame.lineno}"
        raise RunError(f"{type(error).__name__}: {error} ({where})") from None


def _measure(match: Match, exponents: Any, diagnostics: Any, seed: int) -> dict[str, Any]:
    task, entrant = match.task, match.entrant
    env, problem = task.make(seed)
    try:
        agent = catalog.build_agent(entrant.build, problem, seed, entrant.settings)
    except (CannotPlay, ModuleNotFoundError) as error:
        raise Refusal(str(error)) from None
    if getattr(agent, "needs_history", False):
        env.close()
        env = task.make(seed, observe_history=True)[0]
    with env:
        trace = rollout(env, agent, seed, diagnostics=diagnostics)
    powers = dict(exponents(env.get_wrapper_attr("problem"))) if exponents else {}
    return {
        **trace.diagnostics,
        "round": trace.rounds,
        "cumulative_regret": trace.cumulative_regret,
        "cumulative_reward": trace.cumulative_reward,
        "regret_against": env.get_wrapper_attr("regret_against"),
        "theorem_slope": powers.get("horizon", math.nan),
        "theorem_exponents": as_json(powers),
        "compiled": trace.compiled,
        "seconds_per_round": trace.seconds / task.horizon,
    }


def theorem_slope(agent: str, problem: Problem) -> float:
    """The exponent of n in the agent's regret bound, where the papers give one."""
    exponents = ROSTER[agent].exponents(problem) if agent in ROSTER else {}
    return exponents.get("horizon", math.nan)
