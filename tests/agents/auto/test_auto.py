"""Auto on systems whose truth is known by construction. The contract tests cover it too."""

import math

import numpy as np
import pytest
from helpers import STORED, allowed_misses, ask_and_tell, make, run

from hdbandit_agents import CAB, Auto, CannotPlay, ClusterWithoutExplore, Dither, LinTS
from hdbandit_bench import rollout
from hdbandit_gym import Problem
from hdbandit_gym.action_sets import Cube, Sphere

ACTIVE, PEAK = [2, 7], np.array([0.8, 0.25])


def hill(x):
    return 1 - 3 * float(np.sum((x[ACTIVE] - PEAK) ** 2))


def noisy(function, seed=0, std=0.1):
    rng = np.random.default_rng(seed)
    return lambda x: function(x) + std * rng.normal()


def fresh(d=12, seed=0, **facts):
    return Auto(Problem(Cube(d), **facts), seed=seed)


def logged(agent, function, rounds):
    rewards = []
    actions = ask_and_tell(agent, lambda x: rewards.append(function(x)) or rewards[-1], rounds)
    return actions, np.array(rewards)


def test_it_starts_at_the_default_and_knows_nothing():
    default = [0.3, 7.0, -1e-3]
    agent = Auto(Problem(Cube(3, [0, 1, -5], [1, 128, 5]), default=default), seed=0)
    assert agent.act().tolist() == agent.recommend().tolist() == default
    assert agent.importance().tolist() == [0, 0, 0]
    assert agent.gain() == (0, -math.inf, math.inf)


def test_it_climbs_and_says_how_much_it_gained():
    agent = fresh()
    actions = ask_and_tell(agent, noisy(hill), 600)
    default_regret = 600 * (1 - hill(agent.problem.start))
    assert sum(1 - hill(x) for x in actions) < 0.3 * default_regret
    assert hill(agent.recommend()) > 0.96
    estimate, low, high = agent.gain()
    assert 0.1 < low < hill(agent.recommend()) - hill(agent.problem.start) < high < 0.9
    assert estimate == pytest.approx((low + high) / 2)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("function", "std"),
    [
        (hill, 0.05),
        (lambda x: -np.abs(x[ACTIVE] - PEAK).sum(), 0),
        (lambda x: math.exp(4 * hill(x) - 4), 0.05),
        (lambda x: -10 * (x[ACTIVE].sum() - 1.4) ** 2 - (x[2] - x[7]) ** 2, 0.05),
    ],
    ids=["parabola", "corner", "bump", "ridge"],
)
def test_importance_names_the_knobs_that_matter_and_no_other(function, std):
    wrong = 0
    for seed in range(20):
        ask_and_tell(agent := fresh(20, seed), noisy(function, seed, std), 300)
        shares = agent.importance()
        assert shares.sum() == pytest.approx(1)
        wrong += np.flatnonzero(shares).tolist() != ACTIVE
    assert wrong <= allowed_misses(20)


@pytest.mark.slow
@pytest.mark.parametrize("power", [1, 2])
def test_importance_outlasts_a_search_that_has_converged_exactly(power):
    for seed in range(5):
        ask_and_tell(agent := fresh(5, seed), lambda x: -(abs(x[1] - 0.8) ** power), 600)
        assert agent.importance()[1] > 0.9


@pytest.mark.slow
def test_pure_noise_shows_no_gain_and_no_knob():
    claims = knobs = 0
    for seed in range(100):
        ask_and_tell(agent := fresh(seed=seed), noisy(lambda x: 0, seed), 200)
        claims += agent.gain().verdict != "undecided"
        knobs += seed < 40 and agent.importance().any()
    assert claims <= allowed_misses(100)
    assert knobs <= allowed_misses(40)


def test_step_is_the_size_of_the_first_probes():
    for step in (0.5, [0.1, 20.0]):
        agent = Auto(Problem(Cube(2, 0, [10, 1000])), seed=0, step=step)
        offsets = np.array([agent.act() for _ in range(400)]) - agent.problem.start
        assert offsets.std(axis=0) / step == pytest.approx([1, 1], abs=0.15)


@pytest.mark.parametrize("step", [0, 1e-9, 2, math.nan, [0.1], [0.1, 0.1, 0.1], "small"])
def test_a_bad_step_is_named(step):
    with pytest.raises((ValueError, TypeError), match="step must"):
        Auto(Problem(Cube(2)), step=step)


def test_the_units_of_rewards_and_actions_change_nothing():
    low, width = np.arange(12.0), 2.0 ** np.arange(-6, 6)
    system = noisy(hill)
    scaled = Auto(Problem(Cube(12, low, low + width)), seed=0)
    actions = ask_and_tell(scaled, lambda x: 1e6 * system((x - low) / width) - 3e7, 150)
    expected = ask_and_tell(fresh(), noisy(hill), 150)
    np.testing.assert_allclose((actions - low) / width, expected, atol=1e-6)


def test_its_own_log_restores_it_exactly_under_any_seed():
    first, second = fresh(), fresh(seed=5)
    second.update_batch(*logged(first, noisy(hill), 400))
    np.testing.assert_array_equal(second.recommend(), first.recommend())
    np.testing.assert_array_equal(second.importance(), first.importance())
    assert (second.gain(), second.rounds) == (first.gain(), 400)


@pytest.mark.parametrize("source", ["uniform", "shuffled"])
def test_it_learns_from_a_log_that_it_did_not_write(source):
    rng, system = np.random.default_rng(0), noisy(hill)
    if source == "uniform":
        actions = rng.random((600, 12))
    else:
        actions = rng.permutation(ask_and_tell(fresh(seed=3), system, 600))
    (agent := fresh()).update_batch(actions, [system(x) for x in actions])
    assert hill(agent.recommend()) > 0.9
    assert agent.gain().estimate == pytest.approx(0.43, abs=0.2)
    if source == "uniform":
        assert agent.importance()[ACTIVE].sum() > 0.95


@pytest.mark.slow
@pytest.mark.parametrize("d", [1, 2, 4, 8])
def test_a_uniform_log_leads_to_an_inner_peak_in_few_dimensions_too(d):
    for seed in range(3):
        rng = np.random.default_rng(seed)
        actions = rng.random((400, d))
        rewards = -np.sum((actions - 0.7) ** 2, axis=1) + rng.normal(0, 0.02, 400)
        (agent := fresh(d)).update_batch(actions, rewards)
        assert np.mean((agent.recommend() - 0.7) ** 2) < 0.02  # The default has 0.04.


def test_a_log_from_an_earlier_release_goes_on():
    rows = np.load(STORED / "log.npy")
    (agent := fresh()).update_batch(rows[:, :-1], rows[:, -1])
    assert hill(agent.recommend()) > 0.85
    assert np.mean([hill(x) for x in ask_and_tell(agent, noisy(hill), 200)]) > 0.85
    assert 0 < agent.gain().low < hill(agent.recommend()) - hill(agent.problem.start)


@pytest.mark.parametrize("seed", range(4))
def test_someone_elses_log_with_failures_leads_to_a_good_row_that_worked(seed):
    actions, system = np.random.default_rng(seed).random((400, 12)), noisy(hill, seed, std=0.3)
    failed = actions[:, 0] > 0.8
    (agent := fresh()).update_batch(actions, [system(x) for x in actions], failed=failed)
    assert np.isclose(actions[~failed], agent.recommend()).all(axis=1).any()
    assert hill(agent.recommend()) > 0.8


def test_a_log_with_its_failures_restores_it_exactly():
    first, system, log = fresh(), noisy(hill), []
    for _ in range(200):
        x = first.act()
        log.append((x, math.nan if x[2] > 0.75 else system(x)))
        first.skip(x) if x[2] > 0.75 else first.update(*log[-1])
    actions, rewards = zip(*log, strict=True)
    (second := fresh(seed=5)).update_batch(actions, rewards, failed=np.isnan(rewards))
    assert np.isnan(rewards).any()
    np.testing.assert_array_equal(second.recommend(), first.recommend())
    assert (second.gain(), second.rounds) == (first.gain(), first.rounds)
    with pytest.raises(ValueError, match="rewards must be finite"):
        second.update_batch(actions, rewards, failed=[False] * 200)
    with pytest.raises(ValueError, match="failed must hold True or False"):
        second.update_batch(actions, rewards, failed=[2] * 200)


@pytest.mark.slow
@pytest.mark.parametrize("drift", [lambda t: t / 30, lambda t: 5 * math.sin(t / 50)])
def test_a_drift_is_no_knobs_doing(drift):
    named = 0
    for seed in range(20):
        agent = fresh(seed=seed)
        ask_and_tell(agent, noisy(lambda x, agent=agent: drift(agent.rounds), seed, std=1), 300)
        named += agent.importance().any()
    assert named <= allowed_misses(20)


@pytest.mark.slow
def test_switches_that_hide_in_a_cube_are_all_set():
    for seed in range(5):
        rng = np.random.default_rng(seed)
        wanted, worth = rng.random(10) < 0.5, rng.uniform(0.05, 0.5, 10)

        def system(x, wanted=wanted, worth=worth):
            return worth @ ((x[:10] > 0.5) == wanted) - np.sum((x[10:] - 0.7) ** 2)

        ask_and_tell(agent := fresh(15, seed, default=[0.25] * 15), system, 1000)
        assert ((agent.recommend()[:10] > 0.5) == wanted).all()


def test_a_bad_log_is_refused_whole():
    agent = fresh(d=2)
    with pytest.raises(ValueError, match=r"rewards must be finite, got nan at index \[1\]"):
        agent.update_batch([[0, 0], [1, 1]], [1, math.nan])
    with pytest.raises(ValueError, match="rewards must have shape"):
        agent.update_batch([[0, 0], [1, 1]], [1])
    agent.update_batch([], [])
    assert agent.rounds == 0


@pytest.mark.parametrize("d", [1, 12])
def test_proposals_that_are_out_at_once_all_differ(d):
    agent, system = fresh(d), noisy(lambda x: x[0])  # The optimum is on the boundary.
    for _ in range(60):
        batch = [agent.act() for _ in range(8)]
        assert len({tuple(x) for x in batch}) == 8
        for x in batch[:0:-1]:  # The first never comes back.
            agent.update(x, system(x))
    assert agent.recommend()[0] > 0.9


@pytest.mark.parametrize("wild", [-1e9, 1e9])
def test_outliers_do_not_lead_the_search_astray(wild):
    rng, system, agent = np.random.default_rng(1), noisy(hill), fresh()
    agent.update(agent.act(), wild)
    actions = ask_and_tell(agent, lambda x: wild if rng.random() < 0.01 else system(x), 1000)
    assert np.median([hill(x) for x in actions[-200:]]) > 0.93
    assert (
        agent.gain().low <= hill(agent.recommend()) - hill(agent.problem.start) <= agent.gain().high
    )


def test_a_default_that_always_fails_has_no_gain_to_compare_with():
    agent = fresh(d=3)
    for _ in range(300):
        x = agent.act()
        agent.skip(x) if abs(x[0] - 0.5) < 0.05 else agent.update(x, x[0])
    assert agent.recommend()[0] > 0.9
    assert agent.gain().low == -math.inf


def test_it_leaves_a_plateau():
    agent = fresh(d=4)
    ask_and_tell(agent, lambda x: float(x[0] > 0.85 and x[1] < 0.2), 400)
    x = agent.recommend()
    assert x[0] > 0.85
    assert x[1] < 0.2


@pytest.mark.slow
def test_far_probes_get_it_past_a_decoy():
    def two_peaks(x):
        near, far = (np.sum((x[ACTIVE] - peak) ** 2) for peak in ([0.45, 0.55], [0.85, 0.15]))
        return max(0.6 * math.exp(-near / 0.05), math.exp(-far / 0.03))

    class Homebound(Auto):
        constants = Auto.constants._replace(far_share=0)

    def escapes(kind):
        agents = [kind(Problem(Cube(12)), seed=seed) for seed in range(4)]
        for seed, agent in enumerate(agents):
            ask_and_tell(agent, noisy(two_peaks, seed), 6000)
        return sum(two_peaks(agent.recommend()) > 0.9 for agent in agents)

    assert escapes(Auto) >= 3
    assert escapes(Homebound) <= 1


def test_it_works_in_ten_thousand_dimensions():
    agent, instance, trace = run("FewVars", Auto, d=10_000, horizon=1_500, seed=1)
    default_regret = 1_500 * (1 - instance.mean_reward(agent.problem.start))
    assert trace.cumulative_regret[-1] < 0.7 * default_regret


@pytest.mark.parametrize(
    ("name", "specialist"),
    [
        ("LinearSphere", Dither),
        ("LinearFinite", LinTS),
        ("Clustered", ClusterWithoutExplore),
        ("FewVarsAdversarial", CAB),
    ],
)
def test_it_hands_over_to_the_specialist(name, specialist):
    env = make(name, horizon=200)
    problem = env.unwrapped.problem
    ours, theirs = (rollout(env, kind(problem, seed=1)) for kind in (Auto, specialist))
    assert ours.compiled
    np.testing.assert_array_equal(ours.cumulative_regret, theirs.cumulative_regret)


def test_it_says_what_it_cannot_play():
    with pytest.raises(CannotPlay, match="structure='linear'"):
        Auto(Problem(Sphere(3)))
    with pytest.raises(CannotPlay, match="d ≤ 100,000"):
        fresh(100_001)
