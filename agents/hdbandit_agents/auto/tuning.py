"""The constants of Auto that trade one thing off against another.

Lengths are shares of a knob's range, and rewards are in spreads: the standard deviation of the
rewards near the center. Rates are divided by the age or by its square root.
"""

from typing import NamedTuple


class Tuning(NamedTuple):
    first_radius: float = 0.1
    """At d = 20. Larger climbs sooner, and costs more where the default is good."""
    youngest: float = 9.0
    """The age at the start. Larger damps the first steps."""
    step: float = 1.7
    """How far the center follows one probe: speed against jitter."""
    inertia: float = 0.4
    """Rounds of age for each knob, in the step alone: many knobs add up to a long step."""
    trend_rate: float = 8.0
    """The trend remembers the age over this."""
    fair_cost: float = 0.5
    """What probes may cost a round, times √age: knowledge of the slope against regret now."""
    cost_rate: float = 0.165
    """How fast all radii follow that cost: a quick recovery against noise."""
    knob_rate: float = 0.45
    """The same, for each knob's share of the cost."""
    widening: float = 0.22
    """How much a lasting slope widens the radii, which pays where many knobs matter."""
    shrinking: float = 0.28
    """The power of the age by which radii shrink, all else being equal."""
    usual_radius: float = 1.7
    """In first radii, before shrinking: what suits most problems once the first climb is over."""
    reversion: float = 0.22
    """How strongly radii return to that: safety from a chance collapse against adapting."""
    largest_advantage: float = 1.7
    """No reward counts for more: safety from outliers against bias where rewards are skewed."""
    rest: float = 0.25
    """The chance of playing the center in place of a pair of probes."""
    surprise: float = 1.6
    """A change of the reward by this much takes age away: tracking against false alarms."""
    rejuvenation: float = 0.055
    """The share of the age that each such round takes."""
    level_rate: float = 1.3
    """Changes are measured from a level that remembers the age over this."""
    stalled: float = 40.0
    """The age from which scouts go out. Before it, a round is better spent on the climb."""
    noise_allowance: float = 0.5
    """Scouts may always lose this times √age, a share of what the noise forces anyway."""
    patience: float = 0.02
    """And this many stakes times age^¾, whatever they have seen: no decoy holds for ever."""
    stake_share: float = 0.2
    """Where `Budget` finds it hopeful, also this share of each round's stake at first."""
    stake_rounds: float = 35.0
    """And later the stake of this many rounds, each time the age grows e-fold."""
    risk: float = 1.9
    """That allowance falls where bad places lose more than this many stakes."""
    optimism: float = 1.8
    """It also falls unless a good scout, improved by this factor, would match the center."""
    blind_share: float = 0.5
    """Scouts that ignore the atlas: dearer, but they find what it has wrongly ruled out."""


TUNED = Tuning()
