"""Subword-aware skip-gram word vectors (Bojanowski et al. 2017), from gensim."""

import itertools
import math
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import numpy as np
from numpy.typing import NDArray

from damt_bench.base.context import StepError, step_context
from damt_bench.base.corpus import Text
from damt_bench.base.stored_values import load_value, save_value
from damt_bench.methods.engines.lexicon.word_finding import WORD, folded_words

MOST_WORDS = 100_000
_WORDS_TO_READ = 5_000_000
_MOST_BUCKETS = 2_000_000


@dataclass(frozen=True, eq=False)
class WordVectors:
    words: list[str]
    """The words in their most common spellings, the most frequent first."""
    matrix: NDArray[np.float32]

    def save(self, folder: Path) -> None:
        save_value(vars(self), folder)

    @classmethod
    def load(cls, folder: Path) -> Self:
        return cls(**load_value(folder))


def train_vectors(
    texts: Sequence[Text], dimensions: int, min_count: int, epochs: int | None
) -> WordVectors:
    """Train fastText vectors. Without `epochs`, a small text gets more than five passes."""
    from gensim.models import FastText

    context, language = step_context(), texts[0].language
    folded = (" ".join(folded_words(line)) for line in itertools.chain(*texts))
    corpus = str(Text.write(folded, language, context.folder).path)
    spellings, counts = _count(texts)
    kept = sum(count >= min_count for count in counts.values())
    if not kept:
        raise StepError(
            f"No {language} word occurs {min_count} times, so there are no word vectors to learn. "
            "Add text, or lower dali.min_count."
        )
    model = FastText(
        sg=1,
        vector_size=dimensions,
        min_count=min_count,
        max_final_vocab=MOST_WORDS,
        epochs=epochs or min(30, max(5, math.ceil(_WORDS_TO_READ / counts.total()))),
        alpha=0.05,
        bucket=min(_MOST_BUCKETS, 20 * kept),
        seed=context.seed % 2**32,
        workers=1,  # With more, the result differs from run to run.
        corpus_file=corpus,
    )
    return WordVectors([spellings[word] for word in model.wv.index_to_key], model.wv.vectors)


def _count(texts: Sequence[Text]) -> tuple[dict[str, str], Counter[str]]:
    """Return each folded word's most common spelling and its count."""
    found = map(WORD.findall, itertools.chain(*texts))
    spellings: dict[str, str] = {}
    counts = Counter[str]()
    for word, count in Counter(itertools.chain.from_iterable(found)).most_common():
        spellings.setdefault(word.lower(), word)
        counts[word.lower()] += count
    return spellings, counts
