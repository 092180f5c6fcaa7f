"""What users wait for before the first round: imports, workers and compilation.

These are CPU times of whole processes, their workers included.
"""

import compileall
import tempfile
from collections.abc import Iterator
from functools import partial

from hdbandit_gym.sources import PACKAGES, sources
from timings.figures import Figure, slowdown
from timings.timers import printed_by

# Workers that are kept for the next call are still alive at the end, so each is asked by itself.
_PRINT_CPU_TIME = """
import psutil
process = psutil.Process()
print(sum(sum(each.cpu_times()[:4]) for each in [process, *process.children(recursive=True)]))
"""
_FIRST_STEP = """
import gymnasium as gym
env = gym.make("{env_id}")
env.reset()
env.step(env.action_space.sample())
"""
_HELP = """
import contextlib, io, sys
from hdbandit_bench.cli import main
sys.argv = ["hdbandit", "--help"]
with contextlib.redirect_stdout(io.StringIO()), contextlib.suppress(SystemExit):
    main()
"""
_COMPARISONS = """
from hdbandit_bench import compare
for _ in range({count}):
    compare("HDBandit-FewVars-v0", ["cab", "uniform"], horizon=100, seeds=2, progress=False)
"""
_FIRST_ROLLOUT = """
import gymnasium as gym
from hdbandit_agents import OFUL
from hdbandit_bench import rollout
env = gym.make("HDBandit-LinearSphere-v0", horizon=100)
rollout(env, OFUL(env.unwrapped.problem))
"""
_FURTHER_COMPARISONS = 10


def processes() -> Iterator[Figure]:
    """Time short programs against one that makes CartPole-v1 and takes a step."""
    for package in PACKAGES:  # An installed package has bytecode, as Gymnasium does.
        for module in sources(package).values():
            compileall.compile_file(module.path, quiet=1)
    cartpole = partial(_cpu_seconds, _FIRST_STEP.format(env_id="CartPole-v1"))
    against_cartpole = partial(slowdown, usual="a process that steps CartPole-v1", easier=cartpole)
    first_step = _FIRST_STEP.format(env_id="hdbandit_gym:HDBandit-FewVars-v0")
    for what, code, target in (
        ("A process that makes FewVars and takes a step", first_step, 4),
        ("`hdbandit --help`", _HELP, 2),
        ("A process that compares two agents on two seeds", _COMPARISONS.format(count=1), 12),
    ):
        _cpu_seconds(code)  # This compiles.
        yield against_cartpole(what, partial(_cpu_seconds, code), at_most=target, repeats=5)
    yield against_cartpole("Each further such `compare`", _further_comparison, at_most=2, repeats=3)
    what = "A process with `OFUL`'s first rollout ever, which compiles"
    yield against_cartpole(what, _first_rollout_ever, at_most=25, repeats=3)


def _cpu_seconds(code: str, **environment: str) -> float:
    return printed_by(code + _PRINT_CPU_TIME, **environment)


def _further_comparison() -> float:
    many = _cpu_seconds(_COMPARISONS.format(count=1 + _FURTHER_COMPARISONS))
    return (many - _cpu_seconds(_COMPARISONS.format(count=1))) / _FURTHER_COMPARISONS


def _first_rollout_ever() -> float:
    with tempfile.TemporaryDirectory() as cache:
        return _cpu_seconds(_FIRST_ROLLOUT, NUMBA_CACHE_DIR=cache)


GROUPS = (processes,)
