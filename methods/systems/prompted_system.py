"""A prompted language model as a system."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, fields
from itertools import compress
from pathlib import Path
from typing import Self

from damt_bench.base.context import StepError, step_context
from damt_bench.base.corpus import Parallel, Text
from damt_bench.base.stored_values import load_value, save_value
from damt_bench.datasets.text.normalisation import normalise
from damt_bench.methods.engines.chat.answer_reading import read_answer
from damt_bench.methods.engines.chat.chat_model import ChatModel
from damt_bench.methods.engines.chat.prompter import Prompter
from damt_bench.methods.systems.system import System

_FAULTY = "Answers that were not one clean line"


@dataclass
class PromptedSystem(System):
    model: ChatModel
    prompter: Prompter

    def translate(self, sentences: Sequence[str]) -> list[str]:
        """A sentence whose answer is empty or refused gets a blank line."""
        asked = [line for line in dict.fromkeys(sentences) if line.strip()]
        prompts = list(map(self.prompter.prompt, asked))
        outputs, faults = {}, Counter[str]()
        for prompt, answer in zip(prompts, self.model.answers(prompts), strict=True):
            if answer is None:
                faults["refused"] += 1
                continue
            outputs[prompt.sentence], found = read_answer(answer.text, prompt)
            faults.update([*sorted(found), *["cut at the length limit"] * answer.cut])
        _count(faults)
        return [outputs.get(line, "") for line in sentences]

    def training_text(self) -> list[str]:
        held = {
            "The pairs that it takes its examples from, word for word.": self.holds_memory(),
            "The glossary.": self.prompter.glossary is not None,
        }
        return list(compress(held, held.values()))

    def holds_memory(self) -> bool:
        return self.prompter.pairs is not None

    def save(self, folder: Path) -> None:
        prompter = {it.name: getattr(self.prompter, it.name) for it in fields(self.prompter)}
        save_value([self.model, prompter], folder)

    @classmethod
    def load(cls, folder: Path) -> Self:
        model, prompter = load_value(folder)
        return cls(model, Prompter(**prompter))


def _count(faults: Counter[str]) -> None:
    if not faults:
        return
    context = step_context()
    context.notes["answers"] = total = dict(faults + Counter(context.notes.get("answers", {})))
    context.warnings[:] = [it for it in context.warnings if not it.startswith(_FAULTY)]
    context.warn(f"{_FAULTY}: {', '.join(f'{n:,} {fault}' for fault, n in total.items())}.")


def spread_sample(text: Text, most: int) -> list[str]:
    """Up to `most` lines, evenly spaced."""
    wanted = {number * len(text) // most for number in range(most)}
    return [line for number, line in enumerate(text) if number in wanted]


def back_translate_by_prompt(system: PromptedSystem, text: Text, most: int) -> Parallel:
    context, language = step_context(), system.prompter.target
    lines = spread_sample(text, most)
    sources = [normalise(line, language) for line in system.translate(lines)]
    context.notes["answers in back-translation"] = context.notes.pop("answers", {})
    context.notes["back-translated"] = len(lines)
    context.warnings[:] = [f"In back-translation: {warning}" for warning in context.warnings]
    if not any(sources):
        raise StepError("Every back-translation is empty, so there is no example to show.")
    return Parallel(
        Text.write(filter(None, sources), language, context.folder),
        Text.write(compress(lines, sources), text.language, context.folder),
    )
