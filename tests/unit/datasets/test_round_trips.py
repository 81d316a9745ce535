"""Text that is written into each format, with its markup, comes back unchanged or is counted."""

import csv
import io
import json
import random
from xml.sax.saxutils import escape

import polib
import pytest
from sample_data import DE_EN, parquet, workbook, write

from damt_bench.base.errors import InputError
from damt_bench.datasets.readers.formats.known_formats import READERS
from damt_bench.datasets.readers.rows import Findings, ReadingOptions

WORDS = ["Tür", "µg", "R&D", "<b>", '"so"', "it's", "a,b;c", "\\n", "\\303", "%s", "{1}", "#", "门"]
WORDS += ["😀", "&amp;", "]]>", "=1+1", "שלום", "10", "NA"]
# Each is how a word may be marked up in XML, and how it must be read. None leaves the unit out.
MARKUP = [
    ("<bpt i='1'>&lt;i&gt;</bpt>{}<ept i='1'>&lt;/i&gt;</ept>", "{}"),
    ("<g id='1'><mrk mtype='term'>{}</mrk></g>", "{}"),
    ("<mrk mtype='x-sdl-deleted'>gone</mrk>{}", "{}"),
    ("{}<ph>&lt;br/&gt;</ph>next", "{} next"),
    ("{}<bpt>&lt;sup&gt;</bpt>12<ept>&lt;/sup&gt;</ept>", "{}¹²"),
    ("{}<!-- note --><ph>%d</ph>", "{}%d"),
    ("<unheard-of>{}</unheard-of>", None),
    ("{}&#2;", None),
]


def table(rows, delimiter):
    written = io.StringIO()
    csv.writer(written, delimiter=delimiter).writerows([("de", "en"), *rows])
    return written.getvalue()


def catalogue(rows):
    entries = polib.POFile(wrapwidth=20)
    entries.extend(polib.POEntry(msgid=en, msgstr=de) for de, en in rows)
    return entries


def xml(around, unit):
    return lambda rows: around.format("".join(unit.format(*row, n) for n, row in enumerate(rows)))


WRITERS = {
    "csv": lambda rows: table(rows, ";"),
    "tsv": lambda rows: table(rows, "\t"),
    "xlsx": lambda rows: workbook(A=[("de", "en"), *rows]),
    "jsonl": lambda rows: "\n".join(json.dumps({"de": de, "en": en}) for de, en in rows),
    "parquet": lambda rows: parquet([{"de": de, "en": en} for de, en in rows]),
    "po": lambda rows: str(catalogue(rows)),
    "mo": lambda rows: catalogue(rows).to_binary(),
    "wmt": xml(
        "<dataset>{}</dataset>",
        "<doc id='{2}'><src lang='de'><seg>{0}</seg></src>"
        "<ref lang='en'><seg>{1}</seg></ref></doc>",
    ),
    "tmx": xml(
        "<tmx><body>{}</body></tmx>",
        "<tu><tuv lang='de'><seg>{0}</seg></tuv><tuv lang='en'><seg>{1}</seg></tuv></tu>",
    ),
    "xliff": xml(
        "<xliff><file source-language='de' target-language='en'>{}</file></xliff>",
        "<trans-unit><source>{0}</source><target>{1}</target></trans-unit>",
    ),
    "tbx": xml(
        "<martif>{}</martif>",
        "<termEntry><langSet lang='de'><tig><term>{0}</term></tig></langSet>"
        "<langSet lang='en'><tig><term>{1}</term></tig></langSet></termEntry>",
    ),
}


def sample(form, seed, count):
    """Return a file's content, and each unit's two sides, or None if it must be left out."""
    draw, has_markup = random.Random(seed), form in ("tmx", "xliff", "tbx")
    spelled = escape if has_markup or form == "wmt" else str

    def sentence(number):
        written, meant = [f"s{number}"], [f"s{number}"]
        for word in draw.choices(WORDS, k=draw.randint(1, 5)):
            markup, read = (
                draw.choice(MARKUP) if has_markup and draw.random() < 0.3 else ("{}",) * 2
            )
            written.append(markup.format(spelled(word)))
            meant.append(read and read.format(word))
        return " ".join(written), " ".join(meant) if all(meant) else None

    units = [list(zip(sentence(n), sentence(n), strict=True)) for n in range(count)]
    content = WRITERS[form]([written for written, _ in units])
    return content, [meant if all(meant) else None for _, meant in units]


def read(path, form, content):
    findings = Findings()
    rows = READERS[form](write(path, content), ReadingOptions(DE_EN), findings)
    return [row.sides for row in rows], findings.skipped


@pytest.mark.parametrize("form", READERS)
def test_text_comes_back_unchanged_or_is_counted(tmp_path, form):
    content, meant = sample(form, seed=1, count=200)
    rows, skipped = read(tmp_path / "a", form, content)
    assert sorted(rows) == sorted(filter(None, meant))
    assert skipped.total() == meant.count(None)


@pytest.mark.parametrize("form", sorted(READERS.keys() - {"xlsx"}))
def test_a_damaged_file_gives_rows_or_a_message_that_names_it(tmp_path, form):
    draw, (content, _) = random.Random(2), sample(form, seed=2, count=3)
    content = content if isinstance(content, bytes) else content.encode()
    messages = []
    for _ in range(30):
        start, end = sorted(draw.sample(range(len(content)), 2))
        damaged = content[:start] + draw.randbytes(2) + content[draw.choice([start + 2, end]) :]
        try:
            read(tmp_path / "damaged", form, damaged)
        except InputError as error:
            messages.append(str(error))
    assert messages
    assert all("damaged" in message for message in messages)
