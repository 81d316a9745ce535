"""Made-up sentences, and the files that hold them."""

import io
import tarfile
import zipfile
from xml.sax.saxutils import escape

import pytest

from damt_bench.datasets.text.languages import Pair

DE_EN = Pair("de", "en")


def word(number):
    """A number in letters, since the leak audit ignores digits."""
    return str(number).translate(str.maketrans("0123456789", "abcdefghij"))


def pairs(count, topic="x"):
    return [
        (f"Satz {topic} {word(n)} für dich", f"line {topic} {word(n)} for you")
        for n in range(count)
    ]


def text(lines):
    return "".join(f"{line}\n" for line in lines)


def write(path, content):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return path


def write_split(folder, name, rows, languages=("de", "en")):
    """Aligned files. A third cell in each row goes to `NAME.groups`."""
    endings = (*languages, "groups")[: len(rows[0])]
    return [
        write(folder / f"{name}.{ending}", text(row[side] for row in rows))
        for side, ending in enumerate(endings)
    ]


def unit(de, en, inside=""):
    return (
        f'<tu><tuv xml:lang="de">{inside}<seg>{escape(de)}</seg></tuv>'
        f'<tuv xml:lang="en"><seg>{escape(en)}</seg></tuv></tu>\n'
    )


def tmx(units, prologue='<?xml version="1.0" encoding="UTF-8"?>'):
    return f'{prologue}\n<tmx version="1.4"><header/><body>\n{"".join(units)}</body></tmx>\n'


def zipped(members, compression=zipfile.ZIP_DEFLATED):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", compression) as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return buffer.getvalue()


def tarred(members):
    buffer = io.BytesIO()
    with tarfile.open(fileobj=buffer, mode="w:gz") as archive:
        for name, content in members.items():
            member = tarfile.TarInfo(name)
            member.size = len(content.encode())
            archive.addfile(member, io.BytesIO(content.encode()))
    return buffer.getvalue()


def opus_zip(corpus, rows, languages=("de", "en"), **further):
    stem = f"{corpus}.{'-'.join(sorted(languages))}"
    sides = {
        f"{stem}.{code}": text(row[side] for row in rows) for side, code in enumerate(languages)
    }
    return zipped({"README": "about", **further, **sides, f"{stem}.xml": "<links/>"})


def workbook(hidden=(), **sheets):
    import openpyxl

    book, buffer = openpyxl.Workbook(), io.BytesIO()
    book.remove(book.active)
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        sheet.sheet_state = "hidden" if name in hidden else "visible"
        for row in rows:
            sheet.append(row)
    book.save(buffer)
    return buffer.getvalue()


def parquet(records):
    pyarrow, files = pytest.importorskip("pyarrow"), pytest.importorskip("pyarrow.parquet")
    buffer = io.BytesIO()
    table = pyarrow.Table.from_pylist(records) if isinstance(records, list) else records
    files.write_table(table, buffer, store_schema=False)
    return buffer.getvalue()
