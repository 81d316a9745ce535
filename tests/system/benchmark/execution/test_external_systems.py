"""An external system is asked anew in each run, unless it states a version, and is not repaired."""

import json
from pathlib import Path

import pytest
from plugin_files import fresh_registry

import damt_bench
from damt_bench.base.locations import cache_folder

VERBS = {"öffnen": "open", "lesen": "read", "drucken": "print", "senden": "send"}
TEST = [(f"Kann die Datei %s nicht {de}.", f"Cannot {en} the file %s.") for de, en in VERBS.items()]
REFERENCES = [reference for _, reference in TEST]
PLUGIN = f"""
import json
from dataclasses import dataclass
from pathlib import Path

from damt_bench.methods import Method, System, register

def configuration():
    return json.loads(Path("configuration.json").read_text())

@dataclass
class Service(System):
    change: list

    def translate(self, sentences):
        for line in sentences:
            if configuration().get("stop at") == line:
                raise KeyboardInterrupt
            with open("asked.txt", "a") as asked:
                print(line, file=asked)
        return [dict({TEST!r})[line].replace(*self.change) for line in sentences]

    def save(self, folder):
        (folder / "change.json").write_text(json.dumps(self.change))

    @classmethod
    def load(cls, folder):
        return cls(json.loads((folder / "change.json").read_text()))

def read_change():
    return configuration().get("change", ["", ""])

@register
class Ours(Method):
    name, reads, external = "ours", frozenset(), True

    def system_version(self):
        return configuration().get("version")

    def build(self, task, workspace):
        return workspace.step(Service, workspace.step(read_change, seeded=False), seeded=False)
"""
HARM = {"change": ["Cannot", "Can"]}


@pytest.fixture
def run(tmp_path, monkeypatch, _unreported):
    """Run under a configuration, and return the scored lines and how many were asked for."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("DAMT_BENCH_CACHE", str(tmp_path / "cache"))
    monkeypatch.setattr("damt_bench.methods.systems.external_system.LINES_A_CALL", 1)
    Path("plugin.py").write_text(PLUGIN)
    terms = {"data": {"ui": {"test": TEST}}, "pairs": "de-en", "plugins": "plugin.py", "jobs": 0}

    def call(configuration, out="run", **more):
        Path("configuration.json").write_text(json.dumps(configuration))
        Path("asked.txt").write_text("")
        damt_bench.run(methods="ours", out=out, **terms, **more)
        (scored,) = Path(out).glob("outputs/*/*/ours.1.txt")
        return scored.read_text().splitlines(), len(Path("asked.txt").read_text().splitlines())

    with fresh_registry():
        yield call


def test_a_changed_configuration_is_seen_in_any_folder(run):
    harmed = [line.replace("Cannot", "Can") for line in REFERENCES]
    assert run({}) == (REFERENCES, 4)
    assert run(HARM, out="other") == (harmed, 4)
    assert run(HARM) == (harmed, 4)
    assert list(cache_folder().rglob("*.jsonl")) == []


def test_a_stated_version_is_paid_for_once(run):
    assert run({"version": "1"}) == (REFERENCES, 4)
    assert run({"version": "1"}, out="other") == (REFERENCES, 0)
    lines, asked = run({"version": "2", **HARM}, out="other")
    assert (lines[0], asked) == ("Can open the file %s.", 4)


@pytest.mark.parametrize(
    ("later", "asked"), [({}, 1), ({"overwrite": True}, 4), ({"out": "other"}, 4)]
)
def test_only_the_interrupted_run_resumes(run, later, asked):
    with pytest.raises(KeyboardInterrupt):
        run({"stop at": TEST[3][0]})
    assert run({}, **later) == (REFERENCES, asked)


def test_broken_placeholders_are_scored_and_exported_as_they_are(run):
    lines, _ = run({"change": ["%s", "% S"], "version": "1"})
    assert lines == [line.replace("%s", "% S") for line in REFERENCES]
    assert damt_bench.load_results("run").set_index("label").loc["ours", "tags"] == 0
    damt_bench.export("run", "ours", "export", with_memory=True)
    for stored in (damt_bench.load_system("run", "ours"), damt_bench.load_system("export")):
        assert stored.translate([source for source, _ in TEST]) == lines
    assert len(Path("asked.txt").read_text().splitlines()) == 3 * 4
