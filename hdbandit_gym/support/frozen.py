"""Objects that many hands hold, and none may change."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from hdbandit_gym.sources import is_ours


class Frozen:
    """Its attributes are set once and their arrays are read-only, in copies and pickles too."""

    def __setattr__(self, name: str, value: Any) -> None:
        if name in vars(self) and not name.startswith("_"):
            raise AttributeError(f"{type(self).__name__}.{name} is read-only; build a new one")
        self.__setstate__({name: value})

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        self.__post_init__()

    def __post_init__(self) -> None:
        for array in self.arrays():
            array.flags.writeable = False

    def arrays(self) -> Iterator[NDArray[Any]]:
        """Those of the public attributes and of our kernels' states, but for any `scratch`."""
        return _arrays_in(vars(self))


def _arrays_in(fields: dict[str, Any]) -> Iterator[NDArray[Any]]:
    for name, value in fields.items():
        if name == "scratch" or name.startswith("_"):
            continue
        if isinstance(value, np.ndarray):
            yield value
        elif hasattr(value, "_asdict") and is_ours(type(value).__module__):
            yield from _arrays_in(value._asdict())
        elif type(value) is tuple:
            for each in value:
                yield from _arrays_in({name: each})
