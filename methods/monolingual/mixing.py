"""How synthetic in-domain pairs are mixed with out-of-domain ones."""

from pydantic import NonNegativeInt, PositiveInt

from damt_bench.base.corpus import Parallel
from damt_bench.base.options import Options
from damt_bench.methods.core.step import Step
from damt_bench.methods.core.task import Task
from damt_bench.methods.core.workspace import Workspace
from damt_bench.methods.engines.neural.training.objectives import Objective, Translate


class MixingOptions(Options):
    """These options say how a method mixes its synthetic pairs with out-of-domain ones."""

    noise: bool = False
    """Whether the synthetic sources get the run's word noise."""
    out_turns: NonNegativeInt = 1
    """Updates on out-of-domain pairs in one cycle."""
    synthetic_turns: PositiveInt = 1
    """Updates on synthetic pairs in one cycle."""


def mix_with_out_domain(
    synthetic: Step[Parallel],
    options: MixingOptions,
    task: Task,
    workspace: Workspace,
    tag: int | None = None,
) -> list[Objective]:
    """Return objectives that alternate between out-of-domain pairs and the synthetic ones."""
    noise = workspace.settings.noise if options.noise else None
    return [
        Translate(task.out_parallel, domain="out", turns=options.out_turns),
        Translate(synthetic, turns=options.synthetic_turns, noise=noise, tag=tag),
    ]
