"""Headers, keys, values and names decide which side is which, in every kind of table."""

import csv
import datetime
import io
import json
import sys

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sample_data import DE_EN, parquet, workbook, write

from damt_bench.base.errors import InputError
from damt_bench.datasets.readers.formats.known_formats import READERS, format_of
from damt_bench.datasets.readers.rows import Findings, ReadingOptions, Row
from damt_bench.datasets.text.languages import Pair

DOOR = [Row("Tür", "door")]


@pytest.fixture(scope="module")
def read(tmp_path_factory):
    folder = tmp_path_factory.mktemp("sides")

    def rows(name, content, pair=DE_EN, findings=None, **options):
        path = write(folder / name, content)
        reader = READERS[format_of(path)]
        return list(reader(path, ReadingOptions(pair, **options), findings or Findings()))

    return rows


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.csv", "Source (en-US),Target (de-DE)\ndoor,Tür"),
        ("a.csv", "English (source),Target\ndoor,Tür"),
        ("a.csv", "Source,German\ndoor,Tür"),
        ("a.csv", "English,Translation\ndoor,Tür"),
        ("a.csv", "English version,German version\ndoor,Tür"),
        ("a.csv", "Our export\nNr;EN final;DE reviewed\n1;door;Tür"),
        ("a.tsv", "Original wording\tThe text in German\ndoor\tTür"),
        ("a.csv", "door,Tür,EN,DE\ndoor,porte,EN,FR"),
        ("a.csv", "en,de,fuzzy\ndoor,Tür,False\ndoor,Tor,True"),
        ("a.csv", "en,de,Review status\ndoor,Tür,Approved\ndoor,Tor,Draft\ndoor,Tor,Zebra"),
        ("a.jsonl", '{"en": "a", "de": "b", "approved": false}\n{"en": "door", "de": "Tür"}'),
        ("a.csv", "Englisch;Deutsch\ndoor;Tür"),
        ("a.csv", "sentence_eng_Latn,sentence_deu_Latn\ndoor,Tür"),
        ("a.csv", "Source,Target\nen-US,de-DE\ndoor,Tür"),
        ("a.csv", "English,German\nen,de\ndoor,Tür"),
        ("a.csv", "Quelle;Ziel\nTür;door"),
        ("a.csv", "Source ID,Reference,Source text,Target text\n1,a.c,Tür,door"),
        ("a.csv", "id,sourceLang,targetLang,sourceString,targetString\n1,en,de,door,Tür"),
        ("a.csv", "lp,src,mt,ref\nen-de,door,Tor,Tür\nen-fr,door,port,porte"),
        ("a.csv", "sentence1,sentence2,lang1,lang2\ndoor,Tür,en,de"),
        ("a.csv", "source_lang,en,de\nde,door,Tür"),
        ("a.en-de.tsv", "door\tTür"),
        ("a.en-de.tsv", "source\ttarget\ndoor\tTür"),
        ("a.en-de.tsv", "de\ten\nTür\tdoor"),
        ("en_de/a.tsv", "door\tTür"),
        ("a.jsonl", '{"source_language": "en", "source": "door", "target": "Tür"}'),
        ("a.jsonl", '{"source": {"lang": "en", "text": "door"}, "target": {"text": "Tür"}}'),
        ("a.jsonl", '{"src": "door", "tgt": "Tür", "meta": {"src_lang": "eng_Latn"}}'),
        ("a.jsonl", '{"en": "door", "de": "Tür", "terms": {"file": "Datei", "de": "x"}}'),
        ("a.jsonl", '{"en": "door", "de": "Tür", "document": ["Dokument"]}'),
        ("a.jsonl", '{"source": "web", "translation": {"en": "door", "de": "Tür"}}'),
        ("en2de.jsonl", '{"src": "door", "tgt": "Tür"}'),
    ],
)
def test_what_names_a_side_is_followed(read, name, content):
    assert read(name, content) == DOOR
    if not content.startswith(("Quelle", "Source ID")):
        assert read(name, content, DE_EN.reversed()) == [Row("door", "Tür")]


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.csv", "Source (fr),Target (en)\na,b", "'Source \\(fr\\)' is neither de nor en"),
        ("a.csv", "German version,French version\na,b", "no header names de and en"),
        ("a.csv", "Finnish,Swedish\na,b", "no header names de and en"),
        ("a.csv", "French,Translation\na,b", "no header names de and en"),
        ("a.csv", "Source,French,English\na,b,c", "no header names de and en"),
        ("a.csv", "fin,swe\na,b", "no header names de and en"),
        ("a.csv", "French,Remark\na,b", "no header names de and en"),
        ("a.csv", "Englisch,Hinweis\na,b", "no header names de and en"),
        ("a.csv", "id,target\na,b", "no header names de and en"),
        ("a.csv", "col1,col2\na,b", "no header names de and en"),
        ("a.csv", "German,Remark\na,b", "no header names de and en"),
        ("a.fr-en.tsv", "a\tb", "says fr and en, which is not de-en"),
        ("french.tsv", "source\ttarget\na\tb", "says french"),
        ("a.csv", "source,reference 1,reference 2\na,b,c", "could be the same side"),
        ("a.tsv", "en\tde\tdoor\tTür\nen\tde\tgate\tTor", "--columns"),
        ("a.tsv", "Tür\tdoor\nDeutsch\tEnglish\nTor\tgate", "may be the header, or a row of data"),
        ("a.csv", "source,target,lang\na,b,de\nc,d,en", "both directions"),
    ],
)
def test_a_conflict_is_refused(read, name, content, message):
    with pytest.raises(InputError, match=message):
        read(name, content)


@pytest.mark.parametrize(
    "rows",
    [
        [("Hallo", "Hi"), ("Nein", "No")],
        [("Ja", "Yes"), ("Es", "It")],
        [("Es", "It"), ("Ja", "Yes")],
        [("Winkel", "Angle"), ("Tür", "door")],
        [("Deutsch lernen", "Learn German"), ("Tür", "door")],
        [("Schäferhund", "German shepherd"), ("Tür", "door")],
        [("Quelle wählen", "Select source"), ("Tür", "door")],
        [("Deutsch", "German"), ("Tür", "door")],
        [("Englisch", "English"), ("Französisch", "French"), ("Tür", "door")],
        [("Quelle", "Source"), ("Ziel", "Target"), ("Übersetzung", "Translation")],
        [("Tür", "door"), ("Quelle", "Source"), ("Englisch", "English"), ("Text", "Text")],
    ],
)
def test_a_row_of_data_is_no_header(read, rows):
    content = "".join(f"{de}\t{en}\n" for de, en in rows)
    assert (
        read("a.tsv", content)
        == read("a.tsv", content, columns=("1", "2"))
        == [Row(*row) for row in rows]
    )


def test_chosen_columns_skip_their_header_and_may_not_contradict_it(read):
    assert read("a.csv", "Nr,A,B\n1,Tür,door\n2,Tür,door", columns=("2", "3")) == 2 * DOOR
    assert read("a.csv", "col1,col2\nTür,door", columns=("1", "2")) == DOOR
    assert read("a.fr-en.tsv", "Tür\tdoor", columns=("1", "2")) == DOOR
    with pytest.raises(InputError, match="against their names"):
        read("a.csv", "en,de\ndoor,Tür", columns=("1", "2"))


def test_an_id_is_indonesian_only_if_nothing_else_is(read):
    pair, door = Pair("id", "en"), [Row("pintu", "door")]
    assert read("a.csv", "id,en\npintu,door", pair) == door
    assert read("a.csv", "ID,English,Indonesian\n1,door,pintu", pair) == door
    assert read("a.csv", "id,source,target\n1,pintu,door", pair) == door
    assert read("a.jsonl", '{"id": 1, "translation": {"en": "door", "id": "pintu"}}', pair) == door
    with pytest.raises(InputError, match="'id' holds numbers"):
        read("a.csv", "id,en,other\n1,door,pintu\n2,door,pintu", pair)


def test_every_row_that_is_not_read_is_counted(read):
    findings = Findings()
    content = "Client:,ACME\nde,en\nTür,door\nde,en\nTür,door\n\ufeffen,de\ndoor,Tür\n"
    assert read("a.csv", content, findings=findings) == 3 * DOOR
    assert findings.skipped == {"above the header": 1, "repeated header": 2}
    findings = Findings()
    content = "src_lang,tgt_lang,src,tgt\nen,de,door,Tür\nde,en,Tür,door\nen,fr,door,porte\n"
    content += "Inglish,de,door,Tür\n"
    assert read("a.csv", content, findings=findings) == 2 * DOOR
    assert findings.skipped == {"in other languages": 2}


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.csv", "en,zh-CN,zh-TW\ndoor,门,門"),
        ("a.csv", "en,Chinese (Simplified),Chinese (Traditional)\ndoor,门,門"),
        ("a.csv", "src,tgt,src_lang,tgt_lang\ndoor,门,en,zh-CN\ndoor,門,en,zh-TW"),
        ("a.jsonl", '{"en": "door", "zh_CN": "门"}\n{"en": "door", "zh_TW": "門"}'),
        (
            "a.tmx",
            "<tmx><body>{}{}</body></tmx>".format(
                *(
                    f'<tu><tuv lang="en"><seg>door</seg></tuv><tuv lang="{code}"><seg>{word}</seg>'
                    "</tuv></tu>"
                    for code, word in (("zh-CN", "门"), ("zh-TW", "門"))
                )
            ),
        ),
    ],
)
def test_two_scripts_are_never_merged(read, name, content):
    with pytest.raises(InputError, match=r"different scripts|could be the same side"):
        read(name, content, Pair("en", "zh"))
    assert read(name, content, Pair("en", "zh-Hant")) == [Row("door", "門")]


def test_a_workbook_gives_each_sheet_that_has_both_sides(read):
    findings = Findings()
    content = workbook(
        hidden=["Old"],
        Notes=[["Client", "ACME"]],
        Doors=[["Our doors"], [], [None, "English", "German"], [None, "door", "Tür"]],
        Values=[["de", "en"], [3, 2.5], [True, datetime.date(2024, 2, 1)], ["007", 0.1 + 0.2]],
        French=[["Source (en)", "Target (fr)"], ["door", "porte"]],
        Old=[["de", "en"], ["Tor", "door"]],
        Empty=[],
    )
    values = [Row("3", "2.5"), Row("TRUE", "2024-02-01"), Row("007", "0.3")]
    assert read("a.xlsx", content, findings=findings) == DOOR + values
    assert findings.skipped == {
        "above the header": 1,
        "on a sheet without both sides": 3,
        "on a hidden sheet": 2,
    }
    assert "sheet 'Values': 5 numbers and dates are read without formats" in findings.notes


def test_a_cell_with_an_error_is_empty(read):
    assert read("a.xlsx", workbook(A=[["de", "en"], ["#N/A", "door"]])) == [Row("", "door")]


def test_a_bare_sheet_is_read_as_its_name_says(read):
    assert read("a.xlsx", workbook(Sheet1=[[], [None, "Tür", "door"]])) == DOOR
    assert read("a.xlsx", workbook(**{"EN-DE": [["door", "Tür"]], "en-fr": [["a", "b"]]})) == DOOR


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"de,en\n", "cannot be read as a workbook"),
        (workbook(A=[["de", "en"], ["a", "b"]])[:900], "cannot be read as a workbook"),
        (workbook(A=[]), "is empty"),
        (workbook(A=[["a", "b"]] * 40 + [["a", "b", "c"]]), "sheet 'A': no header names"),
        (
            workbook(A=[["de", "en"], *[[]] * 9000, {"XFD": "x"}]),
            "takes over 25. MiB to read.*stray cells",
        ),
    ],
    ids=range(5),
)
def test_a_bad_workbook_gets_a_message(read, content, message):
    with pytest.raises(InputError, match=message):
        read("a.xlsx", content)


def test_parquet_is_flat_or_has_a_translation_struct(read):
    nested = [{"id": 1, "doc_id": 7, "translation": {"en": "door", "de": "Tür"}}]
    assert read("a.parquet", parquet(nested)) == [Row("Tür", "door", "7")]
    flat = [{"en": "door", "de": "Tür", "audio": b"\xff"}, {"en": None, "de": "Tor"}]
    assert read("a.parquet", parquet(flat)) == [*DOOR, Row("Tor", "")]
    with pytest.raises(InputError, match="cannot be read as Parquet"):
        read("a.parquet", parquet(flat)[:-9])


def test_parquet_may_have_bytes_maps_and_columns_that_python_cannot_hold(read):
    pyarrow = pytest.importorskip("pyarrow")
    far = pyarrow.array([1 << 60], "timestamp[us]")
    as_map = pyarrow.array([[("en", "door"), ("de", "Tür")]], pyarrow.map_("string", "string"))
    for name, columns in {
        "a.parquet.gzip": {"de": ["Tür".encode()], "en": [b"door"], "changed": far},
        "a.parquet.gz": {
            "translation": as_map,
            "meta": pyarrow.StructArray.from_arrays([far], "a"),
        },
    }.items():
        assert read(name, parquet(pyarrow.table(columns))) == DOOR


def test_a_value_that_parquet_repeats_counts_as_often_as_it_is_read(read):
    pyarrow = pytest.importorskip("pyarrow")
    repeated = pyarrow.DictionaryArray.from_arrays([0] * 5000, ["Tür " * 50_000])
    with pytest.raises(InputError, match="250 times its size"):
        read("a.parquet", parquet(pyarrow.table({"de": repeated, "en": repeated})))


def test_parquet_names_its_extra(read, monkeypatch):
    monkeypatch.setitem(sys.modules, "pyarrow", None)
    with pytest.raises(InputError, match=r"\.\[parquet\]"):
        read("a.parquet", b"PAR1")


CELLS = st.text('ab ,;"ü1', min_size=1).map(lambda cell: f"x{cell}y")


@settings(max_examples=15, derandomize=True, deadline=None)
@given(
    st.lists(st.tuples(CELLS, CELLS), min_size=1, max_size=5),
    st.sampled_from([("de", "en"), ("German", "English"), ("target_de", "source_en")]),
    st.permutations(range(3)),
)
def test_every_format_reads_a_table_alike_in_any_order_of_columns(read, rows, names, order):
    table = [[(*row, "note")[column] for column in order] for row in [names, *rows]]
    records = [dict(zip(table[0], row, strict=True)) for row in table[1:]]
    written = io.StringIO()
    csv.writer(written).writerows(table)
    contents = {
        "a.csv": written.getvalue(),
        "a.xlsx": workbook(A=table),
        "a.jsonl": "\n".join(map(json.dumps, records)),
        "a.parquet": parquet(records),
    }
    for name, content in contents.items():
        assert read(name, content) == [Row(*row) for row in rows]
