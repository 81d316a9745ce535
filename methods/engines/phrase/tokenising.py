"""Moses's tokeniser and its inverse."""

import re
from functools import cache
from typing import Any

# Symbols that the tokeniser cuts out of the middle of a word, as in mg/ml, 12:30 or a URL.
_JOINED = re.compile(r"\w(?:[^\w\s'.,-]|_)+\w")


def tokenise(line: str, language: str) -> str:
    """Tokens between single spaces, with Moses's escapes for `|`, `<`, `&` and the like."""
    return " ".join(_tools(language)[0].tokenize(line))


def detokenise(tokens: str, language: str, source: str = "") -> str:
    """Undo `tokenise`. A word of `source` that was cut up and then copied is put back together."""
    tokeniser, detokeniser = _tools(language)
    for word in sorted(source.split(), key=len, reverse=True):
        if _JOINED.search(word):
            pieces = tokeniser.tokenize(word.strip("\"'()[].,;:!?"))
            tokens = f" {tokens} ".replace(f" {' '.join(pieces)} ", f" {''.join(pieces)} ")
    return str(detokeniser.detokenize(tokens.split()))


@cache
def _tools(language: str) -> tuple[Any, Any]:
    from sacremoses import MosesDetokenizer, MosesTokenizer  # Takes most of a second.

    code = re.split("[-_]", language)[0].lower()
    return MosesTokenizer(code), MosesDetokenizer(code)
