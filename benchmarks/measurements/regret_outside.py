"""Auto against tuned peers and our specialists, read from suites that have been run.

hdbandit run outside --out results/outside
hdbandit run benchmarks/held_out.toml --out results/held_out
hdbandit run standard --out results/standard
"""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from hdbandit_bench import compare, load, scores
from hdbandit_bench.report.aggregates import regret_ratios
from hdbandit_bench.report.bbob import shapes
from targets import Figure

SPECIALISTS = ["sparse-zoom", "subspace-zoom", "spsa"]
SLOW_PEERS = ("tpe", "ngopt", "gp")


def _results(suite: str) -> pd.DataFrame:
    """With each tuned peer under its plain name."""
    results = load(f"results/{suite}")
    return results.assign(agent=results["agent"].str.removesuffix(" (tuned)"))


def _final_means(results: pd.DataFrame, column: str) -> pd.DataFrame:
    final = results[results["round"] == results["horizon"]]
    return final.pivot_table(column, "task", "agent")


def _against_cma_es(results: pd.DataFrame, dense_target: float) -> Iterator[Figure]:
    for shape, tasks in shapes(results).items():
        ours = regret_ratios(tasks, over="cma-es").set_index("agent").loc["auto"]
        arguments = next(iter(tasks.values()))[0].arguments
        yield Figure(
            f"BBOB {shape}: over tuned CMA-ES ({ours.ratio_low:.2f} to {ours.ratio_high:.2f})",
            ours.ratio,
            at_most=dense_target if arguments["k"] == arguments["d"] else 0.75,
        )
    means = _final_means(results[results["env"] == "HDBandit-BBOB-v0"], "cumulative_regret")
    ratios = (means["auto"] / means[["default", "cma-es"]].max(axis=1)).sort_values()
    for task, ratio in ratios[(ratios > 1.25) | (ratios == ratios.max())].items():
        yield Figure(f"{task}: over the worse of `default` and CMA-ES", ratio, at_most=1.25)


def _spread_of_a_round(runs: pd.DataFrame) -> float:
    """For an agent that never moves, from the rewards between its checkpoints."""
    steps = runs.groupby("seed")[["round", "cumulative_reward"]].diff().dropna()
    rounds, rewards = steps["round"], steps["cumulative_reward"]
    surprises = rewards - rounds * rewards.sum() / rounds.sum()
    return float(np.sqrt(np.mean(surprises**2 / rounds)))


def _on_real_tasks(results: pd.DataFrame) -> Iterator[Figure]:
    real = results[results["env"] != "HDBandit-BBOB-v0"]
    means = _final_means(real, "cumulative_reward")
    wins = float(np.mean(means["auto"] >= means["cma-es"]))
    yield Figure(f"Share of {len(means)} real tasks with CMA-ES's reward or more", wins, 0.75)
    for task, runs in real[real["agent"] == "default"].groupby("task"):
        gain = (means.loc[task, "auto"] - means.loc[task, "default"]) / runs["horizon"].iloc[0]
        yield Figure(f"{task}: gain in sd of a round", gain / _spread_of_a_round(runs), -0.25)


def auto_outside() -> Iterator[Figure]:
    results = _results("outside")
    yield from _against_cma_es(long := results[results["horizon"] > 300], dense_target=0.6)
    yield from _on_real_tasks(long)
    for peer in SLOW_PEERS:
        shared = results[results["task"].isin(results["task"][results["agent"] == peer])]
        for measure in ("regret", "simple_regret"):
            table = scores(shared, measure=measure, baseline="default").set_index(["env", "agent"])
            ours, theirs = table.loc["all", "auto"], table.loc["all", peer]
            intervals = "; ".join(
                f"{each.score_low:.2f} to {each.score_high:.2f}" for each in (ours, theirs)
            )
            what = f"Score in {measure} on {ours.tasks:.0f} short tasks, and {peer}'s ({intervals})"
            yield Figure(what, ours.score, at_most=theirs.score)


def auto_held_out() -> Iterator[Figure]:
    yield from _against_cma_es(results := _results("held_out"), dense_target=0.75)
    yield from _on_real_tasks(results)


def auto_standard() -> Iterator[Figure]:
    standard = _results("standard")
    wide = compare(
        agents=["auto", *SPECIALISTS],
        env_args={"d": 1_000},
        sweep={"reward": ["cone", "bumps"]},
        seeds=5,
        out="results/wide",
    )
    own = standard[standard["env"].isin(["HDBandit-FewVars-v0", "HDBandit-LowRank-v0"])]
    for task, means in _final_means(pd.concat([own, wide]), "cumulative_regret").iterrows():
        best = means[SPECIALISTS].idxmin()
        yield Figure(f"{task}: Auto over `{best}`", means["auto"] / means[best], at_most=1.5)


REGRET = auto_outside, auto_held_out, auto_standard
