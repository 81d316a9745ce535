"""A causal model's tokeniser as one of ours."""

import functools
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from damt_bench.methods.engines.chat.thoughts import is_of_thought, without_thoughts
from damt_bench.methods.engines.neural.networks.causal.framing import Framing
from damt_bench.methods.engines.neural.sentences import Sentences
from damt_bench.methods.engines.neural.tokeniser import Tokeniser, begins_word

# A byte-level vocabulary spells each byte as itself if that is printable, and else from U+0100 on.
_PRINTABLE = [*range(0x21, 0x7F), *range(0xA1, 0xAD), *range(0xAE, 0x100)]
_BYTES = {chr(byte): byte for byte in _PRINTABLE} | {
    chr(0x100 + place): byte for place, byte in enumerate(sorted({*range(256)} - {*_PRINTABLE}))
}


class CausalTokeniser(Tokeniser):
    """A tokeniser that puts `gap` before each sentence. The model's `size` may be the larger."""

    def __init__(self, hf_tokeniser: Any, framing: Framing, size: int, gap: str) -> None:
        self._hf_tokeniser, self._framing, self._size, self._gap = hf_tokeniser, framing, size, gap
        self._known = len(hf_tokeniser)
        self.tags = framing.tags
        # GPT-2 calls its end token unknown too.
        self.unknown = (
            None if hf_tokeniser.unk_token == hf_tokeniser.eos_token else hf_tokeniser.unk_token_id
        )
        added = hf_tokeniser.added_tokens_decoder.items()
        self._thought_marks = {number for number, token in added if is_of_thought(token.content)}
        self._hidden = framing.special - self._thought_marks
        self.mask = framing.encode_after(":", [" _"])[0][-1]

    @functools.cached_property
    def pieces(self) -> list[str]:
        """The pieces as SentencePiece would spell them, whatever the vocabulary is."""
        spelled = self._hf_tokeniser.convert_ids_to_tokens(range(min(self._known, self._size)))
        pieces = [piece or "" for piece in spelled] + [""] * (self._size - len(spelled))
        return list(map(_respelled, pieces)) if {"Ġ", "Ċ"} <= set(pieces) else pieces

    @functools.cached_property
    def starts_word(self) -> NDArray[np.bool_]:  # type: ignore[override]
        return np.array(list(map(begins_word, self.pieces)))

    def encode(self, lines: Sequence[str]) -> Sentences:
        lead, texts = ":" if self._gap else "\n", [line and self._gap + line for line in lines]
        return Sentences.of(self._framing.encode_after(lead, texts, plain=True) if lines else [])

    def decode(self, sentences: Sentences) -> list[str]:
        # A thought is taken out only where its mark is one token. Other such text is a sentence's.
        texts = [
            self.text(row)
            if self._thought_marks.isdisjoint(row)
            else without_thoughts(self.text(row))
            for row in sentences
        ]
        return [" ".join(text.splitlines()).strip() for text in texts]

    def text(self, tokens: Sequence[int]) -> str:
        """Return a chat's answer with its line breaks and thoughts, or another's first line."""
        kept = [token for token in tokens if token < self._known and token not in self._hidden]
        text: str = self._hf_tokeniser.decode(kept, clean_up_tokenization_spaces=False)
        return text if self._framing.is_chat else text.partition("\n")[0]


def _respelled(piece: str) -> str:
    spelled = bytes(_BYTES.get(character, 0) for character in piece)
    text = spelled.decode(errors="replace")
    return f"<0x{spelled[0]:X}>" if text[:1] == "\ufffd" else text.replace(" ", "▁")
