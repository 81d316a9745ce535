import ast
import subprocess
import sys
import tomllib
from pathlib import Path

import pytest

import damt_bench
import damt_bench.methods

ROOT = Path(__file__).parent.parent
SETUP = tomllib.loads((ROOT / "pyproject.toml").read_text())["tool"]["setuptools"]
MAY_IMPORT = {
    "datasets": ("damt_bench.datasets",),
    "reports": ("damt_bench.reports",),
    "methods/engines": ("damt_bench.methods.engines", "damt_bench.datasets"),
    "methods": ("damt_bench.methods", "damt_bench.datasets"),
}


def imports_of(path):
    for node in ast.walk(ast.parse(path.read_bytes())):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            assert not node.level, f"{path} has a relative import"
            yield from (f"{node.module}.{alias.name}" for alias in node.names)


@pytest.mark.parametrize("folder", MAY_IMPORT)
def test_imports_point_downwards(folder):
    files = list((ROOT / folder).rglob("*.py"))
    assert files
    assert not [
        (path, name)
        for path in files
        for name in imports_of(path)
        if name.startswith("damt_bench") and not name.startswith(MAY_IMPORT[folder])
    ]


def test_every_source_folder_is_a_listed_package():
    found = {
        ".".join([package, *path.parent.relative_to(ROOT / folder).parts])
        for package, folder in SETUP["package-dir"].items()
        for path in (ROOT / folder).rglob("*.py")
    }
    assert found == set(SETUP["packages"])


def test_help_loads_nothing_heavy():
    program = (
        "import sys; from damt_bench.cli import application; application(); "
        "print(sorted({'torch', 'pandas', 'numba', 'sacrebleu'} & set(sys.modules)))"
    )
    assert subprocess.check_output([sys.executable, "-c", program], text=True).strip() == "[]"


@pytest.mark.parametrize("package", [damt_bench, damt_bench.methods])
def test_every_public_name_exists_and_is_documented(package):
    manual = "".join(page.read_text("utf-8") for page in (ROOT / "docs").glob("*.md"))
    for name in package.__all__:
        assert getattr(package, name)
        assert name in manual
