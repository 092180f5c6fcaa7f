"""From the history to a fitted model: its units, its coordinates and its inducing points."""

import math
from typing import NamedTuple

import numpy as np

from hdbandit_agents.auto.search.constants import FIRST_STEP, Constants
from hdbandit_agents.auto.search.history import winners
from hdbandit_agents.auto.search.layout import Layout
from hdbandit_agents.auto.search.scores import Warp, rounded
from hdbandit_agents.models.concave import evidence
from hdbandit_agents.models.concave.basis import Basis, Frame, Rows
from hdbandit_agents.models.concave.posterior import Posterior
from hdbandit_agents.models.surrogate import magnified, spread_out
from hdbandit_gym.support.arrays import Floats, Ints

MOST_MODELED = 160
"""The model covers so many coordinates at a time."""
INDUCING_POINTS = 64
MOST_LEVEL_STEPS = 16

_ROWS_FOR_A_FIT = 1_000
_ROWS_FOR_A_LEVEL_STEP = 8
_FIT_STEPS = 6  # Each fit goes on from the last, so it needs few.
_CHOICE_DISTANCE = 0.15  # between two choices of a category, in each of their coordinates
_CHOICE_FREEDOM = 4.0  # Another choice may well be better, however much it differs.
_BOLDEST = 3.0
_FEWEST_FLUKES = 3  # Fewer failures count as the settings' fault.
_FLUKE_EVIDENCE = 3.0  # So do more, if the settings explain them by this much log likelihood.


class Chart(NamedTuple):
    """The map from points to the model's offsets, in which every first step is `FIRST_STEP`.

    Attributes
    ----------
    origin : ndarray
        The point at which the prior has its peak.
    units : ndarray
        What an offset of 1 is, in each coordinate of a point.
    freedom : ndarray
        `Frame.freedom` for each coordinate.
    """

    origin: Floats
    units: Floats
    freedom: Floats

    @classmethod
    def of(cls, layout: Layout, origin: Floats, width: float) -> "Chart":
        """Return the chart of a layout.

        Parameters
        ----------
        layout : Layout
            It gives the steps.
        origin : ndarray
            Where the search begins.
        width : float
            Multiplies the steps.
        """
        choices = len(origin) - layout.numbers.d
        units = np.append(width * layout.steps / FIRST_STEP, [1 / _CHOICE_DISTANCE] * choices)
        freedom = np.append(np.ones(layout.numbers.d), [_CHOICE_FREEDOM] * choices)
        return cls(origin, units, freedom)


class Fit:
    """The model, fitted to some records of the history.

    Parameters
    ----------
    records : ndarray
        Those records.
    chart : Chart
        The map to offsets.
    center : ndarray
        The best point known. The model is most exact around it.
    constants : Constants
        The tuned constants.
    earlier : Fit, optional
        The last fit in the same chart, to go on from.
    more_rows : int, default 0
        How many more rows `learn` will be given.

    Attributes
    ----------
    chart : Chart
        As given.
    warp : Warp
        The map to scores.
    boldness : float
        Multiplies the prior's distance to the peak, and the reach of a draw.
    modeled : ndarray of int
        The coordinates that the model covers.
    inducing : ndarray of shape (m, size)
        The inducing points, as whole points.
    parameters : ndarray
        The hyperparameters.
    posterior : Posterior
        It has learnt all the records.
    """

    def __init__(
        self,
        records: np.ndarray,
        chart: Chart,
        center: Floats,
        constants: Constants,
        earlier: "Fit | None" = None,
        more_rows: int = 0,
    ) -> None:
        self.chart = chart
        self._prior = constants.prior
        self._rows_in_all = len(records) + more_rows
        self._rows_seen = len(records)
        telling = records[winners(records["ticket"], INDUCING_POINTS)]
        self.warp = Warp(telling["reward"], telling["violation"], constants.warp)
        self.modeled, start = self._coordinates(records, earlier)
        self._center = self.offsets(center)
        self._shares = evidence.shares_of(start)

        places = winners(records["ticket"], _ROWS_FOR_A_FIT)
        sampled = records[places]
        sample = self._rows(sampled, places)
        self.inducing = self._inducing(sampled["point"], center)
        self.boldness = _boldness(earlier, constants) if earlier else 1.0
        frame = Frame(
            inducing=self.offsets(self.inducing),
            freedom=self.boldness * chart.freedom[self.modeled],
            level_steps=min(MOST_LEVEL_STEPS, 2 + len(places) // _ROWS_FOR_A_LEVEL_STEP),
        )

        self._ignores_failures = self._are_flukes(sample.offsets, self._failed(sampled), frame)
        steps = _FIT_STEPS
        if earlier is None:  # A first fit to many rows has all the way to go.
            steps = round(_FIT_STEPS * max(math.log(len(places) / 4), 1))
        sample = self._counted(sample, sampled)
        self.parameters = evidence.fit(start, sample, frame, self._prior, steps, constants.leaps)
        rows = self._counted(self._rows(records, np.arange(len(records))), records)
        self.posterior = Posterior(evidence.basis_of(self.parameters, frame), rows)

    def offsets(self, points: Floats) -> Floats:
        """Return points as the model takes them.

        Parameters
        ----------
        points : ndarray of shape (size,) or (n, size)
            One point, or several.
        """
        moves = points[..., self.modeled] - self.chart.origin[self.modeled]
        return rounded(np.ascontiguousarray(moves) / self.chart.units[self.modeled])

    def learn(self, records: np.ndarray, outlier: float) -> tuple[Floats, Floats]:
        """Learn from later records, and write their tickets and noise factors.

        Parameters
        ----------
        records : ndarray
            A view of the history.
        outlier : float
            As in `Constants`.

        Returns
        -------
        predicted, surprises : ndarray of shape (n,)
            The score that was predicted for each, and its error in standard deviations.
        """
        rows = self._rows(records, self._rows_seen + np.arange(len(records)))
        self._rows_seen += len(records)
        predicted, variances = self.posterior.predict(rows.offsets)
        noise, misfit = self.posterior.basis.noise_variances(rows)
        surprises = (rows.scores - predicted) / np.sqrt(variances + noise + misfit)
        records["ticket"] *= 1 + noise / variances
        # These are Huber's weights: an outlier's pull is bounded, but a cliff is still learnt.
        # A good surprise counts in full, as it may be another peak or a rare sale.
        factors = np.maximum(-surprises / outlier, 1)
        records["noise_factor"] = np.where(self.warp.fails(records["reward"]), 1, rounded(factors))
        rows = rows._replace(noise_factors=records["noise_factor"])
        self.posterior.learn(self._counted(rows, records))
        return predicted, surprises

    def _rows(self, records: np.ndarray, places: Ints) -> Rows:
        offsets = self.offsets(records["point"])
        return Rows(
            offsets=offsets,
            scores=self.warp.scores(records["reward"], records["violation"]),
            times=places / self._rows_in_all,
            noise_factors=records["noise_factor"].copy(),
            remoteness=np.sqrt((offsets - self._center) ** 2 @ self._shares) / FIRST_STEP,
        )

    def _counted(self, rows: Rows, records: np.ndarray) -> Rows:
        """Leave out the failures, if they are flukes."""
        if not self._ignores_failures:
            return rows
        is_counted = ~self._failed(records)
        return Rows(*(field[is_counted] for field in rows))

    def _failed(self, records: np.ndarray) -> np.ndarray:
        """Return which rows failed for no stated reason. A violation is never a fluke."""
        return np.asarray(self.warp.fails(records["reward"]) & (records["violation"] == 0))

    def _are_flukes(self, offsets: Floats, failed: np.ndarray, frame: Frame) -> bool:
        """Whether failures strike anywhere alike: the same model, fitted to them, explains none."""
        if not _FEWEST_FLUKES <= failed.sum() <= len(failed) / 2:
            return False
        scores = (failed.mean() - failed) / failed.std()
        zeros = np.zeros(len(failed))
        rows = Rows(offsets, scores, times=zeros, noise_factors=zeros + 1, remoteness=zeros)
        start = self._prior.mode(len(self.modeled))
        fitted = evidence.fit(start, rows, frame, self._prior, 2 * _FIT_STEPS, leaps=1)
        basis = evidence.basis_of(fitted, frame)
        no_knobs = Basis(0 * basis.shares, basis.scales._replace(noise=1.0), frame)
        by_chance = evidence.Likelihood(no_knobs, rows).cost
        explained = by_chance - evidence.cost(fitted, rows, frame, self._prior)
        # A rare failure surprises a Gaussian far more than it would a coin with that rate.
        rate = float(failed.mean())
        overstatement = max((1 - rate) / (2 * rate) / -math.log(rate), 1)
        return explained / overstatement < _FLUKE_EVIDENCE

    def _coordinates(self, records: np.ndarray, earlier: "Fit | None") -> tuple[Ints, Floats]:
        """Choose the coordinates to model, and return them with the parameters to start from.

        Among very many, the more relevant half of the last choice stays. The others make way for
        those whose changes from row to row go most with the changes of what is still unexplained.
        """
        size = len(self.chart.origin)
        if earlier is None:
            start = self._prior.mode(min(size, MOST_MODELED))
        else:
            start = evidence.rescaled(earlier.parameters, earlier.warp.unit / self.warp.unit)
        if size <= MOST_MODELED:
            return np.arange(size), start

        unexplained = self.warp.scores(records["reward"], records["violation"])
        modeled = np.zeros(MOST_MODELED, int)
        vacant = np.arange(MOST_MODELED)
        kept = modeled[:0]
        if earlier is not None:
            means = earlier.posterior.means(earlier.offsets(records["point"]))
            unexplained -= means * (earlier.warp.unit / self.warp.unit)
            modeled = earlier.modeled.copy()
            vacant = np.argsort(earlier.posterior.basis.shares)[: MOST_MODELED // 2]
            kept = np.delete(modeled, vacant)
        promise = evidence.promise(records["point"], unexplained)
        promise[kept] = -1
        modeled[vacant] = np.argsort(-promise)[: len(vacant)]
        start[vacant] = 0
        return modeled, start

    def _inducing(self, points: Floats, center: Floats) -> Floats:
        """Pick points that cover the sample, most densely around the center."""
        points = np.vstack([center, points])
        moves = (self.offsets(points) - self._center) * np.sqrt(self._shares)
        picks, _ = spread_out(magnified(moves), INDUCING_POINTS)
        return points[picks]


def _boldness(earlier: Fit, constants: Constants) -> float:
    """Steps grow where they would cost far less than the noise, as they then teach too little."""
    scales = earlier.posterior.basis.scales
    cost = scales.curvature * FIRST_STEP**2
    return min(max(math.sqrt(constants.step_cost * scales.noise / cost), 1), _BOLDEST)
