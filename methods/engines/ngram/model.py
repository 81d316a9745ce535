"""An n-gram model over words, and its stored form."""

import json
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from damt_bench.datasets.errors import InputError
from damt_bench.methods.engines.ngram.automaton import ARC, STATE, Automaton, score_tokens
from damt_bench.methods.engines.ngram.vocabulary import BEGIN, Vocabulary

FORMAT = 1
_ARRAYS = {"unigrams": ARC, "arcs": ARC, "states": STATE}


@dataclass(frozen=True, eq=False)
class NgramModel:
    order: int
    vocabulary: Vocabulary
    automaton: Automaton

    def word_scores(self, lines: Iterable[str]) -> NDArray[np.float32]:
        """The natural log probability of each word and each line's end, in one array."""
        return self.token_scores(self.vocabulary.encode(lines))

    def token_scores(self, tokens: NDArray[np.int32]) -> NDArray[np.float32]:
        """`word_scores` for text that the model's vocabulary has encoded."""
        scores = np.empty(len(tokens), np.float32)
        score_tokens(self.automaton, tokens, scores)
        return scores[np.not_equal(tokens, BEGIN)]

    def save(self, folder: Path) -> None:
        folder.mkdir(parents=True, exist_ok=True)
        for name in _ARRAYS:
            np.save(folder / f"{name}.npy", getattr(self.automaton, name), allow_pickle=False)
        header = {
            "format": FORMAT,
            "order": self.order,
            "start": self.automaton.start,
            "words": self.vocabulary.words,
        }
        (folder / "ngram.json").write_text(json.dumps(header), encoding="utf-8")

    @classmethod
    def load(cls, folder: Path) -> "NgramModel":
        header = json.loads((folder / "ngram.json").read_text(encoding="utf-8"))
        if header["format"] != FORMAT:
            raise InputError(
                f"{folder} holds an n-gram model of format {header['format']}, and this version "
                f"reads format {FORMAT}. Upgrade damt-bench."
            )
        # Writable and aligned, like a new model's arrays: numba would see any others as a new type.
        arrays = {
            name: np.asarray(np.load(folder / f"{name}.npy", mmap_mode="c")).view(dtype)
            for name, dtype in _ARRAYS.items()
        }
        automaton = Automaton(**arrays, start=header["start"])
        return cls(header["order"], Vocabulary(header["words"]), automaton)
