"""Log-linear combination of language models."""

from damt_bench.methods.core.registry import register
from damt_bench.methods.phrase_based.phrase_method import LanguageModels, PhraseMethod
from damt_bench.methods.phrase_based.pipeline import Pipeline


@register
class PbLmLoglinear(PhraseMethod):
    """A language model for each domain, each a feature with a tuned weight."""

    name = "pb-lm-loglinear"
    citation = "Koehn and Schroeder 2007"

    def language_models(self, pipeline: Pipeline) -> LanguageModels:
        return {name: pipeline.language_model(texts) for name, texts in pipeline.texts.items()}
