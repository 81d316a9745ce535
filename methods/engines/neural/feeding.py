"""What an objective has at hand to make its batches."""

from dataclasses import dataclass, field

import numpy as np

from damt_bench.datasets.corpus import Text
from damt_bench.methods.engines.context import StepError, step_context
from damt_bench.methods.engines.neural.backbone import Backbone
from damt_bench.methods.engines.neural.batches import Sampler
from damt_bench.methods.engines.neural.sentences import Sentences
from damt_bench.methods.engines.neural.settings import TrainingSettings
from damt_bench.methods.engines.neural.tokeniser import Tokeniser


@dataclass(frozen=True)
class Feeding:
    backbone: Backbone
    settings: TrainingSettings
    seed: tuple[int, ...]
    corpora: dict[tuple[str, int], Sentences] = field(default_factory=dict)
    """Encoded texts, shared by the objectives of one training."""

    def encoded(self, text: Text, tokeniser: Tokeniser) -> Sentences:
        key = (text.digest, id(tokeniser))
        if key not in self.corpora:
            self.corpora[key] = tokeniser.encode_corpus(text, step_context().folder)
        return self.corpora[key]

    def sampler(self, targets: Sentences, sources: Sentences | None = None) -> Sampler | None:
        """Batches of the rows that are neither empty nor too long. None if there are no rows."""
        if not len(targets):
            return None
        limit = min(self.settings.max_sentence_tokens, self.backbone.max_tokens)
        usable = (targets.lengths > 0) & (targets.lengths <= limit)
        if sources is not None:
            usable &= (sources.lengths > 0) & (sources.lengths <= limit)
        if sources is not None and not sources.lengths.any():
            raise StepError(
                f"All {len(sources)} source sentences are empty. If they are back-translations, "
                "the base model has learnt too little: raise base.updates."
            )
        if not usable.any():
            raise StepError(
                f"All {len(targets)} training sentences are empty or longer than {limit} subwords. "
                "Split them into sentences, or raise max_sentence_tokens."
            )
        if usable.mean() < 0.9:
            step_context().warn(
                f"Training left out {(~usable).sum()} of {len(usable)} sentences as empty or "
                f"longer than max_sentence_tokens ({limit})."
            )
        tokens, pool = self.settings.batch_tokens, self.backbone.length_pool
        return Sampler(np.flatnonzero(usable), targets.lengths + 1, tokens, pool, self.seed)

    def random(self, number: int) -> np.random.Generator:
        """The random numbers of one batch."""
        return np.random.default_rng((*self.seed, 2, number))
