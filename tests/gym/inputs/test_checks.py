"""Numbers as people really pass them, and what may not be changed or built."""

import copy
import pickle
import sys
from decimal import Decimal
from fractions import Fraction

import numpy as np
import pytest
from helpers import NAMES, SYNTHETIC, make

from hdbandit_bench import catalog
from hdbandit_gym import Problem
from hdbandit_gym.action_sets import Ball, Cube, Ellipsoid, FiniteSet
from hdbandit_gym.inputs import checks

LARGEST = sys.float_info.max


class Tensor:
    """Like one of torch's that has a gradient."""

    def __init__(self, value, shape=()):
        self.item, self.shape = lambda: value, shape

    def __array__(self, dtype=None, copy=None):
        raise RuntimeError("detach it first")


@pytest.mark.parametrize("check", [checks.integer, checks.real, checks.reward])
@pytest.mark.parametrize("kind", [Decimal, Fraction, np.float32, np.array, np.ma.array, Tensor])
def test_a_number_may_come_in_any_wrapping(check, kind):
    assert check("n", kind(7)) == 7
    assert type(check("n", kind(7))) is (int if check is checks.integer else float)


@pytest.mark.parametrize("check", [checks.integer, checks.real, checks.reward, checks.array])
@pytest.mark.parametrize(
    "value",
    [
        np.ma.array(7.0, mask=True),
        np.ma.masked,
        np.ma.array([7], mask=[True]),
        [np.ma.array([7, 8], mask=[False, True])],
        Decimal("sNaN"),
        Decimal("Infinity"),
        Fraction(10**400),
        np.array("7"),
        np.array(7j),
        Tensor(7, (2,)),
        np.float64,
    ],
)
def test_what_is_no_number_is_refused_by_name(check, value):
    with pytest.raises(ValueError, match=r"^width must"):
        check("width", value)


def test_only_a_reward_may_be_a_truth_value_or_have_an_axis():
    for value in (True, np.array(True), np.ones((1, 1)), Tensor(1.0, (1,))):
        assert checks.reward("reward", value) == 1
        for check in checks.real, checks.integer:
            with pytest.raises(ValueError, match="setting"):
                check("setting", value)


def test_wrapped_numbers_build_the_same_problem():
    wrapped = Cube(np.array(2), np.array(-1), [Decimal("0.5"), Fraction(3, 2)])
    assert Problem(wrapped, adversarial=np.array(True), noise_std=Decimal("0.1")) in {
        Problem(Cube(2, -1, [0.5, 1.5]), adversarial=True, noise_std=0.1)
    }


@pytest.mark.parametrize("name", SYNTHETIC)
def test_an_environment_keeps_no_number_in_its_wrapping(name):
    defaults = catalog.env_arguments(f"HDBandit-{name}-v0")
    numbers = {key: at for key, at in defaults.items() if type(at) in (int, float)}
    if "condition_number" in defaults:
        numbers["condition_number"] = 2.5
    wrapped = {key: Decimal(str(at)) for key, at in numbers.items()}
    build = catalog.env_class(f"HDBandit-{name}-v0")
    assert b"Decimal" not in pickle.dumps(build(**wrapped))


@pytest.mark.parametrize(
    ("build", "message"),
    [
        (lambda: Cube(3, -LARGEST, LARGEST), r"low must lie within ±1e\+150, got -1.79"),
        (lambda: Cube(2, 0, [1, 1e200]), "high must lie within"),
        (lambda: Cube(2, 0, [1, 5e-324]), "low must be below high, by 1e-150"),
        (lambda: Ball(3, LARGEST), "radius"),
        (lambda: Ball(3, 1e-200), "radius"),
        (lambda: FiniteSet([[LARGEST], [LARGEST]]), "points must lie within"),
        (lambda: Ellipsoid(np.eye(2), [LARGEST, 0]), "must lie within"),
        (lambda: Ellipsoid(1e-305 * np.eye(2)), "at least 1e-150 wide"),
    ],
)
def test_a_set_whose_lengths_overflow_or_vanish_is_refused(build, message):
    with pytest.raises(ValueError, match=message):
        build()


def writable(thing, path):
    """The path of every array within that can be written to."""
    if isinstance(thing, np.ndarray):
        return [path] * thing.flags.writeable
    if isinstance(thing, tuple):
        parts = zip(getattr(thing, "_fields", range(len(thing))), thing, strict=True)
    else:
        parts = vars(thing).items() if type(thing).__module__.startswith("hdbandit") else ()
    shown = [(name, part) for name, part in parts if name != "scratch" and str(name)[0] != "_"]
    return [found for name, part in shown for found in writable(part, f"{path}.{name}")]


@pytest.mark.parametrize("name", NAMES)
def test_instances_and_problems_are_read_only_and_so_are_their_copies(name):
    env = make(name).unwrapped
    both = env.instance, env.problem
    for instance, problem in both, copy.deepcopy(both), pickle.loads(pickle.dumps(both, 4)):
        assert writable(instance, "instance") + writable(problem, "problem") == []
        for thing, attribute in (instance, "optimal_value"), (problem.action_set, "high"):
            with pytest.raises(AttributeError):
                setattr(thing, attribute, 2)


def test_the_callers_arrays_stay_the_callers():
    theta, high = np.ones(2), np.ones(2)
    instance, cube = make("LinearSphere", theta=theta).unwrapped.instance, Cube(2, 0, high)
    theta[0] = high[0] = 5
    assert instance.theta[0] == cube.high[0] == 1


def test_a_module_that_exits_as_it_loads_is_named(tmp_path, monkeypatch):
    (tmp_path / "quitter.py").write_text("raise SystemExit(0)")
    monkeypatch.chdir(tmp_path)
    with pytest.raises(ValueError, match=r"'quitter:f': it calls exit\(0\)"):
        checks.imported("function", "quitter:f")


def test_an_import_leaves_the_order_of_the_search_path_alone(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(tmp_path)
    before = sys.path.copy()
    assert checks.imported("function", "math:sqrt")(4) == 2
    assert sys.path == before
