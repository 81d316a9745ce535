"""Queries through KenLM (Heafield 2011), which the extra `kenlm` installs."""

import os
import tempfile
from collections.abc import Iterable
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from damt_bench.base.errors import InputError
from damt_bench.base.extras import require_extra
from damt_bench.methods.engines.ngram.arpa import LN_10, escape, read_arpa, write_arpa
from damt_bench.methods.engines.ngram.model import NgramModel
from damt_bench.methods.engines.ngram.perplexity import LanguageModel

ORDERS = range(2, 7)
_BINARY_MAGIC = b"mmap lm "


class KenlmModel:
    """A KenLM binary or an ARPA file."""

    def __init__(self, path: Path) -> None:
        require_extra("kenlm", "Querying with KenLM", "kenlm", limit="on Python up to 3.12")
        import kenlm

        config = kenlm.Config()
        config.show_progress = False
        config.arpa_complain = kenlm.ARPALoadComplain.NONE
        try:
            self._model = kenlm.Model(os.fsencode(path), config)
        except (OSError, UnicodeDecodeError) as error:
            raise InputError(f"{path}: KenLM cannot load this model. {error}") from None

    @classmethod
    def of(cls, model: NgramModel) -> "KenlmModel":
        """Hand one of our models to KenLM."""
        if model.order not in ORDERS:
            raise InputError(f"KenLM takes orders {ORDERS[0]} to {ORDERS[-1]}, not {model.order}.")
        with tempfile.TemporaryDirectory() as folder:
            path = Path(folder, "model.arpa")
            write_arpa(model, path)
            return cls(path)

    def word_scores(self, lines: Iterable[str]) -> NDArray[np.float32]:
        # KenLM splits on ASCII white space only, and reads "<s>" as a symbol.
        sentences = (" ".join(map(escape, line.split())) for line in lines)
        scores = (word[0] for sentence in sentences for word in self._model.full_scores(sentence))
        return np.fromiter(scores, np.float32) * np.float32(LN_10)


def open_model(path: Path, kenlm: bool = False) -> LanguageModel:
    """Open a user's own model. KenLM reads its binaries, and ARPA files too if asked."""
    with path.open("rb") as file:
        is_binary = file.read(len(_BINARY_MAGIC)) == _BINARY_MAGIC
    return KenlmModel(path) if kenlm or is_binary else read_arpa(path)
