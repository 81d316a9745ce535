"""The wrapper that writes a glossary's target terms into the source, for a model to copy."""

import functools
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Literal, Self

from damt_bench.base.corpus import Parallel
from damt_bench.base.options import Options
from damt_bench.base.segments import Segment, Translation
from damt_bench.base.stored_values import load_value, save_value
from damt_bench.datasets.text.glossary import Glossary, count_in
from damt_bench.methods.systems.wrappers.wrapper import Wrapper

Annotation = Literal["append", "replace"]
"""Whether a target term follows its source term in brackets, or takes its place."""


def annotated(
    sentence: str, glossary: Glossary, annotation: Annotation, reference: str | None = None
) -> str:
    """Return the sentence with its target terms. With a reference, only those that it follows."""
    for found in reversed(glossary.find(sentence)):
        usable = (
            term for term in found.translations if reference is None or count_in(reference, [term])
        )
        if translation := next(usable, None):
            term = sentence[found.start : found.end]
            given = translation if annotation == "replace" else f"{term} [{translation}]"
            sentence = sentence[: found.start] + given + sentence[found.end :]
    return sentence


@dataclass
class AnnotatingSystem(Wrapper):
    """A model that was trained on annotated sources, with the glossary to annotate its input."""

    entries: Parallel
    annotation: Annotation

    def decode(
        self, segments: Sequence[Segment], search: Options | None = None
    ) -> list[Translation]:
        given = [
            replace(segment, text=annotated(segment.text, self._glossary, self.annotation))
            for segment in segments
        ]
        return self.system.decode(given, search)

    @functools.cached_property
    def _glossary(self) -> Glossary:
        return Glossary(self.entries)

    def training_text(self) -> list[str]:
        return [*self.system.training_text(), "The glossary."]

    def save(self, folder: Path) -> None:
        save_value([self.system, self.entries, self.annotation], folder)

    @classmethod
    def load(cls, folder: Path) -> Self:
        return cls(*load_value(folder))
