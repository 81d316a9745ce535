"""Fill-up of phrase and reordering tables."""

from damt_bench.methods.core.registry import register
from damt_bench.methods.core.step import Step
from damt_bench.methods.engines.phrase.tables.combination import TranslationModel
from damt_bench.methods.phrase_based.phrase_method import (
    ALIGNED_TOGETHER,
    PhraseMethod,
)
from damt_bench.methods.phrase_based.pipeline import Pipeline


@register
class PbFillup(PhraseMethod):
    """The in-domain tables, filled up with the out-of-domain pairs that they lack."""

    name = "pb-fillup"
    citation = "Bisazza, Ruiz and Federico 2011"
    departures = ALIGNED_TOGETHER

    def translation_model(self, pipeline: Pipeline) -> Step[TranslationModel]:
        reordering = pipeline.reordering(fill_up=True)
        return pipeline.combine(pipeline.domain_tables(), reordering, "fill-up")
