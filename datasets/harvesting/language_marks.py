"""The language that a file's name or a page's address states."""

import functools
import re
from typing import NamedTuple
from urllib.parse import parse_qsl, unquote, urlsplit

import langcodes

from damt_bench.datasets.harvesting.prose import SOURCE, TARGET, base_language
from damt_bench.datasets.text.languages import Pair

_LANGUAGE_KEYS = ("lang", "language", "locale", "hl", "l", "lng", "setlang", "culture")
# Where sites mark a language by its country.
_COUNTRIES = {"el": "gr", "ja": "jp", "zh": "cn", "cs": "cz", "da": "dk", "sv": "se", "uk": "ua"}


class Marked(NamedTuple):
    """The side that a name states, and the name without its language."""

    side: int | None
    rest: str
    """This is the same for a document and its translation."""


def in_name(name: str, pair: Pair) -> Marked:
    """Find the language in a path such as `en-US/guide.html`, `guide_en.pdf` or `German/guide`."""
    name = name.casefold()
    # A whole folder or ending says more than a word among others, as in `tour-de-france`.
    for edge in ("/.", "/._ ()-"):
        found = {
            side: re.subn(rf"(?<![^{edge}])(?:{_spellings(code, pair)})(?![^{edge}])", "", name)
            for side, code in enumerate(pair.languages)
        }
        sides = [side for side, (_, count) in found.items() if count]
        if len(sides) == 1:
            return Marked(sides[0], _words(found[sides[0]][0]))
    return Marked(None, _words(name))


def in_address(url: str, pair: Pair) -> Marked:
    """Find the language in the host (`en.`), the path (`/en/`) or the query (`?lang=en`)."""
    parts = urlsplit(url)
    path = in_name(unquote(parts.path), pair)
    side = side_named(parts.netloc.partition(".")[0], pair)
    side = side if path.side is None else path.side
    query = []
    for key, value in sorted(parse_qsl(parts.query)):
        named = side_named(value, pair)
        if named is not None and (key.lower() in _LANGUAGE_KEYS or "lang" in key.lower()):
            side = named
        else:
            query.append(f"{key}={value}")
    rest = re.sub(r"(^| )(index|default) [a-z]+$", "", path.rest)
    return Marked(side, f"{rest}?{'&'.join(query)}")


def side_named(label: str, pair: Pair) -> int | None:
    """Return the side that a code or a language's name stands for."""
    sides = [
        side
        for side in (SOURCE, TARGET)
        if re.fullmatch(_spellings(pair.languages[side], pair), label.strip().casefold())
    ]
    return sides[0] if len(sides) == 1 else None


def _words(name: str) -> str:
    return " ".join(re.findall(r"[^/._ ()-]+", name))


@functools.lru_cache(maxsize=256)
def _spellings(code: str, pair: Pair) -> str:
    base = base_language(code)
    if base_language(pair.source) == base_language(pair.target):
        return re.sub("[-_]", "[-_]", code.casefold())
    names = {code, base, _COUNTRIES.get(base, base)}
    language = langcodes.Language.get(base)
    if language.is_valid():
        names |= {language.to_alpha3(), language.to_alpha3("B")}
        names |= {language.display_name(), language.autonym()}
    spelled = "|".join(sorted((re.escape(name.casefold()) for name in names), reverse=True))
    return rf"(?:{spelled})(?:[-_](?:hans|hant|latn|cyrl))?(?:[-_](?:[a-z]{{2}}|419))?"
