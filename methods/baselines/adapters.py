"""Bottleneck adapters."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import torch
from pydantic import PositiveFloat, PositiveInt
from torch import Tensor, nn

from damt_bench.base.options import Options
from damt_bench.base.segments import Flag, Segment, Translation
from damt_bench.datasets.task_data import Resource
from damt_bench.methods.core.method import Method
from damt_bench.methods.core.registry import register
from damt_bench.methods.core.step import Step
from damt_bench.methods.core.task import Task
from damt_bench.methods.core.workspace import Workspace
from damt_bench.methods.engines.neural.backbone import Backbone
from damt_bench.methods.engines.neural.training.modifier import Modifier
from damt_bench.methods.engines.neural.training.objectives import Translate
from damt_bench.methods.systems.combined import Combined
from damt_bench.methods.systems.system import System


class AdapterOptions(Options):
    size: PositiveInt = 64
    """The width of the bottleneck."""
    # On the default encoder, dev BLEU is 24.5 at a scale of 2 and 30.4 at 16.
    scale: PositiveFloat = 16.0
    """The adapters' output is multiplied by this, which acts much like a learning rate."""


def _adapted(layer: Any, inputs: Any, output: Tensor) -> Tensor:
    change: Tensor = layer.adapter_scale * layer.adapter(output.float())
    return output + change.to(output.dtype)


@dataclass(frozen=True)
class Bottlenecks(Modifier):
    """Freezes the model, and adds a small feed-forward block after each layer."""

    size: int
    scale: float

    def before(self, backbone: Backbone) -> None:
        backbone.requires_grad_(False)
        for layer, width in backbone.layer_ends():
            if not hasattr(layer, "adapter"):
                down, up = nn.Linear(width, self.size), nn.Linear(self.size, width)
                for weight in up.parameters():
                    nn.init.zeros_(weight)  # So training starts from the model as it is.
                layer.add_module("adapter", nn.Sequential(nn.LayerNorm(width), down, nn.ReLU(), up))
                layer.register_buffer("adapter_scale", torch.tensor(self.scale))
                layer.register_forward_hook(_adapted)
            layer.get_submodule("adapter").requires_grad_()


@dataclass
class ByDomain(Combined):
    """Gives each segment to its domain's system, and any other to the general one."""

    domains: list[str]
    systems: list[System]
    general: System

    def decode(
        self, segments: Sequence[Segment], search: Options | None = None
    ) -> list[Translation]:
        systems = dict(zip(self.domains, self.systems, strict=True))
        unlabelled = self.domains[0] if len(self.domains) == 1 else ""
        labels = [segment.domain or unlabelled for segment in segments]
        translations = {}
        for domain in dict.fromkeys(labels):
            own = [
                segment for segment, label in zip(segments, labels, strict=True) if label == domain
            ]
            translations[domain] = iter(systems.get(domain, self.general).decode(own, search))
        return [
            next(translations[label]).flagged([] if label in systems else [Flag.UNKNOWN_DOMAIN])
            for label in labels
        ]

    def unreadable(self, text: str) -> set[str]:
        # The general model lacks the characters that training added, and flags them by itself.
        return {character for system in self.systems for character in system.unreadable(text)}


@register
class Adapters(Method):
    """Freeze the base model, and train a bottleneck after each layer, one set for each domain."""

    name = "adapters"
    citation = "Bapna and Firat 2019"
    reads = {Resource.OUT_PARALLEL, Resource.IN_PARALLEL}
    optional = {Resource.OUT_PARALLEL}
    departures = (
        "Each domain's set has adaptation's cap on updates. A segment of any other domain is "
        "translated by the base model."
    )
    start = "base"
    gives = "text"
    knows_domains = True
    Options = AdapterOptions
    options: AdapterOptions

    def build(self, task: Task, workspace: Workspace) -> Step[System]:
        pairs, devs = workspace.by_domain(task.in_parallel), workspace.dev_by_domain
        modifier = Bottlenecks(self.options.size, self.options.scale)
        systems = [
            workspace.neural_system(
                workspace.train([Translate(own)], modifier=modifier, dev=devs.get(domain))
            )
            for domain, own in pairs.items()
        ]
        inputs = (list(pairs), systems, workspace.neural_system(workspace.base()))
        label = f"{self.name}: assemble"
        return workspace.step(ByDomain, *inputs, label=label, seeded=False, gpu=True)
