import json

import pytest
import sacrebleu
from made_up_runs import sentences, spoiled

from damt_bench.datasets.errors import InputError
from damt_bench.statistics.comparison import compare

REFERENCE = sentences(60, 1)
TEXTS = {
    "ref": REFERENCE,
    "ref2": spoiled(REFERENCE, 0.3, 9),
    "base": spoiled(REFERENCE, 0.5),
    "good": ["", *spoiled(REFERENCE, 0.1)[1:]],
}


@pytest.fixture(autouse=True)
def files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name, lines in TEXTS.items():
        (tmp_path / name).write_text("\n".join(lines) + "\n")


def as_json(cli, *arguments):
    outcome = cli("compare", "--format", "json", *arguments)
    assert outcome.code == 0, outcome.err
    return json.loads(outcome.out, parse_constant=pytest.fail)


def test_json_has_each_system_in_order_with_sacrebleus_scores(cli):
    base, good, again = as_json(cli, "--ref", "ref", "--ref", "ref2", "base", "good", "base")
    assert [it["system"] for it in (base, good, again)] == ["base", "good", "base"]
    assert [it["p_bleu"] for it in (base, good, again)] == [None, 1 / 1001, 1]
    assert good["p_holm_bleu"] == 2 / 1001
    given = TEXTS["good"], [TEXTS["ref"], TEXTS["ref2"]]
    assert good["bleu"] == pytest.approx(sacrebleu.corpus_bleu(*given).score, abs=1e-9)
    assert good["chrf1"] == pytest.approx(sacrebleu.corpus_chrf(*given, beta=1).score, abs=1e-9)
    assert good["ter"] == pytest.approx(sacrebleu.corpus_ter(*given).score, abs=1e-9)
    assert good["signatures"]["bleu"].startswith("nrefs:2|")


def test_the_table_marks_a_lower_ter_as_better(cli):
    lines = cli("compare", "--ref", "ref", "base", "good").out.splitlines()
    _, score, difference, *_ = lines[lines.index("TER (lower is better)") + 2].split()
    assert score.endswith("*")
    assert float(difference) < 0


def test_a_file_saved_on_windows_scores_the_same(cli, tmp_path):
    (tmp_path / "windows").write_bytes("\r\n".join(TEXTS["good"]).encode("utf-8-sig"))
    clean, windows = as_json(cli, "--ref", "ref", "good", "windows")
    assert (windows["bleu"], windows["p_ter"]) == (clean["bleu"], 1)


@pytest.mark.parametrize("padded", ["ref", "base", "good"])
def test_blank_lines_after_the_last_sentence_change_nothing(cli, tmp_path, padded):
    clean = as_json(cli, "--ref", "ref", "base", "good")
    (tmp_path / padded).write_text("\n".join([*TEXTS[padded], "", "  ", ""]))
    assert as_json(cli, "--ref", "ref", "base", "good") == clean


@pytest.mark.parametrize("count", [2, 61])
def test_the_misaligned_file_is_named_and_not_a_padded_one(cli, tmp_path, count):
    (tmp_path / "base").write_text("\n".join([*TEXTS["base"], "", "", ""]))
    (tmp_path / "bad").write_text("a\n" * count)
    with pytest.raises(InputError, match=f"bad has {count} lines, but ref has 60"):
        compare(["base", "bad"], "ref")


def test_decomposed_accents_get_a_warning(cli, tmp_path):
    (tmp_path / "mac").write_text("cafe\u0301\n" * 60, "utf-8")
    assert "60 lines of mac are not in" in cli("compare", "--ref", "ref", "mac").err


def test_options_reach_the_test(cli, tmp_path):
    (tmp_path / "documents").write_text("".join(f"doc {n // 5}\n" for n in range(60)))
    options = "--groups", "documents", "--resamples", 99, "--tokenize", "none"
    (only,) = as_json(cli, "--ref", "ref", "base", *options)
    assert "randomisation, 99 trials of 12 groups" in only["test"]
    assert "tok:none" in only["signatures"]["bleu"]


@pytest.mark.parametrize(
    ("content", "options", "message"),
    [
        (b"a\nb\n", [], "bad has 2 lines, but ref has 60"),
        (b"\n" + b"a\n" * 60, [], "bad has 61 lines, but ref has 60"),
        (b"", [], "bad has 0 lines"),
        (b"caf\xe9\n" * 60, [], "bad, line 1"),
        (b"a\n" * 60, ["absent"], "absent"),
        (b"a\n" * 60, ["--tokenize", "13"], "Did you mean '13a'"),
        (b"a\n" * 60, ["--resamples", "0"], "resamples"),
    ],
)
def test_bad_input_is_named(cli, tmp_path, content, options, message):
    (tmp_path / "bad").write_bytes(content)
    outcome = cli("compare", "--ref", "ref", "base", "bad", *options)
    assert (outcome.code, outcome.out) == (2, "")
    assert message in outcome.err


def test_python_takes_sentences_as_well_as_files():
    from_files = compare(["base", "good"], "ref")
    assert from_files.equals(compare({name: TEXTS[name] for name in ("base", "good")}, [REFERENCE]))
    with pytest.raises(InputError, match="empty"):
        compare({"a": []}, [[]])
