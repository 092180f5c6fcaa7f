"""Compiled kernels on disk. Whatever is wrong with the files costs one compilation at most.

A file is named `KERNEL-VARIANT-CODE.kernel`. VARIANT is a hash of the signature and the compiler,
and CODE of all the source that the kernel can reach. So neither an edit nor an upgrade can serve
stale code. The file holds a checksum, and then a pickle.
"""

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
from numba.core.runtime import rtsys
from numba.core.serialize import dumps

from hdbandit_gym.sources import code_digest, edited, is_ours

MAX_FILES = 1_000
"""The most files that one folder keeps. Past it, the oldest are deleted."""
_HASH_DIGITS = 16
"""A file's name has this many hexadecimal digits of each hash."""
_CHECKSUM_BYTES = hashlib.sha256().digest_size


class SourceKeyedCache(NullCache):  # type: ignore[misc]
    """A file for each signature of a kernel, named after all the code that the kernel can reach.

    Numba's own cache watches only the kernel's file, and would serve stale code after a change to
    a helper. It also has an index that can fall out of step with the data, and no checksum.

    Parameters
    ----------
    function : callable
        The kernel's Python function.
    """

    def __init__(self, function: Callable[..., Any]) -> None:
        self._function = function

    def load_overload(self, signature: Any, context: Any) -> Any:
        """Return the stored code for a signature, or None to have it compiled.

        Parameters
        ----------
        signature : tuple
            Numba's types of the arguments.
        context : CPUContext
            The target that the code is loaded into.
        """
        # Numba's own cache calls `context.refresh()`, which imports all that it can compile. That
        # takes longer than the rest of a short program, and stored code needs only the runtime.
        rtsys.initialize(context)
        with suppress(Exception):  # There may be no folder, no file, or none that loads.
            file = self._file(signature, context.codegen())
            if file is None:
                return None
            stored = file.read_bytes()
            checksum = stored[:_CHECKSUM_BYTES]
            payload = stored[_CHECKSUM_BYTES:]
            if checksum == _checksum(file, payload):
                return self._serializer.rebuild(context, pickle.loads(payload))
        return None

    def save_overload(self, signature: Any, compiled: Any) -> None:
        """Store the code for a signature. If that fails, the next process compiles it again.

        Parameters
        ----------
        signature : tuple
            Numba's types of the arguments.
        compiled : CompileResult
            The code.
        """
        with suppress(Exception):  # There may be no folder, or no room.
            file = self._file(signature, compiled.codegen)
            if file is not None and self._serializer.check_cachable(compiled):
                _store(file, dumps(self._serializer.reduce(compiled)))

    @cached_property
    def _serializer(self) -> Any:
        """Numba's own, which also finds the folder. It raises if none is writable."""
        return CompileResultCacheImpl(self._function)

    def _file(self, signature: Any, codegen: Any) -> Path | None:
        """Return the file for a signature, or None if it must not be cached."""
        modules = [self._function.__module__, *_state_modules(signature)]
        # A user's class may change unseen, and an edited file may not be the one that is running.
        if not all(map(is_ours, modules)) or edited(*modules):
            return None

        versions = (numba.__version__, llvmlite.__version__, sys.implementation.cache_tag)
        options = (codegen.magic_tuple(), numba.config.OPT, numba.config.BOUNDSCHECK)
        description = repr((modules, str(signature), versions, options))
        variant = hashlib.sha256(description.encode()).hexdigest()[:_HASH_DIGITS]
        code = code_digest(*modules)[:_HASH_DIGITS]

        folder = Path(self._serializer.locator.get_cache_path())
        return folder / f"{self._function.__qualname__}-{variant}-{code}.kernel"


def _state_modules(numba_types: Any) -> Iterator[str]:
    """Yield the module of each NamedTuple among these types, however deeply it is nested."""
    for numba_type in numba_types:
        if isinstance(numba_type, types.BaseNamedTuple):
            yield numba_type.instance_class.__module__
        if isinstance(numba_type, types.BaseTuple):
            yield from _state_modules(numba_type)


def _checksum(file: Path, payload: bytes) -> bytes:
    """Hash a file with its name, so that it does not load under the name of another kernel."""
    return hashlib.sha256(file.name.encode() + payload).digest()


def _store(file: Path, payload: bytes) -> None:
    """Write a whole file or none, so that no other process reads a part of it."""
    file.parent.mkdir(parents=True, exist_ok=True)
    with suppress(OSError):  # Another process may be deleting the same files.
        _make_room_for(file)

    # The draft has the suffix too, so one that a crash leaves behind is deleted in its turn.
    draft = file.with_name(f"{uuid.uuid4().hex}.kernel")
    try:
        draft.write_bytes(_checksum(file, payload) + payload)
        draft.replace(file)
    finally:
        draft.unlink(missing_ok=True)


def _make_room_for(file: Path) -> None:
    """Delete what earlier code of this variant compiled to, and the oldest of a full folder."""
    stored = list(file.parent.glob("*.kernel"))
    kernel_and_variant, _, _ = file.name.rpartition("-")
    superseded = [old for old in stored if old.name.startswith(kernel_and_variant)]
    newest_first = sorted(stored, key=lambda old: old.stat().st_mtime, reverse=True)
    surplus = newest_first[MAX_FILES - 1 :]
    for old in superseded + surplus:
        old.unlink(missing_ok=True)
