"""The environments and the loops."""

import tempfile
from collections.abc import Iterator
from functools import partial

import gymnasium as gym

from hdbandit_agents import (
    CAB,
)
from measurements.timing import playing, python, ratio, stepping
from targets import Figure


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


SPEED = loop, vector
