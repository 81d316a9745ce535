"""Moses's text tables, plain or gzipped: `source ||| target ||| scores ||| links ||| counts`."""

import gzip
import math
import zlib
from array import array
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import cache
from itertools import product
from pathlib import Path
from typing import IO, Literal, NamedTuple, TypeVar

import numpy as np
from numpy.typing import NDArray

from damt_bench.base.errors import InputError
from damt_bench.methods.engines.phrase.alignment.link_counts import Counts, LinkCounts
from damt_bench.methods.engines.phrase.keys import (
    LONGEST_PHRASE,
    NO_WORD,
    Keys,
    gather,
    pair_keys,
    word_keys,
)
from damt_bench.methods.engines.phrase.tables.combination import TranslationModel
from damt_bench.methods.engines.phrase.tables.counting import number_phrases
from damt_bench.methods.engines.phrase.tables.phrase_table import Pairs, Phrases, PhraseTable
from damt_bench.methods.engines.phrase.tokenised_text import TokenisedText

Row = TypeVar("Row")
_PHRASES_AT_ONCE = 100_000


class _Entry(NamedTuple):
    source: str
    target: str
    scores: list[float]
    links: int
    counts: list[float]  # Of the target, the source and the pair.


def read_phrase_table(path: Path, lexicon: LinkCounts | None = None) -> PhraseTable:
    """With `lexicon`, the table can also be combined by weighted counts."""
    table = _read_table(path, width=4)
    if lexicon is not None and not table.counts.all():
        raise InputError(f"{path} lacks counts in its fifth field, which weighted counts need.")
    return replace(table, lexicon=lexicon)


def read_reordering_table(path: Path) -> PhraseTable:
    """A table of the kind `msd-bidirectional-fe`."""
    return _read_table(path, width=6)


def read_lexicon(e2f: Path, f2e: Path) -> LinkCounts:
    """The files `lex.counts.e2f` and `lex.counts.f2e`."""
    sources, targets, joint, target_totals = _read_word_counts(e2f)
    more_targets, more_sources, more_joint, source_totals = _read_word_counts(f2e)
    pairs = pair_keys(np.append(sources, more_sources), np.append(targets, more_targets))
    return LinkCounts(
        _distinct(pairs, np.append(joint, more_joint)),
        _distinct(more_sources, source_totals),
        _distinct(targets, target_totals),
    )


def write_phrase_table(model: TranslationModel, path: Path) -> None:
    """Write one table, or the one that several combine to. Only a single table has counts."""
    tables = list(model.tables.values())
    if model.mode == "log-linear" and len(tables) > 1:
        raise ValueError("Log-linear tables stay apart: write each to a file of its own.")
    with _open(path, "wt") as file:
        for pairs, features, phrases in _all_options(model):
            fields = [phrases, _spell_numbers(np.exp(features)), _spell_links(pairs)]
            if len(tables) == 1:
                fields.append(_spell_counts(tables[0], pairs))
            file.writelines(" ||| ".join(row) + "\n" for row in zip(*fields, strict=True))


def write_reordering_table(model: TranslationModel, path: Path) -> None:
    """Write the reordering scores of those pairs of the model that have any."""
    with _open(path, "wt") as file:
        for pairs, _, phrases in _all_options(replace(model, mode="fill-up")):
            scores = model.reordering_scores(pairs)
            rows = zip(phrases, _spell_numbers(np.exp(scores)), map(any, scores), strict=True)
            file.writelines(f"{pair} ||| {numbers}\n" for pair, numbers, known in rows if known)


def _open(path: Path, mode: Literal["rt", "wt"]) -> IO[str]:
    encoding = "utf-8-sig" if mode == "rt" else "utf-8"
    if path.suffix == ".gz":
        return gzip.open(path, mode, encoding=encoding)
    return path.open(mode, encoding=encoding)


def _read_rows(path: Path, parse: Callable[[str], Row]) -> Iterator[Row]:
    is_empty = True
    try:
        with _open(path, "rt") as file:
            for number, line in enumerate(file, 1):
                if line.strip():
                    is_empty = False
                    try:
                        yield parse(line)
                    except ValueError as error:
                        raise InputError(f"{path}, line {number}: {error}.") from None
    except (OSError, EOFError, UnicodeDecodeError, zlib.error) as error:
        raise InputError(
            f"{path}: {error}. Give a text file in UTF-8, plain or named *.gz."
        ) from None
    if is_empty:
        raise InputError(f"{path} is empty. Give a table with at least one entry.")


def _read_table(path: Path, width: int) -> PhraseTable:
    phrases: list[str] = []
    numbers, links = array("f"), array("Q")
    for entry in _read_rows(path, lambda line: _parse_entry(line, width)):
        phrases += entry.source, entry.target
        numbers.extend(entry.counts + entry.scores)
        links.append(entry.links)
    counts, scores = np.hsplit(np.array(numbers).reshape(len(links), -1), [3])
    targets, target_numbers = _phrases(phrases[1::2], counts[:, 0])
    sources, source_numbers = _phrases(phrases[0::2], counts[:, 1])
    codes, rows = np.unique(source_numbers << 32 | target_numbers, return_index=True)
    if len(rows) < len(links):
        repeat = 2 * np.setdiff1d(np.arange(len(links)), rows)[0]
        pair = " ||| ".join(phrases[repeat : repeat + 2])
        raise InputError(f"{path} lists {pair!r} twice. Keep one.")
    listed = scores[rows]
    return PhraseTable(
        sources, targets, codes, np.array(links)[rows], counts[rows, 2], listed=listed
    )


def _parse_entry(line: str, width: int) -> _Entry:
    source, target, listed, linked, counted = map(str.split, (line.split("|||") + [""] * 4)[:5])
    if not (source and target and listed):
        raise ValueError("expected 'source ||| target ||| scores'")
    if max(len(source), len(target)) > LONGEST_PHRASE:
        raise ValueError(f"drop the phrases that have more than {LONGEST_PHRASE} words")
    scores, counts = _numbers(listed), _numbers(counted)
    if len(scores) == width + 1 and round(scores[-1], 3) == 2.718:  # Old Moses's phrase penalty.
        scores.pop()
    if len(scores) != width:
        raise ValueError(f"expected {width} scores, found {len(scores)}")
    if len(counts) == 2:
        counts.append(scores[2] * counts[1])
    bits, links = _link_bits(len(source), len(target)), 0
    for link in linked:
        if link not in bits:
            raise ValueError(f"{link!r} should link two of the pair's words, as '0-0' does")
        links |= bits[link]
    return _Entry(" ".join(source), " ".join(target), scores, links, [*counts, 0, 0, 0][:3])


@cache
def _link_bits(source_length: int, target_length: int) -> dict[str, int]:
    ends = product(range(source_length), range(target_length))
    return {f"{source}-{target}": 1 << LONGEST_PHRASE * target + source for source, target in ends}


def _numbers(fields: list[str]) -> list[float]:
    numbers = list(map(float, fields))
    if not all(0 <= number < math.inf for number in numbers):
        raise ValueError("expected probabilities and counts, not their logarithms")
    return numbers


def _phrases(phrases: list[str], counts: NDArray[np.float32]) -> tuple[Phrases, NDArray[np.int64]]:
    text = TokenisedText.of(phrases)
    starts, lengths = text.offsets[:-1].astype(np.int32), text.lengths.astype(np.uint8)
    distinct, numbers = number_phrases(text, starts, lengths)
    distinct.counts[numbers] = counts  # As listed, since the file may have been filtered.
    return distinct, numbers.astype(np.int64)


def _read_word_counts(path: Path) -> tuple[Keys, Keys, NDArray[np.float64], NDArray[np.float64]]:
    def parse(line: str) -> tuple[list[str], list[float]]:
        if len(fields := line.split()) != 4:
            raise ValueError("expected two words, their count, and the count of the second")
        return fields[:2], _numbers(fields[2:])

    rows = list(_read_rows(path, parse))
    keys = word_keys(word for words, _ in rows for word in words)
    keys[keys == word_keys(["NULL"])] = NO_WORD
    counts = np.array([numbers for _, numbers in rows])
    return keys[0::2], keys[1::2], counts[:, 0], counts[:, 1]


def _distinct(keys: Keys, counts: NDArray[np.float64]) -> Counts:
    distinct, rows = np.unique(keys, return_index=True)
    return Counts(distinct, counts[rows])


def _all_options(model: TranslationModel) -> Iterator[tuple[Pairs, NDArray[np.float64], list[str]]]:
    """The model's pairs with their features and their spelling, a batch at a time."""
    tables = model.tables.values()
    words = dict(model.spellings)
    for text in (table.sources.text for table in tables):
        words.update(zip(text.keys.tolist(), text.vocabulary, strict=True))
    keys = np.unique(np.concatenate([table.sources.keys for table in tables]))
    for start in range(0, len(keys), _PHRASES_AT_ONCE):
        for pairs, features in model.options(keys[start : start + _PHRASES_AT_ONCE]):
            order = np.argsort(pairs.source_keys, kind="stable")
            phrases = [
                " ||| ".join(" ".join(words[key] for key in side if key) for side in pair)
                for pair in np.stack([pairs.source, pairs.target], axis=1)[order].tolist()
            ]
            yield pairs[order], features[order], phrases


def _spell_numbers(rows: NDArray[np.float64], digits: int = 6) -> list[str]:
    return [" ".join(f"{number:.{digits}g}" for number in row) for row in rows.tolist()]


def _spell_links(pairs: Pairs) -> list[str]:
    links: list[list[str]] = [[] for _ in range(len(pairs))]
    for pair, target, source in np.argwhere(pairs.link_grids()).tolist():
        links[pair].append(f"{source}-{target}")
    return list(map(" ".join, links))


def _spell_counts(table: PhraseTable, pairs: Pairs) -> list[str]:
    counts = [
        table.targets.count(pairs.target_keys),
        table.sources.count(pairs.source_keys),
        gather(table.counts, table.find(pairs)),
    ]
    return _spell_numbers(np.column_stack(counts), digits=10)
