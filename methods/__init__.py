"""What a method is written against. Only the names in `__all__` are promised to last."""

import importlib
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from damt_bench.datasets.corpus import Parallel, Text
    from damt_bench.datasets.task import Resource
    from damt_bench.methods.engines.context import StepError, step_context
    from damt_bench.methods.engines.neural.backbone import Backbone
    from damt_bench.methods.engines.neural.batches import Batch, Route
    from damt_bench.methods.engines.neural.feeding import Feeding
    from damt_bench.methods.engines.neural.objectives import (
        Anneal,
        BackTranslate,
        Denoise,
        Objective,
        Translate,
    )
    from damt_bench.methods.engines.settings import Options
    from damt_bench.methods.engines.storage import load_value, save_value
    from damt_bench.methods.method import Method
    from damt_bench.methods.monolingual.ibt import Ibt
    from damt_bench.methods.registry import register
    from damt_bench.methods.step import Step
    from damt_bench.methods.system import System
    from damt_bench.methods.task import Task
    from damt_bench.methods.workspace import Workspace

__all__ = [
    "Anneal",
    "BackTranslate",
    "Backbone",
    "Batch",
    "Denoise",
    "Feeding",
    "Ibt",
    "Method",
    "Objective",
    "Options",
    "Parallel",
    "Resource",
    "Route",
    "Step",
    "StepError",
    "System",
    "Task",
    "Text",
    "Translate",
    "Workspace",
    "load_value",
    "register",
    "save_value",
    "step_context",
]

# Lazy, because the n-gram engine is imported through here and must not bring torch.
_MODULES = {
    "datasets.corpus": ("Parallel", "Text"),
    "datasets.task": ("Resource",),
    "methods.engines.context": ("StepError", "step_context"),
    "methods.engines.neural.backbone": ("Backbone",),
    "methods.engines.neural.batches": ("Batch", "Route"),
    "methods.engines.neural.feeding": ("Feeding",),
    "methods.engines.neural.objectives": (
        "Anneal",
        "BackTranslate",
        "Denoise",
        "Objective",
        "Translate",
    ),
    "methods.engines.settings": ("Options",),
    "methods.engines.storage": ("load_value", "save_value"),
    "methods.method": ("Method",),
    "methods.monolingual.ibt": ("Ibt",),
    "methods.registry": ("register",),
    "methods.step": ("Step",),
    "methods.system": ("System",),
    "methods.task": ("Task",),
    "methods.workspace": ("Workspace",),
}


def __getattr__(name: str) -> Any:
    for module, names in _MODULES.items():
        if name in names:
            return getattr(importlib.import_module(f"damt_bench.{module}"), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
