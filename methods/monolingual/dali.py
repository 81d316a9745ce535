"""Domain adaptation by lexicon induction."""

from pydantic import NonNegativeInt, PositiveInt

from damt_bench.base.extras import require_extra
from damt_bench.datasets.task_data import Resource
from damt_bench.methods.core.method import Method
from damt_bench.methods.core.registry import register
from damt_bench.methods.core.step import Step
from damt_bench.methods.core.task import Task
from damt_bench.methods.core.workspace import Workspace
from damt_bench.methods.engines.lexicon.lexicon import Lexicon, back_translate_words, induce_lexicon
from damt_bench.methods.engines.lexicon.seed_lexicon import seed_lexicon
from damt_bench.methods.engines.lexicon.vectors import train_vectors
from damt_bench.methods.monolingual.lexicon_system import keep_lexicon
from damt_bench.methods.monolingual.mixing import MixingOptions, mix_with_out_domain
from damt_bench.methods.systems.system import System


class DaliOptions(MixingOptions):
    dimensions: PositiveInt = 100
    """The size of the word vectors. The paper has 512, for far more text."""
    min_count: PositiveInt = 3
    """A rarer word gets no vector, and is copied."""
    epochs: PositiveInt | None = None
    """Passes over the text. By default 5, or up to 30 if it is short."""
    refinements: NonNegativeInt = 5
    """Rounds of refining the mapping between the two languages' vectors."""
    neighbours: PositiveInt = 10
    """The number of neighbours in CSLS, the similarity by which words are matched."""


@register
class Dali(Method):
    """Train on in-domain target text, translated word by word with an induced lexicon."""

    name = "dali"
    citation = "Hu, Xia, Neubig and Carbonell 2019"
    reads = {
        Resource.OUT_PARALLEL,
        Resource.OUT_MONO,
        Resource.IN_MONO_SOURCE,
        Resource.IN_MONO_TARGET,
    }
    departures = (
        "The seed lexicon comes from our IBM 2 aligner. Words are matched without case, and "
        "those with digits are always copied."
    )
    tuned = {
        ("quick", "transformer"): {"noise": True, "synthetic_turns": 3},
        ("quick", "encoder"): {"noise": True, "synthetic_turns": 3},
    }
    Options = DaliOptions
    options: DaliOptions

    def build(self, task: Task, workspace: Workspace) -> Step[System]:
        lexicon = self.lexicon(task, workspace)
        inputs = (lexicon, task.in_mono_target, task.pair.source)
        made = workspace.step(back_translate_words, *inputs, seeded=False)
        synthetic = workspace.pair_up(workspace.sides(made)[0], task.in_mono_target)
        system = workspace.adapt(mix_with_out_domain(synthetic, self.options, task, workspace))
        return workspace.step(keep_lexicon, system, lexicon, seeded=False, gpu=system.gpu)

    def lexicon(self, task: Task, workspace: Workspace) -> Step[Lexicon]:
        require_extra("dali", self.name, "gensim", limit="on Python up to 3.13")
        options = self.options
        vectors = [
            workspace.step(
                train_vectors,
                texts,
                options.dimensions,
                options.min_count,
                options.epochs,
                label=f"{texts[0].value.language} word vectors",
            )
            for texts in (
                [task.out_mono_source, task.in_mono_source],
                [task.out_mono_target, task.in_mono_target],
            )
        ]
        seeds = workspace.step(seed_lexicon, task.out_parallel, seeded=False)
        inputs = (*vectors, seeds, options.refinements, options.neighbours)
        return workspace.step(induce_lexicon, *inputs, seeded=False)
