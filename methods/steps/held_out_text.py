"""Parts of a task's text, which are cut out while a run is planned."""

import hashlib
from itertools import compress

import numpy as np
from numpy.typing import NDArray

from damt_bench.base.corpus import Parallel, Text
from damt_bench.base.locations import cache_folder
from damt_bench.datasets.preparation.prepared_store import PreparedStore, Record

_SEED = 20_180_418


def hold_out(text: Text, count: int) -> tuple[Text, Text]:
    """Return the rest, and `count` lines. Their places depend only on the text's length."""
    chosen = _held(len(text), count)
    return _subset(text, ~chosen), _subset(text, chosen)


def hold_out_pairs(pairs: Parallel, count: int) -> tuple[Parallel, Parallel]:
    """Return the rest, and `count` pairs. Each pair keeps its domain."""
    chosen, owners = _held(len(pairs), count), _owners(pairs)

    def subset(kept: NDArray[np.bool_]) -> Parallel:
        sizes = [int(kept[owners == number].sum()) for number in range(len(pairs.parts))]
        parts = tuple((name, size) for (name, _), size in zip(pairs.parts, sizes, strict=True))
        return Parallel(_subset(pairs.source, kept), _subset(pairs.target, kept), parts)

    return subset(~chosen), subset(chosen)


def _held(lines: int, count: int) -> NDArray[np.bool_]:
    return np.random.default_rng(_SEED).permutation(lines) < count


def _owners(pairs: Parallel) -> NDArray[np.int64]:
    """Return the number of each pair's domain."""
    return np.repeat(np.arange(len(pairs.parts)), np.array([n for _, n in pairs.parts], np.int64))


def parts_of(pairs: Parallel) -> dict[str, Parallel]:
    """Return the pairs of each pooled domain that has any."""
    owners = _owners(pairs)
    return {
        name: Parallel(
            _subset(pairs.source, owners == number), _subset(pairs.target, owners == number)
        )
        for number, (name, count) in enumerate(pairs.parts)
        if count
    }


def _subset(text: Text, kept: NDArray[np.bool_]) -> Text:
    store = PreparedStore(cache_folder() / "subsets")

    def write() -> Record:
        return PreparedStore.entry(Text.write(compress(text, kept), text.language, store.folder))

    key = [PreparedStore.entry(text), hashlib.sha256(kept.tobytes()).hexdigest()]
    return store.text(
        store.once("subset", key, write, lambda entry: [PreparedStore.file_name(entry)])
    )
