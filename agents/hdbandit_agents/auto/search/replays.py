"""The advice where there is no noise: the best row. It may be a rare event, so it is replayed."""

from hdbandit_agents.auto.search.arm import Arm
from hdbandit_agents.auto.search.belief import Belief
from hdbandit_agents.auto.search.duels import Duels
from hdbandit_agents.auto.search.layout import Row

_FIRST_REPLAY = 10  # The number of rows before it
_DISASTER = 10  # gains below the default
_SMALL_STEP_UP = 0.1  # of the gain that has been replayed


class Replays:
    """Names the `Duels.suspect`, for as long as no repeat has shown any noise."""

    def __init__(self) -> None:
        self._latest_best = -1  # the number of the latest best row that was a suspect
        self._has_had_a_disaster = False

    def review(self, duels: Duels, belief: Belief, row: Row, arm: Arm | None, best: Row) -> None:
        """Judge the suspect if this row has replayed it, and name the next.

        Parameters
        ----------
        duels : Duels
            They have recorded the row.
        belief : Belief
            What the model knows.
        row : Row
            The latest round.
        arm : Arm or None
            The frozen setting that it played, if any.
        best : Row
            The row with the highest reward.
        """
        suspect = duels.suspect
        if suspect and (suspect is arm or suspect.row == row.number):
            duels.suspect = None
            is_better = not suspect.latest <= duels.recommended.latest  # The latter may be NaN.
            if duels.repeats.are_exact and is_better and not suspect.failures:
                duels.incumbent = suspect
                suspect.forecast = belief.forecast(suspect.point, duels.default.point)
        if duels.suspect or not duels.repeats.all_agree or row.number + 1 < _FIRST_REPLAY:
            return

        is_new_best = (
            best.number > self._latest_best and not best.reward <= duels.recommended.latest
        )
        is_disaster = row.reward < duels.default.latest - _DISASTER * belief.gain
        if is_new_best and not is_a_small_step_up(best, duels):
            self._latest_best = best.number
            duels.suspect = Arm(best.point, best.number, best.reward)
        elif duels.repeats.are_exact and duels.default.plays < 2:
            duels.suspect = duels.default
        elif is_disaster and not (arm or self._has_had_a_disaster or belief.is_far(row.point)):
            # Played again, such a row tells a cliff from a rare outage.
            self._has_had_a_disaster = True
            duels.suspect = Arm(row.point, row.number, row.reward)


def is_a_small_step_up(row: Row, duels: Duels) -> bool:
    """Return whether there is no noise, and a row beats the advice by too little for a replay.

    Parameters
    ----------
    row : Row
        Any round.
    duels : Duels
        They hold the advice.
    """
    advised = duels.recommended.latest
    replayed_gain = advised - duels.default.latest
    return duels.repeats.are_exact and 0 < row.reward - advised < _SMALL_STEP_UP * replayed_gain
