"""Pretrain a small sequence model on `collect`'s episodes, and score it on one of the `META_IDS`.

As a decision-pretrained transformer does, it learns where the optimal action may lie, given the
rounds so far, and plays a draw from that. It then goes on learning from episodes of its own, as
these differ from its teacher's. It needs PyTorch, which the `rl` extra brings.

    python examples/pretrain_on_episodes.py HDBandit-MetaFewVarsEasy-v0
"""

import sys
from collections.abc import Iterator
from functools import partial
from typing import Any

import gymnasium as gym
import numpy as np
import torch
from torch import nn

from hdbandit_bench import collect, evaluate
from hdbandit_gym import META_IDS, Problem

WIDTH = 32
LAYERS = 3
BATCH_SIZE = 32  # episodes
EPISODES = 10_000  # of the teacher
STEPS = 1_500  # of the gradient, in each of the two stages
OWN_EPISODES = 256  # The student plays so many at a time, and learns from each once.
LEARNING_RATE = 6e-3
LEAST_SPREAD = 0.03  # of a belief, in half ranges of a knob
LOGIT_SCALE = 5  # so that a small output can already be sure of an arm
TEMPERATURES = 0.25, 0.5, 0.75, 1.0  # the width of a draw, as a share of the belief's
TRAINING_SEED = 1000


class Student(nn.Module):  # type: ignore[misc]
    """An LSTM runs along the rounds of each coordinate, and between layers they share their mean.

    All coordinates have the same weights, since no task prefers any of them.

    Parameters
    ----------
    problem : Problem
        It gives the sizes.
    rewards : ndarray
        A sample of the rewards, which gives their scale.
    """

    def __init__(self, problem: Problem, rewards: Any) -> None:
        super().__init__()
        self.problem = problem
        self.reward_mean = float(rewards.mean())
        self.reward_std = float(rewards.std())
        self.middle, self.half_range = 0.0, 1.0
        if not problem.n_arms:
            low, high = problem.action_set.low[0], problem.action_set.high[0]
            self.middle, self.half_range = float(low + high) / 2, float(high - low) / 2
        self.embed = nn.Linear(5, WIDTH)
        self.memories = nn.ModuleList(nn.LSTM(WIDTH, WIDTH) for _ in range(LAYERS))
        self.shares = nn.ModuleList(nn.Linear(WIDTH, WIDTH) for _ in range(LAYERS))
        self.head = nn.Sequential(nn.Linear(WIDTH, WIDTH), nn.ReLU(), nn.Linear(WIDTH, 2))

    def forward(self, history: Any, state: Any = None) -> tuple[Any, Any]:
        """Return a belief about the optimal action after each observation, and the next state.

        Parameters
        ----------
        history : Tensor of shape (rounds, episodes, size)
            The observations.
        state : tuple, optional
            What it remembers of the rounds before these.
        """
        earlier_contexts, cells = state or (None, [None] * LAYERS)
        problem = self.problem
        sizes = [1, problem.n_arms or problem.d, 1, problem.n_arms * problem.d]
        rewards, actions, progress, contexts = history.split(sizes, dim=-1)
        if problem.n_arms:  # An arm stands for its features, which came one observation earlier.
            contexts = contexts.unflatten(-1, problem.context_shape)
            first = contexts[:1] if earlier_contexts is None else earlier_contexts
            shown = torch.cat([first, contexts[:-1]])
            actions = (actions[..., None] * shown).sum(dim=-2)

        has_begun = progress > 0
        x = has_begun * (actions - self.middle) / self.half_range
        y = has_begun * (rewards - self.reward_mean) / self.reward_std
        hidden = self.embed(torch.stack(torch.broadcast_tensors(x, y, x * y, x * x, progress), -1))
        new_cells = []
        for memory, share, cell in zip(self.memories, self.shares, cells, strict=True):
            remembered, cell = memory(hidden.flatten(1, 2), cell)
            remembered = remembered.view_as(hidden)
            hidden = hidden + remembered + share(remembered.mean(dim=2, keepdim=True))
            new_cells.append(cell)

        center, spread = self.head(hidden).unbind(-1)
        if problem.n_arms:  # Then the center weighs the features.
            logits = (contexts * center[..., None, :]).sum(dim=-1) * LOGIT_SCALE
            belief = torch.distributions.Categorical(logits=logits, validate_args=False)
        else:
            spread = self.half_range * (LEAST_SPREAD + nn.functional.softplus(spread))
            center = self.middle + self.half_range * center
            belief = torch.distributions.Normal(center, spread, validate_args=False)
        return belief, (contexts[-1:], new_cells)

    @torch.no_grad()  # type: ignore[untyped-decorator]
    def play(self, observations: Any, state: Any, temperature: float = 0.75) -> tuple[Any, Any]:
        """Return an action for each episode, and the next state. This is what `evaluate` calls.

        Parameters
        ----------
        observations : ndarray of shape (episodes, size)
            The latest round of each.
        state : tuple or None
            What the last call returned.
        temperature : float, default 0.75
            The width of a draw. With contexts it plays the likeliest arm, as they vary enough.
        """
        belief, state = self(torch.as_tensor(observations).float()[None], state)
        actions = belief.mode
        if not self.problem.n_arms:
            actions = actions + temperature * (belief.sample() - actions)
        return actions[0].numpy(), state


def fit(student: Student, batches: Iterator[tuple[Any, Any]], steps: int) -> None:
    """Raise the likelihood of the optimal actions.

    Parameters
    ----------
    student : Student
        The model.
    batches : iterator
        Yields observations and optimal actions, with the rounds first and the episodes second.
    steps : int
        The number of gradient steps.
    """
    optimizer = torch.optim.Adam(student.parameters(), fused=True)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimizer, LEARNING_RATE, steps, pct_start=0.05)
    for _ in range(steps):
        history, labels = next(batches)
        belief, _ = student(history)
        optimizer.zero_grad()
        (-belief.log_prob(labels).mean()).backward()
        nn.utils.clip_grad_norm_(student.parameters(), 1.0)
        optimizer.step()
        schedule.step()


def pretrain(env_id: str, episodes: int = EPISODES, steps: int = STEPS) -> Student:
    """Collect a quick teacher's episodes, and fit a new student to them.

    Parameters
    ----------
    env_id : str
        The task.
    episodes : int, default 10,000
        How many to collect.
    steps : int, default 1,500
        The number of gradient steps.
    """
    torch.manual_seed(TRAINING_SEED)
    problem = gym.make(env_id).get_wrapper_attr("problem")
    teacher = "lin-ts" if problem.n_arms or problem.structure == "linear" else "uniform"
    data = collect(env_id, teacher, episodes, seed=TRAINING_SEED, jobs=1)
    history = torch.as_tensor(data.observations()[:, :-1]).float().transpose(0, 1)
    labels = torch.as_tensor(data.optimal_actions)
    labels = labels.T if problem.n_arms else labels[None]

    student = Student(problem, data.rewards)
    picks = torch.randint(episodes, (steps, BATCH_SIZE))
    fit(student, ((history[:, rows], labels[:, rows]) for rows in picks), steps)
    return student


def own_episodes(student: Student, env_id: str) -> Iterator[tuple[Any, Any]]:
    """Yield batches of the student's own play on the training split, with their labels.

    Parameters
    ----------
    student : Student
        It plays as it is at the time.
    env_id : str
        The task.
    """
    envs: Any = gym.make_vec(env_id, OWN_EPISODES, autoreset_mode="SameStep")
    observations, _ = envs.reset(seed=TRAINING_SEED)
    while True:
        seen, optimal, state = [], [], None
        for _ in range(envs.problem.horizon):
            seen.append(observations)
            optimal.append(envs.optimal_actions)
            actions, state = student.play(observations, state)
            observations, *_ = envs.step(actions)
        history = torch.as_tensor(np.array(seen)).float().split(BATCH_SIZE, dim=1)
        labels = torch.as_tensor(np.array(optimal)).float().split(BATCH_SIZE, dim=1)
        yield from zip(history, labels, strict=True)


def tuned(student: Student, env_id: str) -> Any:
    """Return the student's policy, at the temperature that does best on the training split.

    Parameters
    ----------
    student : Student
        The model.
    env_id : str
        The task.
    """
    if student.problem.n_arms:
        return student.play
    judge = partial(evaluate, env=env_id, env_args={"split": "train"}, seed=TRAINING_SEED + 1)
    policies = [partial(student.play, temperature=each) for each in TEMPERATURES]
    return min(policies, key=lambda policy: judge(policy).regret)


def results(env_id: str) -> Iterator[tuple[str, Any]]:
    """Yield the name of each stage of training, and what `evaluate` says after it.

    Parameters
    ----------
    env_id : str
        The task.
    """
    torch.set_num_threads(1)
    student = pretrain(env_id)
    yield "Pretrained", evaluate(tuned(student, env_id), env_id)
    fit(student, own_episodes(student, env_id), STEPS)
    yield "After its own play", evaluate(tuned(student, env_id), env_id)


if __name__ == "__main__":
    for task in sys.argv[1:] or META_IDS:
        for stage, result in results(task):
            print(task, stage, result, flush=True)
