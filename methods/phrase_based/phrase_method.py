"""The base class of the phrase-based methods, and the options that several have."""

from collections.abc import Mapping, Set
from typing import ClassVar, Literal

from damt_bench.base.options import Options
from damt_bench.datasets.task_data import Resource
from damt_bench.methods.core.method import Method
from damt_bench.methods.core.step import Step
from damt_bench.methods.core.task import Task
from damt_bench.methods.core.workspace import Workspace
from damt_bench.methods.engines.neural.batches import Domain
from damt_bench.methods.engines.phrase.decoding.log_linear_model import LanguageModel
from damt_bench.methods.engines.phrase.tables.combination import TranslationModel
from damt_bench.methods.phrase_based.pipeline import Pipeline
from damt_bench.methods.phrase_based.tuning_steps import tune_system
from damt_bench.methods.systems.system import System

LanguageModels = Mapping[str, Step[LanguageModel]] | Step[dict[str, LanguageModel]]

ALIGNED_TOGETHER = "The domains are word-aligned together, and their tables counted apart."


class LinearOptions(Options):
    interpolate: Literal["counts", "probabilities"] = "counts"
    """What the weighted sum of the tables is taken over."""
    fill_up_reordering: bool = False
    """Whether a phrase pair takes its reordering scores from the in domain, if it occurs there."""


class PoolOptions(Options):
    pool: bool = False
    """Whether to select from the study's `selection_pool` too."""


IN_DOMAIN = {Resource.IN_PARALLEL, Resource.IN_MONO_TARGET, Resource.IN_DEV}
OUT_OF_DOMAIN = {Resource.OUT_PARALLEL, Resource.OUT_MONO, Resource.IN_DEV}


class PhraseMethod(Method):
    """The base of phrase-based methods, which replace the tables or the language models.

    Unchanged, it trains on both domains as one corpus.
    """

    citation = "Sánchez-Cartagena, Papavassiliou, Sofianopoulos and Prokopidis 2017"
    reads: ClassVar[Set[Resource]] = IN_DOMAIN | OUT_OF_DOMAIN
    optional: ClassVar[Set[Resource]] = {Resource.IN_MONO_TARGET, Resource.EXTRA_MONO}
    baseline = "pb-concat"
    unadapted = "pb-out"
    domains: ClassVar[tuple[Domain, ...]] = ("in", "out")

    def pipeline(self, task: Task, workspace: Workspace) -> Pipeline:
        return Pipeline(task, workspace, self.domains)

    def translation_model(self, pipeline: Pipeline) -> Step[TranslationModel]:
        return pipeline.combine({"all": pipeline.table()}, pipeline.reordering(), "log-linear")

    def language_models(self, pipeline: Pipeline) -> LanguageModels:
        texts = [text for domain in pipeline.texts.values() for text in domain]
        return {"all": pipeline.language_model(texts)}

    def trials(self, tables: Step[TranslationModel], language: LanguageModels) -> int | None:
        """Return how many candidates were compared on dev. None takes the most of any input."""
        return None

    def build(self, task: Task, workspace: Workspace) -> Step[System]:
        pipeline = self.pipeline(task, workspace)
        tables, language = self.translation_model(pipeline), self.language_models(pipeline)
        return workspace.step(
            tune_system,
            tables,
            language,
            pipeline.source_truecaser,
            pipeline.spacing,
            workspace.judge,
            pipeline.references,
            pipeline.settings,
            workspace.settings.decoding.split_sentences,
            label=f"{self.name}: tune",
            trials=self.trials(tables, language),
        )
