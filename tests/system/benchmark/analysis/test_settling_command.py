import shlex

import pytest
from made_up_runs import sentences
from plugin_files import fresh_registry

from damt_bench import load_results

PLUGIN = """
from damt_bench.methods import Method, Options, Resource, System, register

class Stripping(System):
    def translate(self, sentences):
        return [line.replace("z", "") for line in sentences]

    def save(self, folder): ...

    @classmethod
    def load(cls, folder):
        return cls()

def build_it(pairs, note):
    return Stripping()

class Noted(Options):
    note: str = ""

@register
class One(Method):
    name, reads, unadapted, Options = "settle-one", {Resource.IN_PARALLEL}, "source", Noted
    baseline = "source"

    def build(self, task, workspace):
        return workspace.step(build_it, task.in_parallel, self.options.note)

@register
class Two(One):
    name = "settle-two"
"""
STUDY = """
suite = "../data/my suite"
plugins = ["../bench/settling.py"]
methods = ["settle-one"]
variants = [{label = "other", method = "settle-two", options = {note = "x"}}]
"""
FLAGS = ["--methods", "settle-one,settle-two", "--suite", "data/my suite"]
FLAGS += ["--plugin", "bench/settling.py", "--set", 'settle-two.note="1"']


@pytest.fixture(autouse=True)
def own_registry():
    with fresh_registry():
        yield


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    root = tmp_path_factory.mktemp("project")
    files = {"bench/settling.py": PLUGIN, "studies/study.toml": STUDY}
    for split in ("train", "test"):
        lines = sentences(60, split)
        files[f"data/my suite/de-en/ours/{split}.en"] = "\n".join(lines)
        foreign = (" ".join(f"z{word}" for word in line.split()) for line in lines)
        files[f"data/my suite/de-en/ours/{split}.de"] = "\n".join(foreign)
    for name, text in files.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text(text)
    return root


@pytest.mark.parametrize(
    "command",
    [
        ["run", *FLAGS],
        ["curve", *FLAGS, "--vary", "in-parallel", "--sizes", "0,10,100%"],
        ["run", "studies/study.toml"],
    ],
    ids=["flags", "curve", "study"],
)
def test_the_command_adds_seeds_to_the_same_folder(cli, project, tmp_path, monkeypatch, command):
    monkeypatch.chdir(project)
    run = tmp_path / "run"
    first = cli(*command, "--out", run, "--jobs", 0)
    assert first.code == 0, first.err
    (verdict,) = load_results(run, "verdicts").itertuples()
    assert f"\n  {verdict.command}\n" in first.out
    assert str(tmp_path) not in (run / "report.md").read_text("utf-8")

    monkeypatch.chdir(tmp_path)
    _, *words = shlex.split(load_results(run, "verdicts")["command"][0])
    again = cli(*words, "--jobs", 0)
    assert (words[0], again.code) == (command[0], 0), again.err
    assert set(load_results(run, "summary")["seeds"]) == {3}
    assert "equal within 1 BLEU" in load_results(run, "verdicts")["text"][0]
