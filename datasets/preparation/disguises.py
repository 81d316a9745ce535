"""Take off the escapes and tags behind which a sentence hides from the leak audit."""

import html.entities
import re
import unicodedata

BREAK = "\t"
"""Stands where markup ended a line or a block."""

_SUSPECT = re.compile(r"[&<\\@\[{]")
# A tokeniser may have put spaces into any of these.
_ENTITY = re.compile(r"& ?(?:amp ?; ?)*(#? ?\w{1,32}) ?;", re.ASCII | re.IGNORECASE)
_BACKSLASH = re.compile(
    r"(?<!\\)(?:(?P<bytes>(?:\\++x[0-9a-fA-F]{2})+)"
    r"|\\++(?:(?P<code>u[0-9a-fA-F]{4}|U00(?:0[0-9a-fA-F]|10)[0-9a-fA-F]{4})|[nrtN]))"
)
_JOINER = re.compile(r"@@ | ?@([-,.])@ ?")
_TAG = re.compile(
    r"<[ /?]*+(?P<name>[A-Za-z][\w:.-]*+)(?P<attributes>[^<>=]*+=[^<>]*+| \w++)?[ /]*+>"
    r"|<!\[CDATA\[|\[/?(?:[bius]|url|color|size|quote|code)(?:=[^\[\]]*+)?\]|\{\\[^{}]*+\}"
)
_WORDY_ATTRIBUTE = re.compile(r'(?<!style)(?<!class)="((?:[^" ]++ ){3}[^"]*+)"')
_INLINE = re.compile(
    "a|b|big|bpt|bx|code|em|ept|ex|font|g|hi|i|it|mark|mrk|pc|ph|small|span|strong|sub|sup|u|x",
    re.IGNORECASE,
)
_ESCAPE_DEPTH = 3


def undisguised(line: str) -> str:
    return untagged(unescaped(line)) if _SUSPECT.search(line) else line


def unescaped(line: str) -> str:
    """Return a line without entities, backslash escapes, or the joining marks of Moses and BPE."""
    for _ in range(_ESCAPE_DEPTH):
        before = line
        line = _JOINER.sub(r"\1", line) if "@" in line else line
        line = _ENTITY.sub(_entity, line)
        line = _BACKSLASH.sub(_backslashed, line) if "\\" in line else line
        if line == before:
            break
    return unicodedata.normalize("NFC", line.replace("\n", BREAK))


def untagged(line: str) -> str:
    """Return a line without the tags of HTML, XML, BBCode and subtitles."""
    return _TAG.sub(_tag, line)


def _entity(match: re.Match[str]) -> str:
    name = match[1].replace(" ", "")
    if name.startswith("#"):
        return html.unescape(f"&{name};")
    known = html.entities.html5
    # In `&amp; Co;` only the ampersand is an escape.
    return known.get(f"{name};") or known.get(f"{name.lower()};") or html.unescape(match[0])


def _backslashed(match: re.Match[str]) -> str:
    if match["code"]:
        code = int(match["code"][1:], 16)
        return "" if 0xD800 <= code <= 0xDFFF else chr(code)
    if not match["bytes"]:
        return BREAK
    written = bytes.fromhex(re.sub(r"\\+x", "", match["bytes"]))
    # Python writes ü as \xfc in a string, and as \xc3\xbc in bytes.
    return written.decode(errors="ignore") or written.decode("latin-1")


def _tag(match: re.Match[str]) -> str:
    if texts := _WORDY_ATTRIBUTE.findall(match["attributes"] or ""):
        return BREAK.join(["", *texts, ""])
    return BREAK if match["name"] and not _INLINE.fullmatch(match["name"]) else ""
