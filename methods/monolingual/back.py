"""Back-translation."""

from pydantic import NonNegativeFloat, NonNegativeInt, PositiveInt

from damt_bench.datasets.task import Resource
from damt_bench.methods.engines.neural.objectives import (
    Translate,
)
from damt_bench.methods.engines.settings import Options
from damt_bench.methods.method import Method
from damt_bench.methods.registry import register
from damt_bench.methods.step import Step
from damt_bench.methods.system import System
from damt_bench.methods.task import Task
from damt_bench.methods.workspace import Workspace


class BackOptions(Options):
    sampling: NonNegativeFloat = 0.0
    """The temperature of back-translation. 0 is greedy."""
    noise: bool = False
    """Whether the synthetic sources get the run's word noise."""
    out_turns: NonNegativeInt = 1
    synthetic_turns: PositiveInt = 1
    """Updates on each kind of pair in one cycle."""


@register
class Back(Method):
    """Train on in-domain target text, translated once by the reverse model."""

    name = "back"
    citation = "Sennrich, Haddow and Birch 2016"
    reads = {Resource.OUT_PARALLEL, Resource.IN_MONO_TARGET}
    optional = {Resource.OUT_PARALLEL}
    Options = BackOptions
    options: BackOptions
    tag: int | None = None

    def build(self, task: Task, workspace: Workspace) -> Step[System]:
        options = self.options
        synthetic = workspace.back_translate(task.in_mono_target, options.sampling)
        noise = workspace.settings.noise if options.noise else None
        return workspace.adapt(
            [
                Translate(task.out_parallel, domain="out", turns=options.out_turns),
                Translate(synthetic, turns=options.synthetic_turns, noise=noise, tag=self.tag),
            ]
        )
