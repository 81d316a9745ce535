"""Training a few rows of a frozen table."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn
from torch.nn import functional

from damt_bench.methods.engines.neural.training.changed_matrices import MatrixChange

_STEP = 0.01


class NewRows(MatrixChange):
    """A change to a few rows, which an update moves by up to 1% of the table's spread.

    The learning rate alone would not move them, since T5's embeddings are 10,000 times as large.
    """

    slots: Tensor
    numbers: Tensor

    def __init__(self, table: Tensor, numbers: Sequence[int], learning_rate: float) -> None:
        super().__init__()
        self.change = nn.Parameter(torch.zeros(len(numbers), table.shape[1]))
        self._scale = _STEP * float(table.detach().std()) / learning_rate
        slots = torch.zeros(len(table), dtype=torch.long)
        slots[list(numbers)] = torch.arange(1, len(numbers) + 1)
        self.register_buffer("slots", slots)
        self.register_buffer("numbers", torch.tensor(numbers))

    def rows(self, numbers: Tensor) -> Tensor:
        below_zeros = functional.pad(self._scale * self.change, (0, 0, 1, 0))
        return functional.embedding(self.slots[numbers], below_zeros, padding_idx=0)

    def added_to(self, outputs: Tensor, inputs: Tensor) -> Tensor:
        added = functional.linear(inputs, self._scale * self.change)
        return outputs.index_add_(1, self.numbers, added.to(outputs.dtype))
