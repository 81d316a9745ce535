"""Reading the shape, the pieces and the weights of a BERT or XLM-R checkpoint."""

import functools
import string
import unicodedata
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

from pydantic import BaseModel, Field, PositiveFloat, PositiveInt
from torch import Tensor

from damt_bench.base.errors import InputError
from damt_bench.base.models.checkpoint import Checkpoint, read_object, read_weights
from damt_bench.base.options import checked
from damt_bench.datasets.text.writing import UNSPACED_LETTER
from damt_bench.methods.engines.neural.networks.encoder.encoder_vocabulary import SPACE
from damt_bench.methods.engines.neural.neural_settings import ModelSettings

_LAYER_PARTS = {
    "query": "attention.self.query",
    "key": "attention.self.key",
    "value": "attention.self.value",
    "self_output": "attention.output.dense",
    "self_norm": "attention.output.LayerNorm",
    "expand": "intermediate.dense",
    "contract": "output.dense",
    "feed_norm": "output.LayerNorm",
}
_CONTROL_NAMES = {
    "Unigram": ("<s>", "</s>", "<mask>"),
    "WordPiece": ("[CLS]", "[SEP]", "[MASK]"),
}


class BertConfig(BaseModel):
    """What we read of config.json. A value that our layers cannot follow is refused."""

    model_type: Literal["bert", "xlm-roberta"]
    hidden_size: PositiveInt
    intermediate_size: PositiveInt
    num_hidden_layers: PositiveInt
    num_attention_heads: PositiveInt
    max_position_embeddings: PositiveInt = 512
    pad_token_id: int = 1
    layer_norm_eps: PositiveFloat = 1e-12
    hidden_dropout_prob: float = 0.1
    attention_probs_dropout_prob: float = 0.1
    hidden_act: Literal["gelu"] = "gelu"
    position_embedding_type: Literal["absolute"] = "absolute"
    is_decoder: Literal[False] = False
    original_name: str = Field("", validation_alias="_name_or_path")

    @classmethod
    def of(cls, values: Mapping[str, Any], name: str) -> "BertConfig":
        return checked(cls, values, f"encoder: cannot use {name}. In its config.json, ")

    @property
    def first_position(self) -> int:
        """XLM-R numbers its positions from after the padding token."""
        return self.pad_token_id + 1 if self.model_type == "xlm-roberta" else 0

    def shape(self) -> ModelSettings:
        values = {
            "style": "xlm",
            "encoder_layers": self.num_hidden_layers,
            "decoder_layers": self.num_hidden_layers,
            "width": self.hidden_size,
            "feed_forward": self.intermediate_size,
            "heads": self.num_attention_heads,
            "dropout": self.hidden_dropout_prob,
            "attention_dropout": self.attention_probs_dropout_prob,
            "norm_epsilon": self.layer_norm_eps,
        }
        return checked(ModelSettings, values, "The encoder's shape.")


@dataclass(frozen=True)
class CheckpointPieces:
    """All of a checkpoint's pieces, spelled as SentencePiece spells them."""

    rows: dict[str, int]
    """Each piece's row in the embedding table."""
    scores: list[float] | None
    """The log probability of each row's piece. WordPiece has none."""
    controls: list[int]
    """The rows of the start, the end and the mask."""

    @classmethod
    def read(cls, folder: Path) -> "CheckpointPieces":
        path = folder / "tokenizer.json"
        if not path.is_file():
            raise InputError(
                f"{folder} has no tokenizer.json. Load its tokeniser with transformers' "
                "AutoTokenizer, and write it to that folder with save_pretrained."
            )
        described = read_object(path)
        if (described.get("normalizer") or {}).get("lowercase"):
            raise InputError(f"{path} lowercases text. Choose a cased checkpoint.")
        try:
            return cls._of(described["model"], described.get("added_tokens") or [])
        except (KeyError, TypeError, ValueError) as error:
            raise InputError(
                f"{path} is neither a unigram model like XLM-R's nor WordPiece like BERT's "
                f"({error!r}). Choose a checkpoint of those kinds, or get the file again."
            ) from None

    @classmethod
    def _of(cls, model: Mapping[str, Any], added: list[dict[str, Any]]) -> "CheckpointPieces":
        listed, scores = model["vocab"], None
        # Older files do not name their kind.
        kind = model.get("type") or ("Unigram" if isinstance(listed, list) else "WordPiece")
        if kind == "Unigram":
            scores = [float(score) for _, score in listed]
            listed = {piece: row for row, (piece, _) in enumerate(listed)}
        special = {token["content"]: token["id"] for token in added}
        controls = [(listed | special)[name] for name in _CONTROL_NAMES[kind]]
        rows = {piece: row for piece, row in listed.items() if piece not in special}
        if kind == "WordPiece":  # It has no piece for a space alone.
            rows = {SPACE: listed[model["unk_token"]], **dict(_respelled(rows))}
        return cls(rows, scores, controls)


@functools.cache
def check_pieces(checkpoint: Checkpoint) -> None:
    """Refuse a checkpoint whose pieces cannot be read. The file is large, so it is read once."""
    CheckpointPieces.read(checkpoint.folder)


def _respelled(word_pieces: Mapping[str, int]) -> Iterator[tuple[str, int]]:
    """BERT reads punctuation alike with a space before it and without, so both share a row."""
    for piece, row in word_pieces.items():
        if piece.startswith("##") and len(piece) > 2:
            if not _stands_alone(piece[2:]):
                yield piece[2:], row
        elif SPACE not in piece:
            yield SPACE + piece, row
            if _stands_alone(piece):
                yield piece, row


def _stands_alone(piece: str) -> bool:
    if len(piece) != 1:
        return False
    is_han = bool(UNSPACED_LETTER.match(piece)) and unicodedata.name(piece, "").startswith("CJK")
    return is_han or piece in string.punctuation or unicodedata.category(piece).startswith("P")


class BertWeights:
    """A checkpoint's weights, under the names that our layers give them."""

    def __init__(self, folder: Path, config: BertConfig) -> None:
        self._config = config
        self._weights = {_plain_name(name): weight for name, weight in read_weights(folder).items()}

    @property
    def embeddings(self) -> Tensor:
        return self._weights["embeddings.word_embeddings.weight"]

    @property
    def output_bias(self) -> Tensor | None:
        """A checkpoint without its masked language model has none."""
        return self._weights.get("lm_head.bias", self._weights.get("cls.predictions.bias"))

    def of_stack(self, layers: int) -> Iterator[tuple[str, Tensor]]:
        """Return the weights of a `Stack` with the checkpoint's first layers."""
        weights = self._weights
        positions = weights["embeddings.position_embeddings.weight"][self._config.first_position :]
        # Every token is of the first type, so that type's vector is added here once.
        first_type = weights["embeddings.token_type_embeddings.weight"][0]
        yield "positions.weight", positions.float() + first_type.float()
        yield "languages.weight", first_type.new_zeros(())
        parts = {"norm": "embeddings.LayerNorm"} | {
            f"layers.{depth}.{ours}": f"encoder.layer.{depth}.{theirs}"
            for depth in range(layers)
            for ours, theirs in _LAYER_PARTS.items()
        }
        for ours, theirs in parts.items():
            for kind in ("weight", "bias"):
                yield f"{ours}.{kind}", weights[f"{theirs}.{kind}"]


def _plain_name(name: str) -> str:
    name = name.removeprefix("bert.").removeprefix("roberta.")
    return name.replace("Norm.gamma", "Norm.weight").replace("Norm.beta", "Norm.bias")
