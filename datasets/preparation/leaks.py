"""The leak audit: training text that repeats a dev or test sentence."""

import sys
from collections.abc import Iterable, Iterator, Sequence
from enum import IntEnum

import numpy as np
from numpy.typing import NDArray

from damt_bench.base.corpus import Text
from damt_bench.datasets.preparation.cleaning import Hashes, Mask
from damt_bench.datasets.preparation.disguises import undisguised, unescaped
from damt_bench.datasets.preparation.domain import HELD_OUT, Domain, Lines
from damt_bench.datasets.preparation.paragraphs import SentenceFinder
from damt_bench.datasets.text.normalisation import letters, normalise

EXACT, FOLDED = 0, 1
REPEATS_TEST = "in dev, repeating a test line"
_CHUNK_CHARACTERS = 1 << 16
_UNSEARCHED = 255


class Reason(IntEnum):
    """Why a line is a leak. A line or pair is counted under the first that holds."""

    EXACT = 0
    FOLDED = 1
    ESCAPED = 2
    TAGGED = 3
    IN_A_PARAGRAPH = 4
    FROM_A_PARAGRAPH = 5
    NONE = 6

    def __str__(self) -> str:
        return self.name.lower().replace("_", " ")


class Audit:
    """Finds held-out sentences, of either language, on any side of other text."""

    def __init__(self, held_out: Sequence[Lines]) -> None:
        self._hashes = [np.unique(_hashes(held_out, form)) for form in (EXACT, FOLDED)]
        self._whole_lines: dict[bytes, Reason] = {}
        plain_lines = []
        for piece in held_out:
            for side, text in enumerate(piece.texts):
                for line in piece.read(side):
                    plain = _plain(line, text.language)
                    plain_lines.append((plain, text.language))
                    if key := letters(plain):
                        self._whole_lines.setdefault(key, _disguise(line))
        self._finder = SentenceFinder(plain_lines)
        self._searched: dict[Text, NDArray[np.uint8]] = {}
        self.counts: dict[str, dict[str, int]] = {}

    @classmethod
    def of(cls, domains: Sequence[Domain], splits: Iterable[str] = HELD_OUT) -> "Audit":
        """Return an audit for these held-out sets of the domains, with all their references."""
        return cls(
            [
                lines
                for split in splits
                for domain in domains
                for lines in (domain.held_out(split), *domain.further_references(split))
            ]
        )

    def clean_dev(self, domain: Domain) -> Lines:
        """Return a domain's dev set without the lines that leak on a side or in a reference."""
        dev = domain.held_out("dev")
        for lines in (dev, *domain.further_references("dev")):
            dev = dev.where(~lines.chosen | (self._reasons(lines) == Reason.NONE))
        return dev

    def clean(self, resource: str, pieces: Sequence[Lines]) -> list[Lines]:
        """Return the pieces without their leaks, and count those under the resource's name."""
        counts = self.counts.setdefault(resource, {"exact": 0, "folded": 0})
        kept = []
        for piece in pieces:
            reasons = self._reasons(piece)
            for reason, count in enumerate(np.bincount(reasons[piece.chosen])[: Reason.NONE]):
                if count:
                    name = str(Reason(reason))
                    counts[name] = counts.get(name, 0) + int(count)
            kept.append(piece.where(reasons == Reason.NONE))
            if 2 * len(kept[-1]) < len(piece):
                print(
                    f"Warning: only {len(kept[-1]):,} of {len(piece):,} lines of {resource} remain."
                    " The rest hold dev or test sentences, apart from case, digits, punctuation, "
                    "spacing and markup.",
                    file=sys.stderr,
                )
        return kept

    def _reasons(self, lines: Lines) -> NDArray[np.uint8]:
        reasons = np.full(len(lines.chosen), Reason.NONE, np.uint8)
        for side, text in enumerate(lines.texts):
            # Resources share their texts, and each line is searched only once.
            known = self._searched.setdefault(text, np.full(len(text), _UNSEARCHED, np.uint8))
            new = lines.where(known == _UNSEARCHED)
            found = [self._search(chunk, text.language) for chunk in _chunks(new.read(side))]
            known[new.chosen] = np.frombuffer(b"".join(found), np.uint8)
            np.minimum(reasons, known, out=reasons)
        for form in (FOLDED, EXACT):
            reasons[_among(lines.hashes[:, :, form], self._hashes[form]).any(axis=1)] = form
        return reasons

    def _search(self, lines: Sequence[str], language: str) -> bytearray:
        """Return a reason for each line, for the leaks that a whole line's hash cannot show."""
        reasons = bytearray([Reason.NONE]) * len(lines)
        plain = [_plain(line, language) for line in lines]
        keys = letters("\n".join(plain)).split(b"\n")
        for number, whole in self._finder.search(plain, keys, language):
            reasons[number] = Reason.IN_A_PARAGRAPH if whole else Reason.FROM_A_PARAGRAPH
        for number, key in enumerate(keys):
            if key in self._whole_lines:
                reasons[number] = max(self._whole_lines[key], _disguise(lines[number]))
        return reasons


def _plain(line: str, language: str) -> str:
    plain = undisguised(line)
    # An escape may have kept a letter from its normal form.
    return line if plain == line else normalise(plain, language)


def _disguise(line: str) -> Reason:
    """Return whether escapes or tags make a line differ from its plain form."""
    return Reason.ESCAPED if undisguised(line) in (line, unescaped(line)) else Reason.TAGGED


def _chunks(lines: Iterable[str]) -> Iterator[list[str]]:
    chunk, size = [], 0
    for line in lines:
        chunk.append(line)
        size += len(line) + 1
        if size > _CHUNK_CHARACTERS:
            yield chunk
            chunk, size = [], 0
    if chunk:
        yield chunk


def pairs_across(pairs: Lines, first: Sequence[Lines], second: Sequence[Lines]) -> int:
    """Count the pairs that have one side in each of two monolingual texts."""
    across = pairs.chosen.copy()
    for side, text in enumerate((first, second)):
        across &= _among(pairs.hashes[:, side, EXACT], np.unique(_hashes(text, EXACT)))
    return int(across.sum())


def sources_in_training(test: Lines, training: Lines, side: int) -> int:
    """Count the test lines whose source has the same letters as that of a training pair."""
    known = np.unique(_hashes([training.side(side)], FOLDED))
    return int(_among(test.hashes[test.chosen, side, FOLDED], known).sum())


def _hashes(pieces: Sequence[Lines], form: int) -> Hashes:
    chosen = [piece.hashes[piece.chosen, :, form].ravel() for piece in pieces]
    return np.concatenate([np.empty(0, np.uint64), *chosen])


def _among(hashes: Hashes, ascending: Hashes) -> Mask:
    """Return what `np.isin` does, without sorting the corpus."""
    if not len(ascending):
        return np.zeros(hashes.shape, bool)
    found: Mask = ascending[np.searchsorted(ascending, hashes) % len(ascending)] == hashes
    return found
