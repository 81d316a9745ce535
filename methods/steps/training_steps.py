"""The step that adapts a backbone, and chooses its weights as the test set will judge them."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import torch

from damt_bench.base.context import private_context, step_context
from damt_bench.base.corpus import Parallel, Text
from damt_bench.base.deferred import Deferred, ready
from damt_bench.base.models.hardware import best_device
from damt_bench.base.stored_values import Stored
from damt_bench.datasets.text.languages import Pair
from damt_bench.methods.engines.neural.backbone import Backbone
from damt_bench.methods.engines.neural.batches import Domain, Route
from damt_bench.methods.engines.neural.decoding.lengths import with_measured_ratio
from damt_bench.methods.engines.neural.neural_settings import DecodingSettings, TrainingSettings
from damt_bench.methods.engines.neural.training.modification import Modification, stored_form
from damt_bench.methods.engines.neural.training.modifier import Modifier
from damt_bench.methods.engines.neural.training.objectives import Objective
from damt_bench.methods.engines.neural.training.trainer import Trainer
from damt_bench.methods.engines.neural.training.validation import DevCheck
from damt_bench.methods.systems.neural_system import NeuralSystem
from damt_bench.methods.systems.system import System
from damt_bench.methods.systems.wrappers.standard import labelled_segments, scored_translations
from damt_bench.metrics.criterion import Judge

Wrap = tuple[Callable[..., System], *tuple[Any, ...]]
"""A function or class and its further inputs. It is called with a system first, and gives one."""
_ADDED_CHARACTERS = "characters added to the vocabulary"


@dataclass(frozen=True)
class Validation:
    """How a training translates dev and scores it: as the finished system will be on test."""

    judge: Judge
    domain: Domain
    search: DecodingSettings
    length_pairs: Parallel | Deferred[Parallel]
    """The pairs that the limits on an output's length are measured on."""
    protect: bool
    wrap: Wrap | None = None
    start_outputs: Text | Deferred[Text] | None = None
    """The starting weights' translation of dev, if they are a candidate too."""

    def check_of(self, backbone: Backbone) -> DevCheck:
        dev, context = self.judge.dev, step_context()
        pair = Pair(dev.source.language, dev.target.language)
        route = Route(*pair.languages, self.domain)
        search = with_measured_ratio(self.search, backbone, route, ready(self.length_pairs))
        system: System = NeuralSystem(backbone, route, search)
        if self.wrap:
            system = self.wrap[0](system, *self.wrap[1:])
        segments = labelled_segments(dev.source, dev.parts)

        def score() -> float:
            # A check counts neither as the step's progress nor as tokens that it trained on.
            with private_context(replace(context, progress=lambda done, total: None)):
                outputs = scored_translations(system, segments, pair, self.protect)
            return self.judge.score(output.text for output in outputs)

        start = None if self.start_outputs is None else self.judge.score(ready(self.start_outputs))
        return DevCheck(score, self.judge.title, start)


def train(
    start: Stored[Backbone],
    objectives: Sequence[Objective],
    settings: TrainingSettings,
    validation: Validation | None,
    modifier: Modifier,
    phase: int,
    real: Parallel | None = None,
    scored: Pair | None = None,
    adds_characters: bool = True,
) -> Backbone | Modification:
    """Return the weights that are best on dev. A `Modification` loads as a backbone too."""
    backbone = start.load()
    if adds_characters:
        inputs = (value for objective in objectives for value in vars(objective).values())
        add_characters(backbone, inputs)
    torch.manual_seed(step_context().seed)
    frozen_rate = settings.learning_rate if settings.freeze_embeddings else None
    modification = Modification(start, modifier, frozen_rate, backbone.added_characters)
    modification.begin(backbone)
    backbone.to(best_device())
    dev = validation.check_of(backbone) if validation and len(validation.judge.dev) else None
    if Trainer(backbone, objectives, settings, dev, phase, real, scored).train():
        return modification.finish(backbone)
    del backbone, dev
    step_context().notes.pop(_ADDED_CHARACTERS, None)
    return stored_form(start.load())


def add_characters(backbone: Backbone, values: Iterable[object]) -> bool:
    """Add the characters that it lacks for the texts among these values. Return whether it did."""
    texts = set[Text]()
    for value in values:
        sides = (value.source, value.target) if isinstance(value, Parallel) else (value,)
        texts.update(side for side in sides if isinstance(side, Text))
    missing = sorted(set[str]().union(*map(backbone.missing_characters, texts)))
    if missing:
        backbone.add_characters(missing)
        step_context().notes[_ADDED_CHARACTERS] = " ".join(missing)
    return bool(missing)
