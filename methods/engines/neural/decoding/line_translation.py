"""Translating text by a search over subwords: fitting it to the model, limits and flags.

It does not import torch, so that a converted model starts quickly.
"""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from damt_bench.base.segments import Flag, Segment, Translation
from damt_bench.datasets.text.by_sentence import by_piece, by_sentence
from damt_bench.datasets.text.sentence_splitting import cut_to_fit, final_stop, is_blank
from damt_bench.methods.engines.neural.batches import Route
from damt_bench.methods.engines.neural.decoding.lengths import least_lengths, output_limits
from damt_bench.methods.engines.neural.neural_settings import DecodingSettings
from damt_bench.methods.engines.neural.sentences import Integers, Sentences
from damt_bench.methods.engines.neural.source_context import with_context
from damt_bench.methods.engines.neural.tokeniser import Tokeniser

Search = Callable[[Sentences, Integers, Integers], Sentences]
"""From sources, and the most and the least tokens of each one's output, to the outputs."""
RowSearch = Callable[[Sentences, Integers, Integers, Integers], tuple[Sentences, NDArray[np.bool_]]]
"""From sources, the rows to search and the two limits, to those rows' outputs, and for every
source whether its output was held to the least length."""


class Generated(NamedTuple):
    translations: list[Translation]
    tokens: int
    """How many were written."""

    @property
    def lines(self) -> list[str]:
        return [translation.text for translation in self.translations]

    def finished(self) -> list[str]:
        """Return the lines, with a blank for each that was cut, which would teach inventing."""
        return ["" if Flag.CUT in output.flags else output.text for output in self.translations]


@dataclass
class LineTranslation:
    """Splits lines, has the pieces searched, and joins their outputs."""

    reader: Tokeniser
    writer: Tokeniser
    max_tokens: int
    route: Route
    decoding: DecodingSettings
    search: RowSearch
    abandon_loops: bool = False

    def translate(self, lines: Sequence[str | Segment]) -> Generated:
        segments = [Segment(line) if isinstance(line, str) else line for line in lines]
        self._tokens_written = 0
        if self.decoding.split_sentences:
            outputs = by_sentence(self._decode, segments, self.route.source, self.route.target)
        else:
            outputs = self._decode(segments)
        return Generated(outputs, self._tokens_written)

    def _decode(self, segments: Sequence[Segment]) -> list[Translation]:
        """Translate segments of any length. One that is too long for the model is cut up."""
        # The translation needs room too, and may be the longer of the two.
        longest = self.max_tokens // (2 if self.decoding.split_sentences else 1)

        def fits(text: str) -> bool:
            return bool(self.reader.encode([text]).lengths[0] <= longest)

        texts = [segment.text for segment in segments]
        pieces = [
            list(cut_to_fit(text, fits)) or [""] if length > longest else [text]
            for text, length in zip(texts, self.reader.encode(texts).lengths, strict=True)
        ]
        return by_piece(self._decode_pieces, segments, pieces, self.route.target)

    def _decode_pieces(self, pieces: Sequence[Segment]) -> list[Translation]:
        reader, most = self.reader, self.max_tokens
        stops = [self._unknown_stop(piece.text) for piece in pieces]
        texts = [
            "" if is_blank(piece.text) else piece.text.removesuffix(stop)
            for piece, stop in zip(pieces, stops, strict=True)
        ]
        sources = reader.encode(texts).truncated(most)
        limits = output_limits(sources.lengths, self.decoding).clip(max=most)
        least = np.minimum(least_lengths(sources.lengths, self.decoding), limits)
        contexts = reader.encode([" ".join(piece.context) for piece in pieces])
        shown = with_context(sources, contexts, reader)
        filled = np.flatnonzero([bool(text) for text in texts])
        outputs, held = self.search(shown.truncated(most), filled, limits, least)
        given = [texts[row] for row in filled]
        outputs = self.writer.respelled(outputs, given, self.route.target)

        unreadable = reader.unreadable("".join(texts))
        translations = [Translation("")] * len(pieces)
        for row, tokens, text in zip(filled, outputs, self.writer.decode(outputs), strict=True):
            if (text := text.strip()) and not final_stop(text):
                text += stops[row]
            happened = {
                Flag.CUT: len(tokens) >= limits[row] or (self.abandon_loops and not tokens),
                Flag.HELD_TO_MINIMUM: held[row],
                Flag.UNKNOWN_TOKEN: self.writer.unknown in tokens
                or "\ufffd" in set(text) - set(texts[row]),
                Flag.UNREADABLE: not unreadable.isdisjoint(texts[row]),
                Flag.CONTEXT_CUT: shown.offsets[row + 1] - shown.offsets[row] > most,
                Flag.EMPTY: not text,
            }
            translations[row] = Translation(text, frozenset(filter(happened.get, happened)))
        self._tokens_written += len(outputs.tokens)
        return translations

    def _unknown_stop(self, text: str) -> str:
        """Return a final stop that the model has never seen. It is put after the translation."""
        stop = final_stop(text) if self.decoding.split_sentences else ""
        return stop if stop and not self.reader.knows(stop) else ""


def ended_at_least(found: Sentences, least: Integers) -> NDArray[np.bool_]:
    """Another engine does not say where it would have ended, so this is the only sign of it."""
    return np.asarray((found.lengths == least) & (least > 1))


def search_in_batches(
    search_each: Callable[[list[Integers]], Iterable[Sentences]],
    sources: Sentences,
    rows: Integers,
    tokens: int,
    progress: Callable[[int, int], None] | None = None,
) -> Sentences:
    """Return the outputs of these rows in order, searched in batches of about so many tokens."""
    batches, outputs = _batches_by_length(rows, sources.lengths, tokens), dict[int, list[int]]()
    for batch, found in zip(batches, search_each(batches), strict=True):
        outputs.update(zip(batch.tolist(), found, strict=True))
        if progress:
            progress(len(outputs), len(rows))
    return Sentences.of([outputs[row] for row in rows.tolist()])


def _batches_by_length(rows: Integers, lengths: Integers, tokens: int) -> list[Integers]:
    """Return the longest batches first, so that those which finish last are quick."""
    order = rows[np.argsort(-lengths[rows], kind="stable")]
    sizes = lengths[order] + 1
    parts = -(-int(sizes.sum()) // max(1, tokens))
    numbers = (np.cumsum(sizes) - sizes) * parts // max(1, sizes.sum())
    return [batch for batch in np.split(order, np.flatnonzero(np.diff(numbers)) + 1) if len(batch)]
