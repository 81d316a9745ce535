"""What a score hides: copying, lost numbers, and the in domain's own words."""

import math
import re
from collections import Counter, defaultdict
from collections.abc import Callable, Sequence, Set

from damt_bench.datasets.text.inline_codes import codes_in
from damt_bench.datasets.text.loops import has_loop, is_mostly_loop
from damt_bench.datasets.text.writing import words, writing_in

DIAGNOSTICS = ("in_domain_recall", "length_ratio", "copy_rate", "numbers_kept", "placeholders_kept")
COPYING_MARGIN = 40
# A stutter in part of a line is a fault of many weak systems. It is a collapse only in this share.
STUTTERING_SHARE = 0.9

# Separators are dropped before comparing, since 1.000,5 is rightly translated as 1,000.5.
_NUMBER = re.compile(r"\d+(?:[.,]\d+|[ \u00a0\u202f]\d{3}(?![\dA-Za-z]))*")


def copy_rate(sources: Sequence[str], outputs: Sequence[str]) -> float:
    """Return the percentage of output words that stand in their own source sentence."""
    copied = total = 0
    for source, output in zip(sources, outputs, strict=True):
        given, written = set(words(source)), words(output)
        copied += sum(word in given for word in written)
        total += len(written)
    return 100 * copied / total if total else 0.0


def collapse_reason(
    sources: Sequence[str], outputs: Sequence[str], references: Sequence[str]
) -> str | None:
    """Return why these outputs are no attempt at translation, or None if they are one."""
    answers = [output for source, output in zip(sources, outputs, strict=True) if source.strip()]
    empty = sum(not output.strip() for output in answers)
    if 2 * empty > len(answers):
        return f"{empty} of {len(answers)} outputs are empty"
    if repeating := _repetition(sources, outputs, references):
        return repeating
    copied, expected = copy_rate(sources, outputs), copy_rate(sources, references)
    if copied - expected >= COPYING_MARGIN:
        return (
            f"{copied:.0f}% of its words are copied from the input, "
            f"against {expected:.0f}% in the references"
        )
    return None


def diagnose(
    sources: Sequence[str],
    outputs: Sequence[Sequence[str]],
    references: Sequence[str],
    in_domain_words: Set[str],
) -> list[dict[str, float]]:
    """Return each system's diagnostics, with NaN where there is nothing to count."""
    pairs = list(zip(sources, references, strict=True))
    # Only what the reference keeps too: a translator may rightly spell a number out.
    numbers, placeholders = (
        [Counter(find(source)) & Counter(find(reference)) for source, reference in pairs]
        for find in (_numbers, codes_in)
    )
    to_learn = [
        Counter(word for word in words(reference) if word in in_domain_words and word not in given)
        for reference, given in zip(references, map(set, map(words, sources)), strict=True)
    ]
    split: Callable[[str], list[str]] = str.split if writing_in(references).spaced else words
    length = sum(len(split(line)) for line in references) or math.nan
    return [
        {
            "in_domain_recall": _recall(to_learn, lines, words),
            "length_ratio": sum(len(split(line)) for line in lines) / length,
            "copy_rate": copy_rate(sources, lines),
            "numbers_kept": _recall(numbers, lines, _numbers),
            "placeholders_kept": _recall(placeholders, lines, codes_in),
        }
        for lines in outputs
    ]


def _repetition(
    sources: Sequence[str], outputs: Sequence[str], references: Sequence[str]
) -> str | None:
    """Return how the outputs repeat themselves where the references do not, if they mostly do."""
    lines = [line for line in zip(sources, outputs, references, strict=True) if line[0].strip()]
    meanings: defaultdict[str, set[str]] = defaultdict(set)
    for _, output, reference in {line[0]: line for line in lines}.values():
        meanings[_letters(output)].add(_letters(reference))
    distinct = len(set().union(*meanings.values()))
    alike = max(map(len, meanings.values()), default=0)
    if 2 * alike > distinct and (alike > 2 or alike == distinct == 2):
        return f"it gives the same line for {alike} of {distinct} different sentences"
    for repeats, share in ((_is_loop, 0.5), (has_loop, STUTTERING_SHARE)):
        judged = [output for _, output, reference in lines if not repeats(reference)]
        found = sum(map(repeats, judged))
        if found > share * len(judged) and 2 * found > len(lines):
            return f"{found} of {len(lines)} outputs repeat a word or phrase"
    return None


def _letters(line: str) -> str:
    """Return the line without spaces, so that a loop is the same in every script."""
    return "".join(words(line) or line.split())


def _is_loop(line: str) -> bool:
    return is_mostly_loop(_letters(line))


def _numbers(line: str) -> list[str]:
    for code in codes_in(line):
        line = line.replace(code, " ", 1)
    return [re.sub(r"\D", "", found) for found in _NUMBER.findall(line)]


def _recall(
    wanted: Sequence[Counter[str]], outputs: Sequence[str], find: Callable[[str], list[str]]
) -> float:
    total = sum(counts.total() for counts in wanted)
    found = sum(
        (counts & Counter(find(output))).total()
        for counts, output in zip(wanted, outputs, strict=True)
        if counts
    )
    return 100 * found / total if total else math.nan
