"""A plugin's outside system, whose translations are stored as they come."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from damt_bench.base.context import step_context
from damt_bench.base.files import digest_of, file_digest
from damt_bench.base.keys.code_version import code_of, is_ours
from damt_bench.base.stored_values import Stored, load_value
from damt_bench.methods.engines.chat.answer_store import Answer, AnswerStore, Keep
from damt_bench.methods.systems.system import System, checked_translation
from damt_bench.methods.systems.wrappers.wrapper import Wrapper

LINES_A_CALL = 50


@dataclass
class ExternalSystem(Wrapper):
    """Within a run, it sends no line twice. Outside a run, it always asks the system."""

    identity: str
    """Systems of one identity share their translations."""
    attempt: str
    """The run that its translations are kept for. Blank if a version lets them be kept for good."""

    takes_wrappers = False

    @classmethod
    def around(
        cls, stored: Stored[System], given_files: list[str], version: str = "", attempt: str = ""
    ) -> Self:
        """Identify a system by its version, its code, and the files that it is given and saves."""
        system = stored.load()
        files = sorted(path for path in stored.folder.rglob("*") if path.is_file())
        code = {name: hashed for name, hashed in code_of(type(system)).items() if not is_ours(name)}
        identity = digest_of([list(map(file_digest, files)), given_files, code, version])
        return cls(system, identity, attempt)

    def translate(self, sentences: Sequence[str]) -> list[str]:
        context = step_context()
        context.device = "external"
        asked = {digest_of(line)[:32]: line for line in sentences if line.strip()}
        answers: dict[str, Answer] = {}
        if context.cache is None:
            self._ask(asked, answers.__setitem__)
        else:
            folder = context.cache / "work" / self.attempt / "scratch" if self.attempt else None
            answers = AnswerStore(self.identity, folder).answers(asked, self._ask, in_turns=True)
        outputs = {line: answers[key].text for key, line in asked.items()}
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

    @classmethod
    def load(cls, folder: Path) -> System:  # type: ignore[override]
        stored = load_value(folder)
        # Format 2 stored a list, and scored the system inside our wrappers, like any other.
        system: System = stored[0] if isinstance(stored, list) else cls(**stored)
        return system
