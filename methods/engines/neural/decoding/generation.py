"""Translating text with a backbone, in batches that fit the memory."""

import logging
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING

import numpy as np
import torch
from numpy.typing import NDArray

from damt_bench.base.context import StepError, step_context
from damt_bench.base.models.hardware import autocast, threads_for, unless_out_of_memory
from damt_bench.base.segments import Segment
from damt_bench.methods.engines.neural.batches import Route
from damt_bench.methods.engines.neural.decoding.line_translation import (
    Generated,
    LineTranslation,
    ended_at_least,
    search_in_batches,
)
from damt_bench.methods.engines.neural.decoding.search import beam_search, greedy_search
from damt_bench.methods.engines.neural.neural_settings import DecodingSettings
from damt_bench.methods.engines.neural.scorer import Scorer
from damt_bench.methods.engines.neural.sentences import Integers, Sentences

if TYPE_CHECKING:
    from damt_bench.methods.engines.neural.backbone import Backbone

_NOT_IN_INT8 = (
    "It was searched in fp32 and not in int8, which is for a plain Hugging Face translation model "
    "on a CPU."
)
_log = logging.getLogger("damt_bench")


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
    search = _BatchSearch(backbone, route, decoding, make_scorer, seed, progress, abandon_loops)
    model = (*backbone.tokenisers(route), backbone.max_tokens)
    return LineTranslation(*model, route, decoding, search, abandon_loops).translate(lines)


@dataclass
class _BatchSearch:
    backbone: "Backbone"
    route: Route
    decoding: DecodingSettings
    make_scorer: Callable[[], Scorer] | None
    seed: int
    progress: Callable[[int, int], None] | None
    abandon_loops: bool

    def __call__(
        self, sources: Sentences, rows: Integers, limits: Integers, least: Integers
    ) -> tuple[Sentences, NDArray[np.bool_]]:
        """Return the outputs of these rows, and for every source whether it was held."""
        backbone, decoding = self.backbone, self.decoding
        beam = 1 if decoding.temperature else decoding.beam
        held = np.zeros(len(sources), np.bool_)
        faster = None
        if not (self.make_scorer or backbone.is_modified):
            faster = backbone.faster_search(self.route, decoding, self.abandon_loops)
        if decoding.precision == "int8" and not faster:
            step_context().warn(_NOT_IN_INT8)
        most_tokens = [int(sources.lengths.sum()) + len(sources)]

        def search(whole: Integers) -> Sentences:
            """Search in halves if memory runs out, and from then on any batch as large."""
            waiting, outputs = [whole], list[list[int]]()
            while waiting:
                batch = waiting.pop()
                tokens = int(sources.lengths[batch].sum()) + len(batch)
                if tokens <= min(most_tokens) or len(batch) == 1:
                    found = unless_out_of_memory(partial(search_at_once, batch))
                    if found is not None:
                        outputs += found
                        continue
                    if len(batch) == 1:
                        raise StepError(
                            "Memory ran out on a single sentence. Lower decoding.beam and "
                            "validation.beam, run fewer steps at once with --jobs 1, or take a "
                            "smaller model."
                        )
                    most_tokens.append(tokens * 3 // 4)
                    _log.info("Memory ran out on %d subwords, so the batch is halved.", tokens)
                waiting += np.array_split(batch, 2)[::-1]
            return Sentences.of(outputs)

        def search_at_once(batch: Integers) -> Sentences:
            given, longest, shortest = sources.take(batch), limits[batch], least[batch]
            if faster:
                found = faster(given, longest, shortest)
                held[batch] = ended_at_least(found, shortest)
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

        was_training = backbone.training
        backbone.eval()
        with threads_for(backbone.device, backbone.shares_threads) as threads:
            search_each, tokens = partial(threads.map, search), decoding.batch_tokens // beam
            outputs = search_in_batches(search_each, sources, rows, tokens, self.progress)
        backbone.train(was_training)
        return outputs, held
