"""Which instance an episode plays: every request is obeyed or refused."""

import numpy as np
import pytest
from helpers import NAMES, make, needle, problem_of

from hdbandit_gym import Problem
from hdbandit_gym.action_sets import Cube, FiniteSet
from hdbandit_gym.spaces import action_box


def first_reward(env, **asked):
    env.reset(seed=0, **asked)
    env.action_space.seed(0)
    return env.step(env.action_space.sample())[1]


@pytest.mark.parametrize("name", ["FewVars", "LowRank", "LinearFinite", "BBOB", "Contextual"])
def test_a_reset_plays_the_instance_that_it_asks_for_and_then_the_own_again(name):
    env, asked = make(name), make(name, instance_seed=7, action_set_seed=0)
    own = first_reward(env)
    assert first_reward(env, options={"instance_seed": 7}) == first_reward(asked) != own
    assert first_reward(env) == own


@pytest.mark.parametrize("name", NAMES)
def test_an_unknown_option_is_refused(name):
    env = make(name).unwrapped
    with pytest.raises(ValueError, match="did you mean 'instance_seed'"):
        env.reset(options={"instance": 7})
    with pytest.raises(ValueError, match="instance_seed must be an integer"):
        env.reset(options={"instance_seed": -1})
    assert env.episode is None


@pytest.mark.parametrize(
    ("name", "arguments"),
    [
        ("Wheel", {}),
        ("Classification", {}),
        ("Function", {}),
        ("Controller", {}),
        ("ModelTuning", {}),
        ("Contextual", {"preset": "ariu-hard"}),
        ("FewVars", {"reward": "hartmann6", "d": 6}),
        ("FewVars", {"reward": needle, "best": [0.3, 0.7], "d": 2}),
        ("LowRank", {"reward": needle, "best": [0.3, 0.7], "A": np.eye(2, 4)}),
        ("LowRank", {"reward": "branin", "A": np.eye(2, 4)}),
        ("LinearSphere", {"theta_norm": 0}),
    ],
)
def test_resampling_is_refused_where_nothing_can_be_drawn(name, arguments):
    with pytest.raises(ValueError, match="resample_instance=True conflicts"):
        make(name, resample_instance=True, **arguments)


@pytest.mark.parametrize("name", ["LinearFinite", "LinearEllipsoid", "LinearLCH"])
def test_action_set_seed_holds_the_set_while_the_instance_changes(name):
    held = problem_of(name, instance_seed=3, action_set_seed=0).action_set
    assert held == problem_of(name).action_set != problem_of(name, instance_seed=3).action_set


@pytest.mark.parametrize(
    ("actions", "kind"),
    [
        (Cube(2, -100, 101), np.float32),
        (Cube(2, 1e6, 1e6 + 1), np.float64),
        (FiniteSet([[1e6, 0], [1e6 + 0.01, 0]]), np.float64),
        (FiniteSet([[1e-60, 0], [2e-60, 1]]), np.float64),
        (Cube(1, 0, 1e60), np.float64),
    ],
)
def test_the_action_space_tells_the_points_of_the_set_apart(actions, kind):
    assert action_box(Problem(actions)).dtype == kind
