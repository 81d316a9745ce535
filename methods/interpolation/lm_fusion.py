"""Shallow fusion."""

from dataclasses import dataclass
from typing import Annotated

from pydantic import Field, NonNegativeFloat

from damt_bench.base.corpus import Text
from damt_bench.datasets.task_data import Resource
from damt_bench.methods.core.method import Method
from damt_bench.methods.core.registry import register
from damt_bench.methods.core.step import Step
from damt_bench.methods.core.task import Task
from damt_bench.methods.core.workspace import Workspace
from damt_bench.methods.engines.neural.decoding.fusion import NgramScorer, subword_model
from damt_bench.methods.engines.neural.decoding.mixed_scorer import MixedScorer
from damt_bench.methods.engines.neural.scorer import Scorer
from damt_bench.methods.engines.ngram.subwords import SubwordModel
from damt_bench.methods.stacking.fitting import FittingOptions, fit_on_grid
from damt_bench.methods.stacking.underlying_model import model_of
from damt_bench.methods.systems.combined import Rescored, Searchable, own_scorer
from damt_bench.methods.systems.system import System

GRID = (0.0, 0.05, 0.1, 0.2, 0.35, 0.5, 0.75, 1.0)


class FusionOptions(FittingOptions):
    over: str = "unadapted"
    """The method whose model is searched."""
    order: Annotated[int, Field(ge=1, le=10)] = 5
    """The longest n-gram, in subwords."""
    weight: NonNegativeFloat | None = None
    """The language model's, beside the translation model's 1. By default it is fitted on dev."""


@dataclass
class FusedSystem(Rescored):
    model: Searchable
    language_model: SubwordModel
    weight: float

    def training_text(self) -> list[str]:
        return [
            *super().training_text(),
            "All n-grams of the in-domain target text's subwords, which chain into its sentences.",
        ]

    def holds_memory(self) -> bool:
        return True

    def scorer(self) -> Scorer:
        ngrams = NgramScorer(self.language_model, self.model.backbone.device)
        return MixedScorer([own_scorer(self.model), ngrams], [1, self.weight], "log-linear")


def estimate_language_model(model: Searchable, text: Text, order: int) -> SubwordModel:
    return subword_model(model.backbone, model.route, text, order)


@register
class LmFusion(Method):
    """Add an n-gram model of in-domain target text to the base model's search."""

    name = "lm-fusion"
    citation = "Gulcehre et al. 2015"
    reads = {Resource.OUT_PARALLEL, Resource.IN_MONO_TARGET, Resource.IN_DEV}
    optional = {Resource.OUT_PARALLEL}
    departures = (
        "An analogue of log-linear language models. The language model is Kneser-Ney over "
        "subwords, not an RNN. It scores the whole vocabulary, and the sum is normalised."
    )
    start = "base"
    gives = "scores"
    Options = FusionOptions
    options: FusionOptions

    def build(self, task: Task, workspace: Workspace) -> Step[System]:
        grid = GRID if self.options.weight is None else (self.options.weight,)
        model = model_of(workspace, self.options.over, task.in_mono_target)
        inputs, label = (model, task.in_mono_target, self.options.order), "lm-fusion: count n-grams"
        language_model = workspace.step(
            estimate_language_model, *inputs, label=label, seeded=False, gpu=True
        )
        # Not by perplexity: with true prefixes, a weight that ignores the source goes unpunished.
        fitted = ("language model weight", grid, self.options.judge(task, workspace))
        return fit_on_grid(
            workspace, self, *fitted, FusedSystem, model, language_model, equals={0.0: model}
        )
