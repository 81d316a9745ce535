"""Which documents translate each other, judged by their content."""

from collections.abc import Sequence
from itertools import islice

import numpy as np

from damt_bench.datasets.harvesting.aligning.sentence_vectors import Floats, VectorSpool, unit
from damt_bench.datasets.harvesting.prose import SOURCE, TARGET, Document, split_sentences
from damt_bench.datasets.text.languages import Pair
from damt_bench.datasets.text.writing import words

_OPENING_SENTENCES = 30
_NEIGHBOURS = 4
_ROWS_AT_ONCE = 256


def likely_translations(
    sources: Sequence[Document], targets: Sequence[Document], pair: Pair, spool: VectorSpool
) -> list[tuple[Document, Document]]:
    """A few candidates for each source, the likeliest first. A document may be on both sides.

    Similarity adds the cosines of the openings' vectors and of the words, by tf-idf, which
    across languages are names and numbers.
    """
    if not sources or not targets:
        return []
    from sklearn.feature_extraction.text import TfidfVectorizer

    ones = np.stack([_opening(it, pair.languages[SOURCE], spool) for it in sources])
    others = np.stack([_opening(it, pair.languages[TARGET], spool) for it in targets])
    vectorizer = TfidfVectorizer(analyzer=_words, sublinear_tf=True)
    terms = vectorizer.fit_transform([*sources, *targets])
    source_terms, target_terms = terms[: len(sources)], terms[len(sources) :].T.tocsr()
    found = []
    for start in range(0, len(sources), _ROWS_AT_ONCE):
        rows = slice(start, start + _ROWS_AT_ONCE)
        similarity = ones[rows] @ others.T + (source_terms[rows] @ target_terms).toarray()
        for row, line in enumerate(similarity, start):
            nearest = np.argsort(-line, kind="stable")[: _NEIGHBOURS + 1].tolist()
            found += [(-line[column], row, column) for column in nearest]
    couples = [(sources[row], targets[column]) for _, row, column in sorted(found)]
    return [(one, other) for one, other in couples if one is not other]


def _opening(document: Document, language: str, spool: VectorSpool) -> Floats:
    sentences = (it for text, _ in document.paragraphs for it in split_sentences(text, language))
    opening = list(islice(sentences, _OPENING_SENTENCES))
    spool.make_room()
    return unit(np.sqrt(list(map(len, opening)), dtype=np.float32) @ spool.sentences(opening))


def _words(document: Document) -> list[str]:
    # One word that all share, so that there is a vocabulary.
    return ["", *(word for text, _ in document.paragraphs for word in words(text))]
