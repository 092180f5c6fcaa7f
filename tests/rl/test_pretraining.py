"""The trained baseline of the eight tasks, at a small size."""

import pytest
import torch
from pretrain_on_episodes import fit, own_episodes, pretrain

from hdbandit_bench import evaluate


@pytest.mark.parametrize(("task", "least_score"), [("LinearEasy", 0.6), ("ContextualEasy", 0.8)])
def test_the_student_learns_to_explore(task, least_score):
    torch.set_num_threads(1)
    env_id = f"HDBandit-Meta{task}-v0"
    student = pretrain(env_id, episodes=1_000, steps=120)
    fit(student, own_episodes(student, env_id), steps=80)
    assert evaluate(student.play, env_id, 200).score > least_score
