"""The code that a module uses, so that compiled kernels and stored runs outlive unrelated edits."""

import ast
import hashlib
from collections.abc import Iterable
from functools import cache, lru_cache
from importlib.util import find_spec, resolve_name
from pathlib import Path
from typing import NamedTuple

PACKAGES = ("hdbandit_gym", "hdbandit_agents", "hdbandit_bench")


class ModuleText(NamedTuple):
    path: Path
    text: bytes


def code_digest(*modules: str, without: Iterable[str] = ()) -> str:
    """A hash of these modules of ours, and of all of ours that they import, however indirectly.

    Parameters
    ----------
    *modules : str
        Their dotted names.
    without : list of str
        Modules whose import is not followed.
    """
    used = sorted(modules_behind(*modules, without=without))
    digests = [(module, program_digest(_source(module).text)) for module in used]
    return hashlib.sha256(repr(digests).encode()).hexdigest()


def program_digest(text: bytes) -> str:
    """A hash of what Python source does. Its comments, docstrings and layout do not count.

    Parameters
    ----------
    text : bytes
        The content of a file. If it is not valid Python, all of it counts.
    """
    try:
        return _read(text).digest
    except (SyntaxError, ValueError):
        return hashlib.sha256(text).hexdigest()


def modules_behind(*modules: str, without: Iterable[str] = ()) -> set[str]:
    found, waiting = set[str](), set(filter(is_ours, modules))
    while waiting:
        found |= waiting
        waiting = set[str]().union(*map(imported_by, waiting)).difference(found, without)
    return found


def imported_by(module: str) -> set[str]:
    """Our modules that one imports from, inside its functions too.

    A name that a package merely passes on counts as an import of the module that it came from.
    """
    return {_home(origin, name) for origin, name, _ in _imports(module)} - {module}


def is_ours(module: str) -> bool:
    package = module.partition(".")[0]
    return package in PACKAGES and module in sources(package)


def edited(*modules: str) -> bool:
    """Whether the code behind these modules has changed on disk since this process read it."""
    return any(path.read_bytes() != text for path, text in map(_source, modules_behind(*modules)))


@cache
def sources(package: str) -> dict[str, ModuleText]:
    """A package's modules by name, as they were at the first call."""
    spec = find_spec(package)
    found = {}
    for folder in map(Path, (spec and spec.submodule_search_locations) or ()):
        for path in filter(Path.is_file, folder.rglob("*.py")):
            name = ".".join([package, *path.relative_to(folder).with_suffix("").parts])
            found[name.removesuffix(".__init__")] = ModuleText(path, path.read_bytes())
    return found


def _source(module: str) -> ModuleText:
    return sources(module.partition(".")[0])[module]


class _Program(NamedTuple):
    digest: str
    imports: list[ast.Import | ast.ImportFrom]


@lru_cache(maxsize=4096)
def _read(text: bytes) -> _Program:
    """Every process does this for each module that it uses, so it takes a single pass."""
    words: list[object] = []
    imports = []
    waiting: list[object] = [ast.parse(text)]
    for node in waiting:
        if type(node) is list:
            kept = [each for each in node if not _is_docstring(each)]
            words.append(len(kept))
            waiting += kept
        elif type(node) is ast.Constant:
            words.append((node.value,))
        elif isinstance(node, ast.AST):
            words.append(type(node).__name__)
            for field in node._fields:
                # Empty fields are left out, since each version of Python adds some.
                value = getattr(node, field)
                if field != "ctx" and value not in (None, []):
                    words.append(field)
                    waiting.append(value)
            if type(node) is ast.Import or type(node) is ast.ImportFrom:
                imports.append(node)
        else:
            words.append(node)
    return _Program(hashlib.sha256(repr(words).encode()).hexdigest(), imports)


def _is_docstring(node: object) -> bool:
    return type(node) is ast.Expr and type(node.value) is ast.Constant


@cache
def _imports(module: str) -> list[tuple[str, str, str | None]]:
    """Each `from origin import name as alias` of our own code. A plain `import` takes "*"."""
    path, text = _source(module)
    package = module if path.stem == "__init__" else module.rpartition(".")[0]
    found: list[tuple[str, str, str | None]] = []
    for node in _read(text).imports:
        if isinstance(node, ast.Import):
            found += [(each.name, "*", None) for each in node.names]
        else:
            origin = resolve_name("." * node.level + (node.module or ""), package)
            found += [(origin, each.name, each.asname) for each in node.names]
    return [each for each in found if is_ours(each[0])]


def _home(module: str, name: str) -> str:
    if is_ours(f"{module}.{name}"):
        return f"{module}.{name}"
    if name != "*" and _source(module).path.stem == "__init__":
        for origin, passed_on, alias in _imports(module):
            if passed_on == name and alias is None:
                return _home(origin, name)
    return module
