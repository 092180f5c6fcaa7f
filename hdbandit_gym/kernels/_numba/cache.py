"""Compiled kernels on disk. Whatever is wrong with the files costs one compilation at most."""

import hashlib
import pickle
import sys
import uuid
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from typing import Any

import llvmlite
import numba
from numba import types
from numba.core.caching import CompileResultCacheImpl, NullCache
from numba.core.serialize import dumps

from hdbandit_gym.sources import code_digest, edited, is_ours

MAX_FILES = 1_000
"""In one folder. Past it, the oldest go."""
_CHECKSUM_BYTES = hashlib.sha256().digest_size


class SourceKeyedCache(NullCache):  # type: ignore[misc]
    """A file for each signature of a kernel, named after all the code that the kernel can reach.

    Numba's own cache watches only the kernel's file, and would serve stale code after a change to
    a helper. It also has an index that can fall out of step with the data, and no checksum.
    """

    def __init__(self, function: Callable[..., Any]) -> None:
        self._function = function

    def load_overload(self, signature: Any, context: Any) -> Any:
        context.refresh()
        with suppress(Exception):  # No folder, no file, or none that loads: compile.
            if file := self._file(signature, context.codegen()):
                stored = file.read_bytes()
                payload = stored[_CHECKSUM_BYTES:]
                if stored[:_CHECKSUM_BYTES] == _checksum(file, payload):
                    return self._format.rebuild(context, pickle.loads(payload))
        return None

    def save_overload(self, signature: Any, compiled: Any) -> None:
        with suppress(Exception):  # No folder, or no room: the next process compiles again.
            file = self._file(signature, compiled.codegen)
            if file and self._format.check_cachable(compiled):
                _store(file, dumps(self._format.reduce(compiled)))

    @cached_property
    def _format(self) -> Any:
        return CompileResultCacheImpl(self._function)  # It raises if no folder is writable.

    def _file(self, signature: Any, codegen: Any) -> Path | None:
        modules = [self._function.__module__, *_state_modules(signature)]
        # A user's class may change unseen, and an edited file may not be the one that is running.
        if not all(map(is_ours, modules)) or edited(*modules):
            return None
        compiler = numba.__version__, llvmlite.__version__, sys.implementation.cache_tag
        options = codegen.magic_tuple(), numba.config.OPT, numba.config.BOUNDSCHECK
        variant = hashlib.sha256(repr((modules, str(signature), compiler, options)).encode())
        name = f"{self._function.__qualname__}-{variant.hexdigest()[:16]}"
        folder = Path(self._format.locator.get_cache_path())
        return folder / f"{name}-{code_digest(*modules)[:16]}.kernel"


def _state_modules(kinds: Any) -> Iterator[str]:
    for kind in kinds:
        if isinstance(kind, types.BaseNamedTuple):
            yield kind.instance_class.__module__
        if isinstance(kind, types.BaseTuple):
            yield from _state_modules(kind)


def _checksum(file: Path, payload: bytes) -> bytes:
    return hashlib.sha256(file.name.encode() + payload).digest()


def _store(file: Path, payload: bytes) -> None:
    """Write a whole file or none, in place of what earlier code compiled to."""
    file.parent.mkdir(parents=True, exist_ok=True)
    with suppress(OSError):  # Another process may be at the same work.
        kept = list(file.parent.glob("*.kernel"))
        superseded = [old for old in kept if old.name.startswith(file.name.rpartition("-")[0])]
        kept.sort(key=lambda old: old.stat().st_mtime, reverse=True)
        for old in superseded + kept[MAX_FILES - 1 :]:
            old.unlink(missing_ok=True)
    draft = file.with_name(f"{uuid.uuid4().hex}.kernel")
    try:
        draft.write_bytes(_checksum(file, payload) + payload)
        draft.replace(file)
    finally:
        draft.unlink(missing_ok=True)
