"""Every agent in the registry, on every registered environment that it can play.

Those with contexts are in test_contextual.py.
"""

import dataclasses
from contextlib import suppress
from functools import cache

import numpy as np
import pytest
from helpers import CONTEXTUAL, NAMES, ask_and_tell, bowl, make, problem_of, run

import hdbandit_agents
from hdbandit_agents import (
    CAB,
    CABLP,
    OFUL,
    SPSA,
    CannotPlay,
    ContextualAgent,
    LinTS,
    PolicyAgent,
    SparseZoom,
    SubspaceZoom,
)
from hdbandit_bench import catalog, check_agent, rollout
from hdbandit_bench.play.players import player
from hdbandit_bench.registry import AGENTS
from hdbandit_gym import Problem
from hdbandit_gym.action_sets import Cube, Sphere
from hdbandit_gym.envs import SyntheticEnv

BUILDS = {name: AGENTS[name].load() for name in catalog.default_agents()}
OURS = {name: build for name, build in BUILDS.items() if not issubclass(build, ContextualAgent)}
SMALL = {
    "FewVars": {"d": 5},
    "LowRank": {"d": 2, "k": 1},
    "Linear": {"action_set": [[1, 0], [0, 1], [-1, -1]]},  # The stress tests have the cube.
    "Clustered": {"d": 2, "n_users": 3, "n_clusters": 2, "noise_std": 0.2},
    "Function": {"k": 2},
    "Lasso": {"dataset": "breast_cancer"},
}
CUBE = ("cab", "sparse-zoom", "subspace-zoom", "spsa")
MUST_PLAY = {
    "FewVars": CUBE,
    "FewVarsAdversarial": ("cab",),
    "FewVarsSwitching": ("cab",),
    "LowRank": ("cab-lp", "subspace-zoom", "spsa"),
    "Function": CUBE,
    "Lasso": CUBE[1:],
} | {name: ("oful", "lin-ts", "alb") for name in NAMES if name.startswith("Linear")}
MUST_REFUSE = {
    "FewVars": ("cab-lp", "oful", "lin-ts", "alb", "cluster"),
    "FewVarsAdversarial": (*CUBE[1:], "lin-ts"),
    "LowRank": ("cab", "sparse-zoom", "lin-ts"),
    "LinearSphere": (*CUBE, "cab-lp", "cluster"),
    "Clustered": (*CUBE, "oful", "lin-ts", "alb"),
}
QUICK = {  # Every other pair compiles anew, so the full cross product is slow.
    "FewVars": ("auto", "cab", "sparse-zoom", "uniform"),
    "LowRank": ("cab-lp",),
    "LinearSphere": ("oful", "lin-ts", "dither"),
    "Clustered": ("cluster",),
}
PAIRS = [
    pytest.param(name, agent, marks=[] if agent in QUICK.get(name, ()) else pytest.mark.slow)
    for name in NAMES
    for agent in BUILDS
    if name not in CONTEXTUAL
]


@cache
def small_env(name):
    """Only synthetic rounds are cheap enough for a long episode."""
    synthetic = issubclass(catalog.env_class(f"HDBandit-{name}-v0"), SyntheticEnv)
    return make(name, horizon=350 if synthetic else 8, **SMALL.get(name, {}))


@pytest.mark.parametrize(("name", "agent_name"), PAIRS)
def test_an_agent_refuses_at_once_or_keeps_the_contract_in_both_loops(name, agent_name):
    env, agent_class = small_env(name), BUILDS[agent_name]
    problem = env.unwrapped.problem
    try:
        agents = [agent_class(problem, seed=1) for _ in range(2)]
    except CannotPlay:
        with pytest.raises(CannotPlay, match=agent_class.__name__ + " needs .*; "):
            agent_class(problem)
        assert agent_name not in (*MUST_PLAY.get(name, ()), "uniform", "center", "default")
        assert agent_class is not hdbandit_agents.Auto  # Refusals point to it.
        return
    assert agent_name not in MUST_REFUSE.get(name, ())
    check_agent(agent_class, env, strict=True)
    fast, slow = (
        rollout(env, agent, 2, compiled)
        for agent, compiled in zip(agents, (True, False), strict=True)
    )
    has_kernels = hasattr(player(agents[0]), "_current_phase") and isinstance(
        env.unwrapped, SyntheticEnv
    )
    assert (fast.compiled, slow.compiled) == (has_kernels, False)
    np.testing.assert_array_equal(fast.cumulative_regret, slow.cumulative_regret)
    np.testing.assert_array_equal(fast.cumulative_reward, slow.cumulative_reward)
    np.testing.assert_equal(fast.diagnostics, slow.diagnostics)
    np.testing.assert_array_equal(agents[0].recommend(), agents[1].recommend())
    np.testing.assert_array_equal(agents[0].act(), agents[1].act())


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "agent_name"),
    [
        ("FewVars", "cab"),
        ("LowRank", "cab-lp"),
        ("LinearSphere", "lin-ts"),
        ("LinearSphere", "alb"),
        ("Clustered", "cluster"),
    ],
)
def test_the_papers_presets_keep_the_contract(name, agent_name):
    check_agent(
        OURS[agent_name],
        make(name, horizon=350, **SMALL.get(name, {})),
        strict=True,
        preset="paper",
    )


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "agent_names"),
    [
        ("FewVars", CUBE),
        ("LowRank", ("subspace-zoom", "spsa")),
        ("LinearSphere", ("oful", "lin-ts", "alb")),
    ],
)
@pytest.mark.parametrize("horizon", [1, 3000])
def test_one_dimension_and_no_noise(name, agent_names, horizon):
    for agent_name in agent_names:
        agent, instance, _ = run(name, OURS[agent_name], d=1, noise_std=0, horizon=horizon)
        assert agent.problem.action_set.contains(agent.recommend())
        assert (
            horizon == 1 or instance.mean_reward(agent.recommend()) > instance.optimal_value - 0.05
        )


def home_env(agent_name):
    """The first of some small environments that the agent plays."""
    for name in ("FewVars", "LowRank", "LinearSphere", "Clustered"):
        env = make(name, horizon=600, **{"d": 3, **SMALL.get(name, {}), "noise_std": 0.02})
        with suppress(CannotPlay):
            OURS[agent_name](env.unwrapped.problem)
            return env
    raise AssertionError(f"{agent_name} plays none of them")


def loss_with_rewards(agent_name, scale=1.0, wild=None, wild_at=50, hide=()):
    """The recommendation's regret after an episode with rewards in other units, or a wild one."""
    env = home_env(agent_name)
    problem, instance = env.unwrapped.problem, env.unwrapped.instance
    facts = {name: getattr(problem, name) for name in ("noise_std", "norm_bound")}
    facts = {name: value and value * scale for name, value in facts.items()}
    agent = OURS[agent_name](dataclasses.replace(problem, **facts | dict.fromkeys(hide)), seed=0)
    obs, _ = env.reset(seed=0)
    for t in range(problem.horizon):
        action = agent.act(obs)
        obs, reward, _, _, info = env.step(action)
        assert info["projection_distance"] < 1e-9
        reward, told = scale * reward, scale * obs.astype(float)
        if t == wild_at and wild:
            reward, told = wild, np.full(obs.shape, wild)
        agent.update(action, reward, told if problem.n_users else obs)
    return instance.optimal_value - instance.mean_reward(agent.recommend())


@pytest.mark.slow
@pytest.mark.filterwarnings("error::RuntimeWarning")
@pytest.mark.parametrize("agent_name", OURS)
def test_rewards_of_any_size_are_learnt_alike(agent_name):
    usual = loss_with_rewards(agent_name)
    for scale in (1e300, 1e-200):
        assert loss_with_rewards(agent_name, scale) == pytest.approx(usual, abs=0.02)


@pytest.mark.slow
@pytest.mark.filterwarnings("error::RuntimeWarning")
@pytest.mark.parametrize("wild_at", [0, 50])
@pytest.mark.parametrize("wild", [-1e160, -1e4, -50, 1e4, 1e160])
@pytest.mark.parametrize("agent_name", OURS)
def test_one_wild_reward_breaks_no_agent(agent_name, wild, wild_at):
    # Auto's advice counts every reward, so one wild reward may leave it at the default.
    usual = loss_with_rewards("default" if agent_name == "auto" else agent_name)
    assert loss_with_rewards(agent_name, wild=wild, wild_at=wild_at) < usual + 0.03


@pytest.mark.slow
@pytest.mark.filterwarnings("error::RuntimeWarning")
@pytest.mark.parametrize(
    "change",
    [
        {"wild": -1e160},
        {"wild": -1e160, "wild_at": 0},
        {"wild": -1e5},
        {"scale": 1e300},
        {"scale": 1e-200},
    ],
    ids=str,
)
@pytest.mark.parametrize("agent_name", [*CUBE, "cab-lp"])
def test_an_agent_that_measures_the_noise_is_not_blinded(agent_name, change):
    usual = loss_with_rewards(agent_name, hide=["noise_std"])
    assert loss_with_rewards(agent_name, hide=["noise_std"], **change) < usual + 0.06


@pytest.mark.slow
@pytest.mark.parametrize("agent_name", OURS)
def test_no_action_leaves_a_cube_by_rounding(agent_name):
    low, high = np.array([-4.59, 0.1, -0.3, 1e-7]), np.array([2.32, 0.7, 0.9, 3e5])
    problem = Problem(Cube(4, low, high), k=2, horizon=300, noise_std=0.01, norm_bound=2)
    presets = (
        ("practical", "paper") if "preset" in catalog.agent_arguments(OURS[agent_name]) else ()
    )
    for settings in [{"preset": preset} for preset in presets] or [{}]:
        try:
            agent = OURS[agent_name](problem, seed=0, **settings)
        except CannotPlay:
            pytest.skip("it plays no cubes")
        actions = ask_and_tell(agent, lambda x: x[0] / 7 - x[1] + x[2] / 2, 300)
        actions = np.vstack([actions, agent.recommend()])
        assert ((low <= actions) & (actions <= high)).all()


@pytest.mark.parametrize("agent_name", OURS)
def test_skip_takes_the_action_that_failed_and_refuses_nonsense(agent_name):
    env = home_env(agent_name)
    named, unnamed = (OURS[agent_name](env.unwrapped.problem, seed=0) for _ in range(2))
    action = named.act()
    with pytest.raises(ValueError, match="action must have shape"):
        named.skip(np.append(action, 0))
    named.skip(action)
    unnamed.act()
    unnamed.skip()
    np.testing.assert_array_equal(named.act(), unnamed.act())
    assert not np.array_equal(named.act(), action)


def test_only_the_pending_proposal_is_credited_even_in_float32():
    agent = CAB(problem_of("FewVars"), seed=0)
    with pytest.raises(ValueError, match="call act before update"):
        agent.update(np.zeros(20), 0.5)
    action = agent.act()
    with pytest.raises(ValueError, match="only from the action that it proposed"):
        agent.update(action + 1e-4, 0.5)
    with pytest.raises(ValueError, match="only from the action that it proposed"):
        agent.skip(action + 1e-4)
    assert agent.act().tolist() == action.tolist()
    agent.update(action.astype(np.float32), 0.5)
    assert agent.rounds == 1


@pytest.mark.parametrize("agent_class", [CAB, SparseZoom, SubspaceZoom])
def test_skipping_steers_away_from_a_region_that_fails_even_at_the_center(agent_class):
    agent, skipped = agent_class(Problem(Cube(4), k=2, horizon=2000), seed=0), []
    for t in range(2000):
        action = agent.act()
        if action[0] > 0.45:
            agent.skip()
            assert not np.array_equal(agent.act(), action)
            skipped.append(t)
        else:
            agent.update(action, bowl(action[:2]))
    assert sum(t > 1500 for t in skipped) < 100
    assert bowl(agent.recommend()[:2]) > 0.97


@pytest.mark.parametrize(("width", "seed"), [(0.15, 0), (0.15, 1), (0.35, 2)])
@pytest.mark.parametrize("agent_name", OURS)
def test_an_agent_leaves_a_slab_that_fails_around_its_start(agent_name, width, seed):
    try:
        agent = OURS[agent_name](Problem(Cube(4), k=2, horizon=800), seed=seed)
    except CannotPlay:
        pytest.skip("it plays no cubes")
    failed = []
    for _ in range(800):
        action = agent.act()
        failed.append(abs(action[0] - 0.5) < width)
        if failed[-1]:
            agent.skip()
        else:
            agent.update(action, -((abs(action[0] - 0.5) - 0.45) ** 2) - (action[1] - 0.3) ** 2)
    assert not all(failed[-20:])
    if agent_name not in ("uniform", "center", "default"):
        assert np.mean(failed[-200:]) < 0.35
        assert abs(agent.recommend()[0] - 0.5) >= width


@pytest.mark.parametrize("seed", range(4))
def test_failures_that_have_nothing_to_do_with_the_action_do_little_harm(seed):
    agent = SparseZoom(Problem(Cube(20), noise_std=0.01), seed=seed)
    rng = np.random.default_rng(seed)
    for _ in range(2000):
        action = agent.act()
        if rng.random() < 0.2:
            agent.skip()
        else:
            agent.update(
                action, np.array(-abs(action[0] - 0.2) - abs(action[1] - 0.8) + 0.01 * rng.normal())
            )
    assert agent.recommend()[:2] == pytest.approx([0.2, 0.8], abs=0.03)


@pytest.mark.parametrize("agent_class", [CAB, SPSA])
def test_per_coordinate_bounds_and_unknown_noise(agent_class):
    low, high, rng = np.array([-5, 100, 0]), np.array([5, 300, 1e-3]), np.random.default_rng(0)
    agent = agent_class(Problem(Cube(3, low, high), k=3), seed=0)
    ask_and_tell(agent, lambda x: bowl((x - low) / (high - low)) + 0.01 * rng.normal(), 4000)
    assert (agent.recommend() - low) / (high - low) == pytest.approx([0.3] * 3, abs=0.1)


@pytest.mark.parametrize(
    ("build", "message"),
    [
        (lambda: OFUL(problem_of("LinearSphere"), regularization=0), "regularization .* above 0"),
        (lambda: LinTS(problem_of("LinearSphere"), delta=1), "delta .* below 1"),
        (lambda: OFUL(Problem(Sphere(3), noise_std=1)), "norm_bound"),
        (lambda: CAB(problem_of("FewVars"), routine="ucb"), "did you mean 'ucb1'"),
        (lambda: CAB(problem_of("FewVars"), resolution=10**6), "too large for memory"),
        (lambda: CAB(problem_of("FewVars", d=100, k=30)), "partitions"),
        (lambda: CAB(problem_of("FewVars", d=40, k=40), resolution=2), "too large for memory"),
        (lambda: CAB(make("FewVars")), "env.unwrapped.problem"),
        (lambda: CABLP(problem_of("LowRank", horizon=500)), "horizon of at least 5430"),
        (lambda: CABLP(problem_of("LowRank"), step=0.6), "step .* at most 0.5"),
        (lambda: SparseZoom(problem_of("FewVars"), k=21), "k must be"),
        (lambda: Problem(Cube(2), reward_range=(1, 0)), "reward_range"),
    ],
)
def test_bad_arguments_are_named(build, message):
    with pytest.raises(ValueError, match=message):
        build()


def test_a_trained_policy_plays_with_its_state_and_its_scale():
    class Recurrent:
        def predict(self, obs, state=None, deterministic=False):
            assert deterministic
            state = (state or 0) + 1
            return np.full(20, state / 2 - 1), state

    env = make("FewVars", horizon=3)
    actions = rollout(
        env, PolicyAgent(env.unwrapped.problem, Recurrent(), rescaled=True), record_actions=True
    ).actions
    assert actions[:, 0].tolist() == [0.25, 0.5, 0.75]
    oracle = PolicyAgent(env.unwrapped.problem, lambda obs: env.unwrapped.instance.optimal_action)
    assert rollout(env, oracle).cumulative_regret[-1] == 0
