"""Keep the model up with the rows, and know where its peak is."""

import math
from typing import NamedTuple

import numpy as np

from hdbandit_agents.auto.search.constants import FIRST_STEP, Constants
from hdbandit_agents.auto.search.fitting import Chart, Fit
from hdbandit_agents.auto.search.history import History
from hdbandit_agents.auto.search.layout import Layout
from hdbandit_agents.auto.search.one_thread import one_thread
from hdbandit_agents.auto.search.statistics import ERROR_CODE, Moments, standard_score
from hdbandit_agents.models.concave.surface import Surface
from hdbandit_gym.support.arrays import Floats

_FIRST_FIT = 7  # rows: the start, and three pairs
_REFIT_GROWTH = 0.25  # The hyperparameters are fitted again when the rows have grown by this share.
_ROWS_FOR_A_PAIR = 50  # The model learns in batches: one more pair for each so many rows,
_MOST_PAIRS = 16  # up to this many.
_FAR = 0.19  # A row is far if it has moved some knob by more than this,
_FAR_MOVES = 6  # and by so many times the usual move of that knob.
_MOVE_MEMORY = 20  # rows
_LARGEST_CHARGE = 100  # gains, for one far row. More could only be an accident.

# A change of the system shows as a run of surprises on one side. This is Page's CUSUM test.
_LARGEST_SURPRISE = 3.0
_USUAL_SURPRISE = 1.5
_CHANGE = 8.0
_LEAST_CHANGE = 0.25  # of the gain
_BATCHES_TO_SETTLE = 4  # In a new place, surprises are no sign of a change.


class Forecast(NamedTuple):
    """What the model says of a setting, against the default.

    Attributes
    ----------
    gain : float
        How much more it pays, in the rewards' units.
    lead : float
        The same in standard errors. It is 0 if the rewards have fallen short of the model's
        predictions by more than the gain, as they do where there are rare outages.
    """

    gain: float = 0.0
    lead: float = 0.0


class Belief:
    """The model of the rows from some round on.

    Parameters
    ----------
    layout : Layout
        The settings that there are.
    history : History
        Someone else adds the rows, and calls `catch_up` after each.
    constants : Constants
        The tuned constants.
    origin : ndarray
        The point to begin from.
    first_row : int
        The number of the first row that counts.
    width : float
        Multiplies the layout's steps.

    Attributes
    ----------
    layout, history, constants, first_row, width
        As given.
    chart : Chart
        The map to the model's offsets.
    fit : Fit or None
        The model, once there are enough rows and they differ.
    center : ndarray
        The peak of its mean.
    top, top_reward : float
        The mean score there, and the reward that it stands for.
    noise : float
        The standard deviation of a reward.
    gain : float
        What the center pays over the origin, plus the head start, or the noise if that is more.
    head_start : float
        What the search had gained before it began again from this origin.
    age : int
        How many rows it has been given.
    far_losses : float
        What the far rows have lost against the center.
    has_changed : bool
        Whether the rewards have left the predictions for good.
    """

    def __init__(
        self,
        layout: Layout,
        history: History,
        constants: Constants,
        origin: Floats,
        first_row: int,
        width: float,
    ) -> None:
        self.layout = layout
        self.constants = constants
        self.first_row = first_row
        self.width = width
        self.chart = Chart.of(layout, origin, width)
        self.fit: Fit | None = None
        self.center = origin
        self.top = self.top_reward = 0.0
        self.noise = 0.0
        self.gain = self.head_start = 0.0
        self.age = len(history.since(first_row))
        self.far_losses = 0.0
        self.has_changed = False
        self.history = history
        self._next_fit = _FIRST_FIT  # These three are ages.
        self._next_batch = _FIRST_FIT
        self._learnt = 0
        self._errors = Moments()  # rewards near the center, less their predictions
        self._batches_in_place = 0  # since the center last jumped
        self._usual_moves = np.full(len(origin), FIRST_STEP)  # from the center, as offsets
        self._runs = np.zeros(2)  # of surprises upward, and downward

    @property
    def records(self) -> np.ndarray:
        """A view of the history's records that count."""
        return self.history.since(self.first_row)

    def catch_up(self) -> bool:
        """Count a new row, and return whether the model has learnt a batch."""
        self.age += 1
        if self.age < self._next_batch:
            return False
        self._next_batch = self.age + 2 * min(1 + self.age // _ROWS_FOR_A_PAIR, _MOST_PAIRS)
        self._learn_batch()
        return self.fit is not None

    def peak(self, surface: Surface, start: Floats) -> Floats:
        """Return the highest point of one of the model's functions, within reach of another.

        Parameters
        ----------
        surface : Surface
            The function.
        start : ndarray
            Where to look. Each category takes its best choice there, and then the numbers climb.
        """
        assert self.fit is not None
        point = start.copy()
        for category in self.layout.categories:
            options = np.tile(point, (category.stop - category.start, 1))
            options[:, category] = np.eye(len(options))
            values = surface.values(self.fit.offsets(options))
            if values.max() > values[point[category].argmax()]:
                point = options[values.argmax()]

        modeled = self.fit.modeled
        numbers = self.layout.numbers
        reach = self.fit.boldness * self.constants.reach * self.chart.units[: numbers.d]
        low = point.copy()
        high = point.copy()
        low[: numbers.d] = np.maximum(point[: numbers.d] - reach, numbers.low)
        high[: numbers.d] = np.minimum(point[: numbers.d] + reach, numbers.high)
        offsets, low, high = self.fit.offsets(np.array([point, low, high]))
        point[modeled] += (surface.climb(offsets, low, high) - offsets) * self.chart.units[modeled]
        return point

    def is_far(self, points: Floats) -> np.ndarray:
        """Return whether each point lies much farther from the center than the draws do.

        Parameters
        ----------
        points : ndarray of shape (size,) or (n, size)
            One point, or several.
        """
        moves = np.abs(points - self.center) / self.chart.units
        limits = np.maximum(_FAR_MOVES * self._usual_moves, _FAR)
        return np.asarray((moves > limits).any(axis=-1))

    @one_thread()
    def forecast(self, point: Floats, other: Floats) -> Forecast:
        """Return what the model says of one point against another.

        Parameters
        ----------
        point, other : ndarray
            The two points.
        """
        if self.fit is None:
            return Forecast()
        mean, other_mean, error = self.fit.posterior.compare(
            self.fit.offsets(point), self.fit.offsets(other)
        )
        gain = self.fit.warp.reward(mean) - self.fit.warp.reward(other_mean)
        is_borne_out = gain + min(self._errors.mean, 0) > 0
        return Forecast(gain, standard_score(mean - other_mean, error) if is_borne_out else 0.0)

    @one_thread()
    def best_played(self) -> np.void | None:
        """Return the record that worked and has the highest mean, if there is one."""
        worked = self.records[~np.isnan(self.records["reward"])]
        if self.fit is None or not len(worked):
            return None
        best: np.void = worked[self.fit.posterior.means(self.fit.offsets(worked["point"])).argmax()]
        return best

    @one_thread()
    def _learn_batch(self) -> None:
        if self.fit:
            batch = self.records[self._learnt - self.age :]
            predicted, surprises = self.fit.learn(batch, self.constants.outlier)
            self._judge(self.fit, batch, predicted, surprises)
        self._learnt = self.age
        if self.age >= self._next_fit and _differ(self.records):
            self._refit()
        if self.fit:
            self._move_center(self.fit)
        else:
            self.history.make_room()  # Otherwise that waits for a fit, which may never come.

    def _refit(self) -> None:
        self.history.make_room()
        records = self.records
        more_rows = math.ceil(_REFIT_GROWTH * len(records))
        self._next_fit = self.age + more_rows
        self.fit = Fit(records, self.chart, self.center, self.constants, self.fit, more_rows)

    def _move_center(self, fit: Fit) -> None:
        """Climb from the old center, and from the best inducing point: it may be another peak."""
        means = fit.posterior.means(fit.posterior.basis.frame.inducing)
        elsewhere = self.center.copy()
        elsewhere[fit.modeled] = fit.inducing[means.argmax(), fit.modeled]
        surface = fit.posterior.surface()
        ends = [self.layout.nearest(self.peak(surface, each)) for each in (self.center, elsewhere)]
        *heights, at_origin = fit.posterior.means(fit.offsets(np.array([*ends, self.chart.origin])))
        center = ends[int(np.argmax(heights))]
        self._batches_in_place = 0 if self.is_far(center) else self._batches_in_place + 1
        self.center = center
        self.top = max(heights)
        self.top_reward = fit.warp.reward(self.top)
        self.noise = fit.posterior.basis.scales.noise * fit.warp.unit
        self.gain = max(self.head_start + self.top_reward - fit.warp.reward(at_origin), self.noise)

    def _judge(self, fit: Fit, batch: np.ndarray, predicted: Floats, surprises: Floats) -> None:
        """Charge the far rows for their losses, and hold the others against their predictions."""
        is_far = self.is_far(batch["point"])
        for moves in np.abs(batch["point"][~is_far] - self.center) / self.chart.units:
            self._usual_moves += (moves - self._usual_moves) / _MOVE_MEMORY
        rewards = batch["reward"].tolist()
        for reward, far, score, surprise in zip(rewards, is_far, predicted, surprises, strict=True):
            if math.isnan(reward):
                self.far_losses += self.gain * far
            elif far:
                loss = self.top_reward - reward
                self.far_losses += min(max(loss, -self.gain), _LARGEST_CHARGE * self.gain)
            else:
                error = reward - fit.warp.reward(score)
                if abs(error) < ERROR_CODE * fit.warp.unit:
                    self._errors.add(error, weight=self.age**2)
                is_settled = self._batches_in_place >= _BATCHES_TO_SETTLE
                is_large = abs(error) > _LEAST_CHANGE * self.gain
                self._extend_runs(surprise if is_settled and is_large else 0.0)

    def _extend_runs(self, surprise: float) -> None:
        both_ways = np.clip([surprise, -surprise], -_LARGEST_SURPRISE, _LARGEST_SURPRISE)
        self._runs = np.maximum(self._runs + both_ways - _USUAL_SURPRISE, 0)
        self.has_changed = bool(self._runs.max() > _CHANGE)


def _differ(records: np.ndarray) -> bool:
    """Whether there is anything to explain: not all rewards tie, and not all rows fail alike."""
    outcomes = np.unique(records["reward"]), np.unique(records["violation"])
    return max(map(len, outcomes)) > 1
