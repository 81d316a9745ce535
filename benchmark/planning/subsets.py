"""Nested subsets of a task's data, for size curves."""

import functools
import itertools
import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from damt_bench.base.corpus import Parallel, Text
from damt_bench.base.errors import InputError
from damt_bench.datasets.preparation.prepared_store import PreparedStore, Record
from damt_bench.datasets.task_data import TaskData
from damt_bench.datasets.text.writing import words, writing_of
from damt_bench.planning.study import Varied

_SIZE = re.compile(r"(\d+(?:\.\d+)?)\s*(%|k|m|)", re.IGNORECASE)
_SUBSET_SEED = 20_200_121


def parse_size(spelled: str | int) -> tuple[float, bool]:
    """Return the number, and whether it is a percentage."""
    found = _SIZE.fullmatch(str(spelled).strip())
    if found:
        amount = float(found[1]) * {"k": 1e3, "m": 1e6}.get(found[2].lower(), 1)
        if found[2] == "%" or abs(amount - round(amount)) < 1e-6:
            return amount, found[2] == "%"
    raise InputError(f"{spelled!r} is not a size. Give lines (5000, 5k, 1m) or a share (10%).")


def subsets(
    data: TaskData, vary: Varied, sizes: Sequence[str | int], folder: Path, seed: int = 1
) -> dict[int, TaskData]:
    """Return the task at each size. Each subset holds the smaller ones of its seed.

    Monolingual text that was cut from the varied pairs loses the lines of the pairs left out.
    """
    whole = {
        "out-parallel": len(data.out_parallel),
        "in-mono": len(data.in_mono_target) or len(data.in_mono_source),
        "in-parallel": len(data.in_parallel),
    }[vary]
    if not whole:
        raise InputError(f"{data.pair} {data.out_domain}:{data.in_domain} has no {vary} to vary.")
    counts = set()
    for spelled in sizes:
        amount, is_share = parse_size(spelled)
        count = max(amount > 0, round(amount * whole / 100 if is_share else amount))
        if count > whole or (is_share and amount > 100):
            raise InputError(
                f"The size {spelled} is beyond the {whole} lines of {vary} in {data.pair} "
                f"{data.out_domain}:{data.in_domain}. Give smaller sizes, or percentages."
            )
        counts.add(int(count))
    store = PreparedStore(folder)
    return {count: _subset(data, vary, count / whole, store, seed) for count in sorted(counts)}


def without_text_of_pairs(data: TaskData, folder: Path) -> TaskData:
    """Return the task without the monolingual text that was cut from its in-domain pairs."""
    if not data.text_is_cut_from_pairs:
        return data
    return _without_lines_of(data.in_parallel, None, data, ["in"], PreparedStore(folder))


def _subset(
    data: TaskData, vary: Varied, share: float, store: PreparedStore, seed: int
) -> TaskData:
    def text(whole: Text) -> Text:
        key = [PreparedStore.entry(whole), share, _SUBSET_SEED, seed]
        return _selected(whole, lambda: _kept(len(whole), share, seed), key, store)

    def pairs(whole: Parallel) -> Parallel:
        runs = np.split(_kept(len(whole), share, seed), np.cumsum([n for _, n in whole.parts]))
        counts = [(name, int(run.sum())) for (name, _), run in zip(whole.parts, runs, strict=False)]
        parts = tuple((name, count) for name, count in counts if count)
        return Parallel(text(whole.source), text(whole.target), parts)

    if share == 1:
        return data
    if vary == "in-mono":
        source, target = text(data.in_mono_source), text(data.in_mono_target)
        return replace(data, in_mono_source=source, in_mono_target=target)
    if vary == "in-parallel":
        subset = replace(data, in_parallel=pairs(data.in_parallel))
        kinds = ["in"] if data.text_is_cut_from_pairs else []
        return _without_lines_of(data.in_parallel, subset.in_parallel, subset, kinds, store)
    all_text = data.out_mono_source, data.out_mono_target
    subset = replace(data, out_parallel=pairs(data.out_parallel), pretraining_text=all_text)
    kinds = ["out", "extra"]
    return _without_lines_of(data.out_parallel, subset.out_parallel, subset, kinds, store)


def _without_lines_of(
    pairs: Parallel, kept: Parallel | None, data: TaskData, kinds: list[str], store: PreparedStore
) -> TaskData:
    """Remove the sides of the pairs, except of those kept, from these kinds of monolingual text."""

    def cleaned(text: Text, side: str) -> Text:
        whole = getattr(pairs, side)
        staying = [getattr(kept, side)] if kept else []

        def choose() -> Iterable[bool]:
            leaving = set(map(hash, whole)).difference(map(hash, itertools.chain(*staying)))
            return (hash(line) not in leaving for line in text)

        key = [PreparedStore.entry(each) for each in (text, whole, *staying)]
        return _selected(text, choose, key, store) if len(text) else text

    texts: dict[str, Any] = {
        f"{kind}_mono_{side}": cleaned(getattr(data, f"{kind}_mono_{side}"), side)
        for kind in kinds
        for side in ("source", "target")
    }
    return replace(data, **texts)


def _selected(
    text: Text, choose: Callable[[], Iterable[object]], key: object, store: PreparedStore
) -> Text:
    """Return the lines for which `choose` gives a true value. They are written once for a key."""

    def write() -> Record:
        lines = itertools.compress(text, choose())
        return PreparedStore.entry(Text.write(lines, text.language, store.folder))

    entry = store.once("subset", key, write, lambda entry: [PreparedStore.file_name(entry)])
    return store.text(entry)


def _kept(lines: int, share: float, seed: int) -> NDArray[np.bool_]:
    order = np.random.default_rng([_SUBSET_SEED, seed]).permutation(lines)
    return order < max(share > 0, round(share * lines))


@functools.cache
def _words(text: Text) -> int:
    split: Callable[[str], list[str]] = str.split if writing_of(text.language).spaced else words
    return sum(len(split(line)) for line in text)


def words_in(data: TaskData, vary: Varied) -> int:
    """Count the varied words. For pairs that is the source side, by which translators charge."""
    if vary == "in-mono":
        return _words(data.in_mono_target if len(data.in_mono_target) else data.in_mono_source)
    return _words((data.in_parallel if vary == "in-parallel" else data.out_parallel).source)
