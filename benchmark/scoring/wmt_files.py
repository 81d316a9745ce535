"""WMT's XML and SGM files among those that `compare` is given, as aligned lines."""

import os
from dataclasses import dataclass, field
from itertools import islice, zip_longest
from pathlib import Path

from damt_bench.base.errors import InputError
from damt_bench.datasets.readers.formats.wmt import (
    Segments,
    WmtTestSet,
    markup_of,
    read_test_set,
    versions_of,
)
from damt_bench.datasets.readers.layout.language_names import matching, named
from damt_bench.datasets.readers.lines import read_lines, without_surplus_blanks
from damt_bench.scoring.texts import START_LINES, Lines

NamedTexts = list[tuple[str, Lines]]


@dataclass
class Unwrapped:
    """This is what `compare` was given, with what its test sets add."""

    references: NamedTexts
    systems: NamedTexts
    source: NamedTexts
    """One text or none, as in `groups`."""
    groups: NamedTexts
    target: str | None
    notes: list[str] = field(default_factory=list)


def unwrapped(given: Unwrapped, encoding: str) -> Unwrapped:
    """Segments are matched by document and id. Plain files follow the test set's order."""
    texts = [*given.source, *given.references, *given.systems]
    paths = dict.fromkeys(Path(lines) for _, lines in texts if isinstance(lines, str | os.PathLike))
    sets = {path: found for path in paths if (found := _test_set(path, encoding))}
    if not sets:
        return given
    aligned = _Alignment(sets, given.references, encoding)
    result = Unwrapped(
        [text for each in given.references for text in aligned.references(*each)],
        [text for each in given.systems for text in aligned.outputs(*each)],
        aligned.source(given.source),
        [aligned.plain(*each) for each in given.groups]
        or [("documents", [key.document for key in aligned.scored])],
        _target(sets, given.target),
    )
    if left_out := len(aligned.order) - len(aligned.scored):
        result.notes.append(f"Segments left out, as they have no reference: {left_out:,}.")
    return result


def _test_set(path: Path, encoding: str) -> WmtTestSet | None:
    # A pipe can be read only once.
    if not path.is_file():
        return None
    markup = markup_of("\n".join(islice(read_lines(path, encoding), START_LINES)))
    return markup and read_test_set(path, markup, encoding)


def _target(sets: dict[Path, WmtTestSet], target: str | None) -> str | None:
    for path, found in sets.items():
        if not (declared := named(found.target_language or "")):
            continue
        target = target or "-".join(filter(None, declared))
        if not matching(target, [found.target_language or ""]):
            raise InputError(
                f"{path} declares the target language {found.target_language}, not {target}. "
                "Give files of one test set, and a --pair that fits them."
            )
    return target


class _Alignment:
    def __init__(self, sets: dict[Path, WmtTestSet], references: NamedTexts, encoding: str) -> None:
        self._sets, self._encoding = sets, encoding
        first = next(iter(sets.values()))
        marked = [found for _, lines in references if (found := self._set(lines))]
        versions = versions_of(text for found in marked for text in _translations(found))
        self.order = list(
            dict.fromkeys([*first.source, *versions_of(_translations(first)), *versions])
        )
        every = len(marked) < len(references)
        self.scored = [key for key in self.order if every or versions.get(key)]

    def references(self, name: str, lines: Lines) -> NamedTexts:
        if not (found := self._set(lines)):
            return [self.plain(name, lines)]
        versions = versions_of(_translations(found))
        columns = list(zip_longest(*(versions.get(key, ()) for key in self.scored), fillvalue=""))
        if not columns:
            raise InputError(f"{lines} holds no reference. Give --ref a file that has one.")
        return [(str(lines), column) for column in columns]

    def outputs(self, name: str, lines: Lines) -> NamedTexts:
        """Return one text for each system in the file."""
        if not (found := self._set(lines)):
            return [self.plain(name, lines)]
        # Outputs are often wrapped by copying the source's or the reference's tags.
        kinds = [kind for kind in (found.references, {"": found.source}) if any(kind.values())]
        systems = found.outputs or (kinds[0] if len(kinds) == 1 else {})
        if not systems:
            raise InputError(f"{lines} holds no system's output: it has no <hyp>.")
        merged = {key: text for each in systems.values() for key, text in each.items()}
        if len(merged) == sum(map(len, systems.values())):
            return [(name, self._lines(str(lines), merged))]
        return [
            (f"{name}: {system}", self._lines(f"{system} in {lines}", segments))
            for system, segments in systems.items()
        ]

    def source(self, given: NamedTexts) -> NamedTexts:
        if not given:
            whole = (
                found for found in self._sets.values() if found.source.keys() >= set(self.scored)
            )
            known = [found.source for found in whole if _translations(found)]
            return [("source", self._lines("source", source)) for source in known[:1]]
        ((name, lines),) = given
        found = self._set(lines)
        return [(name, self._lines(str(lines), found.source)) if found else self.plain(name, lines)]

    def plain(self, name: str, lines: Lines) -> tuple[str, Lines]:
        """Return a plain file's scored lines. It may have all segments, or only those."""
        if len(self.scored) == len(self.order) or not isinstance(lines, str | os.PathLike):
            return name, lines
        read = list(read_lines(Path(lines), self._encoding))
        if len(without_surplus_blanks(read, len(self.order))) != len(self.order):
            return name, read
        by_key = dict(zip(self.order, read, strict=False))
        return name, [by_key[key] for key in self.scored]

    def _set(self, lines: Lines) -> WmtTestSet | None:
        return self._sets.get(Path(lines)) if isinstance(lines, str | os.PathLike) else None

    def _lines(self, name: str, segments: Segments) -> list[str]:
        if missing := [key for key in self.scored if key not in segments]:
            raise InputError(
                f"{name} lacks {len(missing):,} of the reference's segments, the first being "
                f"{missing[0].id} of the document {missing[0].document!r}. Give files of one test "
                "set, with an empty <seg> where there is no text."
            )
        return [segments[key] for key in self.scored]


def _translations(found: WmtTestSet) -> list[Segments]:
    """An SGM file of one side may call its references outputs."""
    return list((found.references or ({} if found.source else found.outputs)).values())
