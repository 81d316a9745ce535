"""The characters that formatted text shows, and the mark for what a reader does not understand."""

import regex

from damt_bench.datasets.text.superscripts import lowered, raised

UNREADABLE = "\ufffd"
"""Stands for what a reader does not understand. A sentence that holds one is dropped."""
HIDDEN = "hidden passages"

_SYMBOL_FONTS = ("Symbol", "Webdings", "Wingdings", "Wingdings 2", "Wingdings 3")


def as_shown(text: str, font: str = "", alignment: str = "") -> str:
    """Return what text shows in a font, and raised or lowered if aligned as `sup…` or `sub…`."""
    if (font := font.title()) in _SYMBOL_FONTS:
        from mammoth.docx.dingbats import dingbats

        def symbol(code: regex.Match[str]) -> str:
            return chr(dingbats.get((font, ord(code[0]) & 0xFF), ord(UNREADABLE)))

        text = regex.sub("[!-~¡-ÿ\uf020-\uf0ff]", symbol, text).replace("\u03bc", "\xb5")
    if text and alignment.startswith(("sup", "sub")):
        return (raised if alignment.startswith("sup") else lowered)(text) or UNREADABLE
    return text


def plain(text: str) -> str:
    """Return a paragraph with single spaces, no soft hyphens, and codes of no meaning marked."""
    text = " ".join(text.replace("\xad", "").split())
    return regex.sub(r"[\p{Cc}\p{Co}\p{Cs}\p{Noncharacter_Code_Point}]", UNREADABLE, text)
