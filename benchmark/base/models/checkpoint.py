"""A checkpoint in Hugging Face's layout, from a folder or the Hub. No pickle is ever read."""

import json
import re
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any

from damt_bench.base.context import StepError
from damt_bench.base.errors import InputError
from damt_bench.base.files import file_digest
from damt_bench.base.models.hub import FETCHED, fetch_checkpoint, fetch_config

if TYPE_CHECKING:
    from torch import Tensor

_READ = ("*.json", "*.model", "*.spm", "*.txt", "*.jinja", "model*.safetensors")
_WEIGHTS = re.compile(r"model(-\d+-of-\d+)?\.safetensors")
_HUB_NAME = re.compile(r"\w[\w.-]*(/\w[\w.-]*)?(@.+)?")


@dataclass(frozen=True)
class Checkpoint:
    """A model's folder. As the input of a step, it makes the key cover the files' content."""

    location: str = field(metadata={"key": False})
    digests: tuple[tuple[str, str], ...]
    patterns: tuple[str, ...] = field(default=_READ, metadata={"key": False}, compare=False)
    """The files of the folder that belong to it."""

    @classmethod
    def named(cls, name: str) -> "Checkpoint":
        """Return the checkpoint in a folder, or of a model on the Hub as `NAME[@REVISION]`."""
        local = _local_folder(name)
        folder = local or fetch_checkpoint(name)
        if not weight_files(folder):
            raise InputError(
                f"{name} has no model.safetensors, and damt-bench loads no pickle such as "
                "pytorch_model.bin. If you trust the model, load it with transformers' "
                "from_pretrained, write it and its tokeniser to a new folder with save_pretrained, "
                "and name that folder."
            )
        patterns = _READ if local else FETCHED
        return cls(str(folder), _digests(folder, patterns), patterns)

    @property
    def folder(self) -> Path:
        return Path(self.location)

    def unchanged_folder(self) -> Path:
        if _digests(self.folder, self.patterns) != self.digests:
            raise StepError(
                f"{self.folder} has changed since the run began, or this worker cannot see it. "
                "Put it where every worker can, and run the same command again."
            )
        return self.folder


def read_config(name: str) -> dict[str, Any]:
    """Return config.json alone, so that a wrong model is refused before it is downloaded."""
    folder = _local_folder(name) or fetch_config(name)
    if (folder / "adapter_config.json").is_file() and not (folder / "config.json").is_file():
        raise InputError(
            f"{name} holds only an adapter. Merge it into its base model, with peft's "
            "merge_and_unload, write that and its tokeniser with save_pretrained, and name the "
            "new folder."
        )
    if not (folder / "config.json").is_file():
        raise InputError(f"{name} has no config.json. Name a folder that save_pretrained wrote.")
    return read_object(folder / "config.json")


def read_object(path: Path) -> dict[str, Any]:
    try:
        found = json.loads(path.read_bytes())
    except ValueError as error:
        raise InputError(f"{path} is damaged ({error}). Get the file again.") from None
    if not isinstance(found, dict):
        raise InputError(f"{path} holds no JSON object. Get the file again.")
    return found


def weight_files(folder: Path) -> list[Path]:
    return sorted(path for path in folder.iterdir() if _WEIGHTS.fullmatch(path.name))


def read_weights(folder: Path) -> dict[str, "Tensor"]:
    import safetensors.torch

    weights: dict[str, Tensor] = {}
    for path in weight_files(folder):
        try:
            weights |= safetensors.torch.load_file(path)
        except safetensors.SafetensorError as error:
            raise InputError(f"{path} is damaged ({error}). Get the file again.") from None
    return weights


def _local_folder(name: str) -> Path | None:
    """Return the folder that `name` is, or None if it names a model on the Hub."""
    folder = Path(name).expanduser()
    if folder.is_dir():
        return folder.resolve()
    if folder.exists() or not _HUB_NAME.fullmatch(name):
        raise InputError(f"{name} is neither a folder nor the name of a model on the Hub.")
    return None


def _digests(folder: Path, patterns: tuple[str, ...]) -> tuple[tuple[str, str], ...]:
    files = sorted(path for pattern in patterns for path in folder.glob(pattern) if path.is_file())
    return tuple((path.name, file_digest(path)) for path in files)
