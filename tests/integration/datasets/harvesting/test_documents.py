import textwrap

import pytest
from document_files import pdf
from extras import import_extra
from translations import sentence_pairs, side

from damt_bench.base.errors import InputError
from damt_bench.datasets.harvesting import language_marks
from damt_bench.datasets.harvesting.documents import read_paragraphs
from damt_bench.datasets.harvesting.prose import FOREIGN, SOURCE, TARGET, side_of, split_sentences
from damt_bench.datasets.harvesting.wrapped_lines import unwrapped
from damt_bench.datasets.text.languages import Pair

DE_EN = Pair("de", "en")
PARAGRAPHS = [" ".join(side(sentence_pairs(4, seed), 0)) + " Ende." for seed in (1, 2, 3, 5)]


@pytest.mark.parametrize(
    "text",
    [
        "\n".join(PARAGRAPHS),
        "\ufeff" + "\r\n\r\n".join(PARAGRAPHS) + "\r\n",
        "\n\n".join(textwrap.fill(text, 72) for text in PARAGRAPHS),
    ],
    ids=["lines", "windows", "wrapped"],
)
def test_text_gives_its_paragraphs(tmp_path, text):
    (tmp_path / "a.txt").write_bytes(text.encode())
    assert read_paragraphs(tmp_path / "a.txt") == PARAGRAPHS


@pytest.mark.parametrize(
    ("start", "broken", "whole"),
    [
        *(
            ("Every pump is checked at the factory before you get the", *words)
            for words in [
                ("en-|trance", "entrance"),
                ("thous-|and", "thousand"),
                ("well-|known", "well-known"),
                ("self-|test", "self-test"),
                ("e-|mail", "e-mail"),
                ("short-|and", "short- and"),
                ("5-|year", "5-year"),
                ("co-|operate or co-operate", "co-operate or co-operate"),
                ("sub-|directory or subdirectory", "subdirectory or subdirectory"),
            ]
        ),
        *(
            ("Jede Pumpe wird im Werk geprüft, und danach kommt der", *words)
            for words in [
                ("bekann-|ter", "bekannter"),
                ("Ein-|und", "Ein- und"),
                ("Ein-|gang", "Eingang"),
                ("Baden-|Württemberg", "Baden-Württemberg"),
                ("EU-|weit", "EU-weit"),
                ("Kirchen-|unabhängige", "Kirchen\ufffdunabhängige"),
            ]
        ),
    ],
)
def test_a_hyphen_at_the_end_of_a_line(start, broken, whole):
    import_extra("wordfreq")
    assert unwrapped(f"{start} {broken}".split("|")) == [f"{start} {whole}"]


def test_a_heading_does_not_make_a_short_text_wrapped(tmp_path):
    lines = ["Ein Tag im Leben eines Bäckers auf dem Dorf", "Er steht früh auf."]
    (tmp_path / "a.txt").write_text("\n".join(lines), "utf-8")
    assert read_paragraphs(tmp_path / "a.txt") == lines


@pytest.mark.parametrize(
    ("name", "content", "cure"),
    [
        ("a.pdf", pdf([""]), "OCR"),
        ("a.pdf", b"%PDF-1.4 cut", "Save it again"),
        ("a.docx", b"PK cut", "Save it again"),
        ("a.txt", (b"word " * 15 + b"\n") * 14_000, "1,000,000 characters"),
        ("a.odt", b"PK", "Save it as text"),
        ("a.txt", "Tür".encode("cp1252"), "--encoding"),
    ],
    ids=["scan", "cut pdf", "cut docx", "endless paragraph", "odt", "cp1252"],
)
def test_what_cannot_be_read_is_named_with_a_cure(tmp_path, name, content, cure):
    import_extra("pypdfium2")
    (tmp_path / name).write_bytes(content)
    with pytest.raises(InputError, match=f"{name}.*{cure}"):
        read_paragraphs(tmp_path / name)


@pytest.mark.parametrize(
    ("language", "sentences"),
    [
        ("de-CH", ["6.3. Am 3. Mai kam z. B. Dr. Weber.", "Er blieb."]),
        ("en", ["Read README.Debian first.", "Then run ./configure there."]),
        ("de", ["Der Raum liegt im 2. Stock.", "Er kostet 9 Euro inkl. Strom."]),
        ("el", ["Πού είναι το λιμάνι;", "Είναι κοντά."]),
        ("zh", ["今天下雨。", "我们不去了。"]),
    ],
)
def test_sentences_are_split_by_language(language, sentences):
    assert split_sentences(" ".join(sentences), language) == sentences


def test_a_paragraphs_language_is_told_only_where_it_is_clear():
    french = "Le musée est fermé tous les lundis, ainsi que pendant les fêtes de fin d'année."
    texts = [*sentence_pairs(1)[0], french, "Linux 5.10"]
    assert [side_of(text, DE_EN) for text in texts] == [SOURCE, TARGET, FOREIGN, None]
    assert side_of(texts[1], Pair("en-US", "en-GB")) is None


@pytest.mark.parametrize(
    ("german", "english"),
    [
        ("a.org/de/tour-de-france", "a.org/en/tour-de-france"),
        ("a.org/de-DE/", "a.org/en-US/index.html"),
        ("a.org/b.de.html", "a.org/b.en.html"),
        ("a.org/b.html.de", "a.org/b.html.en"),
        ("a.org/b_ger.html", "a.org/b_eng.html"),
        ("a.org/deutsch/b", "a.org/english/b"),
        ("a.org/b?id=1&lang=de", "a.org/b?lang=en&id=1"),
        ("de.a.org/b", "en.a.org/b"),
    ],
)
def test_addresses_that_differ_in_their_language_alone(german, english):
    one, other = (language_marks.in_address(f"https://{url}", DE_EN) for url in (german, english))
    assert (one.side, other.side, one.rest) == (SOURCE, TARGET, other.rest)
    assert language_marks.in_address("https://a.org/garden/order?id=2", DE_EN).side is None
