"""Folders as each format version wrote them. The archives are never remade: add new ones.

They hold text from `fixture`, and tiny models that were trained for moments.
"""

import numpy as np
import pytest
from extras import import_extra
from plugin_files import fresh_registry
from stored_archives import unpacked

import damt_bench

OUTPUTS = "run/outputs/de-en/market--clinic"
SYSTEMS = [
    *("source", "unadapted", "dafe", "dali", "knn", "lm-fusion", "interp-linear", "interp-fillup"),
    *("pb-in", "pb-concat", "pb-lm-linear", "pb-fillup", "rnn+pb-back"),
]


@pytest.fixture(scope="module")
def stored(tmp_path_factory):
    return unpacked("run-1", tmp_path_factory.mktemp("stored"))


@pytest.mark.parametrize("method", SYSTEMS)
def test_a_stored_system_gives_its_scored_output(method, stored, translate):
    source, scored = (
        (stored / OUTPUTS / f"{name}.txt").read_text("utf-8") for name in ("source", f"{method}.1")
    )
    assert translate(source, stored / "run", "--method", method).out == scored


@pytest.mark.parametrize("name", ["marian", "xlm"])
def test_a_stored_export_gives_its_scored_output(name, translate, tmp_path):
    import_extra("transformers")
    unpacked("exports-1", tmp_path)
    outcome = translate((tmp_path / "source.txt").read_text("utf-8"), tmp_path / name)
    assert outcome.out == (tmp_path / f"{name}.txt").read_text("utf-8")


def test_a_stored_run_gives_its_scores_and_reports(stored, cli):
    recorded = damt_bench.load_results(stored / "run").set_index("label")["bleu"]
    summary = damt_bench.load_results(stored / "run", "summary").set_index("label")["bleu"]
    assert set(recorded.index) == set(SYSTEMS)
    assert summary.to_dict() == pytest.approx(recorded.to_dict())
    assert cli("report", stored / "run").code == 0


def test_stored_expectations_hold_for_their_run(stored, cli):
    outcome = cli("check", stored / "run", "--against", stored / "expected.json")
    assert (outcome.code, "All 14 checks hold" in outcome.out) == (0, True)


def test_a_stored_suite_gives_the_same_test_set(stored, tmp_path):
    terms = {"suite": stored / "suite", "domains": "market:clinic", "preset": "smoke"}
    damt_bench.run(methods="pb-in", jobs=0, out=tmp_path / "run", **terms)
    for name in ("source.txt", "reference.txt", "dev/reference.txt"):
        assert (tmp_path / OUTPUTS / name).read_bytes() == (stored / OUTPUTS / name).read_bytes()


@pytest.fixture(scope="module")
def more(tmp_path_factory):
    """Exports of the systems above, and a curve with seeds, a plugin, a failure and an addition."""
    return unpacked("more-1", tmp_path_factory.mktemp("more"))


@pytest.mark.parametrize("method", sorted(set(SYSTEMS) - {"pb-concat"}))
def test_a_stored_export_of_each_kind_gives_its_scored_output(method, more, stored, translate):
    source, scored = (
        (stored / OUTPUTS / f"{name}.txt").read_text("utf-8") for name in ("source", f"{method}.1")
    )
    assert translate(source, more / "exports" / method).out == scored


def test_a_plugins_stored_system_opens_and_exports_again(more, cli, translate, tmp_path):
    outputs, plugin = more / "curve/outputs/de-en/market--clinic", more / "remembering.py"
    source, scored = (outputs / "source.txt").read_text(), max(outputs.glob("memory@*.1.txt"))
    assert "--plugin" in translate(source, more / "exports/memory").err
    with fresh_registry():
        size = scored.name.removeprefix("memory@").partition(".")[0]
        choice = ("--method", "memory", "--seed", 1, "--size", size, "--plugin", plugin)
        refused = cli("export", more / "curve", *choice, "--to", tmp_path)
        assert (refused.code, "--with-memory" in refused.err) == (2, True)
        assert not any(tmp_path.iterdir())
        assert cli("export", more / "curve", *choice, "--to", tmp_path, "--with-memory").code == 0
        for export in (more / "exports/memory", tmp_path):
            assert translate(source, export, "--plugin", plugin).out == scored.read_text()


def test_a_stored_curve_reports_whole(more, cli):
    recorded = damt_bench.load_results(more / "curve")
    summary = damt_bench.load_results(more / "curve", "summary").set_index("system")
    assert len(recorded) == summary["seeds"].sum() == 11
    assert summary.loc["vendor", "bleu"] == pytest.approx(100)
    assert summary.loc["failing", "status"] == "failed"
    assert summary.loc["unadapted", "bleu"] == pytest.approx(
        recorded.loc[recorded["label"] == "unadapted", "bleu"].mean()
    )
    assert cli("report", more / "curve").code == 0
    assert all((more / "curve" / name).exists() for name in ("curve.png", "report.ipynb"))


def test_running_into_a_stored_run_sets_its_rows_aside_whole(tmp_path, cli, translate):
    run = unpacked("run-1", tmp_path) / "run"
    before = damt_bench.load_results(run)
    (run / "report.ipynb").write_text("my analysis")
    terms = {"suite": tmp_path / "suite", "domains": "market:clinic", "preset": "smoke"}
    results = damt_bench.run(
        methods="source", jobs=0, out=run, settings={"training.updates": 2}, **terms
    )
    assert list(results["label"]) == ["source", "unadapted"]
    assert (run / "report.ipynb").read_text() == "my analysis"
    aside = run / "set-aside/1"
    assert damt_bench.load_results(aside).equals(before)
    outputs = aside / OUTPUTS.removeprefix("run/")
    translated = translate((outputs / "source.txt").read_text(), aside, "--method", "knn")
    assert translated.out == (outputs / "knn.1.txt").read_text()


def test_a_stored_datastore_is_exported_in_no_telling_order(stored, cli, tmp_path):
    def in_order(folder):
        tokens = np.load(next(folder.rglob("tokens.npy")))
        return bool((np.diff(tokens) >= 0).all())

    cli("export", stored / "run", "--method", "knn", "--to", tmp_path, "--allow-collapsed")
    assert (in_order(stored / "run/systems"), in_order(tmp_path)) == (False, True)
