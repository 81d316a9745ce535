"""A language model from selected data."""

from damt_bench.datasets.task_data import Resource
from damt_bench.methods.core.registry import register
from damt_bench.methods.phrase_based.phrase_method import LanguageModels, PhraseMethod, PoolOptions
from damt_bench.methods.phrase_based.pipeline import Pipeline
from damt_bench.methods.phrase_based.selection_steps import select_lines


@register
class PbLmSelect(PhraseMethod):
    """Two language models: of the in domain, and of the out-of-domain lines most like it."""

    name = "pb-lm-select"
    citation = "Moore and Lewis 2010; Ruiz, Bisazza, Cattoni and Federico 2012"
    optional = {*PhraseMethod.optional, Resource.SELECTION_POOL}
    departures = "Ranking uses bigram models."
    Options = PoolOptions
    options: PoolOptions

    def language_models(self, pipeline: Pipeline) -> LanguageModels:
        inside, pool = pipeline.texts["in"], pipeline.texts["out"]
        if self.options.pool:
            pool = [*pool, pipeline.prepare_target(pipeline.pool()[1])]
        selected = pipeline.workspace.step(select_lines, inside, pool, pipeline.references)
        return {
            "in": pipeline.language_model(inside),
            "selected": pipeline.language_model([selected]),
        }
