"""Back-translation during training, with the weights that are being trained."""

from dataclasses import KW_ONLY, dataclass, replace
from typing import Self

import numpy as np

from damt_bench.base.corpus import Text
from damt_bench.base.deferred import Deferred, ready
from damt_bench.datasets.preparation.pair_filter import PairFilter, counts_of
from damt_bench.methods.engines.neural.batches import Batch, Route
from damt_bench.methods.engines.neural.decoding.lengths import (
    for_back_translation,
    with_measured_ratio,
)
from damt_bench.methods.engines.neural.neural_settings import AdaptationSettings, NoiseSettings
from damt_bench.methods.engines.neural.training.feeding import Feeding
from damt_bench.methods.engines.neural.training.noise import add_noise
from damt_bench.methods.engines.neural.training.objectives import Feed, Objective

BACK_TRANSLATED = "back-translated on the fly"


@dataclass(frozen=True)
class BackTranslate(Objective):
    """Translate this text into language `through` with the current weights, and learn it back.

    A sentence whose translation is empty, unfinished, copied, looping or lopsided is left out.
    """

    text: Text | Deferred[Text]
    through: str
    _: KW_ONLY
    temperature: float = 0.0
    noise: NoiseSettings | None = None
    generate_every: int = 4
    filter_pairs: bool = True
    """The workspace sets this field and the last from the run's `adaptation` settings."""

    def configured(self, settings: AdaptationSettings) -> Self:
        every, strict = settings.generate_every, settings.filter_back_translations
        return replace(self, generate_every=every, filter_pairs=strict)

    def needs(self) -> set[str]:
        return {"reverse"}

    def feed(self, feeding: Feeding) -> Feed | None:
        text, backbone, settings = ready(self.text), feeding.backbone, feeding.settings
        route = Route(self.through, text.language, self.domain)
        away = Route(text.language, self.through, self.domain)
        reader, writer = backbone.tokenisers(route)
        targets = feeding.encoded(text, writer)
        sampler = feeding.sampler(targets)
        if sampler is None:
            return None
        # Two searches, so that two cores have work.
        tokens = int(0.55 * settings.batch_tokens * self.generate_every)
        decoding = for_back_translation(self.temperature, tokens, settings.precision)
        decoding = with_measured_ratio(decoding, backbone, away, feeding.dev)

        def batches(number: int) -> list[Batch]:
            random = feeding.random(number)
            groups = [sampler.rows(number + ahead) for ahead in range(self.generate_every)]
            wanted = targets.take(np.concatenate(groups))
            seed = int(random.integers(2**31))
            # Going through text gives the segmentation that real input has.
            real = writer.decode(wanted)
            lines = backbone.generate(
                away, real, decoding, seed=seed, abandon_loops=True
            ).finished()
            sources = reader.encode(lines)
            made, strict = list(zip(lines, real, strict=True)), self.filter_pairs
            pair_filter = PairFilter.measured(feeding.dev, made, text.language, strict)
            faults = [
                "too long" if length > feeding.longest else pair_filter.fault(*pair)
                for pair, length in zip(made, sources.lengths, strict=True)
            ]
            usable = np.array([fault is None for fault in faults]) & (sources.lengths > 0)
            feeding.counts.update(counts_of(faults, BACK_TRANSLATED))
            if self.noise:
                sources = add_noise(sources, reader, self.noise, random)
            whole = Batch(route, sources, wanted)
            bounds = np.cumsum([len(group) for group in groups])[:-1]
            parts = np.split(np.arange(len(wanted)), bounds)
            return [whole.take(rows[usable[rows]]) for rows in parts]

        return batches
