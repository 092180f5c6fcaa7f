"""Which episodes a request stands for. `collect` and `evaluate` agree on them."""

from collections.abc import Mapping
from typing import Any

from hdbandit_bench import catalog
from hdbandit_gym.inputs import checks
from hdbandit_gym.kernels.streams import Tag, generator
from hdbandit_gym.support.arrays import Ints

DEFAULT_HORIZON = 100
_SEED_LIMIT = 2**63
"""An episode's seed is below this, so that it fits a 64-bit integer."""


def episode_seeds(seed: int, count: int) -> Ints:
    """Return the seed of each episode's reset. Another `seed` gives none of the same.

    Parameters
    ----------
    seed : int
        The user's.
    count : int
        How many episodes there are. The first seeds do not depend on it.
    """
    return generator(seed, Tag.EPISODES).integers(_SEED_LIMIT, size=count)


def episode_arguments(env: Any, env_args: Mapping[str, Any] | None) -> dict[str, Any]:
    """Return the environment's arguments, with a horizon and a new instance in each episode.

    Parameters
    ----------
    env : str or class
        The environment. One that has only one instance draws just its contexts anew.
    env_args : dict or None
        The user's arguments.
    """
    if not isinstance(env_args, Mapping | None):
        raise ValueError(f"env_args must be a dict or None, got {checks.brief(env_args)}")
    spec = catalog.env_spec(env)
    arguments = {"horizon": spec.kwargs.get("horizon", DEFAULT_HORIZON), **(env_args or {})}
    if getattr(spec.entry_point, "has_one_instance", False):
        return arguments
    if not arguments.setdefault("resample_instance", True):
        raise ValueError("resample_instance must be True, or a benchmark's instance is played")
    return arguments
