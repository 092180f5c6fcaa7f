"""Speed and memory, as ratios within one run: python benchmarks/speed.py [GROUP…]"""

import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any
from unittest.mock import patch

import gymnasium as gym
import numpy as np
from threadpoolctl import threadpool_limits

import hdbandit_bench as bench
import textbook
from hdbandit_agents import (
    CAB,
    OFUL,
    ClusterWithoutExplore,
    LinTS,
    SparseZoom,
    SubspaceZoom,
    recover_subspace,
)
from hdbandit_agents.continuum import dantzig
from hdbandit_agents.finite import Exp3
from hdbandit_bench.peers import CMAES
from hdbandit_bench.runs.store import RunId, Store
from hdbandit_gym.kernels import kernel
from hdbandit_gym.kernels.streams import Stream
from targets import Figure, main

Timer = Callable[[], float]


def ratio(first: Timer, second: Timer, repeats: int = 7) -> float:
    """The two take turns, so that a busy spell of the machine slows both."""
    return float(np.median([first() / second() for _ in range(repeats)]))


def seconds(work: Callable[[], object], per: int = 1) -> float:
    began = time.perf_counter()
    work()
    return (time.perf_counter() - began) / per


def stepping(env: Any, steps: int) -> Timer:
    """Seconds for a step. The resets that a single CartPole needs are not counted."""
    env.reset(seed=0)
    env.action_space.seed(0)
    actions = [env.action_space.sample() for _ in range(50)]
    env.step(actions[0])

    def timer() -> float:
        total = 0.0
        for t in range(steps):
            began = time.perf_counter()
            _, _, terminated, truncated, _ = env.step(actions[t % 50])
            total += time.perf_counter() - began
            if terminated is True or truncated is True:
                env.reset()
        return total / steps

    return timer


def playing(env_id: str, agent: Callable[..., Any], horizon: int, **arguments: Any) -> Timer:
    """Seconds for a round of the agent and the environment together."""
    env = gym.make(f"HDBandit-{env_id}-v0", horizon=horizon, **arguments)
    problem = env.get_wrapper_attr("problem")
    return lambda: bench.rollout(env, agent(problem, seed=0)).seconds / horizon


def python(code: str, **environment: str) -> float:
    """The number that some code prints, in a process of its own."""
    done = subprocess.run(
        [sys.executable, "-c", code], env=os.environ | environment, capture_output=True, check=True
    )
    return float(done.stdout)


def peak_megabytes(env_id: str, agent: str, **arguments: int) -> float:
    return python(
        "import gymnasium as gym, hdbandit_agents as agents, hdbandit_bench as bench, pathlib\n"
        f"env = gym.make('HDBandit-{env_id}-v0', **{arguments})\n"
        f"bench.rollout(env, agents.{agent}(env.unwrapped.problem, seed=0))\n"
        "status = pathlib.Path('/proc/self/status').read_text()\n"
        "print(int(status.split('VmHWM:')[1].split()[0]) / 1024)"
    )


def loop() -> Iterator[Figure]:
    cartpole = stepping(gym.make("CartPole-v1"), 20_000)
    step = stepping(gym.make("HDBandit-FewVars-v0"), 20_000)
    yield Figure("`env.step`, d = 20, over CartPole-v1's", ratio(step, cartpole), at_most=0.75)
    compiled = playing("FewVars", CAB, 1_000_000)
    yield Figure(
        "Compiled CAB rounds in a CartPole-v1 step", ratio(cartpole, compiled), at_least=25
    )
    first_step = (
        "import time; began = time.perf_counter()\n"
        "import gymnasium as gym, hdbandit_gym, hdbandit_agents\n"
        "env = gym.make('HDBandit-FewVars-v0')\n"
        "agent = hdbandit_agents.CAB(env.unwrapped.problem)\n"
        "env.step(agent.act(env.reset()[0])); print(time.perf_counter() - began)"
    )
    with tempfile.TemporaryDirectory() as cache:
        cold, *warm = (python(first_step, NUMBA_CACHE_DIR=cache) for _ in range(4))
    yield Figure("Seconds from `import` to CAB's first step, the first time", cold, at_most=5)
    yield Figure("The same, once compiled", min(warm), at_most=1.5)


def memory() -> Iterator[Figure]:
    for env_id in ("FewVars", "FewVarsSwitching"):
        peak_megabytes(env_id, "CAB")  # Compiling takes memory too, so do it first.
        short, long = (peak_megabytes(env_id, "CAB", horizon=n) for n in (10**4, 10**7))
        yield Figure(f"Memory of CAB on {env_id}, 10⁷ rounds over 10⁴", long / short, at_most=1.05)
    yield Figure(
        "MB for CAB at d = 100,000", peak_megabytes("FewVars", "CAB", d=100_000), at_most=1000
    )
    crowd = {"n_users": 5_000, "n_clusters": 50, "d": 10, "horizon": 2_000}
    yield Figure(
        "MB for 5,000 users",
        peak_megabytes("Clustered", "ClusterWithoutExplore", **crowd),
        at_most=2000,
    )

    planning = []

    class Timed(ClusterWithoutExplore):
        def next_phase(self) -> Any:
            planning.append(-time.perf_counter())
            phase = super().next_phase()
            planning.append(time.perf_counter())
            return phase

    total = playing("Clustered", Timed, **crowd)() * crowd["horizon"]
    yield Figure(
        "Their time clustering over playing", sum(planning) / (total - sum(planning)), at_most=1
    )


def linear() -> Iterator[Figure]:
    for agent, reference, target in (
        (LinTS, textbook.thompson_sampling, 25),
        (OFUL, textbook.oful, 12),
    ):
        for d, rounds in ((5, 10_000), (20, 5_000), (100, 1_500)):
            slow = partial(seconds, partial(reference, np.ones(d) / np.sqrt(d), rounds), rounds)
            fast = playing("LinearSphere", agent, 10 * rounds, d=d)
            yield Figure(
                f"{agent.__name__} rounds in a textbook round, d = {d}",
                ratio(slow, fast, 3),
                at_least=target,
            )


def selector() -> Iterator[Figure]:
    rng = np.random.default_rng(0)
    instance = gym.make("HDBandit-LowRank-v0", d=50).get_wrapper_attr("instance")
    with patch.object(dantzig, "solve_with_admm", wraps=dantzig.solve_with_admm) as spy:
        recover_subspace(
            lambda x: instance.mean_reward(x) + 0.1 * rng.normal(),
            50,
            2,
            3_610,
            noise_std=0.1,
            seed=0,
        )
    fast, slow = (
        partial(solve, *spy.call_args.args)
        for solve in (dantzig.solve_with_admm, dantzig.solve_with_cvxpy)
    )
    ours, theirs = (np.linalg.norm(solve(), "nuc") for solve in (fast, slow))
    yield Figure(
        "ADMM solves in one by cvxpy with SCS",
        ratio(partial(seconds, slow), partial(seconds, fast), 3),
        at_least=50,
    )
    yield Figure("Their relative difference in objective", abs(ours / theirs - 1), at_most=1e-4)


@kernel
def _spin(routine: Exp3, rounds: int) -> None:
    for _ in range(rounds):
        arm = routine.choose()
        routine.observe(arm, arm % 10 / 10)


def exp3() -> Iterator[Figure]:
    def timer(n_arms: int, share: float) -> Timer:
        routine = Exp3.start(n_arms, 0.1, share, Stream.drawn_from(np.random.default_rng(0)))
        _spin(routine, 1)
        return partial(seconds, partial(_spin, routine, 300_000))

    for name, share in (("Exp3", 0.0), ("Exp3.S", 1e-6)):
        yield Figure(
            f"A round of {name}, 100,000 arms over 100",
            ratio(timer(100_000, share), timer(100, share)),
            at_most=3,
        )


def zoom() -> Iterator[Figure]:
    for env_id, agent, target in (("FewVars", SparseZoom, 30), ("LowRank", SubspaceZoom, 1)):
        theirs, ours = (playing(env_id, each, 100_000, d=100) for each in (CMAES, agent))
        yield Figure(
            f"{agent.__name__} rounds in one of CMA-ES, d = 100",
            theirs() / np.median([ours() for _ in range(3)]),
            at_least=target,
        )


def vector() -> Iterator[Figure]:
    for name in ("FewVars", "LinearSphere"):
        make = partial(gym.make_vec, f"HDBandit-{name}-v0")
        for count in (256, 4096):
            cartpole = stepping(gym.make_vec("CartPole-v1", count), 300)
            yield Figure(
                f"A step of {count} {name} envs over CartPole's",
                ratio(stepping(make(count), 300), cartpole),
                at_most=1,
            )
        sync = stepping(make(256, vectorization_mode="sync"), 30)
        yield Figure(
            f"Steps of 256 {name} envs in one of `SyncVectorEnv`",
            ratio(sync, stepping(make(256), 300)),
            at_least=30,
        )


def suites() -> Iterator[Figure]:
    def with_workers(jobs: int) -> float:
        return seconds(
            lambda: bench.compare(
                "HDBandit-LinearSphere-v0", ["oful"], horizon=1_000_000, seeds=12, jobs=jobs
            )
        )

    bench.compare("HDBandit-LinearSphere-v0", ["oful"], seeds=1)
    yield Figure("Speed-up from a second worker", with_workers(1) / with_workers(2), at_least=1.7)
    with tempfile.TemporaryDirectory() as folder:
        command = [sys.executable, "-m", "hdbandit_bench", "run", "quick", "--out", folder]
        quick = partial(subprocess.run, command, check=True, capture_output=True)
        cold = os.environ | {"NUMBA_CACHE_DIR": str(Path(folder, "cache"))}
        yield Figure(
            "Seconds for `quick`, compilation included",
            seconds(lambda: quick(env=cold)),
            at_most=180,
        )
        yield Figure("Seconds to run it again", seconds(quick), at_most=5)
    small, large = _folder_times(1_000), _folder_times(10_000)
    for name, few, many in zip(("load", "report"), small, large, strict=True):
        yield Figure(f"`{name}` on 10,000 runs over 1,000", many / few, at_most=12)


def _folder_times(runs: int) -> tuple[float, float]:
    """One real run is stored many times over, as 10 agents with 50 seeds on each task."""
    columns = {
        name: column.to_numpy()
        for name, column in bench.compare(agents=["uniform"], seeds=1).items()
    }
    with tempfile.TemporaryDirectory() as folder:
        store = Store(folder)
        store.runs.mkdir()
        for i in range(runs):
            agent = "uniform" + "+" * (i // 50 % 10)
            store.save(
                RunId(f"{i:x}", i % 50, "0"),
                columns | {"task": f"task {i // 500}", "agent": agent, "seed": i % 50},
            )
        return seconds(lambda: bench.load(folder)), seconds(lambda: bench.write_report(folder))


if __name__ == "__main__":
    with threadpool_limits(1):
        main(loop, memory, linear, selector, exp3, zoom, vector, suites)
