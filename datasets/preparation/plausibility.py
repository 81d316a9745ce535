"""Whether a corpus is what it claims to be, judged from a sample that is taken as it streams by."""

import re
from collections import deque
from collections.abc import Iterable, Iterator, Sequence

from damt_bench.base.errors import InputError
from damt_bench.datasets.preparation import misalignment
from damt_bench.datasets.preparation.cleaning import MAX_CHARACTERS
from damt_bench.datasets.preparation.misalignment import Block
from damt_bench.datasets.readers.rows import Doubt, Row
from damt_bench.datasets.text import language_identification as identification
from damt_bench.datasets.text.languages import primary
from damt_bench.datasets.text.writing import words

BLOCK_ROWS = 40
MAX_BLOCKS = 128

_SAME_TO_REFUSE, _SAME_TO_WARN = 0.9, 0.3
_MIN_MARKED_LINES = 5
# What the lines then are, their mark, and the share of lines that must have it.
_MARKS = (
    ("cut into subwords", re.compile(r"\S+@@ \S+|▁\w+"), 0.2),
    ("escaped", re.compile(r"&(?:amp|quot|apos|lt|gt|nbsp|\w(?:uml|acute)|#\d+|#x\w+);"), 0.02),
    ("escaped", re.compile(r"\\u[0-9a-fA-F]{4}"), 0.02),
    ("garbled by a wrong encoding", re.compile("Ã[\x80-\xbfŸœ]|â€.|(?:[Î-Ñ][\x80-\xbf]){2}"), 0.1),
)


class Sample:
    """Runs of neighbouring rows, evenly spread over a stream of any length, and its last run."""

    def __init__(self, languages: Sequence[str]) -> None:
        """Give a pair's two languages, or the one of monolingual rows, which have only a source."""
        self.languages = languages
        self._blocks: list[Block] = []
        self._stride = 1
        self._count = 0
        self._previous: list[Row] = []
        self._current: list[Row] = []

    @classmethod
    def of(cls, rows: Iterable[Row], languages: Sequence[str]) -> "Sample":
        sample = cls(languages)
        deque(sample.watch(rows), maxlen=0)
        return sample

    def watch(self, rows: Iterable[Row]) -> Iterator[Row]:
        """Yield the rows, and sample them. They must come in the file's order, and complete."""
        for row in rows:
            self._current.append(row)
            if len(self._current) == BLOCK_ROWS:
                self._close_block()
            yield row

    def doubts(self) -> list[Doubt]:
        """Return the doubts about the rows seen so far, with the refusals first."""
        blocks = self._all_blocks()
        rows = list(dict.fromkeys(row for block in blocks for row in block.rows))
        sides = [[row.sides[side] for row in rows] for side in range(len(self.languages))]
        found = []
        if len(sides) == 2:
            found += _same_text(rows, self.languages)
            if found and found[0].refuses:
                return found
            found += _misaligned(blocks)
            # Names and untranslated messages say nothing of a side's language.
            differing = [row for row in rows if row.source != row.target]
            found += _languages(
                [[row.sides[side] for row in differing] for side in (0, 1)], self.languages
            )
        else:
            found += _languages(sides, self.languages)
        for lines, language in zip(sides, self.languages, strict=True):
            found += _processed(lines, language)
        return sorted(found, key=lambda doubt: not doubt.refuses)

    def _close_block(self) -> None:
        if self._count // BLOCK_ROWS % self._stride == 0:
            self._blocks.append(_block(self._count, self._current))
            if len(self._blocks) > MAX_BLOCKS:
                self._blocks, self._stride = self._blocks[::2], 2 * self._stride
        self._count += BLOCK_ROWS
        self._previous, self._current = self._current, []

    def _all_blocks(self) -> list[Block]:
        last = (self._previous + self._current)[-BLOCK_ROWS:]
        start = self._count + len(self._current) - len(last)
        if not last or (self._blocks and self._blocks[-1].start == start):
            return self._blocks
        return [*self._blocks, _block(start, last)]


def refuse(name: str, doubts: Iterable[Doubt], flag: str) -> None:
    """Raise for the clear faults of the input called `name`. `flag` is the one that goes on."""
    if causes := [doubt.message for doubt in doubts if doubt.refuses]:
        raise InputError(f"{name}: {' '.join(causes)} If it is right as it is, add {flag}.")


def _block(start: int, rows: list[Row]) -> Block:
    cut = [
        Row(row.source[:MAX_CHARACTERS].strip(), row.target[:MAX_CHARACTERS].strip())
        for row in rows
    ]
    return Block(start, cut)


def _same_text(rows: list[Row], languages: Sequence[str]) -> list[Doubt]:
    pairs = [(words(row.source), words(row.target)) for row in rows]
    pairs = [pair for pair in pairs if not "".join(pair[0]).isdigit() and pair[0]]
    # A word or two are often the same in both languages, so they count only in numbers.
    sentences = [pair for pair in pairs if len(pair[0]) >= 4]
    judged = sentences if len(sentences) >= max(3, len(pairs) / 10) else pairs
    if len(judged) < (3 if judged is sentences else 20):
        return []
    same = sum(source == target for source, target in judged)
    share = same / len(judged)
    # Between two regions of one language, most sentences rightly stay as they are.
    regional = primary(languages[0]) == primary(languages[1])
    clear = share >= _SAME_TO_REFUSE and not regional
    if not clear and (same < 10 or share < (1 if regional else _SAME_TO_WARN)):
        return []
    cure = "Give the translation as one side." if clear else "They may be untranslated."
    return [
        Doubt(f"The two sides are the same text in {share:.0%} of sampled pairs. {cure}", clear)
    ]


def _misaligned(blocks: list[Block]) -> list[Doubt]:
    fault = misalignment.find(blocks)
    if fault is None:
        return []
    if fault.offset is None:
        cause = "The sides do not seem to translate each other"
        evidence = "their lengths and numbers do not agree, as if they were shifted or reordered"
    else:
        lines = "1 line" if abs(fault.offset) == 1 else f"{abs(fault.offset)} lines"
        cause = "The sides are shifted against each other"
        evidence = (
            f"lengths and numbers agree with the target {lines} "
            f"{'below' if fault.offset > 0 else 'above'}, and not with the one beside them"
        )
    first, last = fault.onset
    place = f", starting between pairs {first:,} and {last:,}" if first else " from the start"
    extent = "" if fault.share > 0.95 else f", in at least {fault.share:.0%} of the sample"
    cure = "Look there for a line that is missing, added or split."
    return [Doubt(f"{cause}{place}{extent}: {evidence}. {cure}", fault.is_clear)]


def _languages(sides: list[list[str]], languages: Sequence[str]) -> list[Doubt]:
    votes = list(map(identification.identify, sides))
    if not any(vote.ballots for vote in votes):
        return []
    claimed = list(map(identification.known_as, languages))
    if len(sides) == 2 and identification.are_swapped(votes, claimed):
        source, target = languages
        return [
            Doubt(
                f"The sides are swapped: the text given as {source} seems to be {target}, and the "
                "reverse. Exchange the files' names, or the columns with --columns.",
                refuses=True,
            )
        ]
    doubts = []
    for vote, label, language in zip(votes, claimed, languages, strict=True):
        if label and (other := vote.other_than(label)):
            name = identification.name_of(other.label)
            extent = "The text" if other.is_clear else f"About {other.share:.0%} of the text"
            doubts.append(
                Doubt(
                    f"{extent} given as {language} seems to be in another language, {name} "
                    f"({other.label}), as in {other.example[:60]!r}. Check the file and --pair.",
                    other.is_clear,
                )
            )
    return doubts


def _processed(lines: list[str], language: str) -> Iterator[Doubt]:
    """Yield warnings for text that some tool has already prepared for training."""
    cure = "Use the original text, since models learn and are scored on it as it is."
    stopped = [line for line in lines if line.endswith(".") and not line.endswith("..")]
    spaced = sum(line.endswith(" .") for line in stopped)
    if spaced >= max(_MIN_MARKED_LINES, len(stopped) / 2):
        yield Doubt(
            f"The {language} text seems tokenised: {spaced / len(stopped):.0%} of its sampled "
            f"sentences have a space before their full stop. {cure}"
        )
    for state, mark, share in _MARKS:
        marked = [found[0] for line in lines if (found := mark.search(line))]
        if len(marked) >= max(_MIN_MARKED_LINES, share * len(lines)):
            yield Doubt(
                f"The {language} text seems {state}: {len(marked) / len(lines):.0%} of its sampled "
                f"lines have a mark such as {marked[0][:30]!r}. {cure}"
            )
