"""The functions behind the workspace's steps."""

from collections.abc import Iterable, Mapping, Sequence

import torch

from damt_bench.base.context import DivergedError, step_context
from damt_bench.base.corpus import Parallel, Text
from damt_bench.base.deferred import Failed
from damt_bench.base.models.hardware import best_device
from damt_bench.base.stored_values import Stored
from damt_bench.datasets.text.languages import Pair
from damt_bench.methods.engines.neural.backbone import Backbone
from damt_bench.methods.engines.neural.batches import Route
from damt_bench.methods.engines.neural.decoding.lengths import with_measured_ratio
from damt_bench.methods.engines.neural.decoding.lost_text import warn_of_lost_text
from damt_bench.methods.engines.neural.neural_settings import DecodingSettings, TrainingSettings
from damt_bench.methods.engines.neural.training.changed_matrices import merge
from damt_bench.methods.engines.neural.training.low_rank import Adapter, LowRank
from damt_bench.methods.engines.neural.training.modifier import Modifier
from damt_bench.methods.engines.neural.training.new_rows import NewRows
from damt_bench.methods.engines.neural.training.objectives import Objective
from damt_bench.methods.engines.neural.training.trainer import Trainer
from damt_bench.methods.engines.neural.training.validation import Validation
from damt_bench.methods.systems.neural_system import NeuralSystem
from damt_bench.methods.systems.system import System
from damt_bench.metrics.criterion import Judge


def train(
    start: Stored[Backbone],
    objectives: Sequence[Objective],
    settings: TrainingSettings,
    validation: Validation | None,
    modifier: Modifier,
    phase: int,
    real: Parallel | None = None,
    scored: Pair | None = None,
) -> Backbone | Adapter:
    backbone = start.load()
    if settings.add_characters:
        add_characters(
            backbone, (it for objective in objectives for it in vars(objective).values())
        )
    torch.manual_seed(step_context().seed)
    modifier.before(backbone)
    if settings.freeze_embeddings:
        backbone.freeze_embeddings(settings.learning_rate)
    if validation and not len(validation.dev):
        validation = None
    backbone.to(best_device())
    Trainer(backbone, objectives, settings, validation, phase, real, scored).train()
    if isinstance(modifier, LowRank):
        return Adapter.of(start, modifier, backbone)
    merge(backbone, NewRows)
    modifier.after(backbone)
    return backbone.cpu().requires_grad_()


def add_characters(backbone: Backbone, values: Iterable[object]) -> bool:
    """Those that it lacks, of the texts and pairs among these values. Whether there were any."""
    sides = ((it.source, it.target) if isinstance(it, Parallel) else (it,) for it in values)
    texts = {text for both in sides for text in both if isinstance(text, Text)}
    missing = sorted({it for text in texts for it in backbone.missing_characters(text)})
    if missing:
        backbone.add_characters(missing)
        step_context().notes["characters added to the vocabulary"] = " ".join(missing)
    return bool(missing)


def assemble(
    weights: Stored[Backbone], route: Route, decoding: DecodingSettings, dev: Parallel | None = None
) -> System:
    backbone = weights.load()
    if dev:
        warn_of_lost_text(backbone.tokenisers(route)[1], dev.target, "write", "the dev references")
    decoding = with_measured_ratio(decoding, backbone, route, dev)
    return NeuralSystem(backbone, route, decoding, step_context().seed).saved_as(weights)


def back_translate(
    backbone: Backbone, text: Text, into: str, decoding: DecodingSettings, dev: Parallel | None
) -> Text:
    """Blank where a translation loops or reaches its length limit."""
    context, route = step_context(), Route(text.language, into)
    decoding = with_measured_ratio(decoding, backbone, route, dev)
    backbone.to(best_device())
    lines = backbone.generate(
        route,
        list(text),
        decoding,
        seed=context.seed,
        progress=context.progress,
        abandon_loops=True,
    ).finished()
    return Text.write((line.replace("\r", " ") for line in lines), into, context.folder)


def side_of(pairs: Parallel, side: str) -> Text:
    return pairs.source if side == "source" else pairs.target


def pick_best(
    candidates: Mapping[str, Stored[System] | Failed],
    outputs: Mapping[str, Stored[Text] | Failed],
    judge: Judge,
) -> Stored[System]:
    """No model is opened. One that diverged is a lost trial."""
    lost = {name: it.problem for name, it in outputs.items() if isinstance(it, Failed)}
    if len(lost) == len(outputs):
        raise DivergedError(f"Every trial diverged. The first: {next(iter(lost.values()))}")
    for name, problem in lost.items():
        step_context().warn(f"The trial {name} diverged, and counts as lost ({problem})")
    scores = {n: judge.score(it.load()) for n, it in outputs.items() if isinstance(it, Stored)}
    chosen = candidates[judge.best("chosen trial", scores)]
    assert isinstance(chosen, Stored)
    return chosen
