"""The version of a piece of code: a hash of its module and of all that the module imports."""

import ast
import functools
import hashlib
import importlib.util
import sys
from pathlib import Path


def code_version(module: str) -> str:
    """Follows imports within damt-bench and within the module's own package."""
    packages = {"damt_bench", module.partition(".")[0]}
    found: dict[str, str] = {}
    waiting = [module]
    while waiting:
        name = waiting.pop()
        if name not in found and name.partition(".")[0] in packages:
            found[name], imports = _scan(name)
            waiting += imports
    listed = sorted((name, digest) for name, digest in found.items() if digest)
    return hashlib.sha256(repr(listed).encode()).hexdigest()


def has_source(module: str) -> bool:
    return _source_file(module) is not None


def forget_sources() -> None:
    """Call after a module is loaded again."""
    _scan.cache_clear()


@functools.cache
def _scan(module: str) -> tuple[str, tuple[str, ...]]:
    """A module's hash and what it may import. The hash is empty if it has no source file."""
    path = _source_file(module)
    if path is None:
        return "", ()
    source = path.read_bytes()
    package = module if path.name == "__init__.py" else module.rpartition(".")[0]
    imports: list[str] = []
    for node in ast.walk(ast.parse(source)):
        if isinstance(node, ast.Import):
            imports += [alias.name for alias in node.names]
        elif isinstance(node, ast.ImportFrom):
            origin = importlib.util.resolve_name("." * node.level + (node.module or ""), package)
            imports += [origin, *(f"{origin}.{alias.name}" for alias in node.names)]
    return hashlib.sha256(source).hexdigest(), tuple(imports)


def _source_file(module: str) -> Path | None:
    """Found without importing anything, since an optional module may not import."""
    if module in sys.modules:
        file = getattr(sys.modules[module], "__file__", None) or ""
        return Path(file) if file.endswith(".py") and Path(file).is_file() else None
    parent, _, name = module.rpartition(".")
    package = _source_file(parent) if parent else None
    if package is None or package.name != "__init__.py":
        return None
    choices = (package.with_name(f"{name}.py"), package.parent / name / "__init__.py")
    # Where letter case is ignored, the class `Step` must not be taken for `step.py`.
    names = {entry.stem for entry in package.parent.iterdir()}
    return next((path for path in choices if name in names and path.is_file()), None)
