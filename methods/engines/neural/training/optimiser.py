"""Muon for hidden matrices, AdamW for the rest, and the learning rate schedule."""

from collections import defaultdict
from collections.abc import Sequence

import torch
from torch import Tensor

from damt_bench.base.models.hardware import Threads, autocast
from damt_bench.methods.engines.neural.backbone import Backbone
from damt_bench.methods.engines.neural.neural_settings import TrainingSettings

_QUINTIC = (3.4445, -4.7750, 2.0315)  # Jordan et al. 2024.
_ITERATIONS = 4
_GROUP = 8
_BETAS = (0.9, 0.98)
_EPSILON = 1e-8
_LARGE = 2**21  # A larger matrix does not fit the processor's cache, so it is stepped in one pass.
_NEGLIGIBLE = 1e-14
_CLEAR_EVERY = 16


def learning_rate(settings: TrainingSettings, update: int) -> float:
    """Return the rate of an update. Updates are counted from 1."""
    warmup = max(1.0, settings.warmup * settings.updates)
    if settings.schedule == "inverse-sqrt":
        falling = float((warmup / update) ** 0.5)
    else:
        falling = (settings.updates + 1 - update) / max(1.0, settings.decay * settings.updates)
    return settings.learning_rate * min(1.0, update / warmup, falling)


def orthogonalised(matrices: Tensor) -> Tensor:
    """Return a stack of wide matrices with their singular values pushed towards 1."""
    linear, cubic, quintic = _QUINTIC
    matrices = matrices / matrices.norm(dim=(1, 2), keepdim=True).clamp(min=1e-12)
    for iteration in range(_ITERATIONS):
        gram = matrices @ matrices.mT
        if iteration == 0:
            # A tighter bound on the top singular value, which saves an iteration.
            bound = gram.norm(dim=(1, 2), keepdim=True).clamp(min=1e-12)
            matrices, gram = matrices * bound.rsqrt(), gram / bound
        polynomial = torch.baddbmm(gram, gram, gram, beta=cubic, alpha=quintic)
        matrices = torch.baddbmm(matrices, polynomial, matrices, beta=linear)
    return matrices


def clipped(gradients: list[Tensor], most: float) -> Sequence[Tensor]:
    """Return scaled copies, since autograd may give two parameters one tensor."""
    norm = torch.nn.utils.get_total_norm(gradients)
    return torch._foreach_mul(gradients, (most / (norm + 1e-6)).clamp(max=1))


def _wide(matrix: Tensor) -> Tensor:
    return matrix.T if matrix.shape[0] > matrix.shape[1] else matrix


class Optimiser:
    """Steps a backbone's trainable parameters.

    torch's own Muon works in bf16, which is very slow on processors without it, and takes
    one matrix at a time.
    """

    def __init__(self, backbone: Backbone, settings: TrainingSettings) -> None:
        self._settings, self._device = settings, backbone.device
        self.parameters: list[Tensor] = [p for p in backbone.parameters() if p.requires_grad]
        for parameter in self.parameters:  # In 16 bits, a small step would be rounded away.
            if parameter.element_size() < 4:
                parameter.data = parameter.data.float()
        suited = backbone.hidden_matrices() if settings.optimiser == "muon" else []
        matrices = {id(matrix) for matrix in suited}
        by_shape, self._others = defaultdict(list), []
        for number, parameter in enumerate(self.parameters):
            if id(parameter) in matrices:
                by_shape[_wide(parameter).shape].append(number)
            else:
                self._others.append(number)
        self._groups = [
            numbers[first : first + _GROUP]
            for numbers in by_shape.values()
            for first in range(0, len(numbers), _GROUP)
        ]
        self.state = {f"mean.{n}": torch.zeros_like(p) for n, p in enumerate(self.parameters)}
        for number in self._others:
            self.state[f"square.{number}"] = torch.zeros_like(self.parameters[number])
        self.state["steps"] = torch.zeros(len(self.parameters))

    @property
    def trained_parameters(self) -> int:
        """Those that no batch reached, such as a second model's, do not count."""
        reached = zip(self.parameters, self.state["steps"].tolist(), strict=True)
        return sum(parameter.numel() for parameter, steps in reached if steps)

    def step(self, gradients: Sequence[Tensor | None], update: int, threads: Threads) -> None:
        """A parameter with no gradient, as of a direction that the batch skipped, is left alone."""
        rate = learning_rate(self._settings, update)
        given = {
            number: gradient for number, gradient in enumerate(gradients) if gradient is not None
        }
        self.state["steps"][list(given)] += 1
        if self._settings.clip_norm and given:
            scaled = clipped(list(given.values()), self._settings.clip_norm)
            given = dict(zip(given, scaled, strict=True))

        def step_group(numbers: list[int]) -> None:
            if gradients := {number: given[number] for number in numbers if number in given}:
                with torch.no_grad():
                    (self._adamw if numbers is self._others else self._muon)(gradients, rate)

        list(threads.map(step_group, [*self._groups, self._others]))
        if update % _CLEAR_EVERY == 0:
            self._clear_negligible()

    def _clear_negligible(self) -> None:
        """A dead unit's moments decay into subnormal numbers, at which Intel's CPUs crawl.

        torch's switch for flushing them would reach the calling thread only.
        """
        for name, moment in self.state.items():
            least = _NEGLIGIBLE**2 if name.startswith("square.") else _NEGLIGIBLE
            moment.masked_fill_(moment.abs() < least, 0)

    def _muon(self, gradients: dict[int, Tensor], rate: float) -> None:
        momentum = self._settings.momentum
        weights = [self.parameters[number] for number in gradients]
        means = [self.state[f"mean.{number}"] for number in gradients]
        torch._foreach_lerp_(means, list(gradients.values()), 1 - momentum)
        ahead = torch._foreach_lerp(list(gradients.values()), means, momentum)
        with autocast(self._device, self._settings.precision):
            directions = orthogonalised(torch.stack([_wide(matrix) for matrix in ahead]))
        # At this scale an update is as large as AdamW's, so the two share a learning rate.
        scale = 0.2 * directions.shape[2] ** 0.5
        torch._foreach_mul_(weights, 1 - rate * self._settings.weight_decay)
        torch._foreach_add_(
            [_wide(weight) for weight in weights], directions.float().unbind(), alpha=-rate * scale
        )

    def _adamw(self, gradients: dict[int, Tensor], rate: float) -> None:
        if self._device.type == "cpu" and len(gradients) > 1:
            # One parameter stays in the processor's cache for all the passes below.
            for number, gradient in gradients.items():
                self._adamw({number: gradient}, rate)
            return
        if self._settings.optimiser == "muon":
            rate *= self._settings.embedding_rate
        weights = [self.parameters[number] for number in gradients]
        means = [self.state[f"mean.{number}"] for number in gradients]
        squares = [self.state[f"square.{number}"] for number in gradients]
        given = list(gradients.values())
        steps = self.state["steps"][list(gradients)].tolist()
        decay = self._settings.weight_decay if self._settings.optimiser == "adamw" else 0.0
        if self._device.type == "cpu" and weights[0].numel() > _LARGE and weights[0].ndim > 1:
            torch._fused_adamw_(
                weights,
                [given[0].contiguous()],
                means,
                squares,
                [],
                [torch.tensor(steps[0])],
                lr=rate,
                beta1=_BETAS[0],
                beta2=_BETAS[1],
                weight_decay=decay,
                eps=_EPSILON,
                amsgrad=False,
                maximize=False,
            )
            return
        torch._foreach_lerp_(means, given, 1 - _BETAS[0])
        torch._foreach_mul_(squares, _BETAS[1])
        torch._foreach_addcmul_(squares, given, given, 1 - _BETAS[1])
        spreads = torch._foreach_div(squares, [1 - _BETAS[1] ** step for step in steps])
        torch._foreach_sqrt_(spreads)
        torch._foreach_add_(spreads, _EPSILON)
        if decay and (decaying := [weight for weight in weights if weight.ndim > 1]):
            torch._foreach_mul_(decaying, 1 - rate * decay)
        sizes = [-rate / (1 - _BETAS[0] ** step) for step in steps]
        torch._foreach_addcdiv_(weights, means, spreads, sizes)
