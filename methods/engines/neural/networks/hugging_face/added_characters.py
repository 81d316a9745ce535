"""Giving a tokeniser the characters that it drops or rewrites.

They go into its subword model, and out of its normaliser. With `add_tokens`, each would end a
word, and "Ändern" would come back as "Ä ndern".
"""

import base64
import json
import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import sentencepiece

from damt_bench.base.context import step_context
from damt_bench.base.models.checkpoint import read_object
from damt_bench.base.models.transformers_files import open_tokeniser

_NEVER_CHOSEN = -100.0  # The log probability of a piece that is there for its number alone.
_RARE = -15.0


def with_characters(hf_tokeniser: Any, characters: Sequence[str]) -> Any:
    """Return a new tokeniser. The ids of old tokens may change, so find them by their text."""
    # The files stay, since a copy of the tokeniser reads them again.
    folder = Path(tempfile.mkdtemp(dir=step_context().folder))
    hf_tokeniser.save_pretrained(folder)
    if (folder / "tokenizer.json").is_file():
        _extend_json(folder / "tokenizer.json", characters)
    else:
        for path in [*folder.glob("*.spm"), *folder.glob("*.model")]:
            _extend_sentencepiece(path, characters)
        _extend_vocabularies(folder, characters)
    return open_tokeniser(folder)


def _extend_json(path: Path, characters: Sequence[str]) -> None:
    described = read_object(path)
    model = described["model"]
    # Added tokens are numbered from the end of the model's, so they join those first.
    added = sorted((token["id"], token["content"]) for token in described["added_tokens"])
    if model["type"] == "Unigram":
        pieces = model["vocab"]
        pieces += [[text, _NEVER_CHOSEN] for number, text in added if number >= len(pieces)]
        known = {text for text, _ in pieces}
        pieces += [[character, _RARE] for character in characters if character not in known]
    else:
        ids = model["vocab"] | {text: number for number, text in added}
        new = [character for character in characters if character not in ids]
        model["vocab"] = ids | {text: n for n, text in enumerate(new, max(ids.values()) + 1)}
    normaliser = described["normalizer"] or {}
    for part in normaliser.get("normalizers", [normaliser]):
        if rules := part.get("precompiled_charsmap"):
            kept = _without_rules(base64.b64decode(rules), characters)
            part["precompiled_charsmap"] = base64.b64encode(kept).decode()
    _write(path, described)


def _without_rules(compiled: bytes, characters: Sequence[str]) -> bytes:
    spec = _messages().NormalizerSpec(precompiled_charsmap=compiled)
    normaliser = sentencepiece.SentencePieceNormalizer(normalizer_spec=spec)
    rewritten = {text for text in characters if normaliser.normalize(text).strip("▁ ") != text}
    if not rewritten:
        return compiled
    sentencepiece.set_min_log_level(2)  # It would report on its compiling.
    rules = [rule for rule in normaliser.decompile() if rule[0] not in rewritten]
    rebuilt = sentencepiece.SentencePieceNormalizer(norm_map=rules).serialized_normalizer_spec()
    return bytes(spec.FromString(rebuilt).precompiled_charsmap)


def _extend_sentencepiece(path: Path, characters: Sequence[str]) -> None:
    """Add the characters as user-defined pieces, which are never normalised."""
    model = _messages().ModelProto.FromString(path.read_bytes())
    cutter = sentencepiece.SentencePieceProcessor(model_file=str(path))
    for character in characters:
        if cutter.decode(cutter.encode(character)) != character:
            number = cutter.piece_to_id(character)
            is_new = number == cutter.unk_id()
            piece = model.pieces.add(piece=character) if is_new else model.pieces[number]
            piece.type = piece.USER_DEFINED
    path.write_bytes(model.SerializeToString())


def _extend_vocabularies(folder: Path, characters: Sequence[str]) -> None:
    """Extend the vocabulary of Marian or M2M. Special tokens stay last, as others expect."""
    shared = not (folder / "target_vocab.json").is_file()
    for name in ("vocab.json",) if shared else ("target_vocab.json", "vocab.json"):
        ids = read_object(folder / name)
        new = [character for character in characters if character not in ids]
        first = max(ids.values()) + 1
        if shared and ids.get("<pad>") == first - 1:
            first -= 1
            ids["<pad>"] += len(new)
        _write(folder / name, ids | {text: number for number, text in enumerate(new, first)})
    (folder / "added_tokens.json").unlink(missing_ok=True)
    config = read_object(folder / "tokenizer_config.json")
    config["added_tokens_decoder"] = {
        int(number) + len(new) * (int(number) >= first): token
        for number, token in config["added_tokens_decoder"].items()
    }
    _write(folder / "tokenizer_config.json", config)


def _messages() -> Any:
    """Return SentencePiece's message classes. They need protobuf, which only the extra brings."""
    from sentencepiece import sentencepiece_model_pb2

    return sentencepiece_model_pb2


def _write(path: Path, value: object) -> None:
    path.write_text(json.dumps(value, ensure_ascii=False), "utf-8")
