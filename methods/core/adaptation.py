"""The part of a workspace that trains and translates, by the run's criterion."""

import copy
from collections.abc import Sequence
from dataclasses import replace
from typing import Any, Self, TypeGuard

from damt_bench.base.corpus import Parallel, Text
from damt_bench.base.errors import InputError
from damt_bench.datasets.preparation.pair_filter import sound_pairs
from damt_bench.datasets.task_data import Resource, TaskData
from damt_bench.methods.core.family import UntrainedFamily
from damt_bench.methods.core.method import Method
from damt_bench.methods.core.run_settings import Settings
from damt_bench.methods.core.shared_models import SharedModels
from damt_bench.methods.core.step import Given, Lazy, Step
from damt_bench.methods.core.task import Task
from damt_bench.methods.engines.neural.backbone import Backbone
from damt_bench.methods.engines.neural.batches import Domain, Route
from damt_bench.methods.engines.neural.decoding.lengths import for_back_translation
from damt_bench.methods.engines.neural.neural_settings import DecodingSettings, TrainingSettings
from damt_bench.methods.engines.neural.subword_vocabulary import SubwordVocabulary
from damt_bench.methods.engines.neural.training.modifier import Modifier
from damt_bench.methods.engines.neural.training.objectives import (
    Objective,
)
from damt_bench.methods.engines.neural.training.trainer import PHASES
from damt_bench.methods.steps.corpus_steps import side_of
from damt_bench.methods.steps.decoding_steps import assemble, back_translate
from damt_bench.methods.steps.held_out_text import hold_out
from damt_bench.methods.steps.training_steps import Validation, Wrap, train
from damt_bench.methods.steps.translating_steps import translate_text
from damt_bench.methods.systems.system import System
from damt_bench.methods.systems.wrappers.standard import DomainRuns
from damt_bench.metrics.criterion import Judge

_ROUND_TRIP_LINES, _ROUND_TRIP_SHARE = 500, 0.1


class Adaptation(SharedModels):
    """Makes the steps that adapt a model, translate with it and back-translate."""

    def __init__(self, data: TaskData, settings: Settings, seed: int) -> None:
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
        self._own_dev: dict[str, Step[Parallel]] = {}
        self.methods_built: set[type[Method]] = set()

    @property
    def judge(self) -> Judge:
        """The run's criterion, as an input for a step that chooses."""
        return Judge(self.dev, self._metric)

    @property
    def dev(self) -> Step[Parallel]:
        """The pairs that the run's criterion chooses on.

        Those of a round trip are held-out in-domain text, and the base model's back-translation.
        """
        if self._held_out and not self._shared.is_reversed:
            text = Given(self._held_out, Resource.IN_MONO_TARGET)
            return self._back_translated(text, 0.0, "round trip: back-translate", strict=False)
        inside = self.settings.criterion.data == "in-dev"
        return self._shared.in_dev if inside else self._shared.out_dev

    def sides(self, pairs: Step[Parallel]) -> tuple[Step[Text], Step[Text]]:
        """Return the source side and the target side."""
        if isinstance(pairs, Given):
            return Given(pairs.value.source, *pairs.reads), Given(pairs.value.target, *pairs.reads)
        source, target = (
            self.step(side_of, pairs, side, label=f"{side} side", seeded=False)
            for side in ("source", "target")
        )
        return source, target

    @property
    def has_dev(self) -> bool:
        return not isinstance(dev := self.dev, Given) or len(dev.value) > 0

    def translate(
        self,
        system: Step[System],
        text: Step[Text],
        label: str | None = None,
        domains: DomainRuns = (),
    ) -> Step[Text]:
        """Return source-language text, translated by a system as the test set is."""
        inputs = (system, text, self.pair.target, self.settings.protect_tags, tuple(domains))
        label = label or self._label("translate")
        return self.step(translate_text, *inputs, label=label, seeded=system.varies, gpu=system.gpu)

    def translate_sources(
        self, system: Step[System], pairs: Step[Parallel], label: str | None = None
    ) -> Step[Text]:
        """Return the source side of pairs, translated. A method that knows domains is told them."""
        return self.translate(system, self.sides(pairs)[0], label, self.domain_runs(pairs))

    def domain_runs(self, pairs: Step[Parallel]) -> DomainRuns:
        """Return the pairs' domains, if they have several and the method knows domains."""
        knows = any(method.knows_domains for method in self.methods_built)
        runs = pairs.value.parts if knows and isinstance(pairs, Given) else ()
        return runs if len(runs) > 1 else ()

    def back_translate(self, text: Step[Text], temperature: float = 0.0) -> Step[Parallel]:
        """Pair target-language text with the base model's translation of it.

        The pairs are filtered as by `pair_up`.
        """
        strict = self.settings.adaptation.filter_back_translations
        return self._back_translated(text, temperature, "back-translate", strict)

    def pair_up(self, back_translations: Step[Text], text: Step[Text]) -> Step[Parallel]:
        """Pair the texts. Empty, copied, looping and lopsided pairs are left out and counted."""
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
        wrap: Wrap | None = None,
    ) -> Step[System]:
        """Train on the objectives, and decode with the run's settings.

        With `wrap=(function, *inputs)`, the system is `function(model, *inputs)`, and dev is
        translated through it during training too.
        """
        trained = self.train(objectives, start=start, modifier=modifier, domain=domain, wrap=wrap)
        return self._wrapped(self.neural_system(trained, domain), wrap)

    def train(
        self,
        objectives: Sequence[Objective],
        *,
        start: Step[Backbone] | None = None,
        modifier: Modifier | None = None,
        domain: Domain = "in",
        dev: Step[Parallel] | None = None,
        epochs: float | None = None,
        wrap: Wrap | None = None,
    ) -> Step[Backbone]:
        """Return the weights that `adapt` decodes with: the best by the run's criterion.

        `dev` stands in for the criterion's pairs. `epochs` applies unless the run sets its own.
        """
        if start is None:
            start = self.base() if self.settings.start == "base" else self.pretrained()
        settings = self.settings.adaptation
        settings = settings.model_copy(update={"epochs": settings.epochs or epochs})
        validation = self._by_criterion(dev, domain, wrap, start)
        trained = self._train(start, objectives, settings, validation, modifier or Modifier())
        if _is_rewritten(dev):
            self._own_dev[trained.key] = dev
        return trained

    def train_afresh(
        self, objectives: Sequence[Objective], texts: Sequence[Step[Text]]
    ) -> Step[System]:
        """Train from random weights, on a vocabulary of these texts, for both phases' updates."""
        if not isinstance(self._family, UntrainedFamily):
            raise InputError(f"{self.settings.backbone} cannot be trained from nothing.")
        settings, label = self.settings, "in-domain vocabulary"
        vocabulary = self.step(
            SubwordVocabulary.learn, list(texts), settings.vocabulary, label=label, seeded=False
        )
        updates = settings.base.updates + settings.adaptation.updates
        start, training = (
            self._family.drawn(self, vocabulary),
            settings.base.model_copy(update={"updates": updates}),
        )
        validation = self._by_criterion(None, "in")
        return self.neural_system(self._train(start, objectives, training, validation, Modifier()))

    def neural_system(self, backbone: Step[Backbone], domain: Domain = "in") -> Step[System]:
        """Return weights as a system that decodes with the run's settings."""
        lengths = self._own_dev.get(backbone.key, self._length_pairs)
        return self._assembled(backbone, domain, self.settings.decoding, lengths)

    def reversed(self) -> Self:
        """Return the same task and settings, for systems that translate the other way."""
        other, reverse = copy.copy(self), not self._shared.is_reversed
        other._shared = Task(self._data, "The shared model", set(Resource), reverse=reverse)
        other.pair = other._shared.pair
        return other

    def for_training(self) -> Self:
        """Return a copy whose systems search as training does, for one that a training reads."""
        other, search = copy.copy(self), self._search_in(self.settings.adaptation)
        other.settings = self.settings.model_copy(update={"decoding": search})
        return other

    def _train(
        self,
        start: Step[Backbone],
        objectives: Sequence[Objective],
        settings: TrainingSettings,
        validation: Validation | None,
        modifier: Modifier,
    ) -> Step[Backbone]:
        adaptation = self.settings.adaptation
        used = [objective.configured(adaptation) for objective in objectives if objective.turns]
        self.require(modifier.needs().union(*(objective.needs() for objective in used)))
        trained: Step[Any] = self.step(
            train,
            Lazy(start),
            used,
            settings.for_trainer(),
            validation,
            modifier,
            PHASES.index("adaptation"),
            self._real_pairs(start),
            self._scored,
            adaptation.add_characters,
            label=self._label("train"),
            gpu=True,
        )
        return trained

    def _assembled(
        self,
        backbone: Step[Backbone],
        domain: Domain,
        decoding: DecodingSettings,
        lengths: Step[Parallel],
        label: str | None = None,
    ) -> Step[System]:
        route = Route(self.pair.source, self.pair.target, domain)
        inputs = (Lazy(backbone), route, decoding, lengths, self._dev_of(backbone))
        label, sampled = label or self._label("assemble"), bool(decoding.temperature)
        return self.step(assemble, *inputs, label=label, seeded=sampled, gpu=True)

    def _wrapped(self, system: Step[System], wrap: Wrap | None) -> Step[System]:
        if wrap is None:
            return system
        label = self._label("wrap the model")
        return self.step(wrap[0], system, *wrap[1:], label=label, seeded=False, gpu=True)

    def _by_criterion(
        self,
        dev: Step[Parallel] | None,
        domain: Domain,
        wrap: Wrap | None = None,
        start: Step[Backbone] | None = None,
    ) -> Validation | None:
        """Return how a training chooses its weights. A `start` that is given is a candidate too."""
        criterion = self.settings.criterion
        if criterion.data == "last":
            return None
        if criterion.data == "out-dev" and not self.has_dev:
            raise InputError(
                f"criterion.data=out-dev needs out-of-domain dev pairs, and {self.pair} "
                f"{self._data.out_domain}:{self._data.in_domain} has none. Set it to round-trip "
                "or last."
            )
        domain = "out" if criterion.data == "out-dev" else domain
        search = self._search_in(self.settings.adaptation)
        lengths = dev if _is_rewritten(dev) else self._length_pairs
        dev, outputs = dev or self.dev, None
        if start:
            # It is a step of its own, so all trainings from one start share it.
            model = self._assembled(start, domain, search, lengths, "starting weights: assemble")
            unchanged = self._wrapped(model, wrap)
            outputs = self.translate_sources(unchanged, dev, "starting weights: translate dev")
        judge, protect = Judge(dev, self._metric), self.settings.protect_tags
        return Validation(judge, domain, search, lengths, protect, wrap, outputs)

    def _back_translated(
        self, text: Step[Text], temperature: float, label: str, strict: bool
    ) -> Step[Parallel]:
        self.require({"reverse"})
        base, own = self.base(), self._search_in(self.settings.adaptation)
        precision = self.settings.adaptation.precision
        decoding = for_back_translation(temperature, own.batch_tokens, precision)
        real = self._real_pairs(base)
        inputs = (base, text, self.pair.source, decoding, real)
        made = self.step(back_translate, *inputs, label=label, seeded=bool(temperature), gpu=True)
        label += ": filter pairs"
        return self.step(sound_pairs, made, text, real, strict, label=label, seeded=False)

    def _real_pairs(self, made: Step[Any]) -> Step[Parallel] | None:
        """Return pairs to measure back-translations against, of those that are read anyway."""
        if self.settings.criterion.data in ("in-dev", "out-dev") and self.has_dev:
            return self.dev
        return self._dev_of(made)

    def _dev_of(self, backbone: Step[Any]) -> Step[Parallel] | None:
        """Return the dev pairs of a resource that the weights have read already, if any."""
        devs = (self._shared.in_dev, self._shared.out_dev)
        return next((dev for dev in devs if len(dev.value) and dev.reads <= backbone.reads), None)


def _is_rewritten(dev: Step[Parallel] | None) -> TypeGuard[Step[Parallel]]:
    """Return whether a method made its own dev pairs. Their lengths then set its limits."""
    return dev is not None and not isinstance(dev, Given)
