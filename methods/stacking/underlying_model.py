"""Another method's model, for a method that searches over it or mixes it with others."""

from collections.abc import Sequence
from typing import Any

from damt_bench.base.context import StepError
from damt_bench.base.corpus import Parallel, Text
from damt_bench.base.errors import InputError
from damt_bench.base.keys.code_version import is_ours
from damt_bench.base.stored_values import Stored
from damt_bench.methods.core.registry import method_named
from damt_bench.methods.core.step import Lazy, Step
from damt_bench.methods.core.workspace import Workspace
from damt_bench.methods.engines.neural.backbone import Backbone
from damt_bench.methods.engines.neural.training.modification import stored_form
from damt_bench.methods.steps.training_steps import add_characters
from damt_bench.methods.systems.combined import Rescored
from damt_bench.methods.systems.neural_system import NeuralSystem
from damt_bench.methods.systems.system import System

_LACKS = {
    False: "{} gives no scores over the subwords of the run's backbone.",
    True: "{} does not give one model of the run's backbone.",
}
_CURE = " Name a method that does, such as finetune."


def model_of(
    workspace: Workspace, name: str, *texts: Step[Any], weights: bool = False
) -> Step[System]:
    """Return a method's system, which must be `Searchable`, or with `weights` one neural model.

    A single model is given the characters that it lacks for these texts.
    """
    kind = method_named(name)
    suits = kind.gives == "weights" or (kind.gives == "scores" and not weights)
    if not suits or kind.backbone or not (system := workspace.system(name)).gpu:
        raise InputError(_LACKS[weights].format(name) + _CURE)
    adds = workspace.settings.adaptation.add_characters and workspace.translates_already
    wanted = texts if adds else ()
    # Only a plugin can give less than it declares, so only its system needs to be opened.
    if not wanted and all(is_ours(method.__module__) for method in workspace.methods_built):
        return system
    label = f"{name}: prepare the model"
    step: Step[Any] = workspace.step(
        _ready, name, Lazy(system), wanted, weights, label=label, seeded=False, gpu=True
    )
    return step


def weights_of(workspace: Workspace, name: str) -> Step[Backbone]:
    """Return the trained weights of a method's system, as the `start` of a further training."""
    system = model_of(workspace.for_training(), name, weights=True)
    label = f"{name}: take the weights"
    return workspace.step(_backbone_of, system, label=label, seeded=False, gpu=True)


def _backbone_of(system: NeuralSystem) -> Any:
    return stored_form(system.backbone)


def _ready(
    name: str, stored: Stored[System], texts: Sequence[Text | Parallel], weights: bool
) -> System | Stored[System]:
    system = stored.load()
    if isinstance(system, Rescored) and not weights:
        return stored  # Its datastore or language model would not follow new tokens.
    if not isinstance(system, NeuralSystem) or not system.is_plain:
        raise StepError(_LACKS[weights].format(name) + _CURE)
    return system if add_characters(system.backbone, texts) else stored
