"""Compiled kernels on disk."""

import hashlib
import sys
from collections.abc import Iterator
from functools import cache
from pathlib import Path
from typing import Any

from numba import types
from numba.core.caching import FunctionCache, IndexDataCacheFile

OUR_PREFIX = "hdbandit_"


class SourceKeyedCache(FunctionCache):  # type: ignore[misc]
    """A disk cache that any change to the packages behind a kernel invalidates.

    Numba's own watches only the kernel's file, and would serve stale code after an upgrade that
    changes a helper. A file for each signature also keeps parallel workers from mixing up theirs.
    """

    def load_overload(self, signature: Any, context: Any) -> Any:
        return super().load_overload(signature, context) if self._select(signature) else None

    def save_overload(self, signature: Any, compiled: Any) -> None:
        if self._select(signature):
            super().save_overload(signature, compiled)

    def _select(self, signature: Any) -> bool:
        modules = {__name__, self._py_func.__module__, *_state_modules(signature)}
        packages = sorted({module.partition(".")[0] for module in modules})
        if not all(package.startswith(OUR_PREFIX) for package in packages):
            return False  # A user's class may change, or be missing in the next process.
        name = hashlib.sha256(str(signature).encode()).hexdigest()[:16]
        self._cache_file = IndexDataCacheFile(
            self._cache_path, f"{self._impl.filename_base}.{name}", [*map(source_digest, packages)]
        )
        return True


def _state_modules(kinds: Any) -> Iterator[str]:
    for kind in kinds:
        if isinstance(kind, types.BaseNamedTuple):
            yield kind.instance_class.__module__
            yield from _state_modules(kind)


@cache
def source_digest(package: str) -> str:
    """A hash of every Python file in an imported package."""
    files = sorted(Path(sys.modules[package].__path__[0]).rglob("*.py"))
    return hashlib.sha256(b"".join(file.read_bytes() for file in files)).hexdigest()
