"""What one column name or key says: `Source (en-US)`, `text_de`, `targetLang`, `reference 2`."""

import functools
import re
from typing import NamedTuple

from damt_bench.datasets.readers.layout.language_names import is_language, named

_ROLE_WORDS = (
    "source src original input quelle quelltext ausgangstext origen origine 原文",
    "target tgt trg translation translated output ziel zieltext übersetzung cible traduction "
    "destino traducción 译文 訳文 reference ref",
)
_ROLES = {word: role for role, words in enumerate(_ROLE_WORDS) for word in words.split()}
# These also head columns of keys and notes, so they count only where nothing plainer does.
_WEAK_WORDS = {"original", "input", "output", "reference", "ref", "translation", "translated"}
_TEXT_WORDS = {"text", "txt", "string", "sentence", "sent", "segment", "seg", "content", "term"}
_TEXT_WORDS |= {"terms", "synonym", "synonyms"}
_LANGUAGE_WORDS = {"lang", "language", "locale", "sprache", "langue"}
_DIRECTION_KEYS = {"lp", "langpair", "lang pair", "language pair", "pair", "direction"}
_SPLIT_KEYS = {"split", "set", "subset", "partition", "data split", "dataset split", "fold"}
_NAMELESS = re.compile(r"(col|column|field|unnamed|spalte) ?\d+")
_PIECE = re.compile(r"[^\W\d_]+|\d+")
_LONGEST, _MOST_WORDS = 80, 5


class ColumnHeading(NamedTuple):
    role: int | None = None
    """0 for a source, 1 for a target."""
    language: str | None = None
    """What is left of the name, if it could be a language."""
    holds: str | None = None
    """`text`, `language`, `direction` or `split`. None for a name that says none of these."""
    is_weak: bool = False


@functools.lru_cache(maxsize=4096)
def heading(label: str) -> ColumnHeading:
    if len(label) > _LONGEST:
        return ColumnHeading()
    label = label.strip("\ufeff#*: \t\xa0")
    if named(label) and label.casefold() not in _ROLES.keys() | _TEXT_WORDS | _SPLIT_KEYS:
        remark = label.casefold().rstrip(")]").rpartition("(")[2]
        if label.casefold() not in _DIRECTION_KEYS:
            return ColumnHeading(_ROLES.get(remark), label, "text")
    label = re.sub(r"(?<=[a-z]{3})(?=[A-Z])", " ", label).casefold()
    pieces = list(_PIECE.finditer(label))
    words = [piece[0] for piece in pieces]
    if " ".join(words) in _DIRECTION_KEYS | _SPLIT_KEYS:
        return ColumnHeading(holds="split" if " ".join(words) in _SPLIT_KEYS else "direction")
    if _NAMELESS.fullmatch(" ".join(words)):
        return ColumnHeading(holds="text")
    known = _ROLES.keys() | _TEXT_WORDS | _LANGUAGE_WORDS
    roles = {_ROLES[word] for word in words if word in _ROLES}
    rest = [piece for piece in pieces if piece[0] not in known]
    number = None
    if rest and rest[-1] is pieces[-1] and len(pieces) > 1 and len(words[-1]) == 1:
        number = rest.pop()[0]
    language = label[rest[0].start() : rest[-1].end()] if rest else None
    if language in ("code", "id") and _LANGUAGE_WORDS & set(words):
        language = None
    if not words or len(roles) > 1 or (language and not named(language)):
        return ColumnHeading()
    role = roles.pop() if roles else None
    if role is None and not language:
        # These are sentence1 and sentence2, their lang1 and lang2, and the Term of a glossary.
        role = {"1": 0, "2": 1, "term": 0, "terms": 0}.get(number or label)
    holds = "language" if _LANGUAGE_WORDS & set(words) and not language else "text"
    is_weak = not any(word in _ROLES and word not in _WEAK_WORDS for word in words)
    return ColumnHeading(role, language, holds, is_weak)


def spaced(name: str) -> str:
    """Return a name in lower case, with spaces between the words of `isFuzzy` or `my_test`."""
    return re.sub(r"(?<=[a-z])(?=[A-Z][a-z])|_", " ", name).lower()


def key_words(label: str) -> str:
    """Return the words of a short cell that name a language or a role: `DE` of "DE reviewed"."""
    words = re.findall(r"[^\W\d_]+", label[:_LONGEST])
    if len(words) > _MOST_WORDS or label.rstrip().endswith((".", "?", "!")):
        return ""
    languages = [word for word in words if is_language(word, ["de", "fr", "es"])]
    return " ".join([*languages, *(word for word in words if word.casefold() in _ROLES)])
