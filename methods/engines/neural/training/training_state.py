"""The state of a training, and the files that a killed training carries on from."""

import json
import logging
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict, dataclass, field
from pathlib import Path

import safetensors
import safetensors.torch
import torch
from torch import Tensor

from damt_bench.base.files import file_digest, scratch_file
from damt_bench.methods.engines.neural.batches import Batch, Route
from damt_bench.methods.engines.neural.sentences import Sentences


@dataclass
class TrainingState:
    """Everything but the tensors."""

    batches_made: list[int]
    waiting: list[list[Batch]]
    """For each objective, batches generated ahead by weights that are gone."""
    update: int = 0
    tokens: int = 0
    halvings: int = 0
    """How often the micro-batch was halved, as memory ran out."""
    elapsed: tuple[float, float] = (0.0, 0.0)
    curve: list[list[float]] = field(default_factory=list)
    counts: dict[str, int] = field(default_factory=dict)


class CheckpointClock:
    """Says when to save: often, but for less than 2% of the time."""

    _LEAST_SECONDS = 30.0
    _WORK_PER_SAVE = 60
    _FIRST_BYTES_A_SECOND = 100e6  # A slow disk's rate, until a save has been timed.

    def __init__(self, tensors: dict[str, Tensor]) -> None:
        size = sum(tensor.nbytes for tensor in tensors.values())
        self._wait_after(size / self._FIRST_BYTES_A_SECOND)

    def is_due(self) -> bool:
        return time.monotonic() >= self._due

    @contextmanager
    def saving(self) -> Iterator[None]:
        began = time.monotonic()
        yield
        self._wait_after(time.monotonic() - began)

    def _wait_after(self, cost: float) -> None:
        self._due = time.monotonic() + max(self._LEAST_SECONDS, self._WORK_PER_SAVE * cost)


def save_checkpoint(folder: Path, state: TrainingState, tensors: dict[str, Tensor]) -> None:
    waiting = [
        [(asdict(batch.route), list(batch.source), list(batch.target)) for batch in batches]
        for batches in state.waiting
    ]
    described = json.dumps({**vars(state), "waiting": waiting}).encode()
    tensors = {name: tensor.detach().contiguous() for name, tensor in tensors.items()}
    tensors["state"] = torch.frombuffer(bytearray(described), dtype=torch.uint8)
    with scratch_file(folder) as partial:
        safetensors.torch.save_file(tensors, partial)
        # The name carries the checksum, so a damaged file is never taken for a checkpoint.
        saved = partial.replace(folder / f"{state.update:012}-{file_digest(partial)}.checkpoint")
    # The one before stays, in case this one is damaged.
    for older in sorted(set(folder.glob("*.checkpoint")) - {saved})[:-1]:
        older.unlink()


def load_checkpoint(folder: Path, tensors: dict[str, Tensor]) -> TrainingState | None:
    """Fill the tensors in place from the newest sound checkpoint, if there is one."""
    state, damaged = None, []
    for path in sorted(folder.glob("*.checkpoint"), reverse=True):
        if path.stem.endswith(file_digest(path)):
            state = _restore(path, tensors)
            break
        damaged.append(path)
    outcome = f"goes on from update {state.update}" if state else "starts again, as none is sound"
    for path in damaged:
        update = path.stem.partition("-")[0].lstrip("0")
        message = f"The checkpoint of update {update} is damaged. Training {outcome}."
        # Not a caveat of the step, since the result is the same.
        logging.getLogger("damt_bench").warning(message)
        print(message, file=sys.stderr, flush=True)
        path.unlink()
    return state


def _restore(path: Path, tensors: dict[str, Tensor]) -> TrainingState:
    stored = safetensors.torch.load_file(path)
    with torch.no_grad():
        for name, tensor in tensors.items():
            tensor.copy_(stored[name])
    described = json.loads(stored["state"].numpy().tobytes())
    described["waiting"] = [
        [Batch(Route(**route), *map(Sentences.of, sides)) for route, *sides in batches]
        for batches in described["waiting"]
    ]
    return TrainingState(**described)
