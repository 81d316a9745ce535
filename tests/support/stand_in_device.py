"""A second device, emulated on the CPU, that is as strict as CUDA.

Its tensors hold real numbers and say that they are on `meta`. It raises when they meet a tensor
of the host or are read as numpy arrays, and when a GRU in eval mode is asked for gradients. It
counts each time that the host would wait.
"""

import contextlib
import sys

import pytest
import torch
from torch.overrides import TorchFunctionMode
from torch.utils._python_dispatch import TorchDispatchMode, return_and_correct_aliasing
from torch.utils._pytree import tree_leaves, tree_map

from damt_bench.base.models import hardware

DEVICE, HOST, aten = torch.device("meta"), torch.device("cpu"), torch.ops.aten
# CUDA takes these operations' indices, source or batch sizes from the host.
MAY_MIX = {aten.copy_, aten.index, aten.index_put, aten.index_put_, aten._index_put_impl_}
MAY_MIX |= {aten._pack_padded_sequence, aten._pack_padded_sequence_backward}
MAY_MIX |= {aten.gru, aten._pad_packed_sequence}
WAITING = {aten._local_scalar_dense, aten.item, aten.is_nonzero, aten.nonzero, aten.equal}


class OnDevice(torch.Tensor):
    __torch_function__ = torch._C._disabled_torch_function_impl

    @staticmethod
    def __new__(cls, numbers):
        with torch.inference_mode(numbers.is_inference()):
            tensor = torch.Tensor._make_wrapper_subclass(
                cls,
                numbers.shape,
                strides=numbers.stride(),
                storage_offset=numbers.storage_offset(),
                dtype=numbers.dtype,
                device=DEVICE,
            )
        tensor.numbers = numbers
        return tensor

    @classmethod
    def __torch_dispatch__(cls, operation, types, args=(), kwargs=None):
        raise RuntimeError("A tensor has outlived the stand-in device.")

    def tolist(self):
        return self.cpu().tolist()


def _on_host(value):
    return value.numbers if isinstance(value, OnDevice) else value


class Operations(TorchDispatchMode):
    def __init__(self):
        super().__init__()
        self.count = self.waits = 0

    def __torch_dispatch__(self, operation, types, args=(), kwargs=None):
        kwargs, kind = kwargs or {}, operation.overloadpacket
        tensors = [
            value for value in tree_leaves((args, kwargs)) if isinstance(value, torch.Tensor)
        ]
        ours, asked = (
            [value for value in tensors if isinstance(value, OnDevice)],
            kwargs.get("device"),
        )
        if not ours and asked != DEVICE:
            return operation(*args, **kwargs)
        foreign = [value for value in tensors if not isinstance(value, OnDevice) and value.ndim]
        fetches = kind is aten.copy_ and not isinstance(args[0], OnDevice)
        may_mix = kind in MAY_MIX and (fetches or isinstance(args[0], OnDevice))
        if ours and foreign and not may_mix:
            raise RuntimeError(f"{operation} expected all tensors to be on the same device.")
        self.count += 1
        self.waits += kind in WAITING or asked == HOST or fetches
        plain = tree_map(_on_host, kwargs) | ({"device": HOST} if asked else {})
        result = operation(*tree_map(_on_host, args), **plain)
        if asked == HOST or fetches:
            return result
        given = {id(value.numbers): value for value in ours} if operation._schema.is_mutable else {}

        def moved(value):
            if not isinstance(value, torch.Tensor):
                return value
            return given[id(value)] if id(value) in given else OnDevice(value)

        if kind is aten._pack_padded_sequence:  # The sizes of its batches stay on the host.
            return moved(result[0]), result[1]
        result = tree_map(moved, result)
        if torch.Tag.inplace_view in operation.tags:
            return return_and_correct_aliasing(operation, args, kwargs, result)
        return result


class Constructors(TorchFunctionMode):
    """What reaches no operation by itself."""

    def __torch_function__(self, function, types, args=(), kwargs=None):
        kwargs = kwargs or {}
        if function in (torch.tensor, torch.as_tensor) and kwargs.get("device") == DEVICE:
            return function(*args, **kwargs | {"device": None}).to(DEVICE)
        if function is torch.Tensor.pin_memory:
            return args[0]
        if function in (torch.Tensor.__getitem__, torch.Tensor.__setitem__):
            index = args[1] if isinstance(args[1], tuple) else (args[1],)
            index = tuple(
                torch.tensor(value) if isinstance(value, list) else value for value in index
            )
            rest = [
                torch.tensor(value, dtype=args[0].dtype)
                if isinstance(value, int | float)
                else value
                for value in args[2:]
            ]
            return function(args[0], index, *rest)
        result = function(*args, **kwargs)
        if function is torch.gru and isinstance(args[0], OnDevice) and result[0].requires_grad:
            is_packed = isinstance(args[2], torch.Tensor)
            if not args[7 if is_packed else 6]:
                result[0].register_hook(_refuse_in_eval_mode)
        return result


def _refuse_in_eval_mode(_):
    raise RuntimeError("cudnn RNN backward can only be called in training mode")


@contextlib.contextmanager
def stand_in_device():
    """Within it, `best_device()` is the stand-in. Gives the counts of operations and waits."""
    real, generator, autocast = hardware.best_device, torch.Generator, torch.autocast

    class Generator(generator):
        def __new__(cls, device=HOST):
            return generator()

    with pytest.MonkeyPatch.context() as patch, Constructors(), Operations() as operations:
        for name, module in list(sys.modules.items()):
            if name.startswith("damt_bench") and vars(module).get("best_device") is real:
                patch.setattr(module, "best_device", lambda: DEVICE)
        patch.setattr(torch, "Generator", Generator)
        patch.setattr(torch, "autocast", lambda *_, **__: autocast("cpu", enabled=False))
        yield operations
