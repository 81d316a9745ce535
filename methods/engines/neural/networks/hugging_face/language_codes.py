"""Finding a model's code for a language, by the language and its script."""

from collections.abc import Iterable

import langcodes
from langcodes import Language
from langcodes.data_dicts import LIKELY_SUBTAGS

# Models use these codes in a sense that the standard does not give them.
_MEANT = {"pob": "pt-BR", "pbt": "ps", "quy": "qu", "no": "nb", "tl": "fil"}
_SAME_SCRIPT = {"Hang": "Kore"}


def code_for(language: str, codes: Iterable[str]) -> str | None:
    """Return the code with this language and script, and of several the most exact, or None."""
    if (wanted := _parsed(language)) is None:
        return None
    ranked = [
        (
            offered.territory not in (None, wanted.territory),
            offered.territory != wanted.territory,
            offered.script is None,
            offered.language != wanted.language,
            code,
        )
        for code in codes
        if (offered := _parsed(code))
        and is_same_language(language, code)
        and _script(offered) == _script(wanted)
    ]
    return min(ranked)[-1] if ranked else None


def is_same_language(one: str, other: str) -> bool:
    """Return whether two codes name one language, as `zh-TW` and `cmn_Hans` do."""
    first, second = _parsed(one), _parsed(other)
    if first is None or second is None:
        return False
    return first.prefer_macrolanguage().language == second.prefer_macrolanguage().language


def is_one_language(code: str | None) -> bool:
    """Return whether a code names a language, and not a group such as `mul` or `ROMANCE`."""
    parsed = _parsed(code or "")
    return parsed is not None and parsed.prefer_macrolanguage().language in LIKELY_SUBTAGS


def english_name(language: str) -> str:
    """Return a language's name, with its script if that is not the usual one."""
    if (parsed := _parsed(language)) is None:
        return language
    bare = Language.make(parsed.language)
    is_usual = _script(bare) == _script(parsed)
    return (
        bare if is_usual else Language.make(parsed.language, script=_script(parsed))
    ).display_name()


def _parsed(code: str) -> Language | None:
    first, separator, rest = code.replace("_", "-").partition("-")
    try:
        return langcodes.get(_MEANT.get(first.lower(), first) + separator + rest)
    except ValueError:
        return None


def _script(language: Language) -> str:
    script = str(language.prefer_macrolanguage().maximize().script)
    return _SAME_SCRIPT.get(script, script)
