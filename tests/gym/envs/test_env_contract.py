"""Registering an environment subjects it to all of these."""

import copy
import subprocess
import sys
import warnings

import gymnasium as gym
import numpy as np
import pytest
from gymnasium.envs.registration import EnvSpec
from gymnasium.error import ResetNeeded
from gymnasium.utils.env_checker import check_env
from helpers import CONTEXTUAL, NAMES, SYNTHETIC, clone, instance_of, make

every_env = pytest.mark.parametrize("name", NAMES)
every_synthetic_env = pytest.mark.parametrize("name", SYNTHETIC)


def rewards(env, steps=4):
    action = np.full(env.action_space.shape, 0.4) if env.action_space.shape else 1
    return [env.step(action)[1] for _ in range(steps)]


@every_env
@pytest.mark.parametrize("observe_history", [False, True])
def test_gymnasiums_checker_is_silent(name, observe_history):
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        check_env(
            make(name, observe_history=observe_history).unwrapped,
            skip_close_check=True,
            skip_render_check=True,
        )
    complaints = [str(each.message) for each in caught]
    if name.startswith("LowRank"):
        complaints = [text for text in complaints if "symmetric and normalized" not in text]
    assert complaints == []


@every_env
def test_episode_is_truncated_at_the_horizon_and_no_step_lies_outside_it(name):
    env = make(name, horizon=5)
    action = env.action_space.sample()
    with pytest.raises(ResetNeeded):
        env.unwrapped.step(action)
    env.reset(seed=0)
    assert [env.step(action)[2:4] for _ in range(5)] == [(False, False)] * 4 + [(False, True)]
    with pytest.raises(ResetNeeded, match="horizon"):
        env.step(action)


@every_env
def test_a_refused_action_changes_nothing_and_copies_go_on_alike(name):
    env = make(name)
    env.reset(seed=1)
    rewards(env)
    pickled, copied = clone(env), copy.deepcopy(env)
    shape = env.action_space.shape
    for bad in (
        np.zeros(shape or 3)[1:],
        np.full(shape, np.nan),
        np.full(shape, np.inf),
        "x",
        None,
    ):
        with pytest.raises(ValueError, match="action"):
            env.step(bad)
    assert rewards(env) == rewards(pickled) == rewards(copied)
    assert env.unwrapped.episode.round == 8


@every_synthetic_env
def test_regret_is_the_noiseless_gap_at_the_projected_action(name):
    env = make(name, horizon=30)
    instance, actions = env.unwrapped.instance, env.unwrapped.problem.action_set
    env.reset(seed=0)
    rng, total = np.random.default_rng(0), 0.0
    for t in range(30):
        action = rng.normal(size=env.action_space.shape)
        played = np.apply_along_axis(actions.project, -1, action)
        best = (instance.at(t) if env.unwrapped.optimum_moves else instance).optimal_action
        gap = instance.mean_reward(best, t) - instance.mean_reward(played, t)
        total += gap
        expected = {
            "regret": gap,
            "cumulative_regret": total,
            "projection_distance": np.linalg.norm(action - played),
        }
        assert env.step(action.tolist())[4] == pytest.approx(expected)


@pytest.mark.parametrize("name", [*SYNTHETIC, "BBOB"])
def test_only_instance_seed_fixes_the_instance_unless_it_is_resampled(name):
    fixed, resampled = make(name), make(name, resample_instance=True)

    def optimum(env, seed):
        env.reset(seed=seed)
        return env.unwrapped.instance.optimal_action.tolist()

    assert optimum(fixed, 1) == optimum(fixed, 2) != optimum(make(name, instance_seed=1), 1)
    first = [optimum(resampled, seed) for seed in (5, None, None)]
    assert first == [optimum(resampled, seed) for seed in (5, None, None)]
    assert first[0] != first[1] != first[2]
    assert first[0] != optimum(make(name, instance_seed=5), 5)  # Training sees no test instance.
    assert resampled.unwrapped.problem == fixed.unwrapped.problem


@every_env
def test_np_random_seed_replays_and_np_random_sets_the_noise(name):
    noisy = {"function": lambda x, rng: rng.normal()} if name == "Function" else {}
    env, steps = make(name, **noisy), 100 if name == "Classification" else 8
    env.reset()
    first = rewards(env, steps)
    env.reset(seed=env.np_random_seed)
    assert rewards(env, steps) == first

    def after_setting(env, seed, reset):
        env.np_random = np.random.Generator(np.random.MT19937(seed))
        if reset:
            env.reset()
        assert env.np_random_seed == -1
        return rewards(env, steps)

    if not env.unwrapped.problem.adversarial:  # An adversary has no noise.
        if name not in CONTEXTUAL:  # Their contexts go on until the next reset.
            assert after_setting(env, 1, False) == after_setting(env, 1, False) != first
        assert after_setting(env, 1, True) == after_setting(make(name, **noisy), 1, True)
        assert after_setting(env, 1, True) != after_setting(env, 2, True)


@every_env
def test_the_spec_survives_json(name):
    env = make(name, horizon=7, instance_seed=3)
    rebuilt = gym.make(EnvSpec.from_json(env.spec.to_json()))
    env.reset(seed=0), rebuilt.reset(seed=0)
    assert rewards(env) == rewards(rebuilt)


@pytest.mark.slow
@every_env
def test_pictures_show_the_actions(name):
    env = make(name, render_mode="rgb_array")
    env.reset(seed=0)
    before = env.render()
    rewards(env)
    after = env.render()
    assert (after.shape, after.dtype) == ((400, 400, 3), np.uint8)
    assert (before[40:] != after[40:]).any()  # below the title


def test_record_video(tmp_path):
    env = gym.wrappers.RecordVideo(
        make("FewVars", horizon=3, render_mode="rgb_array"), str(tmp_path / "v")
    )
    env.reset(seed=0)
    rewards(env, 3)
    env.close()
    assert next(tmp_path.glob("v/*.mp4")).stat().st_size > 1000


def test_history_shows_the_last_reward_and_action_and_the_progress():
    env = make("FewVars", d=2, horizon=4, observe_history=True)
    assert env.reset(seed=0)[0].tolist() == [0, 0, 0, 0]
    obs, reward, *_ = env.step([0.25, 7.0])
    assert obs == pytest.approx([reward, 0.25, 1.0, 0.25])


def test_the_module_form_needs_no_import_and_loads_nothing_heavy():
    code = (
        "import sys, gymnasium;"
        "env = gymnasium.make('hdbandit_gym:HDBandit-FewVars-v0', render_mode='rgb_array');"
        "env.reset(); env.step(env.action_space.sample()); import hdbandit_agents;"
        "print({'cvxpy', 'pandas', 'matplotlib'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"


# Published curves rest on these. If they have to change, register a new version of the ID.
PINNED = {
    "FewVars": (9.5800077, 0.8782934),
    "FewVarsAdversarial": (9.9817137, 0.2100738),
    "FewVarsSwitching": (10.021245, 0.2591663),
    "LowRank": (-0.9676804, 0.0560073),
    "LowRankSwitching": (-0.9676804, 0.0560073),
    "Linear": (-1.0, -0.4524001),
    "LinearSphere": (-1.5593602, -0.5260231),
    "LinearEllipsoid": (-1.2988553, -0.2896388),
    "LinearLCH": (-1.493968, -0.3324152),
    "LinearLp": (-1.5292, -0.8714631),
    "LinearFinite": (-1.443847, -0.7093134),
    "Clustered": (9.8957746, 0.299861),
}


@every_synthetic_env
def test_version_0_is_pinned(name):
    env = make(name, instance_seed=7)
    env.reset(seed=11)
    found = instance_of(name, instance_seed=7).optimal_action.sum(), rewards(env)[-1]
    assert found == pytest.approx(PINNED[name], abs=1e-6)


@pytest.mark.parametrize(
    ("name", "arguments", "pinned"),
    [
        ("Contextual", {}, (0.1867168, 86.2394665)),
        ("Contextual", {"features": "uniform", "shared_model": False}, (0.6992175, -7.5240868)),
        ("Contextual", {"features": "elliptical", "preset": "ariu"}, (6.7506414, -1.8749954)),
        ("Classification", {}, (0.0, 20.0218254)),
        ("Wheel", {}, (1.0016223, 1.1079487)),
    ],
)
def test_version_0_of_the_contextual_problems_is_pinned(name, arguments, pinned):
    env = make(name, instance_seed=7, **arguments)
    env.reset(seed=11)
    found = rewards(env)[-1], env.step(0)[0].sum()
    assert found == pytest.approx(pinned, abs=1e-6)


@pytest.mark.parametrize(
    ("name", "arguments", "pinned"),
    [
        ("BBOB", {}, (-0.9822037, -0.9591057)),
        ("Controller", {}, (-503.50703, -732.83065)),
        ("ModelTuning", {}, (0.8225, 0.0933333)),
        ("ModelTuning", {"model": "boosting"}, (0.8404167, 0.7433333)),
        ("Lasso", {}, (0.3530887, 0.2809929)),
    ],
)
def test_version_0_of_the_outside_problems_is_pinned(name, arguments, pinned):
    env = gym.make(f"HDBandit-{name}-v0", instance_seed=7, **arguments).unwrapped
    env.reset(seed=11)
    found = env.instance.mean_reward(env.problem.start), rewards(env)[-1]
    assert found == pytest.approx(pinned, rel=1e-5)


@pytest.mark.parametrize(
    ("name", "arguments", "message"),
    [
        ("FewVars", {"k": 21}, "k must be an integer from 1 to 20, got 21"),
        ("FewVars", {"noise_std": -1}, "noise_std .* at least 0, got -1"),
        ("FewVars", {"reward": "branim"}, "did you mean 'branin'"),
        ("FewVars", {"reward": "branin", "k": 3}, "k=3 conflicts"),
        ("FewVars", {"reward": "hartmann6", "d": 4}, "hartmann6.* at least 6"),
        ("FewVars", {"noise": "bernoulli", "noise_std": 0.1}, "conflicts"),
        ("FewVars", {"alpha": 1.5}, "alpha"),
        ("FewVars", {"d": 10**10}, "d must be"),
        ("FewVars", {"horizon": 0}, "horizon"),
        ("FewVars", {"instance_seed": -1}, "instance_seed"),
        ("FewVarsSwitching", {"hardness": 11, "horizon": 10}, "horizon of at least 11"),
        ("LowRank", {"nu": 0}, "nu"),
        ("LowRank", {"k": 21}, "k must be"),
        ("LowRank", {"A": [[1, 2, 3], [2, 4, 6]]}, "rank 1"),
        ("LinearSphere", {"d": 3, "theta": [1, 0]}, r"theta must have shape \(3,\)"),
        ("LinearSphere", {"norm_bound": 0.5}, "norm_bound must be at least"),
        ("LinearSphere", {"theta": [1, 0], "resample_instance": True}, "conflicts"),
        ("LinearEllipsoid", {"matrix": [[1, 1], [0, 1]]}, "symmetric positive definite"),
        ("LinearEllipsoid", {"matrix": [[1, 2], [2, 1]]}, "symmetric positive definite"),
        ("LinearLp", {"p": 0.9}, "p, unless it is inf, must be"),
        ("LinearFinite", {"n_arms": 10**9}, "limit"),
        ("Clustered", {"n_users": 3, "n_clusters": 4}, "n_clusters"),
        ("Clustered", {"separation": 1.9}, "separation=1.9"),
        ("Clustered", {"thetas": [[1, 0], [1]]}, "thetas must have rows of one length"),
        ("Function", {"low": [0, 2, 0]}, "low must be below high"),
        ("Function", {"function": "helpers:absent"}, "cannot import"),
        ("Lasso", {"dataset": "iris"}, "unknown dataset"),
        ("BBOB", {"function": 25}, "function must be an integer from 1 to 24"),
        ("BBOB", {"k": 1}, "k must be an integer from 2 to 40"),
        ("BBOB", {"d": 60, "k": 60}, "k must be an integer from 2 to 40"),
        ("BBOB", {"embedding": "direction"}, "did you mean 'directions'"),
        ("Controller", {"task": "CartPole-v1"}, "action space of CartPole-v1 is Discrete"),
        ("Controller", {"task": "Blackjack-v1"}, "observation space of Blackjack-v1 is Tuple"),
        ("Controller", {"task": "Pendulm-v1"}, "task must be .* Did you mean: `Pendulum`"),
        ("Controller", {"degree": 3}, "degree must be"),
        ("ModelTuning", {"model": "svm"}, "did you mean 'svc'"),
        ("ModelTuning", {"decoys": -1}, "decoys must be"),
    ],
)
def test_bad_arguments_are_named(name, arguments, message):
    with pytest.raises(ValueError, match=message):
        make(name, **arguments)
