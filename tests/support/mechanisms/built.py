"""A method as the regression study builds it, with the means to see how it works."""

import functools
import tempfile
from collections import Counter
from contextlib import ExitStack
from pathlib import Path
from typing import NamedTuple
from unittest import mock

from step_arguments import arguments

from damt_bench.api import plan_study
from damt_bench.base.context import StepContext, running
from damt_bench.base.stored_values import Stored
from damt_bench.datasets.suites.contrast import nouns
from damt_bench.execution.evaluation import evaluate
from damt_bench.methods.core.step import Given, Lazy, ancestry, replace_steps
from damt_bench.methods.engines.neural.neural_settings import TrainingSettings
from damt_bench.methods.steps.shared_training import BareValidation, train_shared
from damt_bench.methods.steps.training_steps import Validation, train
from damt_bench.planning.asked_study import asked_study

STUDY = Path(__file__).parents[2] / "regression" / "study.toml"
NOUNS = nouns()


class Example(NamedTuple):
    """What a loss was taken on. The origin is the resource that it was made from."""

    objective: str
    origin: str
    source: str
    target: str
    is_tagged: bool


class Replay(NamedTuple):
    backbone: object
    examples: list[Example]


def build(names, store, scratch, server=None, others=None):
    """Each method by name. Steps that the store lacks run in this process, when they are wanted."""
    settings = {"prompting.endpoint": server.address} if server else {}
    plan, built = plan_study(asked_study(STUDY, {"methods": list(names)}, settings, [])), {}
    for planned in plan.systems:
        name = planned.row.label
        built[name] = Built(planned, store, scratch / name, server, others or built)
    return built


class Built:
    def __init__(self, planned, store, scratch, server, others):
        self.planned, self.store, self.scratch = planned, store, scratch
        self.server, self.others = server, others
        self.name, self.data = planned.row.label, planned.data
        self.steps = ancestry([planned.system])

    @functools.cached_property
    def system(self):
        return evaluate(self.planned.system, self.store)

    @functools.cached_property
    def outputs(self):
        earlier = len(self.server.requests) if self.server else 0
        outputs = list(evaluate(self.planned.outputs["test"], self.store))
        self.requests = self.server.requests[earlier:] if self.server else []
        return outputs

    @property
    def notes(self):
        assert self.system
        return self.store.record(self.planned.system.key).notes

    @property
    def training(self):
        return [step for step in self.steps if step.function in (train, train_shared)][-1]

    def value_of(self, function):
        """That of its last step which calls the function."""
        steps = [step for step in self.steps if step.function is function]
        assert steps, f"No step calls {function.__name__}."
        return evaluate(steps[-1], self.store)

    def recall(self, kind, outputs=None):
        """The share of the test set's nouns of this kind that are in its outputs."""
        words, found, wanted = {word.en for word in NOUNS[kind]}, 0, 0
        references = self.data.in_test.pairs.target
        for output, reference in zip(outputs or self.outputs, references, strict=True):
            due = Counter(word for word in reference.split() if word in words)
            found += (due & Counter(output.lower().split())).total()
            wanted += due.total()
        return found / wanted

    def gain(self, kind, over="unadapted"):
        return self.recall(kind) - self.others[over].recall(kind)

    def changes_from(self, other, backbone=None):
        """Each parameter, less the same of another method's network."""
        backbones = backbone or self.system.backbone, self.others[other].system.backbone
        own, theirs = (dict(it.named_parameters()) for it in backbones)
        return {name: (own[name] - weight).detach() for name, weight in theirs.items()}

    @property
    def lessons(self):
        """Each objective with the origin of what it was fed, as in `Translate in-parallel`."""
        return {f"{example.objective} {example.origin}" for example in self.examples}

    def fed(self, lesson):
        return [it for it in self.examples if f"{it.objective} {it.origin}" == lesson]

    @functools.cached_property
    def briefly(self):
        return self.replay(updates=12)

    @property
    def examples(self):
        return self.briefly.examples

    def replay(self, updates):
        """Its last training again, but shorter, watched, and with no choice on dev."""
        step = self.training
        given = replace_steps(dict(arguments(step)), self._value)
        inputs = {name: _briefly(value, updates) for name, value in given.items()}
        objectives, seen = inputs["objectives"], []

        def watched(loss):
            def noting(objective, backbone, batch, *rest):
                seen.extend(self._described(objective, backbone, batch))
                return loss(objective, backbone, batch, *rest)

            return noting

        self.scratch.mkdir(parents=True, exist_ok=True)
        folder = Path(tempfile.mkdtemp(dir=self.scratch))
        with ExitStack() as stack, running(StepContext(folder, 1)):
            for kind, loss in {type(it): type(it).loss for it in objectives}.items():
                stack.enter_context(mock.patch.object(kind, "loss", watched(loss)))
            trained = step.function(**inputs)
        return Replay(trained, seen)

    def _value(self, parent):
        if isinstance(parent, Lazy):
            evaluate(parent.step, self.store)
            return Stored(self.store.value_folder(parent.step.key), parent.step.key)
        return parent.value if isinstance(parent, Given) else evaluate(parent, self.store)

    def _described(self, objective, backbone, batch):
        reader, writer = backbone.tokenisers(batch.route)
        firsts = batch.source.tokens[batch.source.offsets[:-1]]
        pairs = list(zip(reader.decode(batch.source), writer.decode(batch.target), strict=True))
        # A made-up side may happen to equal some real line, but not all through a batch.
        by_side = Counter(
            (side, origin)
            for side in (1, 0)
            for it in pairs
            if (origin := self._origins.get(it[side]))
        )
        made_from = by_side.most_common(1)[0][0][1] if by_side else "unknown"
        origins = [self._origins.get(it) or self._origins.get(it[::-1]) for it in pairs]
        for pair, origin, first in zip(pairs, origins, firsts, strict=True):
            kind, origin = type(objective).__name__, origin if all(origins) else made_from
            yield Example(kind, origin, *pair, first in reader.tags)

    @functools.cached_property
    def _origins(self):
        """For each real pair and line, the resource that has it."""
        data, origins = self.data, {}
        for name in ("in_parallel_all", "in_parallel", "out_parallel", "selection_pool", "in_dev"):
            pairs = data.in_dev.pairs if name == "in_dev" else getattr(data, name)
            resource = name.replace("_", "-")
            for pair in pairs:
                origins |= {pair: resource} | dict.fromkeys(pair, f"one side of {resource}")
        for name in ("out_mono_source", "out_mono_target", "in_mono_source", "in_mono_target"):
            origins |= dict.fromkeys(getattr(data, name), name.replace("_", "-"))
        return origins


def _briefly(given, updates):
    if isinstance(given, TrainingSettings):
        return given.model_copy(update={"updates": updates})
    return None if isinstance(given, Validation | BareValidation) else given
