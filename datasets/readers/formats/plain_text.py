"""Tell a file of sentences from markup or a table that is only called text."""

import re
from itertools import islice
from pathlib import Path

from damt_bench.base.errors import InputError
from damt_bench.datasets.readers.lines import read_lines

_SAMPLE_LINES = 100
_DOCUMENT_START = re.compile(
    r"<\?xml\s|<!doctype\s|\{\\rtf|WEBVTT$|<(?:tmx|xliff|martif|tbx|srcset|refset|tstset|mteval|"
    r"dataset|doc|seg|url|chapter|tu|html(?=\s|><(?:head|body)|>$))[\s>]",
    re.IGNORECASE,
)
_ONLY_TAGS = re.compile(r"(?:</?[A-Za-z][^<>]*>\s*)+")
_OBJECT = re.compile(r'\[?\{\s*"[^"]*"\s*:.*}[,\]]?')
_SUBTITLE_TIMES = re.compile(r"[\d:,.]+ --> [\d:,.]+")


def check_sentences(path: Path, encoding: str, tabs_are_text: bool) -> None:
    top = islice(read_lines(path, encoding), _SAMPLE_LINES)
    lines = [line.strip() for line in top if line.strip()]
    if not lines:
        return
    # Sentences have tags in them too, but seldom begin and end with one, or are nothing else.
    enclosed = sum(line[0] == "<" and line[-1] == ">" for line in lines)
    is_markup = 2 * enclosed > len(lines) > 1 and any(map(_ONLY_TAGS.fullmatch, lines))
    is_subtitles = 5 * sum(bool(_SUBTITLE_TIMES.match(line)) for line in lines) > len(lines)
    if is_markup or is_subtitles or _DOCUMENT_START.match(lines[0]):
        raise InputError(
            f"{path} holds markup, not one sentence a line: it begins {lines[0][:60]!r}. If it is "
            "TMX, XLIFF, TBX or WMT's XML or SGM, give that --input-format. Else export its text."
        )
    if all(map(_OBJECT.fullmatch, lines)):
        raise InputError(f"{path} holds JSON, not sentences. Give --input-format jsonl.")
    if not tabs_are_text and 10 * sum("\t" in line for line in lines) >= 9 * len(lines):
        raise InputError(
            f"{path} seems to be a table: its lines have tabs, as in {lines[0][:60]!r}. Give "
            "--input-format tsv, or --input-format text if the tabs belong to the sentences."
        )
