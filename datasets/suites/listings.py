"""The TOML files that describe the built-in suites."""

import functools
import tomllib
from importlib import resources
from typing import Any


@functools.cache
def read_listing(name: str) -> dict[str, Any]:
    listing = resources.files("damt_bench.datasets.suites") / f"{name}.toml"
    return tomllib.loads(listing.read_text("utf-8"))
