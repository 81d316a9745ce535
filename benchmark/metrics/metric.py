"""What a metric is: statistics for each sentence, a score from their sum, and a signature."""

import functools
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import ClassVar

import numpy as np
from numpy.typing import NDArray

from damt_bench.base.files import digest_of, file_digest
from damt_bench.base.keys.code_version import code_of
from damt_bench.datasets.text.writing import SPACED, Writing

Numbers = NDArray[np.float64]


@dataclass(frozen=True)
class EvaluationSet:
    """All that outputs are judged against."""

    references: Sequence[Sequence[str | None]]
    """The lines of each reference. None where a sentence lacks that one."""
    sources: Sequence[str] | None = None
    language: str = "und"
    """Of the references."""
    writing: Writing = SPACED
    tokenize: str = "13a"
    """sacreBLEU's tokeniser for BLEU."""
    glossary: Sequence[tuple[str, str]] = ()

    def __len__(self) -> int:
        return len(self.references[0])

    def part(self, span: slice) -> "EvaluationSet":
        sources = None if self.sources is None else self.sources[span]
        return replace(self, references=[it[span] for it in self.references], sources=sources)

    def choices(self) -> list[list[str]]:
        """Each sentence's references."""
        by_sentence = zip(*self.references, strict=True)
        return [[line for line in lines if line is not None] for lines in by_sentence]

    @functools.cached_property
    def digest(self) -> str:
        glossary = [self.glossary] if self.glossary else []
        return digest_of([self.references, self.sources, self.language, *glossary])


@dataclass(frozen=True)
class Metric:
    """Override `sentence_scores` for a mean over sentences, or else `statistics`."""

    argument: str = ""
    """What follows a colon in `--metrics`, such as a model's name."""

    name: ClassVar[str]
    title: ClassVar[str] = ""
    higher_is_better: ClassVar[bool] = True
    bounds: ClassVar[tuple[float, float]] = (-np.inf, np.inf)
    decimals: ClassVar[int] = 2
    automatic: ClassVar[bool] = False
    """Whether every test set that does not `lack` anything for it gets it unasked."""
    light: ClassVar[bool] = False
    """Whether it needs no model, so that a report may compute it, and in parts."""
    gpu: ClassVar[bool] = False

    def check(self) -> None:
        """Raise InputError if a package or a model is missing. Called before any work."""

    def lack(self, test: EvaluationSet) -> str | None:
        """What it needs that this set does not have."""
        return None

    def sentence_scores(self, outputs: Sequence[str], test: EvaluationSet) -> Sequence[float]:
        raise NotImplementedError

    def statistics(self, systems: Sequence[Sequence[str]], test: EvaluationSet) -> Numbers:
        """Systems by sentences by statistics."""
        scores = np.array([self.sentence_scores(lines, test) for lines in systems], np.float64)
        return np.stack([scores, np.ones_like(scores)], axis=-1)

    def of_totals(self, totals: Numbers) -> Numbers:
        """Scores of summed statistics, in the last axis. By default, the first over the second."""
        return ratio(totals[..., 0], totals[..., 1])

    def signature(self, test: EvaluationSet) -> str:
        """Differs wherever two scores cannot be compared."""
        code = digest_of(sorted(code_of(type(self)).items()))[:8]
        return f"nrefs:{len(test.references)}|code:{code}" + f"|{self.argument}" * bool(
            self.argument
        )

    def stored_as(self, test: EvaluationSet) -> str:
        """Metrics that share this and a signature share their statistics."""
        return self.name

    def score(self, statistics: Numbers) -> float:
        """For an array of sentences by statistics."""
        return float(self.of_totals(statistics.sum(axis=0)))

    def of_sentences(self, statistics: Numbers) -> Numbers:
        """Each sentence's own score."""
        return self.of_totals(statistics)

    @property
    def direction(self) -> int:
        return 1 if self.higher_is_better else -1


def ratio(above: Numbers, below: Numbers) -> Numbers:
    return np.asarray(np.divide(above, below, out=np.zeros_like(above), where=below > 0))


def without_blanks(references: Sequence[Sequence[str]]) -> list[Sequence[str | None]]:
    """A blank line is no reference, unless its sentence has no other."""
    sentences = []
    for choices in zip(*references, strict=True):
        written = [line if line.strip() else None for line in choices]
        sentences.append(written if any(written) else ["", *written[1:]])
    return list(zip(*sentences, strict=True)) or [()]


def model_signature(model: str) -> str:
    """A model on the Hub by its name, and one on this machine by its content."""
    if not (path := Path(model).expanduser()).exists():
        return model
    files = [path] if path.is_file() else sorted(path.glob("*.safetensors"))
    return f"{path.name}-{digest_of(list(map(file_digest, files)))[:8]}"
