"""Self-training."""

from damt_bench.base.context import StepError, step_context
from damt_bench.base.corpus import Parallel, Text
from damt_bench.datasets.task_data import Resource
from damt_bench.methods.core.method import Method
from damt_bench.methods.core.registry import register
from damt_bench.methods.core.step import Step
from damt_bench.methods.core.task import Task
from damt_bench.methods.core.workspace import Workspace
from damt_bench.methods.monolingual.mixing import MixingOptions, mix_with_out_domain
from damt_bench.methods.systems.system import System

_MOST_GROWTH = 3  # In bytes, which differ less between scripts than letters do.
_SLACK = 30


def pair_up(sources: Text, translations: Text) -> Parallel:
    """Without the translations that are empty, or so long that they have looped."""
    context = step_context()
    kept = [
        (source, translation)
        for source, translation in zip(sources, translations, strict=True)
        if 0 < len(translation.encode()) <= _MOST_GROWTH * len(source.encode()) + _SLACK
    ]
    context.notes["self-translated"] = len(sources)
    context.notes["self-translated and left out as empty or overlong"] = len(sources) - len(kept)
    if not kept:
        raise StepError("Every translation is empty or overlong. The base model knows too little.")
    return Parallel(
        Text.write((source for source, _ in kept), sources.language, context.folder),
        Text.write((target for _, target in kept), translations.language, context.folder),
    )


@register
class SelfTrain(Method):
    """Train on in-domain source text, paired with the base model's own translation of it."""

    name = "self-train"
    citation = "Zhang and Zong 2016; He, Gu, Shen and Ranzato 2020"
    reads = {Resource.OUT_PARALLEL, Resource.IN_MONO_SOURCE}
    optional = {Resource.OUT_PARALLEL}
    departures = "There is one round, and synthetic and real pairs alternate by batch."
    Options = MixingOptions
    options: MixingOptions

    def build(self, task: Task, workspace: Workspace) -> Step[System]:
        text = task.in_mono_source
        translated = workspace.translate(workspace.neural_system(workspace.base()), text)
        synthetic = workspace.step(pair_up, text, translated, seeded=False)
        return workspace.adapt(mix_with_out_domain(synthetic, self.options, task, workspace))
