"""A Hugging Face tokeniser as one of ours."""

import functools
from collections.abc import Sequence
from typing import Any

import numpy as np

from damt_bench.methods.engines.neural.sentences import Sentences
from damt_bench.methods.engines.neural.tokeniser import Tokeniser, begins_word


def vocabulary_of(tokenizer: Any, target: bool) -> dict[str, int]:
    if target and getattr(tokenizer, "separate_vocabs", False):
        return dict(tokenizer.target_encoder)
    # M2M's languages are in the vocabulary even where its files do not list them.
    return {**tokenizer.get_vocab(), **getattr(tokenizer, "lang_token_to_id", {})}


class HuggingFaceTokeniser(Tokeniser):
    def __init__(self, tokenizer: Any, size: int, tags: Sequence[int], target: bool) -> None:
        """`size` is the model's, which may be larger. Only Marian cuts a `target` differently."""
        self._tokenizer, self._side = tokenizer, "text_target" if target else "text"
        ids = {piece: n for piece, n in vocabulary_of(tokenizer, target).items() if n < size}
        self._known, unknown = max(ids.values()) + 1, tokenizer.unk_token_id
        self.tags = tags
        self.mask = ids.get("<mask>", ids.get("<extra_id_0>", unknown))
        self.starts_word = np.zeros(size, np.bool_)
        self.starts_word[[n for piece, n in ids.items() if begins_word(piece)]] = True
        special = [
            *tokenizer.all_special_tokens,
            *getattr(tokenizer, "supported_language_codes", []),
        ]
        self._spelled = {
            ids[token]: [ids.get(character, unknown) for character in token]
            for token in special
            if ids.get(token, unknown) != unknown
        }

    def encode(self, lines: Sequence[str]) -> Sentences:
        if not lines:
            return Sentences.of([])
        encode = functools.partial(
            self._tokenizer, add_special_tokens=False, split_special_tokens=True, verbose=False
        )
        rows = encode(**{self._side: list(lines)})["input_ids"]
        # A unigram model has its special tokens among its pieces, and so still finds them.
        spelled = self._spelled
        return Sentences.of([[n for t in row for n in spelled.get(t, (t,))] for row in rows])

    def decode(self, sentences: Sentences) -> list[str]:
        rows = ([token for token in row if token < self._known] for row in sentences)
        lines = (self._tokenizer.decode(row, skip_special_tokens=True) for row in rows)
        return [line.replace("\n", " ") for line in lines]
