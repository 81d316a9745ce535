"""GPT-2's transposed layers as linear ones, which LoRA and Muon know."""

from typing import Any

from torch import Tensor, nn


class TransposedLinear(nn.Linear):
    """A linear layer that is saved transposed again, as transformers expects."""

    def __init__(self, layer: Any) -> None:
        super().__init__(layer.nx, layer.nf, device="meta")
        self.weight, self.bias = nn.Parameter(layer.weight.detach().T.contiguous()), layer.bias

    def _save_to_state_dict(self, saved: dict[str, Tensor], prefix: str, keep_vars: bool) -> None:
        super()._save_to_state_dict(saved, prefix, keep_vars)
        if (name := f"{prefix}weight") in saved:
            saved[name] = saved[name].T


def make_linear(model: nn.Module) -> None:
    from transformers.pytorch_utils import Conv1D

    for name, layer in list(model.named_modules()):
        if isinstance(layer, Conv1D):
            model.set_submodule(name, TransposedLinear(layer))
