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
    unit: Literal["site", "page", "sentence"]
    """What is held out whole: the first of these that there are enough of."""
    rows: dict[str, list[Row]]
    """By `train`, `dev`, `test` or `mono.LANGUAGE`. The group is the site."""
    dropped: Counter[str]
    """Of the pairs and lines that alignment gave."""


class _Placed(NamedTuple):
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
    for placed, part in zip(pairs, chosen.parts.tolist(), strict=True):
        if part == Part.UNUSED:
            dropped["left over from a held-out group"] += 1
        else:
            splits[_SPLIT_NAMES[part]].append(placed.row)
        if chosen.by_group and part not in (Part.A, Part.B):
            held.add(placed.unit(by_site))

    domain = CrawledDomain(
        "site" if by_site else "page" if chosen.by_group else "sentence",
        {name: rows for name, rows in splits.items() if rows},
        dropped,
    )
    for side, language in enumerate(pair.languages):
        label, lines, theirs = f"mono.{language}", [], set[bytes]()
        for site in sites:
            for harvest in site.harvests:
                unpaired = cleaning.usable_lines(harvest.unpaired[side], language, label, dropped)
                lines += [Row(line, "", site.site) for line in unpaired]
                if (site.site if by_site else harvest.name) in held:
                    paired = (it.target if side else it.source for it in harvest.pairs)
                    own = (*harvest.unpaired[side], *paired)
                    theirs.update(fold(normalise(line, language)) for line in own)
        # Other sites copy text too, so the lines are sought everywhere.
        free = [row for row in lines if fold(row.source) not in theirs]
        distinct = list({row.source: row for row in free}.values())
        dropped[f"held out ({label})"] += len(lines) - len(free)
        dropped[f"duplicate ({label})"] += len(free) - len(distinct)
        if distinct:
            domain.rows[label] = distinct
    return domain


def _distinct_pairs(
    sites: Sequence[SiteHarvest], pair: Pair, dropped: Counter[str]
) -> list[_Placed]:
    distinct: dict[tuple[str, str], _Placed] = {}
    for site in sites:
        for harvest in site.harvests:
            rows = (Row(source, target, site.site) for source, target, _ in harvest.pairs)
            for row in cleaning.usable_pairs(rows, pair, dropped):
                dropped["duplicate"] += row[:2] in distinct
                distinct.setdefault(row[:2], _Placed(row, harvest.name))
    return list(distinct.values())


def _cut(pairs: Sequence[_Placed], by_site: bool) -> SplitCut:
    sides = b"".join(cleaning.short_hash(fold(side)) for it in pairs for side in it.row[:2])
    groups = b"".join(cleaning.short_hash(it.unit(by_site).encode()) for it in pairs)
    every = np.ones(len(pairs), bool)
    candidates = SplitCandidates(
        cleaning.hash_array(sides, 2), cleaning.hash_array(groups), every, every
    )
    return cut(candidates, [Part.TEST, Part.DEV])
