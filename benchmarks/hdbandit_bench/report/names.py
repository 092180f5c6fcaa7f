"""Format agents, environments, settings and numbers as a reader should see them.

An agent is called three things. Its *name* says what to build, as in `lin-ts` or `lab:Climber`. Its
*label* tells it apart in the results, as in `lin-ts,preset=paper`. Its *display name* is for
readers, as in "LinTS (preset=paper)".
"""

import json
import math
import re
from collections import Counter
from collections.abc import Collection, Mapping
from typing import Any

from hdbandit_bench.catalog import agent_arguments
from hdbandit_bench.registry import AGENTS
from hdbandit_bench.report.intervals import Estimate

_TUNED = " (tuned)"  # How the label of a tuned agent ends, apart from its settings.
_COMMA_BEFORE_A_SETTING = r",(?=\w+=)"
_NUMBER = r"(\d+(?:\.\d+)?(?:e[-+]?\d+)?)"
_SUPERSCRIPTS = str.maketrans("-0123456789", "⁻⁰¹²³⁴⁵⁶⁷⁸⁹")

_LONGEST_VALUE = 40  # In characters. A whole vector would swamp a title.
_WHOLE_FROM = 100  # From here on a number has three digits without any decimals.
_WHOLE_BELOW = 1e12
_ROUNDING_ERROR = 1e-9  # A margin below this share of its value means that all seeds agree.
_MOST_DECIMALS = 5
_LARGEST_WITH_A_MARGIN = 1e9  # Two longer numbers would not fit a table's cell.


def agent_names(labels: Mapping[str, str], tuned_preset: Collection[str] = ()) -> dict[str, str]:
    """Give each agent its display name: `lin-ts,preset=paper` is "LinTS (preset=paper)".

    An agent with presets always shows its own, so that ours is never taken for a paper's. A label
    that a user gave stays, and so do labels that would come out alike.

    Parameters
    ----------
    labels : mapping of str to str
        Each agent's name, by its label.
    tuned_preset : collection of str, default ()
        The labels whose preset was tuned. It may differ by task, and so is not shown.

    Returns
    -------
    dict of str to str
        Each agent's display name, by its label.
    """
    display_names = {
        label: _display_name(label, name, is_preset_tuned=label in tuned_preset)
        for label, name in labels.items()
    }
    uses = Counter(display_names.values())
    return {label: name if uses[name] == 1 else label for label, name in display_names.items()}


def _display_name(label: str, name: str, *, is_preset_tuned: bool) -> str:
    head, *settings = re.split(_COMMA_BEFORE_A_SETTING, label)
    is_users_label = head.removesuffix(_TUNED) != name
    if not is_users_label:
        class_name = AGENTS[name].label if name in AGENTS else name.rpartition(":")[2]
        head = class_name + head.removeprefix(name)
        preset = default_preset(name)
        shows_a_preset = any(setting.startswith("preset=") for setting in settings)
        if preset and not shows_a_preset and not is_preset_tuned:
            settings.insert(0, f"preset={preset}")
    if not settings:
        return head
    if head.endswith(_TUNED):  # One pair of parentheses is enough.
        head = head.removesuffix(_TUNED)
        settings.insert(0, "tuned")
    return f"{head} ({', '.join(settings)})"


def default_preset(name: str) -> str | None:
    """Return the preset that an agent plays when it is given none, or None if it has no presets.

    Parameters
    ----------
    name : str
        The agent's name. One that is not registered has no presets.
    """
    if name not in AGENTS:
        return None
    defaults = agent_arguments(AGENTS[name].load()) or {}
    preset = defaults.get("preset")
    return preset if isinstance(preset, str) else None


def env_name(env: str) -> str:
    """Shorten an environment's ID: `HDBandit-FewVars-v0` is "FewVars", `lab:NeedleEnv` "Needle".

    Parameters
    ----------
    env : str
        An ID, `module:ID` or `module:Class`.
    """
    return re.sub(r"^.*:|^HDBandit-|(?<=\w)(Env)?(-v0)?$", "", env)


def short_text(value: Any) -> str:
    """Write the value of an argument, and cut it short if it is long.

    Parameters
    ----------
    value : object
        Text, or anything that JSON can hold.
    """
    text = value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
    if len(text) <= _LONGEST_VALUE:
        return text
    return text[: _LONGEST_VALUE - 1] + "…"


def spelled(arguments: Mapping[str, Any]) -> str:
    """Spell out some arguments, as in "d=20, reward=cone".

    Parameters
    ----------
    arguments : mapping
        Their values by name, in the order to show.
    """
    return ", ".join(f"{key}={short_text(value)}" for key, value in arguments.items())


def counted(count: int, noun: str) -> str:
    """Write a count with its noun, as in "1 seed" or "2,000 rounds".

    Parameters
    ----------
    count : int
        How many there are.
    noun : str
        The singular of a noun whose plural adds an s.
    """
    ending = "" if count == 1 else "s"
    return f"{count:,} {noun}{ending}"


def natural_order(text: str) -> list[Any]:
    """Return a sort key that puts `d=20` before `d=100`.

    Parameters
    ----------
    text : str
        A label or a title. The numbers in it compare by value.
    """
    parts: list[Any] = re.split(_NUMBER, text)  # Text and numbers alternate, and text comes first.
    parts[1::2] = [float(part) for part in parts[1::2]]
    return parts


def number(value: float) -> str:
    """Write a number with three significant digits, or with all its digits before the point.

    Parameters
    ----------
    value : float
        The number. NaN becomes a dash.
    """
    if math.isnan(value):
        return "–"
    if _WHOLE_FROM <= abs(value) < _WHOLE_BELOW:
        return f"{value:,.0f}"
    return f"{value:z.3g}"


def bracketed(estimate: Estimate, digits: int | None = None) -> str:
    """Write an estimate as in "0.52 [0.51, 0.53]", or as its value alone if it has no interval.

    Parameters
    ----------
    estimate : Estimate
        A single value with its interval.
    digits : int, optional
        The decimals of numbers below 100. By default all are written as `number` does.
    """

    def written(value: float) -> str:
        if digits is not None and abs(value) < _WHOLE_FROM:
            return f"{value:z.{digits}f}"
        return number(value)

    if math.isnan(estimate.low):
        return written(estimate.value)
    return f"{written(estimate.value)} [{written(estimate.low)}, {written(estimate.high)}]"


def plus_minus(estimate: Estimate) -> str:
    """Write an estimate as in "1.52 ± 0.21", with half the width of its interval.

    Parameters
    ----------
    estimate : Estimate
        A single value with its interval. If that is unknown or has no width, it is left out.
    """
    size = abs(estimate.value)
    margin = (estimate.high - estimate.low) / 2
    has_a_margin = margin > _ROUNDING_ERROR * size  # False for NaN too
    if not has_a_margin:
        return number(estimate.value)
    # The margin gets two significant digits, unless it is below a hundredth of the value.
    leading_place = math.floor(math.log10(max(margin, size / 100)))
    decimals = max(0, 1 - leading_place)
    if decimals > _MOST_DECIMALS or size >= _LARGEST_WITH_A_MARGIN:
        return f"{estimate.value:.3g} ± {margin:.2g}"
    return f"{estimate.value:z,.{decimals}f} ± {margin:,.{decimals}f}"


def power_of_ten(value: float, digits: int = 1) -> str:
    """Write a number as in "3·10⁵", or "10⁵" if the factor is 1.

    Parameters
    ----------
    value : float
        A finite number.
    digits : int, default 1
        The most significant digits that the factor has.
    """
    factor, power = f"{value:.{digits - 1}e}".split("e")
    superscript = str(int(power)).translate(_SUPERSCRIPTS)
    return f"{float(factor):g}·10{superscript}".removeprefix("1·")
