"""What every method builds."""

import re
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, ClassVar, Self

from damt_bench.base.context import StepError
from damt_bench.base.options import Options
from damt_bench.base.segments import Segment, Translation
from damt_bench.base.stored_values import save_value

OWN_FORMAT = "damt-bench"
EXPORTED = "system"
"""Where in an export a system in our own format lies."""
_LINE_BREAK = re.compile(r"[\n\r]")


class System(ABC):
    """A finished translator for one direction.

    A subclass defines `translate`, which is the simple way, or `decode`. It gets the other one.
    """

    takes_wrappers: ClassVar[bool] = True
    """False for an outside system, which is scored as it writes."""

    def __init_subclass__(cls, **arguments: Any) -> None:
        super().__init_subclass__(**arguments)
        # Each class keeps its two methods in step, whatever its parents defined.
        own = next(vars(kind) for kind in cls.__mro__ if {"translate", "decode"} & set(vars(kind)))
        if "decode" not in own:
            cls.decode = _decode_through_translate(cls)  # type: ignore[method-assign]
        elif "translate" not in own:
            cls.translate = _translate_through_decode(cls)  # type: ignore[method-assign]
        # A plugin's subclass may store more than its parent, so it must speak for itself.
        if not cls.__module__.startswith("damt_bench."):
            for statement in {"holds_memory", "training_text"} - vars(cls).keys():
                setattr(cls, statement, getattr(System, statement))

    def translate(self, sentences: Sequence[str]) -> list[str]:
        """Return one line for each line, and a blank line for a blank one."""
        raise StepError(f"{type(self).__name__} needs a `translate` or a `decode`.")

    def decode(
        self, segments: Sequence[Segment], search: Options | None = None
    ) -> list[Translation]:
        """Return one translation for each segment.

        `search` takes the place of the system's own settings of search, if it is of their kind.
        """
        raise StepError(f"{type(self).__name__} needs a `translate` or a `decode`.")

    @abstractmethod
    def save(self, folder: Path) -> None:
        """Write all that `load` needs into an existing, empty folder."""

    @classmethod
    @abstractmethod
    def load(cls, folder: Path) -> Self: ...

    def unreadable(self, text: str) -> set[str]:
        """Return the characters of this text that the model would drop or rewrite."""
        return set()

    def count_subwords(self, text: str) -> int:
        """Return how many subwords the model cuts this text into, or 0 if that is not known."""
        return 0

    def wrapped(self, wrap: Callable[["System"], "System"]) -> "System":
        """Return the system inside a wrapper. One that must see whole lines wraps only its part."""
        return wrap(self)

    def training_text(self) -> list[str]:
        """Return a sentence about each part of the training text that a saved copy holds."""
        return ["Not stated by its plugin. Take it to hold all the text that it read."]

    def holds_memory(self) -> bool:
        """Return whether a saved copy holds training sentences. Exporting it then needs a flag."""
        return True

    def formats(self) -> tuple[str, ...]:
        """Return what it can be exported as. The first is the default."""
        return (OWN_FORMAT,)

    def export(self, form: str, folder: Path) -> dict[str, Any]:
        """Write it into an empty folder, and return the settings that the format cannot hold."""
        save_value(self, folder / EXPORTED)
        return {}


class _Line(str):
    """A line that remembers its translation.

    Its flags then survive a plugin's `translate` that passes on another system's lines.
    """

    translation: Translation


def as_lines(translations: Iterable[Translation]) -> list[str]:
    """Return the texts, as `translate` does."""
    lines: list[str] = []
    for translation in translations:
        line = _Line(translation.text)
        line.translation = translation
        lines.append(line)
    return lines


def _decode_through_translate(kind: type[System]) -> Any:
    def decode(
        self: System, segments: Sequence[Segment], search: Options | None = None
    ) -> list[Translation]:
        lines = kind.translate(self, [segment.text for segment in segments])
        return [
            line.translation if isinstance(line, _Line) else Translation(line) for line in lines
        ]

    return decode


def _translate_through_decode(kind: type[System]) -> Any:
    def translate(self: System, sentences: Sequence[str]) -> list[str]:
        segments = [Segment(sentence) for sentence in sentences]
        return as_lines(kind.decode(self, segments, None))

    return translate


def checked_decode(
    system: System, segments: Sequence[Segment], search: Options | None = None
) -> list[Translation]:
    """Decode, and make sure that each segment gets one translation, with no new line break."""
    translations = system.decode(segments, search)
    if len(translations) != len(segments):
        raise StepError(
            f"{type(system).__name__} gave {len(translations)} lines for {len(segments)}."
        )
    return [
        translation
        if _LINE_BREAK.search(segment.text)
        else replace(translation, text=_LINE_BREAK.sub(" ", translation.text))
        for segment, translation in zip(segments, translations, strict=True)
    ]


def checked_translation(system: System, lines: Sequence[str]) -> list[str]:
    """Translate plain lines, and make sure that each gets exactly one line."""
    segments = [Segment(line) for line in lines]
    return [translation.text for translation in checked_decode(system, segments)]
