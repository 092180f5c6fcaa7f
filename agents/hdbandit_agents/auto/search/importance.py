"""Which knobs matter: the search's model, fitted to one subset of the knobs after another.

The shares of the model that plays are only a start. Idle knobs wander along with the climb, and it
costs the search nothing to give them some of the credit.
"""

import math

import numpy as np

from hdbandit_agents.auto.search.fitting import MOST_LEVEL_STEPS, Chart
from hdbandit_agents.auto.search.history import winners
from hdbandit_agents.auto.search.layout import Layout
from hdbandit_agents.auto.search.one_thread import one_thread
from hdbandit_agents.auto.search.scores import Warp, rounded
from hdbandit_agents.models.concave import evidence
from hdbandit_agents.models.concave.basis import Frame, Rows
from hdbandit_agents.models.concave.posterior import Posterior
from hdbandit_agents.models.surrogate import spread_out
from hdbandit_gym.support.arrays import Floats, Ints

_FEWEST_ROWS = 8
_FIRST_ROWS = 16
_MOST_ROWS = 600
_MOST_KNOBS = 16
_LONGEST_START = 4  # The selection may begin with so many of the search's favorites.
_SHORTLIST = 40  # So many knobs are tried at a step with the hyperparameters so far,
_FITTED = 3  # and the best few with their own.
_INDUCING_POINTS = 32
_FIT_STEPS = 10
_WARP = 3.0  # spreads. It is milder than the search's, as the shares are those of the rewards.
_LEAST_SHARE = 0.05  # of the largest. An idle knob may mend a little of the model's own error.
_LEAST_NOISE = 0.06  # Without it, a model of exact rewards would mind only their last digits.
_DRIFT = 0.2  # Where the fit begins

# These are in log likelihood, beyond the price of picking a knob from all.
_EVIDENCE = 1.0  # What a knob must add in the end,
_PATIENCE = 2.0  # and what it may lack at first, since several knobs may show only together.


@one_thread()
def shares(records: np.ndarray, layout: Layout, prior: evidence.Prior, likeliest: Ints) -> Floats:
    """Return Sobol's total index of each knob that stands out, over the rows, scaled to a sum of 1.

    Parameters
    ----------
    records : ndarray
        Those of a `History`.
    layout : Layout
        The settings that there are.
    prior : Prior
        That of the model's hyperparameters.
    likeliest : ndarray of int
        Some coordinates, by their shares in the model that plays, largest first.

    Returns
    -------
    ndarray
        An entry for each coordinate. A category has its share in its first.
    """
    effects = np.zeros(len(layout.default))
    # The default differs from the later rows in every knob, so its replays point to none.
    records = records[~np.isnan(records["reward"]) & ~records["is_default"]]
    if len(records) < _FEWEST_ROWS or not np.ptp(records["reward"]):
        return effects
    model = _selected(_Table(records, layout, prior), likeliest)
    for knob in model.knobs:
        effects[knob] = model.total_effect(knob)
    effects[effects < _LEAST_SHARE * effects.max()] = 0
    return effects / (effects.sum() or 1)


class _Table:
    """The rows to explain. A knob is known by its first column."""

    def __init__(self, records: np.ndarray, layout: Layout, prior: evidence.Prior) -> None:
        # Once a search without noise has converged, its whole climb would pass for outliers.
        samples = records, records[:_FIRST_ROWS]
        warps = [Warp(sample["reward"], sample["violation"], _WARP) for sample in samples]
        warp = max(warps, key=lambda warp: warp.unit)
        places = np.flatnonzero(~warp.fails(records["reward"]))
        places = places[winners(records["ticket"][places], _MOST_ROWS)]
        chart = Chart.of(layout, layout.default, width=1.0)
        ones = np.ones(len(places))
        self.rows = Rows(
            offsets=rounded((records["point"][places] - chart.origin) / chart.units),
            scores=warp.scores(records["reward"][places], records["violation"][places]),
            times=places / len(records),
            noise_factors=ones,
            remoteness=ones,  # So the misfit is a floor under the noise.
        )
        self.prior = prior._replace(
            medians=prior.medians._replace(misfit=_LEAST_NOISE, drift=_DRIFT),
            log_stds=prior.log_stds._replace(misfit=0.01),
        )
        self.freedom = chart.freedom
        self.knob_of_column = np.arange(len(layout.default))
        for category in layout.categories:
            self.knob_of_column[category] = category.start
        self.n_knobs = len(np.unique(self.knob_of_column))


class _Model:
    """The model of some knobs alone. Its `surprise` is minus the log of its posterior chance."""

    def __init__(self, table: _Table, knobs: list[int], parent: "_Model | None" = None) -> None:
        self.table = table
        self.knobs = knobs
        is_used = np.isin(table.knob_of_column, knobs)
        self._columns = np.flatnonzero(is_used) if knobs else np.zeros(1, int)
        offsets = table.rows.offsets[:, self._columns] * bool(knobs)  # No knob is one constant.
        self._rows = table.rows._replace(offsets=offsets)
        picks, _ = spread_out(offsets, _INDUCING_POINTS)
        self._frame = Frame(offsets[picks], table.freedom[self._columns], MOST_LEVEL_STEPS)
        parameters = table.prior.mode(len(self._columns))
        if parent and parent.knobs:
            parameters[len(self._columns) :] = np.log(parent.basis.scales)
        self._take(parameters)

    def fitted(self) -> "_Model":
        """Fit the hyperparameters, and return the model."""
        prior = self.table.prior
        self._take(evidence.fit(self._parameters, self._rows, self._frame, prior, _FIT_STEPS, 0))
        return self

    def grown(self) -> "_Model":
        """With one more knob, of those whose parabolas go most with what is unexplained."""
        offsets = self.table.rows.offsets
        posterior = Posterior(self.basis, self._rows)
        residuals = self._rows.scores - posterior.means(self._rows.offsets)
        squares = (offsets - np.median(offsets, axis=0)) ** 2
        promise = evidence.promise(offsets, residuals) ** 2
        promise += evidence.promise(squares, residuals) ** 2
        ranked = dict.fromkeys(self.table.knob_of_column[np.argsort(-promise)].tolist())
        new = [knob for knob in ranked if knob not in self.knobs][:_SHORTLIST]
        return self._best([[*self.knobs, knob] for knob in new])

    def shrunk(self) -> "_Model":
        """Without the knob that it needs least."""
        return self._best([[kept for kept in self.knobs if kept != knob] for knob in self.knobs])

    def total_effect(self, knob: int) -> float:
        """Return the mean squared change of the model's mean, when a knob's rows are shuffled."""
        offsets = self._rows.offsets
        is_moved = self.table.knob_of_column[self._columns] == knob
        shuffled = np.where(is_moved, np.random.default_rng(0).permutation(offsets), offsets)
        posterior = Posterior(self.basis, self._rows)
        return float(np.mean((posterior.means(shuffled) - posterior.means(offsets)) ** 2))

    def _best(self, subsets: list[list[int]]) -> "_Model":
        models = [_Model(self.table, knobs, parent=self) for knobs in subsets]
        models.sort(key=lambda model: model.surprise)
        return min((model.fitted() for model in models[:_FITTED]), key=lambda model: model.surprise)

    def _take(self, parameters: Floats) -> None:
        self._parameters = parameters
        self.basis = evidence.basis_of(parameters, self._frame)
        price = len(self.knobs) * math.log(self.table.n_knobs)
        self.surprise = price + evidence.cost(parameters, self._rows, self._frame, self.table.prior)


def _selected(table: _Table, likeliest: Ints) -> _Model:
    """Add knobs while they seem to help, and then drop those that have not proved it."""
    knobs = list(dict.fromkeys(table.knob_of_column[likeliest].tolist()))
    starts = [_Model(table, knobs[:count]).fitted() for count in range(_LONGEST_START + 1)]
    model = min(starts, key=lambda model: model.surprise)
    while len(model.knobs) < min(table.n_knobs, _MOST_KNOBS):
        grown = model.grown()
        if grown.surprise > model.surprise + _PATIENCE:
            break
        model = grown
    while model.knobs:
        shrunk = model.shrunk()
        if shrunk.surprise > model.surprise + _EVIDENCE:
            break
        model = shrunk
    return model
