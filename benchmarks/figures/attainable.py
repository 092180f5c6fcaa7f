"""Find a best setting for each system that has none yet, and add it to `systems/best.json`.

Run it as `PYTHONPATH=benchmarks/figures/suites python benchmarks/figures/attainable.py`. It gives
CMA-ES sixty times the trials of a benchmark's run. The settings of one generation meet the same
random draws, which takes out most of the noise.
"""

import json

import cma
import numpy as np

from knobs import KnobCube
from objectives import Params
from systems import BEST_SETTINGS, SYSTEMS, raw_mean

FIRST_STEPS = (0.1, 0.3)  # One search begins with each.
GENERATIONS = 100
POPULATION = 24
TRIALS_OF_A_SETTING = 4
DIGITS_KEPT = 3


def _searched(task: str, first_step: float) -> Params:
    run_trial, specs = SYSTEMS[task]
    cube = KnobCube({name: spec.knob for name, spec in specs.items()}, only_if={})
    start = cube.point({name: spec.default for name, spec in specs.items()})
    options = {"bounds": [0, 1], "popsize": POPULATION, "seed": 1, "verbose": -9}
    strategy = cma.CMAEvolutionStrategy(start, first_step, options)
    centers = []
    for generation in range(GENERATIONS):
        points = strategy.ask()
        losses = []
        for point in points:
            params = cube.params(point)
            rng = np.random.default_rng(generation)
            losses.append(-sum(run_trial(params, rng) for _ in range(TRIALS_OF_A_SETTING)))
        strategy.tell(points, losses)
        centers.append(strategy.result.xfavorite)
    settled = np.mean(centers[-GENERATIONS // 5 :], axis=0)
    return {name: _rounded(value) for name, value in cube.params(settled).items()}


def _rounded(value: object) -> object:
    return float(f"{value:.{DIGITS_KEPT}g}") if isinstance(value, float) else value


def main() -> None:
    """Search, and write one line for each system."""
    best = json.loads(BEST_SETTINGS.read_text(encoding="utf-8"))
    for task in SYSTEMS.keys() - best.keys():
        found = [_searched(task, first_step) for first_step in FIRST_STEPS]
        means = [raw_mean(task, tuple(params.values())) for params in found]
        best[task] = found[int(np.argmax(means))]
    lines = [f'  "{task}": {json.dumps(best[task])}' for task in sorted(best)]
    BEST_SETTINGS.write_text("{\n" + ",\n".join(lines) + "\n}\n", encoding="utf-8")


if __name__ == "__main__":
    main()
