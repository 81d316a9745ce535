"""WMT's test sets: XML since 2021 (.xml, with the root `<dataset>`), and SGM before (.sgm).

Segments are matched by document and id, never by position, and documents are groups. An XML file
holds both sides, with any number of references. An SGM file holds one side.
"""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import product
from pathlib import Path
from typing import Literal, NamedTuple
from xml.sax.saxutils import unescape

from lxml.etree import _Element as Element

from damt_bench.base.errors import InputError
from damt_bench.datasets.readers.formats.xml_stream import (
    elements,
    name_of,
    plain_text,
    single_spaced,
)
from damt_bench.datasets.readers.layout import labels
from damt_bench.datasets.readers.layout.language_names import matching
from damt_bench.datasets.readers.lines import read_lines
from damt_bench.datasets.readers.rows import LOST, Findings, ReadingOptions, Row, intact

# SGM is not XML: its text has bare & and <, and its names come in either case, often unquoted.
_SGM_TAG = re.compile(r"<(/?)(srcset|refset|tstset|doc|seg)(\s[^<>]*)?>", re.IGNORECASE)
_SGM_ATTRIBUTE = re.compile(r"""(?<!\w)(\w+)\s*=\s*(?:"([^"]*)"|'([^']*)'|(\S+))""")
_PROLOGUE = r"(?:\s|<[?!][^<>]*>)*+"
_START = re.compile(
    rf"{_PROLOGUE}<(?:(dataset)|srcset|refset|tstset|mteval|doc(?=\s[^<>]*docid))[\s>]",
    re.IGNORECASE,
)
_SGM_ROLES = {"srcset": "src", "refset": "ref", "tstset": "hyp"}
_GROUP_NAMES = ("document", "doc", "docid")
_QUOTES = {"&quot;": '"', "&apos;": "'"}


class SegmentId(NamedTuple):
    document: str
    id: str


Segments = dict[SegmentId, str]


@dataclass
class WmtTestSet:
    """The texts of a file, by translator or system. A translator may lack some segments."""

    source: Segments = field(default_factory=dict)
    references: dict[str, Segments] = field(default_factory=dict)
    outputs: dict[str, Segments] = field(default_factory=dict)
    source_language: str | None = None
    target_language: str | None = None

    def text(self, role: str, author: str) -> Segments:
        by_author = self.references if role == "ref" else self.outputs
        return self.source if role == "src" else by_author.setdefault(author, {})


class SgmFile(NamedTuple):
    path: Path
    texts: list[Segments]
    """The file's source, or else its references, or else its first system's output."""
    language: str | None
    """The language that the file declares. Many declare none, or "any"."""
    unused: int
    """The number of its other segments."""


def read_wmt(path: Path, options: ReadingOptions, findings: Findings) -> Iterator[Row]:
    labels.check_group(path, options, *_GROUP_NAMES)
    languages = labels.TaggedLanguages(path, options)
    for document in _documents(path, options.encoding, findings):
        texts: dict[str, list[Segments]] = {}
        for side in document.iterchildren("{*}src", "{*}ref"):
            texts.setdefault(side.get("lang", ""), []).append(_segments(side, document, path))
        size = len(document.findall("{*}src//{*}seg"))
        if sides := languages.positions(tuple(texts), findings, size):
            sources, targets = (list(texts.values())[side] for side in sides)
            yield from _matched(sources, targets, options, findings)
    languages.check_found("document with a reference")


def read_sgm(path: Path, encoding: str | None = None) -> SgmFile:
    found = _sgm_test_set(path, encoding)
    outputs, references = list(found.outputs.values()), list(found.references.values())
    texts = [found.source] if found.source else references or outputs[:1]
    held = sum(map(len, (found.source, *references, *outputs)))
    language = found.source_language if found.source else found.target_language
    return SgmFile(path, texts, language, held - sum(map(len, texts)))


def pair_sgm(
    sources: Sequence[SgmFile],
    targets: Sequence[SgmFile],
    options: ReadingOptions,
    findings: Findings,
) -> Iterator[Row]:
    """Pair the files of two sides. A side's later files are further references."""
    labels.check_group(sources[0].path, options, *_GROUP_NAMES)
    for files, language in zip((sources, targets), options.pair.languages, strict=True):
        for file in files:
            if file.language and not matching(language, [file.language]):
                raise InputError(
                    f"{file.path} declares the language {file.language}, but is given as "
                    f"{language}. Rename it, or change --pair."
                )
            if file.unused:
                findings.skipped["another system's output"] += file.unused
    for source, target in product(sources, targets):
        if not versions_of(source.texts).keys() & versions_of(target.texts).keys():
            raise InputError(
                f"{source.path} and {target.path} share no document and segment id. Give the "
                "source and the reference of one test set."
            )
    first, second = ([text for file in side for text in file.texts] for side in (sources, targets))
    return _matched(first, second, options, findings)


def versions_of(texts: Iterable[Segments]) -> dict[SegmentId, tuple[str, ...]]:
    """Return each segment's versions in the texts. Each document may have its own translator."""
    versions: dict[SegmentId, tuple[str, ...]] = {}
    for segments in texts:
        for key, text in segments.items():
            versions[key] = versions.get(key, ()) + ((text,) if text else ())
    return versions


def markup_of(start: str) -> Literal["wmt", "sgm"] | None:
    """Return the kind of test set that begins like this, if any."""
    found = _START.match(start)
    return None if not found else "wmt" if found[1] else "sgm"


def read_test_set(
    path: Path, markup: Literal["wmt", "sgm"], encoding: str | None = None
) -> WmtTestSet:
    """Return all that a file holds, without test suites, for scoring."""
    if markup == "sgm":
        return _sgm_test_set(path, encoding)
    found = WmtTestSet()
    languages: dict[bool, set[str]] = {True: set(), False: set()}
    for document in _documents(path, encoding, Findings()):
        for side in document.iterchildren("{*}src", "{*}ref", "{*}hyp"):
            known = languages[name_of(side) == "src"]
            known.update(filter(None, [side.get("lang") or side.get("language")]))
            if len(known) > 1:
                raise InputError(
                    f"{path}, line {side.sourceline}: one side has both "
                    f"{' and '.join(sorted(known))}. Give a file of one language pair."
                )
            text = found.text(name_of(side), side.get("translator") or side.get("system") or "")
            for key, segment in _segments(side, document, path).items():
                _add(text, key, segment.replace(LOST, "\ufffd"), f"{path}, line {side.sourceline}")
    found.source_language = next(iter(languages[True]), None)
    found.target_language = next(iter(languages[False]), None)
    return found


def _documents(path: Path, encoding: str | None, findings: Findings) -> Iterator[Element]:
    found = False
    for document in elements(path, ["doc"], encoding, findings):
        if document.find("{*}*//{*}seg") is None:
            continue
        found = True
        if document.get("testsuite"):
            findings.skipped["test suite"] += len(document.findall("{*}src//{*}seg"))
        else:
            yield document
    if not found:
        raise InputError(
            f"{path} is not a test set in WMT's XML: it has no <doc> with segments. If it is TMX, "
            "XLIFF or TBX, say so with --input-format."
        )


def _segments(side: Element, document: Element, path: Path) -> Segments:
    segments: Segments = {}
    for position, seg in enumerate(side.iter("{*}seg"), 1):
        key = SegmentId(document.get("id", ""), seg.get("id", str(position)))
        _add(segments, key, plain_text(seg), f"{path}, line {seg.sourceline}")
    return segments


def _add(segments: Segments, key: SegmentId, text: str, place: str) -> None:
    if key in segments:
        raise InputError(
            f"{place}: document {key.document!r} has a second segment {key.id}. Renumber it."
        )
    segments[key] = text


def _matched(
    source_texts: Iterable[Segments],
    target_texts: Iterable[Segments],
    options: ReadingOptions,
    findings: Findings,
) -> Iterator[Row]:
    sources, targets = versions_of(source_texts), versions_of(target_texts)
    for key in {**sources, **targets}:
        if not sources.get(key) or not targets.get(key):
            findings.skipped["untranslated"] += 1
            continue
        group = "" if options.group_by == "" else " ".join(key.document.split())
        if group:
            findings.note("grouped by document")
        further = sources[key][1:], targets[key][1:]
        yield from intact(Row(sources[key][0], targets[key][0], group, further), findings)


def _sgm_test_set(path: Path, encoding: str | None) -> WmtTestSet:
    content = "\n".join(read_lines(path, encoding or "utf-8"))
    found, role, line, counted = WmtTestSet(), "src", 1, 0
    opened: list[tuple[str, dict[str, str], int]] = []
    count = 0
    for tag in _SGM_TAG.finditer(content):
        line, counted = line + content.count("\n", counted, tag.start()), tag.start()
        name, place = tag[2].lower(), f"{path}, line {line}"
        inside = opened[-1][0] if opened else ""
        if name != inside if tag[1] else inside in ("seg", name):
            raise InputError(f"{place}: {tag[0]} is out of place. Repair the tags before it.")
        if not tag[1]:
            given = _SGM_ATTRIBUTE.findall(tag[3] or "")
            attributes = {key.lower(): "".join(value) for key, *value in given}
            opened.append((name, attributes, tag.end()))
            if name in _SGM_ROLES:
                role = _SGM_ROLES[name]
                found.source_language = _declared(attributes.get("srclang"))
                found.target_language = _declared(attributes.get("trglang"))
            continue
        _, _, start = opened[-1]
        if name == "seg":
            count += 1
            around = {key: value for _, each, _ in opened[:-1] for key, value in each.items()}
            key = SegmentId(around.get("docid", ""), opened[-1][1].get("id", str(count)))
            text = single_spaced(unescape(content[start : tag.start()], _QUOTES))
            author = around.get("refid") or around.get("sysid", "")
            _add(found.text(role, author), key, text.strip(" "), place)
        opened.pop()
    if opened:
        raise InputError(
            f"{path}, line {line}: <{opened[-1][0]}> is cut short. Copy the file again."
        )
    if not count:
        raise InputError(f"{path} has no <seg>. If it is plain text, give it another ending.")
    return found


def _declared(language: str | None) -> str | None:
    return None if not language or language.lower() == "any" else language
