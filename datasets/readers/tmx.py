"""Translation memories in TMX. No DTD is loaded, nothing is fetched and no entity is expanded."""

import functools
import re
from collections.abc import Iterator, Sequence
from pathlib import Path

from lxml import etree
from lxml.etree import _Element as Element

from damt_bench.datasets.errors import InputError
from damt_bench.datasets.readers import labels
from damt_bench.datasets.readers.lines import open_bytes, undecodable, unknown_encoding
from damt_bench.datasets.readers.rows import Findings, Options, Row

_XML_LANG = "{http://www.w3.org/XML/1998/namespace}lang"
_NATIVE_MARKUP = ("bpt", "ept", "it", "ph", "ut")
_NATIVE_BREAK = re.compile(r"<br\b|\\(line|tab|par)\b", re.IGNORECASE)
_XML_SPACE = re.compile(r"[ \t\r\n]+")


def read_tmx(path: Path, options: Options, findings: Findings) -> Iterator[Row]:
    codes_seen: set[str] = set()
    properties_seen: set[str] = set()

    @functools.lru_cache(maxsize=256)
    def positions(codes: tuple[str, ...]) -> list[int] | None:
        codes_seen.update(codes)
        # Of two variants with one tag, the first is the translation and the second an alternative.
        distinct = list({labels.plain(code): code for code in reversed(codes)}.values())
        found = labels.language_positions(distinct, options, str(path))
        return found and [codes.index(distinct[position]) for position in found]

    paired = grouped = False
    for unit in _units(path, options.encoding):
        variants = list(unit.iterchildren("{*}tuv"))
        sides = positions(tuple(tuv.get(_XML_LANG) or tuv.get("lang") or "" for tuv in variants))
        if sides is None:
            findings.skipped["lacks a language"] += 1
            continue
        source, target = (variants[side] for side in sides)
        # The same order for a pair and its reverse, so that both get the same groups.
        ordered = (
            [source, target] if options.pair == options.pair.alphabetical() else [target, source]
        )
        properties = [p for holder in (unit, *ordered) for p in holder.iterchildren("{*}prop")]
        properties_seen.update(p.get("type", "") for p in properties)
        group = _group(properties, options, findings) if properties else ""
        paired, grouped = True, grouped or bool(group)
        yield Row(_segment(source), _segment(target), group)
    if not paired:
        raise InputError(
            f"{path}: no translation unit has both {options.pair.source} and {options.pair.target}"
            f". Language codes found: {', '.join(sorted(codes_seen)) or 'none'}. Give --pair two."
        )
    if options.group_by and not grouped:
        raise labels.missing_group(path, options, sorted(properties_seen))


def _units(path: Path, encoding: str | None) -> Iterator[Element]:
    with open_bytes(path) as stream:
        try:
            units = etree.iterparse(
                stream,
                tag="{*}tu",
                encoding=encoding,
                resolve_entities=False,
                load_dtd=False,
                no_network=True,
            )
            for _, unit in units:
                yield unit
                unit.clear()
                while (earlier := unit.getprevious()) is not None:
                    if (parent := unit.getparent()) is not None:
                        parent.remove(earlier)
        except LookupError:
            raise unknown_encoding(encoding or "") from None
        except etree.XMLSyntaxError as error:
            logged = units.error_log.filter_from_fatals()
            line, reason = (logged[0].line, logged[0].message) if logged else (1, error.msg)
            if "encoding" in reason.lower():
                raise undecodable(str(path), line, encoding or "utf-8") from None
            raise InputError(
                f"{path}, line {line}: not well-formed XML ({reason.strip()}). If the file was "
                "cut short, export or copy it again."
            ) from None


def _group(properties: Sequence[Element], options: Options, findings: Findings) -> str:
    """The property that the user names, or else a web address, or else one that names a group."""
    names = [p.get("type", "") for p in properties]
    values = [(p.text or "").strip() for p in properties]
    position = None
    if options.group_by is None:
        position = next((i for i, value in enumerate(values) if labels.is_address(value)), None)
    if position is None:
        position = labels.group_position(names, options)
    if position is None:
        return ""
    findings.note(f"grouped by property {names[position]!r}")
    return labels.group_of(values[position])


def _segment(variant: Element) -> str:
    segment = next(variant.iterchildren("{*}seg"), None)
    return "" if segment is None else _XML_SPACE.sub(" ", "".join(_pieces(segment)))


def _pieces(element: Element) -> Iterator[str]:
    """The text of an element, without the original document's own markup."""
    name = etree.QName(element).localname
    native = name in _NATIVE_MARKUP
    if name == "sub" or element.get("type") == "lb":
        yield " "
    if not native:
        yield element.text or ""
    elif _NATIVE_BREAK.search(element.text or ""):
        yield " "
    for child in element:
        if isinstance(child.tag, str):
            yield from _pieces(child)
        elif isinstance(child, etree._Entity) and not native:
            yield child.text or ""
        if not native:
            yield child.tail or ""
    if name == "sub":
        yield " "
