"""The control for prompting with the nearest pairs."""

from damt_bench.datasets.task_data import Resource
from damt_bench.methods.core.method import Method
from damt_bench.methods.core.registry import register
from damt_bench.methods.core.step import Step
from damt_bench.methods.core.task import Task
from damt_bench.methods.core.workspace import Workspace
from damt_bench.methods.prompting.prompt_fuzzy import ExampleOptions
from damt_bench.methods.systems.system import System


class RandomExampleOptions(ExampleOptions):
    draw: int = 0
    """The number of the draw. All seeds share it, as each new one is paid for."""


@register
class PromptRandom(Method):
    """Prompt with in-domain pairs that are drawn at random for each sentence."""

    name = "prompt-random"
    citation = "none (a control)"
    gives = "text"
    reads = {Resource.IN_PARALLEL}
    baseline = "prompt"
    Options = RandomExampleOptions
    options: RandomExampleOptions

    def build(self, task: Task, workspace: Workspace) -> Step[System]:
        return workspace.prompt(task.in_parallel, self.options.examples, draw=self.options.draw)
