"""A plugin's outside system, whose translations are stored as they come."""

import functools
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from damt_bench.base.context import step_context
from damt_bench.base.files import digest_of, file_digest
from damt_bench.base.keys.code_version import code_of, is_ours
from damt_bench.base.stored_values import Stored, load_value, save_value
from damt_bench.methods.engines.chat.answer_store import Answer, AnswerStore, Keep
from damt_bench.methods.systems.system import System, checked_translation

LINES_A_CALL = 50


@dataclass
class ExternalSystem(System):
    system: System
    identity: str

    @classmethod
    def around(cls, stored: Stored[System], given_files: list[str]) -> Self:
        """Systems share their translations if they have the same code and files, given or saved."""
        system = stored.load()
        files = sorted(path for path in stored.folder.rglob("*") if path.is_file())
        code = {name: it for name, it in code_of(type(system)).items() if not is_ours(name)}
        return cls(system, digest_of([list(map(file_digest, files)), given_files, code]))

    def translate(self, sentences: Sequence[str]) -> list[str]:
        context = step_context()
        context.device = "external"
        asked = {digest_of(line)[:32]: line for line in sentences if line.strip()}
        answers = self._store.answers(asked, self._ask, in_turns=True)
        outputs = {line: answers[key].text for key, line in asked.items()}
        if empty := sum(not output.strip() for output in outputs.values()):
            context.warn(f"The outside system gave nothing for {empty:,} lines.")
        return [outputs.get(line, "") for line in sentences]

    def _ask(self, asked: dict[str, str], keep: Keep) -> None:
        context, keys = step_context(), list(asked)
        for first in range(0, len(keys), LINES_A_CALL):
            part, before = keys[first : first + LINES_A_CALL], context.tokens
            outputs = checked_translation(self.system, [asked[key] for key in part])
            # The store charges the step, now and whenever the answers are used again.
            share, rest = divmod(context.tokens - before, len(part))
            context.tokens = before
            for number, (key, output) in enumerate(zip(part, outputs, strict=True)):
                keep(key, Answer(output, share + (number < rest)))

    @functools.cached_property
    def _store(self) -> AnswerStore:
        return AnswerStore(self.identity)

    def training_text(self) -> list[str]:
        return self.system.training_text()

    def holds_memory(self) -> bool:
        return self.system.holds_memory()

    def save(self, folder: Path) -> None:
        save_value([self.system, self.identity], folder)

    @classmethod
    def load(cls, folder: Path) -> Self:
        return cls(*load_value(folder))
