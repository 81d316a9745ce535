"""Running into a folder again mixes no code, and loses nothing of the user's."""

import json
import os
from pathlib import Path

import pytest
from plugin_files import fresh_registry
from small_runs import write_study

import damt_bench
from damt_bench.results.local_paths import backbone_name, in_message

OUTPUTS = Path("outputs/de-en/out--in")
PLUGIN = """
from damt_bench.methods import Method, System, register

class Spelling(System):
    def translate(self, sentences):
        return [f"{{sentence}} {word}" for sentence in sentences]
    def save(self, folder):
        (folder / "settings.json").write_text("{{}}")
    @classmethod
    def load(cls, folder):
        return cls()

def make():
    {body}

@register
class Mine(Method):
    name, reads, baseline = "{name}", frozenset(), "{baseline}"
    def build(self, task, workspace):
        return workspace.step(make)
"""


def plugin(name, word="one", baseline="unadapted", body="return Spelling()"):
    path = Path(f"{name}.py").resolve()
    path.write_text(PLUGIN.format(name=name, word=word, baseline=baseline, body=body))
    return f"--plugin={path}"


@pytest.fixture
def run(cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("damt_bench.analysis.publishing._pictures", lambda frames: _NoPictures())
    study = write_study(tmp_path)

    def call(*arguments, out="run"):
        with fresh_registry():
            return cli(*study, "--jobs", 0, "--out", out, *arguments)

    return call


class _NoPictures(dict):
    def __missing__(self, task):
        return []


def rows(folder):
    results = damt_bench.load_results(folder)
    mine = results[~results["label"].isin(["source", "unadapted"])]
    return sorted(zip(mine["label"], mine["seed"], strict=True))


def test_seeds_of_old_code_are_set_aside_and_those_of_the_same_code_stay(run):
    run(plugin("mine"), "--methods", "mine", "--seeds", "1")
    run(plugin("mine"), "--methods", "mine", "--seeds", "2")
    assert rows("run") == [("mine", 1), ("mine", 2)]
    outcome = run(plugin("mine", "two"), "--methods", "mine", "--seeds", "2")
    assert rows("run") == [("mine", 2)]
    assert "Moved the rows of mine to run/set-aside/1" in outcome.err
    assert rows("run/set-aside/1") == [("mine", 1), ("mine", 2)]
    assert ("run/set-aside/1" / OUTPUTS / "mine.1.txt").read_text().endswith("one\n")


def test_no_old_row_is_tested_against_a_new_baseline(run):
    others = (plugin("child", baseline="parent"), plugin("other"))
    run(plugin("parent"), *others, "--methods", "child,other")
    run(plugin("parent", "two"), "--methods", "parent")
    assert rows("run") == [("other", 1), ("parent", 1)]


def test_a_row_whose_code_changed_leaves_though_another_method_is_run(run):
    run(plugin("mine"), "--methods", "mine")
    run(plugin("mine", "two"), plugin("other"), "--methods", "other")
    assert rows("run") == [("other", 1)]


def test_overwriting_keeps_the_users_files_edits_and_added_systems(run, cli):
    run(plugin("mine"), "--methods", "mine")
    cli("add", "run", "--name", "vendor", "--output", "run" / OUTPUTS / "reference.txt")
    mine = [
        *("run" / OUTPUTS / name for name in ("my-translation.txt", "mine.1.txt")),
        *Path("run").glob("systems/*/*/mine.1/*/settings.json"),
        Path("run/systems/de-en/out--in/unadapted.1/notes.txt"),
        Path("run/report.md"),
    ]
    for path in mine:
        path.write_text("my own")
    assert run("--methods", "source", "--overwrite").code == 0
    assert [path.read_text() for path in mine] == ["my own"] * 5
    assert rows("run") == [("vendor", 1)]
    assert "vendor" in Path("run/report.new.md").read_text()
    assert not ("run" / OUTPUTS / "dev/mine.1.txt").exists()


def test_an_added_system_is_set_aside_when_its_test_set_changes(run, cli):
    run("--methods", "source")
    cli("add", "run", "--name", "vendor", "--output", "run" / OUTPUTS / "reference.txt")
    reference = Path("suite/de-en/in/test.en")
    reference.write_text(reference.read_text().replace("a", "o"))
    run("--methods", "source", "--overwrite")
    assert rows("run") == []
    assert list(damt_bench.load_results("run/set-aside/1", "summary")["bleu"].round()) == [100]


def test_an_edited_notebook_stays_and_an_untouched_report_is_renewed(run):
    run("--methods", "source")
    Path("run/report.ipynb").write_text("my analysis")
    outcome = run(plugin("mine"), "--methods", "mine")
    assert Path("run/report.ipynb").read_text() == "my analysis"
    assert "The new one is run/report.new.ipynb" in outcome.err
    assert "mine" in Path("run/report.new.ipynb").read_text()
    assert "mine" in Path("run/report.md").read_text()


def test_editing_a_model_changes_no_other_folder_and_the_edit_is_kept(run):
    for out in ("run", "other"):
        run(plugin("mine"), "--methods", "mine", out=out)
    assert all(
        path.stat().st_nlink == 1 for path in Path("run/systems").rglob("*") if path.is_file()
    )
    (edited,) = Path("run").glob("systems/*/*/mine.1/*/settings.json")
    edited.write_text("my own")
    assert "0 of" in run(plugin("mine"), "--methods", "mine").err
    assert Path("run/set-aside/1", edited.relative_to("run")).read_text() == "my own"
    assert Path("other", edited.relative_to("run")).read_text() == edited.read_text() == "{}"


def test_weights_follow_the_umask(run, cli):
    before = os.umask(0o027)
    try:
        run("--methods", "source")
        cli("export", "run", "--method", "unadapted", "--to", "export", "--allow-collapsed")
    finally:
        os.umask(before)
    assert [path.stat().st_mode & 0o777 for path in Path().rglob("*.safetensors")] == [0o640] * 2


def test_no_path_of_this_machine_is_in_what_is_handed_on(run, cli, tmp_path, cache):
    broken = plugin("broken", body=f"open('{tmp_path}/secret/absent.txt')")
    assert "absent.txt" in run(broken, "--methods", "broken").out
    cli("report", "run")
    cli("export", "run", "--method", "unadapted", "--to", "export", "--allow-collapsed")
    patterns = ("run/report.*", "run/overview.csv", "run/tables/*", "export/**/*.*")
    files = [path for pattern in patterns for path in Path().glob(pattern)]
    assert {"report.html", "damt-bench.json"} <= {path.name for path in files}
    for folder in (tmp_path, cache):
        assert [path.name for path in files if bytes(folder) in path.read_bytes()] == []
    assert f"{tmp_path}/secret/absent.txt" in Path("run/results.csv").read_text()


@pytest.mark.parametrize(
    ("given", "shown"),
    [
        ("hf:/home/me/my models/a,~/b/,de=deu", "hf:a,b,de=deu"),
        ("hf:google-t5/t5-small", "hf:google-t5/t5-small"),
        ("xlm:../up/mine", "xlm:mine"),
        ("transformer", "transformer"),
    ],
)
def test_a_backbones_folder_is_shown_by_its_name(given, shown):
    assert backbone_name(given) == shown


def test_a_message_loses_its_folders_and_nothing_else():
    assert in_message("No file '/srv/me/a.txt' or (~/x/b).") == "No file 'a.txt' or (b)."
    kept = "5 mg/ml/h at https://example.org/a/b, and/or </b> in 1/2/3"
    assert in_message(kept) == kept


def test_a_flag_given_twice_drops_nothing_unseen(run):
    methods = ("--methods", "one", "--methods", "two", plugin("one"), plugin("two"))
    outcome = run(*methods, "--seeds", 1, "--seeds", 2, "--preset", "smoke")
    assert rows("run") == [("one", 1), ("one", 2), ("two", 1), ("two", 2)]
    assert "--preset takes one value" in outcome.err


def test_a_system_that_reads_nothing_can_collapse_and_is_not_exported(run, cli):
    run(plugin("mine"), "--methods", "mine")
    status = damt_bench.load_results("run").set_index("label")["status"]
    assert (status["source"], status["mine"]) == ("ok", "collapsed")
    refused = cli("export", "run", "--method", "mine", "--to", "export")
    assert (refused.code, "collapsed: " in refused.err) == (2, True)
    assert not Path("export").exists()


def test_the_manifest_has_the_environment_of_the_steps_and_not_of_the_command(run, monkeypatch):
    run("--methods", "source")
    monkeypatch.setattr("platform.platform", lambda: "another machine")
    assert "0 of" in run("--methods", "source", out="other").err
    built, reported = (
        json.loads(Path(out, "manifest.json").read_text())["environment"]
        for out in ("run", "other")
    )
    assert reported == built
    assert built["versions"]["torch"]
