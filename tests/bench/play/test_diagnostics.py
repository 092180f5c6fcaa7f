import random
import threading

import numpy as np
import pytest
from helpers import bowl, make, run

from hdbandit_agents import SPSA, Center, Dither, LinTS, SparseZoom
from hdbandit_bench import rollout
from hdbandit_bench.play.diagnostics import DIAGNOSTICS, Diagnostic, add_diagnostic

SHARED = np.random.default_rng(0)


@pytest.mark.parametrize(("name", "agent_class"), [("FewVars", SPSA), ("LinearSphere", LinTS)])
def test_simple_regret_is_that_of_the_recommendation_at_each_checkpoint(name, agent_class):
    agent, instance, trace = run(name, agent_class, horizon=1000)
    early = run(name, agent_class, horizon=100)[0]
    expected = [
        instance.optimal_value - instance.mean_reward(each.recommend()) for each in (early, agent)
    ]
    measured = trace.diagnostics["simple_regret"][np.isin(trace.rounds, [100, 1000])]
    assert measured == pytest.approx(expected)
    assert "recommended_reward" not in trace.diagnostics


def test_against_an_adversary_simple_regret_is_that_of_the_last_round():
    env = make("FewVarsSwitching", horizon=1000)
    trace = rollout(env, Center(env.unwrapped.problem))
    env.reset(seed=0)
    regrets = np.array([env.step(env.unwrapped.problem.start)[4]["regret"] for _ in range(1000)])
    assert trace.diagnostics["simple_regret"] == pytest.approx(regrets[trace.rounds - 1])


def test_where_the_optimum_is_unknown_only_the_last_recommendation_is_scored():
    agent, instance, trace = run("Lasso", Center, dataset="breast_cancer", horizon=5)
    assert list(trace.diagnostics) == ["recommended_reward"]
    expected = [np.nan] * 4 + [instance.mean_reward(agent.recommend())]
    np.testing.assert_equal(trace.diagnostics["recommended_reward"], expected)


@pytest.mark.parametrize("optimal_value", [None, 1])
def test_only_rounds_call_a_users_function(optimal_value):
    calls = []

    def function(x):
        calls.append(x)
        return bowl(x)

    env = make("Function", function=function, optimal_value=optimal_value, horizon=30)
    assert rollout(env, Center(env.unwrapped.problem)).diagnostics == {}
    assert len(calls) == 30


class Silent:
    def __init__(self):
        self.rng, self.asked = np.random.default_rng(0), 0

    def act(self, obs):
        draws = self.rng.random(), SHARED.random(), np.random.rand(), random.random()  # noqa: NPY002
        return np.array([*draws, 1 / (1 + self.asked)])

    def update(self, action, reward, obs):
        pass


class Restless(Silent):
    def recommend(self):
        self.asked += 1
        return self.act(None)


class Locked(Restless):
    def __init__(self):
        super().__init__()
        self.lock = threading.Lock()


class Broken(Restless):
    def recommend(self):
        return super().recommend()[100]


@pytest.mark.parametrize(
    ("agent_class", "values"), [(Silent, 0), (Restless, 9), (Locked, 1), (Broken, 0)]
)
def test_asking_for_a_recommendation_changes_no_run(agent_class, values):
    def play(diagnostics):
        SHARED.bit_generator.state = np.random.default_rng(0).bit_generator.state
        np.random.seed(0)  # noqa: NPY002
        random.seed(0)
        env = make("FewVars", d=5, horizon=9)
        return rollout(env, agent_class(), record_actions=True, diagnostics=diagnostics)

    asked = play(None)
    np.testing.assert_array_equal(asked.actions, play(()).actions)
    assert np.isfinite(asked.diagnostics.get("simple_regret", [])).sum() == values


def test_an_agent_that_is_costly_to_copy_is_asked_less_often():
    agent = Restless()
    agent.history = [[] for _ in range(15_000)]
    measured = rollout(make("FewVars", d=5, horizon=100), agent).diagnostics["simple_regret"]
    assert np.flatnonzero(np.isfinite(measured)).tolist() == [0, 1, len(measured) - 1]


def test_measures_go_by_what_an_agent_shows():
    class Showing(Silent):
        gram = np.diag([2.0, 3, 4, 5, 6])

        def error_bound(self):
            return 7.0

    measured = rollout(make("LinearSphere", horizon=1), Showing()).diagnostics
    assert measured == {"lambda_min": [2], "error_bound": [7]}


def test_a_user_adds_a_diagnostic():
    add_diagnostic(Diagnostic("learnt", "Rounds learnt", lambda at: at.agent.rounds))
    try:
        trace = run("FewVars", Center, horizon=50)[2]
    finally:
        del DIAGNOSTICS["learnt"]
    assert trace.diagnostics["learnt"].tolist() == trace.rounds.tolist()
    for column in ("seed", "a b"):
        with pytest.raises(ValueError, match=f"column must be .* got '{column}'"):
            add_diagnostic(Diagnostic(column, "", len))


@pytest.mark.parametrize("form", [list, set, lambda found: np.isin(range(20), found), "floats"])
def test_a_support_may_be_indices_or_a_mask(form):
    env = make("FewVars", horizon=1)
    first, second = env.unwrapped.instance.active
    found = [first, *sorted({17, 18, 19, 16} - {first, second})[:2]]
    agent = Center(env.unwrapped.problem)
    agent.active = 1.0 * np.isin(range(20), found) if form == "floats" else form(found)
    measured = rollout(env, agent).diagnostics
    assert (measured["false_positives"], measured["false_negatives"]) == (2, 1)
    agent.active = [True, False]
    with pytest.raises(ValueError, match="indices from 0 to 19, or be a mask of length 20"):
        rollout(env, agent)


@pytest.mark.parametrize(("name", "kind"), [("FewVars", SparseZoom), ("LinearSphere", Dither)])
def test_the_support_is_measured_wherever_few_coordinates_matter(name, kind):
    trace = run(name, kind, d=20, k=2, noise_std=0.01, horizon=3000)[2]
    assert trace.diagnostics["false_negatives"][-1] == 0 < trace.diagnostics["false_negatives"][0]
