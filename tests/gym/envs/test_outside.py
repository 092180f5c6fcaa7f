"""The problems that we did not write, against their own libraries."""

import sys

import cocoex
import gymnasium as gym
import numpy as np
import pytest
from gymnasium.spaces import Box
from helpers import clone, instance_of, make, problem_of
from sklearn import datasets
from sklearn.ensemble import GradientBoostingClassifier
from sklearn.preprocessing import scale
from sklearn.svm import SVC

EMBEDDINGS = ["coordinates", "directions"]


@pytest.mark.parametrize("embedding", EMBEDDINGS)
@pytest.mark.parametrize(("d", "k"), [(40, 3), (3, 2), (20, 20)])
def test_every_bbob_optimum_can_be_played_and_has_no_regret(embedding, d, k):
    for function in range(1, 25):
        env = make("BBOB", function=function, d=d, k=k, embedding=embedding, instance_seed=function)
        instance = env.unwrapped.instance
        env.reset(seed=0)
        info = env.step(instance.optimal_action)[4]
        assert (info["regret"], info["projection_distance"]) == (pytest.approx(0, abs=1e-12), 0)
        assert env.step(env.unwrapped.problem.start)[4]["regret"] > 0


@pytest.mark.parametrize("embedding", EMBEDDINGS)
@pytest.mark.parametrize("function", range(1, 25))
def test_bbob_regret_is_cocos_gap_over_its_median(function, embedding):
    env = make("BBOB", function=function, d=8, k=2, embedding=embedding, instance_seed=4)
    instance, coco = env.unwrapped.instance, cocoex.BareProblem("bbob", function, 2, 5)
    env.reset(seed=0)
    points = np.random.default_rng(0).random((100, 8))
    gaps = np.array([coco(instance.A @ (10 * x - 5)) for x in points]) - coco.best_value()
    regrets = [env.step(x)[4]["regret"] for x in points]
    assert regrets == pytest.approx(gaps / instance.scale, rel=1e-5)
    assert regrets == [-instance.mean_reward(x) for x in points]
    assert 0.3 < np.mean(gaps > instance.scale) < 0.7
    assert pytest.approx(np.eye(2)) == instance.A @ instance.A.T


def test_bbob_has_its_noise_its_default_and_its_active_coordinates():
    env = make("BBOB", noise_std=0.3)
    problem, instance = env.unwrapped.problem, env.unwrapped.instance
    assert 0.25 <= min(problem.default) < 0.3 < 0.7 < max(problem.default) <= 0.75
    assert problem.default != problem_of("BBOB", instance_seed=1).default
    elsewhere = problem.start
    elsewhere[instance.active] = instance.optimal_action[instance.active]
    env.reset(seed=0)
    rewards = [env.step(elsewhere)[1] for _ in range(2000)]
    assert (np.mean(rewards), np.std(rewards)) == pytest.approx((0, 0.3), abs=0.02)


@pytest.mark.parametrize(
    ("task", "degree", "d"), [("Pendulum-v1", 2, 9), ("Swimmer-v5", 1, 16), ("Hopper-v5", 1, 33)]
)
def test_a_controllers_reward_is_the_return_of_a_loop_written_by_hand(task, degree, d):
    env = make("Controller", task=task, steps=40, gain=3, degree=degree)
    x, bare, returns = np.random.default_rng(0).random(d), gym.make(task), []
    weights = 3 * (2 * x - 1).reshape(bare.action_space.shape[0], -1)
    for seed in env.unwrapped.instance.seeds:
        (obs, _), rewards, over = bare.reset(seed=seed), [], False
        while len(rewards) < 40 and not over:
            products = [a * b for i, a in enumerate(obs) for b in obs[i:]] * (degree - 1)
            action = np.clip(
                weights @ [*obs, *products], bare.action_space.low, bare.action_space.high
            )
            obs, reward, over, _, _ = bare.step(action)
            rewards.append(reward)
        returns.append(sum(rewards))
    assert env.unwrapped.instance.mean_reward(x) == pytest.approx(np.mean(returns), rel=1e-3)
    assert not env.unwrapped.controller.weights(env.unwrapped.problem.start).any()
    env.reset(seed=0), env.step(x)
    assert clone(env).step(x)[1] == env.step(x)[1]


class Mirror(gym.Env):
    """Pays the sum of its action, for three steps."""

    def __init__(self, dtype=np.float32, seen=(2, 2)):
        self.observation_space, self.action_space = Box(0, 1, seen), Box(-3, 3, (1, 2), dtype)

    def reset(self, seed=None, options=None):
        return np.ones((2, 2), np.float32), {}

    def step(self, action):
        assert action in self.action_space
        return self.reset()[0], action.sum(), False, False, {}


def test_a_users_task_may_have_boxes_of_any_shape(monkeypatch):
    def make_for(**arguments):
        spec = gym.envs.registration.EnvSpec("M-v0", Mirror, max_episode_steps=3, kwargs=arguments)
        monkeypatch.setitem(gym.registry, "M-v0", spec)
        return make("Controller", task="M-v0", steps=None)

    env = make_for()
    env.reset()
    assert env.step([1, 1, 1, 1, 0.5, 0.5, 0.5, 0])[1] == 3 * (3 - 1)
    with pytest.raises(ValueError, match="real-valued actions"):
        make_for(dtype=np.int64)
    with pytest.raises(ValueError, match=r"number of weights .* got 2000000"):
        make_for(seen=(1000, 1000))


def accuracy(model, features, labels, seeds):
    scores = []
    for seed in seeds:
        rows = np.random.default_rng(seed).permutation(len(labels))
        model.set_params(random_state=seed).fit(features[rows[:100]], labels[rows[:100]])
        scores.append(model.score(features[rows[100:400]], labels[rows[100:400]]))
    return np.mean(scores)


@pytest.mark.parametrize("dataset", ["digits", "breast_cancer", "wine"])
def test_svc_tuning_is_scikit_learns_and_decoys_do_nothing(dataset):
    env = make("ModelTuning", dataset=dataset, decoys=3).unwrapped
    features, labels = getattr(datasets, f"load_{dataset}")(return_X_y=True)
    n = features.shape[1]
    assert env.problem.default == pytest.approx([0.5] * (n + 5))
    x = np.random.default_rng(0).uniform(0.3, 0.7, n + 5)
    model = SVC(C=10 ** (6 * x[n] - 3), gamma=10 ** (4 * x[n + 1] - 2) / n)
    expected = accuracy(model, scale(features) * 10 ** (2 * x[:n] - 1), labels, env.instance.seeds)
    assert env.instance.mean_reward(x) == pytest.approx(expected)


def test_boosting_starts_from_scikit_learns_defaults_and_plays_every_corner():
    env = make("ModelTuning", model="boosting").unwrapped
    features, labels = datasets.load_wine(return_X_y=True)
    model = GradientBoostingClassifier(n_estimators=20)
    expected = accuracy(model, scale(features), labels % 2, env.instance.seeds)
    assert env.instance.mean_reward(env.problem.start) == pytest.approx(expected)
    env.reset(seed=0)
    for x in np.zeros(7), np.ones(7), np.arange(7) % 2, np.full(7, 0.37):
        model.set_params(**env.settings(x)).fit(features, labels % 2)  # with its checks on
        assert 0.3 < env.step(x)[1] <= 1


@pytest.mark.parametrize("name", ["BBOB", "Controller", "ModelTuning"])
def test_scoring_a_point_is_repeatable_and_leaves_the_episode_alone(name):
    env = make(name)
    env.reset(seed=0)
    untouched, x = clone(env), np.full(env.action_space.shape, 0.4)
    assert env.unwrapped.instance.mean_reward(x) == instance_of(name).mean_reward(x)
    assert instance_of(name, instance_seed=1).mean_reward(x) != instance_of(name).mean_reward(x)
    assert [env.step(x)[1] for _ in range(3)] == [untouched.step(x)[1] for _ in range(3)]


@pytest.mark.parametrize(
    ("name", "arguments", "module", "extra"),
    [
        ("BBOB", {}, "cocoex", "coco"),
        ("Controller", {"task": "Hopper-v5"}, "mujoco", "mujoco"),
        ("ModelTuning", {}, "sklearn.datasets", "sklearn"),
        ("Lasso", {}, "sklearn.datasets", "lasso"),
    ],
)
def test_a_missing_extra_is_named(monkeypatch, name, arguments, module, extra):
    for loaded in [each for each in sys.modules if each.startswith("gymnasium.envs.mujoco")]:
        monkeypatch.delitem(sys.modules, loaded)
    monkeypatch.setitem(sys.modules, module, None)
    with pytest.raises(ModuleNotFoundError, match=f"the '{extra}' extra"):
        make(name, **arguments)


def test_a_functions_default_is_checked_and_implies_d():
    assert problem_of("Function", low=0, default=[0.1, 0.2]).start.tolist() == [0.1, 0.2]
    with pytest.raises(ValueError, match="default must lie in"):
        make("Function", default=[0, 0, 2])
    with pytest.raises(ValueError, match=r"default must have shape \(3,\)"):
        make("Function", default=[0, 0, 0, 0])
    assert problem_of("Lasso", dataset="breast_cancer").default == (0.5,) * 30


@pytest.mark.parametrize(("steps", "played"), [(None, 100), (7, 7), (1000, 1000)])
def test_a_controller_plays_the_steps_that_it_is_given(steps, played):
    env = make("Controller", steps=steps).unwrapped
    task, calls = env.controller.env.unwrapped, []
    step = task.step
    task.step = lambda action: calls.append(action) or step(action)
    env.reset(seed=0)
    env.step(env.problem.start)
    assert len(calls) == played


def test_mujoco_leaves_no_file(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    env = make("Controller", task="HalfCheetah-v5")
    env.reset(seed=0)
    env.step(env.action_space.sample())
    assert list(tmp_path.iterdir()) == []
