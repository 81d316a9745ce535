"""What commit f85a979 stored. The archive is never remade: add a new one.

It holds a suite of text from `fixture` with tags and a glossary, runs of tiny models on it, an
export of each kind, an expectation file and an endpoint's answers.
"""

import json
import shutil

import pandas as pd
import pytest
from chat_server import chat_server
from extras import import_extra
from plugin_files import fresh_registry
from stored_archives import unpacked

import damt_bench
from damt_bench.datasets.text.inline_codes import gives_back
from damt_bench.methods.engines.chat.endpoint import Endpoint
from damt_bench.results.run_folder import RunFolder

OUTPUTS = "outputs/de-en/market--clinic"
SYSTEMS = [
    *("source", "unadapted", "dev-finetune", "lora", "dafe", "dali", "knn", "lm-fusion"),
    *("interp-linear", "interp-fillup", "fuzzy-match", "inline-terms", "rnn+pb-back", "outside"),
    *("pb-in", "pb-concat", "pb-lm-linear", "pb-fillup"),
]
FALSE_MATCH = "ne sube %s pebi la muni lutilu"
"""The memory's entry has no placeholder. One was put into it, and now it is not taken."""


@pytest.fixture(scope="module")
def stored(tmp_path_factory):
    with fresh_registry():
        yield unpacked("all-2", tmp_path_factory.mktemp("stored"))


def text(run, name):
    return (run / OUTPUTS / f"{name}.txt").read_text("utf-8")


def assert_as_scored(stored, scored, folder, method=None):
    """Only a line whose placeholders format 2 got wrong, or that needs their repair, may differ."""
    system = damt_bench.load_system(folder, method, plugins=stored / "outside.py")
    sources = text(stored / "run", "source").splitlines()
    for source, new, old in zip(sources, system.decode(sources), scored.splitlines(), strict=True):
        was_wrong = old == FALSE_MATCH or not gives_back(source, old)
        may_differ = was_wrong or "spans-restored" in new.flags
        assert new.text == old or (may_differ and gives_back(source, new.text))


@pytest.mark.parametrize("method", SYSTEMS)
def test_a_system_and_its_export_give_the_scored_output(method, stored):
    scored = text(stored / "run", f"{method}.1")
    assert_as_scored(stored, scored, stored / "run", method)
    assert_as_scored(stored, scored, stored / "exports" / method)


@pytest.mark.parametrize("method", ["knn", "fuzzy-match", "pb-fillup", "outside"])
def test_a_system_that_is_exported_today_gives_the_scored_output(method, stored, tmp_path):
    flags = {"plugins": stored / "outside.py", "allow_collapsed": True, "with_memory": True}
    damt_bench.export(stored / "run", method, tmp_path, **flags)
    assert_as_scored(stored, text(stored / "run", f"{method}.1"), tmp_path)


@pytest.mark.parametrize(
    ("backbone", "method", "export"),
    [
        ("marian", "finetune", "marian-finetune"),
        ("marian", "finetune", "marian-ctranslate2"),
        ("t5", "lora", "t5-lora"),
        ("causal", "unadapted", "causal-unadapted"),
        ("causal", "prompt", "causal-prompt"),
        ("xlm", "unadapted", "xlm-unadapted"),
    ],
)
def test_a_pretrained_system_and_its_export_give_the_scored_output(
    backbone, method, export, stored
):
    import_extra("ctranslate2" if export.endswith("ctranslate2") else "transformers")
    run = stored / f"{backbone}-run"
    assert_as_scored(stored, text(run, f"{method}.1"), run, method)
    assert_as_scored(stored, text(run, f"{method}.1"), stored / "exports" / export)


@pytest.mark.parametrize("method", ["prompt", "prompt-fuzzy", "prompt-terms"])
def test_an_endpoints_export_gives_the_scored_output(method, stored, tmp_path):
    export = shutil.copytree(stored / "exports" / method, tmp_path / "export")
    (path,) = export.rglob("endpoint.json")
    with chat_server() as server:
        path.write_text(json.dumps(json.loads(path.read_text()) | {"address": server.address}))
        assert_as_scored(stored, text(stored / "run", f"{method}.1"), export)


def test_stored_answers_are_not_asked_for_again(stored, monkeypatch):
    import_extra("httpx2")
    monkeypatch.setenv("DAMT_BENCH_CACHE", str(stored / "cache"))
    monkeypatch.setattr(Endpoint, "ask", lambda *_: pytest.fail("The endpoint was asked."))
    system = damt_bench.load_system(stored / "exports/prompt")
    source, answered = ((stored / f"answered.{side}").read_text("utf-8") for side in ("de", "en"))
    assert system.translate(source) == answered


def test_the_run_gives_every_cell_and_its_scores_again(stored):
    written = pd.read_csv(stored / "run/results.csv", keep_default_na=False, dtype=str)
    read = damt_bench.load_results(stored / "run")
    for column in written:
        for cell, value in zip(written[column], read[column], strict=True):
            assert cell == ("" if pd.isna(value) else str(value)), column
    summary = damt_bench.load_results(stored / "run", "summary").set_index("label")
    for metric in ("bleu", "chrf2", "ter", "terms"):
        recorded = read.set_index("label")[metric].to_dict()
        assert summary[metric].to_dict() == pytest.approx(recorded)


def test_the_expectations_hold_for_their_run(stored, cli):
    assert cli("check", stored / "run", "--against", stored / "expected.json").code == 0


def test_the_suite_gives_the_same_test_set(stored, tmp_path):
    terms = {"suite": stored / "suite", "domains": "market:clinic", "preset": "smoke"}
    damt_bench.run(methods="outside", plugins=stored / "outside.py", jobs=0, out=tmp_path, **terms)
    for name in ("source", "reference", "dev/reference", "out-test/reference"):
        assert text(tmp_path, name) == text(stored / "run", name)


def test_rows_gain_what_format_3_states_and_keep_it_when_a_system_is_added(stored, cli, tmp_path):
    run = shutil.copytree(
        stored / "run", tmp_path / "run", ignore=shutil.ignore_patterns("systems")
    )
    before = RunFolder.open(run).results()
    rows = before.set_index("label")
    assert set(rows["test_domain"]) == {"clinic"}
    assert rows.loc[["source", "unadapted", "lora"], "role"].tolist() == ["floor", "unadapted", ""]
    sources = rows.loc[["unadapted", "dali", "lora", "dev-finetune"], "in_pairs_from"]
    assert sources.tolist() == ["", "", "in-parallel", "in-dev"]
    engines = rows.loc[["lora", "rnn+pb-back", "prompt"], "engine_settings"]
    assert engines.tolist() == ["", "phrase", "prompting"]
    assert cli("add", run, "--name", "copy", "--output", run / OUTPUTS / "source.txt").code == 0
    after = RunFolder.open(run).results()
    unchanged = before.columns.drop("tags")
    assert after[unchanged].iloc[:-1].equals(before[unchanged])
    # The metric `tags` has a new version, by which all rows are now scored.
    summary = damt_bench.load_results(run, "summary").set_index("label")
    assert after.set_index("label")["tags"].to_dict() == pytest.approx(summary["tags"].to_dict())
