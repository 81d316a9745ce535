"""A neural system that keeps the lexicon it was trained with, for people to read."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Self

from damt_bench.methods.engines.lexicon.lexicon import Lexicon
from damt_bench.methods.systems.neural_system import NeuralSystem
from damt_bench.methods.systems.system import System


@dataclass
class LexiconSystem(NeuralSystem):
    lexicon: Lexicon = field(default_factory=lambda: Lexicon([]))

    def training_text(self) -> list[str]:
        return [*super().training_text(), "A lexicon of the training text's words, as plain text."]

    def holds_memory(self) -> bool:
        """The lexicon holds single words, and no sentence."""
        return False

    def export(self, form: str, folder: Path) -> dict[str, Any]:
        self.lexicon.save(folder)
        return super().export(form, folder)

    def save(self, folder: Path) -> None:
        super().save(folder)
        self.lexicon.save(folder)

    @classmethod
    def load(cls, folder: Path) -> Self:
        system = super().load(folder)
        system.lexicon = Lexicon.load(folder)
        return system


def keep_lexicon(system: NeuralSystem, lexicon: Lexicon) -> System:
    return LexiconSystem(**vars(system), lexicon=lexicon)
