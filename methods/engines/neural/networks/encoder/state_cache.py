"""The frozen states of the small corpora that a training passes over many times."""

from collections.abc import Iterable
from itertools import pairwise

import numpy as np
import torch
from torch import Tensor

from damt_bench.methods.engines.neural.networks.encoder.frozen_encoder import FrozenEncoder
from damt_bench.methods.engines.neural.networks.transformer.attention import Layout
from damt_bench.methods.engines.neural.sentences import Sentences, offsets_of

_MOST_NUMBERS = 2**26  # 128 MB in bf16. A larger corpus is seldom read twice on a CPU.
_CHUNK_TOKENS = 1024


class StateCache:
    """It gives the same states as the encoder, on the CPU.

    Rounding depends on the batch. So a corpus is computed in fixed chunks, each when it is first
    wanted, and the results depend neither on threads nor on where a training was resumed.
    """

    def __init__(self, encoder: FrozenEncoder, corpora: Iterable[Sentences]) -> None:
        self._encoder = encoder
        self._chunks: list[Sentences] = []
        self._places: dict[bytes, tuple[int, int, int]] = {}
        self._states: dict[tuple[int, bool], Tensor] = {}
        vocabulary, room = encoder.vocabulary, _MOST_NUMBERS // encoder.shape.width
        for corpus in sorted(corpora, key=lambda corpus: len(corpus.tokens)):
            room -= len(corpus.tokens) + 2 * len(corpus)
            if room < 0:
                break
            framed = corpus.framed([vocabulary.start], [vocabulary.end])
            rows = np.flatnonzero(framed.lengths <= len(encoder.stack.positions.weight))
            numbers = offsets_of(framed.lengths[rows])[:-1] // _CHUNK_TOKENS
            for of_chunk in np.split(rows, np.flatnonzero(np.diff(numbers)) + 1):
                self._add(framed.take(of_chunk))

    def _add(self, chunk: Sentences) -> None:
        for key, span in zip(_keys(chunk), pairwise(chunk.offsets.tolist()), strict=True):
            self._places.setdefault(key, (len(self._chunks), *span))
        self._chunks.append(chunk)

    def states(self, source: Layout) -> Tensor:
        places = [self._places.get(key) for key in _keys(source.sentences)]
        known = [place for place in places if place]
        # Noisy or generated text has a few known sentences by chance, which are not worth chunks.
        if 2 * len(known) <= len(places):
            return self._encoder.states(source)
        others = source.sentences.take(np.flatnonzero([place is None for place in places]))
        fresh = self._computed(others) if len(others) else torch.empty(0)
        spans = pairwise(others.offsets.tolist())
        parts = [
            self._of_chunk(place[0])[place[1] : place[2]] if place else fresh[slice(*next(spans))]
            for place in places
        ]
        filler = len(source.tokens) - len(source.sentences.tokens)
        return torch.cat([*parts, parts[0].new_zeros(filler, parts[0].shape[1])])

    def _of_chunk(self, number: int) -> Tensor:
        key = number, torch.is_autocast_enabled("cpu")
        if key not in self._states:
            self._states[key] = self._computed(self._chunks[number])
        return self._states[key]

    def _computed(self, sentences: Sentences) -> Tensor:
        states = self._encoder.states(Layout(sentences, torch.device("cpu")))
        return states.bfloat16() if torch.is_autocast_enabled("cpu") else states


def _keys(sentences: Sentences) -> list[bytes]:
    tokens = sentences.tokens.astype(np.int32)
    return [tokens[first:last].tobytes() for first, last in pairwise(sentences.offsets.tolist())]
