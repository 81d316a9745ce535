"""Linear interpolation of language models."""

from damt_bench.methods.core.registry import register
from damt_bench.methods.phrase_based.phrase_method import LanguageModels, PhraseMethod
from damt_bench.methods.phrase_based.pipeline import Pipeline
from damt_bench.methods.phrase_based.table_steps import mix_languages


@register
class PbLmLinear(PhraseMethod):
    """A language model for each domain, mixed with the weights that fit the dev set best."""

    name = "pb-lm-linear"
    departures = "The models are mixed when queried, where SRILM would merge them into one."

    def language_models(self, pipeline: Pipeline) -> LanguageModels:
        inputs = pipeline.texts, pipeline.references, pipeline.settings.order
        return {"mixture": pipeline.step(mix_languages, *inputs, label="mix language models")}
