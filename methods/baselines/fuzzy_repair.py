"""Neural fuzzy repair."""

import functools
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace

from damt_bench.base.context import step_context
from damt_bench.base.corpus import Parallel, Text
from damt_bench.base.options import Options
from damt_bench.base.segments import Segment, Translation
from damt_bench.datasets.task_data import Resource
from damt_bench.methods.core.method import Method
from damt_bench.methods.core.registry import register
from damt_bench.methods.core.step import Step
from damt_bench.methods.core.task import Task
from damt_bench.methods.core.workspace import Workspace
from damt_bench.methods.engines.neural.neural_settings import Share
from damt_bench.methods.engines.neural.training.objectives import Translate
from damt_bench.methods.engines.retrieval.edit_distance import EditDistance
from damt_bench.methods.systems.system import System
from damt_bench.methods.systems.wrappers.wrapper import Wrapper


class FuzzyRepairOptions(Options):
    threshold: Share = 0.5
    """The least similarity, by edit distance over words, at which a match is shown."""


class _Matcher:
    def __init__(self, memory: Parallel, threshold: float) -> None:
        self._targets, self._threshold = list(memory.target), threshold
        self._index = EditDistance(list(memory.source), threshold)

    def nearest_target(self, source: str, left_out: Sequence[int] = ()) -> str:
        """Return the nearest pair's target, or nothing if no pair is near enough."""
        scores = self._index.scores(source)
        scores[list(left_out)] = 0
        best = int(scores.argmax())
        return self._targets[best] if scores[best] and scores[best] >= self._threshold else ""


def find_matches(pairs: Parallel, threshold: float) -> Text:
    """Return each pair's match. A pair retrieves neither itself nor a copy of itself."""
    context, matcher = step_context(), _Matcher(pairs, threshold)
    copies = defaultdict(list)
    for number, pair in enumerate(pairs):
        copies[pair].append(number)
    matches = [matcher.nearest_target(pair[0], copies[pair]) for pair in pairs]
    context.notes["training pairs with a fuzzy match"] = sum(map(bool, matches))
    return Text.write(matches, pairs.target.language, context.folder)


@dataclass
class ShowingMatches(Wrapper):
    """Shows the model the target of each segment's nearest pair in a memory."""

    memory: Parallel
    threshold: float

    def decode(
        self, segments: Sequence[Segment], search: Options | None = None
    ) -> list[Translation]:
        return self.system.decode([self._with_match(segment) for segment in segments], search)

    def _with_match(self, segment: Segment) -> Segment:
        match = self._matcher.nearest_target(segment.text)
        return replace(segment, context=(*segment.context, match)) if match else segment

    @functools.cached_property
    def _matcher(self) -> _Matcher:
        return _Matcher(self.memory, self.threshold)

    def training_text(self) -> list[str]:
        return [*super().training_text(), "All in-domain pairs, word for word."]

    def holds_memory(self) -> bool:
        return True


@register
class FuzzyRepair(Method):
    """Fine-tune with the nearest pair's target beside each source, and translate likewise."""

    name = "fuzzy-repair"
    citation = "Bulte and Tezcan 2019"
    reads = {Resource.IN_PARALLEL}
    departures = (
        "It fine-tunes the base model, and shows one match. A pair that has a match is not also "
        "trained on without it."
    )
    baseline = "finetune"
    start = "base"
    gives = "text"
    Options = FuzzyRepairOptions
    options: FuzzyRepairOptions

    def build(self, task: Task, workspace: Workspace) -> Step[System]:
        memory = (task.in_parallel, self.options.threshold)
        matches = workspace.step(find_matches, *memory, seeded=False)
        objective = Translate(task.in_parallel, context=matches)
        return workspace.adapt([objective], wrap=(ShowingMatches, *memory))
