"""The wrapper that makes any system give back the tags and placeholders of its input."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import Self

from damt_bench.base.context import step_context
from damt_bench.base.corpus import Text
from damt_bench.base.stored_values import load_value, save_value
from damt_bench.datasets.text.inline_codes import codes_in, gives_back
from damt_bench.methods.systems.system import System, checked_translation, translate_text
from damt_bench.methods.systems.wrappers.tag_restoring import PlainSentence

RESTORED = "lines whose tags or placeholders were put back"
UNTRANSLATED = "lines left untranslated to keep their tags or placeholders"
"""The names of the notes that count them."""


@dataclass
class TagProtection(System):
    """A line that the system gets right stays. Any other is translated again without its codes."""

    system: System

    def translate(self, sentences: Sequence[str]) -> list[str]:
        outputs = checked_translation(self.system, sentences)
        damaged = {
            line: PlainSentence(source)
            for line, source in enumerate(sentences)
            if codes_in(source) and not gives_back(source, outputs[line])
        }
        texts = [text for plain in damaged.values() for text in plain.texts()]
        translations = iter(checked_translation(self.system, texts) if texts else ())
        notes = step_context().notes
        for line, plain in damaged.items():
            outputs[line] = plain.restored(list(islice(translations, len(plain.texts()))))
            note = UNTRANSLATED if plain.texts() and outputs[line] == sentences[line] else RESTORED
            notes[note] = notes.get(note, 0) + 1
        return outputs

    def save(self, folder: Path) -> None:
        save_value(self.system, folder)

    @classmethod
    def load(cls, folder: Path) -> Self:
        return cls(load_value(folder))


def translate_protected(system: System, text: Text, language: str) -> Text:
    return translate_text(TagProtection(system), text, language)
