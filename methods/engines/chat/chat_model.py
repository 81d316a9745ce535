"""A language model that can be prompted, wherever it runs."""

import functools
from abc import ABC, abstractmethod
from collections.abc import Iterable, Sequence
from typing import ClassVar

from damt_bench.base.files import digest_of
from damt_bench.methods.engines.chat.answer_store import Answer, AnswerStore, Keep
from damt_bench.methods.engines.chat.prompts import Prompt


class ChatModel(ABC):
    is_remote: ClassVar[bool]

    @abstractmethod
    def identity(self) -> str:
        """Differs wherever the answer to one prompt could."""

    @abstractmethod
    def ask(self, prompts: dict[str, Prompt], keep: Keep) -> None:
        """Hand each answer to `keep` as it comes. A prompt that is refused gets none."""

    def answers(self, prompts: Sequence[Prompt]) -> list[Answer | None]:
        found = self._store.answers(_keyed(prompts), self.ask, in_turns=self.is_remote)
        return [found.get(_key(prompt)) for prompt in prompts]

    def unanswered(self, prompts: Iterable[Prompt]) -> list[Prompt]:
        return list(self._store.missing(_keyed(prompts)).values())

    @functools.cached_property
    def _store(self) -> AnswerStore:
        return AnswerStore(self.identity())


def _key(prompt: Prompt) -> str:
    return digest_of([prompt.messages(), prompt.text()])[:32]


def _keyed(prompts: Iterable[Prompt]) -> dict[str, Prompt]:
    return {_key(prompt): prompt for prompt in prompts}
