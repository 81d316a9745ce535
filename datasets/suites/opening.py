"""Find a suite by its name or folder."""

from collections.abc import Callable
from pathlib import Path

from damt_bench.base.errors import unknown_name
from damt_bench.datasets.suites.catalogue import CatalogueSuite
from damt_bench.datasets.suites.contrast import ContrastSuite
from damt_bench.datasets.suites.fixture import FixtureSuite
from damt_bench.datasets.suites.folder_suite import FolderSuite
from damt_bench.datasets.suites.samples import SamplesSuite
from damt_bench.datasets.suites.starter import StarterSuite
from damt_bench.datasets.suites.suite import Suite

BUILT_IN: dict[str, Callable[[str, Path], Suite]] = {
    "starter": StarterSuite,
    "fixture": FixtureSuite,
    "contrast": ContrastSuite,
    "jin2020": CatalogueSuite,
    "opus-el": CatalogueSuite,
    "opus-samples": SamplesSuite,
}


def open_suite(name_or_folder: str, cache: Path) -> Suite:
    """Open a suite. A built-in name wins over a folder of that name, which `./NAME` reaches."""
    if name_or_folder in BUILT_IN:
        return BUILT_IN[name_or_folder](name_or_folder, cache)
    if name_or_folder and Path(name_or_folder).expanduser().is_dir():
        return FolderSuite(name_or_folder, cache)
    raise unknown_name("suite or folder", name_or_folder, BUILT_IN)
