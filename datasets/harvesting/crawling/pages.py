"""The main text of a fetched page, its links, and the addresses of its translations."""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from urllib.parse import urljoin

from lxml import etree
from selectolax.lexbor import LexborNode
from w3lib.url import safe_url_string

from damt_bench.datasets.harvesting import language_marks
from damt_bench.datasets.harvesting.characters import plain
from damt_bench.datasets.harvesting.crawling.scope import canonical
from damt_bench.datasets.harvesting.markup import html_paragraphs, parse_page
from damt_bench.datasets.text.languages import Pair
from damt_bench.datasets.text.writing import words

_LINKS = "link[hreflang][href], a[href], area[href], frame[src], iframe[src]"
_DEEPEST_COPY = 100  # trafilatura's parser drops the rest of a page at a depth of 256.


@dataclass(frozen=True)
class Page:
    """What the pairing of pages needs to know of one."""

    url: str
    texts: list[str]
    other_words: str
    """The words that only its title, menus and footers have."""
    alternates: dict[str, int]
    """The side that `hreflang` names for each address."""

    @classmethod
    def read(cls, url: str, html: str, pair: Pair, dropped: Counter[str]) -> "Page":
        root = parse_page(html, url)
        named = {link: side for link, side in alternates(root, url, pair) if side is not None}
        texts = _main_text(root, dropped)
        root.strip_tags(["script", "style"])
        own = set(words(" ".join(texts)))
        others = dict.fromkeys(word for word in words(root.text(separator=" ")) if word not in own)
        return cls(url, texts, " ".join(others), named)


def links(root: LexborNode, url: str, encoding: str = "utf-8") -> Iterator[tuple[str, LexborNode]]:
    """Yield each link's full address, with its element."""
    with suppress(ValueError):
        for base in root.css("base[href]")[:1]:
            url = urljoin(url, (base.attributes["href"] or "").strip())
    for link in root.css(_LINKS):
        written = link.attributes.get("href") or link.attributes.get("src") or ""
        with suppress(ValueError):
            yield safe_url_string(urljoin(url, written.strip()), encoding), link


def alternates(root: LexborNode, url: str, pair: Pair) -> list[tuple[str, int | None]]:
    """Return the address and side of each translation. Other languages have None, and are first."""
    found = []
    for written, link in links(root, url):
        language = link.attributes.get("hreflang") or "x-default"
        if language.lower() != "x-default" and (address := canonical(written)):
            found.append((address, language_marks.side_named(language, pair)))
    return sorted(found, key=lambda alternate: alternate[1] is not None)


def forbids_following(root: LexborNode, headers: Sequence[str], agent: str) -> bool:
    """Return whether a page's meta tags or X-Robots-Tag headers forbid following its links."""
    tags = root.css(f"meta[name=robots i], meta[name={agent} i]")
    for rules in (*headers, *(tag.attributes.get("content") or "" for tag in tags)):
        is_for_us = True
        # A name before a colon is a crawler's, unless it is a time or a rule that takes a value.
        rules = re.sub(
            r"max-[\w-]+\s*:\s*\w*|unavailable_after\s*:|\d:\d\d(:\d\d)?", "", rules.lower()
        )
        for word, colon in re.findall(r"([\w*-]+)\s*(:?)", rules):
            if colon:
                is_for_us = word in (agent, "*", "robots")
            elif is_for_us and word in ("nofollow", "none"):
                return True
    return False


def _main_text(root: LexborNode, dropped: Counter[str]) -> list[str]:
    """Return the headings and paragraphs that trafilatura takes for content.

    It is shown each paragraph as a plain `p` in its place. Shown the page itself, it splits
    paragraphs at inline code, and loses those that are a `div`.
    """
    import trafilatura

    page = etree.Element("html")
    body, copies = etree.SubElement(page, "body"), dict[int, etree._Element]()

    def copy_of(block: LexborNode) -> etree._Element:
        path, copy = [], body
        while block.tag not in ("body", "html") and block.parent is not None:
            path.append(block)
            block = block.parent
        for node in reversed(path[-_DEEPEST_COPY:]):
            if node.mem_id not in copies:
                tag = node.tag if node.tag in ("main", "article", "section", "aside") else "div"
                names = {key: node.attributes.get(key) for key in ("id", "class", "role")}
                given = {key: plain(name) for key, name in names.items() if name}
                copies[node.mem_id] = etree.SubElement(copy, tag, given)
            copy = copies[node.mem_id]
        return copy

    found = [(block, plain(text)) for block, text in html_paragraphs(root, dropped)]
    for block, text in found:
        etree.SubElement(copy_of(block), "p").text = text
    content = trafilatura.extract(
        etree.tostring(page, encoding="unicode", method="html"),
        fast=True,
        favor_recall=True,
        include_comments=False,
    )
    kept = _squeezed(content or "")
    texts = [text for block, text in found if block.tag == "h1" or _squeezed(text) in kept]
    dropped["paragraphs outside the main text"] += len(found) - len(texts)
    return list(filter(None, texts))


def _squeezed(text: str) -> str:
    return "".join(filter(str.isalnum, unicodedata.normalize("NFC", text)))
