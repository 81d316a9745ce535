import json
import os
import shutil
from pathlib import Path

import pytest
from backbone_checks import dev_lines
from extras import import_extra
from tiny_models import tiny

import damt_bench
from damt_bench.methods.engines.neural.decoding.datastore import Datastore
from damt_bench.results.export_manifest import MANIFEST, read_export
from damt_bench.testing import fixture_task

ANYWAY = "--allow-collapsed"  # These models are too brief to translate.
BRIEF = {"training.updates": 4, "training.batch_tokens": 64, "decoding.length_ratio": 0.5}
BRIEF["validation.length_ratio"] = 0.5


@pytest.fixture(scope="module")
def suite(tmp_path_factory):
    """One small domain, and no other."""
    folder = tmp_path_factory.mktemp("suite")
    (domain := folder / "de-en" / "clinic").mkdir(parents=True)
    for language, lines in zip(("de", "en"), dev_lines(100), strict=True):
        for split, part in {"train": lines[:88], "dev": lines[88:92], "test": lines[92:]}.items():
            (domain / f"{split}.{language}").write_text("\n".join(part) + "\n")
    return folder


def run(suite, out, methods, backbone, settings=BRIEF):
    terms = {"suite": suite, "preset": "smoke", "backbone": backbone, "settings": settings}
    results = damt_bench.run(methods=methods, jobs=0, out=out, **terms)
    assert "failed" not in set(results["status"])
    return out


@pytest.fixture(scope="module")
def marian_run(suite, tmp_path_factory):
    both = ",".join(str(tiny(name, tmp_path_factory)) for name in ("marian", "marian-reverse"))
    return run(suite, tmp_path_factory.mktemp("run"), "back,knn", f"hf:{both}")


def scored(folder, name):
    (path,) = folder.glob(f"outputs/de-en/*/{name}.txt")
    return path.read_text("utf-8")


@pytest.mark.parametrize("method", ["source", "back", "knn"])
def test_an_export_alone_gives_the_scored_output(
    method, marian_run, cli, translate, tmp_path, monkeypatch
):
    copy = shutil.copytree(marian_run, tmp_path / "run")
    assert cli("export", copy, "--method", method, "--to", tmp_path / "export", ANYWAY).code == 0
    shutil.rmtree(copy)
    monkeypatch.setenv("DAMT_BENCH_CACHE", str(tmp_path / "no cache"))
    moved = (tmp_path / "export").rename(tmp_path / "moved")
    assert translate(scored(marian_run, "source"), moved).out == scored(marian_run, f"{method}.1")
    assert (moved / "config.json").exists() == (method == "back")
    assert not (moved / "reverse").exists()


@pytest.mark.parametrize("name", ["mbart", "nllb"])
def test_transformers_needs_no_arguments_to_use_an_export(
    name, suite, cli, tmp_path, tmp_path_factory
):
    hf, eight_tokens = import_extra("transformers"), {"length_ratio": 1e-9, "length_slack": 8}
    settings = BRIEF | {f"decoding.{key}": value for key, value in eight_tokens.items()}
    settings |= {"decoding.precision": "fp32", "decoding.split_sentences": False}
    folder = run(suite, tmp_path / "run", "copy", f"hf:{tiny(name, tmp_path_factory)}", settings)
    cli("export", folder, "--method", "copy", "--to", tmp_path / "export", ANYWAY)
    tokenizer = hf.AutoTokenizer.from_pretrained(tmp_path / "export")
    model = hf.AutoModelForSeq2SeqLM.from_pretrained(tmp_path / "export")
    given = tokenizer(scored(folder, "source").splitlines(), padding=True, return_tensors="pt")
    found = model.generate(**given, max_new_tokens=8 + (name == "nllb"))
    outputs = [line.strip() for line in tokenizer.batch_decode(found, skip_special_tokens=True)]
    assert outputs == scored(folder, "copy.1").splitlines()
    assert any(outputs)


def test_our_own_engines_export_too_and_dali_with_its_lexicon(suite, cli, translate, tmp_path):
    import_extra("gensim")
    two = shutil.copytree(suite, tmp_path / "suite")
    (two / "de-en" / "other").mkdir()
    pairs = fixture_task().out_parallel
    for text in (pairs.source, pairs.target):
        (two / "de-en/other" / f"train.{text.language}").write_text("\n".join(list(text)[:200]))
    folder = run(two, tmp_path / "run", "dali,pb-concat", "rnn", BRIEF | {"dali.epochs": 2})
    for method in ("dali", "pb-concat"):
        cli(
            "export", folder, "--method", method, "--to", tmp_path / method, ANYWAY, "--with-memory"
        )
        outcome = translate(scored(folder, "source"), tmp_path / method)
        assert outcome.out == scored(folder, f"{method}.1")
    header, first, *_ = (tmp_path / "dali" / "lexicon.tsv").read_text().splitlines()
    assert (header, first.count("\t")) == ("source\ttarget\tcsls", 2)


def test_a_method_that_needs_out_of_domain_pairs_is_refused(suite, cli, tmp_path_factory):
    flags = ("--suite", suite, "--backbone", f"hf:{tiny('m2m', tmp_path_factory)}", "--dry-run")
    outcome = cli("run", "--methods", "ibt+src", *flags)
    assert (outcome.code, "ibt+src needs out-parallel" in outcome.err) == (2, True)


def test_nothing_is_overwritten(marian_run, cli, tmp_path):
    (tmp_path / "mine.txt").write_text("kept")
    for place in (tmp_path, tmp_path / "mine.txt"):
        outcome = cli("export", marian_run, "--method", "back", "--to", place, ANYWAY)
        assert (outcome.code, "already holds something" in outcome.err) == (2, True)
    assert [path.read_text() for path in tmp_path.iterdir()] == ["kept"]


def test_a_failed_export_leaves_nothing(marian_run, cli, tmp_path, monkeypatch):
    def full_disk(source, target):
        raise OSError("No space left on device")

    monkeypatch.setattr(Datastore, "save", full_disk)
    assert cli("export", marian_run, "--method", "knn", "--to", tmp_path, ANYWAY).code == 2
    assert not any(tmp_path.iterdir())


def test_bad_exports_and_choices_are_refused(marian_run, cli, translate, tmp_path):
    def refusal(*arguments):
        outcome = translate("", *arguments)
        assert outcome.code == 2
        return outcome.err

    cli("export", marian_run, "--method", "back", "--to", tmp_path, ANYWAY)
    assert "--method: source, unadapted" in refusal(marian_run)
    assert "pair is de-en" in refusal(tmp_path, "--method", "back", "--pair", "en-de")
    (tmp_path / "directions.json").write_text("[")
    assert "is damaged" in refusal(tmp_path)
    described = json.loads((tmp_path / MANIFEST).read_bytes())
    (tmp_path / MANIFEST).write_text(json.dumps(described | {"format_version": 99}))
    assert "newer damt-bench" in refusal(tmp_path)
    (tmp_path / MANIFEST).write_text(json.dumps(described | {"pair": None}))
    assert "is damaged (pair:" in refusal(tmp_path)


def test_an_export_says_what_it_holds_and_shares_no_file_or_path(marian_run, cli, tmp_path):
    for method, held in {"knn": "Every target subword", "back": "No sentence is stored"}.items():
        before = os.umask(0o022)
        try:
            outcome = cli(
                "export", marian_run, "--method", method, "--to", tmp_path / method, ANYWAY
            )
        finally:
            os.umask(before)
        assert held in outcome.out
        assert held in " ".join(read_export(tmp_path / method).training_text)
    for path in filter(Path.is_file, tmp_path.rglob("*")):
        assert (path.stat().st_nlink, path.stat().st_mode & 0o777) == (1, 0o644)
        assert str(tmp_path.parent).encode() not in path.read_bytes(), path


def test_a_format_that_a_system_lacks_is_refused(marian_run, cli, tmp_path):
    flags = ("--method", "knn", "--to", tmp_path, "--format", "transformers", ANYWAY)
    assert "Choose --format damt-bench" in cli("export", marian_run, *flags).err
