"""The sampler's arguments: their checks, and their place in the study's system attributes."""

import difflib
from collections.abc import Iterator, Mapping
from itertools import count, islice, takewhile
from typing import Any, NamedTuple

import numpy as np
from optuna.distributions import CategoricalDistribution

from hdbandit_agents.optuna.knobs import allows
from hdbandit_gym.inputs import checks

_SEED = "hdbandit:seed"
_NAMES_A_PART = 100  # An attribute holds 64 kB in MySQL.


class Settings(NamedTuple):
    seed: int
    defaults: dict[str, Any]
    steps: dict[str, float]


def checked(seed: int | None, defaults: object, steps: object) -> Settings:
    if seed is None:
        seed = int(np.random.default_rng().integers(2**53))
    sizes = {n: checks.real(f"steps[{n!r}]", v, above=0) for n, v in _named("steps", steps).items()}
    return Settings(checks.integer("seed", seed, low=0), _named("defaults", defaults), sizes)


def _named(argument: str, values: object) -> dict[str, Any]:
    values = {} if values is None else values
    if not isinstance(values, Mapping) or not all(isinstance(name, str) for name in values):
        raise ValueError(
            f"{argument} must map the names of parameters to values, got {checks.brief(values)}"
        )
    return {n: v.item() if isinstance(v, np.generic) else v for n, v in values.items()}


def complaints(settings: Settings, name: str, distribution: Any) -> Iterator[str]:
    if name in settings.defaults and not allows(distribution, value := settings.defaults[name]):
        yield f"defaults[{name!r}] must lie in {distribution}, got {checks.brief(value)}"
    if (step := settings.steps.get(name)) and (
        isinstance(distribution, CategoricalDistribution)
        or step > distribution.high - distribution.low
    ):
        yield f"steps[{name!r}] must be at most a number's range, got {step:g} for {distribution}"


def doubts(settings: Settings, used: Mapping[str, Any]) -> Iterator[str]:
    for argument, names in {"defaults": settings.defaults, "steps": settings.steps}.items():
        for name in sorted(names.keys() - used.keys()):
            close = difflib.get_close_matches(name, used.keys() - names.keys(), n=1)
            hint = f"did you mean {close[0]!r}?" if close else "is it conditional, or misspelt?"
            yield f"{argument} has {name!r}, which no trial has used; {hint}"
    for name, distribution in used.items():
        yield from complaints(settings, name, distribution)


def load(study: Any, own: Settings) -> Settings:
    """The study's seed comes before the sampler's, so that two samplers play halves of one pair."""
    stored = study._storage.get_study_system_attrs(study._study_id)
    defaults, steps = (
        own.defaults or _joined(stored, "defaults"),
        own.steps or _joined(stored, "steps"),
    )
    return Settings(stored.get(_SEED, own.seed), defaults, steps)


def store(study: Any, own: Settings) -> None:
    stored = study._storage.get_study_system_attrs(study._study_id)
    changes: dict[str, Any] = {} if _SEED in stored else {_SEED: own.seed}
    for argument, values in {"defaults": own.defaults, "steps": own.steps}.items():
        if values and values != _joined(stored, argument):
            items = iter(values.items())
            for key in _keys(argument):
                if not (part := dict(islice(items, _NAMES_A_PART))) and key not in stored:
                    break
                changes[key] = part
    for key, value in changes.items():
        study._storage.set_study_system_attr(study._study_id, key, value)


def _keys(argument: str) -> Iterator[str]:
    return (f"hdbandit:{argument}{part or ''}" for part in count())


def _joined(stored: Mapping[str, Any], argument: str) -> dict[str, Any]:
    parts = takewhile(stored.__contains__, _keys(argument))
    return {name: value for key in parts for name, value in stored[key].items()}
