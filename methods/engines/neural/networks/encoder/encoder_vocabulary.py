"""Some of a checkpoint's own pieces, with bytes for all that they cannot spell."""

import functools
import json
import re
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from tokenizers import models

from damt_bench.base.format_versions import readable_version
from damt_bench.methods.engines.neural.sentences import Sentences
from damt_bench.methods.engines.neural.tokeniser import StoredTokeniser, begins_word

FORMAT_VERSION = 1
PIECES_FILE = "pieces.json"
SPACE = "▁"
_CONTROLS = ["<s>", "</s>", "<mask>", *(f"<tag{number}>" for number in range(4))]
FIRST_BYTE = len(_CONTROLS)
RESERVED = [*_CONTROLS, *(f"<0x{byte:02X}>" for byte in range(256))]
"""The tokens that come before the checkpoint's pieces."""
_LONGEST_WORD = 100  # Greedy matching takes quadratic time, so a longer word is cut.
_WORD = re.compile(f" [^ ]{{0,{_LONGEST_WORD}}}|[^ ]{{1,{_LONGEST_WORD}}}")
_CACHED_WORDS = 2**16


class EncoderVocabulary(StoredTokeniser):
    """Any line comes back as it went in, since nothing is normalised.

    A word is split as the checkpoint splits it, as far as its pieces were kept. With WordPiece, a
    word that follows punctuation without a space is split as the rest of a word.
    """

    start, end, mask = range(3)
    tags = range(3, FIRST_BYTE)

    def __init__(self, pieces: Sequence[str], scores: Sequence[float] | None) -> None:
        """With `scores` a word is split by a unigram model, and without them as by WordPiece."""
        self.pieces, self._scores = list(pieces), None if scores is None else list(scores)
        self.starts_word = np.array([begins_word(piece) for piece in (*RESERVED, *pieces)])
        self.starts_word[:FIRST_BYTE] = True
        spelled = [piece.replace(SPACE, " ") for piece in pieces]
        self._bytes = [
            *(b"" for _ in _CONTROLS),
            *(bytes([byte]) for byte in range(256)),
            *(piece.encode() for piece in spelled),
        ]
        alphabet = "".join(piece for piece in spelled if len(piece) == 1)
        self._unknown = re.compile(f"([^{re.escape(alphabet)}])")
        self._model: models.Model
        if scores is None:
            numbers = {piece: number for number, piece in enumerate(spelled)}
            self._model = models.WordPiece(
                numbers, continuing_subword_prefix="", max_input_chars_per_word=_LONGEST_WORD + 1
            )
        else:
            self._model = models.Unigram(list(zip(spelled, scores, strict=True)), None, False)
        self._tokens_of = functools.lru_cache(_CACHED_WORDS)(self._split)

    def _split(self, word: str) -> list[int]:
        tokens: list[int] = []
        for place, part in enumerate(self._unknown.split(word)):
            if place % 2:
                tokens += (FIRST_BYTE + byte for byte in part.encode(errors="replace"))
            elif part:
                tokens += (len(RESERVED) + token.id for token in self._model.tokenize(part))
        return tokens

    def encode(self, lines: Sequence[str]) -> Sentences:
        words = (_WORD.findall(f" {line}") if line else [] for line in lines)
        return Sentences.of(
            [[token for word in of_line for token in self._tokens_of(word)] for of_line in words]
        )

    def decode(self, sentences: Sentences) -> list[str]:
        spelled = (b"".join(self._bytes[token] for token in tokens) for tokens in sentences)
        lines = (line.decode(errors="replace") for line in spelled)
        return [line.removeprefix(" ").replace("\n", " ") for line in lines]

    def knows(self, text: str) -> bool:
        return not self._unknown.search(text)

    def save(self, folder: Path) -> None:
        stored = {"format_version": FORMAT_VERSION, "pieces": self.pieces, "scores": self._scores}
        (folder / PIECES_FILE).write_text(json.dumps(stored, ensure_ascii=False), "utf-8")

    @classmethod
    def load(cls, folder: Path) -> "EncoderVocabulary":
        stored = json.loads((folder / PIECES_FILE).read_bytes())
        readable_version(folder / PIECES_FILE, stored["format_version"], FORMAT_VERSION)
        return cls(stored["pieces"], stored["scores"])
