"""Where methods describe their work, on equal terms."""

import copy
from collections.abc import Callable, Mapping, Sequence
from typing import Any, Literal, TypeVar

from damt_bench.datasets.corpus import Parallel, Text
from damt_bench.datasets.errors import InputError
from damt_bench.datasets.task_data import Resource, TaskData
from damt_bench.methods.core import training_steps
from damt_bench.methods.core.external_system import ExternalSystem
from damt_bench.methods.core.family import UntrainedFamily
from damt_bench.methods.core.method import Method
from damt_bench.methods.core.prompted_system import PromptedSystem, back_translate_by_prompt
from damt_bench.methods.core.prompting_steps import prompt_backbone
from damt_bench.methods.core.registry import family_of, method_named
from damt_bench.methods.core.reversed_task import ReversedTask
from damt_bench.methods.core.run_settings import Settings
from damt_bench.methods.core.step import Given, Lazy, Step
from damt_bench.methods.core.system import System, translate_text
from damt_bench.methods.core.tag_protection import translate_protected
from damt_bench.methods.core.task import Task
from damt_bench.methods.engines.chat.endpoint import Endpoint
from damt_bench.methods.engines.chat.prompter import Prompter
from damt_bench.methods.engines.criterion import Judge
from damt_bench.methods.engines.neural.backbone import Backbone
from damt_bench.methods.engines.neural.batches import Domain, Route
from damt_bench.methods.engines.neural.neural_settings import DecodingSettings, TrainingSettings
from damt_bench.methods.engines.neural.subword_vocabulary import SubwordVocabulary
from damt_bench.methods.engines.neural.training.modifier import Modifier
from damt_bench.methods.engines.neural.training.objectives import (
    CausalLanguageModel,
    Denoise,
    MaskedLanguageModel,
    Objective,
    Translate,
)
from damt_bench.methods.engines.neural.training.trainer import Validation
from damt_bench.methods.engines.options import checked

Value = TypeVar("Value")
Phase = Literal["pretraining", "base", "adaptation"]
_PHASES: tuple[Phase, ...] = ("pretraining", "base", "adaptation")


class Workspace:
    """Makes the steps of one task and seed. Equal calls give equal keys, and so shared work."""

    def __init__(
        self,
        data: TaskData,
        settings: Settings,
        seed: int,
        options: Mapping[str, Mapping[str, Any]] | None = None,
    ) -> None:
        self.pair, self.settings, self.seed = data.pair, settings, seed
        self._data = data
        self._shared = Task(data, "The shared model", set(Resource))
        self._options = options or {}
        self._family = family_of(settings.backbone)
        self._building: list[str] = []

    def step(
        self,
        function: Callable[..., Value],
        *inputs: Any,
        label: str | None = None,
        seeded: bool = True,
        gpu: bool = False,
        trials: int | None = None,
    ) -> Step[Value]:
        """`function(*inputs)`, with each step among the inputs replaced by its value.

        Pass `seeded=False` if it draws no random numbers, so that all seeds share it, and
        `trials` if it compares candidates on dev.
        """
        seed = self.seed if seeded else None
        return Step(function, inputs, seed=seed, label=label, gpu=gpu, trials=trials)

    @property
    def judge(self) -> Judge:
        """The run's criterion, as an input for a step that chooses."""
        return Judge(self.dev, self.settings.criterion.metric)

    @property
    def dev(self) -> Given[Parallel]:
        """The pairs that the run's criterion chooses on."""
        inside = self.settings.criterion.data == "in-dev"
        return self._shared.in_dev if inside else self._shared.out_dev

    def system(self, name: str, **options: Any) -> Step[System]:
        """The system of a registered method, with the run's options for it and then these."""
        kind = method_named(name)
        given = checked(kind.Options, {**self._options.get(name, {}), **options}, f"{name}.")
        task = type(self._shared)(self._data, name, {*kind.reads, *kind.optional})
        task.require(set(kind.reads) - set(kind.optional))
        self._building.append(name)
        try:
            built = kind(given).build(task, self._for(kind))
        finally:
            self._building.pop()
        if not isinstance(built, Step):
            raise InputError(f"The `build` of {name} must return a step of the workspace.")
        if kind.external:
            label = f"{name}: store its answers"
            return self.step(
                ExternalSystem.around, Lazy(built), label=label, seeded=False, gpu=built.gpu
            )
        return built

    def choose(
        self, candidates: Mapping[str, Step[System]] | Sequence[Step[System]]
    ) -> Step[System]:
        """The candidate with the best score by the run's criterion."""
        if not isinstance(candidates, Mapping):
            candidates = {f"candidate {n}": system for n, system in enumerate(candidates, 1)}
        source = Given(self.dev.value.source, *self.dev.reads)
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
        return self.step(
            back_translate_by_prompt, *inputs, label=label, seeded=False, gpu=system.gpu
        )

    @property
    def has_base(self) -> bool:
        """Whether the backbone translates already, or has out-of-domain pairs to learn from."""
        return self._family.arrives == "translating" or bool(len(self._shared.out_parallel.value))

    def back_translate(self, text: Step[Text], temperature: float = 0.0) -> Step[Parallel]:
        """Target-language text, paired with the base model's translation of it.

        Lines whose translation loops or reaches its length limit are left out, and counted.
        """
        self.require({"reverse"})
        decoding = DecodingSettings(
            temperature=temperature,
            split_sentences=True,
            batch_tokens=self.settings.decoding.batch_tokens,
            precision=self.settings.decoding.precision,
        )
        # Whatever `adapt` trains on these pairs reads the criterion's dev set anyway.
        dev = self.dev if len(self.dev.value) else self._dev_of(self.base())
        inputs = (self.base(), text, self.pair.source, decoding, dev)
        return self.step(training_steps.back_translate, *inputs, label="back-translate", gpu=True)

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
    ) -> Step[Backbone]:
        """The weights that `adapt` decodes with: the best by the run's criterion.

        `dev` is the criterion's pairs as the model will be given them, if that differs.
        """
        if start is None:
            start = self.base() if self.settings.start == "base" else self.pretrained()
        inside = self.settings.criterion.data == "in-dev"
        validation = self._validation(dev or self.dev, domain if inside else "out")
        return self._train(start, objectives, "adaptation", validation, modifier)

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
            Validation(self.dev, settings.criterion.metric),
            Modifier(),
            0,
            label=self._label("train"),
            gpu=True,
        )
        return self.neural_system(trained)

    def neural_system(self, backbone: Step[Backbone], domain: Domain = "in") -> Step[System]:
        route = Route(self.pair.source, self.pair.target, domain)
        inputs = (Lazy(backbone), route, self.settings.decoding, self._dev_of(backbone))
        return self.step(training_steps.assemble, *inputs, label=self._label("assemble"), gpu=True)

    def vocabulary(self) -> Step[SubwordVocabulary]:
        texts = [text for text, _ in self._pretraining_texts()]
        size = self.settings.vocabulary
        return self.step(SubwordVocabulary.learn, texts, size, label="vocabulary", seeded=False)

    def pretrained(self) -> Step[Backbone]:
        """The backbone before it has seen any pair of this task."""
        initial, kind = self._family.initial(self), self.settings.pretraining.objective
        if self._family.arrives != "untrained" or kind == "none":
            return initial
        objectives: list[Objective] = []
        for text, domain in self._pretraining_texts():
            if kind == "denoise":
                objectives.append(Denoise(text, domain=domain, noise=self.settings.noise))
            else:
                objectives.append(MaskedLanguageModel(text, domain=domain))
                objectives.append(CausalLanguageModel(text, domain=domain))
        return self._train(initial, objectives, "pretraining")

    def base(self) -> Step[Backbone]:
        """The shared model, trained both ways on out-of-domain pairs."""
        if self._family.arrives == "translating":
            return self.pretrained()
        pairs = self._shared.out_parallel
        if not len(pairs.value):
            raise InputError(
                f"Every table has `unadapted`, which needs out-of-domain pairs, and {self.pair} "
                f"{self._data.out_domain}:{self._data.in_domain} has none. Import a second domain, "
                "name a public one as in --domains opus:Europarl:DOMAIN, or start from a model "
                "that translates, with --backbone hf:NAME."
            )
        both = [Translate(pairs, domain="out", reverse=reverse) for reverse in (False, True)]
        validation = self._validation(self._shared.out_dev, "out", reported=False)
        return self._train(self.pretrained(), both, "base", validation)

    def reversed(self) -> "Workspace":
        """The same task and terms, for systems that translate the other way."""
        other = copy.copy(self)
        view = Task if isinstance(self._shared, ReversedTask) else ReversedTask
        other._shared = view(self._data, "The shared model", set(Resource))
        other.pair = other._shared.pair
        return other

    def require(self, needs: set[str]) -> None:
        """Refuse, before any work, what the backbone cannot do."""
        for need in sorted(needs):
            if reason := self._family.refusal(need, self.pair):
                who = self._building[0] if self._building else "This"
                raise InputError(f"{who} cannot run on {self.settings.backbone}: {reason}")

    def _for(self, method: type[Method]) -> "Workspace":
        own = {name: value for name in ("backbone", "start") if (value := getattr(method, name))}
        if not own:
            return self
        other = copy.copy(self)
        other.settings = self.settings.model_copy(update=own)
        other._family = family_of(other.settings.backbone)
        return other

    def _validation(self, dev: Step[Parallel], domain: Domain, reported: bool = True) -> Validation:
        metric, tokens = self.settings.criterion.metric, self.settings.decoding.batch_tokens
        return Validation(dev, metric, domain, reported, tokens)

    def _dev_of(self, backbone: Step[Backbone]) -> Step[Parallel] | None:
        """Real pairs to measure lengths on, of a resource that the weights have read already."""
        devs = (self._shared.in_dev, self._shared.out_dev)
        return next((dev for dev in devs if len(dev.value) and dev.reads <= backbone.reads), None)

    def _pretraining_texts(self) -> list[tuple[Given[Text], Domain]]:
        """In the order of their languages, so that a pair and its reverse share them."""
        task = self._shared
        task.require({Resource.OUT_MONO})
        texts: list[tuple[Given[Text], Domain]] = [
            (task.out_mono_source, "out"),
            (task.out_mono_target, "out"),
        ]
        if self.settings.pretraining.in_domain:
            texts += [(task.in_mono_source, "in"), (task.in_mono_target, "in")]
        return sorted(texts, key=lambda entry: entry[0].value.language)

    def _train(
        self,
        start: Step[Backbone],
        objectives: Sequence[Objective],
        phase: Phase,
        validation: Validation | None = None,
        modifier: Modifier | None = None,
    ) -> Step[Backbone]:
        modifier = modifier or Modifier()
        objectives = [objective for objective in objectives if objective.turns]
        self.require(modifier.needs().union(*(objective.needs() for objective in objectives)))
        settings: TrainingSettings = getattr(self.settings, phase)
        labels = {"pretraining": "pre-train", "base": "train the base model"}
        inputs = (Lazy(start), objectives, settings, validation, modifier, _PHASES.index(phase))
        label = labels.get(phase) or self._label("train")
        # An adapter comes back from the store as a backbone.
        trained: Step[Any] = self.step(training_steps.train, *inputs, label=label, gpu=True)
        return trained

    def _label(self, work: str) -> str:
        return f"{self._building[-1]}: {work}" if self._building else work
