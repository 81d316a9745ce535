"""What a neural method trains on. The trainer takes the objectives in turn, one update each."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import KW_ONLY, dataclass, field
from typing import Self

import numpy as np
from torch import Tensor

from damt_bench.base.context import StepError
from damt_bench.base.corpus import Parallel, Text
from damt_bench.base.deferred import Deferred, ready
from damt_bench.methods.engines.neural.backbone import Backbone
from damt_bench.methods.engines.neural.batches import Activity, Batch, Domain, Route
from damt_bench.methods.engines.neural.neural_settings import AdaptationSettings, NoiseSettings
from damt_bench.methods.engines.neural.sentences import Sentences
from damt_bench.methods.engines.neural.source_context import with_context
from damt_bench.methods.engines.neural.training.feeding import Feeding
from damt_bench.methods.engines.neural.training.loss import cross_entropy
from damt_bench.methods.engines.neural.training.noise import add_noise

Feed = Callable[[int], list[Batch]]
"""Gives the batch of that number, and may give some that follow it."""


@dataclass(frozen=True)
class Anneal:
    """A weight that moves in a line from `first` to `last` over a share of the updates."""

    first: float
    last: float
    over: float = 1.0

    def at(self, share: float) -> float:
        return float(np.interp(share, [0, self.over], [self.first, self.last]))


@dataclass(frozen=True)
class Objective(ABC):
    """A source of batches, and a loss on them. Fields may be steps: they arrive as values."""

    _: KW_ONLY
    weight: float | Anneal = 1.0
    turns: int = 1
    """Updates in each cycle through the objectives."""
    domain: Domain = "in"

    @abstractmethod
    def feed(self, feeding: Feeding) -> Feed | None:
        """Return None for no data. A batch may depend only on its number and the weights."""

    def loss(self, backbone: Backbone, batch: Batch, smoothing: float) -> Tensor:
        """Return the loss, summed over the batch's tokens."""
        prediction = backbone.predict_for_loss(batch)
        return cross_entropy(prediction.logits, prediction.labels, smoothing)

    def configured(self, settings: AdaptationSettings) -> Self:
        """Return a copy with those of the run's settings which only this objective reads."""
        return self

    def needs(self) -> set[str]:
        """Return what a backbone must support, beyond translating in the task's direction."""
        return set()


@dataclass(frozen=True)
class Translate(Objective):
    """The objective of translating these pairs."""

    pairs: Parallel | Deferred[Parallel]
    _: KW_ONLY
    reverse: bool = False
    tag: int | None = None
    """The number of a reserved token to put before each source."""
    noise: NoiseSettings | None = None
    context: Text | Deferred[Text] | None = None
    """A line for each pair, which the model is shown as it is shown a `Segment`'s context."""

    def needs(self) -> set[str]:
        needed = {"reverse": self.reverse, "tags": self.tag is not None or self.context is not None}
        return {need for need, is_needed in needed.items() if is_needed}

    def feed(self, feeding: Feeding) -> Feed | None:
        pairs = ready(self.pairs).reversed() if self.reverse else ready(self.pairs)
        route = Route(pairs.source.language, pairs.target.language, self.domain)
        reader, writer = feeding.backbone.tokenisers(route)
        sources, targets = (
            feeding.encoded(pairs.source, reader),
            feeding.encoded(pairs.target, writer),
        )
        sampler = feeding.sampler(targets, sources, added=int(self.tag is not None))
        if sampler is None:
            return None
        contexts = None if self.context is None else feeding.encoded(ready(self.context), reader)
        if contexts is not None and len(contexts) != len(pairs):
            raise StepError(f"{len(pairs):,} pairs were given {len(contexts):,} lines of context.")

        def batches(number: int) -> list[Batch]:
            rows = sampler.rows(number)
            source = sources.take(rows)
            if self.noise:
                source = add_noise(source, reader, self.noise, feeding.random(number))
            if self.tag is not None:
                source = source.framed(before=[reader.tags[self.tag]])
            if contexts is not None:
                source = with_context(source, contexts.take(rows), reader)
                if cut := int((source.lengths > feeding.backbone.max_tokens).sum()):
                    feeding.counts["training examples whose context was cut to fit"] += cut
                    source = source.truncated(feeding.backbone.max_tokens)
            return [Batch(route, source, targets.take(rows))]

        return batches


@dataclass(frozen=True)
class _Monolingual(Objective):
    text: Text | Deferred[Text]

    def _feed(
        self,
        feeding: Feeding,
        task: Activity,
        corrupt: Callable[[Batch, np.random.Generator], Batch],
    ) -> Feed | None:
        text = ready(self.text)
        route = Route(text.language, text.language, self.domain, task)
        sentences = feeding.encoded(text, feeding.backbone.tokenisers(route)[1])
        sampler = feeding.sampler(sentences)
        if sampler is None:
            return None

        def batches(number: int) -> list[Batch]:
            clean = sentences.take(sampler.rows(number))
            return [corrupt(Batch(route, clean, clean), feeding.random(number))]

        return batches


@dataclass(frozen=True)
class Denoise(_Monolingual):
    """The objective of restoring this text from a copy with words shuffled, dropped and blanked."""

    noise: NoiseSettings = field(default_factory=NoiseSettings, kw_only=True)

    def needs(self) -> set[str]:
        return {"denoise"}

    def feed(self, feeding: Feeding) -> Feed | None:
        def corrupt(batch: Batch, random: np.random.Generator) -> Batch:
            tokeniser = feeding.backbone.tokenisers(batch.route)[0]
            noisy = add_noise(batch.source, tokeniser, self.noise, random)
            return Batch(batch.route, noisy, batch.target)

        return self._feed(feeding, "denoise", corrupt)


@dataclass(frozen=True)
class MaskedLanguageModel(_Monolingual):
    """The encoder predicts 15% of the tokens: 80% of them masked, 10% replaced, 10% left."""

    def needs(self) -> set[str]:
        return {"language-model"}

    def feed(self, feeding: Feeding) -> Feed | None:
        def corrupt(batch: Batch, random: np.random.Generator) -> Batch:
            tokens, offsets = batch.source.tokens, batch.source.offsets
            mask = feeding.backbone.tokenisers(batch.route)[0].mask
            draws = random.random(len(tokens)) / 0.15
            shown = np.select(
                [draws < 0.8, draws < 0.9], [mask, random.permutation(tokens)], tokens
            )
            asked = np.where(draws < 1, tokens, -1)
            return Batch(batch.route, Sentences(shown, offsets), Sentences(asked, offsets))

        return self._feed(feeding, "masked", corrupt)


@dataclass(frozen=True)
class CausalLanguageModel(_Monolingual):
    """The decoder predicts each next token, with no source."""

    def needs(self) -> set[str]:
        return {"language-model"}

    def feed(self, feeding: Feeding) -> Feed | None:
        return self._feed(feeding, "causal", lambda batch, random: batch)
