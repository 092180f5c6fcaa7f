"""The random generators that other people's code draws from: find them, seed them, restore them.

A user's function may draw from a global generator, or from one that it keeps in its module, its
closure or its object. Seeding those makes a run reproducible, and restoring them keeps a question
to an agent from changing its run. The generators of NumPy, Python and PyTorch are known. The
library's own seeding is in `kernels/streams.py`.
"""

import gc
import random
import sys
import sysconfig
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager
from types import CodeType, FunctionType, ModuleType
from typing import Any

import numpy as np

from hdbandit_gym.sources import is_ours

_MAX_OBJECTS = 50_000
"""A search looks at no more objects than this, so that a large data set cannot hold it up."""
_SEED_BITS = 32
"""NumPy's global generator takes no longer seed."""
_LIBRARY_FOLDERS = tuple(sysconfig.get_path(name) for name in ("stdlib", "purelib", "platlib"))


def generators_behind(*roots: Any) -> list[Any]:
    """Find the generators that functions or objects can reach, by their data and their code.

    Parameters
    ----------
    *roots : object
        Where the search starts. It follows what they hold, and the global names in their code.
        It leaves out the code of installed libraries, unless a root comes from one.

    Returns
    -------
    list
        The generators, nearest first. A NumPy `Generator` appears as its bit generator.
    """
    root_packages = {_package_of(getattr(root, "__module__", None)) for root in roots}
    generator_classes = _generator_classes()
    found = []
    seen = {id(root) for root in roots}
    queue = list(roots)
    for thing in queue:  # The queue grows meanwhile, which makes this a breadth-first search.
        if isinstance(thing, generator_classes):
            if not isinstance(thing, random.SystemRandom):  # That has no state.
                found.append(thing)
            continue
        for part in _parts(thing, root_packages):
            # What the garbage collector does not track, such as a number, holds no other object.
            is_of_interest = gc.is_tracked(part) or isinstance(part, generator_classes)
            if is_of_interest and id(part) not in seen and len(seen) < _MAX_OBJECTS:
                seen.add(id(part))
                queue.append(part)
    return found


@contextmanager
def restored(generators: Iterable[Any] = ()) -> Iterator[None]:
    """At the end of a `with` block, undo its draws from these generators and the global ones.

    Parameters
    ----------
    generators : list, optional
        What `generators_behind` found.
    """
    with ExitStack() as at_exit:
        for rng in (*_global_generators(), *generators):
            if isinstance(rng, np.random.BitGenerator):
                at_exit.callback(setattr, rng, "state", rng.state)
            elif hasattr(rng, "getstate"):  # Python's
                at_exit.callback(rng.setstate, rng.getstate())
            else:  # PyTorch's, or NumPy's `RandomState`
                at_exit.callback(rng.set_state, rng.get_state())
        yield


@contextmanager
def seeded(rng: np.random.Generator, generators: Iterable[Any] = ()) -> Iterator[None]:
    """Seed these generators and the global ones for a `with` block, and restore them after it.

    Parameters
    ----------
    rng : Generator
        One draw from it fixes all the seeds, however many generators there are.
    generators : list, optional
        What `generators_behind` found. It is read twice, so it must not be an iterator.
    """
    first_seed = int(rng.integers(2**_SEED_BITS))
    later_seeds = random.Random(first_seed)
    with restored(generators):
        first, *others = *_global_generators(), *generators
        _seed(first, first_seed)
        for other in others:
            _seed(other, later_seeds.getrandbits(_SEED_BITS))
        yield


def _seed(rng: Any, seed: int) -> None:
    if isinstance(rng, np.random.BitGenerator):
        rng.state = type(rng)(seed).state
    elif hasattr(rng, "manual_seed"):  # PyTorch's
        rng.manual_seed(seed)
    else:  # Python's, or NumPy's `RandomState`
        rng.seed(seed)


def _generator_classes() -> tuple[type, ...]:
    classes: list[type] = [np.random.BitGenerator, np.random.RandomState, random.Random]
    torch = sys.modules.get("torch")  # It is slow to import, and matters only if it is in use.
    if torch:
        classes.append(torch.Generator)
    return tuple(classes)


def _global_generators() -> list[Any]:
    """Return them in a fixed order. The two modules have the methods of their generators."""
    generators: list[Any] = [np.random, random]
    torch = sys.modules.get("torch")
    if torch:
        generators.append(torch.default_generator)
    return generators


def _parts(thing: Any, root_packages: set[str]) -> list[Any]:
    """Return the objects that the search goes on to from this one."""
    if isinstance(thing, ModuleType):
        return []  # A function brings those of a module's members that it names.

    if isinstance(thing, type):
        if not _is_followed(thing.__module__, root_packages):
            return []
        return [*vars(thing).values(), *thing.__bases__]

    if isinstance(thing, FunctionType):
        parts = [thing.__closure__, thing.__defaults__, thing.__kwdefaults__, vars(thing)]
        if _is_followed(thing.__globals__.get("__name__"), root_packages):
            parts += _globals_named_by(thing, root_packages)
        return parts

    return gc.get_referents(thing)


def _globals_named_by(function: FunctionType, root_packages: set[str]) -> list[Any]:
    """Return the values of the names in a function's code.

    Code lists `helpers.rng` as two names, so each name is looked up in the function's module, and
    in each followed module that is found that way.
    """
    names = list(_names_in(function.__code__))
    values = []
    namespaces = [function.__globals__]
    for namespace in namespaces:  # The list grows meanwhile.
        for name in names:
            if name not in namespace:
                continue
            value = namespace[name]
            values.append(value)
            if isinstance(value, ModuleType) and _is_followed(value.__name__, root_packages):
                is_listed = any(vars(value) is listed for listed in namespaces)
                if not is_listed:
                    namespaces.append(vars(value))
    return values


def _names_in(code: CodeType) -> Iterator[str]:
    """Yield the global names and attributes that code uses, in its nested functions too."""
    yield from code.co_names
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _names_in(constant)


def _is_followed(module: str | None, root_packages: set[str]) -> bool:
    """Return whether the search reads a module's code: a user's own, or that of a root."""
    package = _package_of(module)
    if package in sys.stdlib_module_names or is_ours(str(module)):
        return False
    loaded = sys.modules.get(str(module))
    file = getattr(loaded, "__file__", None) or ""
    is_installed = file.startswith(_LIBRARY_FOLDERS)
    return package in root_packages or not is_installed


def _package_of(module: str | None) -> str:
    return str(module).partition(".")[0]
