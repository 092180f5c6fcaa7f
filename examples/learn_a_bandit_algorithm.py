"""Train a recurrent policy to be a bandit algorithm, and judge it on instances it has not seen.

It needs the `rl` extra, and writes model.zip.
"""

import time
from collections.abc import Callable
from functools import partial
from typing import Any

import gymnasium as gym
import numpy as np
import torch
from sb3_contrib import RecurrentPPO
from stable_baselines3.common.env_util import make_vec_env
from stable_baselines3.common.torch_layers import BaseFeaturesExtractor

from hdbandit_agents import LinTS, SavedPolicy, Uniform
from hdbandit_bench import rollout

ENV_ID = "hdbandit_gym:HDBandit-LinearSphere-v0"
TASK: dict[str, Any] = {"d": 2, "horizon": 30}
STEPS = 300_000


class WithProducts(BaseFeaturesExtractor):  # type: ignore[misc]
    """Adds reward × action to the history. An LSTM is quick to learn sums, and slow at products.

    Parameters
    ----------
    space : Box
        That of the history: the last reward, the last action and the time.
    """

    def __init__(self, space: Any) -> None:
        d = space.shape[0] - 2
        super().__init__(space, features_dim=space.shape[0] + d)

    def forward(self, history: Any) -> Any:
        reward = history[:, :1]
        action = history[:, 1:-1]
        return torch.cat([history, reward * action], dim=1)


def train(steps: int = STEPS, **changes: Any) -> Any:
    """Train RecurrentPPO on a new instance in every episode, and return the model.

    Parameters
    ----------
    steps : int, default 300,000
        How long to train, over all 64 environments.
    **changes
        Arguments of the environment, in place of those in `TASK`.
    """
    meta = {"resample_instance": True, "observe_history": True, "render_mode": None}
    return RecurrentPPO(
        "MlpLstmPolicy",
        make_vec_env(ENV_ID, 64, seed=1000, env_kwargs=TASK | changes | meta),
        n_steps=TASK["horizon"],  # whole episodes
        batch_size=16 * TASK["horizon"],
        n_epochs=3,
        # What a round reveals pays off within a few rounds. A longer view adds mostly noise.
        gamma=0.5,
        gae_lambda=0.5,
        learning_rate=lambda remaining: 5e-3 * remaining,
        policy_kwargs={
            "features_extractor_class": WithProducts,
            "lstm_hidden_size": 32,
            "net_arch": [],
            "log_std_init": -1.0,
        },
        seed=1000,
        device="cpu",
    ).learn(steps)


def regrets(agent: Callable[..., Any], instances: int = 200, **changes: Any) -> Any:
    """Return an agent's regret on each instance from seed 0. Training draws others, from 1000 on.

    Parameters
    ----------
    agent : callable
        Builds the agent, as `agent(problem, seed=seed)`.
    instances : int, default 200
        How many to play.
    **changes
        Arguments of the environment, in place of those in `TASK`.
    """
    finals = []
    for seed in range(instances):
        env = gym.make(ENV_ID, instance_seed=seed, **TASK | changes)
        player = agent(env.get_wrapper_attr("problem"), seed=seed)
        trace = rollout(env, player, seed, compiled=False)
        finals.append(trace.cumulative_regret[-1])
    return np.array(finals)


if __name__ == "__main__":
    torch.set_num_threads(1)
    began = time.process_time()
    train().save("model.zip")
    print(f"{STEPS:,} steps took {time.process_time() - began:.0f} s of CPU time")
    trained: Any = partial(SavedPolicy, path="model.zip")
    for name, agent in {"Trained": trained, "LinTS": LinTS, "Uniform": Uniform}.items():
        losses = regrets(agent)
        margin = 1.96 * losses.std() / len(losses) ** 0.5  # of a 95% interval
        print(f"{name}: {losses.mean():.2f} ± {margin:.2f}")
