import csv
import io
import json

import pytest
from hypothesis import given
from hypothesis import strategies as st
from sample_data import DE_EN, write

from damt_bench.base.errors import InputError
from damt_bench.datasets.readers.formats.json_lines import read_json_lines
from damt_bench.datasets.readers.formats.tables import read_csv, read_tsv
from damt_bench.datasets.readers.rows import Findings, Quotes, ReadingOptions, Row
from damt_bench.datasets.text.languages import Pair

READERS = {"csv": read_csv, "tsv": read_tsv, "jsonl": read_json_lines}
ROWS = [Row("Ja, gut", "Yes; good"), Row("NA", "null"), Row("007", "=1+1")]


@pytest.fixture(scope="module")
def read(tmp_path_factory):
    folder = tmp_path_factory.mktemp("tables")

    def rows(format, content, pair=DE_EN, **options):
        path = write(folder / f"table.{format}", content)
        return list(READERS[format](path, ReadingOptions(pair, **options), Findings()))

    return rows


@pytest.mark.parametrize(
    ("format", "content"),
    [
        ("csv", 'de,en\n"Ja, gut",Yes; good\nNA,null\n007,=1+1\n'),
        ("csv", '\ufeffsep=;\r\nde;en\r\nJa, gut;"Yes; good"\r\nNA;null\r\n007;=1+1'),
        ("csv", ' EN ,id,De\nYes; good,1,"Ja, gut"\nnull,2,NA\n=1+1,3,007\n'),
        (
            "csv",
            'Export, May,\n,,\nGerman,English,\n"Ja, gut",Yes; good,\n,,\n\nNA,null,\n007,=1+1,\n',
        ),
        ("csv", 'Target, Source\nYes; good, "Ja, gut"\nnull, NA\n=1+1, 007\n'),
        ("csv", '"Ja, gut",Yes; good\nNA,null\n007,=1+1\n'),
        ("csv", "de-DE\ten_GB\nJa, gut\tYes; good\nNA\tnull\n007\t=1+1\n"),
        ("tsv", "Ja, gut\tYes; good\n\nNA\tnull\n\t\n007\t=1+1\n"),
        ("tsv", "My memory\n\ttext_en\ttext_de\n\tYes; good\tJa, gut\n\tnull\tNA\n\t=1+1\t007\n"),
        ("tsv", '"de"\t"en"\n"Ja, gut"\t"Yes; good"\n"NA"\t"null"\n"007"\t"=1+1"\n'),
        ("tsv", "de\ten\nJa, gut\tYes; good\nde\ten\nNA\tnull\n007\t=1+1\n"),
        ("jsonl", "\n".join(json.dumps({"EN": en, "de": de}) for de, en, *_ in ROWS) + "\n\n"),
        ("jsonl", "\r\n".join(json.dumps({"translation": {"de": r[0], "en": r[1]}}) for r in ROWS)),
        ("jsonl", "\n".join(json.dumps({"src": de, "tgt": en, "n": [1]}) for de, en, *_ in ROWS)),
    ],
)
def test_a_table_as_people_save_it_reads_like_the_clean_one(read, format, content):
    assert read(format, content) == ROWS


@pytest.mark.parametrize(
    "rows",
    [
        [('"Hallo", sagte er', 'He said "hello"'), ("a", "b")],
        [('"Ein offenes Zitat', '"An open quote'), ("a", "b"), ('zu"', 'closed"')],
        [('"Hallo"', '"Hello"'), ("a", "b")],
        [("Farbe", "colour"), ("Wir können Latein, Deutsch, Englisch, Ladinisch", "We speak four")],
    ],
)
def test_quotes_and_commas_in_tab_separated_text_are_text(read, rows):
    content = "".join(f"{de}\t{en}\n" for de, en in rows)
    assert read("tsv", content) == [Row(*row) for row in rows]


def test_quotes_that_may_be_a_spreadsheets_need_a_choice(read):
    content = 'de\ten\na\tb\n"Ja, gut"\tYes\n'
    with pytest.raises(InputError, match=r"line 3: .*--quotes text or --quotes csv"):
        read("tsv", content)
    assert read("tsv", content, quotes=Quotes.TEXT)[1].source == '"Ja, gut"'
    assert read("tsv", content, quotes=Quotes.CSV)[1].source == "Ja, gut"


CELLS = st.text('ab ,;"\n\u2028\x85', min_size=1).map(lambda cell: f"x{cell}")


@given(st.lists(st.tuples(CELLS, CELLS), min_size=1), st.sampled_from(",;\t"))
def test_what_a_spreadsheet_writes_comes_back(read, rows, delimiter):
    written = io.StringIO()
    csv.writer(written, delimiter=delimiter).writerows([("de", "en"), *rows])
    assert read("csv", written.getvalue()) == [Row(*row) for row in rows]


def test_a_carriage_return_in_a_cell_does_not_end_its_row(read):
    assert read("tsv", "de\ten\na\rb\tc\n") == [Row("a b", "c")]


@pytest.mark.parametrize(
    ("format", "content", "message"),
    [
        ("csv", "de,en\na,b\nJa, gut,Yes\n", "line 3: 3 cells, where the table has 2"),
        ("csv", 'de,en\na,b\n"open,c\nd,e\n', "line 3: a quoted cell is not closed"),
        ("csv", "de-DE,de-AT,en\na,b,c\n", "'de-DE' and 'de-AT' could be the same side"),
        ("csv", "fr,en\na,b\n", r"line 1 reads \['fr', 'en'\].*--columns"),
        ("csv", "a,b;c\nd,e;f\n", "both ',' and ';' could separate"),
        ("tsv", "1\ta\tb\n2\tc\td\n", "--columns 1,2"),
        ("tsv", "a\tb\nc\td\te\n", r"line 2 reads \['c', 'd', 'e'\]"),
        ("tsv", "", "is empty"),
        ("csv", "de,en\ra,b\r", "CR alone"),
        ("jsonl", '{"de": "a", "en": "b"}\n{"de": "a"', "line 2: not a JSON object"),
        ("jsonl", '[{"de": "a", "en": "b"}]', "line 1: not a JSON object"),
        ("jsonl", "[" * 50_000, "nested too deeply"),
        ("jsonl", '{"de": ["a"], "en": "b"}', "line 1: 'de' must be a string"),
        ("jsonl", '{"de": "\\ud83d", "en": "b"}', "half of a surrogate pair"),
        ("jsonl", '{"left\\ud83d": "a", "en": "b"}', "no line has keys for de and en"),
        ("jsonl", '{"left": "a", "right": "b"}', "Keys found: left, right"),
    ],
    ids=lambda value: value[:20],
)
def test_an_ambiguous_or_broken_table_gets_a_message(read, format, content, message):
    with pytest.raises(InputError, match=message):
        read(format, content)


def test_columns_can_be_chosen_by_name_or_number(read):
    assert read("csv", "Nr;Ziel;Quelle\n1;b;a\n", columns=("quelle", "Ziel")) == [Row("a", "b")]
    assert read("tsv", "g\tb\ta\n", columns=("3", "2"), group_by="1") == [Row("a", "b", "g")]
    assert read("csv", "de,en\na,b\n", columns=("1", "2")) == [Row("a", "b")]
    assert read("jsonl", '{"l": 1.50, "r": null}', columns=("l", "r")) == [Row("1.50", "")]


def test_regional_variants_of_one_language_are_told_apart(read):
    assert read("csv", "en_GB,en-us\ncolour,color\n", Pair("en-US", "en-GB")) == [
        Row("color", "colour")
    ]


def test_a_group_column_is_found_named_or_declined(read):
    content = "de,en,URL,Kapitel\na,b,https://WWW.Example.org:8/x?y,k\n"
    assert read("csv", content)[0].group == "example.org"
    assert read("csv", content, group_by="kapitel")[0].group == "k"
    assert read("csv", content, group_by="")[0].group == ""
    assert read("jsonl", '{"de": "a", "en": "b", "doc_id": 7}')[0].group == "7"
    with pytest.raises(InputError, match="It has: de, en, URL, Kapitel"):
        read("csv", content, group_by="Seite")
