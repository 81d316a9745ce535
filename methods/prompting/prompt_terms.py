"""Prompting with terms."""

from damt_bench.datasets.task_data import Resource
from damt_bench.methods.core.method import Method
from damt_bench.methods.core.registry import register
from damt_bench.methods.core.step import Step
from damt_bench.methods.core.task import Task
from damt_bench.methods.core.workspace import Workspace
from damt_bench.methods.systems.system import System


@register
class PromptTerms(Method):
    """Prompt with the glossary entries that are found in the sentence."""

    name = "prompt-terms"
    citation = "Ghazvininejad, Gonen and Zettlemoyer 2023; Moslem, Haque, Kelleher and Way 2023"
    gives = "text"
    reads = {Resource.GLOSSARY}
    departures = "Of a term's translations, only the first is given."
    baseline = "prompt"

    def build(self, task: Task, workspace: Workspace) -> Step[System]:
        return workspace.prompt(glossary=task.glossary)
