"""Translating text with a backbone: fitting it to the model, batching, limits and search."""

import logging
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray

from damt_bench.base.context import StepError
from damt_bench.base.models.hardware import autocast, threads_for, unless_out_of_memory
from damt_bench.base.segments import Flag, Segment, Translation
from damt_bench.datasets.text.by_sentence import by_piece, by_sentence
from damt_bench.datasets.text.sentence_splitting import cut_to_fit, final_stop, is_blank
from damt_bench.methods.engines.neural.batches import Route
from damt_bench.methods.engines.neural.decoding.lengths import least_lengths, output_limits
from damt_bench.methods.engines.neural.decoding.search import beam_search, greedy_search
from damt_bench.methods.engines.neural.neural_settings import DecodingSettings
from damt_bench.methods.engines.neural.scorer import Scorer
from damt_bench.methods.engines.neural.sentences import Integers, Sentences
from damt_bench.methods.engines.neural.source_context import with_context

if TYPE_CHECKING:
    from damt_bench.methods.engines.neural.backbone import Backbone

Search = Callable[[Sentences, Integers, Integers], Sentences]
"""From sources, and the most and the least tokens of each one's output, to the outputs."""
_log = logging.getLogger("damt_bench")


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


def search_lines(
    backbone: "Backbone",
    route: Route,
    lines: Sequence[str | Segment],
    decoding: DecodingSettings,
    *,
    make_scorer: Callable[[], Scorer] | None = None,
    seed: int = 0,
    progress: Callable[[int, int], None] | None = None,
    abandon_loops: bool = False,
) -> Generated:
    """Split the lines, translate the pieces, and join them.

    `make_scorer` puts another scorer over the same tokenisers in place of the backbone's own.
    """
    segments = [Segment(line) if isinstance(line, str) else line for line in lines]
    generator = _Generator(backbone, route, decoding, make_scorer, seed, progress, abandon_loops)
    if decoding.split_sentences:
        translations = by_sentence(generator.decode, segments, route.source, route.target)
    else:
        translations = generator.decode(segments)
    return Generated(translations, generator.tokens_written)


@dataclass
class _Generator:
    backbone: "Backbone"
    route: Route
    decoding: DecodingSettings
    make_scorer: Callable[[], Scorer] | None
    seed: int
    progress: Callable[[int, int], None] | None
    abandon_loops: bool
    tokens_written: int = 0

    def __post_init__(self) -> None:
        self._reader, self._writer = self.backbone.tokenisers(self.route)

    def decode(self, segments: Sequence[Segment]) -> list[Translation]:
        """Translate segments of any length. One that is too long for the model is cut up."""
        # The translation needs room too, and may be the longer of the two.
        longest = self.backbone.max_tokens // (2 if self.decoding.split_sentences else 1)

        def fits(text: str) -> bool:
            return bool(self._reader.encode([text]).lengths[0] <= longest)

        texts = [segment.text for segment in segments]
        pieces = [
            list(cut_to_fit(text, fits)) or [""] if length > longest else [text]
            for text, length in zip(texts, self._reader.encode(texts).lengths, strict=True)
        ]
        return by_piece(self._decode_pieces, segments, pieces, self.route.target)

    def _decode_pieces(self, pieces: Sequence[Segment]) -> list[Translation]:
        reader, most = self._reader, self.backbone.max_tokens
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
        outputs, held = self._search(shown.truncated(most), filled, limits, least)
        given = [texts[row] for row in filled]
        outputs = self._writer.respelled(outputs, given, self.route.target)

        unreadable = reader.unreadable("".join(texts))
        translations = [Translation("")] * len(pieces)
        for row, tokens, text in zip(filled, outputs, self._writer.decode(outputs), strict=True):
            if (text := text.strip()) and not final_stop(text):
                text += stops[row]
            happened = {
                Flag.CUT: len(tokens) >= limits[row] or (self.abandon_loops and not tokens),
                Flag.HELD_TO_MINIMUM: held[row],
                Flag.UNKNOWN_TOKEN: self._writer.unknown in tokens
                or "\ufffd" in set(text) - set(texts[row]),
                Flag.UNREADABLE: not unreadable.isdisjoint(texts[row]),
                Flag.CONTEXT_CUT: shown.offsets[row + 1] - shown.offsets[row] > most,
                Flag.EMPTY: not text,
            }
            translations[row] = Translation(text, frozenset(filter(happened.get, happened)))
        self.tokens_written += len(outputs.tokens)
        return translations

    def _unknown_stop(self, text: str) -> str:
        """Return a final stop that the model has never seen. It is put after the translation."""
        stop = final_stop(text) if self.decoding.split_sentences else ""
        return stop if stop and not self._reader.knows(stop) else ""

    def _search(
        self, sources: Sentences, rows: Integers, limits: Integers, least: Integers
    ) -> tuple[Sentences, NDArray[np.bool_]]:
        """Return the outputs of these rows, and for every source whether it was held."""
        backbone, decoding = self.backbone, self.decoding
        beam = 1 if decoding.temperature else decoding.beam
        held = np.zeros(len(sources), np.bool_)
        faster = None
        if not (self.make_scorer or backbone.is_modified):
            faster = backbone.faster_search(self.route, decoding, self.abandon_loops)
        most_tokens = [int(sources.lengths.sum()) + len(sources)]

        def search(batch: Integers) -> Sentences:
            """Search in halves if memory runs out, and from then on any batch as large."""
            tokens = int(sources.lengths[batch].sum()) + len(batch)
            if tokens <= min(most_tokens) or len(batch) == 1:
                if (found := unless_out_of_memory(lambda: search_at_once(batch))) is not None:
                    return found
                if len(batch) == 1:
                    raise StepError(
                        "Memory ran out on a single sentence. Lower decoding.beam and "
                        "validation.beam, run fewer steps at once with --jobs 1, or take a "
                        "smaller model."
                    )
                most_tokens.append(tokens * 3 // 4)
                _log.info("Memory ran out on %d source subwords, so the batch is halved.", tokens)
            return Sentences.of([row for half in np.array_split(batch, 2) for row in search(half)])

        def search_at_once(batch: Integers) -> Sentences:
            given, longest, shortest = sources.take(batch), limits[batch], least[batch]
            if faster:
                found = faster(given, longest, shortest)
                # Another engine does not say where it would have ended, so this is the only sign.
                held[batch] = (found.lengths == shortest) & (shortest > 1)
                return found
            was_held = np.zeros(len(batch), np.bool_)
            with torch.inference_mode(), autocast(backbone.device, decoding.precision):
                scorer = self.make_scorer() if self.make_scorer else backbone.scorer(self.route)
                if beam > 1:
                    rule = (decoding.length_penalty, shortest, decoding.stop)
                    found = beam_search(scorer, given, longest, beam, *rule, was_held)
                else:
                    seed = int(np.random.default_rng((self.seed, int(batch[0]))).integers(2**62))
                    draws = (decoding.temperature, seed, self.abandon_loops)
                    found = greedy_search(scorer, given, longest, *draws, shortest, was_held)
            held[batch] = was_held
            return found

        batches = _batches_by_length(rows, sources.lengths, max(1, decoding.batch_tokens // beam))
        outputs: dict[int, list[int]] = {}
        was_training = backbone.training
        backbone.eval()
        with threads_for(backbone.device, backbone.shares_threads) as threads:
            for batch, found in zip(batches, threads.map(search, batches), strict=True):
                outputs.update(zip(batch.tolist(), found, strict=True))
                if self.progress:
                    self.progress(len(outputs), len(rows))
        backbone.train(was_training)
        return Sentences.of([outputs[row] for row in rows.tolist()]), held


def _batches_by_length(rows: Integers, lengths: Integers, tokens: int) -> list[Integers]:
    """Return the longest batches first, so that those which finish last are quick."""
    order = rows[np.argsort(-lengths[rows], kind="stable")]
    sizes = lengths[order] + 1
    parts = -(-int(sizes.sum()) // tokens)
    numbers = (np.cumsum(sizes) - sizes) * parts // max(1, sizes.sum())
    return [batch for batch in np.split(order, np.flatnonzero(np.diff(numbers)) + 1) if len(batch)]
