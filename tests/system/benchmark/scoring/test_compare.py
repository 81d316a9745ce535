import json

import numpy as np
import pandas as pd
import pytest
import sacrebleu
from made_up_runs import sentences, spoiled

from damt_bench.base.errors import InputError
from damt_bench.scoring.comparison import compare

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


def test_decomposed_accents_get_a_warning_when_scored_raw(cli, tmp_path):
    (tmp_path / "mac").write_text("cafe\u0301\n" * 60, "utf-8")
    assert "60 lines of mac are not in" in cli("compare", "--ref", "ref", "mac", "--raw").err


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


ROMANIAN = ["Țineți ușa închisă și așteptați.", "Această soluție se păstrează la rece."]
CEDILLAS = [line.translate(str.maketrans("șțȚ", "şţŢ")) for line in ROMANIAN]


@pytest.mark.parametrize(
    ("output", "reference", "pair"),
    [
        (CEDILLAS, ROMANIAN, None),
        (ROMANIAN, CEDILLAS, None),
        (["Ei vin și pleacă azi"], ["Ei vin şi pleacă azi"], None),
        (["el și ea vin azi"], ["el şi ea vin azi"], "en-ron"),
        (["un cafe\u0301 noir et chaud"], ["un café noir et chaud"], None),
    ],
)
def test_text_is_scored_in_normal_form_unless_raw(output, reference, pair):
    normal, raw = (compare({"a": output}, [reference], pair=pair, raw=it) for it in (False, True))
    assert normal["bleu"][0] == pytest.approx(100)
    assert all(it.endswith("|normalised:yes") for it in normal.attrs["signatures"].values())
    theirs = sacrebleu.BLEU()
    assert 99 > raw["bleu"][0] == pytest.approx(theirs.corpus_score(output, [reference]).score)
    assert raw.attrs["signatures"]["bleu"] == str(theirs.get_signature())


def test_turkish_keeps_its_cedillas():
    reference = ["Başkan bugün Constanța şehrinde çalışıyor."]
    same = compare({"a": reference}, [reference])
    assert "normalised" not in same.attrs["signatures"]["bleu"]
    assert compare({"a": [reference[0].replace("ş", "ș")]}, [reference])["bleu"][0] < 50


CHINESE = ["请先关闭阀门，再启动水泵。", "请先关上阀门，再启动水泵。"]
JAPANESE = ["ポンプを動かす前に弁を閉じてください。", "ポンプを回す前に弁を閉じてください。"]


@pytest.mark.parametrize(
    ("texts", "options", "tokenize", "told"),
    [
        (CHINESE, [], "zh", "reference's script"),
        (JAPANESE, [], "char", "reference's script"),
        (CHINESE, ["--pair", "en-jpn"], "char", "target language, jpn"),
        (CHINESE, ["--pair", "en-zh_Hans", "--tokenize", "intl"], "intl", "tok:intl"),
    ],
)
def test_the_language_chooses_the_tokeniser(cli, tmp_path, texts, options, tokenize, told):
    for name, line in zip(("ref", "base"), texts, strict=True):
        (tmp_path / name).write_text(f"{line}\n", "utf-8")
    (found,) = as_json(cli, "--ref", "ref", "base", *options)
    given = texts[1:], [texts[:1]]
    assert found["bleu"] == pytest.approx(sacrebleu.corpus_bleu(*given, tokenize=tokenize).score)
    ter = sacrebleu.TER(normalized=True, asian_support=True)
    assert 50 > found["ter"] == pytest.approx(ter.corpus_score(*given).score)
    assert found["signatures"]["ter"] == str(ter.get_signature())
    assert told in cli("compare", "--ref", "ref", "base", *options).out


def test_ter_counts_thai_letters_with_their_marks():
    found = compare({"a": ["ปิดวาล์วก่อน"]}, [["ปิดวาล์วก่อง"]])
    assert found["ter"][0] == pytest.approx(100 / 9)
    assert found.attrs["signatures"]["ter"].endswith("|split:letters")


def test_a_tokeniser_for_bleu_leaves_ter_alone():
    plain, by_letter = (compare(["base"], "ref", tokenize=it) for it in (None, "char"))
    assert plain.attrs["signatures"]["ter"] == by_letter.attrs["signatures"]["ter"]


@pytest.mark.parametrize("odd", [["a"], {"text": "a"}, b"a", None, float("nan"), pd.NA, 7])
def test_a_sentence_that_is_no_string_is_refused(odd):
    lines = [*REFERENCE[:2], odd, *REFERENCE[3:]]
    with pytest.raises(InputError, match=r"mine, sentence 3: .* not a string"):
        compare({"mine": lines}, "ref")
    for references in ([lines], lines):
        with pytest.raises(InputError, match=r"reference.*, sentence 3"):
            compare(["base"], references)


@pytest.mark.parametrize("odd", [None, b"ref", {"a": "b"}, {"a"}, pd.DataFrame({"ref": ["a"]})])
def test_what_is_no_list_of_sentences_is_refused(odd):
    for arguments in (({"mine": odd}, "ref"), (["base"], odd)):
        with pytest.raises(InputError, match="is of type"):
            compare(*arguments)


@pytest.mark.parametrize("container", [list, tuple, iter, pd.Series, np.array])
def test_a_flat_list_of_sentences_is_one_reference(container):
    assert compare(["base"], container(REFERENCE)).equals(compare(["base"], ["ref"]))


@pytest.mark.parametrize("paths", [["ref", "absent"], ["absent.txt", "data/absent"]])
def test_missing_files_are_not_scored_as_sentences(paths):
    with pytest.raises(InputError, match="absent"):
        compare({"a": ["one line", "and another"]}, paths)


def test_references_side_by_side_are_refused_but_a_stray_tab_is_not():
    with pytest.raises(InputError, match=r"tab in 60 of its 60 lines.*cut -f1"):
        compare(["base"], [[f"{a}\t{b}" for a, b in zip(REFERENCE, TEXTS["ref2"], strict=True)]])
    stray = [REFERENCE[0].replace(" ", "\t"), *REFERENCE[1:]]
    assert compare(["base"], [stray]).equals(compare(["base"], "ref"))


@pytest.mark.parametrize("order", [1, -1])
def test_a_blank_line_is_no_reference(order):
    second = [line if n % 2 else " " for n, line in enumerate(TEXTS["ref2"])]
    found = compare(["base"], [REFERENCE, second][::order])
    given = TEXTS["base"], [REFERENCE, [line.strip() or None for line in second]]
    assert found["ter"][0] == pytest.approx(sacrebleu.corpus_ter(*given).score)
    assert found["bleu"][0] == pytest.approx(sacrebleu.corpus_bleu(*given).score)
    assert found.attrs["signatures"]["bleu"].startswith("nrefs:var|")


def test_tokenised_output_gets_a_warning(cli, tmp_path):
    assert cli("compare", "--ref", "ref", "base").err == ""
    (tmp_path / "apart").write_text("".join(f"{line} .\n" for line in REFERENCE))
    assert "60 lines of apart end in a tokenised" in cli("compare", "--ref", "ref", "apart").err
