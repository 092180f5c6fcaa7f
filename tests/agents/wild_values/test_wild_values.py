"""One bad value, as real logs have, must not ruin a run. A real extreme must still count."""

import numpy as np
import pandas as pd
import pytest
from helpers import CONTEXTUAL_LEARNERS, ask_and_tell, make

from hdbandit_agents import (
    CAB,
    OFUL,
    Auto,
    BaseAgent,
    Dither,
    LinTS,
    LinUCB,
    SALasso,
    SparseTS,
    SparseZoom,
    ThresholdedLasso,
)
from hdbandit_bench import check_agent, rollout
from hdbandit_gym import Problem
from hdbandit_gym.action_sets import Arms, Ball, Cube, FiniteSet

# These need a reward_range, need a row for each arm, and can give up on an arm in any run.
LEARNERS = sorted(CONTEXTUAL_LEARNERS.keys() - {"logistic-ts", "dr-lasso", "greedy"})
SLOPES, LEVELS = np.array([[1, 0, 0], [-1, 0, 0], [0, 0.8, 0]]), np.array([0, 1, 0.1])
ONE_CONTEXT = Problem(Arms(3), context_shape=(3,))


def late_regret(name, rows=False, feature=None, reward=None, rounds=()):
    """The mean regret in the last 400 of 1,200 rounds. In `rounds`, a value is wild."""
    problem = Problem(Arms(3), context_shape=(3, 3)) if rows else ONE_CONTEXT
    agent, rng = CONTEXTUAL_LEARNERS[name](problem, seed=0), np.random.default_rng(0)
    regrets = []
    for t in range(1200):
        context = rng.random(problem.context_shape)
        means = context @ [0.8, 0.2, 0] if rows else SLOPES @ context + LEVELS
        if feature and t in rounds:
            context[..., 0] = feature
        arm = agent.act(context)
        paid = means[arm] + 0.1 * rng.normal()
        agent.update(arm, reward if reward and t in rounds else paid)
        regrets.append(means.max() - means[arm])
    return np.mean(regrets[-400:])


@pytest.mark.slow
@pytest.mark.parametrize("rounds", [[0, 3], [2], range(100, 130), range(7, 800, 100)], ids=str)
@pytest.mark.parametrize(
    "wild", [{"feature": 9999}, {"feature": -99}, {"reward": -1e4}, {"reward": 1e9}], ids=str
)
@pytest.mark.parametrize("rows", [False, True])
@pytest.mark.parametrize("name", LEARNERS)
def test_a_wild_feature_or_reward_does_no_lasting_harm(name, rows, wild, rounds):
    assert late_regret(name, rows, **wild, rounds=rounds) < 0.01  # Random play loses 0.2.


@pytest.mark.slow
@pytest.mark.parametrize("rows", [False, True])
@pytest.mark.parametrize("kind", [LinUCB, LinTS, SALasso, Auto])
@pytest.mark.parametrize(
    ("value", "share", "slope", "is_real"),
    [
        (100, 0.1, 0.01, True),
        (100, 0.1, -1, True),
        (-30, 0.04, 0.05, True),
        (9999, 0.3, 1e-4, True),
        (100, 0.1, 1, False),
        (-999, 0.3, -0.5, False),
    ],
)
def test_the_rewards_show_whether_a_frequent_extreme_is_real(
    kind, rows, value, share, slope, is_real
):
    agent = kind(Problem(Arms(2), context_shape=(2, 2) if rows else (2,)), seed=0)
    rng, theta = np.random.default_rng(0), np.array([1, slope])
    regrets = []
    for _ in range(4000):
        context = rng.random(agent.problem.context_shape)
        is_extreme = rng.random(context.shape[:-1]) < share
        given = context.copy()
        given[..., 1] = np.where(is_extreme, value, context[..., 1])
        # Behind a placeholder lies an ordinary value.
        true = given if is_real else context
        means = true @ theta if rows else np.array([true @ theta, 1.2 - true[0]])
        arm = agent.act(given)
        agent.update(arm, means[arm] + 0.1 * rng.normal())
        if is_real or not is_extreme.any():
            regrets.append(means.max() - means[arm])
    assert np.mean(regrets[-1000:]) < 0.012


@pytest.mark.parametrize("code", [255, 99, -99])
@pytest.mark.parametrize("kind", [Auto, LinUCB])
def test_a_code_among_the_first_clicks_does_no_lasting_harm(kind, code):
    late = []
    for seed in range(5):
        agent, rng = kind(ONE_CONTEXT, seed=seed), np.random.default_rng(seed)
        for t in range(3000):
            context = rng.random(3)
            rates = 0.1 + 0.8 * (SLOPES @ context + LEVELS)
            arm = agent.act(context)
            agent.update(arm, code if t == 2 else float(rng.random() < rates[arm]))
            late += [rates.max() - rates[arm]] * (t >= 2000)
    assert np.mean(late) < 0.01  # To believe it costs 0.02 to 0.08.


@pytest.mark.parametrize("kind", [LinUCB, SALasso])
def test_a_placeholder_in_a_feature_that_had_not_yet_varied(kind):
    rng = np.random.default_rng(0)
    contexts, arms = rng.random((1500, 3)), rng.integers(3, size=1500)
    contexts[:300, 0] = 0
    rewards = np.sum(SLOPES[arms] * contexts, axis=1) + LEVELS[arms] + 0.05 * rng.normal(size=1500)
    contexts[299, 0] = 9999
    agent = kind(ONE_CONTEXT, seed=0)
    agent.update_batch(arms, rewards, contexts=contexts)
    assert [agent.recommend([x, 0.2, 0.5]) for x in (0.1, 0.9)] == [1, 0]


@pytest.mark.parametrize("rounding", [2e-15, 1e-6])
@pytest.mark.parametrize("rows", [False, True])
@pytest.mark.parametrize("kind", [LinUCB, LinTS, SALasso, ThresholdedLasso, SparseTS])
def test_a_price_that_varies_only_by_rounding_decides_nothing(kind, rows, rounding):
    """With a row for each arm, the arms that were not played have real prices."""
    rng, shape = np.random.default_rng(0), (2, 2) if rows else (2,)
    contexts, arms = rng.random((600, *shape)), rng.integers(2, size=600)
    contexts[..., 1] += 14
    played = (np.arange(600), arms) if rows else (np.arange(600),)
    contexts[*played, 1] = 14.62 + rounding * rng.integers(-1, 2, 600)
    quality = contexts[*played, 0]
    rewards = quality if rows else np.where(arms, quality, 1 - quality)
    agent = kind(Problem(Arms(2), context_shape=shape), seed=0)
    agent.update_batch(arms, rewards + 0.1 * rng.normal(size=600), contexts=contexts)
    for price in (14.61, 14.63):
        good, bad = ([[0.1, 14.62], [0.9, price]], [[0.9, 14.62], [0.1, price]])
        asked = (good, bad) if rows else ([0.9, price], [0.1, price])
        assert [*map(agent.recommend, asked)] == [1, 0]
    if rows or rounding < 1e-12:
        assert np.abs(agent.theta_hat).max() < 2


@pytest.mark.parametrize("kind", [LinUCB, SALasso])
def test_a_feature_that_moves_to_another_level_for_good_is_learnt_there(kind):
    rng = np.random.default_rng(0)
    contexts, arms = rng.random((3000, 3)), rng.integers(3, size=3000)
    rewards = np.sum(SLOPES[arms] * contexts, axis=1) + LEVELS[arms] + 0.05 * rng.normal(size=3000)
    contexts[:100, 0] *= 1e-9
    agent = kind(ONE_CONTEXT, seed=0)
    agent.update_batch(arms, rewards, contexts=contexts)
    assert [agent.recommend([x, 0.2, 0.5]) for x in (0.1, 0.9)] == [1, 0]


@pytest.mark.parametrize("kind", [LinUCB, LinTS])
def test_a_feature_with_a_real_heavy_tail_is_soon_believed(kind):
    agent, rng, regret = kind(ONE_CONTEXT, seed=0), np.random.default_rng(0), 0.0
    for t in range(3000):
        context = rng.random(3)
        context[0] = 50 + 50 * context[0] if rng.random() < 0.03 else context[0]
        means = np.array([0.05 * context[0], 0.5, 0.3])
        arm = agent.act(context)
        agent.update(arm, means[arm] + 0.1 * rng.normal())
        regret += (means.max() - means[arm]) * (t >= 1000)
    assert regret < 10  # To take no notice of the tail costs 200.


@pytest.mark.slow
@pytest.mark.parametrize("kind", [LinTS, Dither, SparseZoom])
def test_a_code_that_keeps_coming_is_never_believed(kind):
    env = make("FewVars" if kind is SparseZoom else "LinearSphere", horizon=2000)
    agent, instance = kind(env.unwrapped.problem, seed=0), env.unwrapped.instance
    env.reset(seed=0)
    for t in range(2000):
        reward = env.step(action := agent.act())[1]
        agent.update(action, -999 if t % 100 == 50 else reward)
    assert agent.rounds == 1980
    assert instance.mean_reward(agent.recommend()) > instance.optimal_value - 0.3


@pytest.mark.parametrize("noise", [0, 0.05])
@pytest.mark.parametrize(("rare", "best"), [(100, 0), (-100, 1)])
def test_a_rare_prize_or_loss_that_recurs_counts_in_full(rare, best, noise):
    rng = np.random.default_rng(0)
    arms = rng.integers(2, size=6000)
    usual = np.where(arms == best, 0.0, 1.0) + noise * rng.normal(size=6000)
    rewards = usual + rare * ((arms == 0) & (rng.random(6000) < 0.03))
    agent = LinUCB(Problem(Arms(2), context_shape=(1,)), seed=0)
    agent.update_batch(arms, rewards, contexts=rng.random((6000, 1)))
    assert agent.recommend([0.5]) == best


@pytest.mark.parametrize("row", [0, 3, 150])
@pytest.mark.parametrize("facts", [{"norm_bound": 2}, {}], ids=str)
@pytest.mark.parametrize("kind", [LinTS, Dither, Auto])
def test_a_linear_log_with_a_wild_row_teaches_what_the_other_rows_do(kind, facts, row):
    rng, theta = np.random.default_rng(0), np.array([1, -0.5, 0.3])
    actions = rng.uniform(-0.5, 0.5, (200, 3))
    rewards = actions @ theta + 0.01 * rng.normal(size=200)
    rewards[row] = -1e4
    agent = kind(Problem(Ball(3), structure="linear", noise_std=0.01, **facts), seed=0)
    agent.update_batch(actions, rewards)
    assert agent.rounds == 199
    assert agent.recommend() == pytest.approx(theta / np.linalg.norm(theta), abs=0.01)


@pytest.mark.parametrize("facts", [{"norm_bound": 2}, {}], ids=str)
@pytest.mark.parametrize("repeats", [0, 100])
def test_the_only_row_of_a_log_that_tells_anything_is_not_wild(repeats, facts):
    actions, theta = np.vstack([np.zeros((repeats, 12)), np.eye(12)]), np.eye(12)[1]
    rewards = actions @ theta + 0.001 * np.random.default_rng(0).normal(size=len(actions))
    agent = LinTS(Problem(Ball(12), structure="linear", noise_std=0.001, **facts), seed=0)
    agent.update_batch(actions, rewards)
    assert agent.theta_hat == pytest.approx(theta, abs=0.005)


@pytest.mark.slow
def test_a_norm_bound_that_is_far_too_low_does_not_shut_out_the_rewards():
    agent = OFUL(Problem(Ball(2), structure="linear", noise_std=0.01, norm_bound=0.01), seed=0)
    ask_and_tell(agent, lambda x: x[0], 300)
    assert agent.rounds > 200
    assert agent.recommend()[0] > 0.9


def spike(u):
    return 1e4 * float(u[0] < 0.2) + u[0] - 1e9 * float(0.49 < u[0] < 0.51)


@pytest.mark.slow
@pytest.mark.parametrize("kind", [CAB, SparseZoom])
def test_an_extreme_that_a_second_try_confirms_is_believed_in_both_loops(kind):
    env = make("FewVars", d=2, reward=spike, best=[0.2 - 1e-12], noise_std=0.01, horizon=600)
    agents = [kind(env.unwrapped.problem, seed=0) for _ in range(2)]
    fast, slow = (
        rollout(env, agent, compiled=compiled, record_actions=True)
        for agent, compiled in zip(agents, (True, False), strict=True)
    )
    np.testing.assert_array_equal(fast.actions, slow.actions)
    assert fast.compiled
    assert agents[0].rounds == agents[1].rounds < 600 + (kind is CAB)  # CAB meets it at once.
    assert env.unwrapped.instance.mean_reward(agents[0].recommend()) >= 1e4


@pytest.mark.parametrize("kind", [Auto, CAB, SparseZoom, LinTS, LinUCB])
def test_a_reward_outside_the_stated_range_is_refused(kind):
    facts = {"reward_range": (0, 1), "noise_std": 0.5, "k": 1, "horizon": 100}
    if kind is LinUCB:
        agent, obs = kind(Problem(Arms(2), context_shape=(2,), **facts)), np.ones(2)
    else:
        agent, obs = kind(Problem(Cube(2), **facts)), None
    action = agent.act(obs)
    with pytest.raises(ValueError, match=r"reward must be .* at most 1, got 999"):
        agent.update(action, 999)
    if hasattr(agent, "update_batch"):
        contexts = {"contexts": [obs, obs]} if kind is LinUCB else {}
        with pytest.raises(ValueError, match=r"rewards\[1\] must be .* got -5"):
            agent.update_batch([action, action], [1, -5], **contexts)
    assert agent.rounds == 0
    agent.update(action, np.nextafter(1, 2))
    assert agent.rounds == 1


@pytest.mark.slow
def test_update_refuses_a_reward_that_could_be_for_either_of_two_contexts():
    agent, (first, second, third) = Auto(ONE_CONTEXT, seed=0), np.eye(3)
    arms = [agent.act(first), agent.act(second)]
    with pytest.raises(ValueError, match=r"2 contexts that have no reward .* learn\(context"):
        agent.update(arms[0], 1.0)
    assert agent.rounds == 0
    agent.learn(first, arms[0], 1.0)
    agent.update(arms[1], 0.0)
    agent.learn(first, agent.act(first), 1.0)
    with pytest.raises(ValueError, match="no context to credit"):
        agent.update(0, 1.0)

    agent.act(first)
    agent.skip()
    agent.update(agent.act(second), 1.0)
    agent.act(first), agent.act(second)
    agent.skip(), agent.skip()
    agent.act(third)
    agent.update(agent.act(third), 1.0)
    assert agent.rounds == 5

    agent.act(first), agent.act(second)
    agent.skip_all()
    agent.update(agent.act(third), 1.0)
    agent.act(first), agent.act(second)
    assert rollout(make("Contextual", d=3, n_arms=3, shared_model=False), agent).compiled


def test_named_contexts_go_by_their_names():
    rng = np.random.default_rng(0)
    log = pd.DataFrame(rng.random((300, 3)), columns=["age", "income", "visits"])
    arms = pd.Series(rng.integers(3, size=300))
    rewards = pd.Series(np.sum(SLOPES[arms] * log.to_numpy(), axis=1) + LEVELS[arms])
    shuffled = log[["visits", "age", "income"]]
    plain, named = Auto(ONE_CONTEXT, seed=0), Auto(ONE_CONTEXT, seed=0)
    plain.update_batch(arms, rewards, contexts=log.to_numpy())
    named.update_batch(arms[:100], rewards[:100], contexts=log[:100])
    named.update_batch(arms[100:200], rewards[100:200], contexts=shuffled[100:200])
    named.update_batch(arms[200:], rewards[200:], contexts=shuffled[200:].to_dict("records"))
    expected = [*map(plain.recommend, log.to_numpy())]
    assert len(set(expected)) == 3
    assert [named.recommend(row) for _, row in shuffled.iterrows()] == expected
    assert [named.recommend(shuffled[i : i + 1]) for i in range(300)] == expected
    assert [*map(named.recommend, shuffled.itertuples(index=False))] == expected
    with pytest.raises(ValueError, match=r"differs in \['age', 'years'\]"):
        named.act(log.iloc[0].rename({"age": "years"}))
    with pytest.raises(ValueError, match="same index in different orders"):
        named.update_batch(arms, rewards, contexts=log[::-1])


@pytest.mark.parametrize("structure", ["linear", None])
def test_named_actions_go_by_their_names(structure):
    log = pd.DataFrame(np.random.default_rng(0).random((80, 2)), columns=["heat", "flow"])
    rewards, problem = log["heat"] - log["flow"], Problem(Cube(2), structure=structure, noise_std=0)
    plain, named = Auto(problem, seed=0), Auto(problem, seed=0)
    plain.update_batch(log.to_numpy(), rewards)
    named.update_batch(log[:10], rewards[:10])
    for i in range(10, 80):
        named.update(log.loc[i, ["flow", "heat"]], rewards[i])
    assert named.act() == pytest.approx(plain.act(), abs=1e-3)


def test_a_table_of_arms_names_its_columns_and_numbers_may_be_names():
    for names in (["a", "b"], [2020, 2021]):
        arms = pd.DataFrame(np.eye(2), columns=names)
        agent = LinTS(Problem(FiniteSet(arms), structure="linear", noise_std=0.01), seed=0)
        agent.update_batch(arms[names[::-1]], [1.0, 0.0])
        assert agent.recommend().tolist() == [1, 0]


def test_scores_take_a_context_as_act_does():
    agent = LinUCB(ONE_CONTEXT, seed=0)
    for arm in range(3):
        agent.learn([0.1, 0.2, 0.3], arm, arm)
    assert agent.scores([0.1, 0.2, 0.3]).argsort().tolist() == [0, 1, 2]
    assert agent.choose([0, 1, 0]) in range(3)
    for method in (agent.scores, agent.choose):
        with pytest.raises(ValueError, match=r"context must have shape \(3,\)"):
            method(np.ones(4))


def test_checked_takes_an_agents_own_action_as_the_manual_says():
    class Mine(BaseAgent):
        def act(self, obs=None):
            return self.problem.action_set.sample(self.rng)

        def update(self, action, reward, obs=None):
            self.last = self.checked(action, reward)

        def skip(self, action=None):
            self.abandon(action)

    for name in ("FewVars", "Wheel"):
        check_agent(Mine, make(name, horizon=20), strict=True)
