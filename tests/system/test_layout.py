import ast
import inspect
import re
import runpy
import subprocess
import sys
import tomllib
from collections import Counter
from pathlib import Path

import pytest

import damt_bench
import damt_bench.methods
from damt_bench.methods.core import catalogue_file, descriptions
from damt_bench.methods.core.registry import all_methods

ROOT = Path(__file__).parents[2]
SETUP = tomllib.loads((ROOT / "pyproject.toml").read_text())["tool"]["setuptools"]
SOURCES = [
    path
    for folder in SETUP["package-dir"].values()
    for path in (ROOT / folder).rglob("*.py")
    if path.name != "__init__.py"
]


def test_built_in_methods_use_only_public_names_from_outside_their_folder():
    files = {kind.__module__ for method in all_methods().values() for kind in method.__mro__}
    files = {name for name in files if re.match(r"damt_bench\.methods\.(?!core)", name)}
    assert len(files) > 40
    for name in files:
        for node in ast.walk(ast.parse(inspect.getsource(sys.modules[name]))):
            module = getattr(node, "module", None) or ""
            assert module != "damt_bench.methods", "The door would put every engine in its key."
            if module.startswith("damt_bench") and not module.startswith(name.rpartition(".")[0]):
                for alias in node.names:
                    public = getattr(damt_bench.methods, alias.name)
                    assert public is getattr(sys.modules[module], alias.name), (name, alias.name)


def test_no_two_files_or_classes_share_a_name_but_twins():
    files = Counter(path.stem for path in SOURCES)
    assert {name for name, count in files.items() if count > 1} <= {"fillup", "linear", "loglinear"}
    trees = (ast.parse(path.read_bytes()) for path in SOURCES)
    classes = Counter(it.name for tree in trees for it in tree.body if isinstance(it, ast.ClassDef))
    assert not [name for name, count in classes.items() if count > 1 and name[0] != "_"]


def test_our_folder_does_not_hide_another_package_called_datasets(tmp_path):
    (tmp_path / "datasets").mkdir()
    (tmp_path / "datasets" / "__init__.py").write_text("load_dataset = None")
    program = f"import sys; sys.path.append({str(tmp_path)!r}); from datasets import load_dataset"
    subprocess.run([sys.executable, "-c", program], cwd=ROOT, check=True)


def test_every_source_folder_is_a_listed_package():
    found = {
        ".".join([package, *path.parent.relative_to(ROOT / folder).parts])
        for package, folder in SETUP["package-dir"].items()
        for path in (ROOT / folder).rglob("*.py")
    }
    assert found == set(SETUP["packages"])


def test_our_packages_hold_no_code_since_no_key_covers_them():
    for folder in SETUP["package-dir"].values():
        for path in (ROOT / folder).glob("*/**/__init__.py"):
            assert len(ast.parse(path.read_bytes()).body) == 1, path


def test_help_loads_nothing_heavy():
    program = (
        "import sys; from damt_bench.cli import application; application(); "
        "print(sorted({'torch', 'pandas', 'numba', 'sacrebleu'} & set(sys.modules)))"
    )
    assert subprocess.check_output([sys.executable, "-c", program], text=True).strip() == "[]"


@pytest.mark.parametrize("package", [damt_bench, damt_bench.methods])
def test_every_public_name_exists_and_is_documented(package):
    listed = runpy.run_path(str(ROOT / "docs" / "public_names.py"))["page"]()
    stored = (ROOT / "docs" / "public-names.md").read_text("utf-8")
    assert stored == listed, "Run python docs/public_names.py."
    for name in package.__all__:
        assert getattr(package, name)
        assert f"| `{name}` |" in listed


def test_the_catalogue_of_methods_is_up_to_date():
    cure = "Run python -m damt_bench.methods.core.descriptions."
    assert descriptions.FILE.read_text("utf-8") == descriptions.written_anew(), cure


def test_a_stale_catalogue_is_ignored(monkeypatch):
    stored = descriptions.described_methods()
    monkeypatch.setattr(catalogue_file, "_sources", lambda: "edited")
    assert not catalogue_file.stored_descriptions.__wrapped__()
    monkeypatch.setattr(descriptions, "stored_descriptions", dict)
    assert descriptions.described_methods() == stored


def test_listing_and_refusing_import_no_engine(tmp_path):
    program = """
import contextlib, sys
from damt_bench.cli import main
for command in sys.argv[1:]:
    with contextlib.suppress(SystemExit):
        main(command.split())
sys.exit(sorted({"torch", "numba"} & set(sys.modules)) or 0)
"""
    mistakes = ["adaptation.updats=3", "back.nois=true", "base.updates=many", "model.hedas=2"]
    commands = [f"run --methods back --set {mistake}" for mistake in mistakes]
    commands += ["run --methods bakc", "export nowhere --method back --to model", "methods ibt"]
    command = [sys.executable, "-c", program, *commands]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert (done.returncode, done.stderr.count("Error: ")) == (0, 6), done.stderr
    assert "ibt.back_translate_turns" in done.stdout
