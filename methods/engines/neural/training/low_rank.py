"""Low-rank adaptation: train a thin change to each matrix, and then merge it in."""

from dataclasses import asdict, dataclass
from pathlib import Path

import torch
from torch import Tensor, nn
from torch.nn.utils import parametrize

from damt_bench.methods.engines.neural.backbone import Backbone
from damt_bench.methods.engines.neural.training.modifier import Modifier
from damt_bench.methods.engines.stored_values import Stored, load_value, save_value


class _LowRankChange(nn.Module):
    """Its factors are linear layers, so the optimiser treats them as it does other matrices."""

    def __init__(self, matrix: Tensor, rank: int, scale: float) -> None:
        super().__init__()
        self.down = nn.Linear(matrix.shape[1], rank, bias=False).to(matrix)
        self.up = nn.Linear(rank, matrix.shape[0], bias=False).to(matrix)
        nn.init.zeros_(self.up.weight)
        self._scale = scale

    def forward(self, matrix: Tensor) -> Tensor:
        # Nothing is cached, since threads share the model. The sum is made in the matrix's own
        # precision, as bf16 would round small changes away.
        return matrix.add(self.up.weight @ self.down.weight, alpha=self._scale)


@dataclass(frozen=True)
class LowRank(Modifier):
    """Freezes a backbone, and adapts its linear layers and, if asked, its embedding tables."""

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
        # Layers that share a matrix share its change.
        changes = {m: _LowRankChange(m, self.rank, self.alpha / self.rank) for m in matrices}
        for layer in list(backbone.modules()):
            if isinstance(layer, nn.Linear | nn.Embedding) and layer.weight in changes:
                parametrize.register_parametrization(layer, "weight", changes[layer.weight])

    def after(self, backbone: Backbone) -> None:
        merged = set()
        for layer in list(backbone.modules()):
            for change in getattr(getattr(layer, "parametrizations", None), "weight", ()):
                if isinstance(change, _LowRankChange):
                    # Merging works in place, so a shared matrix must take its change only once.
                    parametrize.remove_parametrizations(layer, "weight", change not in merged)
                    merged.add(change)


@dataclass(frozen=True)
class Adapter:
    """The low-rank factors alone, saved beside links to the weights that they change."""

    start: Stored[Backbone]
    modifier: LowRank
    factors: list[Tensor]

    @classmethod
    def of(cls, start: Stored[Backbone], modifier: LowRank, trained: Backbone) -> "Adapter":
        return cls(start, modifier, [factor.detach().cpu() for factor in _factors(trained)])

    def save(self, folder: Path) -> None:
        save_value(self.start, folder / "start")
        arrays = [factor.float().numpy() for factor in self.factors]
        save_value([asdict(self.modifier), arrays], folder / "adapter")

    @classmethod
    def load(cls, folder: Path) -> Backbone:
        """The backbone with the change merged in."""
        backbone: Backbone = load_value(folder / "start")
        settings, arrays = load_value(folder / "adapter")
        modifier = LowRank(**settings)
        with torch.random.fork_rng(devices=[]), torch.no_grad():
            modifier.before(backbone)
            for factor, array in zip(_factors(backbone), arrays, strict=True):
                factor.copy_(torch.tensor(array))
        modifier.after(backbone)
        return backbone.requires_grad_()


def _factors(backbone: Backbone) -> list[Tensor]:
    return [weight for weight in backbone.parameters() if weight.requires_grad]
