"""What to play next, and what to make of each row.

The model proposes, and names its peak as a challenger. Duels with the default check that advice.
The model begins again where the evidence is against it: when the system has changed, when its
probes surely earn less than doing nothing, and when an exact replay beats its peak from afar.
"""

import math

import numpy as np

from hdbandit_agents.auto.search import importance, proposals
from hdbandit_agents.auto.search.arm import Arm
from hdbandit_agents.auto.search.belief import Belief
from hdbandit_agents.auto.search.constants import Constants
from hdbandit_agents.auto.search.duels import Duels
from hdbandit_agents.auto.search.far_probes import far_probe
from hdbandit_agents.auto.search.history import History
from hdbandit_agents.auto.search.layout import (
    LEAST_STEP,
    Box,
    Layout,
    Relabeling,
    Row,
    in_unit_cube,
)
from hdbandit_agents.auto.search.replays import Replays, is_a_small_step_up
from hdbandit_agents.auto.search.statistics import Gain, standard_score, unbounded
from hdbandit_gym.support.arrays import Floats

_FIRST_CHALLENGE = 17  # rows
_WORTH_A_DUEL = 0.04  # A challenger must promise so much more than the incumbent's gain.
_WORTH_A_GUESS = 0.15  # And a setting that nobody has played, so much more than the best row's.
_IGNORED_AFTER = 40  # rows in which a challenger has not been played
_FIRST_RETREAT = 24  # rows
_RETREAT_WIDTH = 1 / 3


class Search:
    """The whole search. Only `learn` changes what is known, so the same rows give the same state.

    Parameters
    ----------
    layout : Layout
        The settings that there are.
    constants : Constants
        The tuned constants.

    Attributes
    ----------
    rows : int
        How many rows it has been given.
    best : Row or None
        The row with the highest reward, of those that still count.
    has_succeeded : bool
        Whether any row has had a reward.
    only_played : bool
        Whether a setting that has not been played might be impossible.
    duels : Duels
        The check on the model's advice.
    """

    best: Row | None
    duels: Duels
    _history: History
    _belief: Belief
    _replays: Replays

    def __init__(self, layout: Layout, constants: Constants) -> None:
        self.rows = 0
        self.has_succeeded = False
        self.only_played = False
        self._layout = layout
        self._constants = constants
        self._forget(layout.default)

    @property
    def normals_needed(self) -> int:
        """How many standard normals `propose` takes."""
        return 1 + proposals.normals_needed(self._layout)

    def propose(self, normals: Floats, rng: np.random.Generator) -> Floats:
        """Return a point to play.

        Parameters
        ----------
        normals : ndarray of shape (normals_needed,)
            Proposals come in pairs, and the second takes the negatives of the first's normals. That
            makes a duel in random order, or two probes whose difference shows the slope.
        rng : numpy.random.Generator
            The source of all other chance.
        """
        turn = math.erf(abs(normals[0]) / math.sqrt(2))  # It is uniform, and the same for a pair.
        side = int(normals[0] > 0)
        duels = self.duels
        if duels.suspect and not duels.tested and side:
            return duels.suspect.point
        if (duels.tested or turn < self._constants.duel_share) and (arms := duels.wanted()):
            return arms[side].point
        if turn > 1 - self._constants.far_share:
            far = far_probe(self._belief, rng)
            if far is not None:
                return far
        return proposals.probe(self._belief, normals[1:], rng)

    def learn(self, point: Floats, box: Box, reward: float, violation: float = 0.0) -> None:
        """Learn from a round, whoever chose it.

        Parameters
        ----------
        point : ndarray
            What was played.
        box : Box
            All the points that would have been played as that one.
        reward : float
            What it earned, or NaN if it failed.
        violation : float, default 0
            By how much it broke a constraint, if that is why it failed.
        """
        row = Row(self.rows, point, reward, violation)
        self.rows += 1
        if math.isnan(reward):
            self.only_played = True
        elif self.best is None or reward > self.best.reward:
            self.best = row
            self.has_succeeded = True
        is_nearby = not self._belief.is_far(point)
        arm = self.duels.record(row, box, is_nearby)
        self._history.add(row, is_default=arm is self.duels.default)
        has_learnt = self._belief.catch_up()
        if self.duels.tested:
            return

        if self.best:
            self._replays.review(self.duels, self._belief, row, arm, self.best)
        if self._is_outdone():
            outdone = self._belief
            self._begin(self.duels.incumbent.point, self.rows, outdone.width)
            self._belief.head_start = outdone.gain
        elif has_learnt:
            self._review()
        self.duels.decide()

    def recommended(self) -> Arm:
        """Return the setting to use."""
        arm = self.duels.recommended
        if self.best is None or self.duels.tested or arm.trusted:
            return arm
        if is_a_small_step_up(self.best, self.duels):
            return Arm(self.best.point, self.best.number, self.best.reward)
        if self.only_played and arm.row is None:
            arm = self.duels.default
        if arm.is_broken or (self.only_played and arm.row is None):
            return Arm(self.best.point, self.best.number)
        return arm

    def gain(self) -> Gain:
        """Return what the recommendation pays over the default."""
        arm = self.recommended()
        if arm is self.duels.recommended:
            return self.duels.gain()
        if arm is self.duels.default:
            return Gain(0.0, 0.0, 0.0)
        if math.isnan(arm.latest):
            return unbounded(self._belief.forecast(arm.point, self._layout.default).gain)
        replayed = self.duels.gain()
        step_up = arm.latest - self.duels.recommended.latest
        return Gain(replayed.estimate + step_up, replayed.low, replayed.high + step_up)

    def importance(self) -> Floats:
        """Return each coordinate's share of the variance that the knobs explain."""
        fit = self._belief.fit
        likeliest = np.zeros(0, int)
        if fit:
            likeliest = fit.modeled[np.argsort(-fit.posterior.basis.shares)]
        return importance.shares(self._history.rows, self._layout, self._constants.prior, likeliest)

    def move_to(self, point: Floats) -> None:
        """Recommend a point, and search on from there.

        Parameters
        ----------
        point : ndarray
            One that the user vouches for.
        """
        self._begin(point, self.rows, self._belief.width)
        if not self.duels.tested:
            self.duels.incumbent = Arm(point, trusted=True)

    def reshape(self, layout: Layout, carried: Relabeling) -> None:
        """Go on in another cube, with all that still applies there.

        Parameters
        ----------
        layout : Layout
            The new settings.
        carried : Relabeling
            The map from the old points to the new.
        """
        self._layout = layout
        self._history = self._history.relabeled(carried)
        if self.best:
            moved = self.best._replace(point=carried(self.best.point))
            self.best = moved if in_unit_cube(moved.point) else None

        old = self.duels
        for arm in old.arms:
            arm.point = carried(arm.point)
        all_inside = all(in_unit_cube(arm.point) for arm in old.arms)
        if not (all_inside and np.allclose(old.default.point, layout.default)):
            self.duels = Duels(layout.default, self._constants)
            if old.recommended is not old.default:
                self.duels.incumbent = Arm(layout.nearest(old.recommended.point), trusted=True)
        self.duels.default.point = layout.default

        belief = self._belief
        self._begin(layout.nearest(carried(belief.chart.origin)), belief.first_row, belief.width)
        self._belief.center = layout.nearest(carried(belief.center))

    def _forget(self, origin: Floats) -> None:
        self.best = None
        self.duels = Duels(self._layout.default, self._constants)
        self._history = History(len(origin))
        self._replays = Replays()
        self._begin(origin, self.rows, width=1.0)

    def _begin(self, origin: Floats, first_row: int, width: float) -> None:
        layout = self._layout
        self._belief = Belief(layout, self._history, self._constants, origin, first_row, width)
        self._challenged_at = 0  # the belief's age
        self.duels.challenger = None

    def _review(self) -> None:
        """Act on what the model has just learnt."""
        belief = self._belief
        duels = self.duels
        has_gained = duels.recommended is not duels.default
        if belief.has_changed and has_gained:
            # The fault may have been the model's own, so the old advice gets the first play.
            advice = duels.recommended.point
            self._forget(advice)
            self._belief.head_start = belief.gain
            self.duels.suspect = Arm(advice)
        elif not has_gained and self._is_behind():
            self._begin(self._layout.default, self.rows, belief.width * _RETREAT_WIDTH)
        else:
            self._challenge()
        if duels.challenger and not has_gained:
            duels.challenger.forecast = belief.forecast(duels.challenger.point, duels.default.point)

    def _challenge(self) -> None:
        """Freeze the model's peak as the challenger, if it is time and it promises enough."""
        belief = self._belief
        duels = self.duels
        waiting = duels.challenger
        if waiting is None and self.only_played and duels.incumbent is not duels.default:
            waiting = duels.incumbent  # It cannot be recommended before it has worked.
        is_overdue = belief.age - self._challenged_at > _IGNORED_AFTER
        is_ignored = waiting is not None and not waiting.plays and is_overdue
        is_due = belief.age >= max(_FIRST_CHALLENGE, self._constants.tenure * self._challenged_at)
        if not (is_due or is_ignored):
            return
        default = self._layout.default
        duels.incumbent.forecast = belief.forecast(duels.incumbent.point, default)
        candidate = Arm(belief.center, forecast=belief.forecast(belief.center, default))
        if is_ignored:
            candidate = self._safest(candidate)

        to_beat = max(duels.recommended.forecast.gain, 0) * (1 + _WORTH_A_DUEL)
        if candidate.forecast.gain <= to_beat and not is_ignored:
            return
        if is_ignored and duels.is_supported(candidate):
            duels.incumbent = candidate  # Someone else chooses the rows, so no duel will come.
        else:
            duels.challenger = candidate
        self._challenged_at = belief.age

    def _safest(self, peak: Arm) -> Arm:
        """No duel will check this advice. So prefer a row, unless the peak is far better."""
        record = self._belief.best_played()
        if record is None:
            return peak
        played = Arm(record["point"].copy(), row=int(record["number"]))
        played.forecast = self._belief.forecast(played.point, self._layout.default)
        is_far_better = peak.forecast.gain > (1 + _WORTH_A_GUESS) * played.forecast.gain
        return peak if is_far_better and not self.only_played else played

    def _is_outdone(self) -> bool:
        """Whether a replay has just shown that a far setting beats the model's peak, exactly."""
        incumbent = self.duels.incumbent
        belief = self._belief
        if not (incumbent.row == self.rows - 1 and self.duels.repeats.are_exact and belief.fit):
            return False
        return incumbent.latest > belief.top_reward and bool(belief.is_far(incumbent.point))

    def _is_behind(self) -> bool:
        """Whether the later probes have surely earned less than the default, and could narrow."""
        belief = self._belief
        narrowest = belief.width * self._layout.steps.max()
        if belief.fit is None or belief.age < _FIRST_RETREAT or narrowest < LEAST_STEP:
            return False
        records = belief.records
        records = records[len(records) // 3 :]
        scores = belief.fit.warp.scores(records["reward"], records["violation"])
        defaults = scores[records["is_default"]]
        probes = scores[~records["is_default"]]
        if len(defaults) < 2 or len(probes) < 2:
            return False
        # So few plays of the default may agree by chance, so the probes lend them some variance.
        default_variance = defaults.var() + probes.var() / len(defaults)
        error = math.sqrt(probes.var() / len(probes) + default_variance / len(defaults))
        return standard_score(defaults.mean() - probes.mean(), error) > self._constants.retreat
