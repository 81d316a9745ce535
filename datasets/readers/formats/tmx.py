"""Translation memories in TMX. No DTD is loaded, nothing is fetched and no entity is expanded."""

import functools
from collections.abc import Iterator, Sequence
from pathlib import Path

from lxml.etree import _Element as Element

from damt_bench.base.errors import InputError
from damt_bench.datasets.readers.formats.inline_tags import InlineTags
from damt_bench.datasets.readers.formats.xml_stream import XML_LANG, child, elements, intact
from damt_bench.datasets.readers.layout import labels
from damt_bench.datasets.readers.rows import Findings, ReadingOptions, Row


def read_tmx(path: Path, options: ReadingOptions, findings: Findings) -> Iterator[Row]:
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
    tags = InlineTags(options.keep_tags)
    # The same order for a pair and its reverse, so that both get the same groups and tag numbers.
    order = 1 if options.pair == options.pair.alphabetical() else -1
    for unit in elements(path, ["tu"], options.encoding, findings):
        variants = list(unit.iterchildren("{*}tuv"))
        sides = positions(tuple(tuv.get(XML_LANG) or tuv.get("lang") or "" for tuv in variants))
        if sides is None:
            findings.skipped["lacks a language"] += 1
            continue
        ordered = [variants[side] for side in sides][::order]
        properties = [p for holder in (unit, *ordered) for p in holder.iterchildren("{*}prop")]
        properties_seen.update(p.get("type", "") for p in properties)
        group = _group(properties, options, findings) if properties else ""
        paired, grouped = True, grouped or bool(group)
        source, target = tags.sentences(child(ordered[0], "seg"), child(ordered[1], "seg"))[::order]
        yield from intact(Row(source, target, group), findings)
    tags.report(findings)
    if not paired:
        raise InputError(
            f"{path}: no translation unit has both {options.pair.source} and {options.pair.target}"
            f". Language codes found: {', '.join(sorted(codes_seen)) or 'none'}. Give --pair two."
        )
    if options.group_by and not grouped:
        raise labels.missing_group(path, options, sorted(properties_seen))


def _group(properties: Sequence[Element], options: ReadingOptions, findings: Findings) -> str:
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
