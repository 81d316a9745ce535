"""What a module's source says, without running it: its hash, and what it imports."""

import ast
import contextlib
import functools
import hashlib
import importlib.util
import json
import warnings
from collections.abc import Iterator
from dataclasses import asdict, dataclass, field
from pathlib import Path

from damt_bench.base.files import write_file

_IMPORTERS = ("import_module", "__import__")
_BLOCKS = ("body", "orelse", "finalbody", "handlers", "cases")


@dataclass
class Reading:
    """What a module's source says."""

    digest: str = ""
    imports: list[str] = field(default_factory=list)
    """Dotted names. The last part may be an attribute of a module, or `*`."""
    lazy: dict[str, str] = field(default_factory=dict)
    """What its `__getattr__` gives, going by the imports that it shows to type checkers."""
    computes_imports: bool = False
    """Whether it imports by a name that is known only when it runs."""
    strings: list[str] = field(default_factory=list)
    """If so, those of its strings that could be such a name."""


def short_hash(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()[:20]


@functools.lru_cache(maxsize=2048)
def read_source(source: bytes, package: str) -> Reading:
    """Read a module. Comments, docstrings and layout are no part of its hash.

    Nor is the wording of our own errors: a step that raises one stores nothing.
    """
    try:
        with warnings.catch_warnings(action="ignore"):
            tree = ast.parse(source)
    except (SyntaxError, ValueError):  # The step that imports it says so.
        return Reading(short_hash(source))
    reading = Reading()
    _read_block(tree, package, reading, runs=True)
    if not any(getattr(node, "name", "") == "__getattr__" for node in tree.body):
        reading.lazy.clear()
    if any(name.encode() in source for name in _IMPORTERS):
        _read_calls(tree, package, reading)
    if package.partition(".")[0] == "damt_bench":
        _drop_error_messages(tree)
    # `ast.dump` differs between versions of Python.
    reading.digest = short_hash(ast.unparse(tree).encode(errors="backslashreplace"))
    return reading


def remembered_reading(file: Path, source: bytes, package: str) -> Reading:
    """Keep the reading beside the module's byte code, since parsing all of ours takes a second."""
    kept = Path(importlib.util.cache_from_source(str(file))).with_suffix(".reading")
    stamp = short_hash(_own_source() + source)
    with contextlib.suppress(OSError, ValueError, KeyError):
        return Reading(**json.loads(kept.read_bytes())[stamp])
    reading = read_source(source, package)
    with contextlib.suppress(OSError):
        write_file(kept, json.dumps({stamp: asdict(reading)}))
    return reading


@functools.cache
def _own_source() -> bytes:
    return Path(__file__).read_bytes()


def _read_block(node: ast.AST, package: str, reading: Reading, runs: bool) -> None:
    """Note the imports at any depth, and take the docstrings out."""
    for bound, name in _imported_by(node, package):
        if runs:
            reading.imports.append(name)
        else:
            reading.lazy[bound] = name
    typing_only = isinstance(node, ast.If) and _last_name(node.test) == "TYPE_CHECKING"
    for name in _BLOCKS:
        if block := getattr(node, name, None):
            for statement in block:
                _read_block(
                    statement, package, reading, runs and not (typing_only and name == "body")
                )
            block[:] = [each for each in block if not _is_docstring(each)]
            block += [] if block or isinstance(node, ast.Module) else [ast.Pass()]


def _drop_error_messages(tree: ast.AST) -> None:
    for statement in ast.walk(tree):
        if isinstance(statement, ast.Raise) and isinstance(error := statement.exc, ast.Call):
            error.args = [
                argument
                for argument in error.args
                if not isinstance(argument, ast.JoinedStr | ast.Constant)
            ]


def _imported_by(node: ast.AST, package: str) -> Iterator[tuple[str, str]]:
    if isinstance(node, ast.Import):
        yield from ((alias.asname or alias.name, alias.name) for alias in node.names)
    elif isinstance(node, ast.ImportFrom):
        for origin in _absolute("." * node.level + (node.module or ""), package):
            yield from ((a.asname or a.name, f"{origin}.{a.name}") for a in node.names)


def _read_calls(tree: ast.AST, package: str, reading: Reading) -> None:
    strings = []
    for node in ast.walk(tree):
        match node:
            case ast.Call(func, [ast.Constant(str(name)), *_]) if _last_name(func) in _IMPORTERS:
                reading.imports += _absolute(name, package)
                reading.computes_imports |= len(node.args) + len(node.keywords) > 1
            case ast.Call(func) if _last_name(func) in _IMPORTERS:
                reading.computes_imports = True
            case ast.Constant(str(text)):
                strings.append(text.partition(":")[0])
    if reading.computes_imports:
        reading.strings = [s for s in strings if all(map(str.isidentifier, s.split(".")))]


def _absolute(name: str, package: str) -> list[str]:
    with contextlib.suppress(ImportError):  # A relative import with no package to be relative to.
        return [importlib.util.resolve_name(name, package)]
    return []


def _last_name(node: ast.expr) -> str:
    return getattr(node, "attr", "") or getattr(node, "id", "")


def _is_docstring(node: ast.AST) -> bool:
    match node:
        case ast.Expr(ast.Constant(str())):
            return True
    return False
