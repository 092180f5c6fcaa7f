import dataclasses

import pytest
from helpers import problem_of

from hdbandit_agents import Auto, Center, Default, LinTS, Uniform
from hdbandit_gym import Problem
from hdbandit_gym.action_sets import Cube


def test_default_plays_the_default_or_else_the_center():
    problem = Problem(Cube(2, 0, 4), default=[1, 3])
    assert Default(problem).act().tolist() == [1, 3]
    assert Default(dataclasses.replace(problem, default=None)).act().tolist() == [2, 2]
    assert len({problem, Problem(Cube(2, 0, 4), default=(1.0, 3.0))}) == 1


@pytest.mark.parametrize(
    ("default", "message"),
    [([1, 5], "5.0 in coordinate 1"), ([1], "shape"), ([1, float("nan")], "finite")],
)
def test_a_default_outside_the_set_is_named(default, message):
    with pytest.raises(ValueError, match=f"default must .*{message}"):
        Problem(Cube(2, 0, 4), default=default)


@pytest.mark.parametrize("name", ["LinearSphere", "Contextual"])
@pytest.mark.parametrize("kind", [Auto, LinTS, Uniform, Center, Default])
def test_what_a_class_builds_is_an_instance_of_it_and_shows_its_delegate(kind, name):
    class Heir(kind):
        pass

    for each in (kind, Heir):
        agent = each(problem_of(name), seed=0)
        assert type(agent) is each
        agent.rounds = 7
        assert agent.delegate.rounds == agent.rounds == 7
        assert not hasattr(agent, "no_such_name")
