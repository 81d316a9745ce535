"""The score by which every choice on dev is made."""

from collections.abc import Iterable

from sacrebleu.metrics.bleu import BLEU

from damt_bench.datasets.normalisation import normalise
from damt_bench.datasets.writing import writing_of


def dev_bleu(outputs: Iterable[str], references: Iterable[str], language: str) -> float:
    """As the tables will score it: in normal form, and with the language's tokeniser."""
    bleu = BLEU(tokenize=writing_of(language).tokenize, force=True)
    lines = [normalise(output, language) for output in outputs]
    return float(bleu.corpus_score(lines, [list(references)]).score)
