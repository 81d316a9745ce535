"""A Hugging Face tokeniser as one of ours."""

import functools
import itertools
from collections.abc import Sequence
from typing import Any

import numpy as np

from damt_bench.methods.engines.neural.networks.hugging_face.respelling import UNKNOWN, respelled
from damt_bench.methods.engines.neural.sentences import Sentences
from damt_bench.methods.engines.neural.tokeniser import Tokeniser, begins_word


def vocabulary_of(hf_tokeniser: Any, target: bool) -> dict[str, int]:
    """Return the id of each piece, on the source side or on the target side."""
    if target and getattr(hf_tokeniser, "separate_vocabs", False):
        return dict(hf_tokeniser.target_encoder)
    # M2M's languages are in the vocabulary even where its files do not list them.
    return {**hf_tokeniser.get_vocab(), **getattr(hf_tokeniser, "lang_token_to_id", {})}


class HuggingFaceTokeniser(Tokeniser):
    """One side of a translation model's tokeniser. Only Marian cuts a `target` differently.

    `size` is that of the model's vocabulary, which may be larger. `added` has the characters that
    training gave it.
    """

    def __init__(
        self, hf_tokeniser: Any, size: int, tags: Sequence[int], target: bool, added: str = ""
    ) -> None:
        self._hf_tokeniser, self._side = hf_tokeniser, "text_target" if target else "text"
        ids = {piece: n for piece, n in vocabulary_of(hf_tokeniser, target).items() if n < size}
        self._known, unknown = max(ids.values()) + 1, hf_tokeniser.unk_token_id
        self.tags, self.unknown = tags, unknown
        self._pieces = {number: piece for piece, number in ids.items()} | {unknown: UNKNOWN}
        self._added = {character: ids[character] for character in added if character in ids}
        self.mask = ids.get("<mask>", ids.get("<extra_id_0>", unknown))
        self.starts_word = np.zeros(size, np.bool_)
        self.starts_word[[n for piece, n in ids.items() if begins_word(piece)]] = True
        special = [
            *hf_tokeniser.all_special_tokens,
            *getattr(hf_tokeniser, "supported_language_codes", []),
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
            self._hf_tokeniser, add_special_tokens=False, split_special_tokens=True, verbose=False
        )
        rows = encode(**{self._side: list(lines)})["input_ids"]
        # A unigram model has its special tokens among its pieces, and so still finds them.
        spelled = self._spelled
        return Sentences.of([[n for t in row for n in spelled.get(t, (t,))] for row in rows])

    def respelled(self, outputs: Sentences, sources: Sequence[str], language: str) -> Sentences:
        if not self._added:
            return outputs
        rows, doubtful = list(outputs), {self.unknown, *self._added.values()}
        for row, source in zip(rows, sources, strict=True):
            if not doubtful.isdisjoint(row):
                pieces = [self._pieces.get(token, " ") for token in row]
                text = respelled("".join(pieces), source, "".join(self._added), language)
                for place, end in enumerate(itertools.accumulate(map(len, pieces))):
                    if row[place] in doubtful:
                        row[place] = self._added.get(text[end - 1], row[place])
        return Sentences.of(rows)

    def decode(self, sentences: Sentences) -> list[str]:
        rows = ([token for token in row if token < self._known] for row in sentences)
        lines = (self._hf_tokeniser.decode(row, skip_special_tokens=True) for row in rows)
        return [line.replace("\n", " ") for line in lines]
