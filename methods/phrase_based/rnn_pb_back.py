"""The neural system of section 5 of Sánchez-Cartagena et al."""

from typing import Annotated

from pydantic import Field

from damt_bench.datasets.corpus import Parallel
from damt_bench.datasets.task import Resource
from damt_bench.methods import training_steps
from damt_bench.methods.backbones.initialising import initialise
from damt_bench.methods.engines.neural.modifier import Modifier
from damt_bench.methods.engines.neural.objectives import Translate
from damt_bench.methods.engines.neural.trainer import Validation
from damt_bench.methods.engines.neural.vocabulary import Vocabulary
from damt_bench.methods.engines.recurrent.backbone import RecurrentBackbone
from damt_bench.methods.engines.settings import Options
from damt_bench.methods.method import Method
from damt_bench.methods.phrase_based.base import IN_DOMAIN, OUT_OF_DOMAIN, PhraseMethod
from damt_bench.methods.phrase_based.pipeline import sides
from damt_bench.methods.registry import register
from damt_bench.methods.step import Step
from damt_bench.methods.system import System
from damt_bench.methods.task import Task
from damt_bench.methods.workspace import Workspace


class RnnPbBackOptions(Options):
    teacher: Annotated[str, Field(pattern="^pb-")] = "pb-best"
    """The phrase-based method that is built for the other direction, and back-translates."""


@register
class RnnPbBack(Method):
    """An attention RNN, on in-domain pairs and text back-translated by a phrase-based system."""

    name = "rnn+pb-back"
    citation = PhraseMethod.citation
    reads = IN_DOMAIN | OUT_OF_DOMAIN
    optional = {
        Resource.OUT_PARALLEL,
        Resource.OUT_MONO,
        Resource.IN_MONO_SOURCE,
        Resource.EXTRA_MONO,
        Resource.SELECTION_POOL,
    }
    baseline = "pb-in"
    backbone = "rnn"
    departures = (
        "Its size, vocabulary and optimiser are the preset's. It trains from nothing, for as many "
        "updates as the base model and adaptation have together, half of them on real pairs."
    )
    Options = RnnPbBackOptions
    options: RnnPbBackOptions

    def build(self, task: Task, workspace: Workspace) -> Step[System]:
        settings, text, reverse = workspace.settings, task.in_mono_target, workspace.reversed()
        sources = reverse.translate(reverse.system(self.options.teacher), text, "back-translate")
        synthetic = workspace.step(Parallel, sources, text, label="pair up", seeded=False)
        vocabulary = workspace.step(
            Vocabulary.learn,
            [*sides(task.in_parallel), text],
            settings.vocabulary,
            label="in-domain vocabulary",
            seeded=False,
        )
        languages = sorted(task.pair.languages)
        start = workspace.step(initialise, RecurrentBackbone, vocabulary, settings.model, languages)
        updates = settings.base.updates + settings.adaptation.updates
        trained = workspace.step(
            training_steps.train,
            start,
            [Translate(task.in_parallel), Translate(synthetic)],
            settings.base.model_copy(update={"updates": updates}),
            Validation(workspace.dev, settings.criterion.metric),
            Modifier(),
            0,
            label=f"{self.name}: train",
            gpu=True,
        )
        return workspace.neural_system(trained)
