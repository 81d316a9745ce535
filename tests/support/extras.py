"""Tests of an extra skip without it, unless every extra is meant to be installed."""

import importlib
import os

import pytest

MODULE_OF_METHOD = {"dali": "gensim"}


def import_extra(module):
    if os.environ.get("DAMT_BENCH_ALL_EXTRAS"):
        return importlib.import_module(module)
    return pytest.importorskip(module)


def skip_without_extra_for(method):
    if method in MODULE_OF_METHOD:
        import_extra(MODULE_OF_METHOD[method])
