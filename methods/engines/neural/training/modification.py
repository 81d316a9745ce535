"""Applying a modifier to a backbone, and storing the result so that any backbone can load it."""

from dataclasses import dataclass, field
from pathlib import Path

import safetensors.torch
import torch
from torch import Tensor

from damt_bench.base.stored_values import Stored, load_value, save_value
from damt_bench.methods.engines.neural.backbone import Backbone
from damt_bench.methods.engines.neural.training.changed_matrices import merge
from damt_bench.methods.engines.neural.training.modifier import Modifier
from damt_bench.methods.engines.neural.training.new_rows import NewRows

_TENSORS = "changed.safetensors"


@dataclass
class Modification:
    """All that turns the starting weights into the trained ones.

    A backbone's own files have no place for a modifier's parameters and hooks. So the start is
    stored as a link, and loading applies the modifier to it again.
    """

    start: Stored[Backbone]
    modifier: Modifier
    frozen_rate: float | None
    """If the embeddings are frozen, the learning rate that their added rows are scaled to."""
    characters: str
    """The characters that were added to the vocabulary before training."""
    later_characters: str = ""
    """Those added since, as for a mixture with another model."""
    tensors: dict[str, Tensor] = field(default_factory=dict)
    """By name, every tensor that was added, changed or trained."""

    def begin(self, backbone: Backbone) -> None:
        """Prepare the backbone for training."""
        self._was_modified, self._layout = backbone.is_modified, _layout_of(backbone)
        versions = {tensor: tensor._version for tensor in _tensors_of(backbone).values()}
        self.modifier.before(backbone)
        if not self.modifier.is_native:
            backbone.is_modified |= _layout_of(backbone) != self._layout
        if self.frozen_rate:
            backbone.freeze_embeddings(self.frozen_rate)
        self._changed = [
            name
            for name, tensor in _tensors_of(backbone).items()
            if tensor.requires_grad or versions.get(tensor) != tensor._version
        ]

    def finish(self, backbone: Backbone) -> "Backbone | Modification":
        """Finish the trained backbone, and return whichever of the two is to be stored."""
        if backbone.is_modified or self.modifier.is_compact:
            tensors = _tensors_of(backbone)
            self.tensors = {
                name: tensors[name].detach().to("cpu", copy=True) for name in self._changed
            }
        if self.modifier.is_compact:
            return self
        self._merge(backbone)
        return self if backbone.is_modified else backbone

    def _merge(self, backbone: Backbone) -> None:
        merge(backbone, NewRows)
        self.modifier.after(backbone)
        backbone.cpu().requires_grad_()
        backbone.is_modified &= self._was_modified or _layout_of(backbone) != self._layout
        backbone.replay = self if backbone.is_modified else None

    def save(self, folder: Path) -> None:
        save_value(self.start, folder / "start")
        described = [self.modifier, self.frozen_rate, self.characters, self.later_characters]
        save_value(described, folder / "modifier")
        tensors = {name: tensor.contiguous() for name, tensor in self.tensors.items()}
        safetensors.torch.save_file(tensors, folder / _TENSORS)

    @classmethod
    def load(cls, folder: Path) -> Backbone:
        """Return the trained backbone."""
        modification = cls(Stored(folder / "start"), *load_value(folder / "modifier"))
        modification.tensors = safetensors.torch.load_file(folder / _TENSORS)
        backbone = modification.start.load()
        backbone.add_characters(modification.characters)
        with torch.random.fork_rng(devices=[]), torch.no_grad():
            modification.begin(backbone)
            tensors = _tensors_of(backbone)
            for name, trained in modification.tensors.items():
                tensors[name].copy_(trained)
        modification._merge(backbone)
        backbone.add_characters(modification.later_characters)
        return backbone.eval()


def stored_form(backbone: Backbone) -> Backbone | Modification:
    """Return the value that loads as this backbone."""
    modification: Modification | None = backbone.replay
    if modification is None:
        return backbone
    modification.later_characters = backbone.added_characters
    return modification


def _tensors_of(backbone: Backbone) -> dict[str, Tensor]:
    return dict(backbone.named_parameters()) | dict(backbone.named_buffers())


def _layout_of(backbone: Backbone) -> tuple[set[str], int]:
    """Return the names of its tensors, and the number of its forward hooks."""
    hooks = sum(
        len(part._forward_hooks) + len(part._forward_pre_hooks) for part in backbone.modules()
    )
    return set(backbone.state_dict()), hooks
