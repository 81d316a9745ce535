"""The workflow of docs/ci.md: a team's own package and model file, and nothing but a test set."""

import subprocess
import sys

from damt_bench.testing import fixture_task

PLUGIN = """
from pathlib import Path

from damt_bench.methods import Method, System, register
from our_package import translate

class Ours(System):
    def translate(self, sentences):
        return [translate(line) for line in sentences]

    def save(self, folder): ...

    @classmethod
    def load(cls, folder):
        return cls()

def open_ours(model):
    return Ours()

@register
class OurMethod(Method):
    name, reads, external = "ours", frozenset(), True

    def build(self, task, workspace):
        return workspace.step(open_ours, Path("model.tsv"), seeded=False)
"""
PACKAGE = """
def translate(line):
    return dict(row.split("\\t") for row in open("model.tsv").read().splitlines()).get(line, line)
"""


def test_a_worse_model_file_fails_the_check(tmp_path, cli):
    pairs = list(fixture_task().in_test.pairs)
    (domain := tmp_path / "suite/de-en/ours").mkdir(parents=True)
    for side, language in enumerate(("de", "en")):
        (domain / f"test.{language}").write_text("".join(f"{it[side]}\n" for it in pairs))
    (tmp_path / "bench").mkdir()
    (tmp_path / "bench/plugin.py").write_text(PLUGIN)
    (tmp_path / "our_package.py").write_text(PACKAGE)
    run = "run --plugin bench/plugin.py --methods ours --suite suite --jobs 0 --out"
    for version, known in {"old": pairs, "new": pairs[20:]}.items():
        (tmp_path / "model.tsv").write_text("".join(f"{de}\t{en}\n" for de, en in known))
        command = [sys.executable, "-P", "-m", "damt_bench", *run.split(), version]
        done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
        assert done.returncode == 0, done.stderr
    outcome = cli("check", tmp_path / "new", "--against", tmp_path / "old")
    assert outcome.code == 1
    assert "20 of 200 sentences changed" in " ".join(outcome.out.split())
