"""The constants of the search that trade one thing off against another.

Lengths are shares of a knob's range. Rewards are in spreads: the standard deviation of the rewards
near the center. τ is the effective iteration count.
"""

from typing import NamedTuple


class Constants(NamedTuple):
    # The evolution strategy
    full_step: float = 0.165  # at d = 20: an early climb against the cost near a good default
    first_caution: float = 4.3  # by which the first steps are smaller than that
    first_iterations: float = 7.0  # τ at the start: larger damps the first moves
    learning_rate: float = 1.85  # how far the center follows one probe, times √τ
    inertia: float = 0.4  # added to that τ for each knob, since many add up to a long move
    memory: float = 8.0  # the evolution path and the averaged center remember τ over this
    fair_cost: float = 0.65  # what probes may cost a round, times √τ: knowledge against regret
    cost_rate: float = 0.16  # how fast all steps follow that cost: recovery against noise
    knob_rate: float = 0.2  # the same, for each knob's share of the cost
    widening: float = 0.12  # how much a lasting slope widens the steps
    shrinking: float = 0.28  # the power of τ by which steps shrink, all else being equal
    largest_advantage: float = 1.6  # safety from outliers against bias where rewards are skewed
    change: float = 1.6  # a change of the reward that cuts τ: tracking against false alarms
    cut: float = 0.055  # the share of τ that each such round takes

    # The comparison with the default. Leads are in standard errors.
    checks: float = 0.1  # the share of the pairs that replay known settings while in doubt
    urgent_checks: float = 0.25  # the same, while duels are missing or the search seems behind
    duels: float = 0.2  # how many a challenger gets, over √rounds
    precision: float = 4.0  # the lead from which fewer will do
    tenure: float = 1.1  # a challenger comes every τ times this
    short_tenure: float = 0.35  # or this, while the search makes progress
    evidence: float = 1.3  # the lead from which another setting than the default is recommended
    hesitation: float = 1.2  # the deficit at which the first steps stop growing
    retreat: float = 2.6  # the deficit at which the search goes back: safety against false alarms

    # Restarts. A prize is what another peak might add a round.
    stalled: float = 50.0  # the τ from which they begin; before, a round is better spent climbing
    noise_allowance: float = 0.1  # they may lose this times √τ, a share of what noise forces anyway
    patience: float = 0.01  # and this many prizes times τ^¾, so that no lower peak holds for ever
    prize_rounds: float = 75.0  # and this many times ln(1 + (τ/onset)²), if they look promising
    onset: float = 700.0
    risk: float = 2.9  # they do not if bad places lose more than this many prizes
    optimism: float = 1.6  # or unless a good probe, improved by this factor, matches the center
