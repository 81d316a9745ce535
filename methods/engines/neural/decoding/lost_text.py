"""Characters that a pretrained tokeniser drops or rewrites: saying so, and saving the numbers."""

from collections import Counter
from collections.abc import Iterable

import regex

from damt_bench.methods.engines.context import step_context
from damt_bench.methods.engines.neural.tokeniser import Tokeniser

_SHOWN = 8
_OF_A_NUMBER = r"[\w\p{No}⁻⁺]"
_RAISED_OR_FRACTION = regex.compile(r"\p{No}")
_WORD = regex.compile(rf"{_OF_A_NUMBER}+")


def warn_of_lost_text(tokeniser: Tokeniser, lines: Iterable[str], verb: str, what: str) -> None:
    counts = Counter[str]()
    for line in lines:
        counts.update(line)
    if lost := Counter(
        {character: counts[character] for character in sorted(tokeniser.lost(counts))}
    ):
        shown = [it if it.isprintable() else ascii(it) for it, _ in lost.most_common(_SHOWN)]
        step_context().warn(
            f"The model cannot {verb} {lost.total():,} of the {counts.total():,} characters of "
            f"{what} ({lost.total() / counts.total():.2%}): {' '.join(shown)}"
            f"{' and others' * (len(lost) > _SHOWN)}. Training adds those of its own text to a "
            "Hugging Face model."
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
