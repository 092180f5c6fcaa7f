"""Pretrain a small model on Thompson sampling's episodes, and rank it beside its teacher.

As a decision-pretrained transformer does, it learns where the optimal action may lie, given the
rounds so far, and plays a draw from that. It needs PyTorch, which the `rl` extra brings.
"""

from typing import Any

import torch
from torch import nn

from hdbandit_agents import PolicyAgent
from hdbandit_bench import collect, compare, leaderboard

ENV_ID = "HDBandit-LinearSphere-v0"
D = 3
HORIZON = 40
BATCH_SIZE = 64


class Student(nn.Module):  # type: ignore[misc]
    """Sums what it makes of each round, since their order says nothing about θ.

    Parameters
    ----------
    width : int, default 32
        The length of that sum.
    """

    def __init__(self, width: int = 32) -> None:
        super().__init__()
        self.encode = nn.Sequential(nn.Linear(2 * D + 2, width), nn.Tanh(), nn.Linear(width, width))
        self.decode = nn.Sequential(nn.Linear(width, 2 * width), nn.Tanh())
        self.mean = nn.Linear(2 * width, D)
        self.spread = nn.Linear(2 * width, 1)

    def forward(self, history: Any, earlier: Any = 0.0) -> tuple[Any, Any]:
        """Return a belief about the optimal action after each round, and the last sum.

        Parameters
        ----------
        history : Tensor of shape (episodes, rounds, D + 2)
            The reward, the action and the time.
        earlier : Tensor or float, default 0
            The sum of the rounds before these.
        """
        products = history[..., :1] * history[..., 1:-1]
        sums = earlier + self.encode(torch.cat([history, products], dim=-1)).cumsum(dim=1)
        hidden = self.decode(sums / HORIZON**0.5)
        belief = torch.distributions.Normal(self.mean(hidden), self.spread(hidden).exp())
        return belief, sums[:, -1:]

    @torch.no_grad()  # type: ignore[untyped-decorator]
    def predict(self, obs: Any, state: Any = None) -> tuple[Any, Any]:
        """Return a draw from the belief, which `PolicyAgent` projects, and the new state.

        Parameters
        ----------
        obs : ndarray of shape (D + 2,)
            The latest round.
        state : Tensor, optional
            The sum so far, which `PolicyAgent` hands back in the next round.
        """
        history = torch.as_tensor(obs)[None, None]  # one episode of one round
        belief, state = self(history, 0.0 if state is None else state)
        return belief.sample()[0, 0].numpy(), state


def train(episodes: int = 20_000, steps: int = 3_000) -> Student:
    """Collect the teacher's episodes, and fit a student to their optimal actions.

    Parameters
    ----------
    episodes : int, default 20,000
        How many to collect.
    steps : int, default 3,000
        The number of gradient steps.
    """
    data = collect(ENV_ID, "lin-ts", episodes, env_args={"d": D}, horizon=HORIZON)
    histories = torch.as_tensor(data.observations())
    labels = torch.as_tensor(data.optimal_actions)[:, None]
    torch.manual_seed(1000)
    student = Student()
    optimizer = torch.optim.Adam(student.parameters(), lr=5e-3)
    schedule = torch.optim.lr_scheduler.LinearLR(
        optimizer, start_factor=1, end_factor=0, total_iters=steps
    )
    for batch in torch.randint(episodes, (steps, BATCH_SIZE)):
        optimizer.zero_grad()
        belief, _ = student(histories[batch])
        loss = -belief.log_prob(labels[batch]).mean()
        loss.backward()
        optimizer.step()
        schedule.step()
    return student


def judge(student: Student, seeds: int = 100) -> Any:
    """Compare it with its teacher on the benchmark's instances, none of which it has trained on.

    Parameters
    ----------
    student : Student
        The trained model.
    seeds : int, default 100
        The number of instances.
    """
    settings = {"policy": student, "observe_history": True}
    agents: Any = [{"name": PolicyAgent, "label": "Student", "args": settings}, "lin-ts", "default"]
    return compare(ENV_ID, agents, env_args={"d": D}, horizon=HORIZON, seeds=seeds)


if __name__ == "__main__":
    torch.set_num_threads(1)
    print(leaderboard(judge(train())).to_string())
