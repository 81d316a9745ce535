"""The vocabulary and the first models of a task, which all its methods start from."""

from collections.abc import Callable, Sequence
from typing import Any, Literal, TypeVar

from damt_bench.base.corpus import Parallel, Text
from damt_bench.base.errors import InputError
from damt_bench.base.keys.code_version import is_ours
from damt_bench.datasets.task_data import Resource, TaskData
from damt_bench.datasets.text.languages import Pair
from damt_bench.methods.core.registry import family_of
from damt_bench.methods.core.run_settings import Settings
from damt_bench.methods.core.step import Given, Lazy, Step
from damt_bench.methods.core.task import Task
from damt_bench.methods.engines.neural.backbone import Backbone
from damt_bench.methods.engines.neural.batches import Domain
from damt_bench.methods.engines.neural.neural_settings import DecodingSettings, TrainingSettings
from damt_bench.methods.engines.neural.subword_vocabulary import SubwordVocabulary
from damt_bench.methods.engines.neural.training.objectives import (
    CausalLanguageModel,
    Denoise,
    MaskedLanguageModel,
    Objective,
    Translate,
)
from damt_bench.methods.engines.neural.training.trainer import PHASES
from damt_bench.methods.steps.shared_training import BareValidation, train_shared
from damt_bench.metrics.criterion import Judge
from damt_bench.metrics.dev_metric import dev_metric

Value = TypeVar("Value")


class SharedModels:
    """Makes the steps of one task and seed. Equal calls give equal keys, and so shared work."""

    def __init__(self, data: TaskData, settings: Settings, seed: int) -> None:
        self.pair, self.settings, self.seed = data.pair, settings, seed
        self._data = data
        self._shared = Task(data, "The shared model", set(Resource))
        self._family = family_of(settings.backbone)
        self._building: list[str] = []
        self._outside_version = ""
        self._metric = dev_metric(settings.criterion.metric, data.glossary)

    def step(
        self,
        function: Callable[..., Value],
        *inputs: Any,
        label: str | None = None,
        seeded: bool = True,
        gpu: bool = False,
        trials: int | None = None,
    ) -> Step[Value]:
        """Describe `function(*inputs)`, with each step among the inputs replaced by its value.

        Pass `seeded=False` if it draws no random numbers, so that all seeds share it, and
        `trials` if it compares candidates on dev.
        """
        seed = self.seed if seeded else None
        version = "" if is_ours(function.__module__) else self._outside_version
        return Step(
            function, inputs, seed=seed, label=label, gpu=gpu, trials=trials, version=version
        )

    @property
    def translates_already(self) -> bool:
        """Whether the base model is a checkpoint as it was published."""
        return self._family.initial_state == "translating"

    @property
    def has_base(self) -> bool:
        """Whether the backbone translates already, or has out-of-domain pairs to learn from."""
        return self.translates_already or bool(len(self._shared.out_parallel.value))

    def vocabulary(self) -> Step[SubwordVocabulary]:
        texts = [text for text, _ in self.pretraining_texts()]
        size = self.settings.vocabulary
        return self.step(SubwordVocabulary.learn, texts, size, label="vocabulary", seeded=False)

    def pretrained(self) -> Step[Backbone]:
        """Return the backbone before it has seen any pair of this task."""
        initial, kind = self._family.initial(self), self.settings.pretraining.objective
        if self._family.initial_state != "untrained" or kind == "none":
            return initial
        objectives: list[Objective] = []
        for text, domain in self.pretraining_texts():
            if kind == "denoise":
                objectives.append(Denoise(text, domain=domain, noise=self.settings.noise))
            else:
                objectives.append(MaskedLanguageModel(text, domain=domain))
                objectives.append(CausalLanguageModel(text, domain=domain))
        return self._train_shared(initial, objectives, "pretraining")

    def base(self) -> Step[Backbone]:
        """Return the shared model, trained both ways on out-of-domain pairs."""
        if self.translates_already:
            return self.pretrained()
        pairs = self._shared.out_parallel
        if not len(pairs.value):
            raise InputError(
                f"Gains are over `unadapted`, which needs out-of-domain pairs, and {self.pair} "
                f"{self._data.out_domain}:{self._data.in_domain} has none. Import a second domain, "
                "name a public one as in --domains opus:Europarl:DOMAIN, or start from a model "
                "that translates, with --backbone hf:NAME."
            )
        both = [Translate(pairs, domain="out", reverse=reverse) for reverse in (False, True)]
        judge = Judge(self._shared.out_dev, self._metric)
        validation = BareValidation(judge, self._search_in(self.settings.base))
        return self._train_shared(self.pretrained(), both, "base", validation)

    def require(self, needs: set[str]) -> None:
        """Refuse, before any work, what the backbone cannot do."""
        for need in sorted(needs):
            if reason := self._family.refusal(need, self.pair):
                who = self._building[0] if self._building else "This"
                raise InputError(f"{who} cannot run on {self.settings.backbone}: {reason}")

    @property
    def _scored(self) -> Pair | None:
        return None if self._shared.is_reversed else self.pair

    @property
    def _length_pairs(self) -> Step[Parallel]:
        """The pairs on which limits of length are measured, alike for every system of a task.

        They are the out domain's dev pairs or, if it has none, the criterion's. They give two
        ratios and teach nothing, so they count as no resource that a system read.
        """
        outside, may_read = self._data.out_dev.pairs, self.settings.criterion.data == "in-dev"
        return Given(self._data.in_dev.pairs if may_read and not len(outside) else outside)

    def _search_in(self, phase: TrainingSettings) -> DecodingSettings:
        """Return the search that a phase of training uses, whatever the run's `decoding`."""
        return DecodingSettings(**dict(self.settings.validation), precision=phase.precision)

    def pretraining_texts(self) -> list[tuple[Given[Text], Domain]]:
        """Return the texts sorted by language, so that a pair and its reverse share them."""
        task = self._shared
        task.require({Resource.OUT_MONO})
        texts: list[tuple[Given[Text], Domain]] = [
            (task.pretraining_source, "out"),
            (task.pretraining_target, "out"),
        ]
        if self.settings.pretraining.in_domain:
            texts += [(task.in_mono_source, "in"), (task.in_mono_target, "in")]
        return sorted(texts, key=lambda entry: entry[0].value.language)

    def _train_shared(
        self,
        start: Step[Backbone],
        objectives: Sequence[Objective],
        phase: Literal["pretraining", "base"],
        validation: BareValidation | None = None,
    ) -> Step[Backbone]:
        self.require(set[str]().union(*(objective.needs() for objective in objectives)))
        settings = getattr(self.settings, phase).for_trainer()
        inputs = (Lazy(start), objectives, settings, validation, PHASES.index(phase))
        if phase == "pretraining":
            return self.step(train_shared, *inputs, label="pre-train", gpu=True)
        return self.step(
            train_shared, *inputs, self._scored, label="train the base model", gpu=True
        )

    def _label(self, work: str) -> str:
        return f"{self._building[-1]}: {work}" if self._building else work
