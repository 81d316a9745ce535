"""Translating text with a backbone: batching, limits and search."""

import logging
from collections.abc import Callable, Sequence
from itertools import islice
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
import torch

from damt_bench.base.context import StepError, step_context
from damt_bench.base.models.hardware import autocast, threads_for, unless_out_of_memory
from damt_bench.datasets.text.sentence_splitting import (
    cut_to_fit,
    final_stop,
    is_blank,
    joined,
    sentences_in,
)
from damt_bench.methods.engines.neural.batches import Route
from damt_bench.methods.engines.neural.decoding.lengths import least_lengths, output_limits
from damt_bench.methods.engines.neural.decoding.lost_text import with_numbers_restored
from damt_bench.methods.engines.neural.decoding.search import beam_search, greedy_search
from damt_bench.methods.engines.neural.neural_settings import DecodingSettings
from damt_bench.methods.engines.neural.scorer import Scorer
from damt_bench.methods.engines.neural.sentences import Integers, Sentences

if TYPE_CHECKING:
    from damt_bench.methods.engines.neural.backbone import Backbone

CUT_OUTPUTS = "outputs cut at the length limit"
"""The name of the note that counts them."""
Search = Callable[[Sentences, Integers, Integers], Sentences]
"""From sources, and the most and the least tokens of each one's output, to the outputs."""
_log = logging.getLogger("damt_bench")


class Generated(NamedTuple):
    lines: list[str]
    unfinished: list[bool]
    """Whether the line, or a part of it, reached the length limit or was abandoned."""
    tokens: int
    """How many were written."""

    def counted(self) -> list[str]:
        """The lines. The step's notes count those that were cut, and its cost the tokens."""
        context = step_context()
        context.notes[CUT_OUTPUTS] = context.notes.get(CUT_OUTPUTS, 0) + sum(self.unfinished)
        context.tokens += self.tokens
        return self.lines

    def finished(self) -> list[str]:
        """Blank where a line loops or reached its limit: as a source, it would teach inventing."""
        return ["" if cut else line for line, cut in zip(self.lines, self.unfinished, strict=True)]


class _Piece(NamedTuple):
    """What the model is given at once."""

    text: str
    withheld: str
    """A final stop that the model has never seen. It is put after the translation."""


def _batches_by_length(rows: Integers, lengths: Integers, tokens: int) -> list[Integers]:
    """Longest first, so that the batches that finish last are quick."""
    order = rows[np.argsort(-lengths[rows], kind="stable")]
    sizes = lengths[order] + 1
    parts = -(-int(sizes.sum()) // tokens)
    numbers = (np.cumsum(sizes) - sizes) * parts // max(1, sizes.sum())
    return [batch for batch in np.split(order, np.flatnonzero(np.diff(numbers)) + 1) if len(batch)]


def _pieces_of(
    lines: Sequence[str], backbone: "Backbone", route: Route, split: bool
) -> list[list[_Piece]]:
    reader = backbone.tokenisers(route)[0]
    # The translation needs room too, and may be the longer of the two.
    longest = backbone.max_tokens // 2 if split else backbone.max_tokens

    def fits(text: str) -> bool:
        return bool(reader.encode([text]).lengths[0] <= longest)

    def piece(text: str) -> _Piece:
        stop = final_stop(text) if split else ""
        unknown = stop and not reader.knows(stop)
        return _Piece(text.removesuffix(stop), stop) if unknown else _Piece(text, "")

    def pieces(line: str, length: int) -> list[_Piece]:
        texts = sentences_in(line, route.source) if split else [line]
        if length > longest:
            texts = [part for text in texts for part in cut_to_fit(text, fits)]
        return [piece(text) for text in texts if not is_blank(text)]

    return list(map(pieces, lines, reader.encode(lines).lengths.tolist()))


def search_lines(
    backbone: "Backbone",
    route: Route,
    lines: Sequence[str],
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
    reader, writer = backbone.tokenisers(route)
    by_line = _pieces_of(lines, backbone, route, decoding.split_sentences)
    # A blank line keeps a row, as the rows' numbers seed sampling.
    by_line = [pieces or [_Piece("", "")] for pieces in by_line]
    pieces = [piece for of_line in by_line for piece in of_line]
    sources = reader.encode([piece.text for piece in pieces]).truncated(backbone.max_tokens)
    limits = output_limits(sources.lengths, decoding).clip(max=backbone.max_tokens)
    least = np.minimum(least_lengths(sources.lengths, decoding), limits)
    beam = 1 if decoding.temperature else decoding.beam
    faster = None if make_scorer else backbone.faster_search(route, decoding, abandon_loops)

    most_tokens = [int(sources.lengths.sum()) + len(sources)]

    def search(rows: Integers) -> Sentences:
        """In halves if memory runs out, and so from then on for any batch as large."""
        tokens = int(sources.lengths[rows].sum()) + len(rows)
        if tokens <= min(most_tokens) or len(rows) == 1:
            if (found := unless_out_of_memory(lambda: search_at_once(rows))) is not None:
                return found
            if len(rows) == 1:
                raise StepError(
                    "Memory ran out on a single sentence. Lower decoding.beam, run fewer steps at "
                    "once with --jobs 1, or take a smaller model."
                )
            most_tokens.append(tokens * 3 // 4)
            _log.info("Memory ran out on %d source subwords, so the batch is halved.", tokens)
        return Sentences.of([row for half in np.array_split(rows, 2) for row in search(half)])

    def search_at_once(rows: Integers) -> Sentences:
        batch = sources.take(rows)
        if faster:
            return faster(batch, limits[rows], least[rows])
        with torch.inference_mode(), autocast(backbone.device, decoding.precision):
            scorer = make_scorer() if make_scorer else backbone.scorer(route)
            if beam > 1:
                penalty, stop = decoding.length_penalty, decoding.stop
                return beam_search(scorer, batch, limits[rows], beam, penalty, least[rows], stop)
            draw_seed = int(np.random.default_rng((seed, int(rows[0]))).integers(2**62))
            return greedy_search(
                scorer,
                batch,
                limits[rows],
                decoding.temperature,
                draw_seed,
                abandon_loops,
                least[rows],
            )

    filled = np.flatnonzero([bool(piece.text) for piece in pieces])
    batches = _batches_by_length(filled, sources.lengths, max(1, decoding.batch_tokens // beam))
    outputs, unfinished = [""] * len(pieces), np.zeros(len(pieces), np.bool_)
    done, tokens, was_training = 0, 0, backbone.training
    backbone.eval()
    with threads_for(backbone.device, backbone.shares_threads) as threads:
        for rows, found in zip(batches, threads.map(search, batches), strict=True):
            unfinished[rows] = (found.lengths >= limits[rows]) | abandon_loops & (
                found.lengths == 0
            )
            for row, translation in zip(rows, writer.decode(found), strict=True):
                if decoding.split_sentences:  # A system stored without it was scored without this.
                    translation = with_numbers_restored(translation, pieces[row].text, reader)
                outputs[row] = _with_stop(translation.strip(), pieces[row].withheld)
            done, tokens = done + len(rows), tokens + len(found.tokens)
            if progress:
                progress(done, len(filled))
    backbone.train(was_training)
    texts, flags = iter(outputs), iter(unfinished.tolist())
    return Generated(
        [joined(islice(texts, len(of_line)), route.target) for of_line in by_line],
        [sum(islice(flags, len(of_line))) > 0 for of_line in by_line],
        tokens,
    )


def _with_stop(translation: str, stop: str) -> str:
    return translation + stop if translation and not final_stop(translation) else translation
