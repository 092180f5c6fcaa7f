"""Read-only objects, such as the action sets and instances that agents and environments share."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from hdbandit_gym.sources import is_ours


class Frozen:
    """A base class whose attributes are set once, and whose arrays are read-only.

    That holds in copies and pickles too. An array is locked in place and not copied, so a
    subclass must copy one that a user gave. Attributes with a leading underscore may change, and
    so may the content of any field named `scratch`.
    """

    def __setattr__(self, name: str, value: Any) -> None:
        if name in vars(self) and not name.startswith("_"):
            raise AttributeError(f"{type(self).__name__}.{name} is read-only; build a new one")
        vars(self)[name] = value
        self._lock_arrays()

    def __setstate__(self, state: dict[str, Any]) -> None:
        # NumPy makes the copy of a read-only array writable.
        vars(self).update(state)
        self._lock_arrays()

    def __post_init__(self) -> None:
        # A frozen dataclass sets its fields without `__setattr__`, and then calls this.
        self._lock_arrays()

    def arrays(self) -> Iterator[NDArray[Any]]:
        """Yield the read-only arrays: those of public attributes, in tuples and our states too."""
        return _arrays_in_fields(vars(self))

    def _lock_arrays(self) -> None:
        for array in self.arrays():
            array.flags.writeable = False


def _arrays_in_fields(fields: dict[str, Any]) -> Iterator[NDArray[Any]]:
    for name, value in fields.items():
        if name != "scratch" and not name.startswith("_"):
            yield from _arrays_in(value)


def _arrays_in(value: Any) -> Iterator[NDArray[Any]]:
    if isinstance(value, np.ndarray):
        yield value
    elif hasattr(value, "_asdict") and is_ours(type(value).__module__):
        # A user's state is left alone, since its kernels may write to any of its fields.
        yield from _arrays_in_fields(value._asdict())
    elif type(value) is tuple:
        for item in value:
            yield from _arrays_in(item)
