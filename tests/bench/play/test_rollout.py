import signal

import gymnasium as gym
import numpy as np
import pytest
from helpers import make

from hdbandit_agents import (
    CAB,
    CABLP,
    SPSA,
    CannotPlay,
    Center,
    LinTS,
    SparseZoom,
    SubspaceZoom,
    Uniform,
)
from hdbandit_agents.base import BaseAgent
from hdbandit_bench import check_agent, rollout
from hdbandit_bench.play import loops, match
from hdbandit_gym import Problem
from hdbandit_gym.action_sets import Cube, FiniteSet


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


def press_ctrl_c_in_a_chunk(monkeypatch, presses, after):
    """A signal that comes during a kernel is handled as the kernel returns."""
    call, held = loops.Bound.__call__, []

    def interrupted(kernel, *arguments):
        outcome = call(kernel, *arguments)
        if isinstance(kernel._recipe[0], match.Match) and arguments[-1][match.ROUND] > after:
            monkeypatch.undo()
            for _ in range(presses):
                signal.raise_signal(signal.SIGINT)
                held.append(signal.SIGINT)
        return outcome

    monkeypatch.setattr(loops.Bound, "__call__", interrupted)
    return held


@pytest.mark.parametrize("agent_class", [CABLP, SubspaceZoom, SPSA])
@pytest.mark.usefixtures("ctrl_c_raises")
def test_after_ctrl_c_the_episode_goes_on_as_if_nothing_had_happened(agent_class, monkeypatch):
    env = make("LowRank", d=2, k=1, horizon=700)
    whole = rollout(env, agent_class(env.unwrapped.problem, seed=0)).cumulative_regret[-1]
    agent, handler = agent_class(env.unwrapped.problem, seed=0), signal.getsignal(signal.SIGINT)
    press_ctrl_c_in_a_chunk(monkeypatch, 1, after=100)
    with pytest.raises(KeyboardInterrupt):
        rollout(env, agent)
    assert 100 < agent.rounds == env.unwrapped.episode.round < 700
    assert signal.getsignal(signal.SIGINT) is handler
    while agent.rounds < 700:
        agent.update(action := agent.act(), env.step(action)[1])
    assert env.unwrapped.episode.cumulative_regret == whole


@pytest.mark.parametrize("after", [10, 100])
@pytest.mark.parametrize("agent_class", [CABLP, SubspaceZoom])
@pytest.mark.usefixtures("ctrl_c_raises")
def test_a_second_ctrl_c_does_not_wait_and_the_agent_still_plays(agent_class, after, monkeypatch):
    env = make("LowRank", d=2, k=1, horizon=700)
    agent = agent_class(env.unwrapped.problem, seed=0)
    held = press_ctrl_c_in_a_chunk(monkeypatch, 2, after)
    with pytest.raises(KeyboardInterrupt):
        rollout(env, agent)
    assert len(held) == 1
    assert agent.rounds == env.unwrapped.episode.round
    assert rollout(env, agent).diagnostics["simple_regret"][-1] < 0.1


@pytest.mark.parametrize("agent_class", [CAB, SPSA, Uniform])
def test_the_rounds_before_a_users_reward_fails_count_in_both_loops(agent_class):
    def counts(compiled):
        calls = []

        def reward(u):
            calls.append(u)
            if len(calls) == 150:
                raise OSError("the rig is down")
            return u[0]

        env = make("FewVars", d=2, reward=reward, best=[1], horizon=700)
        agent = agent_class(env.unwrapped.problem, seed=0)
        calls.clear()
        with pytest.raises(OSError, match="the rig is down"):
            rollout(env, agent, compiled=compiled, diagnostics=[])
        return agent.rounds, env.unwrapped.episode

    assert counts(True) == counts(False)
    assert counts(True)[0] == 149


class Handover(BaseAgent):
    def __init__(self, problem, seed=None):
        super().__init__(problem, seed=seed)
        self.delegate = LinTS(problem, seed=seed)

    def act(self, obs=None):
        return self.delegate.act(obs)

    def update(self, action, reward, obs=None):
        self.delegate.update(action, reward, obs)


def test_a_delegate_is_compiled_and_measured_unless_a_subclass_stands_between():
    class Contrary(Handover):
        def update(self, action, reward, obs=None):
            super().update(action, -reward)

    env = make("LinearSphere", horizon=300)
    direct, handed, contrary = (
        rollout(env, each(env.unwrapped.problem, seed=0)) for each in (LinTS, Handover, Contrary)
    )
    assert (handed.compiled, contrary.compiled) == (True, False)
    np.testing.assert_equal(handed.diagnostics, direct.diagnostics)
    assert contrary.cumulative_regret[-1] > 300 > direct.cumulative_regret[-1]


class Foreign(gym.Env):
    """It shares no code with the library's environments, and ends before its horizon."""

    action_space = observation_space = gym.spaces.Box(0, 1, (2,))
    problem = Problem(Cube(2), horizon=100)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.left = 45
        return np.zeros(2, np.float32), {}

    def step(self, action):
        self.left -= 1
        reward = action[0] + self.np_random.normal()
        return np.zeros(2, np.float32), reward, self.left == 0, False, {"regret": 1 - action[0]}


def test_any_environment_that_states_a_problem_is_played():
    trace = rollout(Foreign(), Center(Foreign.problem))
    assert (trace.rounds[-1], trace.cumulative_regret[-1], trace.diagnostics) == (45, 22.5, {})
    check_agent(SparseZoom, Foreign(), strict=True)
    with pytest.raises(ValueError, match=r"unwrapped\.problem"):
        rollout(gym.make("Pendulum-v1"), Center(Foreign.problem))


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


def test_an_agent_for_finite_sets_is_checked_on_one():
    class ForArms(Uniform):
        def __init__(self, problem, *, seed=None):
            super().__init__(problem, seed=seed)
            self.require_sets(FiniteSet)

    check_agent(ForArms)
    with pytest.raises(CannotPlay, match=r"nothing was checked.* needs a FiniteSet"):
        check_agent(ForArms, "HDBandit-LinearSphere-v0")
