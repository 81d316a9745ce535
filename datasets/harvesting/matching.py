"""The search for documents that translate each other, by their content."""

from collections.abc import Sequence
from itertools import chain, islice

import numpy as np

from damt_bench.datasets.harvesting.aligning.sentence_vectors import Floats, VectorSpool, unit
from damt_bench.datasets.harvesting.prose import Document, split_sentences
from damt_bench.datasets.text.languages import Pair
from damt_bench.datasets.text.writing import words

_OPENING_SENTENCES = 30
_NEIGHBOURS = 4
_ROWS_AT_ONCE = 256


def likely_translations(
    sources: Sequence[Document], targets: Sequence[Document], pair: Pair, spool: VectorSpool
) -> list[tuple[Document, Document]]:
    """Return a few candidates for each source, the likeliest first.

    Similarity adds the cosines of the openings' vectors and of the words, by tf-idf, which
    across languages are names and numbers. A document may be on both sides.
    """
    if not sources or not targets:
        return []
    from sklearn.feature_extraction.text import TfidfVectorizer

    source_vectors = np.stack([_opening(source, pair.source, spool) for source in sources])
    target_vectors = np.stack([_opening(target, pair.target, spool) for target in targets])
    vectorizer = TfidfVectorizer(analyzer=_words, sublinear_tf=True)
    weights = vectorizer.fit_transform([*sources, *targets])
    source_words, target_words = weights[: len(sources)], weights[len(sources) :].T.tocsr()
    found = []
    for start in range(0, len(sources), _ROWS_AT_ONCE):
        rows = slice(start, start + _ROWS_AT_ONCE)
        similarity = (
            source_vectors[rows] @ target_vectors.T + (source_words[rows] @ target_words).toarray()
        )
        for row, line in enumerate(similarity, start):
            nearest = np.argsort(-line, kind="stable")[: _NEIGHBOURS + 1].tolist()
            found += [(-line[column], row, column) for column in nearest]
    candidates = [(sources[row], targets[column]) for _, row, column in sorted(found)]
    return [(source, target) for source, target in candidates if source is not target]


def _opening(document: Document, language: str, spool: VectorSpool) -> Floats:
    """Return one vector for a document's first sentences."""
    paragraphs = (split_sentences(text, language) for text, _ in document.paragraphs)
    opening = list(islice(chain.from_iterable(paragraphs), _OPENING_SENTENCES))
    spool.make_room()
    return unit(np.sqrt(list(map(len, opening)), dtype=np.float32) @ spool.sentences(opening))


def _words(document: Document) -> list[str]:
    # One word that all share, so that there is a vocabulary.
    return ["", *(word for text, _ in document.paragraphs for word in words(text))]
