"""The paragraphs that a browser shows of an HTML page, without its code, menus and footers."""

import re
from collections import Counter
from collections.abc import Iterator
from itertools import accumulate, groupby
from pathlib import Path
from typing import NamedTuple

import regex
from selectolax.lexbor import LexborHTMLParser, LexborNode
from w3lib.encoding import html_to_unicode, resolve_encoding

from damt_bench.base.errors import InputError
from damt_bench.datasets.harvesting.characters import HIDDEN, UNREADABLE, as_shown
from damt_bench.datasets.readers.lines import undecodable, unknown_encoding

MAX_TAGS, MAX_OPEN_TAGS, MAX_COPIES = 2_000_000, 5_000, 5_000_000

# As in a browser, every other element is part of its sentence.
_BLOCK = re.compile(
    "address|article|aside|blockquote|body|caption|center|d[dlt]|details|dialog|div|fieldset|form"
    "|fig(caption|ure)|footer|h[1-6r]|header|legend|li|main|menu|nav|[ou]l|p|pre|section|summary"
    "|t(able|[dhr])"
)
_NOT_PROSE = (
    "head, script, style, title, noscript, noframes, template, svg, pre, iframe, audio, video, "
    "canvas, datalist, del, rt, rp, annotation, annotation-xml, nav, footer, dialog, "
    "header:not(article *, main *, section *), [role=navigation], [role=banner], "
    "[role=contentinfo], [role=search], [role=dialog]"
)
_NOT_PROSE_NAME = re.compile(
    r"(?i)((site|page|main|top|doc)[-_]?)?(footer|nav|navbar|navigation|breadcrumbs?)"
    r"|cookies?[-_](banner|notice|consent|bar)"
)
# Plain text cannot show struck-out words, a form's fields, or a formula's powers and fractions.
_NOT_UNDERSTOOD = (
    "s, strike, object, select, textarea, input:not([type=hidden], [type=checkbox], [type=radio]), "
    "math :not(mi, mn, mo, mrow, mtext, mspace, mstyle, semantics)"
)
# A tag of an element that stays open until it is closed.
_TAG = re.compile(
    r"(?i)<(/?)(?!(?:area|[bh]r|col|d[dt]|img|input|li|link|meta|option|p|r[pt]|source|t[dhr]|wbr)"
    r"[\s/>])([a-z][\w:-]*+)([^<>]*+)>"
)
_FORMATTING = re.compile("(?i)[bisu]|big|code|em|font|nobr|small|strike|strong|tt")
_CLASS_RULE = re.compile(r"(?<![^{}])(?<!\{)\s*+\w*+\.([\w-]++)\s*+\{([^{}]*+)\}")
_AT_RULE = re.compile(r"@[^@{};]*+(?:;|\{(?:[^{}]++|\{[^{}]*+\})*+\})|<!--")
_DECLARATION = re.compile(r"(?<![\w-])([\w-]++)\s*+:[\s'\"]*+([\w -]*\w)")
_HIDING = {("display", "none"), ("visibility", "hidden")}
_NOT_PROSE_COUNT = "menus, footers and blocks of code"
_MOST_IN_LINKS = 0.8
_BREAK = "\0"  # No parsed page holds one.


class _Piece(NamedTuple):
    """A piece of text, with what it inherits from the elements around it."""

    block: LexborNode
    text: str = ""
    is_link: bool = False
    font: str = ""
    alignment: str = ""


def read_page(path: Path, encoding: str | None) -> LexborNode:
    """Return the root element of a file, in the given encoding or else the one that it states."""
    if encoding and not resolve_encoding(encoding):
        raise unknown_encoding(encoding)
    content = path.read_bytes()
    used, page = html_to_unicode(encoding and f"text/html; charset={encoding}", content)
    if "\ufffd" in page and "\ufffd".encode() not in content:
        raise undecodable(str(path), page.partition("\ufffd")[0].count("\n") + 1, used)
    return parse_page(page, str(path))


def parse_page(page: str, name: str) -> LexborNode:
    """Return a page's root element. Its nesting is limited, as parsing time grows with it."""
    if page.count("<") > MAX_TAGS:
        raise InputError(f"{name} has more than {MAX_TAGS:,} tags. Split it.")
    # XHTML writes <script/>, which HTML would leave open to the end of the page.
    page = _TAG.sub(lambda tag: f"{tag[0]}</{tag[2]}>" if tag[0][-2] == "/" else tag[0], page)
    tags = _TAG.findall(page)
    if _depth(tags) > MAX_OPEN_TAGS:
        raise InputError(f"{name} nests more than {MAX_OPEN_TAGS:,} tags. Close or remove them.")
    # Every paragraph gets a copy of the formatting left open, with at most three of equal tags.
    formatting = [tag for tag in tags if _FORMATTING.fullmatch(tag[1])]
    if (copied := min(_depth(formatting), 3 * len(set(formatting)))) * page.count("<") > MAX_COPIES:
        raise InputError(f"{name} leaves {copied:,} formatting tags open, too many. Close them.")
    root = LexborHTMLParser(page).root
    assert root is not None
    return root


def _depth(tags: list[tuple[str, str, str]]) -> int:
    steps = (-1 if slash else 1 for slash, _, _ in tags)
    return max(accumulate(steps, lambda depth, step: max(0, depth + step), initial=0))


def html_paragraphs(root: LexborNode, dropped: Counter[str]) -> Iterator[tuple[LexborNode, str]]:
    """Yield each paragraph with the block element that holds it."""
    for _, group in groupby(_pieces(root, dropped), lambda piece: piece.block.mem_id):
        pieces = list(group)
        block, text = pieces[0].block, "".join(piece.text for piece in pieces)
        linked = sum(sum(map(str.isalnum, piece.text)) for piece in pieces if piece.is_link)
        is_menu = linked > _MOST_IN_LINKS * sum(map(str.isalnum, text))
        if is_menu and not re.fullmatch("h[1-6]", block.tag or ""):
            dropped[_NOT_PROSE_COUNT] += 1
        else:
            # A `br` ends a paragraph, unless the sentence goes on in lower case.
            lines = regex.sub(r"\0[\0\s]*+(*SKIP)(?=\p{Ll})", " ", text).split(_BREAK)
            yield from ((block, " ".join(line.split())) for line in lines if line.strip())


def _pieces(root: LexborNode, dropped: Counter[str]) -> Iterator[_Piece]:
    skipped = {node.mem_id for node in root.css(_NOT_PROSE)}
    unreadable = {node.mem_id for node in root.css(_NOT_UNDERSTOOD)}
    sheets = _AT_RULE.sub(
        "", "".join(sheet.text() for sheet in root.css("style:not([media=print])"))
    )
    class_styles = dict(_CLASS_RULE.findall(sheets))
    waiting = [(root, _Piece(root))]
    while waiting:
        node, piece = waiting.pop()
        if node.is_text_node:
            yield piece._replace(text=as_shown(node.text(), piece.font, piece.alignment))
        if not node.is_element_node:
            continue
        tag = node.tag or ""
        # Scripts often show a page that starts hidden.
        attributes = {} if tag in ("html", "body") else node.attributes
        names = f"{attributes.get('id') or ''} {attributes.get('class') or ''}".split()
        css = [*(class_styles.get(name, "") for name in names), attributes.get("style") or ""]
        style = dict(_DECLARATION.findall(";".join(css).lower()))
        if "hidden" in attributes or style.items() & _HIDING:
            dropped[HIDDEN] += bool(node.text().strip())
            continue
        if is_block := bool(_BLOCK.fullmatch(tag)) or style.get("display") == "block":
            piece = piece._replace(block=node)
            yield piece
        if node.mem_id in skipped or any(map(_NOT_PROSE_NAME.fullmatch, names)):
            dropped[_NOT_PROSE_COUNT] += is_block
        elif tag == "br" or node.mem_id in unreadable:
            yield piece._replace(text=_BREAK if tag == "br" else UNREADABLE)
        else:
            alignment = tag if tag in ("sup", "sub") else style.get("vertical-align", "")
            piece = piece._replace(
                is_link=piece.is_link or tag == "button" or (tag == "a" and "href" in attributes),
                font=style.get("font-family") or attributes.get("face") or piece.font,
                alignment=alignment if alignment.startswith("su") else piece.alignment,
            )
            waiting += [(child, piece) for child in node.iter(include_text=True)][::-1]
