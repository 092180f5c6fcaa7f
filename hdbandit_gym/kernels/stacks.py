"""Many states of one class as one, such as those of all users or of all sub-envs."""

from collections.abc import Sequence
from typing import Any, TypeVar, cast

import numpy as np

from hdbandit_gym.kernels._numba.stacks import row_emitter
from hdbandit_gym.kernels.callbacks import Callback
from hdbandit_gym.kernels.decorators import emitted_by

State = TypeVar("State")


def stack(states: Sequence[Any]) -> Any:
    """Join states of one class into one state, whose every field has a new leading axis.

    A kernel picks one of them with `row`, and Python replaces one with `put`.

    Parameters
    ----------
    states : sequence of NamedTuple
        At least one state. They must agree in the shapes of their arrays, which are copied. A
        field that is a state is stacked in turn. One that is None or a `Callback` is taken from
        the first state, and shared by all.

    Returns
    -------
    NamedTuple
        The stack, which has the class of the states.

    Examples
    --------
    >>> from typing import NamedTuple
    >>> import numpy as np
    >>> from hdbandit_gym.kernels import kernel, row, stack
    >>> class Counter(NamedTuple):
    ...     step: float
    ...     total: np.ndarray
    ...
    ...     @kernel
    ...     def advance(self):
    ...         self.total[0] += self.step
    >>> @kernel
    ... def advance_one(counters, index):
    ...     row(counters, index).advance()
    >>> counters = stack([Counter(1.0, np.zeros(1)), Counter(5.0, np.zeros(1))])
    >>> advance_one(counters, 1)
    >>> counters.total.tolist()
    [[0.0], [5.0]]
    """
    first = states[0]
    if isinstance(first, tuple):
        fields = [stack(values) for values in zip(*states, strict=True)]
        return type(first)(*fields)
    if isinstance(first, Callback | None):
        return first
    return np.array(states)


def repeated(state: Any, count: int) -> Any:
    """Return `stack([state] * count)`, with no loop in Python.

    Parameters
    ----------
    state : NamedTuple
        The state, whose arrays are copied.
    count : int
        How many rows the stack has.
    """
    return taken(stack([state]), np.zeros(count, np.int64))


def put(stacked: Any, index: Any, state: Any) -> None:
    """From Python, overwrite rows of a stack. Shared fields stay as they are.

    Parameters
    ----------
    stacked : NamedTuple
        What `stack` gave. Its arrays are written to.
    index : int, slice or ndarray
        The rows, as NumPy would index them.
    state : NamedTuple
        One state, or a stack with one for each of those rows. A field without the leading axis
        is written to each of the rows.

    Examples
    --------
    >>> from typing import NamedTuple
    >>> from hdbandit_gym.kernels import put, stack
    >>> class Line(NamedTuple):
    ...     slope: float
    >>> lines = stack([Line(1.0)] * 3)
    >>> put(lines, 2, Line(7.0))
    >>> print(lines.slope)
    [1. 1. 7.]
    """
    if isinstance(state, tuple):
        for rows, field in zip(stacked, state, strict=True):
            put(rows, index, field)
    elif isinstance(stacked, np.ndarray):
        stacked[index] = state


def taken(stacked: Any, index: Any) -> Any:
    """From Python, return one state of a stack, or a stack of copies of several.

    Parameters
    ----------
    stacked : NamedTuple
        What `stack` gave.
    index : int or ndarray
        Which of its states. One state has plain numbers, and views of the arrays.
    """
    if isinstance(stacked, tuple):
        return type(stacked)(*[taken(field, index) for field in stacked])
    if not isinstance(stacked, np.ndarray):
        return stacked
    field = stacked[index]
    return field if field.ndim else field.item()


@emitted_by(row_emitter)
def row(stacked: State, index: int) -> State:
    """Inside a kernel, return one state of a stack. `stack` has an example.

    Parameters
    ----------
    stacked : NamedTuple
        What `stack` gave.
    index : int
        Which of its states.

    Returns
    -------
    NamedTuple
        That state. Its arrays are views, so what is written to them changes the stack.
    """
    whole: Any = stacked
    if isinstance(whole, tuple):
        fields = [row(field, index) for field in whole]
        return cast(State, type(whole)(*fields))
    if isinstance(whole, np.ndarray):
        return cast(State, whole[index])
    return stacked
