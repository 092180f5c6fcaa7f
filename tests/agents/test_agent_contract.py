"""Every built-in agent, on every environment that it can play."""

import numpy as np
import pytest
from helpers import NAMES, ask_and_tell, bowl, make, problem_of, run

from hdbandit_agents import (
    CAB,
    CABLP,
    OFUL,
    SPSA,
    CannotPlay,
    LinTS,
    PolicyAgent,
    SparseZoom,
    SubspaceZoom,
)
from hdbandit_bench import check_agent, rollout
from hdbandit_bench.catalog import OURS
from hdbandit_gym import Problem
from hdbandit_gym.action_sets import Cube, Sphere

SMALL = {
    "FewVars": {"d": 5},
    "LowRank": {"d": 2, "k": 1},
    "Clustered": {"d": 2, "n_users": 3, "n_clusters": 2, "noise_std": 0.2},
    "Function": {"k": 2},
    "Lasso": {"dataset": "breast_cancer", "horizon": 20},
}
BASELINES = ("uniform", "center", "default")
CUBE = ("cab", "sparse-zoom", "subspace-zoom", "spsa")
PLAYERS = {
    "FewVars": CUBE,
    "FewVarsAdversarial": ("cab",),
    "FewVarsSwitching": ("cab",),
    "LowRank": ("cab-lp", "subspace-zoom", "spsa"),
    "Clustered": ("cluster",),
    "Function": CUBE,
    "Lasso": CUBE[1:],
}


@pytest.mark.parametrize("agent_name", OURS)
@pytest.mark.parametrize("name", NAMES)
def test_an_agent_refuses_at_once_or_keeps_the_contract_in_both_loops(name, agent_name):
    env = make(name, **{"horizon": 350, **SMALL.get(name, {})})
    agent_class, problem = OURS[agent_name], env.unwrapped.problem
    if agent_name not in (*PLAYERS.get(name, ("oful", "lin-ts", "alb")), *BASELINES):
        with pytest.raises(CannotPlay, match=agent_class.__name__ + " needs .*; "):
            agent_class(problem)
        return
    check_agent(agent_class, env, strict=True)
    agents = [agent_class(problem, seed=1) for _ in range(2)]
    fast, slow = (
        rollout(env, agent, 2, compiled)
        for agent, compiled in zip(agents, (True, False), strict=True)
    )
    assert (fast.compiled, slow.compiled) == (name not in ("Function", "Lasso"), False)
    np.testing.assert_array_equal(fast.cumulative_regret, slow.cumulative_regret)
    np.testing.assert_array_equal(fast.cumulative_reward, slow.cumulative_reward)
    np.testing.assert_equal(fast.diagnostics, slow.diagnostics)
    np.testing.assert_array_equal(agents[0].recommend(), agents[1].recommend())
    np.testing.assert_array_equal(agents[0].act(), agents[1].act())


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


def test_only_the_pending_proposal_is_credited_even_in_float32():
    agent = CAB(problem_of("FewVars"), seed=0)
    with pytest.raises(ValueError, match="call act before update"):
        agent.update(np.zeros(20), 0.5)
    action = agent.act()
    with pytest.raises(ValueError, match="only from the action that it proposed"):
        agent.update(action + 1e-4, 0.5)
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
        (lambda: CAB(problem_of("FewVars", d=40, k=40)), "too large for memory"),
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
