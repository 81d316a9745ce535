"""The best table method together with the best language model method."""

from collections.abc import Callable, Sequence
from typing import TypeVar

from damt_bench.base.options import Options
from damt_bench.datasets.task_data import Resource
from damt_bench.methods.core.registry import register
from damt_bench.methods.core.step import Lazy, Step
from damt_bench.methods.engines.phrase.tables.combination import TranslationModel
from damt_bench.methods.phrase_based.phrase_method import (
    LanguageModels,
    PhraseMethod,
)
from damt_bench.methods.phrase_based.pipeline import Pipeline
from damt_bench.methods.phrase_based.tuning_steps import (
    best_language_models,
    best_translation_model,
)

Value = TypeVar("Value")
_TABLE_METHODS = ("pb-loglinear", "pb-fillup", "pb-linear2", "pb-linear-n", "pb-select")
_LANGUAGE_METHODS = ("pb-lm-linear", "pb-lm-loglinear", "pb-lm-select")
_VARIANTS: dict[str, list[tuple[str, ...]]] = {
    "pb-linear2": [("fill_up_reordering",)],
    "pb-linear-n": [("fill_up_reordering",)],
    "pb-select": [("fill_up_reordering",), ("pool",), ("pool", "fill_up_reordering")],
    "pb-lm-select": [("pool",)],
}


class BestOptions(Options):
    variants: bool = False
    """Whether to try the methods with filled-up reordering too, and with a selection pool."""


@register
class PbBest(PhraseMethod):
    """The table method and the language model method that are best on dev, tuned together."""

    name = "pb-best"
    optional = {*PhraseMethod.optional, Resource.SELECTION_POOL}
    departures = "The choice is made on the dev set."
    Options = BestOptions
    options: BestOptions

    def trials(self, tables: Step[TranslationModel], language: LanguageModels) -> int:
        assert isinstance(language, Step)
        return tables.trials + language.trials

    def translation_model(self, pipeline: Pipeline) -> Step[TranslationModel]:
        return self._choose(best_translation_model, _TABLE_METHODS, pipeline)

    def language_models(self, pipeline: Pipeline) -> LanguageModels:
        return self._choose(best_language_models, _LANGUAGE_METHODS, pipeline)

    def _choose(
        self, choose: Callable[..., Value], names: Sequence[str], pipeline: Pipeline
    ) -> Step[Value]:
        has_pool = len(pipeline.task.selection_pool.value) > 0
        systems = {
            " with ".join([name, *switches]): pipeline.workspace.system(
                name, **dict.fromkeys(switches, True)
            )
            for name in names
            for switches in [(), *(_VARIANTS.get(name, []) if self.options.variants else [])]
            if has_pool or "pool" not in switches
        }
        candidates = {name: Lazy(system) for name, system in systems.items()}
        workspace, trials = pipeline.workspace, len({system.key for system in systems.values()})
        return workspace.step(choose, candidates, workspace.judge, seeded=False, trials=trials)
