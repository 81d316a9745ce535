"""Opening a Hugging Face translation model. Its weights are read by us, and its code never runs."""

import contextlib
import logging
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import torch

from damt_bench.base.errors import InputError
from damt_bench.base.files import follow_umask
from damt_bench.base.models.checkpoint import (
    read_object,
    read_weights,
    require_extra,
)

ARCHITECTURES = {
    "marian": "MarianMTModel",
    "mbart": "MBartForConditionalGeneration",
    "m2m_100": "M2M100ForConditionalGeneration",
    "t5": "T5ForConditionalGeneration",
    "mt5": "MT5ForConditionalGeneration",
}
_TOKENISER_FILES = ("tokenizer.json", "*.model", "*.spm")


def open_tokenizer(folder: Path) -> Any:
    # Without its files, transformers makes up an empty one.
    if not any(path for pattern in _TOKENISER_FILES for path in folder.glob(pattern)):
        raise InputError(f"{folder} has no tokeniser. Write it there with save_pretrained.")
    with _transformers(folder) as transformers:
        return transformers.AutoTokenizer.from_pretrained(
            folder, trust_remote_code=False, local_files_only=True
        )


def open_model(folder: Path, causal: bool = False) -> Any:
    kind, weights = read_object(folder / "config.json")["model_type"], read_weights(folder)
    with _transformers(folder) as transformers, torch.random.fork_rng(devices=[]):
        if causal:
            architecture = transformers.MODEL_FOR_CAUSAL_LM_MAPPING[
                transformers.CONFIG_MAPPING[kind]
            ]
            dtype = max(weights.values(), key=torch.numel).dtype
        else:
            architecture, dtype = getattr(transformers, ARCHITECTURES[kind]), torch.float32
        config = architecture.config_class.from_pretrained(folder)
        # Given the folder, transformers would follow an index or an adapter to any file.
        model, loading = architecture.from_pretrained(
            None,
            config=config,
            state_dict=weights,
            dtype=dtype,
            output_loading_info=True,
            use_kernels=False,  # On a GPU it would fetch code from the Hub, and run it.
        )
        if (folder / "generation_config.json").is_file():
            model.generation_config = transformers.GenerationConfig.from_pretrained(folder)
    if missing := sorted(loading["missing_keys"]):
        raise InputError(
            f"{folder} lacks {len(missing)} of the model's weights, such as {missing[0]}. "
            "Get the checkpoint again."
        )
    if kind == "marian":
        _keep_marians_rules(model)
    return model


def _keep_marians_rules(model: Any) -> None:
    banned, padding = model.generation_config.bad_words_ids or [], [model.config.pad_token_id]
    model.generation_config.bad_words_ids = banned if padding in banned else [*banned, padding]
    # These are never saved, so they must never be trained: as buffers, they cannot be.
    for stack in (model.get_encoder(), model.get_decoder()):
        table = stack.embed_positions.weight.detach()
        del stack.embed_positions.weight
        stack.embed_positions.register_buffer("weight", table)


def write_model(model: Any, tokenizer: Any, folder: Path) -> None:
    with _quiet():
        model.save_pretrained(folder)
        tokenizer.save_pretrained(folder)
    follow_umask(folder)


@contextlib.contextmanager
def _transformers(folder: Path) -> Iterator[Any]:
    require_extra("transformers")
    import transformers

    try:
        with _quiet():
            yield transformers
    except Exception as error:  # A bad file may raise anything.
        raise InputError(
            f"transformers cannot open {folder} ({type(error).__name__}: {error}). "
            "Get the checkpoint again."
        ) from error


def _is_news(record: logging.LogRecord) -> bool:
    """transformers ties every T5 in its config, and then warns of each that is not tied."""
    return "we will NOT tie them" not in record.getMessage()


@contextlib.contextmanager
def _quiet() -> Iterator[None]:
    """Its progress bars would break into ours at every step."""
    from transformers.utils.logging import set_tqdm_hook

    logger = logging.getLogger("transformers.modeling_utils")
    logger.addFilter(_is_news)
    previous = set_tqdm_hook(lambda bar, args, kwargs: bar(*args, **kwargs | {"disable": True}))
    try:
        yield
    finally:
        set_tqdm_hook(previous)
        logger.removeFilter(_is_news)
