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
    chosen = np.random.default_rng(_SEED).permutation(len(text)) < count
    return _subset(text, ~chosen), _subset(text, chosen)


def parts_of(pairs: Parallel) -> dict[str, Parallel]:
    """Return the pairs of each pooled domain that has any."""
    owners = np.repeat(np.arange(len(pairs.parts)), [count for _, count in pairs.parts])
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
