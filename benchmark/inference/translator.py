"""A system of a run or an export, put to work."""

import os
import threading
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import overload

import regex

from damt_bench.base.context import StepError, private_context
from damt_bench.base.errors import InputError
from damt_bench.base.plugins import load_plugins
from damt_bench.base.segments import Flag, Segment, Translation
from damt_bench.datasets.text.languages import Pair
from damt_bench.datasets.text.normalisation import normalise
from damt_bench.datasets.text.sentence_splitting import is_blank
from damt_bench.datasets.text.white_space import normalised_in_layout
from damt_bench.inference.memory_files import read_memory
from damt_bench.methods.engines.retrieval.translation_memory import SAFE_MATCH
from damt_bench.methods.systems.system import System, checked_decode
from damt_bench.methods.systems.wrappers.memory import MemorySystem
from damt_bench.methods.systems.wrappers.span_protection import SpanProtection
from damt_bench.methods.systems.wrappers.standard import as_scored
from damt_bench.results.stored_systems import open_system
from damt_bench.scoring.texts import lines_of

Files = str | os.PathLike[str] | Sequence[str | os.PathLike[str]]


@dataclass(frozen=True)
class Translator:
    """A loaded system. Threads may share it, and take turns."""

    system: System
    pair: Pair
    _lock: threading.Lock = field(default_factory=threading.Lock, repr=False, compare=False)

    @overload
    def translate(self, text: str, domain: str | None = None) -> str: ...  # type: ignore[overload-overlap]
    @overload
    def translate(self, text: Iterable[str], domain: str | None = None) -> list[str]: ...
    def translate(self, text: str | Iterable[str], domain: str | None = None) -> str | list[str]:
        """Translate one string line for line, or each string of a list."""
        if isinstance(text, str):
            return "\n".join(self.translate(text.split("\n"), domain))
        return [translation.text for translation in self.decode(text, domain)]

    def decode(self, texts: str | Iterable[str], domain: str | None = None) -> list[Translation]:
        """Return each string's translation, with its flags and its origin."""
        given = [texts] if isinstance(texts, str) else lines_of("the text", texts, "utf-8").lines
        lines = [normalised_in_layout(line, self.pair.source) for line in given]
        segments = [Segment(line, domain) for line in lines if not is_blank(line)]
        try:
            with self._lock, private_context():
                outputs = iter(checked_decode(self.system, segments) if segments else ())
        except StepError as error:  # Such as an endpoint that is down.
            raise InputError(str(error)) from None
        return [
            Translation(regex.sub(r"\S", "", line), origin="source")
            if is_blank(line)
            else self._finished(line, next(outputs))
            for line in lines
        ]

    def _finished(self, source: str, output: Translation) -> Translation:
        has_layout = source != normalise(source, self.pair.source)
        normal_form = normalised_in_layout if has_layout else normalise
        output = replace(output, text=normal_form(output.text, self.pair.target))
        return output.flagged([Flag.EMPTY]) if is_blank(output.text) else output


def load_system(
    folder: str | os.PathLike[str],
    method: str | None = None,
    *,
    pair: str | None = None,
    domains: str | None = None,
    seed: int | None = None,
    size: int | None = None,
    plugins: str | Path | Sequence[str | Path] = (),
    memory: Files = (),
    min_match: float = 100 * SAFE_MATCH,
    keep: str | Sequence[str] = (),
    protect: bool = False,
) -> Translator:
    """Load an export, or a run folder's system by its method or label.

    `memory`, `min_match` and `keep` are the flags of `damt-bench translate`. With `protect` or
    `keep`, spans are protected even in a system that was scored without protection.
    """
    patterns = _checked_patterns([keep] if isinstance(keep, str) else keep)
    if not 50 <= min_match <= 100:
        raise InputError(f"--min-match is a percentage from 50 to 100, which {min_match:g} is not.")
    if not memory and min_match != 100 * SAFE_MATCH:
        raise InputError(
            "--min-match applies to the file of --memory, and none is named. A system's own "
            "memory keeps the threshold that it was scored with."
        )
    load_plugins(plugins)
    stored = open_system(Path(folder), method, pair, domains, seed, size)
    if protect or patterns:
        system = stored.system.wrapped(lambda inner: SpanProtection(inner, stored.pair, patterns))
    else:
        system = as_scored(stored.system, stored.pair, stored.protect)
    if files := [memory] if isinstance(memory, str | os.PathLike) else memory:
        pairs = [entry for file in files for entry in read_memory(Path(file), stored.pair)]
        system = MemorySystem(pairs, min_match / 100, system)
    return Translator(system, stored.pair)


def _checked_patterns(patterns: Sequence[str]) -> tuple[str, ...]:
    for pattern in patterns:
        try:
            regex.compile(pattern)
        except regex.error as error:
            raise InputError(
                f"--keep {pattern} is not a regular expression: {error}. Write \\ before a "
                "bracket or another sign that is meant as it stands."
            ) from None
    return tuple(patterns)
