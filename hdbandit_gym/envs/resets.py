"""The seeds and options of a reset, for single and vector environments alike."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from hdbandit_gym.inputs import checks
from hdbandit_gym.kernels.streams import Tag

UNKNOWN_SEED = -1
"""What Gymnasium's `np_random_seed` is once `np_random` has been set."""

_IGNORED_OPTIONS = {"minari_autoseed"}  # Minari's collector passes its own option on.


class Split(NamedTuple):
    """The streams from which the episodes of one split draw. Those of two splits are independent.

    Attributes
    ----------
    noise, instances : Tag
        That of the noise and the contexts, and that of `resample_instance`.
    """

    noise: Tag
    instances: Tag


SPLITS = {
    "train": Split(noise=Tag.NOISE, instances=Tag.RESAMPLED_INSTANCE),
    "test": Split(noise=Tag.TEST_NOISE, instances=Tag.TEST_INSTANCE),
}


def asked_instance_seed(options: Any, *, also: tuple[str, ...] = ()) -> int | None:
    """Return the `instance_seed` among the options of a reset, or None if there is none.

    Parameters
    ----------
    options : dict or None
        What the caller of `reset` passed.
    also : tuple of str, optional
        The other options that the environment knows.

    Raises
    ------
    ValueError
        If an option is unknown, or the seed is no integer of at least 0.
    """
    if options is None:
        return None
    if not isinstance(options, Mapping):
        raise ValueError(f"options must be a dict or None, got {checks.brief(options)}")
    for name in options.keys() - _IGNORED_OPTIONS:
        checks.choice("option of reset", name, ("instance_seed", *also))
    seed = options.get("instance_seed")
    if seed is None:
        return None
    return checks.integer("the option instance_seed", seed, low=0)


def seed_from(np_random: object) -> int:
    """Draw a seed for an environment's own streams.

    Parameters
    ----------
    np_random : Generator
        What a user has assigned to the environment's `np_random`.
    """
    if not isinstance(np_random, np.random.Generator):
        raise ValueError(f"np_random must be a NumPy Generator, got {checks.brief(np_random)}")
    return int(np_random.integers(2**63))


def seeds_of_sub_envs(seed: Any, num_envs: int) -> list[int | None]:
    """Return a seed, or None, for each sub-env of a vector environment.

    Parameters
    ----------
    seed : int, sequence or None
        The first of consecutive seeds, or a seed or None for each sub-env, or None for all.
    num_envs : int
        The number of sub-envs.
    """
    if seed is None:
        return [None] * num_envs
    is_list = isinstance(seed, Sequence) or np.ndim(seed) > 0
    if not is_list:
        first = checks.integer("seed", seed, low=0)
        return list(range(first, first + num_envs))
    if len(seed) != num_envs:
        raise ValueError(f"seed must list {num_envs} seeds, one a sub-env, got {len(seed)}")
    if isinstance(seed, np.ndarray) and seed.ndim == 1 and seed.dtype.kind in "iu":
        checks.integer("seed", seed.min(), low=0)
        return list(seed.tolist())
    return [None if each is None else checks.integer("seed", each, low=0) for each in seed]
