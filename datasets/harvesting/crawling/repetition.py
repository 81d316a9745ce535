"""Text that a site repeats: near-duplicate pages, and paragraphs of its template."""

from collections import Counter
from collections.abc import Sequence

from damt_bench.datasets.harvesting.prose import SOURCE, TARGET, Document, shingles

_DUPLICATE_SHARE = 0.9
_TEMPLATE_PAGES = 4


def near_duplicates(documents: Sequence[Document]) -> set[Document]:
    """Return the documents that, in each language, have 90% of their text from an earlier one.

    So a page that translates a single paragraph of another is no duplicate of document.
    """
    duplicates = set()
    first_with: dict[int, int] = {}
    kept: list[set[int]] = []
    for document in documents:
        parts = [_shingles_of(document, side) for side in (SOURCE, TARGET)]
        whole = set().union(*parts, _shingles_of(document, None))
        holders = Counter(first_with[shingle] for shingle in whole if shingle in first_with)
        if any(
            all(
                len(part & kept[earlier]) >= _DUPLICATE_SHARE * len(part)
                for part in (*parts, whole)
            )
            for earlier, _ in holders.most_common(3)
        ):
            duplicates.add(document)
        else:
            first_with.update(dict.fromkeys(whole.difference(first_with), len(kept)))
            kept.append(whole)
    return duplicates


def template_paragraphs(documents: Sequence[Document]) -> set[str]:
    """Return the paragraphs that are on four pages or more, and on half of their language's."""
    pages = Counter(side for document in documents for side in document.characters)
    pages[None] = min(pages[SOURCE] or len(documents), pages[TARGET] or len(documents))
    counts = Counter(paragraph for document in documents for paragraph in set(document.paragraphs))
    return {
        text for (text, side), n in counts.items() if n >= max(_TEMPLATE_PAGES, pages[side] / 2)
    }


def _shingles_of(document: Document, side: int | None) -> set[int]:
    return shingles(text for text, own in document.paragraphs if own == side)
