"""`split` and `terminate`, in single and vector environments."""

import gymnasium as gym
import numpy as np
import pytest
from gymnasium.utils.env_checker import data_equivalence
from helpers import make

from hdbandit_bench import collect


def first_rounds(split, seed):
    env = make("Contextual", d=5, k=None, resample_instance=True, split=split)
    context, _ = env.reset(seed=seed)
    return {*env.unwrapped.instance.theta, *context.flat, env.step(0)[1]}


def test_the_test_split_shares_no_draw_with_training():
    training, testing = (
        set().union(*(first_rounds(split, seed) for seed in range(20)))
        for split in ("train", "test")
    )
    assert not training & testing
    assert first_rounds("test", 3) <= testing


def test_a_split_needs_instances_to_draw():
    with pytest.raises(ValueError, match="split='test' needs resample_instance=True"):
        make("FewVars", split="test")
    with pytest.raises(ValueError, match="unknown split 'all'"):
        make("FewVars", split="all", resample_instance=True)


def test_collected_episodes_of_the_test_split_replay():
    arguments = {"d": 3, "split": "test"}
    data = collect("HDBandit-LinearSphere-v0", "uniform", 3, env_args=arguments, horizon=2, jobs=1)
    env = gym.make(data.env_spec)
    env.reset(seed=int(data.seeds[2]))
    np.testing.assert_allclose(env.unwrapped.instance.optimal_action, data.optimal_actions[2])
    assert env.step(data.actions[2, 0])[1] == pytest.approx(data.rewards[2, 0], abs=1e-5)


def test_terminate_ends_the_last_round_and_no_other():
    env = make("FewVars", horizon=2, terminate=True)
    env.reset(seed=0)
    flags = [env.step(env.action_space.sample())[2:4] for _ in range(2)]
    assert flags == [(False, False), (True, False)]


@pytest.mark.parametrize("mode", ["NextStep", "SameStep"])
@pytest.mark.parametrize("limit", [None, 2, 3, 4])
@pytest.mark.parametrize("name", ["FewVars", "Contextual"])
def test_the_native_form_agrees_with_the_sync_one(name, limit, mode):
    arguments = {"d": 6, "horizon": 3, "max_episode_steps": limit, "terminate": True}
    arguments |= {"resample_instance": True, "split": "test"}
    native = gym.make_vec(f"HDBandit-{name}-v0", 2, autoreset_mode=mode, **arguments)
    sync = gym.make_vec(
        f"HDBandit-{name}-v0", 2, "sync", vector_kwargs={"autoreset_mode": mode}, **arguments
    )
    assert data_equivalence(native.reset(seed=5)[0], sync.reset(seed=5)[0], exact=True)
    for _ in range(9):
        actions = native.action_space.sample()
        assert data_equivalence(native.step(actions)[:4], sync.step(actions)[:4], exact=True)
