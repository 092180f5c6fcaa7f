"""The code that a module uses, so that compiled kernels and stored runs outlive unrelated edits.

Modules go by their dotted names, and are *ours* if they are in one of the three `PACKAGES`. Their
imports are read from their source, without running it.
"""

import ast
import hashlib
from collections.abc import Iterable
from functools import cache, lru_cache
from importlib import import_module
from importlib.util import find_spec, resolve_name
from pathlib import Path
from typing import Any, NamedTuple

PACKAGES = ("hdbandit_gym", "hdbandit_agents", "hdbandit_bench")
"""Our packages. Each may import only from those before it."""

_WHOLE_MODULE = "*"
"""The name that a plain `import module` counts as taking."""
_MAX_PARSED_FILES = 4096
"""Users' files are parsed too, and anew after each edit, so only this many results are kept."""


class ModuleText(NamedTuple):
    """A module's file, as this process first read it.

    Attributes
    ----------
    path : Path
        Where the file is.
    text : bytes
        What it held.
    """

    path: Path
    text: bytes


class _Program(NamedTuple):
    """What parsing a file gives: a hash of what it does, and all of its import statements."""

    digest: str
    imports: list[ast.Import | ast.ImportFrom]


class _Import(NamedTuple):
    """One name of a statement `from origin import name as alias`."""

    origin: str
    name: str
    alias: str | None


def code_digest(*modules: str, without: Iterable[str] = ()) -> str:
    """Return a hash of these modules of ours, and of all of ours that they import.

    Parameters
    ----------
    *modules : str
        Their dotted names. Imports are followed however indirect they are.
    without : list of str, optional
        Modules whose import is not followed.
    """
    used = sorted(modules_behind(*modules, without=without))
    digests = [(module, program_digest(_source(module).text)) for module in used]
    return _digest_of_repr(digests)


def program_digest(text: bytes) -> str:
    """Return a hash of what Python source does. Its comments, docstrings and layout do not count.

    Parameters
    ----------
    text : bytes
        The content of a file. If it is not valid Python, all of it counts.
    """
    try:
        return _parse(text).digest
    except (SyntaxError, ValueError):
        return hashlib.sha256(text).hexdigest()


def modules_behind(*modules: str, without: Iterable[str] = ()) -> set[str]:
    """Return these modules, and all of ours that they import, however indirectly.

    Parameters
    ----------
    *modules : str
        Their dotted names. Those that are not ours are left out.
    without : list of str, optional
        Modules whose import is not followed.
    """
    found: set[str] = set()
    newest = {module for module in modules if is_ours(module)}
    while newest:
        found |= newest
        imported: set[str] = set()
        for module in newest:
            imported |= imported_by(module)
        newest = imported.difference(found, without)
    return found


def imported_by(module: str) -> set[str]:
    """Return those of our modules that one imports from, inside its functions too.

    A name that a package merely passes on counts as an import of the module that it came from.

    Parameters
    ----------
    module : str
        The dotted name of one of our modules.
    """
    imported = {_providing_module(each.origin, each.name) for each in _imports(module)}
    return imported - {module}


def passed_on(package: str, name: str) -> Any:
    """Import a name that a package of ours imports only for type checkers, and return it.

    Parameters
    ----------
    package : str
        The package's dotted name.
    name : str
        One of the names that its `__init__.py` imports.
    """
    return getattr(import_module(_providing_module(package, name)), name)


def is_ours(module: str) -> bool:
    """Return whether a dotted name is that of a module in one of our packages.

    Parameters
    ----------
    module : str
        Any name.
    """
    package = module.partition(".")[0]
    return package in PACKAGES and module in sources(package)


def edited(*modules: str) -> bool:
    """Return whether the code behind these modules has changed on disk since this process read it.

    Parameters
    ----------
    *modules : str
        Their dotted names.
    """
    for module in modules_behind(*modules):
        source = _source(module)
        if source.path.read_bytes() != source.text:
            return True
    return False


@cache
def sources(package: str) -> dict[str, ModuleText]:
    """Return a package's modules by their dotted names, as they were at the first call.

    Parameters
    ----------
    package : str
        The name of a top-level package. One that is not installed has no modules.
    """
    spec = find_spec(package)
    if spec is None or not spec.submodule_search_locations:
        return {}
    found = {}
    for location in spec.submodule_search_locations:
        folder = Path(location)
        for path in folder.rglob("*.py"):
            if path.is_file():
                parts = path.relative_to(folder).with_suffix("").parts
                module = ".".join([package, *parts]).removesuffix(".__init__")
                found[module] = ModuleText(path, path.read_bytes())
    return found


def _source(module: str) -> ModuleText:
    package = module.partition(".")[0]
    return sources(package)[module]


def _is_package(module: str) -> bool:
    return _source(module).path.stem == "__init__"


def _digest_of_repr(value: object) -> str:
    return hashlib.sha256(repr(value).encode()).hexdigest()


@lru_cache(maxsize=_MAX_PARSED_FILES)
def _parse(text: bytes) -> _Program:
    """Flatten a file's syntax tree into tokens to hash, and collect its imports on the way.

    Every process does this for each module that it uses, so it takes a single pass.
    """
    tokens: list[object] = []
    imports = []
    queue: list[object] = [ast.parse(text)]
    for node in queue:  # The queue grows meanwhile, which makes this a breadth-first walk.
        if type(node) is list:
            items = [item for item in node if not _is_docstring(item)]
            tokens.append(len(items))
            queue += items
        elif type(node) is ast.Constant:
            tokens.append((node.value,))  # The tuple tells a constant from a name or a length.
        elif isinstance(node, ast.AST):
            tokens.append(type(node).__name__)
            for field in node._fields:
                # Empty fields are left out, since each version of Python adds some. So is "ctx",
                # which says whether a name is read or written, and follows from its place.
                value = getattr(node, field)
                if field != "ctx" and value not in (None, []):
                    tokens.append(field)
                    queue.append(value)
            if type(node) is ast.Import or type(node) is ast.ImportFrom:
                imports.append(node)
        else:
            tokens.append(node)
    return _Program(_digest_of_repr(tokens), imports)


def _is_docstring(node: object) -> bool:
    """Return whether a node is a constant that stands as a statement, and so does nothing."""
    return type(node) is ast.Expr and type(node.value) is ast.Constant


@cache
def _imports(module: str) -> list[_Import]:
    """Return each name that a module imports from our own code."""
    package = module if _is_package(module) else module.rpartition(".")[0]
    found = []
    for statement in _parse(_source(module).text).imports:
        if isinstance(statement, ast.Import):
            for each in statement.names:
                found.append(_Import(origin=each.name, name=_WHOLE_MODULE, alias=None))
        else:
            as_written = "." * statement.level + (statement.module or "")
            origin = resolve_name(as_written, package)
            for each in statement.names:
                found.append(_Import(origin=origin, name=each.name, alias=each.asname))
    return [each for each in found if is_ours(each.origin)]


def _providing_module(origin: str, name: str) -> str:
    """Return the module behind `from origin import name`, past any package that passes it on."""
    submodule = f"{origin}.{name}"
    if is_ours(submodule):
        return submodule
    if name != _WHOLE_MODULE and _is_package(origin):
        for each in _imports(origin):
            if each.name == name and each.alias is None:
                return _providing_module(each.origin, name)
    return origin
