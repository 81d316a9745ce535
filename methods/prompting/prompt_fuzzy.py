"""Prompting with the nearest pairs."""

from typing import Annotated

from pydantic import Field

from damt_bench.base.options import Options
from damt_bench.datasets.task_data import Resource
from damt_bench.methods.core.method import Method
from damt_bench.methods.core.registry import register
from damt_bench.methods.core.step import Step
from damt_bench.methods.core.task import Task
from damt_bench.methods.core.workspace import Workspace
from damt_bench.methods.systems.system import System


class ExampleOptions(Options):
    examples: Annotated[int, Field(ge=1, le=100)] = 3
    """How many pairs each prompt shows."""


@register
class PromptFuzzy(Method):
    """Prompt with the in-domain pairs whose sources are nearest by BM25."""

    name = "prompt-fuzzy"
    citation = "Agrawal et al. 2023; Aycock and Bawden 2024"
    gives = "text"
    reads = {Resource.IN_PARALLEL}
    departures = "Examples come from the in domain alone, and are not reranked."
    baseline = "prompt"
    Options = ExampleOptions
    options: ExampleOptions

    def build(self, task: Task, workspace: Workspace) -> Step[System]:
        return workspace.prompt(task.in_parallel, self.options.examples)
