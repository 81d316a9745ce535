"""Choosing, of a multilingual checkpoint's pieces, those that a language pair is likely to need.

Keeping only the pieces of the out-of-domain text would lose the words of every other domain. So
those pieces are examples, and a classifier finds others whose embeddings are like theirs.
From the starter's software messages, 32,000 pieces cover about 97% of the subwords of ICD-10
titles, EMEA, law and news, where the messages' own pieces cover 73 to 88% in each language.
"""

import functools
import itertools
import string
import unicodedata
from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray
from sklearn.linear_model import LogisticRegression
from threadpoolctl import threadpool_limits
from torch import Tensor

from damt_bench.base.corpus import Text
from damt_bench.methods.engines.neural.networks.encoder.bert_checkpoint import CheckpointPieces
from damt_bench.methods.engines.neural.networks.encoder.encoder_vocabulary import (
    RESERVED,
    SPACE,
    EncoderVocabulary,
)

_SAMPLE_LINES = 100_000
_MOST_EXAMPLES = 30_000
_CHUNK = 8192
_LEAST_SCRIPT_SHARE = 0.001


class ChosenPieces(NamedTuple):
    vocabulary: EncoderVocabulary
    rows: list[int]
    """The checkpoint's row for each piece."""
    controls: list[int]
    """Its rows for the start, the end and the mask."""
    likeness: NDArray[np.float64]
    """Languages by pieces: the log odds that the language has the piece."""


def choose_pieces(
    offered: CheckpointPieces, embeddings: Tensor, texts: Sequence[Sequence[Text]], size: int
) -> ChosenPieces:
    """Return about `size` pieces for the languages, given some texts of each."""
    samples = [_sample(of_language) for of_language in texts]
    scripts = {"", *(script for lines in samples for script in _scripts_of(lines))}
    alphabet = {character for lines in samples for character in "".join(lines)}
    pieces = [
        piece for piece in offered.rows if piece in alphabet or scripts >= set(map(_script, piece))
    ]
    whole, rows = _vocabulary(offered, pieces), np.array([offered.rows[p] for p in pieces])
    likeness, places = [], []
    for lines in samples:
        tokens = whole.encode(lines).tokens
        counts = np.bincount(tokens, minlength=len(whole))[len(RESERVED) :]
        likeness.append(_likeness(embeddings, rows, counts > 0))
        places.append(np.lexsort((-likeness[-1], -counts)).argsort())
    # The languages take turns, so that each has an equal share.
    best = np.argsort(np.min(places, axis=0), kind="stable")[: max(0, size - len(RESERVED))]
    # A piece can be used only where each of its characters is a piece too.
    characters = {SPACE, *string.printable, *alphabet, *"".join(pieces[number] for number in best)}
    kept = np.union1d(best, np.flatnonzero([piece in characters for piece in pieces]))
    vocabulary = _vocabulary(offered, [pieces[number] for number in kept])
    return ChosenPieces(
        vocabulary, rows[kept].tolist(), offered.controls, np.array(likeness)[:, kept]
    )


def _sample(texts: Sequence[Text]) -> list[str]:
    stride = sum(map(len, texts)) // _SAMPLE_LINES + 1
    return list(itertools.islice(itertools.chain.from_iterable(texts), 0, None, stride))


def _vocabulary(offered: CheckpointPieces, pieces: list[str]) -> EncoderVocabulary:
    scores = offered.scores and [offered.scores[offered.rows[piece]] for piece in pieces]
    return EncoderVocabulary(pieces, scores)


@functools.cache
def _script(character: str) -> str:
    """Return a word such as LATIN or CJK for a letter or mark, and nothing for other characters."""
    is_letter = unicodedata.category(character)[0] in "LM"
    return unicodedata.name(character, "").partition(" ")[0] if is_letter else ""


def _scripts_of(lines: list[str]) -> set[str]:
    counts = Counter(map(_script, "".join(lines)))
    least = _LEAST_SCRIPT_SHARE * counts.total()
    return {script for script, count in counts.items() if count >= least}


def _likeness(
    embeddings: Tensor, rows: NDArray[np.int64], seen: NDArray[np.bool_]
) -> NDArray[np.float64]:
    if seen.all() or not seen.any():
        return np.zeros(len(rows))

    def features(numbers: NDArray[np.int64]) -> NDArray[np.float32]:
        vectors = embeddings[rows[numbers]].float()
        # Both kinds of checkpoint list their frequent pieces first.
        rank = torch.from_numpy(rows[numbers] / len(embeddings) + 0.001).float().log()
        length = vectors.norm(dim=1).clamp(min=1e-6).log()
        normed = torch.layer_norm(vectors, vectors.shape[1:])
        return torch.column_stack([normed, 3 * rank, 20 * length]).numpy()

    numbers = np.arange(len(rows))
    examples = np.flatnonzero(seen | (numbers % (len(rows) // _MOST_EXAMPLES + 1) == 0))
    classifier = LogisticRegression(C=0.01, max_iter=1000)
    chunks = np.array_split(numbers, len(rows) // _CHUNK + 1)
    with threadpool_limits(1):  # The number of threads would change the rounding.
        classifier.fit(features(examples), seen[examples])
        return np.concatenate([classifier.decision_function(features(chunk)) for chunk in chunks])
