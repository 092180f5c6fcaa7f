"""Train a policy with TorchRL's PPO on the native vector environment. It needs `torchrl`."""

from typing import Any

import gymnasium as gym
import torch
from tensordict.nn import InteractionType, NormalParamExtractor, TensorDictModule
from torch import nn
from torchrl.envs import GymWrapper
from torchrl.modules import MLP, IndependentNormal, ProbabilisticActor, ValueOperator
from torchrl.objectives import ClipPPOLoss
from torchrl.objectives.value import GAE

from hdbandit_bench import evaluate

ENV_ID = "HDBandit-MetaLinearEasy-v0"
NUM_ENVS = 128
DISCOUNT = 0.5  # What a round reveals pays off within a few rounds.


class WithProducts(nn.Module):  # type: ignore[misc]
    """Adds reward × action to the history, since that points toward θ."""

    def forward(self, history: Any) -> Any:
        return torch.cat([history, history[..., :1] * history[..., 1:-1]], dim=-1)


def train(batches: int = 60) -> Any:
    """Return an actor that has learnt from so many batches of whole episodes.

    Parameters
    ----------
    batches : int, default 60
        Each has an episode of every sub-env.
    """
    torch.manual_seed(1000)
    # TorchRL takes the last observation of an episode from the info of a same-step reset.
    envs: Any = gym.make_vec(ENV_ID, NUM_ENVS, autoreset_mode="SameStep")
    env = GymWrapper(envs)
    env.set_seed(1000)
    (size,) = envs.single_observation_space.shape
    d = envs.problem.d
    network = nn.Sequential(WithProducts(), nn.Linear(size + d, 2 * d), NormalParamExtractor())
    actor = ProbabilisticActor(
        TensorDictModule(network, ["observation"], ["loc", "scale"]),
        in_keys=["loc", "scale"],
        distribution_class=IndependentNormal,  # The environment projects each action.
        default_interaction_type=InteractionType.RANDOM,  # Otherwise `rollout` would not explore.
        return_log_prob=True,
    )
    critic = ValueOperator(MLP(size, 1, num_cells=[64]), in_keys=["observation"])
    add_advantages = GAE(gamma=DISCOUNT, lmbda=DISCOUNT, value_network=critic, average_gae=True)
    ppo = ClipPPOLoss(actor, critic, entropy_bonus=False)
    optimizer = torch.optim.Adam(ppo.parameters(), lr=3e-2)

    for _ in range(batches):
        with torch.no_grad():
            episodes = add_advantages(env.rollout(envs.problem.horizon, actor))
        for _ in range(4):
            losses = ppo(episodes)
            optimizer.zero_grad()
            (losses["loss_objective"] + losses["loss_critic"]).backward()
            optimizer.step()
    return actor


def judge(actor: Any) -> Any:
    """Return what `evaluate` says of an actor.

    Parameters
    ----------
    actor : ProbabilisticActor
        It sees only the last round, so it has no state.
    """

    @torch.no_grad()  # type: ignore[untyped-decorator]
    def policy(observations: Any, state: None) -> tuple[Any, None]:
        _, _, actions, _ = actor(observation=torch.as_tensor(observations))
        return actions.numpy(), state

    return evaluate(policy, ENV_ID)


if __name__ == "__main__":
    torch.set_num_threads(1)
    print(judge(train()))
