"""The answers of one model or service, kept so that none is paid for twice."""

import contextlib
import json
import threading
import time
from collections.abc import Callable, Mapping
from typing import NamedTuple, TypeVar

from filelock import FileLock

from damt_bench.base.context import step_context
from damt_bench.base.files import digest_of
from damt_bench.base.locations import cache_folder

FORMAT_VERSION = 1
Question = TypeVar("Question")


class Answer(NamedTuple):
    text: str
    tokens: int = 0
    """Read and written."""
    cut: bool = False
    """Whether it reached the length limit."""


Keep = Callable[[str, Answer], None]
"""Stores the answer to the question of that key. Any thread may call it."""


class AnswerStore:
    """A file of JSON lines that only grows, so that a crash loses at most its last line."""

    def __init__(self, model: str) -> None:
        folder = (step_context().cache or cache_folder()) / "answers"
        self._path = folder / f"{digest_of([FORMAT_VERSION, model])[:32]}.jsonl"
        self._answers: dict[str, tuple[Answer, float]] = {}
        self._read = 0

    def __len__(self) -> int:
        return len(self._answers)

    def missing(self, questions: Mapping[str, Question]) -> dict[str, Question]:
        with contextlib.suppress(FileNotFoundError), self._path.open("rb") as file:
            file.seek(self._read)
            lines = file.read().rpartition(b"\n")[0]
            self._read += len(lines)
            for line in lines.split(b"\n"):
                with contextlib.suppress(ValueError, TypeError):
                    key, text, tokens, cut, seconds = json.loads(line)
                    self._answers.setdefault(key, (Answer(text, tokens, cut), seconds))
        return {key: question for key, question in questions.items() if key not in self._answers}

    def answers(
        self,
        questions: Mapping[str, Question],
        ask: Callable[[dict[str, Question], Keep], None],
        *,
        in_turns: bool,
    ) -> dict[str, Answer]:
        """Stored, or else asked for. `in_turns` lets only one process ask at a time.

        The step is charged the tokens and time of all, so that its cost is the same either way.
        """
        context = step_context()
        self._path.parent.mkdir(0o700, parents=True, exist_ok=True)
        before = context.elapsed[0]
        with FileLock(self._path.with_suffix(".turn")) if in_turns else contextlib.nullcontext():
            if missing := self.missing(questions):
                ask(missing, self._keeper(len(missing)))
        found = {key: self._answers[key] for key in questions if key in self._answers}
        context.tokens += sum(answer.tokens for answer, _ in found.values())
        context.set_elapsed(before + sum(it for _, it in found.values()), context.elapsed[1])
        return {key: answer for key, (answer, _) in found.items()}

    def _keeper(self, wanted: int) -> Keep:
        progress, threads = step_context().progress, threading.Lock()
        processes = FileLock(self._path.with_suffix(".lock"))
        done, last = 0, time.monotonic()

        def keep(key: str, answer: Answer) -> None:
            nonlocal done, last
            with threads, processes, self._path.open("a", encoding="utf-8") as file:
                done, seconds, last = done + 1, time.monotonic() - last, time.monotonic()
                # The first line feed ends a line that a crash may have torn.
                file.write(f"\n{json.dumps([key, *answer, round(seconds, 6)])}\n")
                self._answers[key] = answer, seconds
                progress(done, wanted)

        return keep
