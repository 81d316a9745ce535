"""What the prompting methods of a plan would ask of their model."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

from damt_bench.base.context import running, step_context
from damt_bench.base.corpus import Parallel, Text
from damt_bench.base.stored_values import Stored
from damt_bench.execution.step_store import StepStore
from damt_bench.methods.core.step import Given, Lazy, Step, replace_steps
from damt_bench.methods.engines.chat.prompts import Prompt
from damt_bench.methods.steps.prompting_steps import prompt_backbone
from damt_bench.methods.systems.prompted_system import (
    PromptedSystem,
    back_translate_by_prompt,
    spread_sample,
)
from damt_bench.methods.systems.system import translate_text
from damt_bench.methods.systems.wrappers.tag_protection import translate_protected

_BYTES_A_TOKEN, _TOKENS_A_TURN = 4, 4


@dataclass(frozen=True)
class Requests:
    model: str
    count: int
    stored: int
    """Those that have an answer already, and are not in `count`."""
    tokens_read: int
    tokens_written: int

    def __str__(self) -> str:
        return (
            f"{self.count:,} requests to {self.model}, of about {self.tokens_read:,} tokens, with "
            f"about {self.tokens_written:,} in their answers (at {_BYTES_A_TOKEN} bytes a token). "
            f"{self.stored:,} more have a stored answer."
        )


def requests_of(missing: Iterable[Step[Any]], store: StepStore) -> list[Requests]:
    """For each model. A line that loses its tags is asked for again, which is not foreseen."""
    asked: dict[str, tuple[PromptedSystem, set[Prompt]]] = {}
    with running(step_context()):
        for step in missing:
            if step.function in (translate_text, translate_protected, back_translate_by_prompt):
                maker, text, last = step.inputs
                if maker.function in (PromptedSystem, prompt_backbone) and isinstance(text, Given):
                    inputs = replace_steps(maker.inputs, lambda it: _foreseen(it, store))
                    system = maker.function(*inputs)
                    is_sample = step.function is back_translate_by_prompt
                    lines = spread_sample(text.value, last) if is_sample else text.value
                    prompts = asked.setdefault(system.model.identity(), (system, set()))[1]
                    prompts.update(system.prompter.prompt(line) for line in lines if line.strip())
    return [_counted(system, prompts) for system, prompts in asked.values()]


def _foreseen(step: Any, store: StepStore) -> Any:
    if isinstance(step, Lazy):
        return Stored(store.value_folder(step.step.key), step.step.key)
    if isinstance(step, Given):
        return step.value
    if store.record(step.key):
        return store.load(step.key)
    if step.function is not back_translate_by_prompt or not isinstance(step.inputs[1], Given):
        return None
    # The back-translations are yet to be made, and will be about as long as their originals.
    text, most = step.inputs[1].value, step.inputs[2]
    sample = Text.write(spread_sample(text, most), text.language, step_context().folder)
    return Parallel(sample, sample)


def _counted(system: PromptedSystem, prompts: set[Prompt]) -> Requests:
    new = system.model.unanswered(prompts)
    turns = [turn["content"] for prompt in new for turn in prompt.messages()]
    read = _tokens(turns) + _TOKENS_A_TURN * len(turns)
    written = _tokens([prompt.sentence for prompt in new])
    return Requests(str(system.model), len(new), len(prompts) - len(new), read, written)


def _tokens(texts: Sequence[str]) -> int:
    return sum(len(text.encode()) for text in texts) // _BYTES_A_TOKEN
