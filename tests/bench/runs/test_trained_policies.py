"""A trained policy's place on the leaderboard is the one that it has earned."""

import gymnasium as gym
import numpy as np
import pytest
from helpers import instance_of, make

from hdbandit_agents import CannotPlay, PolicyAgent
from hdbandit_bench import compare, rollout

pytestmark = pytest.mark.usefixtures("project", "played")
TABLE = "HDBandit-Classification-v0"


def entry(policy):
    return {"name": PolicyAgent, "label": "Mine", "args": {"policy": policy}}


def lookup(split):
    rows = instance_of("Classification", dataset="wine", split=split)
    known = dict(zip(map(bytes, rows.features), rows.labels.tolist(), strict=True))
    return lambda obs: known.get(bytes(obs), 0)


def test_a_lookup_table_is_refused_until_the_split_is_named_and_then_gains_nothing():
    with pytest.raises(ValueError, match="compare with split='test'"):
        compare(TABLE, [entry(lookup("all")), "default"], env_args={"dataset": "wine"}, seeds=1)
    arguments = {"dataset": "wine", "split": "test"}
    results = compare(TABLE, [entry(lookup("train"))], env_args=arguments, seeds=1)
    unseen = instance_of("Classification", **arguments).labels
    assert results["cumulative_regret"].iloc[-1] == np.count_nonzero(unseen) > 30


def test_a_policy_that_a_function_builds_is_refused_too():
    def build(problem):
        return PolicyAgent(problem, lambda obs: 0)

    with pytest.raises(RuntimeError, match="split='test'"):
        compare(TABLE, [build], env_args={"dataset": "wine"}, seeds=1)


@pytest.mark.parametrize("name", ["LinearFinite", "LinearEllipsoid", "LinearLCH"])
def test_a_set_that_changes_with_the_seed_is_refused_with_the_remedy(name):
    env, agents = f"HDBandit-{name}-v0", [entry(lambda obs: np.ones(5))]
    with pytest.raises(ValueError, match="give the environment action_set_seed"):
        compare(env, agents, horizon=2, seeds=2)
    assert len(compare(env, agents, env_args={"action_set_seed": 0}, horizon=2, seeds=2)) == 4


class Model:
    def __init__(self, env, action):
        self.observation_space, self.action_space = env.observation_space, env.action_space
        self.action = action

    def predict(self, obs):
        return self.action


def rescaled(env, low=-1):
    return gym.wrappers.RescaleAction(env, np.float32(low), np.float32(1))


def test_a_models_action_space_says_whether_it_was_rescaled():
    env = make("FewVars", d=2, horizon=2)
    problem, model = env.unwrapped.problem, Model(rescaled(env), np.array([0.0, 0.5]))
    for policy in (model, model.predict):
        assert PolicyAgent(problem, policy).act().tolist() == [0.5, 0.75]
    assert PolicyAgent(problem, Model(env, model.action)).act().tolist() == [0, 0.5]
    with pytest.raises(ValueError, match="play it without RescaleAction"):
        rollout(rescaled(env), PolicyAgent(problem, model))
    with pytest.raises(ValueError, match="rescaled=False conflicts"):
        PolicyAgent(problem, model, rescaled=False)
    with pytest.raises(CannotPlay, match="was trained to act in"):
        PolicyAgent(problem, Model(rescaled(env, low=-3), model.action))


@pytest.mark.parametrize(
    "wrapper",
    [
        gym.wrappers.NormalizeObservation,
        lambda env: gym.wrappers.RescaleObservation(env, -1.0, 1.0),
        lambda env: gym.wrappers.FrameStackObservation(env, 2),
    ],
)
@pytest.mark.parametrize(("name", "action"), [("Classification", 0), ("FewVars", np.zeros(20))])
@pytest.mark.filterwarnings("ignore:.*precision lowered")
def test_a_model_plays_only_behind_the_wrapper_that_changed_its_observations(name, action, wrapper):
    env = make(name, horizon=2)
    agent = PolicyAgent(env.unwrapped.problem, Model(wrapper(env), action))
    with pytest.raises(ValueError, match="a wrapper that changes observations"):
        rollout(env, agent)
    assert rollout(wrapper(env), agent).rounds[-1] == 2


def test_a_loop_by_hand_on_raw_contexts_is_refused_too():
    env = make("Wheel")
    agent = PolicyAgent(env.unwrapped.problem, Model(gym.wrappers.NormalizeObservation(env), 0))
    with pytest.raises(ValueError, match="a wrapper that changes observations"):
        agent.act(env.reset(seed=0)[0])


def test_flat_observations_and_other_features_are_no_obstacle():
    home = gym.wrappers.FlattenObservation(make("Contextual", d=3))
    away = make("Contextual", d=3, features="uniform", horizon=2)
    assert rollout(away, PolicyAgent(away.unwrapped.problem, Model(home, 1))).rounds[-1] == 2
