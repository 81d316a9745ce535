"""A lossless SentencePiece vocabulary, shared by both languages."""

import io
import itertools
import re
from collections import Counter
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import sentencepiece

from damt_bench.base.context import StepError
from damt_bench.base.corpus import Text
from damt_bench.methods.engines.neural.sentences import Sentences
from damt_bench.methods.engines.neural.tokeniser import StoredTokeniser, begins_word

_TAGS = [f"<tag{number}>" for number in range(4)]
_RESERVED = 256 + 3 + len(_TAGS)  # Bytes, <unk>, </s> and <mask>.
_SAMPLE_LINES = 1_000_000
_COVERAGE = 0.9995

# SentencePiece reads U+2581 as a space, so a private-use character escapes it.
_ESCAPES = {"▁": "\ue000\ue001", "\ue000": "\ue000\ue000"}
_ESCAPE = str.maketrans(_ESCAPES)
_UNESCAPE = {escaped: plain for plain, escaped in _ESCAPES.items()}
_ESCAPED = re.compile("|".join(_UNESCAPE))


class SubwordVocabulary(StoredTokeniser):
    """BPE pieces with byte fallback: any line comes back as it went in."""

    def __init__(self, model: bytes) -> None:
        self._model = model
        self._pieces = sentencepiece.SentencePieceProcessor(model_proto=model, num_threads=1)
        self.end = self._pieces.eos_id()
        self.mask = self._pieces.piece_to_id("<mask>")
        self.tags = self._pieces.piece_to_id(_TAGS)
        pieces = self._pieces.id_to_piece(list(range(self._pieces.get_piece_size())))
        self.starts_word = np.array([begins_word(piece) for piece in pieces])

    @classmethod
    def learn(cls, texts: Sequence[Text], size: int) -> "SubwordVocabulary":
        """Learn at most `size` pieces, from an even sample of large texts."""
        stride = sum(map(len, texts)) // _SAMPLE_LINES + 1
        sample = itertools.islice(itertools.chain.from_iterable(texts), 0, None, stride)
        lines = [line.translate(_ESCAPE) for line in sample if line.strip()]
        if not lines:
            raise StepError("There is no text to learn a vocabulary from.")
        counts = np.sort(list(Counter("".join(lines)).values()))[::-1]
        alphabet = int(np.searchsorted(counts.cumsum(), _COVERAGE * counts.sum())) + 2
        if size < _RESERVED + alphabet:
            raise StepError(
                f"A vocabulary of {size} pieces cannot hold this text's alphabet. "
                f"Set vocabulary to at least {_RESERVED + alphabet}."
            )
        model = io.BytesIO()
        sentencepiece.SentencePieceTrainer.train(
            sentence_iterator=iter(lines),
            model_writer=model,
            model_type="bpe",
            vocab_size=size,
            hard_vocab_limit=False,
            character_coverage=_COVERAGE,
            byte_fallback=True,
            normalization_rule_name="identity",
            remove_extra_whitespaces=False,
            unk_id=0,
            eos_id=1,
            bos_id=-1,
            control_symbols=["<mask>", *_TAGS],
            num_threads=1,
            minloglevel=2,
        )
        return cls(model.getvalue())

    def encode(self, lines: Sequence[str]) -> Sentences:
        return Sentences.of([self._pieces.encode(line.translate(_ESCAPE)) for line in lines])

    def decode(self, sentences: Sentences) -> list[str]:
        lines = (self._pieces.decode(tokens).replace("\n", " ") for tokens in sentences)
        return [_ESCAPED.sub(lambda found: _UNESCAPE[found[0]], line) for line in lines]

    def knows(self, text: str) -> bool:
        return not any(map(self._pieces.is_byte, self._pieces.encode(text)))

    def save(self, folder: Path) -> None:
        (folder / "sentencepiece.model").write_bytes(self._model)

    @classmethod
    def load(cls, folder: Path) -> "SubwordVocabulary":
        return cls((folder / "sentencepiece.model").read_bytes())
