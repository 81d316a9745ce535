"""How every choice among checkpoints, trials and weights is made."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Literal, Protocol, TypeVar

from sacrebleu.metrics.bleu import BLEU
from sacrebleu.metrics.chrf import CHRF

from damt_bench.base.context import step_context
from damt_bench.base.corpus import Parallel
from damt_bench.base.deferred import Deferred, ready
from damt_bench.base.options import Options
from damt_bench.datasets.text.normalisation import normalise
from damt_bench.datasets.text.writing import writing_of

Candidate = TypeVar("Candidate", str, float)
# Every training's key covers this module, so it knows these two without the registry of metrics.
USUAL_METRICS = {"bleu": "BLEU", "chrf2": "chrF2"}


class Criterion(Options):
    data: Literal["in-dev", "out-dev", "round-trip", "last"] = "in-dev"
    metric: str = "bleu"
    """Any metric, spelled as for `--metrics`."""


class DevMetric(Protocol):
    """Any other metric, as a judge needs it. `dev_metric.dev_metric` makes one from a name."""

    @property
    def title(self) -> str: ...

    def score(self, outputs: Sequence[str], dev: Parallel) -> float: ...


@dataclass(frozen=True)
class Judge:
    """A judge scores outputs on dev pairs. It is the input of each step that makes a choice."""

    pairs: Parallel | Deferred[Parallel]
    metric: str | DevMetric = "bleu"

    @property
    def dev(self) -> Parallel:
        return ready(self.pairs)

    @property
    def title(self) -> str:
        metric = self.metric
        return f"dev {USUAL_METRICS[metric] if isinstance(metric, str) else metric.title}"

    def score(self, outputs: Iterable[str]) -> float:
        """Return the score that the tables would give, negated if a lower one is better."""
        language = self.dev.target.language
        lines = [normalise(output, language) for output in outputs]
        if not isinstance(self.metric, str):
            return self.metric.score(lines, self.dev)
        tokenize = writing_of(language).tokenize
        scorer = {"bleu": BLEU(tokenize=tokenize, force=True), "chrf2": CHRF()}[self.metric]
        return float(scorer.corpus_score(lines, [list(self.dev.target)]).score)

    def best(self, what: str, scores: Mapping[Candidate, float]) -> Candidate:
        """Return the first candidate with the highest score, and note all of their scores."""
        best, notes = max(scores, key=scores.__getitem__), step_context().notes
        notes[what] = best
        notes[f"{self.title} by {what}"] = {
            name if isinstance(name, str) else f"{name:g}:": score for name, score in scores.items()
        }
        return best
