"""`collect` with contexts and with mixes, and the scores of a Minari set."""

import gymnasium as gym
import minari
import numpy as np
import pytest
from helpers import STORED

from hdbandit_bench import Episodes, collect
from hdbandit_bench.datasets.episodes import ARRAYS

HISTORY = {"observe_history": True, "horizon": 12}
CASES = [
    ("HDBandit-Contextual-v0", "lin-ucb", {"d": 4, "n_arms": 3, "k": 2} | HISTORY),
    ("HDBandit-Contextual-v0", "uniform", {"d": 4, "k": 2, "shared_model": False, "horizon": 9}),
    ("HDBandit-Wheel-v0", "lin-ucb", HISTORY),
    ("HDBandit-Classification-v0", "lin-ucb", {"dataset": "wine", "split": "train"} | HISTORY),
    ("HDBandit-MetaContextualHard-v0", "lin-ucb", {}),
]


@pytest.fixture(autouse=True)
def _in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.setenv("MINARI_DATASETS_PATH", str(tmp_path / "minari"))
    monkeypatch.chdir(tmp_path)


@pytest.mark.parametrize(("env_id", "agent", "arguments"), CASES)
def test_episodes_with_contexts_are_what_the_environment_shows(env_id, agent, arguments):
    collect(env_id, agent, 4, env_args=arguments, jobs=1).save("episodes.npz")
    data = Episodes.load("episodes.npz")
    env = gym.make(data.env_spec).unwrapped
    assert data.contexts.shape == (4, env.horizon, *env.problem.context_shape)
    assert data.actions.shape == data.optimal_actions.shape == (4, env.horizon)
    observations = data.observations(env.observer.history)
    for i, seed in enumerate(data.seeds.tolist()):
        first, _ = env.reset(seed=seed)
        shown, rewards, *_ = zip(*map(env.step, data.actions[i]), strict=True)
        np.testing.assert_array_equal(observations[i], [first, *shown])
        np.testing.assert_array_equal(data.rewards[i], rewards)
        assert data.task_numbers[i] == env.task_number
        env.reset(seed=seed)
        assert {env.step(arm)[4]["regret"] for arm in data.optimal_actions[i]} == {0}
    played_means = np.take_along_axis(data.arm_means, data.actions[..., None], axis=2)[..., 0]
    np.testing.assert_allclose(data.arm_means.max(axis=2) - played_means, data.regrets)


def test_a_mix_is_collected_with_each_episodes_task():
    tasks = [{"k": 1}, {"k": 3, "reward": "bumps"}]
    collect("HDBandit-FewVars-v0", "uniform", 30, tasks=tasks, horizon=5, jobs=1).save("a.npz")
    data = Episodes.load("a.npz")
    assert set(data.task_numbers) == {0, 1}
    np.testing.assert_array_equal(data.relevant.sum(axis=1), 1 + 2 * data.task_numbers)
    assert data.env_spec.kwargs["tasks"] == tasks
    with pytest.raises(ValueError, match=r"task 1.*action space"):
        collect("HDBandit-FewVars-v0", "uniform", tasks=[{}, {"d": 3}])


def test_a_file_of_format_2_opens_whole_and_is_saved_again():
    path = STORED / "episodes_format_2.npz"
    Episodes.load(path).save("again.npz")
    data = Episodes.load("again.npz")
    with np.load(path) as stored:
        for name in set(ARRAYS) & set(stored.files):
            np.testing.assert_array_equal(getattr(data, name), stored[name])
    assert data.description["env_args"]["d"] == 2
    assert data.observations().shape == (2, 5, 4)


@pytest.mark.parametrize("task", ["FewVarsHard", "ContextualEasy"])
def test_a_minari_set_scores_from_doing_nothing_to_the_optimum(task):
    env_id = f"HDBandit-Meta{task}-v0"
    data = collect(env_id, "uniform", 6, jobs=1)
    dataset = data.to_minari("mine/uniform-v0")
    nothing = collect(env_id, "default", 6, jobs=1).rewards.sum(axis=1).mean()
    optimum = (data.rewards + data.regrets).sum(axis=1).mean()
    scores = minari.get_normalized_score(dataset, np.array([nothing, optimum]))
    np.testing.assert_allclose(scores, [0, 1], atol=1e-6)

    episode = dataset[2]
    assert episode.terminations[-1]
    assert not episode.truncations.any()
    np.testing.assert_array_equal(episode.observations, data.observations()[2])
    env = dataset.recover_environment()
    env.reset(seed=int(data.seeds[2]))
    assert env.step(episode.infos["optimal_action"][0])[4]["regret"] == pytest.approx(0, abs=1e-6)
