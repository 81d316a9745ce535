"""Log-linear combination of phrase tables."""

from damt_bench.methods.engines.phrase.combination import TranslationModel
from damt_bench.methods.phrase_based.base import (
    ALIGNED_TOGETHER,
    PhraseMethod,
)
from damt_bench.methods.phrase_based.pipeline import Pipeline
from damt_bench.methods.registry import register
from damt_bench.methods.step import Step


@register
class PbLoglinear(PhraseMethod):
    """A phrase table for each domain, each with its own options and tuned weights."""

    name = "pb-loglinear"
    citation = "Koehn and Schroeder 2007"
    departures = ALIGNED_TOGETHER

    def translation_model(self, pipeline: Pipeline) -> Step[TranslationModel]:
        return pipeline.combine(pipeline.domain_tables(), pipeline.reordering(), "log-linear")
