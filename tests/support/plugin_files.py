"""The examples of the guide to writing a method, and a registry that forgets them."""

import copy
import sys
from contextlib import contextmanager

import pytest
from manual import blocks

from damt_bench.methods.core import plugins, registry
from damt_bench.scoring import metric_registry


def guide_block(holding):
    """The guide's first block of code that holds this text."""
    return next(block for block in blocks("writing-a-method.md") if holding in block)


@contextmanager
def fresh_registry():
    """Entry points are looked for again, and whatever is registered meanwhile is dropped."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(registry, "_methods", before := registry.all_methods())
        patch.setattr(plugins, "_plugin_files", {})
        patch.setattr(metric_registry, "_metrics", metric_registry.all_metrics())
        patch.setattr(plugins, "_admitted", copy.deepcopy(plugins._admitted))
        metric_registry._load_installed.cache_clear()
        kept = {method.__module__ for method in before.values()} | set(sys.modules)
        registry._load_installed.cache_clear()
        try:
            yield
        finally:
            for module in {method.__module__ for method in registry._methods.values()} - kept:
                sys.modules.pop(module, None)
