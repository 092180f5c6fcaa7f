import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from scipy import stats

from hdbandit_gym.action_sets import (
    Ball,
    Cube,
    Ellipsoid,
    EllipsoidUnion,
    FiniteSet,
    LpSphere,
    Sphere,
)

MATRIX, CENTER = np.array([[2, 0.5, 0], [0.5, 1, 0], [0, 0, 0.1]]), np.array([1.0, -2.0, 0.0])
POINTS = np.random.default_rng(0).normal(size=(7, 3))
# Each set, with a function that is 0 on it and only there.
SETS = {
    "cube": (Cube(3, [0, -1, 5], 6), lambda x: max(0, *([0, -1, 5] - x), *(x - 6))),
    "ball": (Ball(3, 1.5), lambda x: max(0, np.linalg.norm(x) - 1.5)),
    "sphere": (Sphere(3), lambda x: x @ x - 1),
    "ellipsoid": (
        Ellipsoid(MATRIX, CENTER),
        lambda x: (x - CENTER) @ np.linalg.solve(MATRIX, x - CENTER) - 1,
    ),
    "union": (
        EllipsoidUnion([MATRIX, np.eye(3)]),
        lambda x: min(x @ np.linalg.solve(MATRIX, x), x @ x) - 1,
    ),
    "lp": (LpSphere(3, 4), lambda x: np.sum(x**4) - 1),
    "finite": (FiniteSet(POINTS), lambda x: np.linalg.norm(POINTS - x, axis=1).min()),
}
every_set = pytest.mark.parametrize(("actions", "residual"), SETS.values(), ids=SETS)


@every_set
@given(x=arrays(float, 3, elements=st.floats(-1e300, 1e300)))
def test_projection_lands_in_the_set_and_stays(actions, residual, x):
    point = actions.project(x)
    assert residual(point) == pytest.approx(0, abs=1e-12)
    assert actions.project(point) == pytest.approx(point, abs=1e-12)
    assert actions.contains(point.astype(np.float32))
    assert not actions.contains(point + 10)


@every_set
@given(theta=arrays(float, 3, elements=st.floats(-10, 10)))
def test_no_sample_beats_the_argmax(actions, residual, theta):
    rng, best = np.random.default_rng(0), actions.argmax(theta)
    rivals = [actions.sample(rng) for _ in range(20)]
    rivals += [actions.project(best + 1e-3 * rng.normal(size=3)) for _ in range(20)]
    assert residual(best) == pytest.approx(0, abs=1e-12)
    assert np.max(rivals @ theta) <= best @ theta + 1e-10


def test_samples_are_uniform():
    rng, ball, cube = np.random.default_rng(0), Ball(3, 2.0), Cube(2, [0, 10], [1, 14])
    in_ball, in_cube = (np.array([each.sample(rng) for _ in range(3000)]) for each in (ball, cube))
    radii = np.linalg.norm(in_ball, axis=1)
    for uniform in ((radii / 2) ** 3, (in_ball[:, 0] / radii + 1) / 2, (in_cube[:, 1] - 10) / 4):
        assert stats.kstest(uniform, "uniform").pvalue > 0.01


def test_the_center_of_a_surface_projects_along_no_axis():
    assert np.abs(Sphere(5).project(np.zeros(5))).max() < 0.9
