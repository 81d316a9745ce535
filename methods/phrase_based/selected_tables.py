"""Phrase tables from selected data."""

from damt_bench.datasets.task_data import Resource
from damt_bench.methods.core.registry import register
from damt_bench.methods.core.step import Step
from damt_bench.methods.engines.phrase.tables.combination import TranslationModel
from damt_bench.methods.phrase_based.phrase_method import (
    LinearOptions,
    PhraseMethod,
    PoolOptions,
)
from damt_bench.methods.phrase_based.pipeline import Pipeline
from damt_bench.methods.phrase_based.selection_steps import select_pairs


class SelectOptions(LinearOptions, PoolOptions):
    pass


@register
class PbSelect(PhraseMethod):
    """Weighted counts of the in-domain pairs, the others most like them, and a thinned rest."""

    name = "pb-select"
    citation = "Axelrod, He and Gao 2011; Lewis and Eetemadi 2013; Rubino et al. 2014"
    optional = {*PhraseMethod.optional, Resource.SELECTION_POOL}
    departures = (
        "Ranking uses bigram models. The three corpora are word-aligned together. A pair that the "
        "reordering table lacks takes its scores from the corpus that it came from."
    )
    Options = SelectOptions
    options: SelectOptions

    def translation_model(self, pipeline: Pipeline) -> Step[TranslationModel]:
        inside, pool = pipeline.pairs["in"], [pipeline.pairs["out"]]
        if self.options.pool:
            pool.append(pipeline.prepare_pairs(*pipeline.pool()))
        corpora = pipeline.workspace.step(select_pairs, inside, pool, pipeline.references)
        aligned = pipeline.align(corpora)
        names = ["in", "selected", "rest"]
        tables = {name: pipeline.table(n, n + 1, aligned) for n, name in enumerate(names)}
        reordering = [*pipeline.reordering(self.options.fill_up_reordering), *tables.values()]
        return pipeline.combine(tables, reordering, self.options.interpolate)
