"""The examples of the guide to writing a method, and a registry that forgets them."""

import copy
import sys
from contextlib import contextmanager

import pytest
from manual import blocks

from damt_bench.base import plugins
from damt_bench.methods.core import registry
from damt_bench.metrics import metric_registry


def guide_block(holding):
    """The guide's first block of code that holds this text."""
    return next(block for block in blocks("writing-a-method.md") if holding in block)


@contextmanager
def fresh_registry():
    """Entry points are looked for again, and whatever is registered meanwhile is dropped."""
    with pytest.MonkeyPatch.context() as patch:
        before = registry.all_methods()
        for table in (registry.METHODS, metric_registry.METRICS):
            patch.setattr(table, "_classes", table.all())
            patch.setattr(table, "_has_loaded_entry_points", False)
        patch.setattr(plugins, "_plugin_files", {})
        patch.setattr(plugins, "_admitted", copy.deepcopy(plugins._admitted))
        kept = {method.__module__ for method in before.values()} | set(sys.modules)
        try:
            yield
        finally:
            added = registry.METHODS._classes.values()
            for module in {method.__module__ for method in added} - kept:
                sys.modules.pop(module, None)
