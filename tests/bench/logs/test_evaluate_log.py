"""`evaluate_log`, on logs whose truth is known."""

import math
from functools import cache

import numpy as np
import pandas as pd
import pytest
from helpers import make
from sklearn.linear_model import LogisticRegression, Ridge

from hdbandit_agents import Auto, LinUCB, SquareCB
from hdbandit_bench import evaluate_log, rollout
from hdbandit_bench.logs import reward_model
from hdbandit_gym import Problem
from hdbandit_gym.action_sets import Arms, Cube


@cache
def digits():
    """Return the table, and the guesses of a good classifier and of a weak one."""
    table = make("Classification").unwrapped.instance
    features, labels = table.features, table.labels
    models = [LogisticRegression(max_iter=500).fit(features[:n], labels[:n]) for n in (600, 20)]
    return features, labels, *models


def logging_policy(kind):
    features, labels, _, weak = digits()
    if kind == "greedy":
        return 0.8 * np.eye(10)[weak.predict(features)] + 0.02
    shares = np.geomspace(1, {"uniform": 1, "skewed": 20}[kind], 10)
    return np.tile(shares / shares.sum(), (len(labels), 1))


def logged(chances, n, seed):
    features, labels, *_ = digits()
    rng = np.random.default_rng(seed)
    rows = rng.integers(len(labels), size=n)
    arms = (chances[rows].cumsum(axis=1) > rng.random((n, 1))).argmax(axis=1)
    return features[rows], arms, 1.0 * (arms == labels[rows]), chances[rows, arms]


def good_policy(x):
    model = digits()[2]
    return np.argmax(model.coef_ @ x + model.intercept_)


def hedging_policy(x):
    return 0.7 * np.eye(10)[good_policy(x)] + 0.03


@pytest.mark.slow
@pytest.mark.parametrize("policy", [good_policy, hedging_policy])
@pytest.mark.parametrize("kind", ["uniform", "greedy", "skewed"])
def test_the_interval_covers_and_is_narrower_than_plain_weightings(kind, policy):
    features, labels, good, _ = digits()
    truth = good.score(features, labels)
    if policy is hedging_policy:
        truth = 0.7 * truth + 0.03
    chances = logging_policy(kind)
    covered, widths, plain_widths = [], [], []
    for seed in range(200):
        contexts, arms, rewards, propensities = log = logged(chances, 1000, seed)
        _, low, high = evaluate_log(policy, *log)
        covered.append(low <= truth <= high)
        widths.append(high - low)
        agreement = 1.0 * (good.predict(contexts) == arms)
        if policy is hedging_policy:
            agreement = 0.7 * agreement + 0.03
        plain_widths.append(2 * 1.96 * np.std(agreement * rewards / propensities) / 1000**0.5)
    assert np.mean(covered) >= 0.9
    assert np.mean(widths) < np.mean(plain_widths)


@pytest.mark.slow
@pytest.mark.parametrize("kind", ["uniform", "skewed"])
def test_an_agent_gets_what_it_earns_in_a_live_run_of_that_length(kind):
    chances = logging_policy(kind)
    problem = make("Classification").unwrapped.problem
    agent = LinUCB(problem, seed=0, alpha=0.25)
    results = [evaluate_log(agent, *logged(chances, 3000, seed)) for seed in range(20)]
    assert agent.rounds == 0
    env = make("Classification", horizon=results[0].rounds)
    live = [rollout(env, LinUCB(problem, seed=seed, alpha=0.25), seed) for seed in range(100)]
    truth = np.mean([trace.cumulative_reward[-1] for trace in live]) / results[0].rounds
    assert sum(low <= truth <= high for _, low, high in results) >= 17
    assert np.mean([result.estimate for result in results]) == pytest.approx(truth, abs=0.03)


def two_of_three_arms(n=2000):
    rng = np.random.default_rng(0)
    return rng.random((n, 2)), rng.integers(2, size=n), 1.0 * (rng.random(n) < 0.3), np.full(n, 0.5)


def test_an_arm_that_the_log_never_played_may_pay_anything():
    contexts, arms, rewards, propensities = log = two_of_three_arms()
    assert evaluate_log(lambda x: 2, *log)[1:] == (0, 1)

    _, low, high = evaluate_log(lambda x: 2 * (x[0] < 0.1), *log)
    assert 0.2 < low < 0.9 * 0.3 < 0.9 * 0.3 + 0.1 < high < 0.45

    revenue = contexts, arms, 7 * rewards, propensities
    assert evaluate_log(lambda x: 2 * (x[0] < 0.1), *revenue)[1:] == (-math.inf, math.inf)
    assert evaluate_log(lambda x: 2, *revenue, reward_range=(0, 9))[1:] == (0, 9)


def test_an_arm_that_the_log_never_played_in_some_contexts_widens_the_interval():
    contexts, arms, rewards, propensities = two_of_three_arms()
    arms += contexts[:, 0] > 0.5  # The first arm is shown only to half of the visitors.
    _, low, high = evaluate_log(lambda x: 0, contexts, arms, rewards, propensities)
    assert low < 0.15 < 0.65 < high


def test_a_log_with_no_chance_in_it_speaks_only_of_its_own_choices():
    contexts, _, rewards, _ = two_of_three_arms()
    log = contexts, contexts[:, 0] > 0.5, rewards, np.ones(len(rewards))
    estimate, low, high = evaluate_log(lambda x: x[0] > 0.5, *log)
    assert estimate == pytest.approx(rewards.mean(), abs=1e-3)
    assert high - low == pytest.approx(2 * 1.96 * rewards.std() / len(rewards) ** 0.5, rel=0.02)
    _, low, high = evaluate_log(lambda x: x[0] > 0.8, *log)
    assert high - low > 0.3


def test_a_log_without_a_click_is_no_proof_that_there_are_none():
    contexts, arms, rewards, propensities = two_of_three_arms(100)
    estimate, low, high = evaluate_log(lambda x: 0, contexts, arms, 0 * rewards, propensities)
    assert estimate == low == 0
    assert 0.02 < high < 0.1


@pytest.mark.parametrize(("unit", "offset"), [(1e-60, 0), (1e9, 0), (1, -1e6)])
def test_the_units_do_not_matter(unit, offset):
    contexts, arms, rewards, propensities = two_of_three_arms()
    rewards = rewards + contexts[:, 0] * arms
    plain = evaluate_log(lambda x: 1, contexts, arms, rewards, propensities)
    converted = unit * contexts + offset, arms, unit * rewards + offset, propensities
    other = evaluate_log(lambda x: 1, *converted)
    np.testing.assert_allclose((np.array(other) - offset) / unit, plain, rtol=1e-6)


def test_a_row_for_each_arm_and_a_data_frame_are_taken():
    contexts, arms, rewards, propensities = two_of_three_arms()
    rewards = contexts[np.arange(len(arms)), arms]
    _, low, high = evaluate_log(np.argmax, contexts[:, :, None], arms, rewards, propensities)
    assert low < 2 / 3 < high < low + 0.03

    frame = pd.DataFrame(contexts, columns=["age", "income"])
    by_name = evaluate_log(
        lambda row: row["income"] > row["age"], frame, arms, rewards, propensities
    )
    assert by_name == evaluate_log(np.argmax, contexts, arms, rewards, propensities)


def test_the_reward_model_leaves_each_row_out(monkeypatch):
    monkeypatch.setattr(reward_model, "_PENALTIES", np.array([2.0]))
    rng = np.random.default_rng(0)
    regressors, targets = rng.normal(size=(8, 12)), rng.normal(size=8)
    _, left_out = reward_model._ridge(regressors, targets)
    for row in range(8):
        others = np.arange(8) != row
        refit = Ridge(2.0, fit_intercept=False).fit(regressors[others], targets[others])
        np.testing.assert_allclose(left_out[row], refit.coef_)


@pytest.mark.parametrize(
    ("changed", "message"),
    [
        ({"propensities": np.zeros(20)}, "propensities must be from 1e-12 to 1, got 0 in row 0"),
        ({"propensities": np.full(20, 50)}, "propensities must be from 1e-12 to 1, got 50"),
        ({"propensities": np.full(20, np.nan)}, "propensities must be finite"),
        ({"rewards": np.zeros(19)}, "rewards must have an entry for each of the 20 contexts"),
        ({"arms": np.full(20, 0.5)}, "arms must be integers"),
        ({"contexts": np.zeros(20)}, r"contexts must have shape \(n, d\)"),
        ({"reward_range": (2, 3)}, "rewards must be within the reward_range"),
        ({"policy": lambda x: -1}, "what policy returns must be an arm"),
        ({"policy": lambda x: [0.5, 0.6]}, "a probability for each of the 2 arms"),
        ({"policy": lambda x: [1.0]}, "a probability for each of the 2 arms"),
        ({"policy": lambda x: None}, "what policy returns"),
        ({"policy": "auto"}, "policy must be a function of a context, or an agent"),
        ({"policy": Auto}, "policy must be a function of a context, or an agent"),
        ({"policy": LinUCB(Problem(Arms(2), context_shape=(3,)))}, "contexts must each have"),
        ({"contexts": pd.DataFrame({"city": ["Oslo"] * 20})}, "the column .city. does not"),
        ({"policy": Auto(Problem(Cube(2)))}, "an agent whose problem has contexts"),
        ({"policy": LinUCB(Problem(Arms(2), context_shape=(2,))), "arms": [2] * 20}, "below"),
    ],
)
def test_bad_input_is_refused(changed, message):
    names = "contexts", "arms", "rewards", "propensities"
    arguments = dict(zip(names, two_of_three_arms(20), strict=True), policy=lambda x: 0)
    with pytest.raises(ValueError, match=message):
        evaluate_log(**arguments | changed)


def test_an_agent_that_tries_an_unlogged_arm_may_earn_anything():
    agent = SquareCB(Problem(Arms(3), context_shape=(2,), reward_range=(0, 1)), seed=0)
    assert evaluate_log(agent, *two_of_three_arms())[1:] == (0, 1)


@pytest.mark.slow
@pytest.mark.parametrize("rate", [0.003, 0.006, 0.01, 0.03])
def test_the_interval_covers_rare_clicks(rate):
    contexts, arms, _, propensities = two_of_three_arms(1000)
    all_clicks = np.random.default_rng(1).random((300, 1000)) < rate
    results = [evaluate_log(lambda x: 1, contexts, arms, each, propensities) for each in all_clicks]
    assert np.mean([low <= rate <= high for _, low, high in results]) >= 0.92


@pytest.mark.slow
@pytest.mark.parametrize(
    ("draw", "mean"),
    [
        (lambda rng: (rng.random(1000) < 0.05) * rng.lognormal(3, 1.5, 1000), math.exp(4.125) / 20),
        (lambda rng: rng.lognormal(0, 2, 1000), math.exp(2)),
        (lambda rng: -rng.pareto(1.5, 1000), -2),
    ],
)
def test_the_interval_covers_a_heavy_tail_that_only_the_policys_arm_has(draw, mean):
    contexts, arms, _, propensities = two_of_three_arms(1000)
    rng = np.random.default_rng(3)
    logs = [(contexts, arms, arms * draw(rng), propensities) for _ in range(200)]
    results = [evaluate_log(lambda x: 1, *log) for log in logs]
    assert np.mean([low <= mean <= high for _, low, high in results]) >= 0.92


@pytest.mark.slow
def test_the_interval_covers_visitors_who_are_seldom_shown_the_arm():
    rng = np.random.default_rng(2)
    covered = []
    for contexts in rng.random((200, 2000, 1)):
        is_rare = contexts[:, 0] < 0.05
        chances = np.where(is_rare, 0.01, 0.5)
        shown = rng.random(2000) < chances
        clicked = rng.random(2000) < np.where(is_rare & shown, 0.9, 0.1)
        propensities = np.where(shown, chances, 1 - chances)
        _, low, high = evaluate_log(lambda x: 1, contexts, shown, clicked, propensities)
        covered.append(low <= 0.14 <= high)
    assert np.mean(covered) >= 0.92


@pytest.mark.parametrize(
    "rows_of",
    [
        lambda frame: frame,
        lambda frame: frame.to_dict("records"),
        lambda frame: list(frame.itertuples(index=False)),
        lambda frame: [row for _, row in frame.iterrows()],
    ],
)
def test_named_rows_go_by_their_names(rows_of):
    contexts, arms, _, propensities = two_of_three_arms(400)
    frame = pd.DataFrame({"age": contexts[:, 0], "visits": (9 * contexts[:, 1]).astype(int)})
    clicked = arms == (contexts[:, 0] > 0.5)
    agent = LinUCB(Problem(Arms(2), context_shape=(2,)))
    agent.update_batch(arms, clicked, contexts=frame)
    swapped = rows_of(frame[["visits", "age"]])
    assert evaluate_log(agent.recommend, swapped, arms, clicked, propensities).low > 0.85
