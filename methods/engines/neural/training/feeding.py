"""What an objective has at hand to make its batches."""

from collections import Counter
from dataclasses import dataclass, field

import numpy as np

from damt_bench.base.context import StepError, step_context
from damt_bench.base.corpus import Parallel, Text
from damt_bench.methods.engines.neural.backbone import Backbone
from damt_bench.methods.engines.neural.batches import Sampler
from damt_bench.methods.engines.neural.neural_settings import TrainingSettings
from damt_bench.methods.engines.neural.sentences import Sentences
from damt_bench.methods.engines.neural.tokeniser import Tokeniser


@dataclass(frozen=True)
class Feeding:
    """The backbone, the settings, and ways to encode and sample text, for an objective's `feed`."""

    backbone: Backbone
    settings: TrainingSettings
    seed: tuple[int, ...]
    corpora: dict[tuple[str, str, int], Sentences] = field(default_factory=dict)
    """Encoded texts, shared by the objectives of one training."""
    dev: Parallel | None = None
    """Real pairs that the training reads anyway, to measure lengths on."""
    counts: Counter[str] = field(default_factory=Counter)
    """For the notes. They are kept in checkpoints, so add to them only while making batches."""
    sampled_tokens: list[int] = field(default_factory=list)
    """The size of one pass, for each sampler that it has made."""

    def encoded(self, text: Text, tokeniser: Tokeniser) -> Sentences:
        key = (text.language, text.digest, id(tokeniser))
        if key not in self.corpora:
            self.corpora[key] = tokeniser.encode_corpus(text, step_context().folder)
        return self.corpora[key]

    @property
    def longest(self) -> int:
        """The most subwords of a sentence that is trained on."""
        most = self.backbone.max_tokens
        return min(most, self.settings.max_sentence_tokens or most)

    def sampler(
        self, targets: Sentences, sources: Sentences | None = None, added: int = 0
    ) -> Sampler | None:
        """Return a sampler of the rows that are neither empty nor too long, or None for no rows.

        `added` is the number of tokens, such as tags, that each source is yet to get.
        """
        if not len(targets):
            return None
        limit = self.longest
        empty, long = targets.lengths == 0, targets.lengths > limit
        if sources is not None:
            empty |= sources.lengths == 0
            long |= sources.lengths > min(limit, self.backbone.max_tokens - added)
        usable, is_set = ~(empty | long), limit < self.backbone.max_tokens
        if sources is not None and not sources.lengths.any():
            raise StepError(
                f"All {len(sources)} source sentences are empty. If they are back-translations, "
                "the base model has learnt too little: raise base.updates."
            )
        if not usable.any():
            raise StepError(
                f"All {len(targets)} training sentences are empty or longer than {limit} subwords. "
                f"Split them into sentences{', or raise max_sentence_tokens' * is_set}."
            )
        bound = "max_sentence_tokens" if is_set else "the backbone's limit"
        reasons = {"empty": empty, f"longer than {bound} ({limit} subwords)": long & ~empty}
        for reason, rows in reasons.items():
            if rows.any():
                step_context().warn(
                    f"Training left out {rows.sum():,} of {len(rows):,} sentences as {reason}."
                )
        self.sampled_tokens.append(int((targets.lengths + 1)[usable].sum()))
        tokens, pool = self.settings.batch_tokens, self.backbone.length_pool
        return Sampler(np.flatnonzero(usable), targets.lengths + 1, tokens, pool, self.seed)

    def random(self, number: int) -> np.random.Generator:
        """Return the random numbers of one batch."""
        return np.random.default_rng((*self.seed, 2, number))
