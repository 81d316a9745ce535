"""What a fetched page says: its main text, and where its translations are."""

import unicodedata
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any
from urllib.parse import urljoin

from lxml import etree

from damt_bench.datasets.harvesting import marks
from damt_bench.datasets.harvesting.crawling.scope import canonical
from damt_bench.datasets.harvesting.markup import blocks, parse_page
from damt_bench.datasets.text.languages import Pair
from damt_bench.datasets.text.writing import words


@dataclass(frozen=True)
class Page:
    url: str
    texts: list[str]
    other_words: str
    """Those that only its title, menus and footers have."""
    alternates: dict[str, int]
    """By address, the sides that `hreflang` names."""

    @classmethod
    def read(cls, url: str, html: str, pair: Pair) -> "Page":
        root = parse_page(html)
        named = {it: side for it, side in alternates(root, url, pair) if side is not None}
        texts = main_text(root)
        shown = " ".join(root.xpath("//text()[not(parent::script or parent::style)]"))
        own = set(words(" ".join(texts)))
        others = dict.fromkeys(word for word in words(shown) if word not in own)
        return cls(url, texts, " ".join(others), named)


def alternates(root: Any, url: str, pair: Pair) -> Iterator[tuple[str, int | None]]:
    """Each version's address and side, with None for other languages, and those first."""
    base = next(iter(root.xpath("//base/@href")), "")
    found = []
    for link in root.xpath("//link[@hreflang][@href] | //a[@hreflang][@href]"):
        try:
            address = canonical(urljoin(urljoin(url, base), link.get("href").strip()))
        except ValueError:
            continue
        if address and link.get("hreflang").lower() != "x-default":
            found.append((address, marks.side_named(link.get("hreflang"), pair)))
    yield from sorted(found, key=lambda it: it[1] is not None)


def main_text(root: Any) -> list[str]:
    """The headings and paragraphs that trafilatura takes for content.

    It is shown each paragraph as a plain `p` in its place. Shown the page itself, it splits
    paragraphs at inline code, and loses those that are a `div`.
    """
    import trafilatura

    page = etree.Element("html")
    copies = {root: etree.SubElement(page, "body")}

    def copy_of(element: Any) -> Any:
        for it in [*reversed(list(element.iterancestors())), element]:
            if it not in copies:
                tag = it.tag if it.tag in ("main", "article", "section", "aside") else "div"
                names = {key: _plain(it.get(key)) for key in ("id", "class", "role") if it.get(key)}
                parent = copies[it.getparent()]
                copies[it] = parent if it.tag == "body" else etree.SubElement(parent, tag, names)
        return copies[element]

    found = [(holder, _plain(text)) for holder, text in blocks(root)]
    for holder, text in found:
        etree.SubElement(copy_of(holder), "p").text = text
    content = trafilatura.extract(
        etree.tostring(page, encoding="unicode", method="html"),
        fast=True,
        favor_recall=True,
        include_comments=False,
    )
    kept = _squeezed(content or "")
    return [text for holder, text in found if holder.tag == "h1" or _squeezed(text) in kept]


def _plain(text: str) -> str:
    """Without soft hyphens, and without the control characters that XML forbids."""
    return text.translate(dict.fromkeys([*range(32), 0xAD, 0xFFFE, 0xFFFF]))


def _squeezed(text: str) -> str:
    return "".join(filter(str.isalnum, unicodedata.normalize("NFC", text)))
