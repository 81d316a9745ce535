"""Teaching a neural model to follow a glossary, by annotating its source."""

from damt_bench.base.context import step_context
from damt_bench.base.corpus import Parallel, Text
from damt_bench.base.options import Options
from damt_bench.datasets.task_data import Resource
from damt_bench.datasets.text.glossary import Glossary
from damt_bench.methods.core.method import Method
from damt_bench.methods.core.registry import register
from damt_bench.methods.core.step import Step
from damt_bench.methods.core.task import Task
from damt_bench.methods.core.workspace import Workspace
from damt_bench.methods.engines.neural.training.objectives import Translate
from damt_bench.methods.systems.system import System
from damt_bench.methods.systems.wrappers.term_annotation import (
    AnnotatingSystem,
    Annotation,
    annotated,
)

_FEW_EXAMPLES = 100


class InlineTermsOptions(Options):
    annotation: Annotation = "replace"
    """Whether the target term takes the place of the source term, or follows it in brackets."""


def annotate_training(pairs: Parallel, entries: Parallel, annotation: Annotation) -> Parallel:
    """Return the pairs, with the terms that each target follows written into its source."""
    context, glossary = step_context(), Glossary(entries)
    lines = (annotated(source, glossary, annotation, target) for source, target in pairs)
    sources = Text.write(lines, pairs.source.language, context.folder)
    changed = sum(new != old for new, old in zip(sources, pairs.source, strict=True))
    context.notes["training pairs with an annotated term"] = changed
    if changed < _FEW_EXAMPLES:
        context.warn(
            f"Only {changed} training pairs follow a glossary entry, which may be too few to "
            "learn annotations from."
        )
    return Parallel(sources, pairs.target)


@register
class InlineTerms(Method):
    """Fine-tune with the glossary's target terms written into the source, to be copied."""

    name = "inline-terms"
    citation = "Dinu, Mathur, Federico and Al-Onaizan 2019"
    gives = "text"
    reads = {Resource.IN_PARALLEL, Resource.GLOSSARY}
    departures = (
        "No source factor marks a term, so that it runs on any backbone. Every pair that follows "
        "an entry is annotated, and none is added. Terms match as whole words."
    )
    baseline = "finetune"
    start = "base"
    Options = InlineTermsOptions
    options: InlineTermsOptions

    def build(self, task: Task, workspace: Workspace) -> Step[System]:
        terms = (task.glossary, self.options.annotation)
        pairs = workspace.step(annotate_training, task.in_parallel, *terms, seeded=False)
        return workspace.adapt([Translate(pairs)], wrap=(AnnotatingSystem, *terms))
