import gymnasium as gym
import numpy as np
import pytest
from helpers import make

from hdbandit_agents import CAB, Center, Uniform
from hdbandit_bench import check_agent, rollout
from hdbandit_bench.catalog import PEERS


def test_a_trace_is_the_plain_loop_at_its_checkpoints():
    env = make("FewVars", horizon=1234)
    trace = rollout(env, CAB(env.unwrapped.problem, seed=0), seed=5, record_actions=True)
    finished = env.unwrapped.episode
    env.reset(seed=5)
    steps = [env.step(action) for action in trace.actions]
    assert trace.compiled
    assert {1, 10, 100, 1000, 1234} <= set(trace.rounds)
    assert trace.cumulative_regret.tolist() == [
        steps[n - 1][4]["cumulative_regret"] for n in trace.rounds
    ]
    assert trace.cumulative_reward == pytest.approx(
        np.cumsum([step[1] for step in steps])[trace.rounds - 1]
    )
    assert finished == env.unwrapped.episode


def test_whatever_could_change_a_round_takes_the_step_loop():
    class Corner(Center):
        def act(self, obs=None):
            return np.zeros(20)

    env = make("FewVars", horizon=50)
    problem = env.unwrapped.problem
    corner = rollout(env, Corner(problem), record_actions=True)
    silent = rollout(gym.wrappers.TransformReward(env, lambda _: 0.0), Center(problem))
    short = rollout(gym.wrappers.TimeLimit(env, 17), Center(problem))
    assert (corner.compiled, silent.compiled, short.compiled) == (False, False, False)
    assert (corner.actions.max(), silent.cumulative_reward[-1], short.rounds[-1]) == (0, 0, 17)


def test_recording_too_many_actions_is_refused():
    env = make("FewVars", horizon=10**9)
    with pytest.raises(ValueError, match="record_actions"):
        rollout(env, Center(env.unwrapped.problem), record_actions=True)


class Unseeded(Uniform):
    def __init__(self, problem, seed):
        super().__init__(problem)


class Outside(Center):
    def act(self, obs=None):
        return super().act() + 5


class Unpicklable(Center):
    def __init__(self, problem, seed):
        super().__init__(problem)
        self.plan = (x for x in range(3))


class Careless(Uniform):
    def update(self, action, reward, obs=None):
        self.act()
        super().update(action, reward)


@pytest.mark.parametrize(
    ("agent", "complaint"),
    [
        (Unseeded, "same seed"),
        (Outside, "not in Cube"),
        (Unpicklable, "pickle"),
        (Careless, "refused update changed"),
    ],
)
def test_check_agent_catches_a_broken_contract(agent, complaint):
    with pytest.raises(AssertionError, match=complaint):
        check_agent(agent)


@pytest.mark.parametrize("name", PEERS)
def test_peers_are_seeded_learn_and_leave_no_trace(name):
    env = (
        make("LinearSphere", horizon=250, noise_std=0.1)
        if name == "bayesianbandits"
        else make("FewVars", d=3, horizon=250, noise_std=0.01)
    )
    problem, before = env.unwrapped.problem, np.random.get_state()  # noqa: NPY002
    first, again = (
        rollout(env, PEERS[name](problem, seed=0), record_actions=True) for _ in range(2)
    )
    np.testing.assert_equal(np.random.get_state(), before)  # noqa: NPY002
    np.testing.assert_array_equal(first.actions, again.actions)
    assert (
        first.cumulative_regret[-1]
        < 0.75 * rollout(env, Uniform(problem, seed=0)).cumulative_regret[-1]
    )
