"""Find the best of our agents on each of the `META_IDS`, and store the references of `evaluate`.

Run it as `make references`. Every setting plays a few episodes of the training split, the best few
play more, and the winner plays the test episodes.
"""

from collections.abc import Iterator
from functools import partial
from itertools import product
from pathlib import Path
from typing import Any

import pandas as pd
from joblib import Parallel, delayed

from hdbandit_bench import Evaluation, evaluate
from hdbandit_bench.meta.references import REFERENCES_FILE
from hdbandit_bench.registry import AGENTS
from hdbandit_bench.report.intervals import mean_of
from hdbandit_bench.report.names import plus_minus
from hdbandit_gym import META_IDS

STORED = Path(__file__).parent / "stored"
TUNING_SEED = 1000
HEATS = (40, 5), (300, 1)  # how many episodes each setting plays, and how many settings go on

# The agents that play each family at so short a horizon, and the values of their settings.
GRIDS: dict[str, dict[str, dict[str, list[Any]]]] = {
    "FewVars": {
        "auto": {"step": [0.03, 0.06, 0.12]},
        "baxus": {"n_initial": [2, 4, 8], "length": [0.1, 0.2, 0.4]},
        "turbo": {"n_initial": [2, 5, 10], "length": [0.1, 0.2, 0.4]},
        "gp-ucb": {"n_initial": [2, 5], "exploration": [0.02, 0.2]},
        "cab": {},
        "sparse-zoom": {},
        "spsa": {},
    },
    "LowRank": {"auto": {"step": [0.09, 0.13, 0.18, 0.25, 0.36]}, "subspace-zoom": {}, "spsa": {}},
    "Linear": {
        "auto": {},
        "dither": {"noise_std": [0.125, 0.25, 0.5, 1.0]},
        "lin-ts": {"posterior_scale": [0.0, 0.06, 0.125, 0.25, 0.5, 1.0]},
        "oful": {"noise_std": [0.03, 0.125, 0.5]},
        "ids": {"noise_std": [0.25, 0.5, 1.0]},
    },
    "Contextual": {
        "auto": {},
        "greedy": {"regularization": [0.25, 1.0, 4.0]},
        "lin-ucb": {"alpha": [0.1, 0.3, 1.0]},
        "sa-lasso": {"penalty": [0.05, 0.1, 0.2, 0.4]},
        "th-lasso": {"penalty": [0.005, 0.02, 0.08, 0.3]},
        "sparse-ts": {"penalty": [0.3, 1.0, 3.0]},
        "lin-ts": {},
    },
}


def _settings(env_id: str) -> Iterator[dict[str, Any]]:
    (grids,) = (grids for family, grids in GRIDS.items() if family in env_id)
    for name, grid in grids.items():
        for values in product(*grid.values()):
            yield {"name": name, "args": dict(zip(grid, values, strict=True))}


def _best_setting(env_id: str) -> dict[str, Any]:
    settings = list(_settings(env_id))
    judge = partial(evaluate, env_args={"split": "train"}, seed=TUNING_SEED, jobs=1)
    for episodes, survivors in HEATS:
        regrets = [judge(each, env_id, episodes).regret for each in settings]
        ranking = sorted(range(len(settings)), key=regrets.__getitem__)
        settings = [settings[place] for place in ranking[:survivors]]
    return settings[0]


def short_name(env_id: str) -> str:
    """Return a task's name in the manual's tables.

    Parameters
    ----------
    env_id : str
        One of `META_IDS`.
    """
    return env_id.removeprefix("HDBandit-Meta").removesuffix("-v0")


def _shown(result: Evaluation) -> str:
    return plus_minus(mean_of(result.regrets))


def _measured(env_id: str) -> tuple[dict[str, Any], dict[str, str]]:
    """Return a task's row of the references, and that of the manual's table."""
    setting = _best_setting(env_id)
    nothing = evaluate("default", env_id, jobs=1)
    best = evaluate(setting, env_id, jobs=1)
    arguments = [f"{name} = {value}" for name, value in setting["args"].items()]
    shown = {
        "Task": short_name(env_id),
        "Doing nothing": _shown(nothing),
        "Best agent": _shown(best),
        "Which": ", ".join([AGENTS[setting["name"]].label, *arguments]),
    }
    print(*shown.values(), sep=" | ", flush=True)
    return {"task": env_id, "doing_nothing": nothing.regret, "best_agent": best.regret}, shown


if __name__ == "__main__":
    rows = Parallel(n_jobs=-1)(delayed(_measured)(env_id) for env_id in META_IDS)
    references, table = zip(*rows, strict=True)
    pd.DataFrame(references).to_csv(REFERENCES_FILE, index=False, float_format="%.4f")
    pd.DataFrame(table).to_csv(STORED / "meta_references.csv", index=False)
