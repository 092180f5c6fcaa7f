"""The environments and the loops."""

import tempfile
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import Any

import gymnasium as gym
import numpy as np

from hdbandit_agents import CAB
from hdbandit_gym.support.arrays import Floats
from timings.timers import Figure, Timer, playing, python, ratio, seconds, stepping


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
    yield Figure("Seconds from `import` to CAB's first step, once compiled", min(warm), at_most=1.5)


def vector() -> Iterator[Figure]:
    for name in ("FewVars", "LinearSphere"):
        make = partial(gym.make_vec, f"HDBandit-{name}-v0")
        for count in (256, 4096):
            cartpole = stepping(gym.make_vec("CartPole-v1", count), 500)
            yield Figure(
                f"A step of {count} {name} envs over CartPole's",
                ratio(stepping(make(count), 500), cartpole, repeats=5),
                at_most=1,
            )
        sync = stepping(make(256, vectorization_mode="sync"), 30)
        yield Figure(
            f"Steps of 256 {name} envs in one of `SyncVectorEnv`",
            ratio(sync, stepping(make(256), 300)),
            at_least=30,
        )


def outside() -> Iterator[Figure]:
    cartpole = stepping(gym.make("CartPole-v1"), 5_000)
    tasks: list[tuple[str, dict[str, Any], Callable[[Any, Floats], Callable[[], object]], int]] = [
        ("BBOB", {}, _bare_coco, 100),
        ("BBOB", {"function": 23, "d": 20, "k": 20, "embedding": "directions"}, _bare_coco, 100),
        ("Controller", {"task": "Pendulum-v1"}, _bare_episode, 1),
        ("Controller", {"task": "Swimmer-v5"}, _bare_episode, 1),
        ("ModelTuning", {"model": "svc"}, _bare_fit, 1),
        ("ModelTuning", {"model": "boosting"}, _bare_fit, 1),
    ]
    for name, arguments, bare_call, passes in tasks:
        env = gym.make(f"HDBandit-{name}-v0", horizon=10**9, **arguments)
        env.reset(seed=0)
        actions = np.random.default_rng(0).random((20, env.get_wrapper_attr("problem").d))
        step = _calling([partial(env.step, x) for x in actions] * passes)
        bare = _calling([bare_call(env.unwrapped, x) for x in actions] * passes)
        yield Figure(
            f"A step of {name} {arguments} over 1.2 bare calls and a CartPole-v1 step",
            ratio(step, partial(_allowance, bare, cartpole)),
            at_most=1,
        )


def _allowance(bare: Timer, cartpole: Timer) -> float:
    return 1.2 * bare() + cartpole()


def _calling(calls: Sequence[Callable[[], object]]) -> Timer:
    def work() -> None:
        for call in calls:
            call()

    calls[0]()
    return partial(seconds, work, len(calls))


def _bare_coco(env: Any, x: Floats) -> Callable[[], object]:
    return partial(env.instance.function.bare, env.instance.A @ (10 * x - 5))


def _bare_episode(env: Any, x: Floats) -> Callable[[], object]:
    task, weights = env.controller.env, env.controller.weights(x)
    low, high = task.action_space.low, task.action_space.high

    def episode() -> None:
        obs, _ = task.reset()
        for _step in range(env.controller.steps):
            obs = task.step(np.clip(weights @ obs, low, high))[0]

    return episode


def _bare_fit(env: Any, x: Floats) -> Callable[[], object]:
    tuning = env.instance.trial
    model, scales = tuning.model(env.settings(x), 0)
    rows, labels = tuning.features * scales, tuning.labels
    return lambda: model.fit(rows[:100], labels[:100]).predict(rows[100:400])


SPEED = loop, vector, outside
