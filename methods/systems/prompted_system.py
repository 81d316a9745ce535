"""A prompted language model as a system."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, fields
from itertools import compress
from pathlib import Path
from typing import Self

from damt_bench.base.context import StepError, step_context
from damt_bench.base.corpus import Parallel, Text
from damt_bench.base.options import Options
from damt_bench.base.segments import Segment, Translation
from damt_bench.base.stored_values import load_value, save_value
from damt_bench.datasets.text.normalisation import normalise
from damt_bench.methods.engines.chat.answer_reading import read_answer
from damt_bench.methods.engines.chat.answer_store import Answer
from damt_bench.methods.engines.chat.chat_model import ChatModel
from damt_bench.methods.engines.chat.prompter import Prompter
from damt_bench.methods.systems.system import System


@dataclass
class PromptedSystem(System):
    """A language model, and what it is shown with each line."""

    model: ChatModel
    prompter: Prompter

    def decode(
        self, segments: Sequence[Segment], search: Options | None = None
    ) -> list[Translation]:
        asked = list(dict.fromkeys(segment for segment in segments if segment.text.strip()))
        prompts = [self.prompter.prompt(segment.text, segment.context) for segment in asked]
        found = {}
        for segment, prompt, answer in zip(
            asked, prompts, self.model.answers(prompts), strict=True
        ):
            text, _, cut = answer or Answer("")
            found[segment] = read_answer(text, prompt, cut)
        return [found.get(segment, Translation("")) for segment in segments]

    def training_text(self) -> list[str]:
        held = {
            "The pairs that it takes its examples from, word for word.": self.holds_memory(),
            "The glossary.": self.prompter.glossary is not None,
        }
        return list(compress(held, held.values()))

    def holds_memory(self) -> bool:
        return self.prompter.pairs is not None

    def save(self, folder: Path) -> None:
        names = [field.name for field in fields(self.prompter)]
        prompter = {name: getattr(self.prompter, name) for name in names}
        save_value([self.model, prompter], folder)

    @classmethod
    def load(cls, folder: Path) -> Self:
        model, prompter = load_value(folder)
        return cls(model, Prompter(**prompter))


def spread_sample(text: Text, most: int) -> list[str]:
    """Return up to `most` lines, evenly spaced."""
    wanted = {number * len(text) // most for number in range(most)}
    return [line for number, line in enumerate(text) if number in wanted]


def back_translate_by_prompt(system: PromptedSystem, text: Text, most: int) -> Parallel:
    """Pair up to `most` lines with their back-translations, leaving out those with none."""
    context, language = step_context(), system.prompter.target
    lines = spread_sample(text, most)
    translations = system.decode([Segment(line) for line in lines])
    sources = [normalise(translation.text, language) for translation in translations]
    flags = Counter(str(flag) for translation in translations for flag in sorted(translation.flags))
    context.notes["answers in back-translation"] = dict(flags)
    context.notes["back-translated"] = len(lines)
    if flagged := sum(bool(translation.flags) for translation in translations):
        context.warn(f"{flagged:,} of {len(lines):,} answers were doubtful, cut or empty.")
    context.warnings[:] = [f"In back-translation: {warning}" for warning in context.warnings]
    if not any(sources):
        raise StepError("Every back-translation is empty, so there is no example to show.")
    return Parallel(
        Text.write(filter(None, sources), language, context.folder),
        Text.write(compress(lines, sources), text.language, context.folder),
    )
