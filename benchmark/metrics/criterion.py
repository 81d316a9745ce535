"""How every choice among checkpoints, trials and weights is made."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Literal, TypeVar

from sacrebleu.metrics.bleu import BLEU
from sacrebleu.metrics.chrf import CHRF

from damt_bench.base.context import step_context
from damt_bench.base.corpus import Parallel
from damt_bench.base.deferred import Deferred, ready
from damt_bench.base.options import Options
from damt_bench.datasets.text.normalisation import normalise
from damt_bench.datasets.text.writing import writing_of

DevMetric = Literal["bleu", "chrf2"]
Candidate = TypeVar("Candidate", str, float)
_TITLES = {"bleu": "BLEU", "chrf2": "chrF2"}


class Criterion(Options):
    data: Literal["in-dev", "out-dev", "round-trip", "last"] = "in-dev"
    metric: DevMetric = "bleu"


@dataclass(frozen=True)
class Judge:
    """A criterion with its pairs: the input of each step that makes a choice."""

    pairs: Parallel | Deferred[Parallel]
    metric: DevMetric = "bleu"

    @property
    def dev(self) -> Parallel:
        return ready(self.pairs)

    @property
    def title(self) -> str:
        return f"dev {_TITLES[self.metric]}"

    def score(self, outputs: Iterable[str]) -> float:
        """As the tables will score them: in normal form, and with the language's tokeniser."""
        language = self.dev.target.language
        bleu = self.metric == "bleu"
        scorer = BLEU(tokenize=writing_of(language).tokenize, force=True) if bleu else CHRF()
        lines = [normalise(output, language) for output in outputs]
        return float(scorer.corpus_score(lines, [list(self.dev.target)]).score)

    def best(self, what: str, scores: Mapping[Candidate, float]) -> Candidate:
        """The first of those with the highest score. The step's notes show them all."""
        best, notes = max(scores, key=scores.__getitem__), step_context().notes
        notes[what] = best
        notes[f"{self.title} by {what}"] = {
            name if isinstance(name, str) else f"{name:g}:": score for name, score in scores.items()
        }
        return best
