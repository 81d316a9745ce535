"""A step's key covers all the code that it may run, and nothing else."""

import shutil
import sys
from pathlib import Path

import pytest
from plugin_files import fresh_registry
from tiny_models import tiny

from damt_bench.api import plan_study
from damt_bench.planning.asked_study import asked_study

PLUGIN = """
from damt_bench.methods import Method, register
from damt_bench.methods.baselines.source import Unchanged

def make():
    import our_tools.deep
    return Unchanged()

@register
class Mine(Method):
    name, reads = "mine", frozenset()

    def build(self, task, workspace):
        return workspace.step(make, seeded=False)
"""


@pytest.fixture
def key(tmp_path, monkeypatch):
    """Writes files, and plans the plugin beside them."""
    monkeypatch.setattr(sys, "path", [*sys.path])
    monkeypatch.chdir(tmp_path)

    def planned(**files):
        for name, text in files.items():
            (path := Path(f"{name.replace('__', '/')}.py")).parent.mkdir(exist_ok=True)
            path.write_text(text)
        study = {"suite": "fixture", "preset": "smoke", "methods": "mine", "seeds": "1,2"}
        with fresh_registry():
            systems = plan_study(asked_study(None, study, {}, ["mine.py"])).systems
        (found,) = {it.record.key for it in systems if it.record.label == "mine"}
        return found

    return planned


def test_code_imported_at_any_depth_counts_and_comments_do_not(key):
    first = key(mine=PLUGIN, our_tools__deep="import helper", helper="LIMIT = 1", other="A = 1")
    assert key(other="A = 2") == first
    assert key(helper='"""Why."""\n\nLIMIT = (1)  # A remark.\n', mine=f"# More.{PLUGIN}") == first
    assert len({first, key(helper="LIMIT = 2"), key(helper="LIMIT = (")}) == 3


def test_a_librarys_version_counts(key):
    def install(version):
        for old in Path().glob("*.dist-info"):
            shutil.rmtree(old)
        (info := Path(f"compiled-{version}.dist-info")).mkdir()
        (info / "METADATA").write_text(f"Name: compiled\nVersion: {version}\n")
        (info / "RECORD").write_text("compiled.py,,\n_compiled.so,,\n")
        return key(mine=PLUGIN, our_tools__deep="import compiled", compiled="")

    assert install("1.0") != install("1.1") != install("1.0") == install("1.0")


def test_a_checkpoints_folder_does_not_count(tmp_path, tmp_path_factory):
    first = tiny("m2m", tmp_path_factory)

    def unadapted(folder):
        study = {"suite": "fixture", "methods": "unadapted", "backbone": f"hf:{folder}"}
        return plan_study(asked_study(None, study, {}, [])).systems[-1].record.key

    assert unadapted(first) == unadapted(shutil.copytree(first, tmp_path / "elsewhere"))
