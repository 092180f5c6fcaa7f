"""How a system to tune is written down."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from numpy.random import Generator

from hdbandit_gym.support.arrays import Floats
from knobs import AnyKnob, CategoricalKnob
from objectives import Params

SWITCH = CategoricalKnob((False, True))


class KnobSpec(NamedTuple):
    """A knob, and its value in the default setting.

    Attributes
    ----------
    knob : NumericKnob or CategoricalKnob
        The values that it can take.
    default : object
        One of them.
    """

    knob: AnyKnob
    default: Any


class SystemSpec(NamedTuple):
    """A system to tune.

    Attributes
    ----------
    run_trial : callable
        Given the knobs' values and a generator, it runs one noisy trial and returns the raw reward.
    knobs : dict of KnobSpec
        The knobs that it reads, by name.
    """

    run_trial: Callable[[Params, Generator], float]
    knobs: dict[str, KnobSpec]


def row_of_knobs(prefix: str, knob: AnyKnob, default: Any, count: int) -> dict[str, KnobSpec]:
    """Return knobs that are all alike.

    Parameters
    ----------
    prefix : str
        Their names are this, with an index.
    knob : NumericKnob or CategoricalKnob
        The values that each can take.
    default : object
        The default of each.
    count : int
        How many there are.
    """
    return {f"{prefix}{i}": KnobSpec(knob, default) for i in range(count)}


def row_of_values(params: Params, prefix: str, count: int) -> Floats:
    """Return the values of a row of knobs.

    Parameters
    ----------
    params : dict
        Every knob's value, by its name.
    prefix, count : str, int
        As given to `row_of_knobs`.
    """
    return np.array([params[f"{prefix}{i}"] for i in range(count)], dtype=float)
