"""Low-rank adaptation: train a thin change to each matrix, and then merge it in."""

from dataclasses import dataclass
from pathlib import Path

import torch
from torch import Tensor, nn
from torch.nn import functional

from damt_bench.base.stored_values import load_value
from damt_bench.methods.engines.neural.backbone import Backbone
from damt_bench.methods.engines.neural.training.changed_matrices import MatrixChange, attach, merge
from damt_bench.methods.engines.neural.training.modifier import Modifier


class _LowRankChange(MatrixChange):
    """Its factors are linear layers, so the optimiser treats them as it does other matrices."""

    def __init__(self, matrix: Tensor, rank: int, scale: float) -> None:
        super().__init__()
        self.down = nn.Linear(matrix.shape[1], rank, bias=False)
        self.up = nn.Linear(rank, matrix.shape[0], bias=False)
        nn.init.zeros_(self.up.weight)
        self._scale = scale

    def rows(self, numbers: Tensor) -> Tensor:
        return (self._scale * functional.embedding(numbers, self.up.weight)) @ self.down.weight

    def added_to(self, outputs: Tensor, inputs: Tensor) -> Tensor:
        thin = functional.linear(inputs, self.down.weight.to(inputs.dtype)) * self._scale
        return outputs.addmm_(thin.to(outputs.dtype), self.up.weight.T.to(outputs.dtype))


@dataclass(frozen=True)
class LowRank(Modifier):
    """Freezes a backbone, and adapts its linear layers and, if asked, its embedding tables."""

    is_native = is_compact = True
    rank: int
    alpha: float
    embeddings: bool

    def needs(self) -> set[str]:
        return {"lora"}

    def before(self, backbone: Backbone) -> None:
        matrices = backbone.hidden_matrices()
        if self.embeddings:
            tables = [part.weight for part in backbone.modules() if isinstance(part, nn.Embedding)]
            matrices += [t for t in tables if t.requires_grad and len(t) > self.rank]
        backbone.requires_grad_(False)
        scale = self.alpha / self.rank
        attach(backbone, {matrix: _LowRankChange(matrix, self.rank, scale) for matrix in matrices})

    def after(self, backbone: Backbone) -> None:
        merge(backbone, _LowRankChange)


class AdapterOfFormat2:
    """Reads the low-rank factors that run folders of format 2 hold beside their start."""

    @classmethod
    def load(cls, folder: Path) -> Backbone:
        backbone: Backbone = load_value(folder / "start")
        settings, arrays, *characters = load_value(folder / "adapter")
        backbone.add_characters("".join(characters))
        modifier = LowRank(**settings)
        with torch.random.fork_rng(devices=[]), torch.no_grad():
            modifier.before(backbone)
            factors = [weight for weight in backbone.parameters() if weight.requires_grad]
            for factor, array in zip(factors, arrays, strict=True):
                factor.copy_(torch.tensor(array))
        modifier.after(backbone)
        return backbone.requires_grad_()
