"""Episodes for training."""

import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import gymnasium as gym
import minari
import numpy as np
import psutil
import pytest
from commands import COMMAND
from distributed import LocalCluster
from helpers import STORED, Simplex, instance_of, needle
from typer.testing import CliRunner

from hdbandit_agents import CannotPlay
from hdbandit_bench import Episodes, collect, rollout
from hdbandit_bench.cli import app
from hdbandit_bench.datasets import collection, memory
from hdbandit_bench.registry import AGENTS
from hdbandit_gym.action_sets import Cube
from hdbandit_gym.envs.contextual.linear import ContextualEnv
from hdbandit_gym.envs.linear import LinearSphereEnv

SPHERE = "HDBandit-LinearSphere-v0"
ARRAYS = "seeds", "actions", "rewards", "regrets", "optimal_actions", "relevant"


@pytest.fixture(autouse=True)
def own_minari_folder(tmp_path, monkeypatch):
    monkeypatch.setenv("MINARI_DATASETS_PATH", str(tmp_path / "minari"))
    monkeypatch.chdir(tmp_path)


@pytest.mark.parametrize(
    ("name", "agent", "arguments", "relevant"),
    [
        ("LinearSphere", "lin-ts", {"k": 2}, 2),
        ("LinearSphere", "auto", {}, 5),
        ("FewVars", "cab", {"k": 3, "d": 5}, 3),
        ("FewVars", "auto", {}, 2),
        ("LowRank", "uniform", {"A": np.eye(2, 5)}, 2),
        ("Clustered", "cluster", {"d": 2, "n_users": 3, "n_clusters": 2}, 2),
    ],
)
def test_each_episode_is_the_loop_by_hand_with_its_seed(name, agent, arguments, relevant):
    arguments |= {"observe_history": True}
    data = collect(f"HDBandit-{name}-v0", agent, 10, env_args=arguments, horizon=12, jobs=1)
    env, observations = gym.make(data.env_spec), data.observations()
    for i, seed in enumerate(data.seeds.tolist()):
        player = AGENTS[agent].load()(env.unwrapped.problem, seed=seed)
        obs, _ = env.reset(seed=seed)
        assert not observations[i, 0].any()
        for t in range(12):
            obs, reward, _, _, info = env.step(action := player.act(obs))
            player.update(action, reward, obs)
            assert (data.rewards[i, t], data.regrets[i, t]) == (reward, info["regret"])
            assert env.action_space.contains(data.actions[i, t])
            np.testing.assert_allclose(data.actions[i, t], action, atol=1e-7)
            np.testing.assert_allclose(observations[i, t + 1], obs, atol=1e-7)
        best = env.unwrapped.instance.optimal_action
        np.testing.assert_allclose(data.optimal_actions[i], best, atol=1e-7)
        assert env.action_space.contains(data.optimal_actions[i])
    assert data.relevant.sum(axis=1).tolist() == [relevant] * 10


@pytest.mark.slow
def test_workers_and_the_number_of_episodes_change_nothing_even_for_a_careless_agent():
    class Careless:
        def __init__(self, problem):
            self.d = problem.d

        def act(self, obs):
            return 9 * np.random.randn(self.d)  # noqa: NPY002

        def update(self, action, reward, obs):
            pass

    one, two = (collect(SPHERE, Careless, n, horizon=3, jobs=j) for n, j in ((5, 1), (20, 2)))
    for name in ARRAYS:
        np.testing.assert_array_equal(getattr(one, name), getattr(two, name)[:5])
    assert np.linalg.norm(two.actions, axis=-1) == pytest.approx(1)
    assert len(np.unique(two.actions)) == two.actions.size


def test_no_instance_is_a_benchmarks_or_another_seeds():
    sets = [collect(SPHERE, "default", 50, horizon=1, seed=seed, jobs=1) for seed in (0, 1)]
    played = [instance_of("LinearSphere", instance_seed=seed).theta for seed in range(20)]
    labels = np.vstack([*(each.optimal_actions for each in sets), played])
    assert len(np.unique(labels.round(4), axis=0)) == 120


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "arguments"),
    [
        ("LinearSphere", {"observe_history": True}),
        ("Linear", {"action_set": Cube(2, [0, 1], 3)}),
        ("FewVars", {"reward": needle, "best": np.array([0.3, 0.7])}),
    ],
)
@pytest.mark.parametrize("form", ["hdf5", "arrow", "parquet"])
def test_minari_reads_back_the_episodes_their_labels_and_the_environment(name, arguments, form):
    data = collect(f"HDBandit-{name}-v0", "uniform", 3, env_args=arguments, horizon=4, jobs=1)
    data.to_minari("tests/some-v0", data_format=form)
    assert list(minari.list_local_datasets()) == ["tests/some-v0"]
    with pytest.raises(ValueError, match="exists"):
        data.to_minari("tests/some-v0")
    stored = minari.load_dataset("tests/some-v0")
    env, episode = stored.recover_environment(), stored[2]
    assert (stored.total_episodes, stored.total_steps) == (3, 12)
    env.reset(seed=int(next(iter(stored.storage.get_episode_metadata([2])))["seed"]))
    for t, action in enumerate(episode.actions):
        assert stored.action_space.contains(action)
        obs, reward, _, truncated, info = env.step(action)
        assert (reward, info["regret"]) == pytest.approx(
            (episode.rewards[t], episode.infos["regret"][t + 1]), abs=1e-5
        )
        assert obs == pytest.approx(episode.observations[t + 1], abs=1e-5)
        assert truncated == episode.truncations[t]
    assert episode.infos["optimal_action"].tolist() == [data.optimal_actions[2].tolist()] * 5
    assert episode.infos["relevant"][0].tolist() == data.relevant[2].tolist()


def test_what_minari_cannot_store_leaves_nothing_behind():
    data = collect("HDBandit-Linear-v0", "default", 1, env_args={"action_set": Simplex()}, jobs=1)
    with pytest.raises(ValueError, match="give it as 'module:name'"):
        data.to_minari("mine-v0")
    data = collect(SPHERE, "default", 1, jobs=1)
    with pytest.raises(ValueError, match="dataset_id must look like"):
        data.to_minari("../mine")
    with pytest.raises(TypeError):
        data.to_minari("mine-v0", description=object())
    assert data.to_minari("mine-v0").total_steps == 100


@pytest.mark.parametrize(
    ("env", "agent", "more", "message"),
    [
        (SPHERE, "lin-ts", {"episodes": 10**11}, r"would take 364,100.0 GB"),
        (SPHERE, "lin-ts", {"episodes": 0}, "episodes must be"),
        (SPHERE, "lin-ts", {"env_args": {"theta": [1, 0]}}, "conflicts with theta"),
        (SPHERE, "lin-ts", {"env_args": {"resample_instance": False}}, "must be True"),
        (SPHERE, "lints", {}, "did you mean 'lin-ts'"),
        (SPHERE, "cab", {}, "CAB needs"),
        (SPHERE, {"name": "lin-ts", "sweep": {"delta": [0.1, 0.2]}}, {}, "one agent on one task"),
        ("HDBandit-Lasso-v0", "default", {}, "knows its best action"),
        (lambda **more: gym.wrappers.ClipAction(gym.make(SPHERE, **more)), "default", {}, "unwrap"),
    ],
)
def test_a_bad_request_is_refused(env, agent, more, message):
    with pytest.raises((ValueError, CannotPlay), match=message):
        collect(env, agent, **more)


def test_the_command_writes_what_the_function_returns_and_overwrites_nothing():
    words = f"collect {SPHERE} --agent lin-ts --episodes 3 --env-arg d=2 --horizon 5".split()
    words += ["--jobs", "1"]
    assert CliRunner().invoke(app, words, catch_exceptions=False).exit_code == 0
    data = collect(SPHERE, "lin-ts", 3, env_args={"d": 2}, horizon=5, jobs=1)
    assert "must be a new file" in str(CliRunner().invoke(app, words).exception)
    with np.load("episodes.npz") as stored:
        for name in ARRAYS:
            np.testing.assert_array_equal(stored[name], getattr(data, name))
    CliRunner().invoke(app, [*words, "--minari", "mine-v1"], catch_exceptions=False)
    assert minari.load_dataset("mine-v1")[0].rewards.tolist() == data.rewards[0].tolist()


@pytest.mark.parametrize("compiled", [True, False])
def test_a_rollout_that_records_actions_has_each_rounds_reward_and_regret(compiled):
    env = gym.make(SPHERE, horizon=30)
    agent = AGENTS["lin-ts"].load()(env.unwrapped.problem, seed=0)
    trace = rollout(env, agent, 0, compiled, record_actions=True)
    assert trace.rewards.cumsum()[trace.rounds - 1] == pytest.approx(trace.cumulative_reward)
    assert trace.regrets == pytest.approx(1 - trace.actions @ env.unwrapped.instance.theta)


def test_a_file_describes_itself_and_replays():
    arguments = {"action_set": Cube(2, 1e6, 1e6 + 1), "noise_std": 0.3}
    agent = {"name": "uniform", "label": "Chance"}
    collect("HDBandit-Linear-v0", agent, 3, env_args=arguments, horizon=20, jobs=1).save("a.npz")
    data = Episodes.load("a.npz")
    assert (data.agent, data.description["env_args"]["noise_std"]) == ("Chance", 0.3)
    assert len(np.unique(data.actions)) == data.actions.size
    env = gym.make(data.env_spec)
    env.reset(seed=int(data.seeds[2]))
    assert [env.step(x)[4]["regret"] for x in data.actions[2]] == data.regrets[2].tolist()
    assert data.observations()[2, 1:, 1:3].tolist() == data.actions[2].tolist()
    with np.load("a.npz") as stored:
        assert stored["format_version"] == 3
        np.savez("later.npz", **dict(stored) | {"format_version": 4})
    with pytest.raises(ValueError, match="upgrade hdbandit-gym"):
        Episodes.load("later.npz")
    Path("cut.npz").write_bytes(Path("a.npz").read_bytes()[:-50])
    with pytest.raises(ValueError, match="is damaged"):
        Episodes.load("cut.npz")


def test_a_file_of_format_1_opens_whole_and_replays_only_with_its_arguments():
    path = STORED / "episodes_format_1.npz"
    data = Episodes.load(path)
    with np.load(path) as stored:
        assert len(stored.files) == 9
        for name in stored.files:
            np.testing.assert_array_equal(getattr(data, name), stored[name])
    assert (data.env_spec, data.observations().shape) == (None, (3, 6, 4))
    for wrong in ({}, {"d": 2}):
        with pytest.raises(ValueError, match="gives other rewards"):
            Episodes.load(path, env_args=wrong)
    data = Episodes.load(path, env_args={"d": 2, "noise_std": 0.3})
    assert data.to_minari("old-v0").total_steps == 15


def test_episodes_on_a_live_object_are_saved_without_a_wrong_spec():
    arguments = {"action_set": Simplex()}
    collect("HDBandit-Linear-v0", "uniform", 1, env_args=arguments, jobs=1).save("a.npz")
    assert Episodes.load("a.npz").env_spec is None
    assert "Simplex" in Episodes.load("a.npz").description["env_args"]["action_set"]
    assert Episodes.load("a.npz", env_args=arguments).env_spec is not None


@pytest.mark.usefixtures("played")
def test_an_agents_table_may_ask_for_tuning():
    agent = {"name": "lin-ts", "tune": {"posterior_scale": [1000, 1]}}
    data = collect(SPHERE, agent, 2, env_args={"noise_std": 0.1}, jobs=1)
    assert (data.agent, data.description["agent_args"]) == (
        "lin-ts (tuned)",
        {"posterior_scale": 1},
    )


def test_a_file_has_its_name_only_when_it_is_whole_and_overwrites_nothing(monkeypatch):
    data, savez = collect(SPHERE, "default", 1, jobs=1), np.savez

    def overtaken(*arguments, **entries):
        savez(*arguments, **entries)
        assert not Path("a.npz").exists()
        Path("a.npz").write_text("theirs")

    monkeypatch.setattr(np, "savez", overtaken)
    with pytest.raises(FileExistsError):
        data.save("a.npz")
    assert [(path.name, path.read_text()) for path in Path().iterdir()] == [("a.npz", "theirs")]


def test_a_minari_write_that_is_overtaken_leaves_the_other_set(monkeypatch):
    ours, theirs = (collect(SPHERE, "default", count, horizon=1, jobs=1) for count in (1, 2))
    create = minari.create_dataset_from_buffers

    def overtaken(*arguments, **metadata):
        monkeypatch.setattr(minari, "create_dataset_from_buffers", create)
        theirs.to_minari("both-v0")
        return create(*arguments, **metadata)

    monkeypatch.setattr(minari, "create_dataset_from_buffers", overtaken)
    with pytest.raises(ValueError, match="exists"):
        ours.to_minari("both-v0")
    assert list(minari.list_local_datasets()) == ["both-v0"]
    assert minari.load_dataset("both-v0").total_episodes == 2


WORDS = "collect", SPHERE, "--agent", "default", "--episodes", "2", "--jobs", "1"


@pytest.mark.parametrize(
    ("option", "message"),
    [
        (("--minari", "a/ts-v0"), "two letters or more"),
        (("--out", "absent/a.npz"), "folder that exists"),
        pytest.param(
            ("--out", "/proc/a.npz"),  # Not even root may write there.
            "cannot be written",
            marks=pytest.mark.skipif(sys.platform != "linux", reason="It needs /proc."),
        ),
    ],
)
def test_a_bad_destination_is_refused_before_any_episode(option, message, monkeypatch):
    monkeypatch.delattr(collection.Collection, "play")
    assert message in str(CliRunner().invoke(app, [*WORDS, *option]).exception)


def test_episodes_whose_name_was_taken_meanwhile_are_kept(monkeypatch):
    play = collection.Collection.play

    def overtaken(*arguments, **options):
        Path("episodes.npz").write_text("theirs")
        return play(*arguments, **options)

    monkeypatch.setattr(collection.Collection, "play", overtaken)
    kept = str(CliRunner().invoke(app, WORDS).exception).partition("The episodes are in ")[2]
    assert (len(Episodes.load(kept)), Path("episodes.npz").read_text()) == (2, "theirs")


@pytest.mark.parametrize(
    ("line", "folder", "files"),
    [
        ("0::/a/b", "a", ("memory.max", "memory.current")),
        ("4:memory:/hidden", "memory", ("memory.limit_in_bytes", "memory.usage_in_bytes")),
    ],
)
def test_a_containers_limit_counts(line, folder, files, tmp_path, monkeypatch):
    (tmp_path / folder).mkdir()
    for name, size in zip(files, (3 * 10**8, 10**8), strict=True):
        (tmp_path / folder / name).write_text(f"{size}\n")
    (tmp_path / "own").write_text(line)
    monkeypatch.setattr(memory, "CONTROL_GROUPS", tmp_path)
    monkeypatch.setattr(memory, "OWN_GROUPS", tmp_path / "own")
    with pytest.raises(ValueError, match=r"would take 0.4 GB of memory, and there is room for 0.2"):
        collect(SPHERE, "default", 10**5)


@pytest.mark.skipif(sys.platform != "linux", reason="Only Linux enforces it.")
def test_ulimit_counts():
    process = psutil.Process()
    before = process.rlimit(psutil.RLIMIT_AS)
    process.rlimit(psutil.RLIMIT_AS, (process.memory_info().vms + 10**9, before[1]))
    try:
        room = memory.free_bytes()
    finally:
        process.rlimit(psutil.RLIMIT_AS, before)
    assert room <= 10**9


STUCK = """
import os, time
class Stuck:
    def __init__(self, problem, dies=False):
        if dies:
            os._exit(9)
        open(f"{os.getpid()}.pid", "w").close()
        time.sleep(600)
    act = update = None
"""


@pytest.mark.slow
@pytest.mark.parametrize(("blow", "status"), [(signal.SIGTERM, 143), (signal.SIGKILL, -9)])
def test_no_worker_outlives_the_command(blow, status):
    Path("stuck.py").write_text(STUCK)
    words = "collect", SPHERE, "--agent", "stuck:Stuck", "--jobs", "2"
    with subprocess.Popen([*COMMAND, *words], env=os.environ) as command:
        while len(pids := list(Path().glob("*.pid"))) < 2:
            assert command.poll() is None
            time.sleep(0.1)
        workers = [psutil.Process(int(path.stem)) for path in pids]
        command.send_signal(blow)
    assert command.returncode == status
    alive = psutil.wait_procs(workers, timeout=10)[1]
    assert all(each.status() == psutil.STATUS_ZOMBIE for each in alive)
    assert not list(Path().glob("*.npz"))


@pytest.mark.slow
def test_a_dask_cluster_gives_the_same_episodes_and_names_a_death(project):
    Path("stuck.py").write_text(STUCK)
    with LocalCluster(n_workers=1, host="127.0.0.1", dashboard_address=None) as cluster:
        remote = collect(SPHERE, "lin-ts", 20, scheduler=cluster.scheduler_address)
        with pytest.raises(RuntimeError, match="its worker died"):
            collect(SPHERE, "stuck:Stuck,dies=true", 1, scheduler=cluster.scheduler_address)
    np.testing.assert_array_equal(remote.actions, collect(SPHERE, "lin-ts", 20, jobs=1).actions)


class OwnSphere(LinearSphereEnv):
    pass


def test_episodes_of_a_class_load_with_their_arguments(tmp_path):
    collect(OwnSphere, "default", 2, horizon=3, jobs=1).save(tmp_path / "own.npz")
    loaded = Episodes.load(tmp_path / "own.npz", env_args={})
    assert isinstance(gym.make(loaded.env_spec).unwrapped, LinearSphereEnv)


def test_contexts_that_a_subclass_hides_are_not_recorded():
    class Blind(ContextualEnv):
        def reset(self, **keywords):
            observation, info = super().reset(**keywords)
            return 0 * observation, info

    with pytest.raises(ValueError, match="overrides step or reset"):
        collect(Blind, "default", 2, horizon=3, jobs=1)
