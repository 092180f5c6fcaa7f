import gymnasium as gym
import numpy as np
import pytest

from hdbandit_agents import PolicyAgent
from hdbandit_bench import check_agent, rollout
from hdbandit_gym import Problem
from hdbandit_gym.action_sets import Cube


def make(name="FewVars", **arguments):
    return gym.make(f"HDBandit-{name}-v0", d=2, horizon=3, **arguments)


def actions(env, agent):
    return rollout(env, agent, record_actions=True).actions


class Counter:
    def predict(self, obs, state=None, deterministic=False):
        state = (state or 0) + 1
        return np.full(2, state / 4), state


class Reader:
    def __init__(self, env):
        self.observation_space, self.shape = env.observation_space, env.action_space.shape
        self.seen = []

    def predict(self, obs):
        assert obs in self.observation_space
        self.seen.append(obs)
        return np.full(self.shape, 0.25 * len(self.seen))


def test_each_episode_begins_without_a_state():
    env = make()
    agent = PolicyAgent(env.unwrapped.problem, Counter())
    agent.recommend()
    for _ in range(2):
        assert actions(env, agent)[:, 0].tolist() == [0.25, 0.5, 0.75]


def test_a_blank_history_begins_an_episode_whose_horizon_is_unknown():
    env, agent = make(observe_history=True), PolicyAgent(Problem(Cube(2)), Counter())
    for _ in range(2):
        assert actions(env, agent)[:, 0].tolist() == [0.25, 0.5, 0.75]


def test_the_seed_decides_a_random_policys_actions():
    def build(problem, seed):
        return PolicyAgent(problem, random_policy, seed=seed, deterministic=False)

    env, before = make(), np.random.get_state()  # noqa: NPY002
    first, again, other = (actions(env, build(env.unwrapped.problem, seed)) for seed in (0, 0, 1))
    assert np.array_equal(first, again)
    assert len(np.unique([first, other])) == 12
    check_agent(build, env, strict=True)
    np.testing.assert_equal(np.random.get_state(), before)  # noqa: NPY002


def random_policy(obs):
    return np.random.random(2)  # noqa: NPY002


@pytest.mark.parametrize("name", ["FewVars", "Clustered"])
@pytest.mark.parametrize("history", [False, True])
def test_a_policy_sees_what_it_was_trained_on_in_either_environment(name, history):
    home, away = make(name, observe_history=history), make(name, observe_history=not history)
    at_home, abroad, unplayed = Reader(home), Reader(home), Reader(home)
    actions(home, PolicyAgent(home.unwrapped.problem, at_home))
    actions(away, PolicyAgent(home.unwrapped.problem, abroad))
    np.testing.assert_allclose(abroad.seen, at_home.seen)
    PolicyAgent(home.unwrapped.problem, unplayed).recommend()
    np.testing.assert_array_equal(unplayed.seen, at_home.seen[:1])


def test_a_function_can_ask_for_the_history():
    def policy(obs):
        return obs[1:3] + 0.25

    env = make()
    agent = PolicyAgent(env.unwrapped.problem, policy, observe_history=True)
    assert agent.recommend().tolist() == [0.25, 0.25]
    assert actions(env, agent)[:, 0].tolist() == [0.25, 0.5, 0.75]
    with pytest.raises(ValueError, match="state the problem's horizon"):
        PolicyAgent(Problem(Cube(2)), policy, observe_history=True).act()
