"""A table of classes by name: the built-in ones, those of installed packages, and plugin files'."""

import importlib
import pkgutil
from collections.abc import Callable, Sequence
from typing import Any, Generic, TypeVar

from damt_bench.base.errors import InputError, unknown_name
from damt_bench.base.keys.code_version import is_ours
from damt_bench.base.plugins import NameClashError, admit, is_admitted, load_entry_points

Kind = TypeVar("Kind", bound=type)


class Registry(Generic[Kind]):
    """No two classes share a name, so a name in a table always means one thing.

    A plugin that has the name of a built-in class, or of another plugin, is refused.
    """

    def __init__(
        self,
        noun: str,
        built_in_packages: Sequence[str],
        entry_point_group: str,
        find_lack: Callable[[Any], str | None],
    ) -> None:
        """`find_lack` returns what a class still needs before it can be registered, if anything."""
        self._noun = noun
        self._built_in_packages = built_in_packages
        self._entry_point_group = entry_point_group
        self._find_lack = find_lack
        self._classes: dict[str, Kind] = {}
        self._has_built_in = self._has_loaded_entry_points = False

    def register(self, kind: Any) -> None:
        if lack := self._find_lack(kind):
            raise InputError(f"{_place(kind)} needs {lack}.")
        if not is_ours(kind.__module__):
            self._import_built_in()
        for name, known in self._registered().items():
            # Names become file names, and some file systems ignore case.
            if name.casefold() == kind.name.casefold() and _place(known) != _place(kind):
                cure = "Give yours another `name`." if is_ours(known.__module__) else "Rename one."
                raise NameClashError(
                    f"{_place(kind)} and {_place(known)} are both named {name!r}. {cure}"
                )
        admit(kind)
        self._classes[kind.name] = kind

    def all(self) -> dict[str, Kind]:
        self._import_built_in()
        self._load_entry_points()
        return self._registered()

    def known_so_far(self) -> dict[str, Kind]:
        """Return the plugins' classes, and those of ours that happen to be imported."""
        self._load_entry_points()
        return self._registered()

    def named(self, name: str) -> Kind:
        if name not in (classes := self.all()):
            raise unknown_name(self._noun, name, classes)
        return classes[name]

    def of_module(self, module: str, name: str) -> Kind:
        """Return one of our classes, and import no other."""
        self._load_entry_points()
        importlib.import_module(module)
        return self._classes[name]

    def _load_entry_points(self) -> None:
        if not self._has_loaded_entry_points:
            load_entry_points(self._entry_point_group, self.register)
            self._has_loaded_entry_points = True

    def _registered(self) -> dict[str, Kind]:
        return {name: kind for name, kind in self._classes.items() if is_admitted(kind)}

    def _import_built_in(self) -> None:
        for name in () if self._has_built_in else self._built_in_packages:
            for module in pkgutil.iter_modules(importlib.import_module(name).__path__, f"{name}."):
                importlib.import_module(module.name)
        self._has_built_in = True


def _place(kind: type) -> str:
    return f"{kind.__module__}.{kind.__qualname__}"
