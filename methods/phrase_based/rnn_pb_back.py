"""The neural system of section 5 of Sánchez-Cartagena et al."""

from damt_bench.base.errors import InputError
from damt_bench.base.options import Options
from damt_bench.datasets.task_data import Resource
from damt_bench.methods.core.method import Method
from damt_bench.methods.core.registry import register
from damt_bench.methods.core.step import Step
from damt_bench.methods.core.task import Task
from damt_bench.methods.core.workspace import Workspace
from damt_bench.methods.engines.neural.training.objectives import Translate
from damt_bench.methods.phrase_based.phrase_method import IN_DOMAIN, OUT_OF_DOMAIN, PhraseMethod
from damt_bench.methods.systems.system import System


class RnnPbBackOptions(Options):
    teacher: str = "pb-best"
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
    unadapted = "pb-out"
    backbone = "rnn"
    departures = (
        "Its size, vocabulary and optimiser are the preset's. It trains from nothing, for as many "
        "updates as the base model and adaptation have together, half of them on real pairs."
    )
    Options = RnnPbBackOptions
    options: RnnPbBackOptions

    def build(self, task: Task, workspace: Workspace) -> Step[System]:
        teacher = self.options.teacher
        if not isinstance(workspace.method(teacher), PhraseMethod):
            raise InputError(
                f"{self.name}.teacher cannot be {teacher!r}. Name a phrase-based method."
            )
        text, reverse = task.in_mono_target, workspace.for_training().reversed()
        sources = reverse.translate(reverse.system(teacher), text, "back-translate")
        synthetic = workspace.pair_up(sources, text)
        objectives = [Translate(task.in_parallel), Translate(synthetic)]
        return workspace.train_afresh(objectives, [*workspace.sides(task.in_parallel), text])
