"""Label-smoothed cross-entropy."""

from typing import Any

import torch
from torch import Tensor

from damt_bench.methods.engines.neural.kernels.vocabulary_kernels import loss_and_gradients


class _SmoothedCrossEntropy(torch.autograd.Function):
    """Works in one buffer: the logits are the largest tensor of a small model's update."""

    @staticmethod
    def forward(ctx: Any, logits: Tensor, labels: Tensor, smoothing: float) -> Tensor:
        scores = logits.log_softmax(1, dtype=torch.float32)
        ctx.kept = scores, labels[:, None], smoothing
        chosen = scores.gather(1, labels[:, None]).sum()
        return -(1 - smoothing) * chosen - smoothing * scores.sum() / scores.shape[1]

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor, None, None]:
        scores, labels, smoothing = ctx.kept
        del ctx.kept  # The buffer is spent, so a second pass must fail.
        by_logit = scores.exp_().sub_(smoothing / scores.shape[1])  # tokens by vocabulary
        by_logit.scatter_add_(1, labels, by_logit.new_full(labels.shape, smoothing - 1))
        return by_logit.mul_(gradient), None, None


class _CompiledCrossEntropy(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, logits: Tensor, labels: Tensor, smoothing: float) -> Tensor:
        rows = logits.detach().float().contiguous().numpy()
        loss, ctx.gradients = loss_and_gradients(
            rows, labels.long().contiguous().numpy(), smoothing
        )
        return torch.tensor(loss)

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor, None, None]:
        gradients = torch.from_numpy(ctx.gradients)
        del ctx.gradients  # The buffer is spent, so a second pass must fail.
        return gradients.mul_(gradient), None, None


def cross_entropy(logits: Tensor, labels: Tensor, smoothing: float = 0.0) -> Tensor:
    """Return the sum over rows, with `smoothing` of each label's mass spread over all columns."""
    # The kernel has one thread.
    compiled = logits.device.type == "cpu" and torch.get_num_threads() == 1
    function = _CompiledCrossEntropy if compiled else _SmoothedCrossEntropy
    loss: Tensor = function.apply(logits, labels, float(smoothing))  # type: ignore[no-untyped-call]
    return loss
