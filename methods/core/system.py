"""What every method builds."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from pathlib import Path
from typing import Any, Self

from damt_bench.datasets.corpus import Text
from damt_bench.datasets.normalisation import normalise
from damt_bench.methods.engines.context import StepError, step_context
from damt_bench.methods.engines.stored_values import save_value

OWN_FORMAT = "damt-bench"
EXPORTED = "system"
"""Where in an export a system in our own format lies."""


class System(ABC):
    """A finished translator for one direction."""

    @abstractmethod
    def translate(self, sentences: Sequence[str]) -> list[str]:
        """N lines in give N lines out, blank for blank."""

    @abstractmethod
    def save(self, folder: Path) -> None:
        """Write all that `load` needs into an existing, empty folder."""

    @classmethod
    @abstractmethod
    def load(cls, folder: Path) -> Self: ...

    def training_text(self) -> list[str]:
        """A sentence on each thing of the training text that a saved copy holds."""
        return ["Not stated by its plugin. Take it to hold all the text that it read."]

    def holds_memory(self) -> bool:
        """Whether a saved copy holds training sentences as they are. Exporting it needs a flag."""
        return False

    def formats(self) -> tuple[str, ...]:
        """What it can be exported as. The first is the default."""
        return (OWN_FORMAT,)

    def export(self, form: str, folder: Path) -> dict[str, Any]:
        """Write it into an empty folder. Returns the settings that the format has no place for."""
        save_value(self, folder / EXPORTED)
        return {}


def checked_translation(system: System, lines: Sequence[str]) -> list[str]:
    outputs = system.translate(lines)
    if len(outputs) != len(lines):
        raise StepError(f"{type(system).__name__} gave {len(outputs)} lines for {len(lines)}.")
    return [output.replace("\n", " ").replace("\r", " ") for output in outputs]


def translate_text(system: System, text: Text, language: str) -> Text:
    """The text in `language`, line for line, and in the normal form that all other text has."""
    outputs = (normalise(line, language) for line in checked_translation(system, list(text)))
    return Text.write(outputs, language, step_context().folder)
