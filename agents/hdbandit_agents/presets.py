"""A preset fills in the arguments that a user leaves at None."""

from typing import TypeVar

from hdbandit_gym.inputs import checks

PRESETS = ("practical", "paper")

Value = TypeVar("Value")


def is_paper(preset: str) -> bool:
    """Check the argument `preset`, and say whether it asks for the paper's constants.

    Parameters
    ----------
    preset : {"practical", "paper"}
        What the user gave.
    """
    return checks.choice("preset", preset, PRESETS) == "paper"


def default(value: Value | None, fallback: Value) -> Value:
    """Return an argument, or what stands in for it if it is None.

    Parameters
    ----------
    value : object or None
        What the user gave. Unlike with `or`, a 0 or False is kept.
    fallback : object
        The preset's value, or the problem's.
    """
    return fallback if value is None else value
