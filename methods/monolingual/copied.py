"""Training on target text that is copied to the source side."""

from dataclasses import replace

from damt_bench.base.corpus import Parallel, Text
from damt_bench.datasets.task_data import Resource
from damt_bench.methods.core.method import Method
from damt_bench.methods.core.registry import register
from damt_bench.methods.core.step import Step
from damt_bench.methods.core.task import Task
from damt_bench.methods.core.workspace import Workspace
from damt_bench.methods.monolingual.mixing import MixingOptions, mix_with_out_domain
from damt_bench.methods.systems.system import System


def pair_with_itself(text: Text, source_language: str) -> Parallel:
    return Parallel(replace(text, language=source_language), text)


@register
class Copy(Method):
    """Train on in-domain target text, paired with itself as the source."""

    name = "copy"
    citation = "Currey, Miceli Barone and Heafield 2017"
    reads = {Resource.OUT_PARALLEL, Resource.IN_MONO_TARGET}
    optional = {Resource.OUT_PARALLEL}
    tuned = {
        ("quick", "transformer"): {"noise": True},
        ("quick", "encoder"): {"noise": True},
    }
    Options = MixingOptions
    options: MixingOptions

    def build(self, task: Task, workspace: Workspace) -> Step[System]:
        copied = workspace.step(
            pair_with_itself, task.in_mono_target, task.pair.source, seeded=False
        )
        return workspace.adapt(mix_with_out_domain(copied, self.options, task, workspace))
