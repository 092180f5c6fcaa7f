import numpy as np
import pytest
from helpers import make, mean_regret, problem_of, run
from scipy.cluster.hierarchy import fclusterdata
from sklearn.metrics import adjusted_rand_score

from hdbandit_agents import CLUB, ClusterWithoutExplore, edge_cluster
from hdbandit_agents.linear.clustering.grouping import lemma_threshold
from hdbandit_bench import rollout
from hdbandit_bench.play.diagnostics import cluster_agreement


def recovered(settings=None, seeds=10, **arguments):
    runs = [
        run("Clustered", ClusterWithoutExplore, settings, seed=seed, **arguments)
        for seed in range(seeds)
    ]
    return np.mean([np.array_equal(agent.labels, instance.labels) for agent, instance, _ in runs])


def test_edge_cluster_is_single_linkage():
    points = np.random.default_rng(0).random((700, 2))
    assert (
        adjusted_rand_score(edge_cluster(points, 0.04), fclusterdata(points, 0.04, "distance")) == 1
    )
    assert edge_cluster([[5.0], [0.0], [1.0], [2.0]], 1.0).tolist() == [0, 1, 1, 1]


def test_agreement_is_the_adjusted_rand_index():
    ours, truth = np.random.default_rng(0).integers(3, size=(2, 40))
    ours[:20] = truth[:20]
    assert cluster_agreement(ours, truth) == pytest.approx(adjusted_rand_score(truth, ours))


def test_the_lemmas_threshold():
    # 4 · 10⁴^(−¼) · √(2 · 5 · ln(2·10⁵) / (4 · √ln 100))
    assert lemma_threshold(10_000, 5, gamma=4) == pytest.approx(1.5084, abs=1e-4)


@pytest.mark.parametrize(
    ("settings", "arguments"),
    [
        ({}, {"horizon": 1000}),
        ({}, {"horizon": 1000, "n_clusters": 1}),
        ({"threshold": 0.5}, {"horizon": 2000}),
        ({}, {"horizon": 300, "noise_std": 0, "cluster_sizes": [1, 2, 9]}),
        ({}, {"horizon": 4000, "n_users": 6, "n_clusters": 6}),
        ({}, {"horizon": 1, "n_users": 1}),
        ({}, {"horizon": 200, "n_users": 5, "noise_std": 0.01, "observe_history": True}),
        ({"preset": "paper"}, {"horizon": 2000, "noise_std": 0.05, "n_users": 10}),
    ],
)
@pytest.mark.slow
def test_recovery(settings, arguments):
    assert recovered(settings, **arguments) >= 0.9


@pytest.mark.slow
@pytest.mark.parametrize("action_set", ["ellipsoid", "lch"])
def test_other_surfaces(action_set):
    assert recovered(seeds=2, action_set=action_set, n_users=10, horizon=8000) == 1


def test_labels_appear_exactly_at_cluster_at():
    trace = run("Clustered", ClusterWithoutExplore, {"cluster_at": 100}, horizon=200)[2]
    assert (
        np.isnan(trace.diagnostics["cluster_agreement"]).tolist() == (trace.rounds < 100).tolist()
    )


def test_pooling_pays():
    pooled, alone = (
        mean_regret(
            "Clustered",
            ClusterWithoutExplore,
            {"pool": pool},
            seeds=1,
            horizon=50_000,
            n_users=20,
            n_clusters=2,
        )
        for pool in (True, False)
    )
    assert alone / pooled > 2.3


def test_a_wrong_early_merge_is_undone():
    trace = run(
        "Clustered",
        ClusterWithoutExplore,
        {"cluster_at": 5},
        horizon=30_000,
        n_users=10,
        n_clusters=2,
    )[2]
    agreement = trace.diagnostics["cluster_agreement"]
    assert (agreement[trace.rounds == 5][0], agreement[-1]) == (0, 1)
    assert trace.cumulative_regret[-1] < 1500


def test_it_learns_from_other_actions_and_needs_the_observation():
    agent = ClusterWithoutExplore(problem_of("Clustered", n_users=2, d=2), seed=0)
    rng = np.random.default_rng(0)
    rows, rewards = rng.normal(size=(6, 2, 2)), rng.normal(size=(6, 2))
    rows /= np.linalg.norm(rows, axis=2, keepdims=True)
    for action, obs in zip(rows, rewards, strict=True):
        agent.update(action, obs.mean(), obs)
    own = rows[:, 1]
    assert agent.theta_hat[1] == pytest.approx(
        np.linalg.solve(own.T @ own + np.eye(2), rewards[:, 1] @ own)
    )
    with pytest.raises(ValueError, match="obs"):
        agent.update(agent.act(), 0.0)


@pytest.mark.parametrize("settings", [{"preset": "paper"}, {"threshold": 5.0}])
def test_a_threshold_that_merges_everyone_pools_no_one(settings):
    arguments = {"horizon": 6000, "n_users": 10, "n_clusters": 2}
    agent, _, trace = run("Clustered", ClusterWithoutExplore, settings, **arguments)
    alone = mean_regret(
        "Clustered", ClusterWithoutExplore, settings | {"pool": False}, seeds=1, **arguments
    )
    assert not agent.labels.any()
    assert trace.cumulative_regret[-1] < 1.5 * alone


def test_the_lemmas_delta_is_shared_among_the_users():
    def is_merged(gap):
        problem = problem_of("Clustered", d=1, n_users=2, n_clusters=1, norm_bound=100)
        agent = ClusterWithoutExplore(problem, seed=0, gamma=4, cluster_at=16, regularization=1e-9)
        for _ in range(16):
            agent.update(np.ones((2, 1)), gap / 2, [0, gap])
        return agent.labels[1] == 0

    eta = lemma_threshold(16, 1, gamma=4, delta=0.05 / 4)
    assert is_merged(0.999 * eta)
    assert not is_merged(1.001 * eta)


def test_explore_then_cluster_pays_for_its_random_rounds_and_then_uses_them():
    settings = {"explore": True, "cluster_at": 400}
    agent, instance, trace = run("Clustered", ClusterWithoutExplore, settings, horizon=1000)
    regret = np.interp([390, 1000], trace.rounds, trace.cumulative_regret)
    assert regret[0] == pytest.approx(390, rel=0.03)
    assert regret[1] < 420
    assert agent.labels.tolist() == instance.labels.tolist()


@pytest.mark.parametrize("kind", [ClusterWithoutExplore, CLUB])
def test_a_wild_first_reward_leaves_nothing_behind_in_the_pools(kind):
    env = make("Clustered", d=2, n_users=4, n_clusters=2, noise_std=0.1, horizon=300)
    agent = kind(env.unwrapped.problem, seed=0)
    action = agent.act(env.reset(seed=0)[0])
    agent._learn(action, np.full(4, -1e6), -1e6)  # as if the screen had let it pass
    agent._restart(keeping=())
    assert agent._pools.users is agent._users
    rollout(env, agent)
    assert env.unwrapped.instance.mean_reward(agent.recommend()) > 0.95
