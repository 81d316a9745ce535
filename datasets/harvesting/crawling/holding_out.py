"""Cut a crawl's dev and test sets as whole sites, and keep those sites out of all other text."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple

import numpy as np

from damt_bench.datasets.harvesting.crawling.sites import SiteHarvest
from damt_bench.datasets.preparation import cleaning
from damt_bench.datasets.preparation.splitting import Part, SplitCandidates, SplitCut, cut
from damt_bench.datasets.readers.rows import Row
from damt_bench.datasets.text.languages import Pair
from damt_bench.datasets.text.normalisation import fold, normalise

_SPLIT_NAMES = {Part.A: "train", Part.B: "train", Part.DEV: "dev", Part.TEST: "test"}


@dataclass
class CrawledDomain:
    """The text of a crawl, cut into splits."""

    unit: Literal["site", "page", "sentence"]
    """What is held out whole: the first of these that there are enough of."""
    rows: dict[str, list[Row]]
    """The rows of `train`, `dev`, `test` and `mono.LANGUAGE`. A row's group is its site."""
    dropped: Counter[str]
    """The pairs and lines that were dropped after the alignment, by reason."""


class _PageRow(NamedTuple):
    row: Row
    page: str

    def unit(self, by_site: bool) -> str:
        return self.row.group if by_site else self.page


def hold_out(sites: Sequence[SiteHarvest], pair: Pair) -> CrawledDomain:
    dropped = Counter[str]()
    pairs = _distinct_pairs(sites, pair, dropped)
    by_site = _cut(pairs, by_site=True).by_group
    chosen, held = _cut(pairs, by_site), set[str]()
    splits: dict[str, list[Row]] = {name: [] for name in _SPLIT_NAMES.values()}
    for page_row, part in zip(pairs, chosen.parts.tolist(), strict=True):
        if part == Part.UNUSED:
            dropped["left over from a held-out group"] += 1
        else:
            splits[_SPLIT_NAMES[part]].append(page_row.row)
        if chosen.by_group and part not in (Part.A, Part.B):
            held.add(page_row.unit(by_site))

    domain = CrawledDomain(
        "site" if by_site else "page" if chosen.by_group else "sentence",
        {name: rows for name, rows in splits.items() if rows},
        dropped,
    )
    for side, language in enumerate(pair.languages):
        label, lines, held_lines = f"mono.{language}", [], set[bytes]()
        for site in sites:
            for harvest in site.harvests:
                unpaired = cleaning.usable_lines(harvest.unpaired[side], language, label, dropped)
                lines += [Row(line, "", site.site) for line in unpaired]
                if (site.site if by_site else harvest.name) in held:
                    paired = (scored.target if side else scored.source for scored in harvest.pairs)
                    own = (*harvest.unpaired[side], *paired)
                    held_lines.update(fold(normalise(line, language)) for line in own)
        # Other sites copy text too, so the lines are sought everywhere.
        free = [row for row in lines if fold(row.source) not in held_lines]
        distinct = list({row.source: row for row in free}.values())
        dropped[f"held out ({label})"] += len(lines) - len(free)
        dropped[f"duplicate ({label})"] += len(free) - len(distinct)
        if distinct:
            domain.rows[label] = distinct
    return domain


def _distinct_pairs(
    sites: Sequence[SiteHarvest], pair: Pair, dropped: Counter[str]
) -> list[_PageRow]:
    distinct: dict[tuple[str, str], _PageRow] = {}
    for site in sites:
        for harvest in site.harvests:
            rows = (Row(source, target, site.site) for source, target, _ in harvest.pairs)
            for row in cleaning.usable_pairs(rows, pair, dropped):
                dropped["duplicate"] += row[:2] in distinct
                distinct.setdefault(row[:2], _PageRow(row, harvest.name))
    return list(distinct.values())


def _cut(pairs: Sequence[_PageRow], by_site: bool) -> SplitCut:
    sides = b"".join(cleaning.short_hash(fold(side)) for row, _ in pairs for side in row[:2])
    groups = b"".join(cleaning.short_hash(pair.unit(by_site).encode()) for pair in pairs)
    every = np.ones(len(pairs), bool)
    candidates = SplitCandidates(
        cleaning.hash_array(sides, 2), cleaning.hash_array(groups), every, every
    )
    return cut(candidates, [Part.TEST, Part.DEV])
