"""The ARPA text format, plain or gzipped."""

import gzip
import math
import re
import zlib
from array import array
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from damt_bench.base.errors import InputError
from damt_bench.methods.engines.ngram.automaton import NO_CONTEXT, Ngrams, build, sorted_arcs
from damt_bench.methods.engines.ngram.model import NgramModel
from damt_bench.methods.engines.ngram.vocabulary import FIRST_WORD, UNKNOWN, Vocabulary

LN_10 = math.log(10)
SYMBOLS = ("<unk>", "<s>", "</s>")  # In the order of their ids.
MISSING_UNKNOWN = -100.0  # KenLM's score for the unknown word, where a file has none.
_LIKE_A_SYMBOL = re.compile(r"\\*(<unk>|<UNK>|</?s>)")


def escape(word: str) -> str:
    """Put a backslash before an ordinary word that would be read as a symbol."""
    return f"\\{word}" if _LIKE_A_SYMBOL.fullmatch(word) else word


def _unescape(word: str) -> str:
    return word.removeprefix("\\") if _LIKE_A_SYMBOL.fullmatch(word) else word


class _Section(NamedTuple):
    words: NDArray[np.int32]  # A row for each n-gram.
    values: NDArray[np.float32]  # Its score and back-off weight, as natural logarithms.


def read_arpa(path: Path) -> NgramModel:
    ids = {symbol.encode(): number for number, symbol in enumerate(SYMBOLS)}
    try:
        with gzip.open(path) if path.suffix == ".gz" else path.open("rb") as file:
            rows = ((number, line.split()) for number, line in enumerate(file, 1))
            sections = _read_sections((row for row in rows if row[1]), ids)
        _adopt_capital_unknown(sections, ids)
        vocabulary = Vocabulary(_unescape(word.decode()) for word in list(ids)[FIRST_WORD:])
        orders = _link(sections, len(vocabulary))
    except (ValueError, EOFError, gzip.BadGzipFile, zlib.error) as error:
        raise InputError(
            f"{path}: {error}. Give a complete ARPA file in UTF-8, plain or named *.gz."
        ) from None
    return NgramModel(len(orders), vocabulary, build(orders))


def _read_sections(
    rows: Iterator[tuple[int, list[bytes]]], ids: dict[bytes, int]
) -> list[_Section]:
    if not any(fields[0].endswith(b"\\data\\") for _, fields in rows):
        raise ValueError("there is no \\data\\ line")
    sizes: list[int] = []
    for number, fields in rows:
        if fields == [b"\\1-grams:"] and sizes:
            break
        if not (size := re.fullmatch(rb"ngram%d=(\d+)" % (len(sizes) + 1), b"".join(fields))):
            raise ValueError(f"line {number} should be 'ngram {len(sizes) + 1}=COUNT'")
        sizes.append(int(size[1]))
    if not sizes:
        raise ValueError("the file ends after \\data\\")
    sections = []
    for order, promised in enumerate(sizes, 1):
        closing = b"\\end\\" if order == len(sizes) else b"\\%d-grams:" % (order + 1)
        sections.append(_read_section(rows, order, closing, ids))
        if (found := len(sections[-1].words)) != promised:
            raise ValueError(f"the header promises {promised} {order}-grams, and there are {found}")
    return sections


def _read_section(
    rows: Iterator[tuple[int, list[bytes]]], order: int, closing: bytes, ids: dict[bytes, int]
) -> _Section:
    words, values = array("i"), array("f")
    for number, fields in rows:
        if fields[0] == closing:
            return _Section(
                np.frombuffer(words, np.int32).reshape(-1, order),
                np.frombuffer(values, np.float32).reshape(-1, 2) * np.float32(LN_10),
            )
        try:
            score = float(fields[0])
            backoff = 0.0 if len(fields) == order + 1 else float(fields[-1])
        except ValueError:
            score = backoff = math.nan
        if not (score <= 0 and backoff < math.inf and order < len(fields) <= order + 2):
            raise ValueError(
                f"line {number} should hold a log probability, {order} word(s) and an optional "
                "back-off weight"
            )
        if order == 1:
            ids.setdefault(fields[1], len(ids))
        try:
            words.extend(map(ids.__getitem__, fields[1 : order + 1]))
        except KeyError:
            raise ValueError(f"line {number} has a word that is not among the 1-grams") from None
        values.append(score)
        values.append(backoff)
    raise ValueError(f"the file ends before {closing.decode()}")


def _adopt_capital_unknown(sections: list[_Section], ids: dict[bytes, int]) -> None:
    """Read `<UNK>` as the unknown word, as some toolkits mean it, unless there is an `<unk>`."""
    if b"<UNK>" in ids and UNKNOWN not in sections[0].words:
        capital = ids.pop(b"<UNK>")
        for words, _ in sections:
            words[words == capital] = UNKNOWN
            words[words > capital] -= 1


def _link(sections: list[_Section], size: int) -> list[Ngrams]:
    """Number each order's n-grams, adding the contexts that pruning may have left out."""
    orders = []
    prefixes = [np.zeros(len(section.words), np.int64) for section in sections]
    for done, section in enumerate(sections):
        keys = [
            prefix * size + longer.words[:, done]
            for prefix, longer in zip(prefixes, sections[done:], strict=True)
        ]
        all_keys = np.concatenate([*keys, np.arange(0 if done else size)])
        distinct, places = np.unique(all_keys, return_inverse=True)
        own, *prefixes, _ = np.split(places, np.cumsum([len(part) for part in keys]))
        if np.bincount(own).max(initial=0) > 1:
            raise ValueError(f"a {done + 1}-gram is listed twice")
        scores = np.full(len(distinct), np.nan if done else MISSING_UNKNOWN * LN_10, np.float32)
        backoffs = np.zeros(len(distinct), np.float32)
        scores[own], backoffs[own] = section.values.T
        contexts, words = (part.astype(np.int32) for part in np.divmod(distinct, size))
        orders.append(Ngrams(contexts, words, scores, backoffs))
    return orders


def write_arpa(model: NgramModel, path: Path) -> None:
    spellings = [*SYMBOLS, *map(escape, model.vocabulary.words)]
    orders = list(_orders(model))
    opener = gzip.open if path.suffix == ".gz" else open
    with opener(path, "wt", encoding="utf-8", newline="\n") as file:
        file.write("\\data\\\n")
        file.writelines(f"ngram {n}={len(arcs)}\n" for n, (arcs, _) in enumerate(orders, 1))
        contexts = {NO_CONTEXT: ""}
        for order, (arcs, last_state) in enumerate(orders, 1):
            file.write(f"\n\\{order}-grams:\n")
            backoffs = model.automaton.states["backoff"][arcs["next"]] / np.float64(LN_10)
            longer = {}
            for (key, score, state), backoff in zip(arcs.tolist(), backoffs.tolist(), strict=True):
                ngram = contexts[key >> 32] + spellings[key & 0xFFFFFFFF]
                if state > last_state:
                    longer[state] = f"{ngram} "
                    file.write(f"{score / LN_10:.8g}\t{ngram}\t{backoff:.8g}\n")
                else:
                    file.write(f"{score / LN_10:.8g}\t{ngram}\n")
            contexts = longer
        file.write("\n\\end\\\n")


def _orders(model: NgramModel) -> Iterator[tuple[NDArray[np.void], int]]:
    """Yield each order's arcs, and the last state that is shorter than they are."""
    arcs, last_state = sorted_arcs(model.automaton), NO_CONTEXT
    for _ in range(model.order):
        current, arcs = np.split(arcs, [np.searchsorted(arcs["key"], (last_state + 1) << 32)])
        yield current, last_state
        last_state = int(current["next"].max(initial=last_state))
