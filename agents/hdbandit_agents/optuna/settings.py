"""The sampler's arguments: their checks, and their place in the study's system attributes."""

import difflib
from collections.abc import Iterator, Mapping
from itertools import count, islice
from typing import Any, NamedTuple

import numpy as np
from optuna.distributions import CategoricalDistribution

from hdbandit_agents.optuna.knobs import allows
from hdbandit_gym.inputs import checks

_SEED_KEY = "hdbandit:seed"
_SEED_LIMIT = 2**53  # Attributes are JSON, in which larger integers may lose digits.
_NAMES_PER_ATTRIBUTE = 100  # An attribute holds 64 kB in MySQL, so a mapping is stored in parts.


class Settings(NamedTuple):
    """The arguments of `HDBanditSampler` that decide what it plays.

    Attributes
    ----------
    seed : int
        Fixes every draw.
    defaults : dict
        The start of some parameters, by name.
    steps : dict
        The size of some numbers' first probes, by name and in their own units.
    """

    seed: int
    defaults: dict[str, Any]
    steps: dict[str, float]

    @property
    def mappings(self) -> dict[str, dict[str, Any]]:
        """The two settings that name parameters, each under the name of its argument."""
        return {"defaults": self.defaults, "steps": self.steps}


def checked(seed: int | None, defaults: object, steps: object) -> Settings:
    """Return the sampler's arguments as plain values, or raise a `ValueError`.

    Parameters
    ----------
    seed : int or None
        What the user gave. For None, a seed is drawn.
    defaults, steps : object
        What the user gave. Each must be a mapping with names as keys, or None.
    """
    if seed is None:
        seed = int(np.random.default_rng().integers(_SEED_LIMIT))
    checked_steps = {
        name: checks.real(f"steps[{name!r}]", step, above=0)
        for name, step in _checked_mapping("steps", steps).items()
    }
    return Settings(
        seed=checks.integer("seed", seed, low=0),
        defaults=_checked_mapping("defaults", defaults),
        steps=checked_steps,
    )


def range_errors(settings: Settings, name: str, distribution: Any) -> Iterator[str]:
    """Yield a message if a parameter's default does not fit its range, and one if its step doesn't.

    Parameters
    ----------
    settings : Settings
        The sampler's own.
    name : str
        The parameter's name.
    distribution : optuna.distributions.BaseDistribution
        The range that a trial asked for.
    """
    if name in settings.defaults:
        value = settings.defaults[name]
        if not allows(distribution, value):
            yield f"defaults[{name!r}] must lie in {distribution}, got {checks.brief(value)}"
    if name in settings.steps:
        step = settings.steps[name]
        is_category = isinstance(distribution, CategoricalDistribution)
        if is_category or step > distribution.high - distribution.low:
            yield (
                f"steps[{name!r}] must be at most a number's range, got {step:g} for {distribution}"
            )


def likely_mistakes(settings: Settings, used: Mapping[str, Any]) -> Iterator[str]:
    """Yield a message for each default or step that no trial has used, or that does not fit.

    Parameters
    ----------
    settings : Settings
        The sampler's own.
    used : mapping
        The range of every parameter that the study has asked for, by name.
    """
    for argument, given in settings.mappings.items():
        for name in sorted(given.keys() - used.keys()):
            similar = difflib.get_close_matches(name, used.keys() - given.keys(), n=1)
            hint = f"did you mean {similar[0]!r}?" if similar else "is it conditional, or misspelt?"
            yield f"{argument} has {name!r}, which no trial has used; {hint}"
    for name, distribution in used.items():
        yield from range_errors(settings, name, distribution)


def load(study: Any, own: Settings) -> Settings:
    """Return the settings that hold for a study.

    The study's seed comes before the sampler's, so that two samplers play halves of one pair. The
    sampler's defaults and steps come before the study's.

    Parameters
    ----------
    study : optuna.Study
        The study.
    own : Settings
        The sampler's own.
    """
    stored = study._storage.get_study_system_attrs(study._study_id)
    return Settings(
        seed=stored.get(_SEED_KEY, own.seed),
        defaults=own.defaults or _read_mapping(stored, "defaults"),
        steps=own.steps or _read_mapping(stored, "steps"),
    )


def store(study: Any, own: Settings) -> None:
    """Write the sampler's defaults and steps to a study, and its seed if the study has none.

    Parameters
    ----------
    study : optuna.Study
        The study. What it holds already is not written again.
    own : Settings
        The sampler's own.
    """
    stored = study._storage.get_study_system_attrs(study._study_id)
    changes: dict[str, Any] = {}
    if _SEED_KEY not in stored:
        changes[_SEED_KEY] = own.seed
    for argument, values in own.mappings.items():
        if values and values != _read_mapping(stored, argument):
            changes |= _split_mapping(stored, argument, values)
    for key, value in changes.items():
        study._storage.set_study_system_attr(study._study_id, key, value)


def _checked_mapping(argument: str, values: object) -> dict[str, Any]:
    if values is None:
        return {}
    if not isinstance(values, Mapping) or not all(isinstance(name, str) for name in values):
        raise ValueError(
            f"{argument} must map the names of parameters to values, got {checks.brief(values)}"
        )
    return {name: _plain(value) for name, value in values.items()}


def _plain(value: Any) -> Any:
    """Turn a NumPy scalar, which JSON cannot hold, into Python's."""
    return value.item() if isinstance(value, np.generic) else value


def _part_keys(argument: str) -> Iterator[str]:
    """Yield the attributes for the parts of a mapping, without end."""
    yield f"hdbandit:{argument}"
    for part in count(1):
        yield f"hdbandit:{argument}{part}"


def _read_mapping(stored: Mapping[str, Any], argument: str) -> dict[str, Any]:
    values: dict[str, Any] = {}
    for key in _part_keys(argument):
        if key not in stored:
            break
        values.update(stored[key])
    return values


def _split_mapping(
    stored: Mapping[str, Any], argument: str, values: Mapping[str, Any]
) -> dict[str, Any]:
    """Return the attributes that hold a mapping. Parts left from a longer one are emptied."""
    attributes = {}
    remaining = iter(values.items())
    for key in _part_keys(argument):
        part = dict(islice(remaining, _NAMES_PER_ATTRIBUTE))
        if not part and key not in stored:
            break
        attributes[key] = part
    return attributes
