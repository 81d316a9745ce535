"""Self-training."""

from damt_bench.base.corpus import Parallel
from damt_bench.datasets.task_data import Resource
from damt_bench.methods.core.method import Method
from damt_bench.methods.core.registry import register
from damt_bench.methods.core.step import Step
from damt_bench.methods.core.task import Task
from damt_bench.methods.core.workspace import Workspace
from damt_bench.methods.monolingual.mixing import MixingOptions, mix_with_out_domain
from damt_bench.methods.systems.system import System


@register
class SelfTrain(Method):
    """Train on in-domain source text, paired with the base model's own translation of it."""

    name = "self-train"
    citation = "Zhang and Zong 2016; He, Gu, Shen and Ranzato 2020"
    reads = {Resource.OUT_PARALLEL, Resource.IN_MONO_SOURCE}
    optional = {Resource.OUT_PARALLEL}
    departures = (
        "There is one round, and synthetic and real pairs alternate by batch. The synthetic pairs "
        "are filtered and counted as back-translations are."
    )
    Options = MixingOptions
    options: MixingOptions

    def build(self, task: Task, workspace: Workspace) -> Step[System]:
        text = task.in_mono_source
        teacher = workspace.for_training().neural_system(workspace.base())
        translated = workspace.translate(teacher, text)
        # In the other direction these are back-translations, so they get the filter of `back`.
        filtered = workspace.reversed().pair_up(translated, text)
        synthetic = workspace.step(Parallel.reversed, filtered, label="swap sides", seeded=False)
        return workspace.adapt(mix_with_out_domain(synthetic, self.options, task, workspace))
