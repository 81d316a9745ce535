"""The version of code that was typed into a notebook or a prompt, and so has no file."""

import dis
import inspect
import re
import sys
from collections.abc import Iterator
from pathlib import PurePath
from types import CodeType, FunctionType, ModuleType
from typing import Any

from damt_bench.base.keys.source_reading import short_hash


def notebook_version(code: Any) -> tuple[str, set[str]]:
    """Return a hash of the byte code, and of the functions, classes and constants that it names.

    Also gives what these import or take from modules. Cell and line numbers are left out, so that
    a restarted notebook finds its steps again.
    """
    namespace, seen = vars(sys.modules[code.__module__]), set()
    modules: set[str] = set()

    def describe(value: Any) -> Any:
        match value:
            case None | str() | bytes() | int() | float() | PurePath() | re.Pattern():
                return value
            case list() | tuple():
                return [describe(item) for item in value]
            case set() | frozenset():
                return sorted(repr(describe(item)) for item in value)
            case dict():
                return describe(list(value.items()))
            case ModuleType():
                modules.add(value.__name__)
                return value.__name__
            case property():
                return describe(value.fget)
            case CodeType():
                named = [i.argval for i in dis.get_instructions(value) if i.opname == "LOAD_GLOBAL"]
                used = [namespace.get(name) for name in named]
                modules.update(_imports(value), *(_within(named, value.co_names) for named in used))
                return describe([value.co_code, value.co_names, value.co_consts, used])
            case type() | FunctionType():
                if value.__module__ != code.__module__ or value in seen:
                    modules.add(value.__module__)
                    return describe([value.__module__, value.__qualname__])
                seen.add(value)
                return describe(_contents(value))
        wrapped = getattr(value, "__wrapped__", None)
        return describe(wrapped if inspect.isfunction(wrapped) else type(value))

    return short_hash(repr(describe(code)).encode()), modules - {code.__module__, None}


def _imports(code: CodeType) -> Iterator[str]:
    module = ""
    for instruction in dis.get_instructions(code):
        if instruction.opname == "IMPORT_NAME":
            yield (module := instruction.argval)
        elif instruction.opname == "IMPORT_FROM":
            yield f"{module}.{instruction.argval}"


def _within(value: Any, names: tuple[str, ...]) -> Iterator[str]:
    """Yield the submodules that these names could reach, as in `package.part.function`."""
    for name in names if isinstance(value, ModuleType) else ():
        inner = vars(value).get(name)
        if isinstance(inner, ModuleType) and inner.__name__ == f"{value.__name__}.{name}":
            yield inner.__name__
            yield from _within(inner, names)


def _contents(code: type | FunctionType) -> list[Any]:
    if isinstance(code, type):
        # Python keeps line numbers and caches under special names.
        members = {n: m for n, m in vars(code).items() if callable(m) or not n.startswith("__")}
        return [code.__bases__, members]
    enclosed = [cell.cell_contents for cell in code.__closure__ or ()]
    return [code.__code__, code.__defaults__, code.__kwdefaults__, enclosed, vars(code)]
