"""Teaching a neural model to follow a glossary, by annotating its source."""

import functools
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Literal, Self

from damt_bench.base.context import step_context
from damt_bench.base.corpus import Parallel, Text
from damt_bench.base.options import Options
from damt_bench.base.stored_values import load_value, save_value
from damt_bench.datasets.task_data import Resource
from damt_bench.datasets.text.glossary import Glossary, count_in
from damt_bench.methods.core.method import Method
from damt_bench.methods.core.registry import register
from damt_bench.methods.core.step import Step
from damt_bench.methods.core.task import Task
from damt_bench.methods.core.workspace import Workspace
from damt_bench.methods.engines.neural.training.objectives import Translate
from damt_bench.methods.systems.system import System

Annotation = Literal["append", "replace"]
_FEW_EXAMPLES = 100


class InlineTermsOptions(Options):
    annotation: Annotation = "replace"
    """Whether the target term takes the place of the source term, or follows it in brackets."""


def annotated(
    sentence: str, glossary: Glossary, annotation: Annotation, reference: str | None = None
) -> str:
    """With a reference, only the terms that it follows are given, so that they can be trusted."""
    for found in reversed(glossary.find(sentence)):
        usable = (it for it in found.translations if reference is None or count_in(reference, [it]))
        if translation := next(usable, None):
            term = sentence[found.start : found.end]
            given = translation if annotation == "replace" else f"{term} [{translation}]"
            sentence = sentence[: found.start] + given + sentence[found.end :]
    return sentence


def annotate_training(pairs: Parallel, entries: Parallel, annotation: Annotation) -> Parallel:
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


def annotate_dev(pairs: Parallel, entries: Parallel, annotation: Annotation) -> Parallel:
    """As in use, where there is no reference to look at."""
    glossary = Glossary(entries)
    lines = (annotated(source, glossary, annotation) for source in pairs.source)
    return Parallel(Text.write(lines, pairs.source.language, step_context().folder), pairs.target)


@dataclass
class AnnotatingSystem(System):
    model: System
    entries: Parallel
    annotation: Annotation

    def translate(self, sentences: Sequence[str]) -> list[str]:
        lines = [annotated(sentence, self._glossary, self.annotation) for sentence in sentences]
        return self.model.translate(lines)

    @functools.cached_property
    def _glossary(self) -> Glossary:
        return Glossary(self.entries)

    def training_text(self) -> list[str]:
        return [*self.model.training_text(), "The glossary."]

    def save(self, folder: Path) -> None:
        save_value([self.model, self.entries, self.annotation], folder)

    @classmethod
    def load(cls, folder: Path) -> Self:
        return cls(*load_value(folder))


@register
class InlineTerms(Method):
    """Fine-tune with the glossary's target terms written into the source, to be copied."""

    name = "inline-terms"
    citation = "Dinu, Mathur, Federico and Al-Onaizan 2019"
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
        dev = workspace.step(annotate_dev, workspace.dev, *terms, seeded=False)
        model = workspace.neural_system(workspace.train([Translate(pairs)], dev=dev))
        label = f"{self.name}: assemble"
        return workspace.step(AnnotatingSystem, model, *terms, label=label, seeded=False, gpu=True)
