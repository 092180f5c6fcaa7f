"""The rows that the search keeps. Their number is bounded, and so is the cost of a round."""

import math

import numpy as np

from hdbandit_agents.auto.search.layout import Relabeling, Row, in_unit_cube
from hdbandit_gym.support.arrays import Floats, Ints

_MOST_ROWS = 4_096
_MOST_ENTRIES = 20_000_000  # of all points together
_FIRST_ROOM = 64
_GOLDEN_RATIO = (math.sqrt(5) - 1) / 2  # Its multiples fall evenly on [0, 1), with no generator.


class History:
    """Rows, oldest first. When it is full, it keeps the later half and the best of the others.

    The best rows are not those with the highest rewards, which would bias the model. Each row draws
    a ticket, which is divided by its *leverage*: how much it told the model that was new. The least
    tickets win. So the first rows and the far ones stay, and few of the many around a peak.

    Parameters
    ----------
    size : int
        The number of a point's coordinates.

    Attributes
    ----------
    rows : ndarray
        A record for each row. It has the fields of `Row`, its `ticket`, the `noise_factor` by
        which the model distrusts it, and whether it `is_default`.
    """

    def __init__(self, size: int) -> None:
        fields = [("number", int), ("point", float, (size,))]
        fields += [(name, float) for name in ("reward", "violation", "ticket", "noise_factor")]
        self._room = np.zeros(_FIRST_ROOM, np.dtype([*fields, ("is_default", bool)], align=True))
        self._limit = min(_MOST_ROWS, _MOST_ENTRIES // size)
        self.rows = self._room[:0]

    def add(self, row: Row, is_default: bool) -> None:
        """Keep a row.

        Parameters
        ----------
        row : Row
            The latest.
        is_default : bool
            Whether it played the default.
        """
        count = len(self.rows)
        if count == len(self._room):
            self._room = np.concatenate([self._room, np.zeros_like(self._room[: count // 4 + 1])])
        ticket = ((row.number + 1) * _GOLDEN_RATIO) % 1
        self._room[count] = (*row, ticket, 1.0, is_default)
        self.rows = self._room[: count + 1]

    def since(self, number: int) -> np.ndarray:
        """Return a view of the later records.

        Parameters
        ----------
        number : int
            That of the first row to return.
        """
        return self.rows[np.searchsorted(self.rows["number"], number) :]

    def make_room(self) -> None:
        """Drop a quarter of the rows, if it is full."""
        count = len(self.rows)
        if count >= self._limit:
            older = winners(self.rows["ticket"][: count // 2], count // 4)
            self._keep(self.rows[np.append(older, np.arange(count // 2, count))])

    def relabeled(self, carried: Relabeling) -> "History":
        """Return the rows that lie in another layout's cube.

        Parameters
        ----------
        carried : Relabeling
            The map to that layout.
        """
        history = History(len(carried.source))
        rows = np.zeros(len(self.rows), history.rows.dtype)
        for name in rows.dtype.names or ():
            rows[name] = carried(self.rows[name]) if name == "point" else self.rows[name]
        history._keep(rows[in_unit_cube(rows["point"])])
        return history

    def _keep(self, rows: np.ndarray) -> None:
        self._room = np.concatenate([rows, np.zeros(_FIRST_ROOM, rows.dtype)])
        self.rows = self._room[: len(rows)]

    def __getstate__(self) -> tuple[np.ndarray, int]:
        return self.rows, self._limit  # A pickle would part the view from its array.

    def __setstate__(self, state: tuple[np.ndarray, int]) -> None:
        rows, self._limit = state
        self._keep(rows)


def winners(tickets: Floats, count: int) -> Ints:
    """Return the places of the least tickets, in their own order.

    Parameters
    ----------
    tickets : ndarray of shape (n,)
        Those of some rows.
    count : int
        How many to return, at most.
    """
    return np.sort(np.argsort(tickets, kind="stable")[:count])
