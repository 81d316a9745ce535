"""The formats that are read: their endings, their readers, and which one a file is in."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import Path

from lxml import etree

from damt_bench.datasets.readers.formats.gettext import read_mo, read_po
from damt_bench.datasets.readers.formats.json_lines import read_json_lines
from damt_bench.datasets.readers.formats.parquet import read_parquet
from damt_bench.datasets.readers.formats.tables import read_csv, read_tsv
from damt_bench.datasets.readers.formats.tbx import read_tbx
from damt_bench.datasets.readers.formats.tmx import read_tmx
from damt_bench.datasets.readers.formats.wmt import read_wmt
from damt_bench.datasets.readers.formats.workbooks import read_workbook
from damt_bench.datasets.readers.formats.xliff import read_xliff
from damt_bench.datasets.readers.lines import COMPRESSIONS, open_bytes
from damt_bench.datasets.readers.rows import Findings, ReadingOptions, Row

READERS: dict[str, Callable[[Path, ReadingOptions, Findings], Iterator[Row]]] = {
    "tsv": read_tsv,
    "csv": read_csv,
    "xlsx": read_workbook,
    "jsonl": read_json_lines,
    "parquet": read_parquet,
    "tmx": read_tmx,
    "xliff": read_xliff,
    "tbx": read_tbx,
    "wmt": read_wmt,
    "po": read_po,
    "mo": read_mo,
}
"""The readers of the formats in which one file holds both sides."""
ONE_SIDED = ("text", "sgm")
TABLES = ("tsv", "csv", "xlsx", "jsonl", "parquet")

_ENDINGS = {
    "text": "txt text",
    "sgm": "sgm sgml",
    "tsv": "tsv tab",
    "csv": "csv",
    "xlsx": "xlsx xlsm xlsb xls ods",
    "jsonl": "jsonl ndjson json",
    "parquet": "parquet parq pq",
    "tmx": "tmx",
    "xliff": "xlf xliff sdlxliff mqxliff mxliff",
    "tbx": "tbx",
    "po": "po",
    "mo": "mo",
    "xml": "xml",
    "": "groups docx doc odt rtf pdf pptx html htm xhtml srt vtt yaml yml properties resx pot "
    "zip tgz tar bz2 zst 7z rar arrow sdltm sdltb sdlppx sdlrpx mqxlz ttx",
}
_PARQUET_CODECS = (".gzip", ".snappy", ".zstd", ".zst", ".brotli", ".lz4")
_FORMATS = {ending: format for format, endings in _ENDINGS.items() for ending in endings.split()}
_ROOTS = {
    "tmx": "tmx",
    "xliff": "xliff",
    "martif": "tbx",
    "tbx": "tbx",
    "dataset": "wmt",
    **dict.fromkeys(["mteval", "srcset", "refset"], "sgm"),
}


def stem_and_ending(path: Path) -> tuple[str, str]:
    """Return a file's name without the ending of a format, and its last ending."""
    name = Path(path.stem if path.suffix.lower() in COMPRESSIONS else path.name)
    if name.stem.lower().endswith(".parquet") and name.suffix in _PARQUET_CODECS:
        name = Path(name.stem)
    ending = name.suffix.lower()[1:]
    return name.stem if ending in _FORMATS else name.name, ending


def format_of(path: Path) -> str | None:
    """Return the format of an ending or an XML root: "" if it is not read, None if unknown."""
    format = _FORMATS.get(stem_and_ending(path)[1])
    return _ROOTS.get(_root(path), "") if format == "xml" else format


def _root(path: Path) -> str:
    with open_bytes(path) as stream, suppress(etree.XMLSyntaxError):
        starts = etree.iterparse(
            stream, ["start"], resolve_entities=False, load_dtd=False, recover=True
        )
        for _, element in starts:
            return str(element.tag).rpartition("}")[2].lower()
    return ""
