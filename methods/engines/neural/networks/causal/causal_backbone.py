"""A decoder-only language model as a backbone: it reads a prompt, and learns the answer alone."""

import functools
import json
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple, Self

import numpy as np
import torch
from torch import nn

from damt_bench.base.context import step_context
from damt_bench.base.models.checkpoint import Checkpoint
from damt_bench.base.models.hardware import (
    autocast,
    best_device,
    has_fast_bf16,
    threads_for,
    to_device,
)
from damt_bench.base.models.transformers_files import open_tokeniser
from damt_bench.methods.engines.chat.prompts import Prompt
from damt_bench.methods.engines.neural.backbone import Backbone, Prediction
from damt_bench.methods.engines.neural.batches import Batch, Route
from damt_bench.methods.engines.neural.decoding.lengths import output_limits
from damt_bench.methods.engines.neural.decoding.search import greedy_search
from damt_bench.methods.engines.neural.networks.causal.causal_scorer import CausalScorer, run_model
from damt_bench.methods.engines.neural.networks.causal.causal_tokeniser import CausalTokeniser
from damt_bench.methods.engines.neural.networks.causal.framing import Frame, Framing
from damt_bench.methods.engines.neural.networks.causal.linear_layers import make_linear
from damt_bench.methods.engines.neural.networks.hugging_face.hf_files import (
    open_model,
    write_model,
)
from damt_bench.methods.engines.neural.neural_settings import DecodingSettings
from damt_bench.methods.engines.neural.scorer import Scorer
from damt_bench.methods.engines.neural.sentences import Sentences
from damt_bench.methods.engines.neural.tokeniser import Tokeniser

RECOMPUTES_FROM = 500_000_000
"""From so many weights on, training keeps only each layer's input, and computes the rest again."""
_CHATTER_TOKENS = 24


class Completion(NamedTuple):
    """The answer to the prompt at one place in a list."""

    number: int
    text: str
    tokens: int
    cut: bool


class CausalBackbone(Backbone):
    """A decoder-only model with its prompt. Its weights keep the precision of their file."""

    formats = ("transformers",)

    def __init__(self, folder: Path) -> None:
        super().__init__()
        self.model, self._hf_tokeniser = open_model(folder, causal=True), open_tokeniser(folder)
        make_linear(self.model)
        self._framing = framing = Framing(self._hf_tokeniser)
        size = len(self.model.get_output_embeddings().weight)
        self._reader = CausalTokeniser(self._hf_tokeniser, framing, size, " ")
        self._writer = CausalTokeniser(self._hf_tokeniser, framing, size, framing.gap)
        self._frame = functools.cache(framing.frame)
        self._positions = getattr(self.model.config, "max_position_embeddings", None) or 4096
        # Other languages have longer names, and a source may get a tag.
        framed = sum(map(len, self._frame("de", "de"))) + 16
        self.max_tokens = min(self.max_tokens, (self._positions - framed) // 2)
        large = self.model.num_parameters() >= RECOMPUTES_FROM
        if large and self.model.supports_gradient_checkpointing:
            self.model.activation_checkpointing_enable()
        self.eval()

    def tokenisers(self, route: Route) -> tuple[Tokeniser, Tokeniser]:
        # Denoising cuts its text once, and noise needs a space before every word.
        return self._reader, self._reader if route.source == route.target else self._writer

    def predict(self, batch: Batch) -> Prediction:
        end = self._framing.end
        prompts = batch.source.framed(*self._frame(batch.route.source, batch.route.target))
        whole = Sentences.of([[*a, *b] for a, b in zip(prompts, batch.target, strict=True)])
        tokens = whole.padded(end)  # Padding comes last, where the causal mask already hides it.
        is_asked = whole.positions >= prompts.lengths[whole.rows] - 1
        asked = to_device((whole.rows * tokens.shape[1] + whole.positions)[is_asked], self.device)
        output, hidden = run_model(
            self.model,
            lambda states: states.flatten(0, 1)[asked],
            input_ids=to_device(tokens, self.device),
            attention_mask=torch.ones(tokens.shape, dtype=torch.long, device=self.device),
            use_cache=False,
        )
        labels = to_device(batch.target.framed(after=[end]).tokens, self.device)
        return Prediction(output.logits[0], hidden, labels)

    def layer_ends(self) -> list[tuple[nn.Module, int]]:
        from transformers import GradientCheckpointingLayer

        width = self.model.config.hidden_size
        parts = self.model.modules()
        return [(part, width) for part in parts if isinstance(part, GradientCheckpointingLayer)]

    def scorer(self, route: Route) -> Scorer:
        return self._scorer(self._frame(route.source, route.target))

    def complete(
        self, prompts: Sequence[Prompt], decoding: DecodingSettings, max_tokens: int | None = None
    ) -> Iterator[Completion]:
        """Yield greedy answers, batch by batch. A prompt that leaves no room gets none."""
        rows = Sentences.of([self._framing.tokens(prompt) for prompt in prompts])
        lengths = self._reader.encode([prompt.sentence for prompt in prompts]).lengths
        limits = output_limits(lengths, decoding) + _CHATTER_TOKENS
        room = self._positions - rows.lengths
        fits = room >= lengths
        if not fits.all():
            step_context().warn(f"A prompt was too long for {self._positions:,} positions.")
        limits = np.minimum(max_tokens or limits, room)
        waiting = np.flatnonzero(fits)[np.argsort(-rows.lengths[fits], kind="stable")]
        while len(waiting):
            size = max(1, 4 * decoding.batch_tokens // int(rows.lengths[waiting[0]]))
            batch, waiting = waiting[:size], waiting[size:]
            with (
                threads_for(self.device, False),
                torch.inference_mode(),
                autocast(self.device, decoding.precision),
            ):
                found = greedy_search(self._scorer(Frame([], [])), rows.take(batch), limits[batch])
            for number, tokens in zip(batch.tolist(), found, strict=True):
                used, cut = int(rows.lengths[number]) + len(tokens), len(tokens) >= limits[number]
                yield Completion(number, self._writer.text(tokens), used, bool(cut))

    def save(self, folder: Path) -> None:
        write_model(self.model, self._hf_tokeniser, folder)

    def export(self, form: str, route: Route, decoding: DecodingSettings, folder: Path) -> None:
        """Write the model and its prompt, set up so that `generate` searches and stops as we do."""
        from transformers import GenerationConfig

        search: dict[str, Any] = {"do_sample": False}
        if decoding.temperature:
            search = {"do_sample": True, "temperature": decoding.temperature, "top_k": 0}
        elif decoding.beam > 1:
            search |= {"num_beams": decoding.beam, "early_stopping": True}
            search["length_penalty"] = decoding.length_penalty
        end = self._framing.end
        self.model.generation_config = GenerationConfig(
            eos_token_id=[end, *self._closing],
            pad_token_id=end,
            max_new_tokens=self.max_tokens,
            **search,
        )
        self.save(folder)
        prompt = Prompt(route.source, route.target, "{sentence}")
        shown: dict[str, Any] = {"text": prompt.text()}
        if self._framing.is_chat:
            shown = {"messages": prompt.messages(), "enable_thinking": False}
        (folder / "prompt.json").write_text(json.dumps(shown, ensure_ascii=False), "utf-8")

    @classmethod
    def load(cls, folder: Path) -> Self:
        """Open a saved model. Weights of 16 bits stay so where bf16 is fast."""
        backbone = cls(folder)
        narrow = torch.bfloat16 if has_fast_bf16(best_device().type) else torch.float32
        for weight in backbone.parameters():
            if weight.dtype != torch.float32:
                weight.data = weight.data.to(narrow)
        return backbone

    def _scorer(self, frame: Frame) -> Scorer:
        return CausalScorer(self.model, frame, self._framing.end, self._closing)

    @functools.cached_property
    def _closing(self) -> list[int]:
        listed = self.model.generation_config.eos_token_id
        ends = {
            *(listed if isinstance(listed, list) else [listed]),
            self._hf_tokeniser.eos_token_id,
        }
        if not self._framing.is_chat:
            pieces = enumerate(self._writer.pieces)
            ends |= {number for number, piece in pieces if "\n" in piece or piece == "<0x0A>"}
        return sorted(ends - {None, self._framing.end})


def is_causal(config: Mapping[str, Any]) -> bool:
    """Return whether a config.json is of a decoder-only model, which may read images too."""
    from transformers.models.auto import modeling_auto as types

    kind = config.get("model_type")
    is_encoder = kind in types.MODEL_FOR_MASKED_LM_MAPPING_NAMES and not config.get("is_decoder")
    has_encoder = kind in types.MODEL_FOR_SEQ_TO_SEQ_CAUSAL_LM_MAPPING_NAMES
    if is_encoder or has_encoder or config.get("is_encoder_decoder"):
        return False
    text_kind = (config.get("text_config") or {}).get("model_type")
    return bool({kind, text_kind} & types.MODEL_FOR_CAUSAL_LM_MAPPING_NAMES.keys())


def open_causal(checkpoint: Checkpoint) -> Backbone:
    return CausalBackbone(checkpoint.unchanged_folder())
