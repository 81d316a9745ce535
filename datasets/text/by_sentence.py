"""Translating segments piece by piece, for every engine in the same way."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from itertools import islice

from damt_bench.base.segments import Segment, Translation
from damt_bench.datasets.text.sentence_splitting import joined, sentences_in

Decode = Callable[[Sequence[Segment]], list[Translation]]


def by_sentence(
    decode: Decode, segments: Sequence[Segment], source: str, target: str
) -> list[Translation]:
    """Translate each sentence alone.

    A segment with context stays whole, since its context was chosen for all of it.
    """
    sentences = [
        [segment.text] if segment.context else sentences_in(segment.text, source)
        for segment in segments
    ]
    return by_piece(decode, segments, sentences, target)


def by_piece(
    decode: Decode, segments: Sequence[Segment], pieces: Sequence[Sequence[str]], target: str
) -> list[Translation]:
    """Translate the given pieces of each segment, and join their texts and their flags."""
    parts = [
        replace(segment, text=text)
        for segment, texts in zip(segments, pieces, strict=True)
        for text in texts
    ]
    translations = iter(decode(parts))
    return [_joined(list(islice(translations, len(texts))), target) for texts in pieces]


def _joined(parts: list[Translation], language: str) -> Translation:
    if len(parts) == 1:
        return parts[0]
    text = joined((part.text for part in parts), language)
    return Translation(text).flagged(flag for part in parts for flag in part.flags)
