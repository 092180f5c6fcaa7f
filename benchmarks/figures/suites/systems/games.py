"""Players to tune, of Pig and of blackjack."""

from collections.abc import Iterator

import numpy as np
from numpy.random import Generator

from hdbandit_gym.support.arrays import Floats, Ints
from knobs import NumericKnob
from objectives import Params
from systems.spec import KnobSpec, SystemSpec, row_of_knobs, row_of_values

# The game of Pig

_GAMES = 20
_WINNING_SCORE = 100
_OPPONENT_HOLDS_AT = 20
_ROLLS_FOR_ALL_GAMES = 6_000
_US = 0
_OPPONENT = 1


def _game(params: Params, rng: Generator) -> float:
    """Return the share of 20 games of Pig won against a player who holds at 20."""
    rolls = iter(rng.integers(1, 7, _ROLLS_FOR_ALL_GAMES).tolist())
    wins = 0
    for game in range(_GAMES):
        scores = [0, 0]
        player = game % 2
        while max(scores) < _WINNING_SCORE:
            hold_at: float = _OPPONENT_HOLDS_AT
            if player == _US:
                hold_at = _our_hold(params, ours=scores[_US], theirs=scores[_OPPONENT])
            scores[player] += _play_turn(rolls, goal=min(hold_at, _WINNING_SCORE - scores[player]))
            player = 1 - player
        if scores[_US] >= _WINNING_SCORE:
            wins += 1
    return wins / _GAMES


def _our_hold(params: Params, ours: int, theirs: int) -> float:
    """Return the total of a turn at which the tuned player stops rolling."""
    hold: float = params["hold"]
    hold += params["behind"] * max(theirs - ours, 0)
    hold += params["late"] * ours / _WINNING_SCORE
    # From `all_in` or `finish` on, it rolls for the win.
    all_in = _WINNING_SCORE if theirs >= params["all_in"] else 0
    hold += params["ahead"] * max(ours - theirs, 0) + all_in
    if ours >= params["finish"]:
        hold += _WINNING_SCORE
    return max(hold, 1)


def _play_turn(rolls: Iterator[int], goal: float) -> int:
    """Roll until the total reaches the goal, and return it. A roll of 1 loses it all."""
    total = 0
    while total < goal:
        roll = next(rolls)
        if roll == 1:
            return 0
        total += roll
    return total


_GAME_KNOBS = {
    "hold": KnobSpec(NumericKnob(2, 50, step=1), default=12),
    "behind": KnobSpec(NumericKnob(-0.5, 0.5), default=0.0),
    "ahead": KnobSpec(NumericKnob(-0.5, 0.5), default=0.0),
    "late": KnobSpec(NumericKnob(-20, 20), default=0.0),
    "all_in": KnobSpec(NumericKnob(40, 100, step=1), default=100),
    "finish": KnobSpec(NumericKnob(40, 100, step=1), default=100),
}

# Blackjack

_HANDS = 1_000
_UP_CARDS = 10
_MOST_CARDS = 8  # in one hand
_DEALER_STANDS_AT = 17
_BUST_ABOVE = 21


def _blackjack(params: Params, rng: Generator) -> float:
    """Return the mean win of a player who stands at a total that depends on the dealer's card."""
    ours, dealers = np.minimum(rng.integers(1, 14, (2, _MOST_CARDS, _HANDS)), 10)
    hard_goals = row_of_values(params, "stand", _UP_CARDS)[dealers[0] - 1]
    our_total = _final_totals(ours, hard_goals, soft_goal=params["stand_soft"])
    dealer_total = _final_totals(dealers, _DEALER_STANDS_AT, soft_goal=_DEALER_STANDS_AT)
    dealer_total[dealer_total > _BUST_ABOVE] = 0
    return float(np.where(our_total > _BUST_ABOVE, -1, np.sign(our_total - dealer_total)).mean())


def _final_totals(cards: Ints, hard_goals: Floats | int, soft_goal: int) -> Ints:
    """Draw until a hand reaches its goal. A hand is soft while an ace in it counts as 11."""
    totals = cards.cumsum(axis=0)
    is_soft = np.logical_or.accumulate(cards == 1, axis=0) & (totals + 10 <= _BUST_ABOVE)
    totals += 10 * is_soft
    stands = totals >= np.where(is_soft, soft_goal, hard_goals)
    stands[0] = False
    stands[-1] = True
    finals: Ints = totals[stands.argmax(axis=0), np.arange(_HANDS)]
    return finals


_BLACKJACK_KNOBS = {
    "stand_soft": KnobSpec(NumericKnob(12, 21, step=1), default=17),
    **row_of_knobs("stand", NumericKnob(11, 20, step=1), default=17, count=_UP_CARDS),
}

SYSTEMS = {
    "game": SystemSpec(_game, _GAME_KNOBS),
    "blackjack": SystemSpec(_blackjack, _BLACKJACK_KNOBS),
}
