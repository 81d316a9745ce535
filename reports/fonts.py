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
    """The installed families that these names need beside the usual one."""
    families = (family for run in _runs(names) for family in _families_for(run) or ())
    return list(dict.fromkeys(families))


def drawable(name: str) -> str:
    """With a stand-in for each stretch of letters that cannot be drawn."""
    return _BEYOND_ASCII.sub(
        lambda run: _stand_in(run[0]) if _families_for(run[0]) is None else run[0], visible(name)
    )


def stand_in_note(names: Iterable[str]) -> str:
    """For a caption. Empty when every name can be drawn."""
    meanings = [
        f"{_stand_in(it)} stands for {it}" for it in _runs(names) if _families_for(it) is None
    ]
    if not meanings:
        return ""
    cure = "a font with these letters, such as Noto"
    cure += "" if _SHAPES_TEXT else ", and matplotlib 3.11 or later"
    return f"{'; '.join(meanings)}. To have them drawn, install {cure}."


def _runs(names: Iterable[str]) -> list[str]:
    return list(dict.fromkeys(run for it in names for run in _BEYOND_ASCII.findall(visible(it))))


def _stand_in(run: str) -> str:
    """The same in every plot and caption, with nothing to pass between them."""
    return f"[{hashlib.sha256(run.encode(errors='replace')).hexdigest()[:4]}]"


def _families_for(run: str) -> list[str] | None:
    """None if it cannot be drawn."""
    if not _SHAPES_TEXT and _NEEDS_SHAPING.search(run):
        return None
    usual = font_manager.get_font(font_manager.findfont(font_manager.FontProperties()))
    families = [_family_with(ord(it)) for it in run if not usual.get_char_index(ord(it))]
    return None if None in families else list(filter(None, families))


@cache
def _family_with(code: int) -> str | None:
    for path, codes in _installed():
        if code in codes:
            # matplotlib's own list is stored, so it lacks fonts that were installed later.
            manager = font_manager.fontManager
            if not any(entry.fname == path for entry in manager.ttflist):
                manager.addfont(path)
            return str(ft2font.FT2Font(path).family_name)
    return None


@cache
def _installed() -> list[tuple[str, frozenset[int]]]:
    """Each upright outline font's characters, with the sans-serif ones first."""
    found = []
    for path in sorted(
        font_manager.findSystemFonts(), key=lambda it: ("Sans" not in Path(it).name, it)
    ):
        try:
            font = ft2font.FT2Font(path)
            entry = font_manager.ttfFontProperty(font)
        except (OSError, RuntimeError, NotImplementedError):  # Damaged, or made of bitmaps.
            continue
        # The Last Resort font has every character, as a box.
        boxes = "lastresort" in entry.name.lower().replace(" ", "")
        if entry.style == "normal" and entry.weight in (400, 500) and not boxes:
            found.append((path, frozenset(font.get_charmap())))
    return found
