"""Telling lines of text from a file whose syntax would be wrecked if it were translated so."""

import regex

from damt_bench.base.errors import InputError

_FILL_IT = "Name it instead: damt-bench translate MODEL FILE --to NEW_FILE."
_CONVERT_IT = (
    "Convert it to XLIFF or gettext with your translation tool, Okapi or po4a, and fill that: "
    "damt-bench translate MODEL FILE --to NEW_FILE."
)
_FILLED = {
    "a gettext catalogue": r'(?m)^msgid\s*".*\n(?:(?:"|msgid_plural).*\n)*msgstr',
    "an XLIFF file": r"(?s)\A\s*(?:<[?!].*?>\s*)*+<(?:\w+:)?xliff[\s>]",
}
_OTHERS = {
    "an office document, a PDF or another binary file": (
        r"\A(?:PK\x03\x04|%PDF-|\x11\x1a|\x1f\x08|\x12\x04|\x04\x12|\{\\rtf)"
    ),
    # A string of rich text may be a whole <html> element on one line.
    "an XML or HTML document": (
        r"(?i)\A\s*<(?:\?xml|!DOCTYPE|(?:html|tmx|resources|TS)[\s>](?!.*</html>))"
    ),
    "a JSON file": r'\A\s*(?:\[\s*)?(?:\{\s*"[^"\n]*"\s*:|(?<=\[\s*)"[^"\n]*"\s*[,\]])',
    "a file of subtitles": r"(?m)^[\d:]+[.,]\d{3} --> [\d:]+[.,]\d{3}",
    "a LaTeX document": r"(?m)^\\documentclass\b",
    "a Markdown or YAML file": r"\A---\r?\n[\w-]+:|\A(?:#.*\n|\s)*+[\w-]+:\r?\n +[\w-]+:\s",
    "a file of keys and strings": (
        r'\A(?:(?:[#!;\[]|/[/*]).*\n|\s)*+(?:(?:[\w.-]+ ?= ?\S|"[^"\n]+" *= *").*\s+){2}'
    ),
}


def check_is_plain(start: bytes) -> None:
    """Refuse standard input if its first bytes are those of a catalogue or a document."""
    # Every sign sought is ASCII, which this leaves of UTF-8, UTF-16 and the legacy encodings.
    text = start.decode("ascii", "ignore").replace("\0", "")
    for kinds, cure in ((_FILLED, _FILL_IT), (_OTHERS, _CONVERT_IT)):
        for kind, sign in kinds.items():
            if regex.search(sign, text):
                raise InputError(f"Standard input is {kind}, and not lines of text. {cure}")
