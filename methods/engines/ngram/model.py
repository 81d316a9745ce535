"""An n-gram model over words, and its stored form."""

import json
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from damt_bench.base.files import replacing
from damt_bench.base.format_versions import readable_version
from damt_bench.methods.engines.ngram.automaton import ARC, STATE, Automaton, score_tokens
from damt_bench.methods.engines.ngram.vocabulary import BEGIN, Vocabulary

FORMAT = 1
_ARRAYS = {"unigrams": ARC, "arcs": ARC, "states": STATE}


@dataclass(frozen=True, eq=False)
class NgramModel:
    order: int
    vocabulary: Vocabulary
    automaton: Automaton
    loaded_from: Path | None = None

    def word_scores(self, lines: Iterable[str]) -> NDArray[np.float32]:
        """Return the natural log probability of each word and each line's end, in one array."""
        return self.token_scores(self.vocabulary.encode(lines))

    def token_scores(self, tokens: NDArray[np.int32]) -> NDArray[np.float32]:
        """Return the `word_scores` of text that the model's vocabulary has encoded."""
        scores = np.empty(len(tokens), np.float32)
        score_tokens(self.automaton, tokens, scores)
        return scores[np.not_equal(tokens, BEGIN)]

    def save(self, folder: Path) -> None:
        """Write the model. A loaded one shares its arrays with the copy by hard links."""
        folder.mkdir(parents=True, exist_ok=True)
        for name in _ARRAYS:
            # An old file is replaced, not overwritten: it may be mapped, or linked elsewhere.
            with replacing(folder / f"{name}.npy") as partial:
                if not (self.loaded_from and _linked(self.loaded_from / f"{name}.npy", partial)):
                    with partial.open("wb") as file:
                        np.save(file, getattr(self.automaton, name), allow_pickle=False)
        write_header(
            folder / "ngram.json",
            order=self.order,
            start=self.automaton.start,
            words=self.vocabulary.words,
        )

    @classmethod
    def load(cls, folder: Path) -> "NgramModel":
        header = read_header(folder / "ngram.json")
        # Writable and aligned, like a new model's arrays: numba sees any others as a new type.
        arrays = {
            name: np.asarray(np.load(folder / f"{name}.npy", mmap_mode="c")).view(dtype)
            for name, dtype in _ARRAYS.items()
        }
        automaton = Automaton(**arrays, start=header["start"])
        return cls(header["order"], Vocabulary(header["words"]), automaton, folder)


def _linked(original: Path, link: Path) -> bool:
    try:
        link.hardlink_to(original)
    except OSError:
        return False
    return True


def write_header(path: Path, **fields: object) -> None:
    path.write_text(json.dumps({"format": FORMAT, **fields}), encoding="utf-8")


def read_header(path: Path) -> dict[str, Any]:
    header: dict[str, Any] = json.loads(path.read_text(encoding="utf-8"))
    readable_version(path, header["format"], FORMAT)
    return header
