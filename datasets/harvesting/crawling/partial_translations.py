"""Pages that were copied into the other language's edition, and translated there only in part.

They look like duplicates, but for the few words in which they differ, if only in their menus.
"""

import heapq
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence

from damt_bench.datasets.harvesting.crawling.pages import Page
from damt_bench.datasets.harvesting.prose import FOREIGN, SOURCE, TARGET, shingles, side_of
from damt_bench.datasets.text.languages import Pair
from damt_bench.datasets.text.writing import words

_SKETCH = 64
_LEAST_SHARED = 0.4
# A shingle on more pages than this is the template's.
_MOST_HOLDERS = 50


def partial_translations(pages: Sequence[Page], pair: Pair) -> Iterator[tuple[str, str]]:
    """Yield the addresses of a source page and its target page. No page comes twice."""
    taken: set[str] = set()
    for one, other in _similar(pages):
        if one.url in taken or other.url in taken:
            continue
        sides = [side_of(_not_in(*order), pair) for order in ((one, other), (other, one))]
        if sides[0] != sides[1] and FOREIGN not in sides and _differs(sides, one, pair):
            taken |= {one.url, other.url}
            is_in_order = sides[0] == SOURCE or sides[1] == TARGET
            yield (one.url, other.url) if is_in_order else (other.url, one.url)


def _similar(pages: Sequence[Page]) -> list[tuple[Page, Page]]:
    """Return pages that share many shingles, by MinHash, the most similar first."""
    holders: defaultdict[int, list[int]] = defaultdict(list)
    found = []
    for number, page in enumerate(pages):
        sketch, shared = heapq.nsmallest(_SKETCH, shingles(page.texts)), Counter[int]()
        for shingle in sketch:
            if len(holders[shingle]) < _MOST_HOLDERS:
                shared.update(holders[shingle])
                holders[shingle].append(number)
        found += [
            (-count / len(sketch), earlier, number)
            for earlier, count in shared.items()
            if count >= _LEAST_SHARED * len(sketch)
        ]
    return [(pages[one], pages[other]) for _, one, other in sorted(found)]


def _not_in(page: Page, other: Page) -> str:
    """Return the words of a page that the other page lacks."""
    own = words(" ".join([*page.texts, page.other_words]))
    known = set(words(" ".join([*other.texts, other.other_words])))
    return " ".join(word for word in dict.fromkeys(own) if word not in known)


def _differs(sides: list[int | None], page: Page, pair: Pair) -> bool:
    """Return False for a copy that only adds words in its own language."""
    return None not in sides or side_of(" ".join(page.texts), pair) not in sides
