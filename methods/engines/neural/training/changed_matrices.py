"""Frozen matrices with a small trained change beside them. The sum is made once, at the end.

peft replaces layers, so it misses an output layer that reads an embedding table's matrix, as ours
do. Here the matrix itself is replaced, by a stand-in that torch's functions accept.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional
from torch.nn.utils import parametrize


class MatrixChange(nn.Module, ABC):
    """What is added to a matrix. It is float32 even beside frozen bf16, to keep small steps."""

    summed = False

    @abstractmethod
    def rows(self, numbers: Tensor) -> Tensor: ...

    @abstractmethod
    def added_to(self, outputs: Tensor, inputs: Tensor) -> Tensor:
        """`outputs + inputs @ change.T`. Both are tokens by width."""

    def forward(self, matrix: Tensor) -> Any:
        if not self.summed:
            return _ChangedMatrix(matrix, self)
        with torch.autocast(matrix.device.type, enabled=False):
            whole = self.rows(torch.arange(len(matrix), device=matrix.device))
            return whole.add_(matrix).to(matrix.dtype)


class _ChangedMatrix:
    def __init__(self, matrix: Tensor, change: MatrixChange) -> None:
        self._matrix, self._change = matrix, change
        self.shape, self.dtype, self.device = matrix.shape, matrix.dtype, matrix.device

    def __len__(self) -> int:
        return len(self._matrix)

    def __getitem__(self, numbers: Tensor | int) -> Tensor:
        numbers = torch.as_tensor(numbers, device=self.device)
        return (self._matrix[numbers] + self._change.rows(numbers)).to(self.dtype)

    def _linear(self, inputs: Tensor, bias: Tensor | None = None) -> Tensor:
        flat = inputs.flatten(0, -2)
        outputs = self._change.added_to(functional.linear(flat, self._matrix, bias), flat)
        return outputs.view(*inputs.shape[:-1], -1)

    @classmethod
    def __torch_function__(
        cls, function: Callable[..., Tensor], types: Any, args: Any, kwargs: Any = None
    ) -> Any:
        inputs, matrix, *rest = args
        if function is functional.linear:
            return matrix._linear(inputs, *rest, **kwargs or {})
        return matrix[inputs] if function is functional.embedding else NotImplemented


def attach(model: nn.Module, changes: Mapping[Tensor, MatrixChange]) -> None:
    """Layers that share a matrix share its change."""
    for layer in list(model.modules()):
        if isinstance(layer, nn.Linear | nn.Embedding) and layer.weight in changes:
            change = changes[layer.weight].to(layer.weight.device)
            parametrize.register_parametrization(layer, "weight", change, unsafe=True)


@contextmanager
def summed(model: nn.Module) -> Iterator[None]:
    """Within this, a layer's `weight` is a plain tensor, with its change added."""
    changes = [part for part in model.modules() if isinstance(part, MatrixChange)]
    for change in changes:
        change.summed = True
    try:
        yield
    finally:
        for change in changes:
            change.summed = False


def merge(model: nn.Module, kind: type[MatrixChange]) -> None:
    merged = set()
    with summed(model):
        for layer in list(model.modules()):
            for change in getattr(getattr(layer, "parametrizations", None), "weight", ()):
                if isinstance(change, kind):
                    # Merging works in place, so a shared matrix must take its change only once.
                    parametrize.remove_parametrizations(layer, "weight", change not in merged)
                    merged.add(change)
