"""Whether a status, or a flag such as `fuzzy`, lets a term or a sentence be used."""

import functools
import re
from collections.abc import Iterable, Sequence
from itertools import product
from unicodedata import normalize

from damt_bench.datasets.readers.layout.headings import ColumnHeading, heading, spaced
from damt_bench.datasets.readers.limits import MAX_SYNONYMS
from damt_bench.datasets.readers.rows import Findings, MarkedRow, Row

_PREFERRED = "preferred|recommended|bevorzugt|vorzugsbenennung"
_DEPRECATED = "deprecated|superseded|forbidden|prohibited|obsolete|outdated|not ?recommended|"
_DEPRECATED += "do not use|avoid|banned|blacklisted|non|verboten|veraltet"
_APPROVED = re.compile(
    f"{_PREFERRED}|admitted|allowed|accepted|approved|confirmed|standardi[sz]ed|legal|regulated|"
    "valid|validated|verified|active|published|final|finali[sz]ed|consolidated|translated|"
    "reviewed|proofread|signed off|done|completed?|ok|zugelassen|erlaubt|freigegeben|"
    # memoQ lists how a term is matched in the same field.
    r"case \w+|\w* ?prefix|custom|fuzzy match|"
)
_FIELD = re.compile(
    r"\b(?:(status|authori[sz]ation|term info)(?! (?:date|by|note|comment))|(?:is )?"
    rf"(state|preferred|approved|confirmed|allowed|fuzzy|rejected|needs review|{_DEPRECATED}))\b"
)
_YES, _NO = (
    ("true", "yes", "y", "1", "x", "ja", "wahr"),
    ("false", "no", "n", "0", "nein", "falsch"),
)
_MOST_REASONS = 20

Term = tuple[str, Iterable[tuple[str, str]]]
"""A term or a sentence, and the name and value of each field that describes it."""


@functools.lru_cache(maxsize=4096)
def status_field(name: str) -> tuple[str, ColumnHeading] | None:
    """Return `status` or the flag that a field's name stands for, and what the rest of it says."""
    if not (found := _FIELD.search(name := spaced(name[:100]))):
        return None
    rest = f"{name[: found.start()]} {name[found.end() :]}".strip(" ()[]-:?")
    if found[2] and rest and heading(rest).language != rest:
        return None
    return "status" if found[1] or found[2] == "state" else found[2], heading(rest)


def is_approved(status: str) -> bool:
    return bool(_APPROVED.fullmatch(_words(status)))


def usable_rows(sides: Sequence[Sequence[Term]], group: str, findings: Findings) -> list[Row]:
    """Pair each usable source term with each usable target term, and count the other terms."""
    if max(map(len, sides)) > MAX_SYNONYMS:
        findings.skipped[f"concept with over {MAX_SYNONYMS} synonyms"] += 1
        return []
    usable: list[list[tuple[str, bool]]] = [[], []]
    for kept, terms in zip(usable, sides, strict=True):
        for text, fields in terms:
            statuses = [status for field in fields for status in _statuses(*field)]
            fault = next((status for status in statuses if not is_approved(status)), None)
            if fault is None:
                kept.append((text, any(re.fullmatch(_PREFERRED, each) for each in statuses)))
            elif re.fullmatch(_DEPRECATED, fault):
                findings.skipped["deprecated term"] += 1
            else:
                reason = "fuzzy" if fault == "fuzzy" else f"with the status {fault[:30]!r}"
                is_named = reason in findings.skipped or len(findings.skipped) < _MOST_REASONS
                findings.skipped[reason if is_named else "with another status"] += 1
        if not kept:
            return []
    rows = [MarkedRow.of(Row(a[0], b[0], group), "", a[1] + b[1]) for a, b in product(*usable)]
    # An abbreviation prefers an abbreviation.
    return sorted(rows, key=lambda row: row.source.isupper() != row.target.isupper())


def _statuses(name: str, value: str) -> list[str]:
    """Return the statuses that a field states. Any other field, such as a note, can only forbid."""
    kind, words = (status_field(name) or [None])[0], _words(value)
    if kind is None:
        return [words] if words != "non" and re.fullmatch(_DEPRECATED, words) else []
    if kind != "status" and words in (*_YES, *_NO):
        if words in _YES:
            return [kind]
        return [f"not {kind}"] if is_approved(kind) and kind != "preferred" else []
    return [] if kind == "preferred" else [_words(part) for part in re.split("[;,]", value)]


def _words(status: str) -> str:
    """Spell `preferredTerm-admn-sts` as `preferred`, and `x-signed-off` as `signed off`."""
    words = " ".join(re.findall(r"[^\s.!-]+", spaced(normalize("NFKC", status[:100]))))
    return re.sub(r"^x | ?(?:term|element)?(?: admn sts)?$", "", words)
