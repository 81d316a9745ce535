"""Which way a catalogue or an XLIFF file translates, by what it declares or else by its name."""

import re
from pathlib import Path

from langcodes import tag_distance

from damt_bench.base.errors import InputError
from damt_bench.datasets.readers.layout.file_names import read_name
from damt_bench.datasets.readers.layout.labels import OtherPairError, check_scripts
from damt_bench.datasets.readers.layout.language_names import is_written, matching, named
from damt_bench.datasets.readers.rows import Findings, ReadingOptions

# Some languages have two codes, as Norwegian has no and nb.
_SAME_LANGUAGE_DISTANCE = 10


def is_forward(
    source: str, target: str, path: Path, options: ReadingOptions, findings: Findings
) -> bool:
    """Return whether a file's source language is the pair's. `target` is empty if not declared."""
    in_names = _languages_in_names(path, options)
    others = [language for language in in_names if not matching(source, [language])]
    taken = target.removesuffix(".UTF-8") or next(iter(others + in_names), "")
    for pair in (options.pair, options.pair.reversed()):
        if matching(pair.source, [source]) and (not taken or matching(pair.target, [taken])):
            break
    else:
        raise OtherPairError(
            f"{path} seems to translate {source or 'an unnamed language'} into "
            f"{taken or 'an unnamed language'}, which is not {options.pair}. "
            "Change --pair or its name."
        )
    check_scripts(pair.languages, [source, taken], options, path)
    reason = "by its name or folder" if taken else "as nothing says otherwise"
    assumed = "" if target else f", and the target is taken to be {pair.target}, {reason}"
    findings.note(f"the source is {pair.source}{assumed}")
    return pair == options.pair


def check_name(path: Path, source: str, declared: str) -> None:
    """Refuse a catalogue that began as a copy of another language's, and kept that header."""
    name = _names(path)[1][0]
    own, other = named(name), named(declared)
    is_code = re.match(r"[a-z]{2}(?![a-z])", name) and not matching(source, [name[:2]])
    distance = tag_distance(own.language, other.language) if own and other else 0
    if is_code and is_written(name) and distance > _SAME_LANGUAGE_DISTANCE:
        raise InputError(f"{path} is named as {name}, but declares {declared}. Correct one.")


def _names(path: Path) -> tuple[str, list[str]]:
    """Return a file's stem, and a list of that stem and its folder's name, the surer first."""
    stem, folder = re.sub(r"(?i)\.\w+(\.gz|\.xz)?$", "", path.name), path.absolute().parent
    return stem, [folder.parent.name, stem] if folder.name == "LC_MESSAGES" else [stem, folder.name]


def _languages_in_names(path: Path, options: ReadingOptions) -> list[str]:
    stem, names = _names(path)
    found: list[str | None] = []
    for spelled in names:
        name = read_name(spelled, options.pair)
        found += name.direction or [name.language if spelled == stem or name.stands_alone else ""]
    # The end of how_to.po is a language's code too, so such codes count last.
    codes = [re.split("[._-]", stem)[-1], *(set(names) - {stem})]
    found += [code for code in codes if is_written(code)]
    return list(filter(None, found))
