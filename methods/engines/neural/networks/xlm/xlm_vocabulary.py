"""XLM's vocabulary: Moses's tokeniser, then byte pair encoding. Case is kept."""

import functools
import itertools
import json
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, Self

import numpy as np

from damt_bench.base.errors import InputError
from damt_bench.base.models.checkpoint import read_object
from damt_bench.datasets.readers.lines import read_lines
from damt_bench.datasets.text.languages import primary
from damt_bench.methods.engines.neural.sentences import Sentences
from damt_bench.methods.engines.neural.tokeniser import StoredTokeniser, Tokeniser

_WORD_END = "</w>"
_MASK = 5
_TAGS = [f"<special{number}>" for number in range(2, 6)]
_UNWRITTEN = {"<s>", "</s>", "<pad>", "<unk>", *(f"<special{number}>" for number in range(10))}
_REMEMBERED_WORDS = 500_000
_FEW = 0.002
_WITHOUT_DIACRITICS = str.maketrans("ăâîșşțţĂÂÎȘŞȚŢ", "aaissttAAISSTT")


class XlmVocabulary(StoredTokeniser):
    """Reads and writes text that is already split into words."""

    def __init__(self, ids: Mapping[str, int], merges: Sequence[tuple[str, ...]]) -> None:
        self._ids, self._ranks = dict(ids), {pair: rank for rank, pair in enumerate(merges)}
        self._pieces = {number: piece for piece, number in ids.items() if piece not in _UNWRITTEN}
        self._parts = {"".join(pair): pair for pair in reversed(merges) if len(pair) == 2}
        self._words: dict[str, list[int]] = {}
        self.end, self._unknown, self.mask = ids["</s>"], ids["<unk>"], _MASK
        self.tags = [ids[tag] for tag in _TAGS if tag in ids]
        # A piece says where a word ends, not where one begins. Noise is then on pieces, as it is
        # in the code of Jin et al.
        self.starts_word = np.ones(max(ids.values()) + 1, np.bool_)

    def encode(self, lines: Sequence[str]) -> Sentences:
        return Sentences.of(
            [[n for word in line.split() for n in self._cut(word)] for line in lines]
        )

    def decode(self, sentences: Sentences) -> list[str]:
        joined = ("".join(self._pieces.get(n, "") for n in tokens) for tokens in sentences)
        return [" ".join(line.replace(_WORD_END, " ").split()) for line in joined]

    def _cut(self, word: str) -> list[int]:
        if word in self._words:
            return self._words[word]
        pieces = [*word[:-1], word[-1] + _WORD_END]
        while ranked := [
            (self._ranks[pair], place)
            for place, pair in enumerate(itertools.pairwise(pieces))
            if pair in self._ranks
        ]:
            _, place = min(ranked)
            pieces[place : place + 2] = [pieces[place] + pieces[place + 1]]
        ids = [number for piece in pieces for number in self._known_parts(piece)]
        if len(self._words) < _REMEMBERED_WORDS:
            self._words[word] = ids
        return ids

    def _known_parts(self, piece: str) -> list[int]:
        """As in fastBPE, a merge is undone if the vocabulary lacks what it made."""
        if piece in self._ids or piece not in self._parts:
            return [self._ids.get(piece, self._unknown)]
        return [number for part in self._parts[piece] for number in self._known_parts(part)]

    @property
    def has_romanian_letters(self) -> bool:
        """A few pieces have them even so, from names in the other language's text."""
        return sum("ă" in piece for piece in self._ids) > _FEW * len(self._ids)

    def save(self, folder: Path) -> None:
        (folder / "vocab.json").write_text(json.dumps(self._ids, ensure_ascii=False), "utf-8")
        merges = "".join(" ".join(pair) + "\n" for pair in self._ranks)
        (folder / "merges.txt").write_bytes(merges.encode())

    @classmethod
    def load(cls, folder: Path) -> Self:
        for name in ("vocab.json", "merges.txt"):
            if not (folder / name).is_file():
                raise InputError(f"{folder} has no {name}. Save the model's tokeniser there too.")
        ids = read_object(folder / "vocab.json")
        if not {"</s>", "<unk>"} <= ids.keys():
            raise InputError(f"{folder / 'vocab.json'} lacks </s> or <unk>, so it is not XLM's.")
        return cls(ids, [tuple(line.split()[:2]) for line in read_lines(folder / "merges.txt")])


class XlmTokeniser(Tokeniser):
    """Reads and writes ordinary text in one language."""

    def __init__(self, vocabulary: StoredTokeniser, language: str) -> None:
        self._vocabulary, self._language = vocabulary, primary(language)
        self.mask, self.tags = vocabulary.mask, vocabulary.tags
        self.starts_word = vocabulary.starts_word
        # XLM's scripts take them off, so its Romanian checkpoint has never seen any.
        stripped = self._language == "ro" and not getattr(vocabulary, "has_romanian_letters", True)
        self._replaced = _WITHOUT_DIACRITICS if stripped else {}

    def encode(self, lines: Sequence[str]) -> Sentences:
        normaliser, splitter, _ = _moses(self._language)
        # A tab would go with the other control characters, and join two words.
        plain = (
            normaliser.normalize(" ".join(line.translate(self._replaced).split())) for line in lines
        )
        return self._vocabulary.encode(
            [splitter.tokenize(line, escape=False, return_str=True) for line in plain]
        )

    def decode(self, sentences: Sentences) -> list[str]:
        joiner = _moses(self._language)[2]
        lines = self._vocabulary.decode(sentences)
        return [joiner.detokenize(line.split(), unescape=False) for line in lines]


@functools.cache
def _moses(language: str) -> tuple[Any, Any, Any]:
    from sacremoses import MosesDetokenizer, MosesPunctNormalizer, MosesTokenizer

    normaliser = MosesPunctNormalizer(
        language, pre_replace_unicode_punct=True, post_remove_control_chars=True
    )
    return normaliser, MosesTokenizer(language), MosesDetokenizer(language)
