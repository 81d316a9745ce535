"""The functions behind the workspace's steps."""

from collections.abc import Mapping, Sequence

import sacrebleu
import torch

from damt_bench.datasets.corpus import Parallel, Text
from damt_bench.methods.engines.context import step_context
from damt_bench.methods.engines.neural.backbone import Backbone
from damt_bench.methods.engines.neural.batches import Route
from damt_bench.methods.engines.neural.hardware import best_device
from damt_bench.methods.engines.neural.modifier import Modifier
from damt_bench.methods.engines.neural.objectives import Objective
from damt_bench.methods.engines.neural.settings import DecodingSettings, TrainingSettings
from damt_bench.methods.engines.neural.trainer import Trainer, Validation
from damt_bench.methods.neural_system import NeuralSystem
from damt_bench.methods.system import System, translate_text


def train(
    backbone: Backbone,
    objectives: Sequence[Objective],
    settings: TrainingSettings,
    validation: Validation | None,
    modifier: Modifier,
    phase: int,
) -> Backbone:
    torch.manual_seed(step_context().seed)
    modifier.before(backbone)
    if validation and not len(validation.dev):
        validation = None
    Trainer(backbone.to(best_device()), objectives, settings, validation, phase).train()
    modifier.after(backbone)
    return backbone.cpu().requires_grad_()


def assemble(backbone: Backbone, route: Route, decoding: DecodingSettings) -> System:
    return NeuralSystem(backbone, route, decoding, step_context().seed)


def back_translate(
    backbone: Backbone, text: Text, into: str, decoding: DecodingSettings
) -> Parallel:
    system = assemble(backbone, Route(text.language, into), decoding)
    return Parallel(translate_text(system, text, into), text)


def pick_best(
    candidates: Mapping[str, System],
    outputs: Mapping[str, Text],
    dev: Parallel,
    keys: Mapping[str, str],
) -> System:
    """The candidate with the highest dev BLEU, or the first of those that tie."""
    references = [list(dev.target)]
    scores = {
        name: sacrebleu.corpus_bleu(list(output), references, force=True).score
        for name, output in outputs.items()
    }
    best = max(scores, key=scores.__getitem__)
    context = step_context()
    context.notes.update({"chosen on dev": best, "dev BLEU of the candidates": scores})
    context.follows = keys[best]
    return candidates[best]
