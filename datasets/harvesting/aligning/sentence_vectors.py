"""Multilingual vectors of sentences, and of the tokens in them."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import IO, Any, Protocol

import numpy as np
from numpy.typing import NDArray

from damt_bench.base.errors import InputError

Floats = NDArray[np.float32]
Integers = NDArray[np.int64]

# Every layer's states are held at once, so a batch is bounded by its size after padding.
_BATCH_BYTES, _BATCH_SENTENCES = 4_000, 64
_MOST_KEPT_SENTENCES = 30_000
# The last layers serve the sentence's vector, and words match better a little below them.
_TOKEN_DEPTH = 5 / 6


@dataclass(frozen=True)
class Encoded:
    """The vectors of one sentence."""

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

        with torch.inference_mode(), _without_onednn():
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
    """A file that keeps each sentence's vectors, so that it is encoded once.

    In memory, even the small ones would lie between the model's buffers and fragment the heap.
    """

    def __init__(
        self,
        encoder: SentenceEncoder,
        file: IO[bytes],
        progress: Callable[[int], None] = lambda sentences: None,
    ) -> None:
        self._encoder, self._file, self._progress = encoder, file, progress
        self._places: dict[str, tuple[int, int]] = {}
        """Where a sentence's vector starts, and how many tokens follow it."""
        self._sentence_width = self._token_width = 0

    def make_room(self) -> None:
        """Empty the file if it holds many sentences. Call this between documents."""
        if len(self._places) > _MOST_KEPT_SENTENCES:
            self._places.clear()
            self._file.truncate(0)

    def add(self, sentences: Iterable[str]) -> None:
        for batch in _batches(set(sentences).difference(self._places)):
            for sentence, encoded in zip(batch, self._encoder(batch), strict=True):
                self._sentence_width = len(encoded.sentence)
                count, self._token_width = encoded.tokens.shape
                self._places[sentence] = self._file.seek(0, 2), count
                self._file.write(unit(encoded.sentence).astype(np.float32).tobytes())
                self._file.write(encoded.token_ids.astype(np.int64).tobytes())
                self._file.write(encoded.tokens.astype(np.float16).tobytes())
            self._progress(len(batch))

    def sentences(self, sentences: Sequence[str]) -> Floats:
        """Return a unit vector for each sentence."""
        self.add(sentences)
        vectors = np.empty((len(sentences), self._sentence_width), np.float32)
        for row, sentence in enumerate(sentences):
            self._file.seek(self._places[sentence][0])
            vectors[row] = self._read(np.float32, self._sentence_width)
        return vectors

    def tokens(self, sentences: Sequence[str]) -> tuple[Floats, Integers, Integers]:
        """Return their tokens' vectors and ids, and the offsets of the sentences among them."""
        ids, vectors = [], []
        for sentence in sentences:
            place, count = self._places[sentence]
            self._file.seek(place + np.float32().nbytes * self._sentence_width)
            ids.append(self._read(np.int64, count))
            vectors.append(self._read(np.float16, count * self._token_width).reshape(count, -1))
        starts = np.cumsum([0, *map(len, ids)])
        return np.concatenate(vectors, dtype=np.float32), np.concatenate(ids), starts

    def _read(self, kind: type[np.generic], count: int) -> NDArray[Any]:
        return np.frombuffer(self._file.read(count * np.dtype(kind).itemsize), kind)


@contextmanager
def _without_onednn() -> Iterator[None]:
    """Turn off oneDNN, which gains nothing here and keeps a kernel for each shape of batch."""
    from torch.backends import mkldnn

    before, mkldnn.enabled = mkldnn.enabled, False  # type: ignore[assignment]
    try:
        yield
    finally:
        mkldnn.enabled = before


def _batches(sentences: Iterable[str]) -> Iterator[list[str]]:
    """Yield batches of similar length, which need little padding."""
    ordered = sorted(sentences, key=lambda sentence: (-len(sentence.encode()), sentence))
    start = 0
    while start < len(ordered):
        size = min(_BATCH_SENTENCES, 1 + _BATCH_BYTES // (1 + len(ordered[start].encode())))
        yield ordered[start : start + size]
        start += size


def unit(vectors: Floats) -> Floats:
    scaled: Floats = vectors / (np.linalg.norm(vectors, axis=-1, keepdims=True) + 1e-9)
    return scaled
