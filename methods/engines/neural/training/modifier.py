"""Changes to a backbone around its training."""

from dataclasses import dataclass

from damt_bench.methods.engines.neural.backbone import Backbone


@dataclass(frozen=True)
class Modifier:
    """Subclass this to add, freeze or merge parameters. Both hooks work in place."""

    def before(self, backbone: Backbone) -> None:
        """Called before training. Only parameters that then require a gradient are trained."""

    def after(self, backbone: Backbone) -> None:
        """Called after training, on the best weights. The backbone must then save and load."""

    def needs(self) -> set[str]:
        """What a backbone must support."""
        return set()
