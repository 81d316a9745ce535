import numpy as np
import pytest
from moses_format import (
    read_lexicon,
    read_phrase_table,
    read_reordering_table,
    write_phrase_table,
    write_reordering_table,
)
from phrase_twin import offered, random_corpus, table_of

from damt_bench.base.errors import InputError
from damt_bench.methods.engines.phrase.tables.combination import TranslationModel

ENTRY = "a b ||| ü ||| 0.5 0.25 1 0.125 ||| 0-0 1-0 ||| 2 1 1"


def test_a_written_table_has_moses_fields(tmp_path):
    table = table_of([(["a", "b"], ["x"], [(0, 0), (1, 0)]), (["c"], ["x"], [(0, 0)])])
    model = TranslationModel({"only": table}, [table])
    write_phrase_table(model, tmp_path / "phrases")
    write_reordering_table(model, tmp_path / "reordering")
    assert sorted((tmp_path / "phrases").read_text().splitlines()) == [
        "a b ||| x ||| 0.5 0.111111 1 1 ||| 0-0 1-0 ||| 2 1 1",
        "c ||| x ||| 0.5 0.333333 1 1 ||| 0-0 ||| 2 1 1",
    ]
    assert "c ||| x ||| 0.6 0.2 0.2 0.6 0.2 0.2\n" in (tmp_path / "reordering").read_text()


@pytest.mark.parametrize("mode", ["counts", "probabilities", "fill-up"])
def test_a_combination_reads_back_as_one_table(tmp_path, mode):
    tables = {"in": table_of(random_corpus(1)), "out": table_of(random_corpus(2))}
    model = TranslationModel(tables, list(tables.values()), mode, [[1, 0.3]] * 4)
    write_phrase_table(model, tmp_path / "phrases.gz")
    write_reordering_table(model, tmp_path / "reordering.gz")
    if mode == "fill-up":
        with pytest.raises(InputError, match="expected 4 scores, found 5"):
            read_phrase_table(tmp_path / "phrases.gz")
        return
    read = TranslationModel(
        {"read": read_phrase_table(tmp_path / "phrases.gz")},
        [read_reordering_table(tmp_path / "reordering.gz")],
    )
    for phrase in ("a", "b", "c d"):
        before, after = (
            {target: np.hstack(rest) for target, *rest in next(offered(each, phrase))}
            for each in (model, read)
        )
        assert before.keys() == after.keys()
        assert all(np.allclose(before[target], after[target], atol=1e-5) for target in before)


@pytest.mark.parametrize(
    "text",
    [
        f"\ufeff{ENTRY}\r\n\r\n",
        f"{ENTRY} ||| |||\n",
        "a  b|||ü|||0.5\t0.25 1 0.125",
        "a b ||| ü ||| 0.5 0.25 1 0.125 2.718 ||| 0-0 ||| 2 1\n",
    ],
)
def test_ways_to_spell_one_entry(tmp_path, text):
    (tmp_path / "table").write_bytes(text.encode())
    model = TranslationModel({"only": read_phrase_table(tmp_path / "table")})
    ((target, features, _),) = next(offered(model, "a b"))
    assert (target, np.exp(features)) == ("ü", pytest.approx([0.5, 0.25, 1, 0.125]))


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("a\tx\t1 1 1 1", r"line 2: expected 'source \|\|\| target"),
        ("a ||| x ||| 1 1 1", "line 2: expected 4 scores, found 3"),
        ("a ||| x ||| 0,5 1 1 1", "line 2: .*'0,5'"),
        ("a ||| x ||| -1 -2 -1 -3", "line 2: .*not their logarithms"),
        ("a ||| x ||| nan 1 1 1", "line 2: expected probabilities"),
        ("a ||| x ||| 1 1 1 1 ||| 0-1", "line 2: '0-1' should link"),
        ("a a a a a a a a a ||| x ||| 1 1 1 1", "line 2: .*more than 8 words"),
        (ENTRY, "lists 'a b .* twice"),
    ],
)
def test_a_bad_line_is_named(tmp_path, line, message):
    (tmp_path / "table").write_text(f"{ENTRY}\n{line}\n", "utf-8")
    with pytest.raises(InputError, match=message):
        read_phrase_table(tmp_path / "table")


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("table", b"", "is empty"),
        ("table", ENTRY.encode("latin-1"), "UTF-8"),
        ("table.gz", ENTRY.encode(), "Not a gzipped file"),
    ],
)
def test_a_bad_file_is_named(tmp_path, name, content, message):
    (tmp_path / name).write_bytes(content)
    with pytest.raises(InputError, match=f"{name}.*{message}"):
        read_phrase_table(tmp_path / name)


def test_weighted_counts_need_counts(tmp_path):
    (tmp_path / "table").write_text("a ||| x ||| 1 1 1 1 ||| 0-0\n")
    (tmp_path / "lex").write_text("a x 1 1\n")
    with pytest.raises(InputError, match="lacks counts"):
        read_phrase_table(tmp_path / "table", read_lexicon(tmp_path / "lex", tmp_path / "lex"))
