"""The tokens that a causal model is given around a sentence."""

import datetime
import functools
from dataclasses import replace
from typing import Any, NamedTuple

import regex

from damt_bench.methods.engines.chat.prompts import Prompt

_SENTENCE, _ANSWER, _CUT = "\ue000", "\ue001", "\ue002"
# Some templates tell the model today's date, and its output would then change from day to day.
_DAY = datetime.datetime(2025, 1, 1)
_TAGS = 4


class Frame(NamedTuple):
    before: list[int]
    after: list[int]


class Framing:
    """By the chat template or, where there is none, as `German: ...` and `English: ...` lines."""

    def __init__(self, tokenizer: Any) -> None:
        self._tokenizer, self.is_chat = tokenizer, bool(tokenizer.chat_template)
        added = tokenizer.added_tokens_decoder
        self.special = {n for n, it in added.items() if it.special} | {*tokenizer.all_special_ids}
        self.end: int = self.encode_after("x", ["\n"])[0][-1]
        self.gap = " "
        """What stands between the prompt and its answer."""
        if self.is_chat:
            asked = Prompt("de", "en", "x").messages()
            whole = self._chat([*asked, {"role": "assistant", "content": _ANSWER}], False)
            before, _, after = whole.partition(_ANSWER)
            self.gap = " " * (before.endswith(" ") and not self._chat(asked).endswith(" "))
            closing = [token for token in self._encode(after) if token in self.special]
            self.end = closing[0] if closing else tokenizer.eos_token_id

    @functools.cached_property
    def tags(self) -> list[int]:
        """Special tokens that no prompt has."""
        frame, tokenizer = self.frame("de", "en"), self._tokenizer
        used = {*frame.before, *frame.after, self.end, tokenizer.eos_token_id}
        return sorted(self.special - used - {tokenizer.bos_token_id})[-_TAGS:]

    def frame(self, source: str, target: str) -> Frame:
        """The sentence itself begins with a space, so that its first word is like any other."""
        before, _, after = self._text(Prompt(source, target, _SENTENCE)).partition(f" {_SENTENCE}")
        return Frame(self._start() + self._encode(before), self.encode_after("x", [after])[0])

    def tokens(self, prompt: Prompt) -> list[int]:
        """A special token that the user's text spells is cut in two, and so stays text."""

        def cut(text: str) -> str:
            return self._spelled.sub(lambda it: it[0][0] + _CUT + it[0][1:], text)

        examples, terms = (
            tuple((cut(one), cut(other)) for one, other in entries)
            for entries in (prompt.examples, prompt.terms)
        )
        safe = replace(prompt, sentence=cut(prompt.sentence), examples=examples, terms=terms)
        pieces = self._text(safe).split(_CUT)
        return self._start() + [token for piece in pieces for token in self._encode(piece)]

    def encode_after(self, lead: str, texts: list[str], plain: bool = False) -> list[list[int]]:
        """As after `lead`: at the start of a text, SentencePiece would add a space."""
        start = self._encode(lead)
        rows = self._tokenizer(
            [lead + text for text in texts],
            add_special_tokens=False,
            split_special_tokens=plain,
            verbose=False,
        )["input_ids"]
        return [
            row[len(start) :] if row[: len(start)] == start else self._encode(text, plain)
            for row, text in zip(rows, texts, strict=True)
        ]

    @functools.cached_property
    def _spelled(self) -> regex.Pattern[str]:
        tokens = self._tokenizer.convert_ids_to_tokens(sorted(self.special))
        return regex.compile("|".join(map(regex.escape, tokens)) or "(?!)")

    def _start(self) -> list[int]:
        """A chat template writes its own."""
        start = [self._tokenizer.bos_token_id]
        return start if not self.is_chat and self._tokenizer("x")["input_ids"][:1] == start else []

    def _text(self, prompt: Prompt) -> str:
        return self._chat(prompt.messages()) if self.is_chat else prompt.text()

    def _chat(self, messages: list[dict[str, str]], open_end: bool = True) -> str:
        text: str = self._tokenizer.apply_chat_template(
            messages,
            tokenize=False,
            add_generation_prompt=open_end,
            enable_thinking=False,
            strftime_now=_DAY.strftime,
        )
        return text

    def _encode(self, text: str, plain: bool = False) -> list[int]:
        options = {"add_special_tokens": False, "split_special_tokens": plain, "verbose": False}
        return list(self._tokenizer(text, **options)["input_ids"])
