import math

import numpy as np
import pytest

from hdbandit_agents import theorem3_sizes
from hdbandit_bench.play.diagnostics import DIAGNOSTICS, Diagnostic
from hdbandit_bench.report.intervals import Estimate
from hdbandit_bench.reproduce import cab
from hdbandit_bench.reproduce.claims import Claim, bound_exponent, exponent
from hdbandit_bench.reproduce.measure import Lab, at_rounds
from hdbandit_bench.runs.runner import Runner


@pytest.mark.parametrize(
    ("measured", "control", "verdict"),
    [
        ((0.7, 0.6, 0.74), 1, "holds"),
        ((0.7, 0.6, 0.8), 1, "inconclusive"),
        ((0.81, 0.8, 0.82), 1, "fails at the sizes run"),
        ((0.1, 0.0, 0.2), 0.5, "inconclusive: it could not have failed"),
        ((math.nan,) * 3, 1, "inconclusive"),
    ],
)
def test_a_claim_holds_only_if_it_could_have_failed(measured, control, verdict):
    assert Claim("", "", "", Estimate(*measured), control, at_most=0.75).verdict == verdict
    mirrored = Estimate(-measured[0], -measured[2], -measured[1])
    assert Claim("", "", "", mirrored, -control, at_least=-0.75).verdict == verdict


def test_without_a_control_the_interval_alone_decides():
    assert Claim("", "", "", Estimate(0.1, 0.0, 0.2), at_most=0.75).holds


def test_an_exponent_allows_for_bends_and_needs_positive_regret():
    x = np.array([1, 10, 100, 1000])

    def fitted(means):
        return exponent(x, [np.full(5, mean) for mean in means])

    assert fitted(x**0.5) == pytest.approx([0.5] * 3)
    value, low, high = fitted(x**0.5 * [1, 2, 2, 1])
    assert low < 0.4 < value < 0.6 < high
    assert np.isnan(fitted([3, 2, 1, -1])).all()
    ends = [math.e**5, math.e**10]
    assert bound_exponent(ends, 0.75, 0.25) == pytest.approx(0.75 + 0.25 * math.log(2) / 5)


class Scripted:
    """In place of a `Lab`: regret that grows as a given power of the horizon."""

    def __init__(self, power):
        self.power = power

    def size(self, quick, full):
        return quick

    def doublings(self, env, agent, horizon, **_):
        return {horizon >> i: self.regrets(env, agent, horizon >> i) for i in range(9, -1, -1)}

    def regrets(self, env, agent, horizon, **_):
        return np.array([1.0, 2.0]) * horizon**self.power


def test_the_rates_that_theorem_1_allows():
    # Its powers are 2/3, 3/4, 3/4 and 4/5, for each preset.
    claims = cab.cab_rate(Scripted(0.82)).claims
    assert [claim.holds for claim in claims] == [False, False, False, True] * 2
    assert all(claim.holds for claim in cab.cab_rate(Scripted(2 / 3)).claims)


@pytest.mark.parametrize(("remark3", "power"), [(False, 1), (True, 0.5)])
def test_phase_1_of_theorem_3_is_sublinear_for_k_2_only_by_remark_3(remark3, power):
    small, large = (theorem3_sizes(20, 2, n, 0.1, 0.1, remark3=remark3) for n in (10**4, 10**8))
    assert large.rounds / small.rounds == pytest.approx((10**4 / 2) ** power)


def test_a_lab_stores_its_runs_with_their_own_diagnostics(tmp_path, played):
    twice = [Diagnostic("twice", "Twice the round", lambda at: 2 * at.round)]

    def play():
        with Runner(tmp_path, 1) as runner:
            return Lab(runner).play("FewVars", "center", 100, seeds=2, diagnostics=twice)

    runs = play()
    assert np.array_equal(at_rounds(runs, [10, 100], "twice"), [[20, 20], [200, 200]])
    assert "twice" not in DIAGNOSTICS
    assert play().rows.equals(runs.rows)
    assert len(played) == 2


def test_one_run_of_a_lab_gives_the_regret_at_each_doubling(tmp_path):
    with Runner(tmp_path, 1) as runner:
        lab = Lab(runner, full=True, first_seed=1000)
        curve = lab.doublings("FewVars", "center", 12_000, seeds=2)
        assert lab.size(1, full=2) == 2
        assert sorted(set(lab.play("FewVars", "center", 10, seeds=2).rows["seed"])) == [1000, 1001]
    assert list(curve) == pytest.approx([1500, 3000, 6000, 12_000], rel=0.06)
    for rounds, regrets in curve.items():
        assert regrets / rounds == pytest.approx(curve[12_000] / 12_000)
