"""Prompting with examples that need no in-domain pairs."""

from pydantic import PositiveInt

from damt_bench.datasets.task_data import Resource
from damt_bench.methods.core.method import Method
from damt_bench.methods.core.registry import register
from damt_bench.methods.core.step import Step
from damt_bench.methods.core.task import Task
from damt_bench.methods.core.workspace import Workspace
from damt_bench.methods.prompting.prompt_fuzzy import ExampleOptions
from damt_bench.methods.systems.system import System


class BackExampleOptions(ExampleOptions):
    lines: PositiveInt = 2000
    """The most lines to back-translate, at one request each. They are spread over the text."""


@register
class PromptBack(Method):
    """Prompt with the nearest in-domain target lines, which the model has back-translated."""

    name = "prompt-back"
    citation = "Zhang, Haddow and Birch 2023"
    gives = "text"
    reads = {Resource.IN_MONO_TARGET}
    departures = "Examples are chosen by BM25 over the back-translations, not at random."
    baseline = "prompt"
    Options = BackExampleOptions
    options: BackExampleOptions

    def build(self, task: Task, workspace: Workspace) -> Step[System]:
        synthetic = workspace.back_translate_by_prompt(task.in_mono_target, self.options.lines)
        return workspace.prompt(synthetic, self.options.examples)
