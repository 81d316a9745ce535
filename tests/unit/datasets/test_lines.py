import gzip
import lzma
import unicodedata

import pytest
from hypothesis import given
from hypothesis import strategies as st
from sample_data import write

from damt_bench.base.errors import InputError
from damt_bench.datasets.readers.formats.aligned import read_aligned
from damt_bench.datasets.readers.lines import read_lines
from damt_bench.datasets.text.normalisation import fold, normalise

CLEAN = "größer\n\nzwei\n".encode()


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a", CLEAN),
        ("a", CLEAN.replace(b"\n", b"\r\n")),
        ("a", b"\xef\xbb\xbf" + CLEAN),
        ("a", CLEAN[:-1]),
        ("a.gz", gzip.compress(CLEAN, mtime=0)),
        ("a.XZ", lzma.compress(CLEAN, preset=0)),
    ],
    ids=["clean", "crlf", "bom", "no final newline", "gz", "xz"],
)
def test_a_file_as_people_save_it_reads_like_the_clean_one(tmp_path, name, content):
    assert list(read_lines(write(tmp_path / name, content))) == ["größer", "", "zwei"]


@pytest.mark.parametrize("mark", ["\r", "\f", "\v", "\x1e", "\x85", "\u2028", "\u2029"])
def test_only_a_line_feed_ends_a_line(tmp_path, mark):
    lines = list(read_lines(write(tmp_path / "a", f"one{mark}two\nthree\n")))
    assert lines == [f"one{mark}two", "three"]
    assert normalise(lines[0], "en") == "one two"


@pytest.mark.parametrize("good_lines", [0, 2, 30_000])
def test_text_that_is_not_utf8_names_the_file_the_line_and_the_option(tmp_path, good_lines):
    path = write(tmp_path / "a", "gut ü\n".encode() * good_lines + "größer\nx\n".encode("cp1252"))
    with pytest.raises(InputError, match=rf"a, line {good_lines + 1}: .*--encoding"):
        list(read_lines(path, "utf-8"))


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16", "utf-16-be"])
def test_another_encoding_is_read_when_named_and_never_guessed(tmp_path, encoding):
    path = write(tmp_path / "a", "eins\r\ngrößer\r\n".encode(encoding))
    assert list(read_lines(path, encoding)) == ["eins", "größer"]
    with pytest.raises(InputError, match="--encoding"):
        list(read_lines(path, "utf-8"))
    with pytest.raises(InputError, match=r"Save the file as UTF-8\.$"):
        list(read_lines(path))


@pytest.mark.parametrize(
    ("name", "content", "encoding", "message"),
    [
        ("a", b"x", "klingon", "Unknown --encoding 'klingon'"),
        ("a.gz", gzip.compress(CLEAN * 99)[:-9], "utf-8", "cannot be unpacked"),
        ("a", CLEAN.replace(b"\n", b"\r"), "utf-8", "CR alone"),
        ("a", b"one\rtwo\r\n", "utf-8", "CR alone"),
        ("a", b"one\rtwo\rthree\n\r\n", "utf-8", "CR alone"),
        ("a", b"title\n" + b"line\r" * 30, "utf-8", "CR alone"),
        ("a.xz", CLEAN, "utf-8", "cannot be unpacked"),
        ("a", b"x\n" + b"y" * 1_000_001, "utf-8", "line 2: more than 1,000,000 characters"),
        ("a.gz", gzip.compress((b"y" * 999 + b"\n") * 10_000), "utf-8", "250 times its size"),
    ],
    ids=[
        "unknown encoding",
        "cut gz",
        "cr",
        "CR and CRLF",
        "CR and blanks",
        "CR later",
        "not xz",
        "long line",
        "bomb",
    ],
)
def test_unreadable_files_are_refused(tmp_path, name, content, encoding, message):
    with pytest.raises(InputError, match=message):
        list(read_lines(write(tmp_path / name, content), encoding))


@pytest.mark.parametrize(("de", "en"), [(3, 5), (5, 3), (0, 1)])
def test_sides_of_unequal_length_name_both_files_and_both_counts(tmp_path, de, en):
    files = write(tmp_path / "a.de", "x\n" * de), write(tmp_path / "a.en", "y\n" * en)
    with pytest.raises(InputError, match=rf"a.de has {de} lines and .*a.en has {en} lines"):
        list(read_aligned(*files))


def test_only_blank_lines_may_follow_the_last_pair(tmp_path):
    source = write(tmp_path / "a.de", "eins\nzwei\n")
    clean = list(read_aligned(source, write(tmp_path / "a.en", "one\ntwo\n")))
    padded = write(tmp_path / "a.en", "one\ntwo\n\n  \n")
    assert list(read_aligned(source, padded)) == clean
    assert len(list(read_aligned(padded, source))) == 2
    with pytest.raises(InputError, match="has 4 lines"):
        list(read_aligned(source, write(tmp_path / "a.en", "one\ntwo\n\nthree\n")))


@pytest.mark.parametrize(
    ("language", "written", "normal"),
    [
        ("ro", "Ţară şi știință", "Țară și știință"),
        ("RO_md", "s\u0327i t\u0326ara", "și țara"),
        ("tr", "şehir", "şehir"),
        ("el", unicodedata.normalize("NFD", "καλημέρα ΐ"), "καλημέρα ΐ"),
        ("el", "καλημ\u1f73ρα", "καλημ\u03adρα"),
        ("en", " 10⁶\u00a0IU <s> <unk> ||| ▁ ﬁ ", "10⁶\u00a0IU <s> <unk> ||| ▁ ﬁ"),
    ],
)
def test_the_normal_form(language, written, normal):
    assert normalise(written, language) == normal


@given(
    st.text("ast ş\u0327\u0326ε\u0301\u1f73\r\n\x85\u2028\ufeff\u2000\t"),
    st.sampled_from(["de", "ro", "el"]),
)
def test_normal_text_is_one_line_and_stays_as_it_is(line, language):
    normal = normalise(line, language)
    assert len(normal.splitlines()) <= 1
    assert normalise(normal, language) == normal


def test_folding_ignores_case_digits_punctuation_and_spacing_but_no_letter():
    assert fold("„Artikel 5“, Absatz\u00a0٣ – groß!") == fold("artikel 17 absatz GROSS")
    for one, other in [("schon", "schön"), ("किताब", "कातिब"), ("1.", "2.")]:
        assert fold(one) != fold(other)
