"""Translating text with a backbone: batching, limits and search."""

from collections.abc import Callable, Sequence

import numpy as np
import torch

from damt_bench.methods.engines.context import step_context
from damt_bench.methods.engines.neural.backbone import Backbone
from damt_bench.methods.engines.neural.batches import Route
from damt_bench.methods.engines.neural.hardware import autocast, lanes_for
from damt_bench.methods.engines.neural.scorer import Scorer
from damt_bench.methods.engines.neural.search import beam_search, greedy_search
from damt_bench.methods.engines.neural.sentences import Integers
from damt_bench.methods.engines.neural.settings import DecodingSettings


def _batches_by_length(rows: Integers, lengths: Integers, tokens: int) -> list[Integers]:
    """Longest first, so that the batches that finish last are quick."""
    order = rows[np.argsort(-lengths[rows], kind="stable")]
    sizes = lengths[order] + 1
    parts = -(-int(sizes.sum()) // tokens)
    numbers = (np.cumsum(sizes) - sizes) * parts // max(1, sizes.sum())
    return [batch for batch in np.split(order, np.flatnonzero(np.diff(numbers)) + 1) if len(batch)]


def generate(
    backbone: Backbone,
    route: Route,
    lines: Sequence[str],
    decoding: DecodingSettings,
    *,
    make_scorer: Callable[[], Scorer] | None = None,
    seed: int = 0,
    progress: Callable[[int, int], None] | None = None,
) -> list[str]:
    """N lines in give N lines out, blank for blank.

    `make_scorer` puts another scorer over the same tokenisers in place of the backbone's own.
    """
    reader, writer = backbone.tokenisers(route)
    sources = reader.encode(lines)
    if too_long := int((sources.lengths > backbone.max_tokens).sum()):
        step_context().warn(
            f"{too_long} of {len(lines)} input lines were cut to {backbone.max_tokens} subwords."
        )
        sources = sources.truncated(backbone.max_tokens)
    lengths = sources.lengths
    limits = (lengths * decoding.length_ratio + decoding.length_slack).astype(np.int64)
    limits = limits.clip(max=backbone.max_tokens)
    beam = 1 if decoding.temperature else decoding.beam

    def search(rows: Integers) -> list[str]:
        scorer = make_scorer() if make_scorer else backbone.scorer(route)
        batch = sources.take(rows)
        with torch.inference_mode(), autocast(backbone.device, decoding.precision):
            if beam > 1:
                found = beam_search(scorer, batch, limits[rows], beam, decoding.length_penalty)
            else:
                draw_seed = int(np.random.default_rng((seed, int(rows[0]))).integers(2**62))
                found = greedy_search(scorer, batch, limits[rows], decoding.temperature, draw_seed)
        return writer.decode(found)

    filled = np.flatnonzero([bool(line.strip()) for line in lines])
    batches = _batches_by_length(filled, lengths, max(1, decoding.batch_tokens // beam))
    outputs, done, was_training = [""] * len(lines), 0, backbone.training
    backbone.eval()
    with lanes_for(backbone.device, backbone.shares_threads) as lanes:
        for rows, translations in zip(batches, lanes.map(search, batches), strict=True):
            for row, translation in zip(rows, translations, strict=True):
                outputs[row] = translation.strip()
            done += len(rows)
            if progress:
                progress(done, len(filled))
    backbone.train(was_training)
    return outputs
