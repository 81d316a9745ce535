"""How each kind of Hugging Face model is told which languages to translate between."""

import functools
import re
import tomllib
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from importlib import resources
from pathlib import Path
from typing import Any

import langcodes

from damt_bench.datasets.text.languages import primary

_TAGS = 4
_NLLB_CODE = re.compile(r"[a-z]{2,3}_[A-Za-z]{2,4}")
# What OPUS calls these.
_OPUS_CODES = {"pt_br": "pob", "zho_hans": "cmn_hans", "zho_hant": "cmn_hant"}


class UnsupportedError(Exception):
    """The message says why a model cannot serve a direction."""


@dataclass(frozen=True)
class Direction:
    """The tokens that a model wants around a sentence. With equal languages, it is denoising."""

    source: str
    target: str
    before: Sequence[int]
    after: Sequence[int]
    """Around the source."""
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


@dataclass(frozen=True)
class Conventions:
    """What can be known of a model without its weights."""

    name: str
    config: Mapping[str, Any]
    tokenizer: Any
    spellings: Mapping[str, str]
    """The user's word for what the model calls a language."""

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
        added = self.tokenizer.get_added_vocab()
        spare = {number for token, number in added.items() if re.fullmatch(r"<.+>", token)}
        size = max(len(self.tokenizer) - 1, *added.values()) + 1
        if set(range(self._rows, size)) - spare:
            raise UnsupportedError(
                f"the tokeniser of {self.name} has {size:,} tokens, and its model only "
                f"{self._rows:,}. Call resize_token_embeddings({size}) on the model, and save it."
            )

    def _marian(self, source: str, target: str) -> Direction:
        tokenizer, codes = self.tokenizer, self._marian_targets()
        reads, writes = tokenizer.source_lang, tokenizer.target_lang
        if self._is_other(writes, target) or (source != target and self._is_other(reads, source)):
            raise UnsupportedError(f"{self.name} translates {reads} to {writes}.")
        if source == target and tokenizer.separate_vocabs:
            raise UnsupportedError(f"the encoder of {self.name} has no vocabulary for {target}.")
        prefix = f">>{self._code(target, codes)}<<" if codes else ""
        before = [tokenizer.convert_tokens_to_ids(prefix)] if prefix else []
        end, padding = tokenizer.eos_token_id, tokenizer.pad_token_id
        start = self._start(self.config.get("pad_token_id", padding))
        # Padding is masked by position, so its token is free to be the one tag.
        return Direction(source, target, before, [end], [start], [padding], prefix and f"{prefix} ")

    def _marian_targets(self) -> list[str]:
        return [code[2:-2] for code in self.tokenizer.supported_language_codes]

    def _is_other(self, declared: str | None, language: str) -> bool:
        """A group of languages, such as `mul` or `ROMANCE`, is taken to hold any."""
        known = {*_nllb_codes(), *(code[:3] for code in _nllb_codes().values())}
        names = [*_usual_names(language), *self._names(language)]
        return declared in known and declared.lower() not in names

    def _t5(self, source: str, target: str) -> Direction:
        tasks = self.config.get("task_specific_params") or {}
        task = tasks.get(f"translation_{primary(source)}_to_{primary(target)}", {})
        if source == target:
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
        before = self.tokenizer.encode(prefix.strip(), add_special_tokens=False)
        added = self.tokenizer.get_added_vocab()
        sentinels = (added.get(f"<extra_id_{n + 1}>", self._rows) for n in range(_TAGS))
        tags = [number for number in sentinels if number < self._rows]
        end, padding = self.tokenizer.eos_token_id, self.tokenizer.pad_token_id
        return Direction(source, target, before, [end], [self._start(padding)], tags, prefix)

    @property
    def _follows_instructions(self) -> bool:
        """Flan-T5, whose config.json lists the first T5's tasks, though it has T5 1.1's layers."""
        gated = self.config.get("feed_forward_proj") == "gated-gelu"
        lists_tasks = "translation_en_to_de" in (self.config.get("task_specific_params") or {})
        return (gated and lists_tasks) or "flan" in Path(self.name).name.lower()

    def _in_english(self, language: str) -> str:
        return self.spellings.get(language) or langcodes.get(primary(language)).display_name()

    def _multilingual(self, source: str, target: str) -> Direction:
        """mBART, M2M and NLLB, whose tokenisers know where the language's token goes."""
        tokenizer = self.tokenizer
        if not hasattr(tokenizer, "set_src_lang_special_tokens"):
            raise UnsupportedError(f"the tokeniser of {self.name} has no language codes.")
        ids: dict[str, int] = getattr(tokenizer, "lang_code_to_id", None) or {
            token: number
            for token, number in tokenizer.get_added_vocab().items()
            if _NLLB_CODE.fullmatch(token) or token in self.spellings.values()
        }
        codes = [self._code(source, ids), self._code(target, ids)]
        tokenizer.src_lang = codes[0]
        start, language = self._start(tokenizer.eos_token_id), ids[codes[1]]
        starts = [start, language]
        if type(tokenizer).__name__ == "MBartTokenizer":
            starts = [language]
            if start in ids.values() and start != language:
                only = tokenizer.convert_ids_to_tokens(start)
                raise UnsupportedError(f"{self.name} writes only {only}.")
        # Text encodes to an added token that is not special, so that can be no tag.
        plain = {n for n, token in tokenizer.added_tokens_decoder.items() if not token.special}
        tags = [ids[it] for it in sorted(ids) if it not in codes and ids[it] not in plain][-_TAGS:]
        before, after = list(tokenizer.prefix_tokens), list(tokenizer.suffix_tokens)
        return Direction(source, target, before, after, starts, tags, codes=codes)

    def _start(self, otherwise: int) -> int:
        start: int | None = self.config.get("decoder_start_token_id")
        return otherwise if start is None else start

    def _names(self, language: str) -> list[str]:
        if language in self.spellings:
            return [self.spellings[language].lower()]
        return _usual_names(language)

    def _code(self, language: str, codes: Iterable[str]) -> str:
        known = {code.lower(): code for code in codes}
        for name in self._names(language):
            extended = [code for lower, code in known.items() if lower.startswith(f"{name}_")]
            if name in known or len(extended) == 1:
                return known.get(name) or extended[0]
        asked = self.spellings.get(language, language)
        near = [code for code in known.values() if code[0].lower() == asked[0].lower()]
        raise UnsupportedError(
            f"{self.name} has no language {asked}. If it has another code for it, such as one of "
            f"{', '.join(near or known.values())}, write hf:NAME,{language}=CODE."
        )


def _usual_names(language: str) -> list[str]:
    """What a model may call a language, in lower case, with the most exact first."""
    exact, short = language.lower().replace("-", "_"), primary(language)
    nllb = (_nllb_codes().get(exact) or _nllb_codes().get(short, short)).lower()
    opus = [_OPUS_CODES[name] for name in (exact, nllb) if name in _OPUS_CODES]
    return [exact, *opus, nllb, short, nllb[:3]]


@functools.cache
def _nllb_codes() -> dict[str, str]:
    return tomllib.loads((resources.files(__package__) / "languages.toml").read_text("utf-8"))
