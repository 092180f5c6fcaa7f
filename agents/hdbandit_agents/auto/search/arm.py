"""A frozen setting, and the record of its plays."""

import math
from dataclasses import dataclass, field

from hdbandit_agents.auto.search.belief import Forecast
from hdbandit_agents.auto.search.statistics import Moments
from hdbandit_gym.support.arrays import Floats

_BROKEN = 0.7  # A setting that fails in a larger share of its plays is of no use.


@dataclass(eq=False)
class Arm:
    """A setting that is played again and again.

    Attributes
    ----------
    point : ndarray
        The setting.
    row : int or None
        The number of the latest row in which it worked.
    latest : float
        That row's reward.
    trusted : bool
        Whether the user vouches for it.
    forecast : Forecast
        What the model said of it last.
    plays, failures : int
        How often it was played since it was frozen, and how often that failed.
    duels : Moments
        Its rewards less the default's.
    """

    point: Floats
    row: int | None = None
    latest: float = math.nan
    trusted: bool = False
    forecast: Forecast = field(default_factory=Forecast)
    plays: int = 0
    failures: int = 0
    duels: Moments = field(default_factory=Moments)

    @property
    def is_broken(self) -> bool:
        """Whether it fails most of the time."""
        return self.failures > _BROKEN * self.plays
