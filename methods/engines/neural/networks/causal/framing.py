"""The tokens that a causal model is given around a sentence."""

import datetime
import functools
from typing import Any, NamedTuple

import regex

from damt_bench.methods.engines.chat.prompts import Prompt

_SENTENCE, _ANSWER, _CUT = "\ue000", "\ue001", "\ue002"
_DAY = datetime.datetime(2025, 1, 1)
_PINNED = "{#- Pinned by damt-bench: a fixed date, and no thinking unless it is asked for. -#}"
_TAGS = 4


class Frame(NamedTuple):
    """The tokens of a prompt before and after its sentence."""

    before: list[int]
    after: list[int]


class Framing:
    """A model's prompts: in its chat template, or else as `German: ...` and `English:` lines."""

    def __init__(self, hf_tokeniser: Any) -> None:
        self._hf_tokeniser, self.is_chat = hf_tokeniser, bool(hf_tokeniser.chat_template)
        if self.is_chat:
            hf_tokeniser.chat_template = _pinned(hf_tokeniser.get_chat_template())
        added = hf_tokeniser.added_tokens_decoder.items()
        self.special = {n for n, token in added if token.special} | {*hf_tokeniser.all_special_ids}
        self.end: int = self.encode_after("x", ["\n"])[0][-1]
        self.gap = " "
        """What stands between the prompt and its answer."""
        if self.is_chat:
            asked = Prompt("de", "en", "x").messages()
            whole = self._chat([*asked, {"role": "assistant", "content": _ANSWER}], False)
            before, _, after = whole.partition(_ANSWER)
            self.gap = " " * (before.endswith(" ") and not self._chat(asked).endswith(" "))
            closing = [token for token in self._encode(after) if token in self.special]
            self.end = closing[0] if closing else hf_tokeniser.eos_token_id

    @functools.cached_property
    def tags(self) -> list[int]:
        """The special tokens that no prompt has, and that are thus free to be tags."""
        frame, hf_tokeniser = self.frame("de", "en"), self._hf_tokeniser
        used = {*frame.before, *frame.after, self.end, hf_tokeniser.eos_token_id}
        return sorted(self.special - used - {hf_tokeniser.bos_token_id})[-_TAGS:]

    def frame(self, source: str, target: str) -> Frame:
        """Return the frame for a sentence that begins with a space, as its other words do."""
        before, _, after = self._text(Prompt(source, target, _SENTENCE)).partition(f" {_SENTENCE}")
        return Frame(self._start() + self._encode(before), self.encode_after("x", [after])[0])

    def tokens(self, prompt: Prompt) -> list[int]:
        """Return the prompt's tokens. A special token that the user's text spells stays text."""

        def cut(text: str) -> str:
            return self._spelled.sub(lambda found: found[0][0] + _CUT + found[0][1:], text)

        examples, terms = (
            tuple((cut(one), cut(other)) for one, other in entries)
            for entries in (prompt.examples, prompt.terms)
        )
        sentence, *context = map(cut, (prompt.sentence, *prompt.context))
        safe = Prompt(prompt.source, prompt.target, sentence, examples, terms, tuple(context))
        pieces = self._text(safe).split(_CUT)
        return self._start() + [token for piece in pieces for token in self._encode(piece)]

    def encode_after(self, lead: str, texts: list[str], plain: bool = False) -> list[list[int]]:
        """Encode texts as if after `lead`, since at the start SentencePiece would add a space."""
        start = self._encode(lead)
        rows = self._hf_tokeniser(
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
        tokens = self._hf_tokeniser.convert_ids_to_tokens(sorted(self.special))
        return regex.compile("|".join(map(regex.escape, tokens)) or "(?!)")

    def _start(self) -> list[int]:
        """Return the start token, unless the model has none or its chat template writes it."""
        start = [self._hf_tokeniser.bos_token_id]
        return (
            start if not self.is_chat and self._hf_tokeniser("x")["input_ids"][:1] == start else []
        )

    def _text(self, prompt: Prompt) -> str:
        return self._chat(prompt.messages()) if self.is_chat else prompt.text()

    def _chat(self, messages: list[dict[str, str]], open_end: bool = True) -> str:
        text: str = self._hf_tokeniser.apply_chat_template(
            messages, tokenize=False, add_generation_prompt=open_end
        )
        return text

    def _encode(self, text: str, plain: bool = False) -> list[int]:
        options = {"add_special_tokens": False, "split_special_tokens": plain, "verbose": False}
        return list(self._hf_tokeniser(text, **options)["input_ids"])


def _pinned(template: str) -> str:
    """Return a template that gives one prompt on every day, and in an export as it does here."""
    if template.startswith(_PINNED) or not regex.search("strftime_now|enable_thinking", template):
        return template
    fields = [f"%{letter}" for letter in "aAbBdFHIjmMpSTyY"]
    replacements = "".join(f"|replace({field!r}, {_DAY.strftime(field)!r})" for field in fields)
    return (
        f"{_PINNED}{{% macro strftime_now(form) %}}{{{{ form|replace('%-d', '1'){replacements} }}}}"
        "{% endmacro %}{% set enable_thinking = enable_thinking|default(false) %}\n" + template
    )
