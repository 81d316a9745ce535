"""A language model that can be prompted, wherever it runs."""

import functools
from abc import ABC, abstractmethod
from collections.abc import Iterable, Sequence
from typing import ClassVar

from damt_bench.base.files import digest_of
from damt_bench.methods.engines.chat.answer_reading import is_plainly_whole
from damt_bench.methods.engines.chat.answer_store import Answer, AnswerStore, Keep
from damt_bench.methods.engines.chat.prompts import Prompt


class ChatModel(ABC):
    """A language model whose answers are stored, so that each prompt is sent once."""

    is_remote: ClassVar[bool]

    @abstractmethod
    def identity(self) -> str:
        """Return a string that differs wherever the answer to one prompt could."""

    @abstractmethod
    def ask(self, prompts: dict[str, Prompt], keep: Keep) -> None:
        """Hand each answer to `keep` as it comes."""

    def answers(self, prompts: Sequence[Prompt]) -> list[Answer | None]:
        """Return the answer to each prompt, or None where `ask` gave none."""
        found = self._store.answers(_keyed(prompts), self.ask, in_turns=self.is_remote)
        return [found.get(_key(prompt)) for prompt in prompts]

    def unanswered(self, prompts: Iterable[Prompt]) -> list[Prompt]:
        """Return the prompts that have no stored answer."""
        return list(self._store.missing(_keyed(prompts)).values())

    @functools.cached_property
    def _store(self) -> AnswerStore:
        return AnswerStore(self.identity(), is_whole=is_plainly_whole if self.is_remote else None)


def _key(prompt: Prompt) -> str:
    return digest_of([prompt.messages(), prompt.text()])[:32]


def _keyed(prompts: Iterable[Prompt]) -> dict[str, Prompt]:
    return {_key(prompt): prompt for prompt in prompts}
