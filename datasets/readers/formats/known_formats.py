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

_NOT_READ = "groups docx doc odt rtf pdf pptx html htm xhtml srt vtt yaml yml properties resx pot "
_NOT_READ += "zip tgz tar bz2 zst 7z rar arrow sdltm sdltb sdlppx sdlrpx mqxlz ttx"
_Reader = Callable[[Path, ReadingOptions, Findings], Iterator[Row]]
# Each format has its endings, and a reader if one file holds both sides. "" is not read.
_KNOWN: dict[str, tuple[str, _Reader | None]] = {
    "text": ("txt text", None),
    "sgm": ("sgm sgml", None),
    "tsv": ("tsv tab", read_tsv),
    "csv": ("csv", read_csv),
    "xlsx": ("xlsx xlsm xlsb xls ods", read_workbook),
    "jsonl": ("jsonl ndjson json", read_json_lines),
    "parquet": ("parquet parq pq", read_parquet),
    "tmx": ("tmx", read_tmx),
    "xliff": ("xlf xliff sdlxliff mqxliff mxliff", read_xliff),
    "tbx": ("tbx", read_tbx),
    "wmt": ("xml", read_wmt),
    "po": ("po", read_po),
    "mo": ("mo", read_mo),
    "": (_NOT_READ, None),
}
READERS = {format: reader for format, (_, reader) in _KNOWN.items() if reader}
ONE_SIDED = ("text", "sgm")
TABLES = ("tsv", "csv", "xlsx", "jsonl", "parquet")
_PARQUET_CODECS = (".gzip", ".snappy", ".zstd", ".zst", ".brotli", ".lz4")
_FORMATS = {ending: format for format, (known, _) in _KNOWN.items() for ending in known.split()}
_ROOTS = {"tmx": "tmx", "xliff": "xliff", "martif": "tbx", "tbx": "tbx", "dataset": "wmt"}
_ROOTS |= {"mteval": "sgm", "srcset": "sgm", "refset": "sgm"}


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
    return _ROOTS.get(_root(path), "") if format == "wmt" else format


def _root(path: Path) -> str:
    with open_bytes(path) as stream, suppress(etree.XMLSyntaxError):
        starts = etree.iterparse(
            stream, ["start"], resolve_entities=False, load_dtd=False, recover=True
        )
        for _, element in starts:
            return str(element.tag).rpartition("}")[2].lower()
    return ""
