"""A tuned phrase-based model, with the text processing around it."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import islice
from pathlib import Path
from typing import Self

import numpy as np

from damt_bench.base.context import step_context
from damt_bench.base.format_versions import readable_version
from damt_bench.base.options import Options
from damt_bench.base.segments import Segment, Translation
from damt_bench.base.stored_values import load_value, save_value
from damt_bench.datasets.text.by_sentence import by_sentence
from damt_bench.datasets.text.languages import Pair
from damt_bench.methods.engines.phrase.decoding.candidates import Candidates
from damt_bench.methods.engines.phrase.decoding.decoder import decode, spell
from damt_bench.methods.engines.phrase.decoding.log_linear_model import LogLinearModel
from damt_bench.methods.engines.phrase.phrase_settings import PhraseSettings
from damt_bench.methods.engines.phrase.text.marked_text import MarkedText
from damt_bench.methods.engines.phrase.text.moses_text import MosesText
from damt_bench.methods.engines.phrase.text.tokenising import Spacing
from damt_bench.methods.engines.phrase.text.truecasing import Truecaser
from damt_bench.methods.systems.system import System

TEXT_VERSION = 2
_BATCH = 1000
_LONGEST = 1000  # Tokens. The search's memory grows with them, so a longer line goes in pieces.


@dataclass(frozen=True, eq=False)
class PhraseSystem(System):
    pair: Pair
    truecaser: Truecaser
    """The truecaser of the source language."""
    model: LogLinearModel
    weights: dict[str, float]
    settings: PhraseSettings
    dev_bleu: float = 0.0
    spacing: Spacing = ()
    """How the target language is spaced."""
    text_version: int = TEXT_VERSION
    """The text processing that it was trained with, and that its tables are spelled in."""
    split_sentences: bool = False
    """Whether it translates each sentence of a line alone."""

    @property
    def text(self) -> MosesText | MarkedText:
        if self.text_version == 1:
            return MosesText(self.pair, self.truecaser)
        return MarkedText(self.pair, self.truecaser, self.spacing)

    def look_up(self, lines: Sequence[str]) -> Candidates:
        verbatim = self.text.verbatim if isinstance(self.text, MarkedText) else None
        return Candidates.look_up(self.model, lines, verbatim)

    def training_text(self) -> list[str]:
        return [
            "Every phrase pair and n-gram of the training text, with its counts. Most of its "
            "sentences can be put together again from them."
        ]

    def holds_memory(self) -> bool:
        """A short sentence is one phrase, and longer ones can be chained from their n-grams."""
        return True

    def decode(
        self, segments: Sequence[Segment], search: Options | None = None
    ) -> list[Translation]:
        if self.split_sentences:
            return by_sentence(self._decode_whole, segments, *self.pair.languages)
        return self._decode_whole(segments)

    def _decode_whole(self, segments: Sequence[Segment]) -> list[Translation]:
        context, outputs = step_context(), list[str]()
        sentences = [segment.text for segment in segments]
        weights = np.array([self.weights[name] for name in self.model.features])
        for start in range(0, len(sentences), _BATCH):
            batch = sentences[start : start + _BATCH]
            pieces = [list(_cut(self.text.prepare(sentence))) for sentence in batch]
            candidates = self.look_up([each for line in pieces for each in line])
            found = decode(candidates, weights, self.settings, threads=context.threads)
            translated = (spell(candidates, each) for each in found)
            for sentence, line in zip(batch, pieces, strict=True):
                outputs.append(self.text.finish(" ".join(islice(translated, len(line))), sentence))
            context.progress(len(outputs), len(sentences))
        return [Translation(output) for output in outputs]

    def save(self, folder: Path) -> None:
        plain = {"pair": str(self.pair), "settings": self.settings.model_dump()}
        # The corpus is left out here, and not on export, as another system may hold this one.
        model = replace(self.model, translation=self.model.translation.without_corpus())
        save_value(vars(self) | plain | {"model": model}, folder)

    @classmethod
    def load(cls, folder: Path) -> Self:
        fields = {"text_version": 1} | load_value(folder)
        readable_version(folder, fields["text_version"], TEXT_VERSION)
        typed = {
            "pair": Pair.parse(fields["pair"]),
            "settings": PhraseSettings(**fields["settings"]),
        }
        return cls(**fields | typed)


def _cut(line: str) -> Iterator[str]:
    tokens = line.split()
    return (" ".join(tokens[start : start + _LONGEST]) for start in range(0, len(tokens), _LONGEST))
