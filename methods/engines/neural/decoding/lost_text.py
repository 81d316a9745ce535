"""Characters that a pretrained tokeniser drops or rewrites: saying so, and saving the numbers."""

from collections import Counter
from collections.abc import Iterable

import regex

from damt_bench.base.context import step_context
from damt_bench.methods.engines.neural.tokeniser import Tokeniser

_SHOWN = 8
_OF_A_NUMBER = r"[\w\p{No}⁻⁺]"
_RAISED_OR_FRACTION = regex.compile(r"\p{No}")
_WORD = regex.compile(rf"{_OF_A_NUMBER}+")


def warn_of_lost_text(tokeniser: Tokeniser, lines: Iterable[str], verb: str, what: str) -> None:
    """One warning covers all the calls of a step. Text that is given again counts once."""
    context = step_context()
    given, seen, lost = (
        context.tallies.setdefault(f"{what}: {it}", Counter()) for it in ("lines", "seen", "lost")
    )
    earlier = _warning(lost, seen.total(), verb, what) if lost else ""
    given += (new := Counter(lines) - given)
    counts = Counter("".join(new.elements()))
    seen.update(counts)
    lost.update({character: counts[character] for character in sorted(tokeniser.lost(counts))})
    if lost and new:
        context.warn(_warning(lost, seen.total(), verb, what), replacing=earlier)


def _warning(lost: Counter[str], total: int, verb: str, what: str) -> str:
    shown = [it if it.isprintable() else ascii(it) for it, _ in lost.most_common(_SHOWN)]
    return (
        f"The model cannot {verb} {lost.total():,} of the {total:,} characters of {what} "
        f"({lost.total() / total:.2%}): {' '.join(shown)}{' and others' * (len(lost) > _SHOWN)}. "
        "A Hugging Face model gains missing characters by training on text that has them."
    )


def with_numbers_restored(translation: str, source: str, reader: Tokeniser) -> str:
    """A model that was shown 106 for 10⁶ writes 106. Where that has one origin, it is put back."""
    if not _RAISED_OR_FRACTION.search(source):
        return translation
    words = sorted(set(_WORD.findall(source)))
    as_read = [line.strip() for line in reader.decode(reader.encode(words))]
    for word, read in zip(words, as_read, strict=True):
        if _RAISED_OR_FRACTION.search(word) and read not in ("", word) and as_read.count(read) == 1:
            alone = rf"(?<!{_OF_A_NUMBER}){regex.escape(read)}(?!{_OF_A_NUMBER})"
            translation = regex.sub(alone, word, translation)
    return translation
