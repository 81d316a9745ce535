"""How each kind of Hugging Face model is told which languages to translate between."""

import json
import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from typing import Any

from damt_bench.datasets.text.languages import primary
from damt_bench.methods.engines.neural.networks.hugging_face.language_codes import (
    code_for,
    english_name,
    is_one_language,
    is_same_language,
)

_DIRECTIONS = "directions.json"
_TAGS = 4
_NLLB_CODE = re.compile(r"[a-z]{2,3}_[A-Za-z]{2,4}")
_MADLAD_CODE = re.compile(r"<2(\w+)>")


class UnsupportedError(Exception):
    """A model cannot serve a direction, for the reason that the message gives."""


@dataclass(frozen=True)
class Direction:
    """The tokens that a model wants around a sentence. With equal languages, it is denoising."""

    source: str
    target: str
    before: Sequence[int]
    after: Sequence[int]
    """`before` and `after` stand around the source."""
    start: Sequence[int]
    """What the decoder is given before it writes."""
    tags: Sequence[int]
    prefix: str = ""
    """`before` as text, if the tokeniser does not add it."""
    codes: Sequence[str] = field(default_factory=list)
    """The tokeniser's `src_lang` and `tgt_lang`, if it has them."""
    model: int = 0

    def renumbered(self, moves: Mapping[int, int]) -> "Direction":
        before, after, start, tags = (
            [moves.get(number, number) for number in numbers]
            for numbers in (self.before, self.after, self.start, self.tags)
        )
        return replace(self, before=before, after=after, start=start, tags=tags)


def read_directions(folder: Path) -> list[Direction]:
    return [Direction(**way) for way in json.loads((folder / _DIRECTIONS).read_bytes())]


def write_directions(directions: Sequence[Direction], folder: Path) -> None:
    described = json.dumps([asdict(way) for way in directions], ensure_ascii=False)
    (folder / _DIRECTIONS).write_text(described, "utf-8")


@dataclass(frozen=True)
class Conventions:
    """How a model wants to be told a direction, which is known without its weights."""

    name: str
    config: Mapping[str, Any]
    hf_tokeniser: Any
    spellings: Mapping[str, str]
    """What the model calls each language, where the user has said so."""

    def direction(self, source: str, target: str) -> Direction:
        self._check_size()
        if self.config["model_type"] == "marian":
            return self._marian(source, target)
        if self.config["model_type"] in ("t5", "mt5"):
            return self._t5(source, target)
        return self._multilingual(source, target)

    @property
    def one_way(self) -> bool:
        return self.config["model_type"] == "marian" and not self._marian_targets()

    @property
    def _rows(self) -> int:
        return int(self.config["vocab_size"])

    def _check_size(self) -> None:
        # Some published tokenisers end in a <mask> or sentinels that their models never had.
        added = self.hf_tokeniser.get_added_vocab()
        spare = {number for token, number in added.items() if re.fullmatch(r"<.+>", token)}
        size = max(len(self.hf_tokeniser) - 1, *added.values()) + 1
        if set(range(self._rows, size)) - spare:
            raise UnsupportedError(
                f"the tokeniser of {self.name} has {size:,} tokens, and its model only "
                f"{self._rows:,}. Call resize_token_embeddings({size}) on the model, and save it."
            )

    def _marian(self, source: str, target: str) -> Direction:
        hf_tokeniser, codes = self.hf_tokeniser, self._marian_targets()
        reads, writes = hf_tokeniser.source_lang, hf_tokeniser.target_lang
        can_read = source == target or self._may_be(reads, source)
        if not (can_read and self._may_be(writes, target)):
            raise UnsupportedError(f"{self.name} translates {reads} to {writes}.")
        if not codes and is_one_language(writes):
            self._code(target, [writes])  # It writes only its usual script.
        if source == target and hf_tokeniser.separate_vocabs:
            raise UnsupportedError(f"the encoder of {self.name} has no vocabulary for {target}.")
        prefix = f">>{self._code(target, codes)}<<" if codes else ""
        before = [hf_tokeniser.convert_tokens_to_ids(prefix)] if prefix else []
        end, padding = hf_tokeniser.eos_token_id, hf_tokeniser.pad_token_id
        start = self._start(self.config.get("pad_token_id", padding))
        prefix = prefix and f"{prefix} "
        return Direction(source, target, before, [end], [start], self._spare_tags, prefix)

    @property
    def _spare_tags(self) -> list[int]:
        """The tags of a model that reserves none. Padding is masked by position, so it is free."""
        return [self.hf_tokeniser.pad_token_id, self.hf_tokeniser.eos_token_id]

    def _marian_targets(self) -> list[str]:
        return [code[2:-2] for code in self.hf_tokeniser.supported_language_codes]

    def _may_be(self, declared: str | None, language: str) -> bool:
        """Return whether Marian's declared language fits. A group such as `mul` may hold any."""
        if declared is None or not is_one_language(declared):
            return True
        names = (language, self.spellings.get(language, language))
        return any(is_same_language(declared, name) for name in names)

    def _t5(self, source: str, target: str) -> Direction:
        tasks = self.config.get("task_specific_params") or {}
        task = tasks.get(f"translation_{primary(source)}_to_{primary(target)}", {})
        marks = map(_MADLAD_CODE.fullmatch, self.hf_tokeniser.get_vocab())
        if madlad_codes := sorted(mark[1] for mark in marks if mark):
            prefix = f"<2{self._code(target, madlad_codes)}> "
        elif source == target:
            prefix = f"denoise {primary(source)}: "
        elif {source, target} <= self.spellings.keys() or self._follows_instructions:
            prefix = f"translate {self._in_english(source)} to {self._in_english(target)}: "
        elif "prefix" in task:
            prefix = task["prefix"]
        else:
            listed = [
                name[12:].replace("_", " ") for name in tasks if name.startswith("translation_")
            ]
            raise UnsupportedError(
                f"the config.json of {self.name} lists {', '.join(listed) or 'no translation'}. "
                "If it knows more, name the languages, as in hf:NAME,de=German,en=English."
            )
        before = self.hf_tokeniser.encode(prefix.strip(), add_special_tokens=False)
        added = self.hf_tokeniser.get_added_vocab()
        sentinels = (added.get(f"<extra_id_{n + 1}>", self._rows) for n in range(_TAGS))
        tags = [number for number in sentinels if number < self._rows] or self._spare_tags
        end, padding = self.hf_tokeniser.eos_token_id, self.hf_tokeniser.pad_token_id
        return Direction(source, target, before, [end], [self._start(padding)], tags, prefix)

    @property
    def _follows_instructions(self) -> bool:
        """Whether it is Flan-T5, whose config lists the first T5's tasks with T5 1.1's layers."""
        gated = self.config.get("feed_forward_proj") == "gated-gelu"
        lists_tasks = "translation_en_to_de" in (self.config.get("task_specific_params") or {})
        return (gated and lists_tasks) or "flan" in Path(self.name).name.lower()

    def _in_english(self, language: str) -> str:
        return self.spellings.get(language) or english_name(language)

    def _multilingual(self, source: str, target: str) -> Direction:
        """Return a direction of mBART, M2M or NLLB, whose tokenisers place the language's token."""
        hf_tokeniser = self.hf_tokeniser
        if not hasattr(hf_tokeniser, "set_src_lang_special_tokens"):
            raise UnsupportedError(f"the tokeniser of {self.name} has no language codes.")
        ids: dict[str, int] = getattr(hf_tokeniser, "lang_code_to_id", None) or {
            token: number
            for token, number in hf_tokeniser.get_added_vocab().items()
            if _NLLB_CODE.fullmatch(token) or token in self.spellings.values()
        }
        codes = [self._code(source, ids), self._code(target, ids)]
        hf_tokeniser.src_lang = codes[0]
        start, language = self._start(hf_tokeniser.eos_token_id), ids[codes[1]]
        starts = [start, language]
        if type(hf_tokeniser).__name__ == "MBartTokenizer":
            starts = [language]
            if start in ids.values() and start != language:
                only = hf_tokeniser.convert_ids_to_tokens(start)
                raise UnsupportedError(f"{self.name} writes only {only}.")
        # Text encodes to an added token that is not special, so that can be no tag.
        plain = {n for n, token in hf_tokeniser.added_tokens_decoder.items() if not token.special}
        unused = [ids[code] for code in sorted(ids) if code not in codes]
        tags = [number for number in unused if number not in plain][-_TAGS:]
        before, after = list(hf_tokeniser.prefix_tokens), list(hf_tokeniser.suffix_tokens)
        return Direction(source, target, before, after, starts, tags, codes=codes)

    def _start(self, otherwise: int) -> int:
        start: int | None = self.config.get("decoder_start_token_id")
        return otherwise if start is None else start

    def _code(self, language: str, codes: Iterable[str]) -> str:
        """Return the one of the model's codes that the user spelled, or else the best match."""
        known, asked = {code.lower(): code for code in codes}, self.spellings.get(language)
        if found := known.get((asked or "").lower()) or code_for(asked or language, known.values()):
            return found
        asked = asked or language
        if scripts := [code for code in known.values() if is_same_language(asked, code)]:
            raise UnsupportedError(
                f"{self.name} does not have {asked} in its script, but only {', '.join(scripts)}. "
                f"To use that all the same, write hf:NAME,{language}={scripts[0]}."
            )
        near = [code for code in known.values() if code[0].lower() == asked[0].lower()]
        raise UnsupportedError(
            f"{self.name} has no language {asked}. If it has another code for it, such as one of "
            f"{', '.join(near or known.values())}, write hf:NAME,{language}=CODE."
        )
