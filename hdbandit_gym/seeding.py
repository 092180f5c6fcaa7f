"""The random generators that other people's code draws from: find them, seed them, restore them."""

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
_LIBRARY_FOLDERS = tuple(map(sysconfig.get_path, ("stdlib", "purelib", "platlib")))


def generators_behind(*roots: Any) -> list[Any]:
    """Those that functions or objects can reach, through their data and the names in their code.

    The code of installed libraries is left out, unless a root comes from one.
    """
    homes = {_package(getattr(root, "__module__", None)) for root in roots}
    kinds: tuple[type, ...] = np.random.BitGenerator, np.random.RandomState, random.Random
    if torch := sys.modules.get("torch"):
        kinds += (torch.Generator,)
    found, queue, seen = [], list(roots), set(map(id, roots))
    for each in queue:
        if isinstance(each, kinds):
            found += [] if isinstance(each, random.SystemRandom) else [each]
            continue
        for part in _parts(each, homes):
            holds_more = gc.is_tracked(part) or isinstance(part, kinds)
            if holds_more and id(part) not in seen and len(seen) < _MAX_OBJECTS:
                seen.add(id(part))
                queue.append(part)
    return found


@contextmanager
def restored(generators: Iterable[Any] = ()) -> Iterator[None]:
    """Undo all draws from these generators, and from the global ones."""
    with ExitStack() as restore:
        for each in (*_global_generators(), *generators):
            if isinstance(each, np.random.BitGenerator):
                restore.callback(setattr, each, "state", each.state)
            elif hasattr(each, "getstate"):
                restore.callback(each.setstate, each.getstate())
            else:
                restore.callback(each.set_state, each.get_state())
        yield


@contextmanager
def seeded(rng: np.random.Generator, generators: Iterable[Any] = ()) -> Iterator[None]:
    """For a block, seed these generators and the global ones from one draw."""
    first = int(rng.integers(2**32))
    seeds = random.Random(first)
    with restored(generators):
        for place, each in enumerate((*_global_generators(), *generators)):
            seed = seeds.getrandbits(32) if place else first
            if isinstance(each, np.random.BitGenerator):
                each.state = type(each)(seed).state
            elif hasattr(each, "manual_seed"):
                each.manual_seed(seed)
            else:
                each.seed(seed)
        yield


def _global_generators() -> list[Any]:
    torch = sys.modules.get("torch")
    return [np.random, random, *([torch.default_generator] if torch else [])]


def _parts(thing: Any, homes: set[str]) -> list[Any]:
    if isinstance(thing, ModuleType):
        return []  # A function brings those of a module's members that it names.
    if isinstance(thing, type):
        own = _is_followed(thing.__module__, homes)
        return [*vars(thing).values(), *thing.__bases__] if own else []
    if not isinstance(thing, FunctionType):
        return gc.get_referents(thing)
    parts = [thing.__closure__, thing.__defaults__, thing.__kwdefaults__, vars(thing)]
    if _is_followed(thing.__globals__.get("__name__"), homes):
        names, spaces = list(_names(thing.__code__)), [thing.__globals__]
        for space in spaces:
            for value in (space[name] for name in names if name in space):
                parts.append(value)
                is_own = isinstance(value, ModuleType) and _is_followed(value.__name__, homes)
                if is_own and not any(vars(value) is each for each in spaces):
                    spaces.append(vars(value))
    return parts


def _names(code: CodeType) -> Iterator[str]:
    yield from code.co_names
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _names(constant)


def _is_followed(module: str | None, homes: set[str]) -> bool:
    if _package(module) in sys.stdlib_module_names or is_ours(str(module)):
        return False
    file = getattr(sys.modules.get(str(module)), "__file__", None) or ""
    return _package(module) in homes or not file.startswith(_LIBRARY_FOLDERS)


def _package(module: str | None) -> str:
    return str(module).partition(".")[0]
