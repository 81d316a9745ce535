"""Multilingual vectors of sentences, and of the tokens in them."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import IO, Protocol

import numpy as np
from numpy.typing import NDArray

from damt_bench.datasets.errors import InputError

Floats = NDArray[np.float32]
Integers = NDArray[np.int64]

# Every layer's states are held at once, so a batch is bounded by its size after padding.
_BATCH_BYTES, _BATCH_SENTENCES = 4_000, 64
_MOST_KEPT_SENTENCES = 30_000
# The last layers serve the sentence's vector, and words match better a little below them.
_TOKEN_DEPTH = 5 / 6


@dataclass(frozen=True)
class Encoded:
    sentence: Floats
    tokens: Floats
    """A row for each token. There is at least one."""
    token_ids: Integers


class SentenceEncoder(Protocol):
    def __call__(self, sentences: list[str]) -> list[Encoded]: ...


class PretrainedEncoder:
    """A model of sentence-transformers, with its own pooling and dense layers."""

    def __init__(self, name: str) -> None:
        from sentence_transformers import SentenceTransformer
        from transformers.utils import logging

        logging.disable_progress_bar()
        try:
            self._model = SentenceTransformer(name, config_kwargs={"output_hidden_states": True})
            self._special = self._model.tokenizer.all_special_ids
            self(["A trial."])
        except (OSError, ValueError, KeyError, AttributeError) as error:
            reason = str(error).strip().partition("\n")[0]
            raise InputError(
                f"The encoder {name} cannot be used ({reason}). "
                "Give --encoder a multilingual Transformer of sentence-transformers, by its name "
                "on Hugging Face or as a folder."
            ) from None

    def __call__(self, sentences: list[str]) -> list[Encoded]:
        import torch
        from sentence_transformers.util import batch_to_device

        with torch.inference_mode():
            inputs = batch_to_device(self._model.preprocess(sentences), self._model.device)
            output = self._model.eval()(inputs)
        layers = output["all_layer_embeddings"]
        tokens = layers[round(_TOKEN_DEPTH * (len(layers) - 1))].float().cpu().numpy()
        ids = output["input_ids"].cpu().numpy()  # sentences × tokens
        kept = ~np.isin(ids, self._special)
        kept[:, 0] |= ~kept.any(axis=1)
        return [
            Encoded(vector, tokens[row, kept[row]], ids[row, kept[row]])
            for row, vector in enumerate(output["sentence_embedding"].float().cpu().numpy())
        ]


class VectorSpool:
    """Encodes each sentence once. Its tokens, thirty times its own vector, wait in a file."""

    def __init__(
        self,
        encoder: SentenceEncoder,
        file: IO[bytes],
        progress: Callable[[int], None] = lambda sentences: None,
    ) -> None:
        self._encoder, self._file, self._progress = encoder, file, progress
        self._vectors: dict[str, Floats] = {}
        self._places: dict[str, tuple[int, int, Integers]] = {}

    def make_room(self) -> None:
        """Call between documents: it may forget all sentences."""
        if len(self._vectors) > _MOST_KEPT_SENTENCES:
            self._vectors.clear()
            self._places.clear()
            self._file.truncate(0)

    def add(self, sentences: Iterable[str]) -> None:
        for batch in _batches(set(sentences).difference(self._vectors)):
            for sentence, encoded in zip(batch, self._encoder(batch), strict=True):
                place = self._file.seek(0, 2)
                size = self._file.write(encoded.tokens.astype(np.float16).tobytes())
                self._vectors[sentence] = unit(encoded.sentence)
                self._places[sentence] = place, size, encoded.token_ids
            self._progress(len(batch))

    def sentences(self, sentences: Sequence[str]) -> Floats:
        """A row of length 1 for each."""
        self.add(sentences)
        return np.stack([self._vectors[sentence] for sentence in sentences])

    def tokens(self, sentences: Sequence[str]) -> tuple[Floats, Integers, Integers]:
        """All their tokens' vectors and ids, and where each sentence starts and the last ends."""
        packed, ids = bytearray(), []
        for sentence in sentences:
            place, size, token_ids = self._places[sentence]
            self._file.seek(place)
            packed += self._file.read(size)
            ids.append(token_ids)
        starts = np.cumsum([0, *map(len, ids)])
        vectors = np.frombuffer(packed, np.float16).reshape(starts[-1], -1).astype(np.float32)
        return vectors, np.concatenate(ids), starts


def _batches(sentences: Iterable[str]) -> Iterator[list[str]]:
    """The longest first, so that a batch needs little padding."""
    ordered, start = sorted(sentences, key=lambda it: (-len(it.encode()), it)), 0
    while start < len(ordered):
        size = min(_BATCH_SENTENCES, 1 + _BATCH_BYTES // (1 + len(ordered[start].encode())))
        yield ordered[start : start + size]
        start += size


def unit(vectors: Floats) -> Floats:
    scaled: Floats = vectors / (np.linalg.norm(vectors, axis=-1, keepdims=True) + 1e-9)
    return scaled
