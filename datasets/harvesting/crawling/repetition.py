"""Text that a site repeats: near-duplicate pages, and paragraphs of its template."""

from collections import Counter
from collections.abc import Sequence

from damt_bench.datasets.harvesting.prose import SOURCE, TARGET, Document, shingles

_SIDES = (SOURCE, TARGET)
_DUPLICATE_SHARE = 0.9
_TEMPLATE_PAGES = 4


def near_duplicates(documents: Sequence[Document]) -> set[Document]:
    """Those that, in each language, have nine tenths of their text from one earlier document.

    So a page that translates a single paragraph of another is no duplicate of it.
    """
    duplicates = set()
    first_with: dict[int, int] = {}
    kept: list[set[int]] = []
    for document in documents:
        parts = [shingles(t for t, own in document.paragraphs if own == side) for side in _SIDES]
        whole = set().union(*parts, shingles(t for t, own in document.paragraphs if own is None))
        candidates = Counter(first_with[it] for it in whole if it in first_with).most_common(3)
        if any(
            all(len(it & kept[earlier]) >= _DUPLICATE_SHARE * len(it) for it in (*parts, whole))
            for earlier, _ in candidates
        ):
            duplicates.add(document)
        else:
            first_with.update(dict.fromkeys(whole.difference(first_with), len(kept)))
            kept.append(whole)
    return duplicates


def template_paragraphs(documents: Sequence[Document]) -> set[str]:
    """Those on at least four pages, and on half of the pages in their language."""
    pages = Counter(side for it in documents for side in it.characters)
    pages[None] = min(pages[SOURCE] or len(documents), pages[TARGET] or len(documents))
    counts = Counter(paragraph for it in documents for paragraph in set(it.paragraphs))
    return {
        text for (text, side), n in counts.items() if n >= max(_TEMPLATE_PAGES, pages[side] / 2)
    }
