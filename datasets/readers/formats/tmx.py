"""Translation memories in TMX. No DTD is loaded, nothing is fetched and no entity is expanded."""

from collections.abc import Iterator, Sequence
from pathlib import Path

from lxml.etree import _Element as Element

from damt_bench.datasets.readers.formats.inline_tags import InlineTags
from damt_bench.datasets.readers.formats.xml_stream import child, elements
from damt_bench.datasets.readers.layout import labels
from damt_bench.datasets.readers.rows import Findings, ReadingOptions, Row, intact


def read_tmx(path: Path, options: ReadingOptions, findings: Findings) -> Iterator[Row]:
    languages, tags = labels.TaggedLanguages(path, options), InlineTags(options.keep_tags)
    properties_seen, grouped = set[str](), False
    # A pair and its reverse are read in one order, so that both get the same groups and numbers.
    order = 1 if options.pair == options.pair.alphabetical() else -1
    for unit in elements(path, ["tu"], options.encoding, findings):
        variants = list(unit.iterchildren("{*}tuv"))
        if not (sides := languages.positions(tuple(map(labels.language_tag, variants)), findings)):
            continue
        ordered = [variants[side] for side in sides][::order]
        properties = [p for holder in (unit, *ordered) for p in holder.iterchildren("{*}prop")]
        properties_seen.update(p.get("type", "") for p in properties)
        group = _group(properties, options, findings) if properties else ""
        grouped = grouped or bool(group)
        source, target = tags.sentences(child(ordered[0], "seg"), child(ordered[1], "seg"))[::order]
        yield from intact(Row(source, target, group), findings)
    tags.report(findings)
    languages.check_found("translation unit")
    if not grouped:
        labels.check_group(path, options, *sorted(properties_seen))


def _group(properties: Sequence[Element], options: ReadingOptions, findings: Findings) -> str:
    """Return the property that the user names, a web address, or one that names a group."""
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
