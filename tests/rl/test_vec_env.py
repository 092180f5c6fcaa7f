"""`vec_env`, against the `make_vec_env` that it stands in for."""

import numpy as np
import pytest
from stable_baselines3 import PPO
from stable_baselines3.common.env_util import make_vec_env
from stable_baselines3.common.evaluation import evaluate_policy
from stable_baselines3.common.vec_env import VecNormalize

from hdbandit_gym.envs.sb3 import vec_env

TASK = {"d": 6, "horizon": 4, "resample_instance": True, "observe_history": True}


@pytest.mark.parametrize("terminate", [False, True])
@pytest.mark.parametrize("name", ["FewVars", "Contextual"])
def test_it_plays_as_make_vec_env_does(name, terminate):
    arguments = TASK | {"terminate": terminate}
    ours = vec_env(f"HDBandit-{name}-v0", 3, **arguments)
    theirs = make_vec_env(f"HDBandit-{name}-v0", 3, env_kwargs=arguments)
    for envs in ours, theirs:
        envs.seed(7)
    np.testing.assert_array_equal(ours.reset(), theirs.reset())
    for _ in range(9):
        actions = np.array([ours.action_space.sample() for _ in range(3)])
        *arrays, infos = ours.step(actions)
        *expected_arrays, expected_infos = theirs.step(actions)
        np.testing.assert_equal(arrays, expected_arrays)
        for info, expected in zip(infos, expected_infos, strict=True):
            if episode := expected.pop("episode", None):
                del episode["t"]
                assert info.pop("episode") == pytest.approx(episode, abs=1e-5)
            np.testing.assert_equal(info, expected)


@pytest.mark.filterwarnings("error")
def test_ppo_trains_logs_and_is_evaluated_on_it():
    envs = VecNormalize(vec_env("HDBandit-FewVars-v0", 8, **TASK))
    model = PPO("MlpPolicy", envs, n_steps=8, seed=0).learn(128)
    assert [episode["l"] for episode in model.ep_info_buffer] == [4] * 32
    _, lengths = evaluate_policy(model, envs, n_eval_episodes=8, return_episode_rewards=True)
    assert lengths == [4] * 8
    assert len({id(instance) for instance in envs.get_attr("instance")}) == 8


def test_an_environment_with_no_native_form_is_refused():
    with pytest.raises(ValueError, match="take make_vec_env"):
        vec_env("HDBandit-BBOB-v0", 2)
