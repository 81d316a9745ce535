"""Lines that are kept from training, so that choices can be made on them."""

from itertools import compress

import numpy as np

from damt_bench.base.corpus import Text
from damt_bench.base.locations import cache_folder
from damt_bench.datasets.preparation.prepared_store import PreparedStore, Record

_SEED = 20_180_418


def hold_out(text: Text, count: int) -> tuple[Text, Text]:
    """The rest, and `count` lines. They lie in the same places in every text of one length."""
    store = PreparedStore(cache_folder() / "subsets")

    def part(held: bool) -> Text:
        def write() -> Record:
            chosen = np.random.default_rng(_SEED).permutation(len(text)) < count
            lines = compress(text, chosen == held)
            return PreparedStore.entry(Text.write(lines, text.language, store.folder))

        key = [PreparedStore.entry(text), count, held, _SEED]
        return store.text(
            store.once("held-out", key, write, lambda entry: [PreparedStore.file_name(entry)])
        )

    return part(held=False), part(held=True)
