"""Back-translation on the phrase-based engine."""

from damt_bench.datasets.task_data import Resource
from damt_bench.methods.core.registry import register
from damt_bench.methods.core.task import Task
from damt_bench.methods.core.workspace import Workspace
from damt_bench.methods.phrase_based.phrase_method import OUT_OF_DOMAIN, PhraseMethod
from damt_bench.methods.phrase_based.pipeline import Pipeline


@register
class PbBack(PhraseMethod):
    """Phrase-based, with in-domain target text and its back-translation in the place of pairs."""

    name = "pb-back"
    citation = "Bertoldi and Federico 2009"
    reads = {*OUT_OF_DOMAIN, Resource.IN_MONO_TARGET}
    optional = {Resource.EXTRA_MONO}
    baseline = "pb-out"
    departures = "The synthetic pairs join the out-of-domain ones in one table, as in pb-concat."

    def pipeline(self, task: Task, workspace: Workspace) -> Pipeline:
        reverse = workspace.reversed()
        sources = reverse.translate(reverse.system("pb-out"), task.in_mono_target, "back-translate")
        return Pipeline(task, workspace, self.domains, back_translation=sources)
