"""Small real systems to tune, as the environment of `systems.toml` and `systems_set_aside.toml`.

Rewards are shares of the attainable gain: the default has a mean of 0, and the best setting known a
mean of 1. `best.json` holds those settings, and `python benchmarks/figures/attainable.py` finds the
one for a new system.
"""

import json
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np

from hdbandit_gym.support.arrays import Floats
from objectives import HELD_OUT_SEED, Objective, Params
from systems import business, games, learning, machines, software

SYSTEMS = business.SYSTEMS | games.SYSTEMS | learning.SYSTEMS | machines.SYSTEMS | software.SYSTEMS
BEST_SETTINGS = Path(__file__).parent / "best.json"
TRIALS_FOR_A_MEAN = 400


@cache
def raw_mean(task: str, values: tuple[Any, ...]) -> float:
    """Return a setting's mean raw reward, over trials that are the same for every setting.

    Parameters
    ----------
    task : str
        A key of `SYSTEMS`.
    values : tuple
        The value of each of its knobs, in their order.
    """
    system = SYSTEMS[task]
    params = dict(zip(system.knobs, values, strict=True))
    generators = np.random.default_rng(HELD_OUT_SEED).spawn(TRIALS_FOR_A_MEAN)
    return float(np.mean([system.run_trial(params, rng) for rng in generators]))


class System(Objective):
    """One of the systems. A round is one trial, and pays its share of the attainable gain.

    Parameters
    ----------
    task : str
        A key of `SYSTEMS`.
    instance_seed : int, default 0
        It changes nothing, since every knob has its usual default.
    """

    regret_against = "nothing"

    def __init__(self, task: str, instance_seed: int = 0) -> None:
        super().__init__(instance_seed, idle=False)
        self._task = task
        specs = SYSTEMS[task].knobs
        self.knobs |= {name: spec.knob for name, spec in specs.items()}
        self.build_problem(**{name: spec.default for name, spec in specs.items()})
        self._default_mean = raw_mean(task, tuple(spec.default for spec in specs.values()))
        best = json.loads(BEST_SETTINGS.read_text(encoding="utf-8"))[task]
        self._attainable = raw_mean(task, tuple(best[name] for name in specs)) - self._default_mean

    def mean_reward(self, x: Floats) -> float:
        values = tuple(self.cube.params(x).values())
        return self._share_of_the_gain(raw_mean(self._task, values))

    def step(self, action: Floats) -> tuple[int, float, bool, bool, Params]:
        raw_reward = SYSTEMS[self._task].run_trial(self.cube.params(action), self.np_random)
        return 0, self._share_of_the_gain(raw_reward), False, False, {}

    def _share_of_the_gain(self, raw_reward: float) -> float:
        return (raw_reward - self._default_mean) / self._attainable
