"""Log-linear combination of phrase tables."""

from damt_bench.methods.core.registry import register
from damt_bench.methods.core.step import Step
from damt_bench.methods.engines.phrase.tables.combination import TranslationModel
from damt_bench.methods.phrase_based.phrase_method import (
    ALIGNED_TOGETHER,
    PhraseMethod,
)
from damt_bench.methods.phrase_based.pipeline import Pipeline


@register
class PbLoglinear(PhraseMethod):
    """A phrase table for each domain, each with its own options and tuned weights."""

    name = "pb-loglinear"
    citation = "Koehn and Schroeder 2007"
    departures = ALIGNED_TOGETHER

    def translation_model(self, pipeline: Pipeline) -> Step[TranslationModel]:
        return pipeline.combine(pipeline.domain_tables(), pipeline.reordering(), "log-linear")
