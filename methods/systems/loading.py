"""Loading a system from a run's model folder or from an export."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from damt_bench.base.errors import InputError
from damt_bench.base.models.checkpoint import read_object
from damt_bench.base.stored_values import INDEX, load_value
from damt_bench.methods.engines.neural.batches import Route
from damt_bench.methods.engines.neural.networks.hugging_face.converted_model import CTRANSLATE2
from damt_bench.methods.engines.neural.neural_settings import DecodingSettings
from damt_bench.methods.systems.converted_system import ConvertedSystem
from damt_bench.methods.systems.system import System


def load_stored_system(folder: Path) -> System:
    """Load a system in our own format."""
    if not (folder / INDEX).is_file():
        raise InputError(f"{folder} holds no model. Run the command that made the folder again.")
    with _refusing_damage(folder):
        system = load_value(folder)
    if not isinstance(system, System):
        raise InputError(f"{folder} holds a {type(system).__name__}, which is no system.")
    return system


def load_checkpoint_system(folder: Path, form: str, search: Mapping[str, Any]) -> System:
    """Load a model in another program's format. `search` is what its `export` returned."""
    with _refusing_damage(folder):
        route, decoding = Route(**search["route"]), DecodingSettings.from_stored(search["decoding"])
        if form == CTRANSLATE2:
            return ConvertedSystem(folder, route, decoding)
        # These import torch.
        from damt_bench.methods.engines.neural.networks.causal.causal_backbone import (
            CausalBackbone,
            is_causal,
        )
        from damt_bench.methods.engines.neural.networks.hugging_face.hf_backbone import (
            HuggingFaceBackbone,
        )
        from damt_bench.methods.systems.neural_system import NeuralSystem

        causal = is_causal(read_object(folder / "config.json"))
        backbone = CausalBackbone.load(folder) if causal else HuggingFaceBackbone.load(folder)
        return NeuralSystem(backbone, route, decoding, search["seed"])


@contextmanager
def _refusing_damage(folder: Path) -> Iterator[None]:
    try:
        yield
    except InputError:
        raise
    except Exception as error:
        raise InputError(
            f"The model in {folder} is damaged ({error}). Run the command that made it again."
        ) from error
