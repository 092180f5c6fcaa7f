import numba
import numpy as np
import pytest
from scipy import stats

from hdbandit_gym.kernels import Bound, kernel
from hdbandit_gym.kernels.arithmetic import add_scaled, dot, squared_distance
from hdbandit_gym.kernels.streams import Stream, Tag, generator


def test_the_stream_is_numpys_pcg64():
    stream = Stream.take_over(generator(3, Tag.NOISE))
    assert [stream.uniform() for _ in range(200)] == generator(3, Tag.NOISE).random(200).tolist()


def test_normals_are_normal_into_the_tails():
    draw = Bound(Stream.take_over(generator(0, Tag.NOISE)), "normal")
    draws = np.array([draw() for _ in range(1_000_000)])
    assert stats.kstest(draws, "norm").pvalue > 0.01
    for edge in (1, 3, 3.7, 4):
        beyond = int(np.sum(np.abs(draws) > edge))
        chance = 2 * stats.norm.sf(edge)
        assert stats.binomtest(beyond, len(draws), chance).pvalue > 0.005


def test_the_streams_of_one_seed_differ():
    firsts = {generator(0, tag).random() for tag in Tag} | {np.random.default_rng(0).random()}
    assert len(firsts) == len(Tag) + 1


@pytest.mark.parametrize("length", range(1, 14))
def test_vector_arithmetic_at_every_remainder(length):
    left, right = np.random.default_rng(length).normal(size=(2, length))
    assert dot(left, right) == pytest.approx(left @ right)
    assert squared_distance(left, right) == pytest.approx(np.sum((left - right) ** 2))
    expected = left + 3 * right
    add_scaled(left, 3.0, right)
    assert left.tolist() == expected.tolist()


def test_a_users_kernels_call_ours_and_may_print(capsys):
    @kernel
    def loud(x):
        print(dot(x, x))

    @numba.njit
    def caller(x):
        loud(x)
        return dot(x, x)

    assert caller(np.ones(5)) == dot(np.ones(5), np.ones(5)) == 5
    assert capsys.readouterr().out == "5.0\n"
