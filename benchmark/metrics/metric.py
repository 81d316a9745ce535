"""What a metric is: statistics for each sentence, a score from their sum, and a signature."""

import functools
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import ClassVar

import numpy as np
from numpy.typing import NDArray

from damt_bench.base.errors import InputError
from damt_bench.base.files import digest_of, file_digest
from damt_bench.base.keys.code_version import code_of
from damt_bench.datasets.text.writing import SPACED, Writing, writing_of

Numbers = NDArray[np.float64]


@dataclass(frozen=True)
class EvaluationSet:
    """An evaluation set holds all that outputs are scored against."""

    references: Sequence[Sequence[str | None]]
    """The lines of each reference. None where a sentence lacks that one."""
    sources: Sequence[str] | None = None
    language: str = "und"
    """The language of the references."""
    writing: Writing = SPACED
    tokenize: str = "13a"
    """sacreBLEU's tokeniser for BLEU."""
    glossary: Sequence[tuple[str, str]] = ()

    def __len__(self) -> int:
        return len(self.references[0])

    def part(self, span: slice) -> "EvaluationSet":
        sources = None if self.sources is None else self.sources[span]
        return replace(self, references=[lines[span] for lines in self.references], sources=sources)

    def choices(self) -> list[list[str]]:
        """Return each sentence's references."""
        by_sentence = zip(*self.references, strict=True)
        return [[line for line in lines if line is not None] for lines in by_sentence]

    @functools.cached_property
    def digest(self) -> str:
        glossary = [self.glossary] if self.glossary else []
        return digest_of([self.references, self.sources, self.language, *glossary])


@dataclass(frozen=True)
class Metric:
    """A metric scores outputs. It overrides `sentence_scores`, for a mean, or `statistics`."""

    argument: str = ""
    """What follows a colon in `--metrics`, such as a model's name."""

    name: ClassVar[str]
    title: ClassVar[str] = ""
    higher_is_better: ClassVar[bool] = True
    bounds: ClassVar[tuple[float, float]] = (-np.inf, np.inf)
    decimals: ClassVar[int] = 2
    automatic: ClassVar[bool] = False
    """Whether every test set that it can score gets it without being asked."""
    minor: ClassVar[bool] = False
    """Whether a run's table in the terminal leaves it out, unless it was asked for."""
    light: ClassVar[bool] = False
    """Whether it needs no model, so that a report may compute it, and in parts."""
    gpu: ClassVar[bool] = False

    def check(self) -> None:
        """Raise InputError if a package or a model is missing. Called before any work."""

    def lack(self, test: EvaluationSet) -> str | None:
        """Return what the metric needs and this set does not have, if anything."""
        return None

    def sentence_scores(self, outputs: Sequence[str], test: EvaluationSet) -> Sequence[float]:
        raise NotImplementedError

    def statistics(self, systems: Sequence[Sequence[str]], test: EvaluationSet) -> Numbers:
        """Return an array of systems by sentences by statistics."""
        scores = np.array([self.sentence_scores(lines, test) for lines in systems], np.float64)
        return np.stack([scores, np.ones_like(scores)], axis=-1)

    def of_totals(self, totals: Numbers) -> Numbers:
        """Score sums of statistics, which are in the last axis: by default, first over second."""
        return ratio(totals[..., 0], totals[..., 1])

    def signature(self, test: EvaluationSet) -> str:
        """Return a text that differs wherever two scores cannot be compared."""
        code = digest_of(sorted(code_of(type(self)).items()))[:8]
        signature = f"nrefs:{len(test.references)}|code:{code}"
        return f"{signature}|{self.argument}" if self.argument else signature

    def stored_as(self, test: EvaluationSet) -> str:
        """Return a name. Metrics that share it and a signature share their statistics."""
        return self.name

    def score(self, statistics: Numbers) -> float:
        """Return the corpus score for an array of sentences by statistics."""
        return float(self.of_totals(statistics.sum(axis=0)))

    def of_sentences(self, statistics: Numbers) -> Numbers:
        """Return each sentence's own score."""
        return self.of_totals(statistics)

    @property
    def direction(self) -> int:
        return 1 if self.higher_is_better else -1

    def point(self, score: float) -> float:
        """Return one point: a hundredth of the scale, which is 100 for BLEU and 1 for COMET.

        Where a metric states no upper bound, one of its scores tells which of the two it has.
        """
        if np.isfinite(self.bounds[1]) and self.bounds[1] > 0:
            return self.bounds[1] / 100
        return 1.0 if self.automatic or abs(score) > 1 else 0.01


def evaluation_set(
    references: Sequence[Iterable[str]],
    sources: Iterable[str],
    language: str,
    glossary: Iterable[tuple[str, str]] = (),
) -> EvaluationSet:
    """Return the evaluation set for references in a known language."""
    writing, lines = writing_of(language), without_blanks([list(text) for text in references])
    return EvaluationSet(lines, list(sources), language, writing, writing.tokenize, list(glossary))


def measure(metric: Metric, systems: Sequence[Sequence[str]], test: EvaluationSet) -> Numbers:
    """Return a metric's statistics of each system, after checking that they can be scored."""
    found = np.asarray(metric.statistics(systems, test), np.float64)
    if found.ndim != 3 or found.shape[:2] != (len(systems), len(test)):
        raise InputError(f"The metric {metric.name} must give a score for each sentence.")
    if not np.isfinite(found).all():
        line = int(np.argwhere(~np.isfinite(found))[0, 1]) + 1
        raise InputError(f"The metric {metric.name} gave no finite score for sentence {line}.")
    return found


def ratio(above: Numbers, below: Numbers) -> Numbers:
    return np.asarray(np.divide(above, below, out=np.zeros_like(above), where=below > 0))


def without_blanks(references: Sequence[Sequence[str]]) -> list[Sequence[str | None]]:
    """Return the references with None for a blank line, unless its sentence has no other."""
    sentences = []
    for choices in zip(*references, strict=True):
        written = [line if line.strip() else None for line in choices]
        sentences.append(written if any(written) else ["", *written[1:]])
    return list(zip(*sentences, strict=True)) or [()]


def model_signature(model: str) -> str:
    """Identify a model on the Hub by its name, and one on this machine by its content."""
    if not (path := Path(model).expanduser()).exists():
        return model
    files = [path] if path.is_file() else sorted(path.glob("*.safetensors"))
    return f"{path.name}-{digest_of(list(map(file_digest, files)))[:8]}"
