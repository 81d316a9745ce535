"""Term bases in TBX, of 2008 (`termEntry`) and of 2019 (`conceptEntry`)."""

from collections.abc import Iterator
from pathlib import Path

from lxml.etree import _Element as Element

from damt_bench.datasets.readers.formats.inline_tags import InlineTags
from damt_bench.datasets.readers.formats.xml_stream import elements, name_of, plain_text
from damt_bench.datasets.readers.layout import labels
from damt_bench.datasets.readers.layout.statuses import Term, usable_rows
from damt_bench.datasets.readers.rows import Findings, ReadingOptions, Row, intact


def read_tbx(path: Path, options: ReadingOptions, findings: Findings) -> Iterator[Row]:
    labels.check_group(path, options)
    languages, tags = labels.TaggedLanguages(path, options), InlineTags(keep_formatting=False)
    for concept in elements(path, ["termEntry", "conceptEntry"], options.encoding, findings):
        terms: dict[str, list[Term]] = {}
        of_concept = _fields(concept)
        for section in concept.iterchildren("{*}langSet", "{*}langSec"):
            shared = of_concept + _fields(section)
            for group in section:
                for term in group.iter("{*}term"):
                    found = tags.sentences(term, None)[0].strip(), shared + _fields(group, True)
                    terms.setdefault(labels.language_tag(section), []).append(found)
        if sides := languages.positions(tuple(terms), findings):
            for row in usable_rows([list(terms.values())[side] for side in sides], "", findings):
                yield from intact(row, findings)
    languages.check_found("concept")


def _fields(holder: Element, is_group: bool = False) -> list[tuple[str, str]]:
    """Return all fields in a term's group, or those that stand outside the groups of terms."""
    parts = [part for part in holder if is_group or part.find(".//{*}term") is None]
    inner = [each for part in parts for each in part.iter("{*}*")]
    named = [(each.get("type") or name_of(each), each) for each in inner if not len(each)]
    fields = [(name, plain_text(each)) for name, each in named if name_of(each) != "term"]
    return fields + [("status", each.get("status", "")) for each in (holder, *inner)]
