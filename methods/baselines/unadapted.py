"""The system that every method is compared with."""

from damt_bench.datasets.task_data import Resource
from damt_bench.methods.core.method import Method
from damt_bench.methods.core.registry import register
from damt_bench.methods.core.step import Step
from damt_bench.methods.core.task import Task
from damt_bench.methods.core.workspace import Workspace
from damt_bench.methods.systems.system import System


@register
class Unadapted(Method):
    """The base model, trained on out-of-domain pairs alone."""

    name = "unadapted"
    citation = "Jin, Jin, Zhou and Szolovits 2020"
    role = "unadapted"
    reads = {Resource.OUT_PARALLEL}
    optional = {Resource.OUT_PARALLEL}
    departures = "It is trained in both directions, so that it can also back-translate."

    def build(self, task: Task, workspace: Workspace) -> Step[System]:
        if workspace.settings.prompting.endpoint and not workspace.has_base:
            return workspace.prompt()
        return workspace.neural_system(workspace.base())
