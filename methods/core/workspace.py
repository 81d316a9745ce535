"""Where methods describe their work, on equal terms."""

import copy
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

from damt_bench.base.corpus import Parallel, Text
from damt_bench.base.errors import InputError
from damt_bench.base.options import checked
from damt_bench.datasets.preparation.pair_filter import sound_pairs
from damt_bench.datasets.task_data import Resource, TaskData
from damt_bench.methods.core.family import UntrainedFamily
from damt_bench.methods.core.method import Method
from damt_bench.methods.core.registry import family_of, method_named
from damt_bench.methods.core.reversed_task import ReversedTask
from damt_bench.methods.core.run_settings import Settings
from damt_bench.methods.core.shared_models import SharedModels
from damt_bench.methods.core.step import Given, Lazy, Step
from damt_bench.methods.core.task import Task
from damt_bench.methods.engines.chat.endpoint import Endpoint
from damt_bench.methods.engines.chat.prompter import Prompter
from damt_bench.methods.engines.neural.backbone import Backbone
from damt_bench.methods.engines.neural.batches import Domain, Route
from damt_bench.methods.engines.neural.decoding.lengths import for_back_translation
from damt_bench.methods.engines.neural.subword_vocabulary import SubwordVocabulary
from damt_bench.methods.engines.neural.training.modifier import Modifier
from damt_bench.methods.engines.neural.training.objectives import (
    Objective,
)
from damt_bench.methods.engines.neural.training.trainer import PHASES
from damt_bench.methods.engines.neural.training.validation import Validation
from damt_bench.methods.steps import training_steps
from damt_bench.methods.steps.held_out_text import hold_out
from damt_bench.methods.steps.prompting_steps import prompt_backbone
from damt_bench.methods.systems.external_system import ExternalSystem
from damt_bench.methods.systems.prompted_system import PromptedSystem, back_translate_by_prompt
from damt_bench.methods.systems.system import System, translate_text
from damt_bench.methods.systems.wrappers.tag_protection import translate_protected
from damt_bench.metrics.criterion import Judge

_ROUND_TRIP_LINES, _ROUND_TRIP_SHARE = 500, 0.1
_DEEPEST = 10


class Workspace(SharedModels):
    """What a method's `build` calls: to train, choose, translate, and build on other methods."""

    def __init__(
        self,
        data: TaskData,
        settings: Settings,
        seed: int,
        options: Mapping[str, Mapping[str, Any]] | None = None,
    ) -> None:
        self._held_out: Text | None = None
        if settings.criterion.data == "round-trip":
            text = data.in_mono_target
            count = min(_ROUND_TRIP_LINES, int(_ROUND_TRIP_SHARE * len(text)))
            if not count:
                raise InputError(
                    f"criterion.data=round-trip needs ten lines or more of in-domain "
                    f"{text.language} text, and {data.in_domain} has {len(text)}. Add some, or "
                    "set criterion.data=last."
                )
            rest, self._held_out = hold_out(text, count)
            data = replace(data, in_mono_target=rest)
        super().__init__(data, settings, seed)
        self._options = options or {}
        self.methods_built: set[type[Method]] = set()

    @property
    def judge(self) -> Judge:
        """The run's criterion, as an input for a step that chooses."""
        return Judge(self.dev, self.settings.criterion.metric)

    @property
    def dev(self) -> Step[Parallel]:
        """The pairs that the run's criterion chooses on.

        Those of a round trip are held-out in-domain text, and the base model's back-translation.
        """
        if self._held_out and not isinstance(self._shared, ReversedTask):
            text = Given(self._held_out, Resource.IN_MONO_TARGET)
            return self._back_translated(text, 0.0, "round trip: back-translate", strict=False)
        inside = self.settings.criterion.data == "in-dev"
        return self._shared.in_dev if inside else self._shared.out_dev

    def sides(self, pairs: Step[Parallel]) -> tuple[Step[Text], Step[Text]]:
        """The source and the target."""
        if isinstance(pairs, Given):
            return Given(pairs.value.source, *pairs.reads), Given(pairs.value.target, *pairs.reads)
        source, target = (
            self.step(training_steps.side_of, pairs, side, label=f"{side} side", seeded=False)
            for side in ("source", "target")
        )
        return source, target

    @property
    def has_dev(self) -> bool:
        return not isinstance(dev := self.dev, Given) or len(dev.value) > 0

    def split(
        self, pairs: Given[Parallel], share: float
    ) -> tuple[Given[Parallel], Given[Parallel]]:
        """The rest, and this share of the pairs. Each has at least one."""
        count = min(max(1, round(share * len(pairs.value))), len(pairs.value) - 1)
        sources, targets = hold_out(pairs.value.source, count), hold_out(pairs.value.target, count)
        rest, held = (Given(part, *pairs.reads) for part in map(Parallel, sources, targets))
        return rest, held

    def system(self, name: str, **options: Any) -> Step[System]:
        """The system of a registered method, with the run's options for it and then these."""
        kind = method_named(name)
        if self._building.count(name) > _DEEPEST:
            raise InputError(f"{name} is built over itself. Name another method in its options.")
        given = checked(kind.Options, {**self._options.get(name, {}), **options}, f"{name}.")
        task = type(self._shared)(self._data, name, {*kind.reads, *kind.optional})
        task.require(set(kind.reads) - set(kind.optional))
        self._building.append(name)
        self.methods_built.add(kind)
        try:
            built = kind(given).build(task, self._for(kind))
        finally:
            self._building.pop()
        if not isinstance(built, Step):
            raise InputError(f"The `build` of {name} must return a step of the workspace.")
        if kind.external:
            label = f"{name}: store its answers"
            inputs = (Lazy(built), sorted(built.files))
            return self.step(
                ExternalSystem.around, *inputs, label=label, seeded=False, gpu=built.gpu
            )
        return built

    def choose(
        self, candidates: Mapping[str, Step[System]] | Sequence[Step[System]]
    ) -> Step[System]:
        """The candidate with the best score by the run's criterion."""
        if not isinstance(candidates, Mapping):
            candidates = {f"candidate {n}": system for n, system in enumerate(candidates, 1)}
        source = self.sides(self.dev)[0]
        outputs = {
            name: self.translate(system, source, f"{name}: translate dev")
            for name, system in candidates.items()
        }
        chosen: Step[Any] = self.step(
            training_steps.pick_best,
            {name: Lazy(system, may_diverge=True) for name, system in candidates.items()},
            {name: Lazy(output, may_diverge=True) for name, output in outputs.items()},
            self.judge,
            label=self._label("choose on dev"),
            seeded=False,
            gpu=any(system.gpu for system in candidates.values()),
            trials=sum(system.trials for system in candidates.values()),
        )
        return chosen

    def translate(
        self, system: Step[System], text: Step[Text], label: str | None = None
    ) -> Step[Text]:
        """Source-language text, translated by a system."""
        label = label or self._label("translate")
        inputs = (system, text, self.pair.target)
        function = translate_protected if self.settings.protect_tags else translate_text
        return self.step(function, *inputs, label=label, seeded=system.varies, gpu=system.gpu)

    def prompt(
        self,
        pairs: Step[Parallel] | None = None,
        examples: int = 3,
        *,
        draw: int | None = None,
        glossary: Step[Parallel] | None = None,
    ) -> Step[System]:
        """The run's language model, shown the nearest of the pairs, or a numbered random `draw`."""
        prompter = Prompter(*self.pair.languages, pairs, examples, draw, glossary)
        settings, label = self.settings.prompting, self._label("assemble")
        if "prompts" in self._family.meets:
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
        """Up to `most` target-language lines, paired with the language model's translation."""
        system = self.reversed().prompt()
        inputs, label = (system, text, most), "back-translate by prompt"
        made = self.step(
            back_translate_by_prompt, *inputs, label=label, seeded=False, gpu=system.gpu
        )
        # Nothing is trained, so no dev set is read for the sake of lengths.
        pairs, strict = self.sides(made), self.settings.adaptation.filter_back_translations
        return self.step(sound_pairs, *pairs, None, strict, label="filter pairs", seeded=False)

    def back_translate(self, text: Step[Text], temperature: float = 0.0) -> Step[Parallel]:
        """Target-language text, paired with the base model's translation of it.

        The pairs are filtered as by `pair_up`.
        """
        strict = self.settings.adaptation.filter_back_translations
        return self._back_translated(text, temperature, "back-translate", strict)

    def pair_up(self, back_translations: Step[Text], text: Step[Text]) -> Step[Parallel]:
        """Without the empty, copied, looping and lopsided pairs, which are counted."""
        strict = self.settings.adaptation.filter_back_translations
        inputs = (back_translations, text, self._real_pairs(back_translations), strict)
        return self.step(sound_pairs, *inputs, label=self._label("filter pairs"), seeded=False)

    def adapt(
        self,
        objectives: Sequence[Objective],
        *,
        start: Step[Backbone] | None = None,
        modifier: Modifier | None = None,
        domain: Domain = "in",
    ) -> Step[System]:
        """Train on the objectives, and decode with the run's settings."""
        trained = self.train(objectives, start=start, modifier=modifier, domain=domain)
        return self.neural_system(trained, domain)

    def train(
        self,
        objectives: Sequence[Objective],
        *,
        start: Step[Backbone] | None = None,
        modifier: Modifier | None = None,
        domain: Domain = "in",
        dev: Step[Parallel] | None = None,
        epochs: float | None = None,
    ) -> Step[Backbone]:
        """The weights that `adapt` decodes with: the best by the run's criterion.

        `dev` stands in for the criterion's pairs. `epochs` applies unless the run sets its own.
        """
        if start is None:
            start = self.base() if self.settings.start == "base" else self.pretrained()
        settings = self.settings.adaptation
        settings = settings.model_copy(update={"epochs": settings.epochs or epochs})
        validation = self._by_criterion(dev, domain, start_competes=True)
        real = self._real_pairs(start)
        return self._train(start, objectives, "adaptation", validation, real, modifier, settings)

    def train_afresh(
        self, objectives: Sequence[Objective], texts: Sequence[Step[Text]]
    ) -> Step[System]:
        """From nothing, on a vocabulary of these texts, for both phases' updates."""
        if not isinstance(self._family, UntrainedFamily):
            raise InputError(f"{self.settings.backbone} cannot be trained from nothing.")
        settings, label = self.settings, "in-domain vocabulary"
        vocabulary = self.step(
            SubwordVocabulary.learn, list(texts), settings.vocabulary, label=label, seeded=False
        )
        updates = settings.base.updates + settings.adaptation.updates
        trained: Step[Any] = self.step(
            training_steps.train,
            Lazy(self._family.drawn(self, vocabulary)),
            objectives,
            settings.base.model_copy(update={"updates": updates}),
            self._by_criterion(None, "in", start_competes=False),
            Modifier(),
            PHASES.index("adaptation"),
            self._real_pairs(vocabulary),
            self._scored,
            label=self._label("train"),
            gpu=True,
        )
        return self.neural_system(trained)

    def neural_system(self, backbone: Step[Backbone], domain: Domain = "in") -> Step[System]:
        route = Route(self.pair.source, self.pair.target, domain)
        inputs = (Lazy(backbone), route, self.settings.decoding, self._dev_of(backbone))
        label, sampled = self._label("assemble"), bool(self.settings.decoding.temperature)
        return self.step(training_steps.assemble, *inputs, label=label, seeded=sampled, gpu=True)

    def reversed(self) -> "Workspace":
        """The same task and terms, for systems that translate the other way."""
        other = copy.copy(self)
        view = Task if isinstance(self._shared, ReversedTask) else ReversedTask
        other._shared = view(self._data, "The shared model", set(Resource))
        other.pair = other._shared.pair
        return other

    def _for(self, method: type[Method]) -> "Workspace":
        own = {name: value for name in ("backbone", "start") if (value := getattr(method, name))}
        if not own:
            return self
        other = copy.copy(self)
        other.settings = self.settings.model_copy(update=own)
        other._family = family_of(other.settings.backbone)
        return other

    def _by_criterion(
        self, dev: Step[Parallel] | None, domain: Domain, start_competes: bool
    ) -> Validation | None:
        criterion, decoding = self.settings.criterion, self.settings.decoding
        if criterion.data == "last":
            return None
        if criterion.data == "out-dev" and not self.has_dev:
            raise InputError(
                f"criterion.data=out-dev needs out-of-domain dev pairs, and {self.pair} "
                f"{self._data.out_domain}:{self._data.in_domain} has none. Set it to round-trip "
                "or last."
            )
        domain = "out" if criterion.data == "out-dev" else domain
        return Validation(dev or self.dev, criterion.metric, domain, True, decoding, start_competes)

    def _back_translated(
        self, text: Step[Text], temperature: float, label: str, strict: bool
    ) -> Step[Parallel]:
        self.require({"reverse"})
        base, own = self.base(), self.settings.decoding
        decoding = for_back_translation(temperature, own.batch_tokens, own.precision)
        real = self._real_pairs(base)
        inputs = (base, text, self.pair.source, decoding, real)
        made = self.step(
            training_steps.back_translate, *inputs, label=label, seeded=bool(temperature), gpu=True
        )
        label += ": filter pairs"
        return self.step(sound_pairs, made, text, real, strict, label=label, seeded=False)

    def _real_pairs(self, made: Step[Any]) -> Step[Parallel] | None:
        """To measure lengths on: the criterion's, which training reads anyway, or else `made`'s."""
        if self.settings.criterion.data in ("in-dev", "out-dev") and self.has_dev:
            return self.dev
        return self._dev_of(made)

    def _dev_of(self, backbone: Step[Any]) -> Step[Parallel] | None:
        """Real pairs to measure lengths on, of a resource that the weights have read already."""
        devs = (self._shared.in_dev, self._shared.out_dev)
        return next((dev for dev in devs if len(dev.value) and dev.reads <= backbone.reads), None)
