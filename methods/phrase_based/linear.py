"""Linear interpolation of phrase tables."""

from damt_bench.methods.core.registry import register
from damt_bench.methods.core.step import Step
from damt_bench.methods.engines.phrase.tables.combination import TranslationModel
from damt_bench.methods.engines.phrase.tables.phrase_table import PhraseTable
from damt_bench.methods.phrase_based.phrase_method import (
    ALIGNED_TOGETHER,
    LinearOptions,
    PhraseMethod,
)
from damt_bench.methods.phrase_based.pipeline import Pipeline


@register
class PbLinear2(PhraseMethod):
    """Two domains' phrase counts, weighted so as to fit the dev set's phrase pairs."""

    name = "pb-linear2"
    citation = "Sennrich 2012"
    departures = ALIGNED_TOGETHER
    Options = LinearOptions
    options: LinearOptions

    def tables(self, pipeline: Pipeline) -> dict[str, Step[PhraseTable]]:
        return pipeline.domain_tables()

    def translation_model(self, pipeline: Pipeline) -> Step[TranslationModel]:
        reordering = pipeline.reordering(self.options.fill_up_reordering)
        return pipeline.combine(self.tables(pipeline), reordering, self.options.interpolate)


@register
class PbLinearN(PbLinear2):
    """Weighted phrase counts, with a table for each of the pooled out domains."""

    name = "pb-linear-n"

    def tables(self, pipeline: Pipeline) -> dict[str, Step[PhraseTable]]:
        parts = pipeline.task.out_parallel.value.parts
        if len(parts) < 2:
            return pipeline.domain_tables()
        names = ["in", *(f"out ({name})" for name, _ in parts)]
        return {name: pipeline.table(part, part + 1) for part, name in enumerate(names)}
