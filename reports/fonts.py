"""Fonts for names in any script, and stand-in labels where no installed font has the letters."""

import hashlib
from collections.abc import Iterable
from functools import cache
from pathlib import Path

import regex
from matplotlib import font_manager, ft2font

from damt_bench.reports.document import visible

_BEYOND_ASCII = regex.compile(r"[^\x00-\x7f]+(?: +[^\x00-\x7f]+)*")
# Before it had libraqm, matplotlib set letters one by one from the left, which garbles these.
_SHAPES_TEXT = hasattr(ft2font, "__libraqm_version__")
_NEEDS_SHAPING = regex.compile(r"[\p{Bidi_Class=R}\p{Bidi_Class=AL}\p{Mc}\p{ccc=Virama}]")


def fallback_families(names: Iterable[str]) -> list[str]:
    """Return the installed families that these names need beside the usual one."""
    families = (family for run in _runs(names) for family in _families_for(run) or ())
    return list(dict.fromkeys(families))


def drawable(name: str) -> str:
    """Return the name with a stand-in for each stretch of letters that cannot be drawn."""
    return _BEYOND_ASCII.sub(
        lambda run: _stand_in(run[0]) if _families_for(run[0]) is None else run[0], visible(name)
    )


def stand_in_note(names: Iterable[str]) -> str:
    """Return a caption that explains the stand-ins, or nothing if every name can be drawn."""
    meanings = [
        f"{_stand_in(run)} stands for {run}" for run in _runs(names) if _families_for(run) is None
    ]
    if not meanings:
        return ""
    cure = "a font with these letters, such as Noto"
    cure += "" if _SHAPES_TEXT else ", and matplotlib 3.11 or later"
    cure += ", and empty matplotlib's cache folder"
    return f"{'; '.join(meanings)}. To have them drawn, install {cure}."


def _runs(names: Iterable[str]) -> list[str]:
    return list(dict.fromkeys(_BEYOND_ASCII.findall("\n".join(map(visible, names)))))


def _stand_in(run: str) -> str:
    """Return a label made from a hash, so that it is the same in every plot and caption."""
    return f"[{hashlib.sha256(run.encode(errors='replace')).hexdigest()[:4]}]"


def _families_for(run: str) -> list[str] | None:
    """Return the further families that these letters need, or None if they cannot be drawn."""
    if not _SHAPES_TEXT and _NEEDS_SHAPING.search(run):
        return None
    usual = font_manager.get_font(font_manager.findfont(font_manager.FontProperties()))
    families = [_family_with(code) for code in map(ord, run) if not usual.get_char_index(code)]
    return None if None in families else list(filter(None, families))


@cache
def _family_with(code: int) -> str | None:
    """Return a family that matplotlib knows and that has this character, sans-serif if possible."""
    for entry in sorted(
        font_manager.fontManager.ttflist, key=lambda entry: ("Sans" not in entry.name, entry.name)
    ):
        # The Last Resort font has every character, as a box.
        is_usable = entry.style == "normal" and not entry.name.startswith("Last Resort")
        # The list is stored, so it may name a font that has since been removed.
        is_there = is_usable and Path(entry.fname).exists()
        if is_there and font_manager.get_font(entry.fname).get_char_index(code):
            return entry.name
    return None
