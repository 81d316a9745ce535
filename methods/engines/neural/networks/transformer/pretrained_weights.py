"""Putting the weights of a pretrained encoder into our layers."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from torch import Tensor

from damt_bench.base.errors import InputError
from damt_bench.methods.engines.neural.networks.transformer.transformer_network import Stack


def fill_stack(stack: Stack, weights: Iterable[tuple[str, Tensor]]) -> None:
    """Copy in the named weights. A decoder's attention to the source is left as it is."""
    ours = stack.state_dict()
    for name, weight in weights:
        if name == "positions.weight":  # Positions beyond the checkpoint's start as its last.
            ours[name][:] = weight[-1]
            ours[name][: len(weight)] = weight[: len(ours[name])]
        else:
            ours[name].copy_(weight)


@contextmanager
def refusing_misfits(folder: Path) -> Iterator[None]:
    """Report a weight that is missing, or has the wrong shape, as a fault of the checkpoint."""
    try:
        yield
    except (KeyError, IndexError, RuntimeError) as error:
        raise InputError(
            f"The weights in {folder} do not fit its config.json and vocabulary ({error}). "
            "Get the checkpoint again."
        ) from None
