"""Counts what a plan would ask of a language model, by translating with a stand-in for it."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from damt_bench.base.context import running, step_context
from damt_bench.base.corpus import Parallel, Text
from damt_bench.base.keys.code_version import is_ours
from damt_bench.base.stored_values import Stored
from damt_bench.execution.step_store import StepStore
from damt_bench.methods.core.step import Given, Lazy, Step, ancestry, replace_steps
from damt_bench.methods.engines.chat.answer_store import Answer, Keep
from damt_bench.methods.engines.chat.chat_model import ChatModel
from damt_bench.methods.engines.chat.prompter import Prompter
from damt_bench.methods.engines.chat.prompts import Prompt
from damt_bench.methods.systems.prompted_system import PromptedSystem
from damt_bench.methods.systems.wrappers.wrapper import Wrapper

_BYTES_PER_TOKEN, _TOKENS_PER_TURN = 4, 4


@dataclass(frozen=True)
class Requests:
    model: str
    count: int
    stored: int
    """The requests that have an answer already, and are not in `count`."""
    tokens_read: int
    tokens_written: int

    def __str__(self) -> str:
        return (
            f"{self.count:,} requests to {self.model}, of about {self.tokens_read:,} tokens, with "
            f"about {self.tokens_written:,} in their answers (at {_BYTES_PER_TOKEN} bytes a "
            f"token). {self.stored:,} more have a stored answer."
        )


@dataclass
class _Echo(ChatModel):
    """Stands in for a model. It keeps each prompt, and answers with the sentence itself."""

    model: ChatModel
    prompts: set[Prompt] = field(default_factory=set)

    def identity(self) -> str:
        return self.model.identity()

    def ask(self, prompts: dict[str, Prompt], keep: Keep) -> None:
        """It asks nobody, and stores nothing."""

    def answers(self, prompts: Sequence[Prompt]) -> list[Answer | None]:
        self.prompts.update(prompts)
        # A bare copy would be taken for a failure, and asked for again.
        return [Answer(f"x {prompt.sentence}") for prompt in prompts]

    def counted(self) -> Requests:
        new = self.model.unanswered(self.prompts)
        turns = [turn["content"] for prompt in new for turn in prompt.messages()]
        read = _tokens(turns) + _TOKENS_PER_TURN * len(turns)
        written = _tokens([prompt.sentence for prompt in new])
        return Requests(str(self.model), len(new), len(self.prompts) - len(new), read, written)


def requests_of(missing: Iterable[Step[Any]], store: StepStore) -> list[Requests]:
    """Return the requests to each model. A line that loses its tags costs one more."""
    echoes: dict[str, _Echo] = {}
    rehearsed: dict[str, Any] = {}

    def call(step: Step[Any]) -> Any:
        value = step.function(*replace_steps(step.inputs, value_of))
        if not isinstance(value, PromptedSystem):
            return value
        return replace(value, model=echoes.setdefault(value.model.identity(), _Echo(value.model)))

    def value_of(step: Any) -> Any:
        if isinstance(step, Lazy):
            return Stored(store.value_folder(step.step.key), step.step.key)
        if isinstance(step, Given):
            return step.value
        if _is_prompted(step):
            return call(step)
        if store.record(step.key):
            return store.load(step.key)
        # Examples that are yet to be back-translated will be about as long as their echoes.
        earlier = [rehearsed[each.key] for each in ancestry([step]) if each.key in rehearsed]
        return next((value for value in earlier if isinstance(value, Parallel)), None)

    with running(step_context()):
        for step in filter(_asks_about_given_text, missing):
            rehearsed[step.key] = call(step)
    return [echo.counted() for echo in echoes.values()]


def _asks_about_given_text(step: Step[Any]) -> bool:
    match step.inputs:
        case (Step() as system, Given(value=Text()), *_):
            return is_ours(step.function.__module__) and _is_prompted(system)
    return False


def _is_prompted(step: Step[Any]) -> bool:
    """Return whether a step only assembles a prompted system, or puts a wrapper around one."""
    if not is_ours(step.function.__module__):
        return False
    if isinstance(step.function, type) and issubclass(step.function, Wrapper):
        return _is_prompted(step.inputs[0])
    return any(isinstance(value, Prompter) for value in step.inputs)


def _tokens(texts: Sequence[str]) -> int:
    return sum(len(text.encode()) for text in texts) // _BYTES_PER_TOKEN
