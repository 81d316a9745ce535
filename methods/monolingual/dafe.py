"""Domain-aware feature embeddings."""

from dataclasses import dataclass

from damt_bench.methods.core.registry import register
from damt_bench.methods.core.step import Step
from damt_bench.methods.core.task import Task
from damt_bench.methods.core.workspace import Workspace
from damt_bench.methods.engines.neural.backbone import Backbone
from damt_bench.methods.engines.neural.batches import Domain
from damt_bench.methods.engines.neural.training.modifier import Modifier
from damt_bench.methods.monolingual.multitask import Multitask, MultitaskOptions
from damt_bench.methods.systems.system import System


@dataclass(frozen=True)
class RouteVectors(Modifier):
    """Adds a vector for each domain and each task to the encoder."""

    is_native = True

    def needs(self) -> set[str]:
        return {"route-vectors"}

    def before(self, backbone: Backbone) -> None:
        backbone.add_route_vectors()


class DafeOptions(MultitaskOptions):
    decode_domain: Domain = "in"
    """The paper decodes with the in-domain vectors, its released code with the others."""


@register
class Dafe(Multitask):
    """Multitask training, with a vector for each domain and task added in the encoder."""

    name = "dafe"
    departures = "The vectors are added to a trained model, so they start at zero."
    Options = DafeOptions
    options: DafeOptions

    def build(self, task: Task, workspace: Workspace) -> Step[System]:
        objectives, domain = self.objectives(task, workspace), self.options.decode_domain
        return workspace.adapt(objectives, modifier=RouteVectors(), domain=domain)
