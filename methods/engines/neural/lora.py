"""Low-rank adaptation: train a thin change to each matrix, and then merge it in."""

from dataclasses import dataclass

from torch import Tensor, nn
from torch.nn.utils import parametrize

from damt_bench.methods.engines.neural.backbone import Backbone
from damt_bench.methods.engines.neural.modifier import Modifier


class _LowRankChange(nn.Module):
    """Its factors are linear layers, so the optimiser treats them as it does other matrices."""

    def __init__(self, layer: nn.Linear, rank: int, scale: float) -> None:
        super().__init__()
        self.down = nn.Linear(layer.in_features, rank, bias=False).to(layer.weight)
        self.up = nn.Linear(rank, layer.out_features, bias=False).to(layer.weight)
        nn.init.zeros_(self.up.weight)
        self._scale = scale

    def forward(self, weight: Tensor) -> Tensor:
        # Nothing is cached, since threads share the model. The sum is made in the weight's own
        # precision, as bf16 would round small changes away.
        return weight.add(self.up.weight @ self.down.weight, alpha=self._scale)


@dataclass(frozen=True)
class LowRank(Modifier):
    """Adapts every linear layer that is no embedding, and freezes all else but `embeddings`."""

    rank: int
    alpha: float
    embeddings: bool

    def needs(self) -> set[str]:
        return {"lora"}

    def before(self, backbone: Backbone) -> None:
        backbone.requires_grad_(False)
        hidden = set(backbone.hidden_matrices())
        for layer in list(backbone.modules()):
            if isinstance(layer, nn.Linear) and layer.weight in hidden:
                change = _LowRankChange(layer, self.rank, self.alpha / self.rank)
                parametrize.register_parametrization(layer, "weight", change)
            elif isinstance(layer, nn.Embedding):
                layer.requires_grad_(self.embeddings)

    def after(self, backbone: Backbone) -> None:
        for layer in list(backbone.modules()):
            changes = getattr(layer, "parametrizations", {})
            if "weight" in changes and isinstance(changes["weight"][-1], _LowRankChange):
                parametrize.remove_parametrizations(layer, "weight", leave_parametrized=True)
