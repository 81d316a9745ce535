"""Opening a Hugging Face model. We read its weights ourselves, and its code never runs."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import torch
from torch import Tensor

from damt_bench.base.errors import InputError
from damt_bench.base.files import follow_umask
from damt_bench.base.models.checkpoint import read_object, read_weights
from damt_bench.base.models.transformers_files import quiet, reading

ARCHITECTURES = {
    "marian": "MarianMTModel",
    "mbart": "MBartForConditionalGeneration",
    "m2m_100": "M2M100ForConditionalGeneration",
    "t5": "T5ForConditionalGeneration",
    "mt5": "MT5ForConditionalGeneration",
}


def open_model(folder: Path, causal: bool = False) -> Any:
    """Return the model. Of one that reads images too, return only its language model."""
    kind, weights = read_object(folder / "config.json")["model_type"], read_weights(folder)
    with reading(folder) as transformers, torch.random.fork_rng(devices=[]):
        config = transformers.CONFIG_MAPPING[kind].from_pretrained(folder)
        if causal:
            if "text_config" in config.sub_configs:
                config, weights = config.get_text_config(), _of_language_model(weights)
                config.tie_word_embeddings = "lm_head.weight" not in weights
            architecture = transformers.MODEL_FOR_CAUSAL_LM_MAPPING[type(config)]
            dtype = max(weights.values(), key=torch.numel).dtype
        else:
            architecture, dtype = getattr(transformers, ARCHITECTURES[kind]), torch.float32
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


def _of_language_model(weights: Mapping[str, Tensor]) -> dict[str, Tensor]:
    """Return the language model's weights, under the names that it has when it stands alone."""
    return {
        name.replace("language_model.", ""): weight
        for name, weight in weights.items()
        if "language_model." in name or name.startswith("lm_head.")
    }


def _keep_marians_rules(model: Any) -> None:
    banned, padding = model.generation_config.bad_words_ids or [], [model.config.pad_token_id]
    model.generation_config.bad_words_ids = banned if padding in banned else [*banned, padding]
    # These are never saved, so they must never be trained: as buffers, they cannot be.
    for stack in (model.get_encoder(), model.get_decoder()):
        table = stack.embed_positions.weight.detach()
        del stack.embed_positions.weight
        stack.embed_positions.register_buffer("weight", table)


def write_model(model: Any, hf_tokeniser: Any, folder: Path) -> None:
    with quiet():
        model.save_pretrained(folder)
        hf_tokeniser.save_pretrained(folder)
    follow_umask(folder)
