import gymnasium as gym
import numpy as np

from hdbandit_bench import check_agent
from hdbandit_bench.peers import GP
from hdbandit_gym import Problem
from hdbandit_gym.action_sets import Cube


def test_gp_keeps_the_contract():
    env = gym.make("HDBandit-FewVars-v0", d=2, horizon=6)
    check_agent(GP, env, strict=True, n_startup_trials=3)


def test_gp_starts_at_the_default_and_recommends_the_peak():
    agent, rng = GP(Problem(Cube(1, 0, 10), default=[1]), seed=0), np.random.default_rng(0)
    assert agent.act() == 1
    for _ in range(20):
        x = agent.act()
        agent.update(x, -((x[0] - 8) ** 2) + rng.normal())
    assert abs(agent.recommend()[0] - 8) < 1
