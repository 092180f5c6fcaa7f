"""What our environments add to the cost of the libraries that they wrap."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import Any

import gymnasium as gym
import numpy as np

from hdbandit_gym.support.arrays import Floats
from timings.figures import Figure, Timer, slowdown
from timings.timers import stepping, timing

Call = Callable[[], object]

_ALLOWED_CALLS = 1.2  # A step may take this many bare calls, and one step of CartPole.
_PASSES_IF_CHEAP = 100


def outside() -> Iterator[Figure]:
    """Time a step of each wrapped problem against a bare call of its library."""
    cartpole = stepping(gym.make("CartPole-v1"), 5_000)
    tasks: list[tuple[str, dict[str, Any], Callable[[Any, Floats], Call]]] = [
        ("BBOB", {}, _bare_coco),
        ("BBOB", {"function": 23, "d": 20, "k": 20, "embedding": "directions"}, _bare_coco),
        ("Controller", {"task": "Pendulum-v1"}, _bare_episode),
        ("Controller", {"task": "Swimmer-v5"}, _bare_episode),
        ("ModelTuning", {"model": "svc"}, _bare_fit),
        ("ModelTuning", {"model": "boosting"}, _bare_fit),
    ]
    for name, arguments, bare_call in tasks:
        env = gym.make(f"HDBandit-{name}-v0", horizon=10**9, **arguments)
        env.reset(seed=0)
        actions = np.random.default_rng(0).random((20, env.get_wrapper_attr("problem").d))
        passes = _PASSES_IF_CHEAP if name == "BBOB" else 1
        step = _calling([partial(env.step, x) for x in actions] * passes)
        bare = _calling([bare_call(env.unwrapped, x) for x in actions] * passes)
        yield slowdown(
            f"A step of {name} {arguments}",
            step,
            f"{_ALLOWED_CALLS} bare calls and a step of CartPole-v1",
            partial(_allowance, bare, cartpole),
            at_most=1,
        )


def _allowance(bare: Timer, cartpole: Timer) -> float:
    return _ALLOWED_CALLS * bare() + cartpole()


def _calling(calls: Sequence[Call]) -> Timer:
    def work() -> None:
        for call in calls:
            call()

    calls[0]()
    return timing(work, per=len(calls))


def _bare_coco(env: Any, x: Floats) -> Call:
    point = env.instance.A @ (10 * x - 5)  # COCO's box runs from −5 to 5.
    return partial(env.instance.function.bare, point)


def _bare_episode(env: Any, x: Floats) -> Call:
    task = env.controller.env
    weights = env.controller.weights(x)
    space = task.action_space

    def episode() -> None:
        obs, _ = task.reset()
        is_over = False
        while not is_over:
            action = np.clip(weights @ obs, space.low, space.high)
            obs, _, terminated, truncated, _ = task.step(action)
            is_over = terminated or truncated

    return episode


def _bare_fit(env: Any, x: Floats) -> Call:
    tuning = env.instance.trial
    model, scales = tuning.model(env.settings(x), 0)
    rows = tuning.features * scales
    return lambda: model.fit(rows[:100], tuning.labels[:100]).predict(rows[100:400])


GROUPS = (outside,)
