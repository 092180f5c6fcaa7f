"""Users' environments: behind wrappers, with generators of their own, and registered by them."""

from pathlib import Path

import gymnasium as gym
import numpy as np
import pytest
from commands import hdbandit
from gymnasium.wrappers import ClipAction, RescaleAction, StickyAction, TransformAction

from hdbandit_agents import Default, Uniform
from hdbandit_bench import compare, load, rollout
from hdbandit_gym import Problem
from hdbandit_gym.action_sets import Cube

MEASURES = ["cumulative_regret", "simple_regret"]


def rescaled(env):
    return RescaleAction(env, np.float32(-1), np.float32(1))


def finals(env, agent, **options):
    return compare(env, [agent], horizon=10, seeds=1, **options)[MEASURES].iloc[-1].tolist()


@pytest.mark.parametrize(
    "wrap", [rescaled, ClipAction, lambda env: ClipAction(rescaled(RescaleAction(env, 0, 9)))]
)
@pytest.mark.parametrize("agent", ["center", "default", "uniform"])
def test_rescaled_actions_are_played_in_the_outer_box(played, wrap, agent):
    def make(**arguments):
        return wrap(gym.make("HDBandit-BBOB-v0", **arguments))

    assert finals(make, agent) == pytest.approx(finals("HDBandit-BBOB-v0", agent), rel=1e-4)


@pytest.mark.parametrize("name", ["FewVars", "LowRank"])
def test_simple_regret_is_that_of_what_a_wrapper_plays(played, name):
    def make(**arguments):
        env = gym.make(f"HDBandit-{name}-v0", d=3, **arguments)
        return TransformAction(env, lambda x: np.append(x, 0.1) ** 2, gym.spaces.Box(0, 1, (2,)))

    instance = gym.make(f"HDBandit-{name}-v0", d=3).unwrapped.instance
    loss = instance.optimal_value - instance.mean_reward([0.25, 0.25, 0.01])
    assert finals(make, "center") == pytest.approx([10 * loss, loss])


def test_a_time_limit_does_not_shorten_a_run(played):
    def make(**arguments):
        return gym.make("HDBandit-FewVars-v0", max_episode_steps=3, **arguments)

    assert finals(make, "center") == pytest.approx(finals("HDBandit-FewVars-v0", "center"))


def test_a_rollout_measures_through_a_wrapper():
    env = rescaled(gym.make("HDBandit-FewVars-v0", horizon=10))
    trace = rollout(env, Default(Problem(Cube(20, -1, 1), default=[-0.5] * 20)))
    assert trace.diagnostics["simple_regret"][-1] == pytest.approx(trace.cumulative_regret[-1] / 10)


@pytest.mark.parametrize("source", ["np_random", "instance_seed", "global"])
def test_an_agent_cannot_guess_an_envs_coins_from_the_seed(played, source):
    def coins(seed):
        generator = np.random.RandomState if source == "global" else np.random.default_rng
        return iter(generator(seed).random(400).round())

    class Coins(gym.Env):
        action_space, observation_space = gym.spaces.Box(0, 1), gym.spaces.Discrete(1)

        def __init__(self, instance_seed):
            self.instance_seed = instance_seed

        def reset(self, *, seed=None, options=None):
            super().reset(seed=seed)
            self.np_random = np.random.RandomState(seed)  # as in Gym's days
            self.coins = coins(self.instance_seed if source == "instance_seed" else seed)
            return 0, {}

        def step(self, action):
            return 0, 0.0, False, False, {"regret": abs(action[0] - next(self.coins))}

    class Guess:
        def __init__(self, problem, seed):
            self.coins = coins(seed)

        def act(self, obs):
            return [next(self.coins)]

        def update(self, action, reward, obs):
            pass

    results = compare(Coins, [Guess, "uniform"], horizon=400, seeds=3).query("round == 400")
    assert results["cumulative_regret"].between(160, 240).all()


CART = """
import gymnasium as gym, numpy as np
class Cart(gym.Env):
    action_space = observation_space = gym.spaces.Box(-1, 1)
    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        return np.zeros(1, np.float32), {}
    def step(self, action):
        return np.zeros(1, np.float32), 7.0, True, False, {}
"""


@pytest.mark.slow
def test_a_task_that_a_module_registers_reaches_the_workers_and_counts_as_code(project):
    Path("cart.py").write_text(CART)
    Path("lab.py").write_text("import gymnasium as gym\ngym.register('Cart-v0', 'cart:Cart')")
    command = "--import lab compare HDBandit-Controller-v0 --env-arg task=Cart-v0 --agent default"
    for reward in (7, 8):
        Path("cart.py").write_text(CART.replace("7.0", f"{reward}.0"))
        done = hdbandit(*command.split(), "--horizon=1", "--seeds=1")
        assert (done.returncode, "Overriding" in done.stderr) == (0, False), done.stderr
        assert load("results")["cumulative_reward"].tolist() == [reward]


def test_measuring_does_not_disturb_a_wrapper_that_draws_at_random():
    def regret(**options):
        env = StickyAction(gym.make("HDBandit-FewVars-v0", horizon=200), 0.5)
        agent = Uniform(env.unwrapped.problem, seed=0)
        return rollout(env, agent, **options).cumulative_regret[-1]

    assert regret() == regret(diagnostics=[])


def test_a_wrapper_that_changes_rewards_hides_their_range():
    def scaled(**arguments):
        env = gym.make("HDBandit-FewVars-v0", noise="bernoulli", **arguments)
        return gym.wrappers.TransformReward(env, lambda reward: 100 * reward)

    results = compare(scaled, ["uniform"], horizon=20, seeds=1, jobs=1)
    assert results["cumulative_reward"].iloc[-1] >= 100
