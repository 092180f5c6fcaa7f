"""The contextual environments."""

import gymnasium as gym
import numpy as np
import pytest
from helpers import CONTEXTUAL, instance_of, make, problem_of
from scipy.special import expit


def episode(env, arms=None, seed=0):
    """The contexts, the arms, the rewards and the regrets."""
    (obs, _), rng, log = env.reset(seed=seed), np.random.default_rng(0), []
    for t in range(env.unwrapped.horizon):
        context, arm = obs, rng.integers(env.action_space.n) if arms is None else arms[t]
        obs, reward, _, _, info = env.step(arm)
        log.append((context, arm, reward, info["regret"]))
    assert env.observation_space.contains(obs)
    return [*map(np.array, zip(*log, strict=True))]


@pytest.mark.parametrize("shared", [True, False])
@pytest.mark.parametrize("link", ["identity", "logistic"])
def test_regret_is_against_the_rounds_best_arm(shared, link):
    env = make("Contextual", d=7, n_arms=4, k=3, shared_model=shared, link=link, horizon=3000)
    (contexts, arms, rewards, regrets), instance = episode(env), env.unwrapped.instance
    means = contexts @ instance.theta.T
    means = expit(means) if link == "logistic" else means
    own = means[np.arange(3000), arms]
    assert regrets == pytest.approx(means.max(axis=1) - own)
    assert instance.mean_rewards(contexts[0]) == pytest.approx(means[0])
    assert (len(instance.active), np.mean(rewards - own)) == (3, pytest.approx(0, abs=0.03))
    assert np.std(rewards - own) == pytest.approx(0.5, abs=0.03 if link == "identity" else 0.07)


@pytest.mark.parametrize(("features", "variance"), [("gaussian", 1), ("uniform", 1 / 3)])
def test_features_have_the_correlations_asked_for(features, variance):
    asked = {"arm_correlation": 0.6, "feature_correlation": -0.4, "features": features}
    x = episode(make("Contextual", d=4, n_arms=3, horizon=8000, **asked))[0]
    assert x.var(axis=0) == pytest.approx(np.full((3, 4), variance), rel=0.06)
    assert np.corrcoef(x[:, 0, 2], x[:, 2, 2])[0, 1] == pytest.approx(0.6, abs=0.025)
    assert np.corrcoef(x[:, 1, 2], x[:, 1, 3])[0, 1] == pytest.approx(-0.4, abs=0.025)


def test_elliptical_features_have_half_the_rank():
    x = episode(make("Contextual", d=12, features="elliptical", horizon=20))[0]
    assert np.linalg.matrix_rank(x.reshape(-1, 12)) == 6


@pytest.mark.parametrize(
    ("preset", "facts"),
    [
        (None, ((10, 100), 5, 1000, 0.5)),
        ("kim-paik", ((100, 100), 5, 1000, 0.05)),
        ("oh", ((20, 100), 5, 1000, 0.5)),
        ("ariu", ((2, 1000), 20, 1000, 1)),
        ("ariu-hard", ((3, 1000), 3, 1000, 1)),
        ("chakraborty", ((10, 1000), 5, 400, 1)),
    ],
)
def test_presets_have_their_papers_sizes(preset, facts):
    problem = problem_of("Contextual", preset=preset)
    assert (problem.context_shape, problem.k, problem.horizon, problem.noise_std) == facts


def test_what_is_special_in_the_presets():
    env = make("Contextual", preset="ariu", horizon=5, n_arms=4)
    assert np.linalg.norm(episode(env)[0], axis=2) == pytest.approx(np.full((5, 4), 10))
    assert env.unwrapped.instance.theta[env.unwrapped.instance.active].min() > 1
    assert np.linalg.norm(instance_of("Contextual", preset="chakraborty").theta) == pytest.approx(1)
    assert instance_of("Contextual", preset="oh", k=None).theta.all()
    env = make("Contextual", preset="ariu-hard", d=5)
    x = episode(env)[0][:, :, :3]
    first = (x == [[1, 0, 0], [0, 1, 0], [0.9, 0.5, 0]]).all(axis=(1, 2))
    assert (x[~first] == [[0, 1, 0], [0, 0, 1], [0, 0.5, 0.9]]).all()
    assert first.mean() == pytest.approx(0.3, abs=0.04)
    assert env.unwrapped.instance.theta.tolist() == [1, 0.1, 1, 0, 0]


def test_contexts_depend_on_neither_actions_nor_noise():
    plain = episode(make("Contextual", horizon=9))[0]
    other = make("Contextual", horizon=9, link="logistic")
    assert (plain == episode(other, [0] * 9)[0]).all()
    assert (plain != episode(other, seed=1)[0]).all()


def test_the_wheel():
    contexts, arms, rewards, regrets = episode(make("Wheel", delta=0.5, horizon=4000))
    outside = np.hypot(*contexts.T) > 0.5
    quadrant = np.select([contexts[:, 0] > 0, True], [1, 3]) + (contexts[:, 1] < 0)
    own = np.where(outside & (arms == quadrant), 50, np.where(arms == 0, 1.2, 1))
    assert regrets == pytest.approx(np.where(outside, 50, 1.2) - own)
    assert outside.mean() == pytest.approx(0.75, abs=0.02)
    noise = [np.std((rewards - own)[chosen]) for chosen in (own < 50, own == 50)]
    assert noise == pytest.approx([0.05, 0.01], rel=0.1)


def test_each_pass_shows_every_row_once_and_its_class_pays():
    env = make("Classification", data=(np.arange(11.0)[:, None], np.arange(11) % 3), horizon=22)
    contexts, arms, rewards, regrets = episode(env)
    first, second = np.round(10 * contexts).reshape(2, 11)
    assert sorted(first) == sorted(second) == list(range(11)) != first.tolist() != second.tolist()
    assert (
        rewards.tolist()
        == (arms == np.append(first, second) % 3).tolist()
        == (1 - regrets).tolist()
    )
    assert (episode(env)[0] == contexts).all()
    assert (episode(env, seed=1)[0] != contexts).any()


@pytest.mark.parametrize("name", CONTEXTUAL)
def test_only_an_arm_is_an_action(name):
    single, vector = make(name), gym.make_vec(f"HDBandit-{name}-v0", 2)
    single.reset(), vector.reset()
    for good in (1, np.int32(1), np.array(1), 1.0):
        single.step(good)
    for bad in (-1, int(single.action_space.n), 0.5, np.nan):
        with pytest.raises(ValueError, match="action must be an integer from 0"):
            single.step(bad)
        with pytest.raises(ValueError, match="action of sub-env 1 must be an integer from 0"):
            vector.step([0, bad])


def test_a_history_leads_up_to_the_context():
    env = make("Wheel", horizon=4, observe_history=True)
    contexts = episode(make("Wheel", horizon=4))[0]
    assert env.reset(seed=0)[0].tolist() == [0] * 7 + [*contexts[0]]
    obs, reward, *_ = env.step(3)
    assert obs.tolist() == [reward, 0, 0, 0, 1, 0, 0.25, *contexts[1]]


@pytest.mark.parametrize(
    ("name", "arguments", "message"),
    [
        ("Contextual", {"preset": "ooh"}, "did you mean 'oh'"),
        ("Contextual", {"k": 101}, "k must be an integer from 1 to 100"),
        ("Contextual", {"d": 10**6, "n_arms": 1000}, "limit"),
        ("Contextual", {"arm_correlation": 1}, "arm_correlation .* below 1"),
        ("Contextual", {"link": "logistic", "noise_std": 1}, "conflicts"),
        ("Contextual", {"shared_model": False, "arm_correlation": 0.5}, "conflicts"),
        ("Contextual", {"preset": "ariu-hard", "n_arms": 5}, "conflicts"),
        ("Wheel", {"delta": 1}, "delta .* below 1"),
    ],
)
def test_bad_arguments_are_named(name, arguments, message):
    with pytest.raises(ValueError, match=message):
        make(name, **arguments)
