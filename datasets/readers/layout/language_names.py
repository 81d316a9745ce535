"""Which language a code or a name stands for: `de`, `deu_Latn`, `German (Austria)`, `sr@latin`."""

import functools
import re
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from langcodes import Language
from langcodes.tag_parser import LanguageTagError
from language_data import names, util  # type: ignore[import-untyped]

from damt_bench.datasets.text.languages import primary

# ISO 639 has a code for most short words. In a header or a file's name, these are seldom meant so.
_ORDINARY_WORDS = frozenset(
    """
    aa am an as av ba be bi bm br ce ch co cr cu cv dv ee eu ff hi ho hr hz ia id ie ii ik in io is
    it ki kg ks kv kw li lb lg ln lo mh mi ml mo mr ms mt my na nd no nr nv oc om or os pa pi ps qu
    rm rn rw sa sc sd se sg sh sm sn so ss st su ti tl tn to ts tt tw ty uk ve vo wa wo
    arg arm bak bam ben bis cat cha che cor cos cre dan div est fin geo her ice ind kin lat
    lim lit mac mal man mar may mon nav nor not oss pan per pol pro que run sag san sin sot src sum
    sun tam tel ton ven vol war wel
    """.split()  # noqa: SIM905
)
_TAG = re.compile(r"([a-z]{2,3})(?:-([a-z]{4}))?(?:-([a-z]{2}|\d{3}))?")
_QUALIFIED = re.compile(r"(.+?)\s*(?:[(\[@,]| - )\s*(.+?)[)\]]?")
_SCRIPT_WORDS = {"simplified": "Hans", "chs": "Hans", "traditional": "Hant", "cht": "Hant"}
_SCRIPT_WORDS["prc"] = "Hans"
_LONGEST_NAME = 60


class Named(NamedTuple):
    """A language, with the script and the region where they are stated."""

    language: str
    script: str | None = None
    region: str | None = None

    @property
    def usual_script(self) -> str | None:
        """Return the stated script, or else the usual one in the region."""
        stated = Language.make(language=self.language, script=self.script, territory=self.region)
        return stated.maximize().script


def plain(label: str) -> str:
    return label.strip().casefold().replace("_", "-")


def matching(language: str, labels: Sequence[str]) -> list[int]:
    """Return the labels that name a language: exactly if any does, or else most closely."""
    closeness = [_closeness(language, label) for label in labels]
    best = max(closeness, default=0)
    return [index for index, each in enumerate(closeness) if each == best > 0]


@functools.lru_cache(maxsize=4096)
def _closeness(language: str, label: str) -> int:
    wanted, found = named(language), named(label)
    if plain(language) == plain(label) or (wanted and wanted == found):
        return 3
    if not wanted or not found:
        return 0
    broader = _broader(wanted.language), _broader(found.language)
    if wanted.language not in (found.language, broader[1]) and found.language != broader[0]:
        return 0
    if wanted.region and found.region and wanted.region != found.region:
        return 0
    if (wanted.script or wanted.region) and wanted.usual_script != found.usual_script:
        return 0 if found.script or found.region else 1
    return 2


def _broader(language: str) -> str:
    """Return the macrolanguage, such as `zh` for Mandarin and `no` for Bokmål."""
    if language in _ORDINARY_WORDS:
        return language
    return "no" if language == "nb" else str(Language.make(language).prefer_macrolanguage())


@functools.lru_cache(maxsize=4096)
def named(label: str) -> Named | None:
    """Return the language that a label would stand for. Names may be in any language."""
    label = plain(label)
    if len(label) > _LONGEST_NAME:
        return None
    if found := _by_code(label):
        return found
    if parts := _QUALIFIED.fullmatch(label):
        base = named(parts[1])
        for qualifier in parts[2].split(",") if base else ():
            base = base and _qualified(base, qualifier.strip())
        return base
    if code := _look_up("language", label):
        return _by_code(code.lower())
    joined = label.replace(" ", "-")
    for head, _, tail in (joined.rpartition("-"), joined.partition("-")):
        base = named(head) if head and tail and tail not in _ORDINARY_WORDS else None
        if base and (closer := _qualified(base, tail)) != base:
            return closer if not _by_code(head) or tail in _SCRIPT_WORDS else None
    return None


def is_language(label: str, spoken: Sequence[str] = ()) -> bool:
    """Return whether a label names a language beyond doubt, when none is expected.

    A name must be in English, in the language itself, or in one of those `spoken`.
    """
    found, label = named(label), plain(label)
    if not found or label in _ORDINARY_WORDS or not Language.make(found.language).is_valid():
        return False
    has_short_code = len(_broader(found.language)) == 2
    if _TAG.fullmatch(label) and _by_code(label):
        if found.region and primary(label) in _ORDINARY_WORDS:  # it-IT, but not to-do.
            stated = Language.make(language=found.language, territory=found.region)
            return stated.speaking_population() > 0
        return has_short_code or ("-" in label and bool(found.script))
    name = parts[1] if (parts := _QUALIFIED.fullmatch(label)) else label
    if name != label and len(name) <= 3:
        return is_language(name)
    in_use = has_short_code or Language.make(found.language).writing_population() > 0
    tongues = ["en", found.language, *(each.language for each in map(named, spoken) if each)]
    codes = (_look_up("language", name, tongue) or "" for tongue in tongues)
    return in_use and found.language in map(primary, codes)


def is_written(code: str) -> bool:
    """Return whether a short word is the code of a language that people write, as `fil` is."""
    found = None if len(code) == 3 and is_ordinary_word(code) else _by_code(plain(code))
    return bool(found and Language.make(found.language).writing_population())


def is_ordinary_word(label: str) -> bool:
    return plain(label) in _ORDINARY_WORDS


def _by_code(label: str) -> Named | None:
    if not (tag := _TAG.fullmatch(label)):
        return None
    try:
        parsed = Language.get(label)
    except LanguageTagError:
        return None
    if not Language.make(script=parsed.script, territory=parsed.territory).is_valid():
        return None
    # The id of de_id is no Indonesia.
    if parsed.territory == "ID" and parsed.language not in ("id", "jv", "ms", "su"):
        return None
    return Named(parsed.language or tag[1], parsed.script, parsed.territory)


def _qualified(base: Named, qualifier: str) -> Named:
    """Add the script or the region that follows a name. Other remarks change nothing."""
    code = _by_code(qualifier)
    if code and code.language == base.language:
        return code
    script = _SCRIPT_WORDS.get(qualifier) or _look_up("script", qualifier, "en")
    if script or (len(qualifier) == 4 and Language.make(script=qualifier.title()).is_valid()):
        return base._replace(script=script or qualifier.title())
    if code := _by_code(f"{base.language}-{qualifier}"):
        return base._replace(region=code.region)
    return base._replace(region=_look_up("territory", qualifier) or base.region)


def _look_up(category: str, name: str, language: str = "und") -> str | None:
    # `langcodes.find` takes any text that begins with a name, such as "English comment".
    spelled = names.normalize_name(name.encode(errors="replace").decode())
    codes = _names(category, language).get(spelled)
    return codes[0].decode() if codes else None


@functools.cache
def _names(category: str, language: str) -> Mapping[str, list[bytes]]:
    path = util.data_filename(f"trie/{language}/name_to_{category}.marisa")
    return names.load_trie(str(path)) if path.is_file() else {}
