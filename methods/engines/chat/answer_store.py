"""The answers of one model or service, kept so that none is paid for twice."""

import contextlib
import functools
import json
import threading
import time
import uuid
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

from filelock import FileLock

from damt_bench.base.context import step_context
from damt_bench.base.files import digest_of
from damt_bench.base.locations import cache_folder

FORMAT_VERSION = 2
"""Format 1 has the same lines, but may hold answers that a server broke off."""
Question = TypeVar("Question")


class Answer(NamedTuple):
    """What a model wrote for one question."""

    text: str
    tokens: int = 0
    """The tokens that it read and wrote."""
    cut: bool = False
    """Whether it reached the length limit."""


Keep = Callable[[str, Answer], None]
"""Stores the answer to the question of that key. Any thread may call it."""


class AnswerStore:
    """A file of JSON lines that only grows, so that a crash loses at most its last line.

    An answer in a file of format 1 is used if `is_whole` accepts its question and its text.
    """

    def __init__(
        self,
        model: str,
        folder: Path | None = None,
        is_whole: Callable[[Any, str], bool] | None = None,
    ) -> None:
        folder = folder or (step_context().cache or cache_folder()) / "answers"
        self._path, self._path_1 = (
            folder / f"{digest_of([version, model])[:32]}.jsonl" for version in (FORMAT_VERSION, 1)
        )
        self._is_whole = is_whole
        self._answers: dict[str, tuple[Answer, float]] = {}
        self._bytes_read = 0

    def identifier(self) -> str:
        """Return a name for the file, which changes if the file is deleted and made anew."""
        with self._lock(), self._path.open("rb") as file:
            return digest_of(file.readline().decode(errors="replace"))[:32]

    def missing(self, questions: Mapping[str, Question]) -> dict[str, Question]:
        """Return the questions that have no stored answer."""
        added, self._bytes_read = _read(self._path, self._bytes_read)
        for key, entry in added.items():
            self._answers.setdefault(key, entry)
        for key in questions.keys() & self._answers_1.keys():
            answer, _ = entry = self._answers_1[key]
            if self._is_whole is None or self._is_whole(questions[key], answer.text):
                self._answers.setdefault(key, entry)
        return {key: question for key, question in questions.items() if key not in self._answers}

    def answers(
        self,
        questions: Mapping[str, Question],
        ask: Callable[[dict[str, Question], Keep], None],
        *,
        in_turns: bool,
    ) -> dict[str, Answer]:
        """Return the stored answers, after asking for those that are missing.

        `in_turns` lets only one process ask at a time. The step is charged the tokens and time of
        every answer, so that its cost is the same whether they were stored or not.
        """
        context = step_context()
        self._path.parent.mkdir(0o700, parents=True, exist_ok=True)
        before = context.elapsed[0]
        with FileLock(self._path.with_suffix(".turn")) if in_turns else contextlib.nullcontext():
            if missing := self.missing(questions):
                if doubted := len(missing.keys() & self._answers_1.keys()):
                    context.warn(
                        f"{doubted:,} answers that an earlier release stored were asked for "
                        "again, because the server may have broken them off."
                    )
                ask(missing, self._keeper(len(missing)))
        found = {key: self._answers[key] for key in questions if key in self._answers}
        context.tokens += sum(answer.tokens for answer, _ in found.values())
        seconds = sum(seconds for _, seconds in found.values())
        context.set_elapsed(before + seconds, context.elapsed[1])
        return {key: answer for key, (answer, _) in found.items()}

    @functools.cached_property
    def _answers_1(self) -> dict[str, tuple[Answer, float]]:
        return _read(self._path_1, 0)[0]

    def _lock(self) -> FileLock:
        """Return the lock on writing, after making the file if there is none."""
        self._path.parent.mkdir(0o700, parents=True, exist_ok=True)
        lock = FileLock(self._path.with_suffix(".lock"))
        with lock, self._path.open("a", encoding="utf-8") as file:
            if not file.tell():
                print(
                    json.dumps({"format_version": FORMAT_VERSION, "id": uuid.uuid4().hex}),
                    file=file,
                )
        return lock

    def _keeper(self, wanted: int) -> Keep:
        progress, threads, processes = step_context().progress, threading.Lock(), self._lock()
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


def _read(path: Path, start: int) -> tuple[dict[str, tuple[Answer, float]], int]:
    """Return the answers from byte `start` on, with their seconds, and where whole lines end."""
    found: dict[str, tuple[Answer, float]] = {}
    lines = b""
    with contextlib.suppress(FileNotFoundError), path.open("rb") as file:
        file.seek(start)
        lines = file.read().rpartition(b"\n")[0]
    for line in lines.split(b"\n"):
        with contextlib.suppress(ValueError, TypeError):
            key, text, tokens, cut, seconds = json.loads(line)
            found.setdefault(key, (Answer(text, tokens, cut), seconds))
    return found, start + len(lines)
