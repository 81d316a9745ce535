import io
import json
import shutil
import sys

import pandas as pd
import pytest
import sacrebleu
from plugin_files import fresh_registry

import damt_bench
from damt_bench.execution import scheduler
from damt_bench.methods.core.registry import all_methods

SMOKE = ("--suite", "fixture", "--preset", "smoke", "--jobs", "0")
IN_PYTHON = {"suite": "fixture", "preset": "smoke", "jobs": 0}
OUTPUTS = "outputs/de-en/market+harbour--clinic"
MARGIN = 8


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    folder = tmp_path_factory.mktemp("main") / "run"
    damt_bench.run(methods="ibt,back", pairs="de-en", out=folder, **IN_PYTHON)
    return folder


def lines_of(path):
    return path.read_text("utf-8").split("\n")[:-1]


def results_of(run):
    return pd.read_csv(run / "results.csv", index_col="label")


def test_adaptation_beats_unadapted_which_beats_the_floor(run):
    bleu = results_of(run)["bleu"]
    assert list(bleu.index) == ["source", "unadapted", "ibt", "back"]
    assert min(bleu["ibt"], bleu["back"]) > bleu["unadapted"] + MARGIN
    assert bleu["unadapted"] > bleu["source"] + MARGIN


def test_every_score_can_be_recomputed_from_the_outputs(run):
    metrics = {
        ("", "bleu"): sacrebleu.BLEU(),
        ("", "chrf2"): sacrebleu.CHRF(),
        ("", "chrf1"): sacrebleu.CHRF(beta=1),
        ("", "ter"): sacrebleu.TER(),
        ("dev", "dev_bleu"): sacrebleu.BLEU(),
        ("out-test", "out_bleu"): sacrebleu.BLEU(),
    }
    for (split, column), metric in metrics.items():
        folder = run / OUTPUTS / split
        for label, stated in results_of(run)[column].items():
            texts = lines_of(folder / f"{label}.1.txt"), [lines_of(folder / "reference.txt")]
            assert stated == pytest.approx(metric.corpus_score(*texts).score, abs=1e-6)


def test_methods_get_equal_updates_and_are_charged_for_their_parents(run):
    results = results_of(run)
    settings = json.loads((run / "manifest.json").read_text())["settings"]
    shared = settings["pretraining"]["updates"] + settings["base"]["updates"]
    adapted = shared + settings["adaptation"]["updates"]
    assert list(results["updates"]) == [0, shared, adapted, adapted]
    assert results.loc["back", "seconds"] > results.loc["unadapted", "seconds"]


def test_the_same_command_again_builds_nothing_and_prints_the_table(run, cli, monkeypatch):
    before = (run / "results.csv").read_bytes()
    monkeypatch.delattr(scheduler.Job, "of")
    outcome = cli("run", "--methods", "ibt,back", "--pairs", "de-en", "--out", run, *SMOKE)
    assert outcome.code == 0
    assert f"{results_of(run).loc['ibt', 'bleu']:.2f}" in outcome.out
    assert "tok:13a" in (run / "report.md").read_text()
    assert (run / "results.csv").read_bytes() == before


def test_translate_reproduces_the_scored_output_without_the_cache(run, cli, monkeypatch, tmp_path):
    moved = shutil.copytree(run, tmp_path / "moved")
    monkeypatch.setenv("DAMT_BENCH_CACHE", str(tmp_path / "empty"))
    source = (run / OUTPUTS / "source.txt").read_bytes().replace(b"\n", b"\r\n")
    monkeypatch.setattr(
        sys, "stdin", io.TextIOWrapper(io.BytesIO(b"\xef\xbb\xbf" + source + b"\n"))
    )
    outcome = cli("translate", moved, "--method", "ibt")
    assert outcome.out == (run / OUTPUTS / "ibt.1.txt").read_text("utf-8") + "\n"


@pytest.mark.slow
def test_the_same_seed_gives_the_same_outputs_from_an_empty_cache(tmp_path, monkeypatch):
    def outputs(name, seed):
        monkeypatch.setenv("DAMT_BENCH_CACHE", str(tmp_path / name / "cache"))
        out, brief = tmp_path / name / "run", {"training.updates": 8}
        damt_bench.run(methods="ibt", seeds=seed, settings=brief, out=out, **IN_PYTHON)
        weights = out.glob(f"systems/*/*/ibt.{seed}/**/*.safetensors")
        return lines_of(out / OUTPUTS / f"ibt.{seed}.txt"), next(weights).read_bytes()

    assert outputs("a", 1) == outputs("b", 1) != outputs("a", 2)


FAULTY = """
from dataclasses import dataclass
from damt_bench.methods import Method, Resource, Translate, register
from damt_bench.methods.baselines.source import Unchanged

@dataclass(frozen=True)
class Exploding(Translate):
    def loss(self, backbone, batch, smoothing):
        return super().loss(backbone, batch, smoothing) * float("nan")

class Mute(Unchanged):
    def translate(self, sentences):
        return [""] * len(sentences)

def train(kind, pairs):
    return kind()

@register
class Diverging(Method):
    name, reads = "diverging", {Resource.OUT_PARALLEL}
    def build(self, task, workspace):
        return workspace.adapt([Exploding(task.out_parallel)])

@register
class Parrot(Method):
    name, reads, kind = "parrot", {Resource.OUT_PARALLEL}, Unchanged
    def build(self, task, workspace):
        return workspace.step(train, self.kind, task.out_parallel)

@register
class Silent(Parrot):
    name, kind = "silent", Mute
"""


@pytest.mark.usefixtures("run")
def test_failures_and_collapses_are_shown_and_the_others_go_on(cli, tmp_path):
    (tmp_path / "faulty.py").write_text(FAULTY)
    methods = ("--methods", "diverging,parrot,silent,back", "--plugin", tmp_path / "faulty.py")
    with fresh_registry():
        outcome = cli("run", *methods, "--out", tmp_path / "run", *SMOKE)
    results = results_of(tmp_path / "run")
    assert outcome.code == 1
    assert list(results["status"]) == ["ok", "ok", "failed", "collapsed", "collapsed", "ok"]
    assert pd.isna(results.loc["diverging", "bleu"])
    assert "finite" in outcome.out
    assert "collapsed" in outcome.out


@pytest.mark.parametrize(
    ("arguments", "said"),
    [
        ("--methods bakc", "Did you mean 'back'"),
        ("--methods back --domains market:clinc", "'clinic'"),
        ("--methods back --domains clinic", "OUT:IN"),
        ("--methods back --pairs de-fr", "de-en"),
        ("--methods back --pairs german", "not a language pair"),
        ("--methods back --preset qick", "'quick'"),
        ("--methods back --backbone transformr", "'transformer'"),
        ("--methods back --seeds one", "seeds"),
        ("--methods back --set adaptation.update=5", "'adaptation.updates'"),
        ("--methods back --set updates=5", "'adaptation.updates'"),
        ("--methods back --set beam=5", "'decoding.beam'"),
        ("--methods back --set back.nois=true", "'back.noise'"),
        ("--methods back --set ibt.typo=1", "ibt.typo"),
        ("--methods back --set adaptation.updates=-1", "adaptation.updates cannot be -1"),
        ("--methods back --set training.learning_rate=nan", "finite"),
        ("--methods back --set model.heads=5", "multiple"),
        ("--methods back --set model=3", "model cannot be 3"),
        ("--methods back --set oops", "KEY=VALUE"),
        ("", "--methods"),
        ("jin-tabel2", "'jin-table2'"),
        ("missing.toml", "missing.toml does not exist"),
    ],
)
def test_a_mistake_is_named_before_any_work(cli, tmp_path, arguments, said):
    outcome = cli("run", *SMOKE, "--out", tmp_path / "run", *arguments.split())
    assert (outcome.code, outcome.out) == (2, "")
    assert said in outcome.err
    assert not (tmp_path / "run").exists()


def test_a_dry_run_lists_shared_steps_and_writes_nothing(cli, tmp_path):
    arguments = ("--methods", "back,ibt+back", "--seeds", "77", "--out", tmp_path / "run")
    outcome = cli("run", *arguments, "--dry-run", *SMOKE)
    (line,) = [line for line in outcome.out.splitlines() if "back-translate  " in line]
    assert "to run" in line
    assert "back, ibt+back" in line
    assert not (tmp_path / "run").exists()


def test_methods_lists_the_registry(cli):
    listed = {
        method["name"]: method for method in json.loads(cli("methods", "--format", "json").out)
    }
    assert listed.keys() == all_methods().keys()
    assert listed["back"]["reads"] == ["in-mono-target", "out-parallel"]
    ours = [
        name for name, kind in all_methods().items() if kind.__module__.startswith("damt_bench.")
    ]
    assert all(listed[name]["citation"] and listed[name]["summary"] for name in ours)
    assert "back.sampling" in cli("methods", "back").out
