"""Changes to a backbone around its training."""

from dataclasses import dataclass, fields
from pathlib import Path
from typing import ClassVar, Self

from damt_bench.base.stored_values import load_value, save_value
from damt_bench.methods.engines.neural.backbone import Backbone


@dataclass(frozen=True)
class Modifier:
    """A change to a backbone for one training, such as added, frozen or merged parameters.

    Parameters and forward hooks that stay in the model are saved and loaded with it.
    """

    is_native: ClassVar[bool] = False
    """Whether every backbone's fast paths and files already allow for what it adds."""
    is_compact: ClassVar[bool] = False
    """Whether the little that it trains is stored beside a link to the starting weights."""

    def before(self, backbone: Backbone) -> None:
        """Prepare the backbone. Only parameters that then require a gradient are trained."""

    def after(self, backbone: Backbone) -> None:
        """Finish the backbone, which now has the best weights."""

    def needs(self) -> set[str]:
        """Return what a backbone must support."""
        return set()

    def save(self, folder: Path) -> None:
        save_value({field.name: getattr(self, field.name) for field in fields(self)}, folder)

    @classmethod
    def load(cls, folder: Path) -> Self:
        return cls(**load_value(folder))
