import numpy as np
import pytest
import torch
from helpers import NAMES, make
from sb3_recipes import losses, ppo, sac
from stable_baselines3.common.env_checker import check_env
from training_regret import plot

torch.set_num_threads(1)


@pytest.mark.filterwarnings("ignore:We recommend you to use a symmetric")
@pytest.mark.parametrize("name", NAMES)
def test_sb3s_checker(name):
    check_env(make(name))


@pytest.mark.parametrize("env_id", ["HDBandit-FewVars-v0", "HDBandit-LinearSphere-v0"])
@pytest.mark.parametrize("seed", range(3))
def test_ppo_learns(env_id, seed):
    trained, baseline = losses(ppo(env_id, seed).learn(100_000), env_id, seed)
    assert trained <= baseline / 4


def test_sac_learns():
    env_id = "HDBandit-LinearSphere-v0"
    trained, baseline = losses(sac(env_id).learn(6_000), env_id, 0)
    assert trained <= baseline / 2


def test_subprocesses_train_the_same_policy():
    actions = []
    for subprocesses in (False, True):
        model = ppo("HDBandit-FewVars-v0", subprocesses=subprocesses).learn(1024)
        actions.append(model.predict(np.ones(1), deterministic=True)[0])
        model.env.close()
    np.testing.assert_array_equal(*actions)


def test_the_plot_of_training_regret_has_four_rising_curves():
    lines = plot(1024).axes[0].lines
    assert [line.get_label() for line in lines] == ["PPO", "SAC", "CAB", "SparseZoom"]
    assert all(line.get_xdata()[-1] == 1024 and line.get_ydata()[-1] > 10 for line in lines)
