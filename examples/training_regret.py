"""Plot the regret that PPO and SAC incur while they train: python training_regret.py [STEPS]"""

import sys
from typing import Any

import gymnasium as gym
import numpy as np
import torch
from matplotlib.figure import Figure
from sb3_recipes import ppo, sac

from hdbandit_agents import CAB, SparseZoom
from hdbandit_bench import rollout
from hdbandit_gym.support.arrays import Floats

ENV_ID = "HDBandit-FewVars-v0"


def regret_while_training(model: Any, steps: int) -> Floats:
    """Train a model, and return its cumulative regret after each step.

    Parameters
    ----------
    model : BaseAlgorithm
        An untrained model of Stable-Baselines3.
    steps : int
        How long to train, over all its environments.
    """
    regrets: list[float] = []

    def record(variables: dict[str, Any], _: dict[str, Any]) -> bool:
        regrets.extend(info["regret"] for info in variables["infos"])
        return True

    model.learn(steps, callback=record)
    return np.cumsum(regrets)[:steps]


def plot(steps: int) -> Figure:
    """Plot the regret of PPO and SAC beside that of two bandit agents.

    Parameters
    ----------
    steps : int
        The rounds that each plays.
    """
    figure = Figure(figsize=(7, 4.4), layout="constrained")
    axes = figure.add_subplot(
        xscale="log", yscale="log", xlabel="Round", ylabel="Cumulative regret"
    )
    for name, model, color in (("PPO", ppo(ENV_ID), "#EE7733"), ("SAC", sac(ENV_ID), "#0077BB")):
        regret = regret_while_training(model, steps)
        axes.plot(np.arange(steps) + 1, regret, "--", color=color, label=name)
    env = gym.make(ENV_ID, horizon=steps)
    for agent, color in ((CAB, "#332288"), (SparseZoom, "#CC6677")):
        trace = rollout(env, agent(env.get_wrapper_attr("problem"), seed=0))
        axes.plot(trace.rounds, trace.cumulative_regret, color=color, label=agent.__name__)
    axes.set(title=f"{ENV_ID}, instance 0", xlim=(10, steps), ylim=(1, None))
    axes.legend()
    return figure


if __name__ == "__main__":
    torch.set_num_threads(1)
    steps = int(sys.argv[1]) if len(sys.argv) > 1 else 30_000
    plot(steps).savefig("training_regret.png", dpi=110)
    print("Plot: training_regret.png")
