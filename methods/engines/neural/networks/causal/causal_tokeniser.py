"""A causal model's tokeniser as one of ours."""

import functools
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from damt_bench.methods.engines.neural.networks.causal.framing import Framing
from damt_bench.methods.engines.neural.sentences import Sentences
from damt_bench.methods.engines.neural.tokeniser import Tokeniser, begins_word

# A byte-level vocabulary spells each byte as itself if that is printable, and else from U+0100 on.
_PRINTABLE = [*range(0x21, 0x7F), *range(0xA1, 0xAD), *range(0xAE, 0x100)]
_BYTES = {chr(byte): byte for byte in _PRINTABLE} | {
    chr(0x100 + place): byte for place, byte in enumerate(sorted({*range(256)} - {*_PRINTABLE}))
}


class CausalTokeniser(Tokeniser):
    def __init__(self, tokenizer: Any, framing: Framing, size: int, gap: str) -> None:
        """`size` is the model's, which may be larger. `gap` is put before each sentence."""
        self._tokenizer, self._framing, self._size, self._gap = tokenizer, framing, size, gap
        self._known = len(tokenizer)
        self.tags = framing.tags
        self.mask = framing.encode_after(":", [" _"])[0][-1]

    @functools.cached_property
    def pieces(self) -> list[str]:
        """As SentencePiece would spell them, whatever the vocabulary is."""
        spelled = self._tokenizer.convert_ids_to_tokens(range(min(self._known, self._size)))
        pieces = [piece or "" for piece in spelled] + [""] * (self._size - len(spelled))
        return list(map(_respelled, pieces)) if {"Ġ", "Ċ"} <= set(pieces) else pieces

    @functools.cached_property
    def starts_word(self) -> NDArray[np.bool_]:  # type: ignore[override]
        return np.array(list(map(begins_word, self.pieces)))

    def encode(self, lines: Sequence[str]) -> Sentences:
        lead, texts = ":" if self._gap else "\n", [line and self._gap + line for line in lines]
        return Sentences.of(self._framing.encode_after(lead, texts, plain=True) if lines else [])

    def decode(self, sentences: Sentences) -> list[str]:
        return [" ".join(self.text(row).splitlines()).strip() for row in sentences]

    def text(self, tokens: Sequence[int]) -> str:
        """With the line breaks of a chat's answer. Any other answer ends with its first line."""
        kept = [it for it in tokens if it < self._known and it not in self._framing.special]
        text: str = self._tokenizer.decode(kept, clean_up_tokenization_spaces=False)
        return text if self._framing.is_chat else text.partition("\n")[0]


def _respelled(piece: str) -> str:
    spelled = bytes(_BYTES.get(character, 0) for character in piece)
    text = spelled.decode(errors="replace")
    return f"<0x{spelled[0]:X}>" if text[:1] == "\ufffd" else text.replace(" ", "▁")
