"""Folders as each format version wrote them. The archives are never remade: add new ones.

They hold text from `fixture`, and tiny models that were trained for moments.
"""

import tarfile
from pathlib import Path

import pytest
from extras import import_extra

import damt_bench

OUTPUTS = "run/outputs/de-en/market--clinic"
SYSTEMS = [
    *("source", "unadapted", "dafe", "dali", "knn", "lm-fusion", "interp-linear", "interp-fillup"),
    *("pb-in", "pb-concat", "pb-lm-linear", "pb-fillup", "rnn+pb-back"),
]


def unpacked(name, folder):
    with tarfile.open(Path(__file__).with_name(f"{name}.tar.xz")) as archive:
        for member in archive:
            if member.isfile() or member.islnk():
                (path := folder / member.name).parent.mkdir(parents=True, exist_ok=True)
                path.write_bytes(archive.extractfile(member).read())
    return folder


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
