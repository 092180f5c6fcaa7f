import numpy as np
import pytest
from helpers import ask_and_tell, bowl, instance_of, mean_regret, run

from hdbandit_agents import SPSA, Center, SparseZoom, SubspaceZoom
from hdbandit_gym import Problem
from hdbandit_gym.action_sets import Ball, Cube

UNTOLD = ["k", "noise_std", "horizon"]


def noisy(function, noise_std=0.1):
    rng = np.random.default_rng(1)
    return lambda x: function(x) + noise_std * rng.normal()


@pytest.mark.parametrize("hide", [(), UNTOLD])
@pytest.mark.parametrize(
    ("reward", "d", "k", "most"),
    [("cone", 1000, 2, 700), ("bumps", 100, 2, 800), ("interaction", 100, 3, 1200)],
)
def test_sparse_zoom_finds_the_coordinates_and_the_peak(reward, d, k, most, hide):
    runs = [
        run("FewVars", SparseZoom, hide=hide, seed=seed, reward=reward, d=d, k=k, horizon=100_000)
        for seed in range(4)
    ]
    assert all(agent.active.tolist() == instance.active.tolist() for agent, instance, _ in runs)
    assert np.mean([trace.cumulative_regret[-1] for *_, trace in runs]) < most


def test_probes_grow_with_the_logarithm_of_d():
    agent, instance, _ = run("FewVars", SparseZoom, d=50_000, noise_std=0.01, horizon=100)
    assert agent.active.tolist() == instance.active.tolist()


@pytest.mark.slow
@pytest.mark.parametrize("hide", [(), UNTOLD])
def test_subspace_zoom_sees_past_the_decoy_that_fools_spsa(hide):
    agent, instance, trace = run(
        "LowRank", SubspaceZoom, hide=hide, reward="decoy", horizon=100_000
    )
    assert trace.cumulative_regret[-1] < 3500
    errors = trace.diagnostics["subspace_error"]
    assert errors[-1] < min(0.2, errors[trace.rounds == 10_000][0])
    assert agent.subspace @ agent.subspace.T == pytest.approx(np.eye(2))
    assert instance.mean_reward(agent.recommend()) > 0.98
    assert mean_regret("LowRank", SPSA, hide=hide, reward="decoy", horizon=100_000) > 35_000
    assert mean_regret("LowRank", SPSA, hide=hide, reward="bump", horizon=100_000) < 300


@pytest.mark.slow
def test_subspace_zoom_finds_a_narrow_peak_soon():
    def regret(seed):
        instance = instance_of("LowRank", instance_seed=seed)

        def function(x):
            return np.exp(-20 * np.sum((instance.A @ (x - instance.optimal_action)) ** 2))

        agent = SubspaceZoom(Problem(Ball(20, 1.5)), seed=seed)
        return sum(1 - function(x) for x in ask_and_tell(agent, noisy(function), 6000))

    assert np.mean([regret(seed) for seed in range(4)]) < 2500  # Random play loses 5,900.


def test_subspace_zoom_on_a_stretched_cube():
    widths, direction = np.geomspace(0.1, 100, 8), np.random.default_rng(0).normal(size=8)

    def function(x):
        return np.exp(-((direction @ (x / widths - 0.5) - 0.6) ** 2))

    agent = SubspaceZoom(Problem(Cube(8, 0, widths)), seed=0)
    ask_and_tell(agent, noisy(function), 4000)
    assert function(agent.recommend()) > 0.98
    assert np.linalg.norm(agent.subspace @ (direction / widths)) > 0.99 * np.linalg.norm(
        direction / widths
    )


@pytest.mark.slow
@pytest.mark.parametrize(
    ("agent_class", "name", "actions"),
    [
        (SparseZoom, "FewVars", Cube(20)),
        (SubspaceZoom, "LowRank", Ball(20, 1.5)),
        (SPSA, "FewVars", Cube(20)),
    ],
)
def test_the_scale_and_offset_of_rewards_do_not_matter(agent_class, name, actions):
    def actions_for(scale, offset):
        function = noisy(instance_of(name).mean_reward)
        return ask_and_tell(
            agent_class(Problem(actions), seed=0), lambda x: scale * function(x) + offset, 5000
        )

    assert np.abs(actions_for(1000, 50) - actions_for(1, 0)).max() < 1e-6


@pytest.mark.parametrize("scale", [1e-4, 1e4])
def test_spsa_finds_the_peak_at_any_scale(scale):
    agent = SPSA(Problem(Cube(5)), seed=0)
    ask_and_tell(agent, noisy(lambda x: scale * bowl(x), 0.02 * scale), 2000)
    assert agent.recommend() == pytest.approx([0.3] * 5, abs=0.03)


def test_spsa_keeps_its_position_through_an_outage():
    agent = SPSA(Problem(Cube(2)), seed=0, reward_scale=1)
    ask_and_tell(agent, bowl, 200)
    for _ in range(12):
        agent.act()
        agent.skip()
    assert agent.recommend() == pytest.approx([0.3, 0.3], abs=0.06)


@pytest.mark.parametrize("agent_class", [SparseZoom, SubspaceZoom])
def test_it_recommends_a_point_that_pays_once_it_has_seen_one(agent_class):
    def pays(x):
        return float(x[0] > 0.7 and x[1] < 0.3)

    wrong = np.zeros((5, 80), bool)
    for seed in range(5):
        agent, seen = agent_class(Problem(Cube(2)), seed=seed), set()
        for t in range(80):
            seen.add(pays(ask_and_tell(agent, pays, 1)[0]))
            wrong[seed, t] = seen == {0, 1} and not pays(agent.recommend())
    assert not wrong[:, :20].any()
    assert wrong.mean() < 0.01  # A fit may reach just past the edge for a round or two.


@pytest.mark.parametrize(
    ("agent_class", "actions"),
    [(each, Cube(6, -1, 1)) for each in (SPSA, SparseZoom, SubspaceZoom)]
    + [(each, Ball(6, 1)) for each in (SPSA, SubspaceZoom)],
)
def test_it_starts_from_the_default_and_leaves_idle_knobs_near_it(agent_class, actions):
    default = [0.4, -0.3, 0.3, 0.4, -0.3, 0.3]
    agent = agent_class(Problem(actions, default=default, k=1), seed=0)
    assert agent.recommend().tolist() == agent.act().tolist() == default
    ask_and_tell(agent, noisy(lambda x: -((x[0] + 0.3) ** 2), 0.01), 1500)
    assert agent.recommend()[0] == pytest.approx(-0.3, abs=0.12)
    if agent_class is not SparseZoom:  # It keeps the values that won its race.
        assert agent.recommend()[1:] == pytest.approx(default[1:], abs=0.15)


@pytest.mark.parametrize("noise_std", [0, 0.1])
def test_a_flat_reward_shows_no_structure(noise_std):
    sparse = SparseZoom(Problem(Cube(10)), seed=0)
    subspace = SubspaceZoom(Problem(Ball(10, 1)), seed=0)
    for agent in (sparse, subspace):
        ask_and_tell(agent, noisy(lambda x: 0.7, noise_std), 5000)
    assert (len(sparse.active), subspace.subspace) == (0, None)


def test_a_coordinate_twenty_times_weaker_is_found_late():
    def function(x):
        return 1 - abs(x[3] - 0.3) - abs(x[11] - 0.8) / 20

    agent = SparseZoom(Problem(Cube(20)), seed=0)
    actions = ask_and_tell(agent, noisy(function, 0.05), 40_000)
    assert agent.active.tolist() == [3, 11]
    assert np.mean([1 - function(x) for x in actions[-10_000:]]) < 0.01


@pytest.mark.slow
@pytest.mark.parametrize("agent_class", [SparseZoom, SubspaceZoom])
def test_when_every_coordinate_matters_they_still_beat_the_center(agent_class):
    ours, center = (
        mean_regret("FewVars", each, hide=UNTOLD, d=15, k=15, horizon=100_000)
        for each in (agent_class, Center)
    )
    assert ours < 0.7 * center
