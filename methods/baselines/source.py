"""The floor."""

from collections.abc import Sequence
from pathlib import Path
from typing import Self

from damt_bench.datasets.task_data import Resource
from damt_bench.methods.core.method import Method
from damt_bench.methods.core.registry import register
from damt_bench.methods.core.step import Step
from damt_bench.methods.core.task import Task
from damt_bench.methods.core.workspace import Workspace
from damt_bench.methods.systems.system import System


class Unchanged(System):
    def translate(self, sentences: Sequence[str]) -> list[str]:
        return list(sentences)

    def training_text(self) -> list[str]:
        return []

    def holds_memory(self) -> bool:
        return False

    def save(self, folder: Path) -> None:
        """There is nothing to keep."""

    @classmethod
    def load(cls, folder: Path) -> Self:
        return cls()


@register
class Source(Method):
    """Hand the input back unchanged: the score that needs no translation."""

    name = "source"
    citation = "none (the floor)"
    role = "floor"
    reads = frozenset[Resource]()

    def build(self, task: Task, workspace: Workspace) -> Step[System]:
        return workspace.step(Unchanged, label="source: assemble", seeded=False)
