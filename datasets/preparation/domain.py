"""One domain of one language pair: cleaned, deduplicated, hashed and split."""

import copy
import sys
import tempfile
from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import compress
from pathlib import Path
from typing import TypeVar

import numpy as np

from damt_bench.base.corpus import Text
from damt_bench.base.files import replacing
from damt_bench.datasets.preparation import cleaning
from damt_bench.datasets.preparation.cleaning import Hashes, Mask
from damt_bench.datasets.preparation.prepared_store import PreparedStore, Record
from damt_bench.datasets.preparation.splitting import SEED, Part, SplitCandidates, cut, first_half
from damt_bench.datasets.readers.glossaries import usable_entries
from damt_bench.datasets.readers.rows import Row, further_references
from damt_bench.datasets.task_data import InPairs
from damt_bench.datasets.text.languages import Pair

HELD_OUT = {"test": Part.TEST, "dev": Part.DEV}
MONOLINGUAL = ("mono", "extra")
GLOSSARY = "glossary"
_PROGRESS_EVERY = 500_000
_T = TypeVar("_T")


@dataclass(frozen=True)
class RawDomain:
    """A domain as its suite finds it. Nothing is read until a function is called."""

    identity: object
    """JSON that changes whenever the content does."""
    pairs: Mapping[str, Callable[[], Iterable[Row]]]
    """Readers of `train`, `dev`, `test` and `glossary`. Sides are in alphabetical order."""
    lines: Mapping[tuple[str, str], Callable[[], Iterable[str]]] = field(default_factory=dict)
    """The readers of monolingual text, by kind (`mono` or `extra`) and language."""
    grouped_by: str = "group"
    reject: Callable[[str, str], str | None] | None = None
    """A further reason to drop a training pair."""
    may_hold_out: Callable[[str, str], bool] | None = None
    dropped: Mapping[str, int] = field(default_factory=dict)
    """What never reached `pairs` or `lines`, by reason. Complete once those have been read."""
    mono_is_leftovers: bool = False
    """Whether the `mono` text is what alignment left over, and so adds to the halves."""


@dataclass(frozen=True)
class Lines:
    """Some rows of aligned texts, or of a single one."""

    texts: tuple[Text, ...]
    hashes: Hashes
    """The hashes by row, then side, then 0 for the exact form or 1 for the folded."""
    groups: Hashes
    chosen: Mask

    def __len__(self) -> int:
        return int(self.chosen.sum())

    def where(self, chosen: Mask) -> "Lines":
        return Lines(self.texts, self.hashes, self.groups, self.chosen & chosen)

    def side(self, index: int) -> "Lines":
        hashes = self.hashes[:, index : index + 1]
        return Lines((self.texts[index],), hashes, self.groups, self.chosen)

    def read(self, side: int) -> Iterable[str]:
        return compress(self.texts[side], self.chosen.tolist()) if len(self) else ()


class Domain:
    """A prepared domain, in alphabetical order of language."""

    def __init__(self, name: str, pair: Pair, raw: RawDomain, store: PreparedStore) -> None:
        self.name = name
        self.store = store
        self.key = [str(pair), raw.identity]
        self._share: Mask | None = None
        self.record = store.once(
            "domain", self.key, lambda: _prepare(name, pair, raw, store), _files
        )

    def training(self, halves: Sequence[Part] = (Part.A, Part.B)) -> Lines:
        lines = self._lines("train", halves)
        return lines if self._share is None else lines.where(self._share)

    def divided(self) -> tuple["Domain", "Domain"]:
        """Return the domain with half of its training pairs, and with the half that is hidden."""
        in_first = np.zeros(len(self.training().chosen), bool)
        for half in (Part.A, Part.B):
            lines = self.training([half])
            rows = lines.chosen
            in_first[rows] = first_half(lines.groups[rows], lines.hashes[rows, 0, 1])
        kept, hidden = copy.copy(self), copy.copy(self)
        kept.key, kept._share = [*self.key, "kept"], in_first
        hidden.key, hidden._share = [*self.key, "hidden"], ~in_first
        return kept, hidden

    def held_out(self, split: str) -> Lines:
        return self._lines(split if split in self.record["tables"] else "train", [HELD_OUT[split]])

    def further_references(self, split: str, language: str | None = None) -> list[Lines]:
        """Return a held-out set's further references in one language or both, without blanks."""
        prefix = f"{split}.ref."
        return [
            self._lines(name, [HELD_OUT[split]])
            for name, table in self.record["tables"].items()
            if name.startswith(prefix) and language in (None, table["texts"][0]["language"])
        ]

    def monolingual(self, kind: str, language: str) -> list[Lines]:
        name = f"{kind}.{language}"
        return [self._lines(name, [Part.A])] if name in self.record["tables"] else []

    def has(self, kind: str) -> bool:
        """Return whether the domain has `mono` or `extra` text in either language."""
        return any(name.startswith(f"{kind}.") for name in self.record["tables"])

    @property
    def uses_halves(self) -> bool:
        """Return whether its monolingual text includes a side of each half of its pairs."""
        return not self.has("mono") or bool(self.record["mono_is_leftovers"])

    def glossary(self) -> list[Lines]:
        """Return the glossary's entries as one piece, or no piece if there is no glossary."""
        return [self._lines(GLOSSARY, [Part.A])] if GLOSSARY in self.record["tables"] else []

    def describe_use(self, in_pairs: InPairs) -> str:
        """Say how the domain is split, and how its pairs are used when it is the in domain."""
        split = str(self.record["split"])
        if not len(self.training()):
            return split
        pairs = "training pairs"
        if self._share is not None:
            split += "; half of the training pairs are hidden in the selection pool"
            pairs = "rest"
        split += f"; in-parallel holds {in_pairs} of the {pairs}"
        if self.uses_halves:
            split += ", and each monolingual text is one side of a different half"
            split += ", with the sentences that found no partner" if self.has("mono") else ""
        return split

    def _lines(self, table: str, parts: Sequence[Part]) -> Lines:
        entry = self.record["tables"][table]
        rows = np.load(self.store.folder / entry["rows"], mmap_mode="r", allow_pickle=False)
        texts = tuple(map(self.store.text, entry["texts"]))
        return Lines(texts, rows["hashes"], rows["group"], np.isin(rows["part"], parts))


def announced(rows: Iterable[_T]) -> Iterable[_T]:
    """Pass rows on, with a line of progress now and then."""
    for count, row in enumerate(rows, 1):
        if count % _PROGRESS_EVERY == 0:
            print(f"  {count:,} lines read", file=sys.stderr)
        yield row


class _Table:
    """Collects aligned lines on disk, and their hashes in memory."""

    def __init__(
        self, languages: Sequence[str], rows: Iterable[Sequence[str]], store: PreparedStore
    ):
        """Each row holds a line for each language, and then its group."""
        self.store = store
        hashes, groups = bytearray(), bytearray()
        with tempfile.TemporaryDirectory(suffix=".partial", dir=store.folder) as scratch:
            spool = Path(scratch) / "last-side"
            with spool.open("w", encoding="utf-8", newline="\n") as last_side:

                def first_side() -> Iterable[str]:
                    for *sides, group in announced(rows):
                        for side in sides:
                            hashes.extend(cleaning.line_hashes(side))
                        groups.extend(cleaning.short_hash(group.encode()) if group else bytes(8))
                        if len(sides) > 1:
                            last_side.write(f"{sides[1]}\n")
                        yield sides[0]

                self.texts = [Text.write(first_side(), languages[0], store.folder)]
            for language in languages[1:]:
                self.texts.append(Text.write(Text(language, "", 0, spool), language, store.folder))
        self.hashes = cleaning.hash_array(hashes, len(languages), 2)
        self.groups = cleaning.hash_array(groups)

    def save(self, parts: object) -> Record:
        layout = [("hashes", "<u8", self.hashes.shape[1:]), ("group", "<u8"), ("part", "u1")]
        rows = np.zeros(len(self.groups), layout)
        rows["hashes"], rows["group"], rows["part"] = self.hashes, self.groups, parts
        name = f"{cleaning.short_hash(rows.tobytes()).hex()}-{len(self.texts)}.npy"
        with replacing(self.store.folder / name) as partial, partial.open("wb") as file:
            np.save(file, rows, allow_pickle=False)
        return {"texts": [PreparedStore.entry(text) for text in self.texts], "rows": name}


def _prepare(name: str, pair: Pair, raw: RawDomain, store: PreparedStore) -> Record:
    print(f"Preparing {pair} {name}", file=sys.stderr)
    dropped: Counter[str] = Counter()
    tables: dict[str, Record] = {}
    given = []
    for split, part in HELD_OUT.items():
        if split in raw.pairs:
            held_out = list(cleaning.normalised(raw.pairs[split](), pair))
            table = _Table(pair.languages, (row[:3] for row in held_out), store)
            tables[split] = table.save(part)
            given.append(table.hashes[:, :, 1].ravel())
            for side, language in enumerate(pair.languages):
                for number, further in enumerate(further_references(held_out, side)):
                    table = _Table([language], ((line, "") for line in further), store)
                    parts = [part if line else Part.UNUSED for line in further]
                    tables[f"{split}.ref.{number}.{language}"] = table.save(parts)
                    given.append(table.hashes[:, :, 1].ravel())
    for (kind, language), read in raw.lines.items():
        label = f"{kind}.{language}"
        lines = cleaning.usable_lines(read(), language, label, dropped)
        table = _Table([language], ((line, "") for line in lines), store)
        first = cleaning.first_occurrences(table.hashes[:, :, 0])
        dropped[f"duplicate ({label})"] = int((~first).sum())
        tables[label] = table.save(np.where(first, Part.A, Part.UNUSED))
    if GLOSSARY in raw.pairs:
        entries = usable_entries(raw.pairs[GLOSSARY](), pair, dropped)
        tables[GLOSSARY] = _Table(pair.languages, (row[:3] for row in entries), store).save(Part.A)

    may_hold_out = bytearray()
    rows = cleaning.usable_pairs(raw.pairs.get("train", tuple)(), pair, dropped, raw.reject)
    table = _Table(pair.languages, _marked(rows, raw, may_hold_out), store)
    folded = table.hashes[:, :, 1]
    eligible = np.frombuffer(may_hold_out, bool)
    for hashes in given:
        eligible = eligible & ~np.isin(folded, hashes).any(axis=1)
    first = cleaning.first_occurrences(table.hashes[:, :, 0])
    missing = [split for split in HELD_OUT if split not in raw.pairs]
    result = cut(
        SplitCandidates(folded, table.groups, first, eligible), [HELD_OUT[s] for s in missing]
    )
    dropped["duplicate"] = int((~first).sum())
    dropped["left over from a held-out group"] = int((first & (result.parts == Part.UNUSED)).sum())
    dropped.update(raw.dropped)
    tables["train"] = table.save(result.parts)

    unit = f"by {raw.grouped_by}" if result.by_group else "by sentence"
    if table.groups.any() and not result.by_group:
        unit += ", as there are too few groups"
    return {
        "tables": tables,
        "dropped": +dropped,
        "split": _describe(missing, unit),
        "mono_is_leftovers": raw.mono_is_leftovers,
    }


def _files(record: Record) -> Iterable[str]:
    for table in record["tables"].values():
        yield table["rows"]
        yield from map(PreparedStore.file_name, table["texts"])


def _describe(missing: list[str], unit: str) -> str:
    if not missing:
        return "dev and test are as given"
    if len(missing) == len(HELD_OUT):
        return f"dev and test were cut {unit} (seed {SEED})"
    (given,) = set(HELD_OUT) - set(missing)
    return f"{given} is as given, and {missing[0]} was cut {unit} (seed {SEED})"


def _marked(
    rows: Iterable[Row], raw: RawDomain, may_hold_out: bytearray
) -> Iterable[Sequence[str]]:
    for row in rows:
        may_hold_out.append(raw.may_hold_out is None or raw.may_hold_out(row.source, row.target))
        yield row[:3]
