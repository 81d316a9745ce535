"""The base of the systems that add something around one other system."""

from dataclasses import dataclass, fields
from pathlib import Path
from typing import Self

from damt_bench.base.stored_values import load_value, save_value
from damt_bench.methods.systems.system import System


@dataclass
class Wrapper(System):
    """A system around another. A subclass is a dataclass, and is saved field by field."""

    system: System

    def unreadable(self, text: str) -> set[str]:
        return self.system.unreadable(text)

    def count_subwords(self, text: str) -> int:
        return self.system.count_subwords(text)

    def training_text(self) -> list[str]:
        return self.system.training_text()

    def holds_memory(self) -> bool:
        return self.system.holds_memory()

    def save(self, folder: Path) -> None:
        save_value({field.name: getattr(self, field.name) for field in fields(self)}, folder)

    @classmethod
    def load(cls, folder: Path) -> Self:
        return cls(**load_value(folder))
