"""Auto's regret with one part taken out, over that of the whole."""

import math
from collections.abc import Iterator
from typing import Any
from unittest.mock import patch

import gymnasium as gym
import numpy as np
from joblib import Parallel, delayed

from hdbandit_agents import Auto
from hdbandit_agents.auto import lens
from hdbandit_bench import rollout
from hdbandit_bench.report.bootstrap import interval, resampled_means
from hdbandit_gym import Problem
from hdbandit_gym.support.arrays import Floats
from targets import Figure

Task = tuple[str, dict[str, Any]]

_SHAPES: list[dict[str, Any]] = [
    {"d": 40, "k": 3},
    {"d": 20, "k": 2, "embedding": "directions"},
    {"d": 20, "k": 20},
]
ONE_CLIMB: list[Task] = [
    ("BBOB", {"function": function, "horizon": 1_000, "noise_std": noise, **shape})
    for function in range(1, 25, 2)
    for shape, noise in zip(_SHAPES * 2, [0.1] * 3 + [0.01] * 3, strict=True)
]
DECOYS: list[Task] = 12 * [
    ("FewVars", {"reward": "bumps", "d": 30}),
    ("LowRank", {"reward": "decoy", "d": 10}),
]


class Unmirrored(Auto):
    def act(self, obs: object = None) -> Floats:
        self._search._unmirrored = None
        return super().act()


def _log_regret(task: Task, seed: int, kind: type[Auto], change: dict[str, float]) -> float:
    env = gym.make(f"HDBandit-{task[0]}-v0", instance_seed=seed, **task[1])
    told = env.get_wrapper_attr("problem")
    change = dict(change)
    with (
        patch.object(lens, "_CHARGE", change.pop("direction_charge", lens._CHARGE)),
        patch.object(Auto, "tuning", Auto.tuning._replace(**change)),
    ):
        agent = kind(Problem(told.action_set, default=told.default), seed=seed)
        return math.log(rollout(env, agent, seed).cumulative_regret[-1])


def _log_regrets(tasks: list[Task], kind: type[Auto] = Auto, **change: float) -> Floats:
    jobs = (delayed(_log_regret)(task, seed, kind, change) for seed, task in enumerate(tasks))
    return np.array(Parallel()(jobs))


def _over(what: str, part: Floats, whole: Floats) -> Figure:
    low, high = np.exp(interval(resampled_means(part - whole)))
    return Figure(f"{what} ({low:.2f} to {high:.2f})", math.exp(np.mean(part - whole)))


def ablations() -> Iterator[Figure]:
    whole = _log_regrets(ONE_CLIMB)
    yield _over("BBOB without mirrored probes", _log_regrets(ONE_CLIMB, Unmirrored), whole)
    for rate in ("cost_rate", "knob_rate", "widening", "reversion", "rejuvenation"):
        yield _over(f"BBOB with `{rate}` 0", _log_regrets(ONE_CLIMB, Auto, **{rate: 0.0}), whole)
    yield _over("BBOB without scouts", _log_regrets(ONE_CLIMB, stalled=math.inf), whole)
    whole = _log_regrets(DECOYS)
    yield _over("Decoys without scouts", _log_regrets(DECOYS, stalled=math.inf), whole)
    yield _over("Decoys with only blind scouts", _log_regrets(DECOYS, blind_share=1.0), whole)
    yield _over("Decoys without directions", _log_regrets(DECOYS, direction_charge=1e9), whole)


REGRET = (ablations,)
