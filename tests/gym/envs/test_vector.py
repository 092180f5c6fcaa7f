import gymnasium as gym
import numpy as np
import pytest
from gymnasium.error import ResetNeeded
from gymnasium.utils.env_checker import data_equivalence
from gymnasium.vector import AutoresetMode
from gymnasium.wrappers import vector as wrappers
from helpers import CONTEXTUAL, NATIVE, clone, instance_of, slow_but
from pettingzoo.test import parallel_api_test, parallel_seed_test

from hdbandit_gym.envs.parallel import parallel_env
from hdbandit_gym.envs.vector import BanditVectorEnv
from hdbandit_gym.kernels import put, stack
from hdbandit_gym.kernels.generators import Generators
from hdbandit_gym.kernels.streams import Tag, generator


def native_and_sync(name, mode=AutoresetMode.NEXT_STEP, **arguments):
    env_id = f"HDBandit-{name}-v0"
    native = gym.make_vec(env_id, 3, autoreset_mode=mode, **arguments)
    assert isinstance(native, BanditVectorEnv)
    return native, gym.make_vec(env_id, 3, "sync", {"autoreset_mode": mode}, **arguments)


def assert_alike(envs, call):
    first, second = map(call, envs)
    assert data_equivalence(first, second, exact=True), (first, second)


def assert_step_alike(envs, steps):
    envs[0].action_space.seed(0)
    for _ in range(steps):
        actions = envs[0].action_space.sample()
        actions = 1.2 * actions if actions.dtype.kind == "f" else actions
        assert_alike(envs, lambda env, actions=actions: env.step(actions))


@pytest.mark.parametrize("name", slow_but(NATIVE, "FewVars", "LinearSphere", "Contextual"))
@pytest.mark.parametrize("mode", [AutoresetMode.NEXT_STEP, AutoresetMode.SAME_STEP])
@pytest.mark.parametrize("meta", [False, True])
def test_native_returns_exactly_what_sync_does(name, mode, meta):
    resample = meta and name not in ("Classification", "Wheel")
    envs = native_and_sync(name, mode, horizon=5, resample_instance=resample, observe_history=meta)
    assert envs[0].observation_space == envs[1].observation_space
    for seed in (4, None, [9, None, 9]):
        assert_alike(envs, lambda env, seed=seed: env.reset(seed=seed))
        assert_step_alike(envs, 13)


@pytest.mark.parametrize("mode", [AutoresetMode.NEXT_STEP, AutoresetMode.SAME_STEP])
@pytest.mark.parametrize("limit", [3, -1])
@pytest.mark.parametrize("name", ["FewVars", *CONTEXTUAL])
def test_time_limits_and_sub_envs_out_of_step(name, mode, limit):
    envs = native_and_sync(name, mode, horizon=4, max_episode_steps=limit, observe_history=True)
    assert_alike(envs, lambda env: env.reset(seed=0))
    assert_step_alike(envs, 2)
    assert_alike(
        envs, lambda env: env.reset(options={"reset_mask": np.array([True, False, False])})
    )
    assert_step_alike(envs, 12)


@pytest.mark.parametrize("resample", [False, True])
@pytest.mark.parametrize("name", ["FewVars", "Clustered", "Contextual"])
def test_an_instance_that_a_reset_asks_for_lasts_one_episode(name, resample):
    envs = native_and_sync(name, AutoresetMode.NEXT_STEP, horizon=3, resample_instance=resample)
    assert_alike(envs, lambda env: env.reset(seed=0))
    mask = np.array([False, True, False])
    assert_alike(envs, lambda env: env.reset(options={"instance_seed": 7, "reset_mask": mask}))
    asked = instance_of(name, instance_seed=7).reward
    np.testing.assert_equal(envs[0].instances[1].reward[:2], asked[:2])
    assert_step_alike(envs, 9)
    with pytest.raises(ValueError, match="unknown option of reset 'seed'"):
        envs[0].reset(options={"seed": 1})


@pytest.mark.parametrize("mode", AutoresetMode)
def test_the_manuals_line_gives_each_episodes_regret_in_every_autoreset_mode(mode):
    for envs in native_and_sync("FewVars", mode, horizon=4):
        instance, totals = instance_of("FewVars"), []
        action = np.full(20, 0.25)
        envs.reset(seed=0)
        for _ in range(10):
            _, _, _, truncated, infos = envs.step(np.tile(action, (3, 1)))
            totals += [*infos.get("final_info", infos)["cumulative_regret"][truncated]]
            if mode == AutoresetMode.DISABLED and truncated.any():
                envs.reset()
        assert totals == pytest.approx([4 * (1 - instance.mean_reward(action))] * 6)


def brittle(u):
    return np.nan if u[0] == 0.125 else -abs(u[0] - 0.5)


def test_a_step_that_a_users_reward_refuses_advances_no_sub_env():
    arguments = {"d": 1, "reward": brittle, "best": [0.5], "observe_history": True}
    envs = [gym.make_vec("HDBandit-FewVars-v0", 3, **arguments) for _ in range(2)]
    assert_alike(envs, lambda env: env.reset(seed=0))
    with pytest.raises(ValueError, match="is refused"):
        envs[0].step([[0.9], [0.125], [0.9]])
    assert_alike(envs, lambda env: env.step([[0.3], [0.3], [0.3]]))


def test_without_autoreset_a_finished_sub_env_is_named():
    env, _ = native_and_sync("FewVars", AutoresetMode.DISABLED, horizon=1)
    env.reset(seed=0)
    env.step(env.action_space.sample())
    with pytest.raises(ResetNeeded, match="sub-env 0"):
        env.step(env.action_space.sample())


def test_a_bad_action_names_its_sub_env_and_advances_none():
    env = gym.make_vec("HDBandit-FewVars-v0", 3)
    env.reset(seed=0)
    untouched, actions = clone(env), env.action_space.sample()
    with pytest.raises(ValueError, match="sub-env 1"):
        env.step([actions[0], actions[1][:5], actions[2]])
    actions[2, 7] = np.nan
    with pytest.raises(ValueError, match="sub-env 2"):
        env.step(actions)
    assert_step_alike((env, untouched), 2)


def test_gymnasiums_vector_wrappers():
    def wrapped(env):
        env = wrappers.NormalizeReward(wrappers.NormalizeObservation(wrappers.ClipAction(env)))
        return wrappers.RecordEpisodeStatistics(env)

    envs = [wrapped(env) for env in native_and_sync("LinearSphere", horizon=3)]
    for env in envs:
        env.reset(seed=0)
        for _ in range(7):
            env.step(np.ones((3, 5), np.float32))
    assert len(envs[0].return_queue) == 6
    assert list(envs[0].return_queue) == list(envs[1].return_queue)


def test_async_and_rendering():
    envs = [
        gym.make_vec("hdbandit_gym:HDBandit-FewVars-v0", 2, mode, render_mode="rgb_array")
        for mode in ("vector_entry_point", "async")
    ]
    assert_alike(envs, lambda env: env.reset(seed=0))
    assert_step_alike(envs, 3)
    assert_alike(envs, lambda env: env.render())
    envs[1].close()


def test_contextual_sub_envs_draw_their_own_pictures():
    envs = native_and_sync("Wheel", render_mode="rgb_array")
    assert_alike(envs, lambda env: env.reset(seed=0))
    assert_step_alike(envs, 3)
    assert_alike(envs, lambda env: env.render())


def test_pettingzoo_api_and_seeds():
    parallel_api_test(parallel_env(n_users=4, n_clusters=2, horizon=20), num_cycles=30)
    parallel_seed_test(lambda: parallel_env(n_users=4, n_clusters=2))


def test_pettingzoo_is_the_same_problem():
    parallel, joint = parallel_env(n_users=4), gym.make("HDBandit-Clustered-v0", n_users=4)
    parallel.reset(seed=3), joint.reset(seed=3)
    actions = joint.action_space.sample()
    _, rewards, _, _, infos = parallel.step(dict(zip(parallel.agents, actions, strict=True)))
    obs, _, _, _, info = joint.step(actions)
    assert list(rewards.values()) == obs.tolist()
    assert np.mean([each["regret"] for each in infos.values()]) == pytest.approx(info["regret"])


@pytest.mark.parametrize("seed", [None, 3, np.int64(3), [9, None, 4]])
def test_np_random_seed_replays(seed):
    env = gym.make_vec("HDBandit-FewVars-v0", 3, resample_instance=True)
    env.reset(seed=seed)
    actions = env.action_space.sample()
    first = env.step(actions)[1]
    env.reset(seed=env.np_random_seed)
    assert env.step(actions)[1].tolist() == first.tolist()
    assert (env.np_random_seed == 3) == (seed == 3)


def test_setting_np_random_is_setting_it_on_each_sub_env():
    envs = native, sync = native_and_sync("FewVars", resample_instance=True)
    for reset in True, False:
        native.np_random = np.random.default_rng(5)
        sync.set_attr("np_random", np.random.default_rng(5))
        if reset:
            assert_alike(envs, lambda env: env.reset())
        assert_step_alike(envs, 2)
    assert native.np_random_seed == -1


def test_both_modes_take_disable_env_checker_and_say_where_autoreset_mode_goes():
    envs = native_and_sync("FewVars", disable_env_checker=True)
    assert_alike(envs, lambda env: env.reset(seed=0))
    with pytest.raises(ValueError, match=r"vector_kwargs=.'autoreset_mode': 'SameStep'"):
        gym.make_vec("HDBandit-FewVars-v0", 2, "sync", autoreset_mode="SameStep")


@pytest.mark.parametrize(
    ("name", "count", "arguments"),
    [
        ("LowRank", 10_000, {"d": 1000, "k": 100, "resample_instance": True}),
        ("FewVarsSwitching", 100_000, {"hardness": 1000, "resample_instance": True}),
        ("FewVars", 1_000_000, {"d": 1, "resample_instance": True}),
        ("FewVars", 10_000, {"d": 1000, "render_mode": "rgb_array"}),
    ],
)
def test_too_much_is_refused_before_it_is_allocated(name, count, arguments):
    with pytest.raises(ValueError, match=f"num_envs={count} would take"):
        gym.make_vec(f"HDBandit-{name}-v0", count, **arguments)


@pytest.mark.parametrize("name", ["BBOB", "Controller", "ModelTuning"])
def test_outside_problems_play_in_make_vec_as_they_do_alone(name):
    vector, single = gym.make_vec(f"HDBandit-{name}-v0", 2), gym.make(f"HDBandit-{name}-v0")
    vector.reset(seed=0), single.reset(seed=1)
    actions = vector.action_space.sample()
    assert vector.step(actions)[1][1] == single.step(actions[1])[1]


@pytest.mark.parametrize(
    ("name", "arguments"), [("LinearSphere", {}), ("Clustered", {"n_users": 3, "n_clusters": 2})]
)
def test_sparse_problems_in_high_dimension_play_and_draw(name, arguments):
    large = {"d": 100_000, "k": 5, "resample_instance": True, "render_mode": "rgb_array"}
    envs = native_and_sync(name, **large, **arguments)
    assert_alike(envs, lambda env: env.reset(seed=0))
    assert_step_alike(envs, 1)
    assert np.array_equal(envs[0].render()[0], envs[1].envs[0].render())


@pytest.mark.parametrize(
    "seeds", [[0, 1, 2**32, 2**64 + 5, 2**128 - 1, *range(9, 60)], [3, 2**128]]
)
def test_many_generators_at_once_draw_what_numpys_do(seeds):
    ours = Generators.seeded(seeds, Tag.NOISE)
    theirs = [generator(seed, Tag.NOISE) for seed in seeds]
    for draw in (
        lambda rng: rng.choice(20, 2, replace=False),
        lambda rng: rng.standard_normal((1000, 2)),  # That reaches the tails.
        lambda rng: rng.choice(7, 7, replace=False),
        lambda rng: rng.choice(20_000, 500, replace=False),
        lambda rng: rng.choice(10**6, 200, replace=False),
        lambda rng: rng.random(3),
    ):
        np.testing.assert_array_equal(draw(ours), [draw(rng) for rng in theirs])


@pytest.mark.parametrize(
    ("name", "arguments"),
    [
        ("LinearSphere", {"d": 40, "k": 11}),
        ("FewVars", {"reward": "bumps"}),
        ("FewVars", {"reward": "branin"}),
        ("FewVars", {"reward": "levy", "k": 5}),
        ("LowRank", {"reward": "quadratic", "k": 1}),
        ("LowRank", {"reward": "decoy"}),
        ("LowRank", {"A": np.eye(3, 9)}),
    ],
)
def test_rewards_drawn_at_once_are_those_of_the_instances(name, arguments):
    env = gym.make(f"HDBandit-{name}-v0", **arguments).unwrapped
    rngs = Generators.seeded(range(5), Tag.INSTANCE)
    ours, seeded = stack([env.instance.reward] * 5), [generator(i, Tag.INSTANCE) for i in range(5)]
    for _ in range(2):
        put(ours, slice(None), env.draw_truths(rngs)[0])
        theirs = stack([env.draw_instance(rng).reward for rng in seeded])
        np.testing.assert_equal(*({**each._asdict(), "scratch": 0} for each in (ours, theirs)))
