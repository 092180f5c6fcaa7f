"""Train the baselines of the `META_IDS`, and store their scores for the manual.

Run it as `make baselines`, after `make references`. It takes about an hour of one core.
"""

import math
import time
from functools import partial
from typing import Any

import pandas as pd
import torch
from joblib import Parallel, delayed
from learn_a_bandit_algorithm import WithProducts
from pretrain_on_episodes import TRAINING_SEED, results
from sb3_contrib import RecurrentPPO
from stable_baselines3.common.vec_env import VecNormalize

from figures.meta_references import STORED, short_name
from hdbandit_bench import Evaluation, evaluate
from hdbandit_bench.meta.references import reference_of
from hdbandit_gym import META_IDS
from hdbandit_gym.envs.sb3 import vec_env

PPO_STEPS = 400_000  # for each discount
DISCOUNTS = 0.5, 0.9
_FIRST_SPREAD = 0.15  # of the actions' range


def recurrent_ppo(env_id: str, discount: float, steps: int = PPO_STEPS) -> Any:
    """Train RecurrentPPO on rewards alone, and return the model.

    Parameters
    ----------
    env_id : str
        The task.
    discount : float
        Both γ and the λ of the advantages.
    steps : int, default 400,000
        How long to train, over all 64 environments.
    """
    envs = vec_env(env_id, 64)
    problem = envs.envs.problem
    network: dict[str, Any] = {"lstm_hidden_size": 64, "net_arch": []}
    if not problem.n_arms:
        low, high = problem.action_set.low[0], problem.action_set.high[0]
        network["features_extractor_class"] = WithProducts
        network["log_std_init"] = math.log(_FIRST_SPREAD * (high - low))
    model = RecurrentPPO(
        "MlpLstmPolicy",
        VecNormalize(envs, norm_obs=False, gamma=discount),
        n_steps=problem.horizon,
        batch_size=16 * problem.horizon,
        n_epochs=3,
        gamma=discount,
        gae_lambda=discount,
        learning_rate=lambda remaining: 5e-3 * remaining,
        policy_kwargs=network,
        seed=TRAINING_SEED,
        device="cpu",
    )
    if not problem.n_arms:  # It starts in the middle, as our agents do.
        model.policy.action_net.bias.data.fill_((low + high) / 2)
    return model.learn(steps)


def _best_ppo(env_id: str) -> Evaluation:
    models = [recurrent_ppo(env_id, discount) for discount in DISCOUNTS]
    policies = [
        partial(model.predict, deterministic=is_deterministic)
        for model in models
        for is_deterministic in (False, True)
    ]
    judge = partial(evaluate, env=env_id, env_args={"split": "train"}, seed=TRAINING_SEED + 1)
    return evaluate(min(policies, key=lambda policy: judge(policy).regret), env_id)


def _score(result: Evaluation, env_id: str) -> str:
    reference = reference_of(env_id)
    assert reference is not None
    margin = (reference.score(result.low) - reference.score(result.high)) / 2
    return f"{result.score:.2f} ± {margin:.2f}"


def _row(env_id: str) -> dict[str, str]:
    torch.set_num_threads(1)
    row = {"Task": short_name(env_id)}
    began = time.process_time()
    for stage, result in results(env_id):
        row[stage] = _score(result, env_id)
    halfway = time.process_time()
    row["RecurrentPPO"] = _score(_best_ppo(env_id), env_id)
    minutes = (halfway - began) / 60, (time.process_time() - halfway) / 60
    row["Core-minutes: student, PPO"] = "{:.1f}, {:.1f}".format(*minutes)
    print(*row.values(), sep=" | ", flush=True)
    return row


if __name__ == "__main__":
    rows = Parallel(n_jobs=-1)(delayed(_row)(env_id) for env_id in META_IDS)
    pd.DataFrame(rows).to_csv(STORED / "meta_baselines.csv", index=False)
