import importlib
import inspect
import json
import pkgutil
import sys
import types

import pytest

import damt_bench.methods
from damt_bench import InputError
from damt_bench.base.stored_names import _tables, stored_class, stored_name
from damt_bench.base.stored_values import INDEX, Stored, load_value, save_value
from damt_bench.methods import System
from damt_bench.methods.systems.wrappers.span_protection import SpanProtection

KEPT = """
class Kept:
    def save(self, folder): ...
    @classmethod
    def load(cls, folder): return cls()
"""


def test_every_class_that_can_be_saved_has_a_name_that_leads_back_to_it():
    found = pkgutil.walk_packages(damt_bench.methods.__path__, "damt_bench.methods.")
    kinds = {
        kind
        for module in found
        for kind in vars(importlib.import_module(module.name)).values()
        if inspect.isclass(kind) and kind.__module__ == module.name
        if hasattr(kind, "save") and hasattr(kind, "load") and not inspect.isabstract(kind)
        if kind.save.__name__ != "_refuse"
        if getattr(kind, "decode", None) is not System.decode  # It is only a base of systems.
    }
    kinds.remove(SpanProtection)  # It is put around a system when that is loaded.
    assert {stored_class(stored_name(kind)) for kind in kinds} == kinds
    assert set(map(stored_name, kinds)) == set(_tables()["classes"]) - {"adapter"}  # It only loads.
    assert set(_tables()["version-1"].values()) <= set(_tables()["classes"])


@pytest.mark.parametrize("version", [1, 2])
def test_a_plugins_class_may_move_within_its_package(version, tmp_path, monkeypatch):
    def defined_in(name):
        monkeypatch.setitem(sys.modules, name, module := types.ModuleType(name))
        exec(KEPT, vars(module))
        return module.Kept

    save_value(defined_in("damt_bench_plugin_theirs")(), tmp_path)
    if version == 1:
        value = {"object": "damt_bench_plugin_theirs:Kept", "in": "0"}
        (tmp_path / INDEX).write_text(json.dumps({"format_version": 1, "value": value}))
    monkeypatch.delitem(sys.modules, "damt_bench_plugin_theirs")
    with pytest.raises(InputError, match="--plugin"):
        load_value(tmp_path)
    moved = defined_in("theirs.systems")
    assert type(load_value(tmp_path)) is moved


def test_a_stored_value_is_saved_again_without_being_opened(tmp_path):
    save_value({"a": [1]}, tmp_path / "first")
    save_value(Stored(tmp_path / "first", check=pytest.fail), tmp_path / "second")
    assert (tmp_path / "second" / INDEX).samefile(tmp_path / "first" / INDEX)
