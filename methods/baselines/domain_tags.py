"""Domain tags."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from pydantic import NonNegativeInt

from damt_bench.base.context import step_context
from damt_bench.base.corpus import Parallel, Text
from damt_bench.base.options import Options
from damt_bench.base.segments import Flag, Segment, Translation
from damt_bench.datasets.task_data import Resource
from damt_bench.methods.core.method import Method
from damt_bench.methods.core.registry import register
from damt_bench.methods.core.step import Step
from damt_bench.methods.core.task import Task
from damt_bench.methods.core.workspace import Workspace
from damt_bench.methods.engines.neural.training.objectives import Translate
from damt_bench.methods.systems.system import System
from damt_bench.methods.systems.wrappers.sentence_wrapper import SentenceSplitting
from damt_bench.methods.systems.wrappers.wrapper import Wrapper


class DomainTagOptions(Options):
    out_turns: NonNegativeInt | None = None
    """Updates on untagged out-of-domain pairs for each one on tagged pairs. By default it is 1
    with one in domain, whose tag would otherwise say nothing, and 0 with several."""


@dataclass
class DomainTagging(Wrapper):
    """Shows the model the name of a segment's domain, if that is one which it was trained on."""

    domains: list[str]

    def decode(
        self, segments: Sequence[Segment], search: Options | None = None
    ) -> list[Translation]:
        tagged = [self._tagged(segment) for segment in segments]
        translations = self.system.decode(tagged, search)
        return [
            translation.flagged([Flag.UNKNOWN_DOMAIN] if shown == given else [])
            for given, shown, translation in zip(segments, tagged, translations, strict=True)
        ]

    def _tagged(self, segment: Segment) -> Segment:
        domain = segment.domain or (self.domains[0] if len(self.domains) == 1 else "")
        tag = (domain,) if domain in self.domains else ()
        return replace(segment, context=(*segment.context, *tag))


def tagging(model: System, domains: list[str], split: tuple[str, str] | None) -> System:
    """A segment with context is not split, so sentences are split before they are tagged."""
    system = DomainTagging(model, domains)
    return SentenceSplitting(system, *split) if split else system


def tags_of(pairs: Parallel, sizes: dict[str, int]) -> Text:
    lines = (domain for domain, size in sizes.items() for _ in range(size))
    return Text.write(lines, pairs.source.language, step_context().folder)


@register
class DomainTags(Method):
    """Fine-tune one model on all domains, with a tag on each source that names its domain."""

    name = "domain-tags"
    citation = "Kobus, Crego and Senellart 2017"
    reads = {Resource.OUT_PARALLEL, Resource.IN_PARALLEL}
    optional = {Resource.OUT_PARALLEL}
    departures = (
        "The tag is the domain's name after a reserved token, so any backbone takes any number of "
        "domains. It is learnt in fine-tuning. No classifier guesses a missing label."
    )
    baseline = "finetune"
    start = "base"
    gives = "text"
    knows_domains = True
    Options = DomainTagOptions
    options: DomainTagOptions

    def build(self, task: Task, workspace: Workspace) -> Step[System]:
        pairs, turns = task.in_parallel, self.options.out_turns
        sizes = {domain: len(own.value) for domain, own in workspace.by_domain(pairs).items()}
        objectives = [
            Translate(pairs, context=workspace.step(tags_of, pairs, sizes, seeded=False)),
            Translate(
                task.out_parallel,
                domain="out",
                turns=int(len(sizes) == 1) if turns is None else turns,
            ),
        ]
        split = task.pair.languages if workspace.settings.validation.split_sentences else None
        return workspace.adapt(objectives, wrap=(tagging, list(sizes), split))
