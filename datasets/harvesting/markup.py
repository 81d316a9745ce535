"""The paragraphs of an HTML page, without its code, menus and footers."""

import re
from collections.abc import Iterator
from typing import Any

from lxml import etree, html

_INLINE = frozenset(
    """
    a abbr acronym b bdi bdo big cite code data dfn em font i img ins kbd label mark nobr q ruby
    s samp small span strike strong sub sup time tt u var wbr
    """.split()  # noqa: SIM905
)
_NOT_PROSE = frozenset(
    """
    head script style noscript template svg math pre textarea select button iframe object del
    rt rp nav footer
    """.split()  # noqa: SIM905
)
_SECTIONS = ("article", "main", "section")  # A header outside these is the site's own.
_FURNITURE_ROLES = ("navigation", "banner", "contentinfo", "search", "dialog")
_FURNITURE_NAME = re.compile(
    r"((site|page|main|top|doc)[-_]?)?(footer|nav|navbar|navigation|breadcrumbs?)"
    r"|cookies?[-_](banner|notice|consent|bar)",
    re.IGNORECASE,
)
_MOST_IN_LINKS = 0.8
_BREAK = "\0"  # No parsed page holds one.


def parse_page(page: str) -> Any:
    """The root element. Any text has one."""
    parser = html.HTMLParser(encoding="utf-8", remove_comments=True, remove_pis=True)
    root = etree.fromstring(page.replace(_BREAK, "").encode(errors="replace"), parser)
    return html.Element("html") if root is None else root


def html_paragraphs(root: Any) -> list[str]:
    return [text for _, text in blocks(root)]


def blocks(root: Any) -> Iterator[tuple[Any, str]]:
    """Each run of text between two block tags, with the element that holds it."""
    holders, pieces, linked, open_links = [root], [], 0, 0
    walk: Any = etree.iterwalk(root, events=("start", "end"))
    for event, element in walk:
        starts, skipped = event == "start", _is_skipped(element)
        if element.tag == "br":
            pieces.append(_BREAK if starts else "")
        elif element.tag not in _INLINE and not (skipped and element.tag in ("del", "rt", "rp")):
            run = "".join(pieces)
            is_heading = holders[-1].tag in ("h1", "h2", "h3", "h4", "h5", "h6")
            if is_heading or linked <= _MOST_IN_LINKS * _letters(run):
                yield from ((holders[-1], text) for text in _at_breaks(run))
            pieces, linked = [], 0
            holders = [*holders, element] if starts else holders[:-1]
        if element.tag == "a" and "href" in element.attrib:
            open_links += 1 if starts else -1
        if starts and skipped:
            walk.skip_subtree()
        elif text := element.text if starts else element.tail:
            pieces.append(text)
            linked += _letters(text) if open_links else 0


def _is_skipped(element: Any) -> bool:
    names = f"{element.get('id', '')} {element.get('class', '')}".split()
    return element.tag not in ("html", "body") and (
        element.tag in _NOT_PROSE
        or (element.tag == "header" and not list(element.iterancestors(*_SECTIONS)))
        or "hidden" in element.attrib
        or element.get("role") in _FURNITURE_ROLES
        or any(map(_FURNITURE_NAME.fullmatch, names))
    )


def _letters(text: str) -> int:
    return sum(map(str.isalnum, text))


def _at_breaks(run: str) -> list[str]:
    """A `br` ends a paragraph, unless the sentence goes on in lower case."""
    paragraphs: list[str] = []
    for line in filter(None, (" ".join(line.split()) for line in run.split(_BREAK))):
        if paragraphs and line[0].islower():
            paragraphs[-1] += f" {line}"
        else:
            paragraphs.append(line)
    return paragraphs
