"""Where methods describe their work, on equal terms."""

import copy
import uuid
from collections.abc import Callable, Mapping, Sequence
from typing import Any

from damt_bench.base.corpus import Parallel, Text
from damt_bench.base.errors import InputError
from damt_bench.base.options import checked
from damt_bench.datasets.preparation.pair_filter import sound_pairs
from damt_bench.datasets.task_data import TaskData
from damt_bench.methods.core.adaptation import Adaptation
from damt_bench.methods.core.method import Method
from damt_bench.methods.core.registry import family_of, method_named
from damt_bench.methods.core.run_settings import Settings
from damt_bench.methods.core.step import Given, Lazy, Step
from damt_bench.methods.core.task import Task
from damt_bench.methods.engines.chat.endpoint import Endpoint
from damt_bench.methods.engines.chat.prompter import Prompter
from damt_bench.methods.steps.held_out_text import hold_out_pairs, parts_of
from damt_bench.methods.steps.prompting_steps import prompt_backbone
from damt_bench.methods.steps.translating_steps import pick_best
from damt_bench.methods.systems.external_system import ExternalSystem
from damt_bench.methods.systems.prompted_system import PromptedSystem, back_translate_by_prompt
from damt_bench.methods.systems.system import System
from damt_bench.methods.systems.wrappers.sentence_wrapper import SentenceSplitting

_DEEPEST = 10


class Workspace(Adaptation):
    """What a method's `build` calls: to train, choose, translate, and build on other methods."""

    def __init__(
        self,
        data: TaskData,
        settings: Settings,
        seed: int,
        options: Mapping[str, Mapping[str, Any]] | None = None,
        attempt: str | None = None,
        settings_for: Callable[[str], Settings] | None = None,
    ) -> None:
        """`attempt` names the run, and `settings_for` resolves the settings of another backbone."""
        super().__init__(data, settings, seed)
        self._options = options or {}
        self._attempt, self._settings_for = attempt or uuid.uuid4().hex, settings_for
        self.tasks_given: list[Task] = []

    def split(
        self, pairs: Given[Parallel], share: float
    ) -> tuple[Given[Parallel], Given[Parallel]]:
        """Return the rest of the pairs, and this share of them. Each has at least one pair."""
        count = min(max(1, round(share * len(pairs.value))), len(pairs.value) - 1)
        rest, held = hold_out_pairs(pairs.value, count)
        return Given(rest, *pairs.reads), Given(held, *pairs.reads)

    def by_domain(self, pairs: Given[Parallel]) -> dict[str, Given[Parallel]]:
        """Return a task's pairs for each of their domains."""
        if len(pairs.value.parts) < 2:
            return {self._data.in_domain: pairs}
        return {name: Given(part, *pairs.reads) for name, part in parts_of(pairs.value).items()}

    @property
    def dev_by_domain(self) -> dict[str, Given[Parallel]]:
        """The criterion's pairs for each in domain. It is empty if they are not in-domain pairs."""
        is_inside = self.settings.criterion.data == "in-dev"
        return self.by_domain(self._shared.in_dev) if is_inside else {}

    def method(self, name: str, **options: Any) -> Method:
        """Return a registered method, with the run's options for it and then these."""
        kind = method_named(name)
        return kind(checked(kind.Options, {**self._options.get(name, {}), **options}, f"{name}."))

    def system(self, name: str, **options: Any) -> Step[System]:
        """Return the system of a registered method, with the run's options and then these."""
        if self._building.count(name) > _DEEPEST:
            raise InputError(f"{name} is built over itself. Name another method in its options.")
        method = self.method(name, **options)
        kind = type(method)
        task = Task(
            self._data, name, {*kind.reads, *kind.optional}, reverse=self._shared.is_reversed
        )
        task.require(set(kind.reads) - set(kind.optional))
        self._building.append(name)
        self.methods_built.add(kind)
        self.tasks_given.append(task)
        builder = self._for(kind)
        stated = method.system_version() if kind.external else None
        if kind.external:
            # Its own steps may read what no key covers, so they run again with each version.
            builder._outside_version = f"stated {stated}" if stated else self._attempt
        try:
            built = method.build(task, builder)
        finally:
            self._building.pop()
        if not isinstance(built, Step):
            raise InputError(f"The `build` of {name} must return a step of the workspace.")
        if not kind.external:
            return built
        inputs = (Lazy(built), sorted(built.files), stated or "", "" if stated else self._attempt)
        label = f"{name}: store its answers"
        return self.step(ExternalSystem.around, *inputs, label=label, seeded=False, gpu=built.gpu)

    def choose(
        self, candidates: Mapping[str, Step[System]] | Sequence[Step[System]]
    ) -> Step[System]:
        """Return the candidate with the best score by the run's criterion."""
        if not isinstance(candidates, Mapping):
            candidates = {f"candidate {n}": system for n, system in enumerate(candidates, 1)}
        outputs = {
            name: self.translate_sources(system, self.dev, f"{name}: translate dev")
            for name, system in candidates.items()
        }
        chosen: Step[Any] = self.step(
            pick_best,
            {name: Lazy(system, may_diverge=True) for name, system in candidates.items()},
            {name: Lazy(output, may_diverge=True) for name, output in outputs.items()},
            self.judge,
            label=self._label("choose on dev"),
            seeded=False,
            gpu=any(system.gpu for system in candidates.values()),
            trials=sum(system.trials for system in candidates.values()),
        )
        return chosen

    def prompt(
        self,
        pairs: Step[Parallel] | None = None,
        examples: int = 3,
        *,
        draw: int | None = None,
        glossary: Step[Parallel] | None = None,
    ) -> Step[System]:
        """Return the run's language model, shown the nearest pairs or a numbered random `draw`."""
        system = self._prompted(Prompter(*self.pair.languages, pairs, examples, draw, glossary))
        if not self.settings.decoding.split_sentences:
            return system
        inputs, label = (system, *self.pair.languages), self._label("split sentences")
        return self.step(SentenceSplitting, *inputs, label=label, seeded=False, gpu=system.gpu)

    def _prompted(self, prompter: Prompter) -> Step[System]:
        settings, label = self.settings.prompting, self._label("assemble")
        if "prompts" in self._family.supports:
            model = (Lazy(self.base()), self.settings.decoding, settings.max_tokens)
            return self.step(prompt_backbone, *model, prompter, label=label, seeded=False, gpu=True)
        if not settings.endpoint:
            raise InputError(
                f"{self._building[0] if self._building else 'This'} needs a language model. Name "
                "a causal one with --backbone hf:NAME, or a server with "
                "--set prompting.endpoint=http://localhost:8080/v1."
            )
        return self.step(PromptedSystem, Endpoint.of(settings), prompter, label=label, seeded=False)

    def back_translate_by_prompt(self, text: Step[Text], most: int) -> Step[Parallel]:
        """Pair up to `most` target-language lines with the language model's translation."""
        reverse = self.reversed()
        system = reverse._prompted(Prompter(*reverse.pair.languages, None, 3, None, None))
        inputs, label = (system, text, most), "back-translate by prompt"
        made = self.step(
            back_translate_by_prompt, *inputs, label=label, seeded=False, gpu=system.gpu
        )
        # Nothing is trained, so no dev set is read for the sake of lengths.
        pairs, strict = self.sides(made), self.settings.adaptation.filter_back_translations
        return self.step(sound_pairs, *pairs, None, strict, label="filter pairs", seeded=False)

    def _for(self, method: type[Method]) -> "Workspace":
        """Return a copy with the backbone and the start that a method declares."""
        other = copy.copy(self)
        if method.backbone:
            resolved = self._settings_for(method.backbone) if self._settings_for else self.settings
            other.settings = resolved.model_copy(update={"backbone": method.backbone})
            other._family = family_of(method.backbone)
        if method.start:
            other.settings = other.settings.model_copy(update={"start": method.start})
        return other
