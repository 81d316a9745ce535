"""Gettext catalogues, .po and .mo."""

import gettext
import re
import struct
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

import langcodes
import polib

from damt_bench.base.errors import InputError
from damt_bench.datasets.readers.layout import labels
from damt_bench.datasets.readers.limits import MAX_CATALOGUE_BYTES
from damt_bench.datasets.readers.lines import COMPRESSIONS, open_bytes, read_lines
from damt_bench.datasets.readers.rows import Findings, ReadingOptions, Row
from damt_bench.datasets.text.languages import primary

_PLURAL_RULE = re.compile(r"\bplural\s*=([^;]*)")
_IGNORED_COMMENT = re.compile(r"\s*#(?![:,~])|\s*#~\s*\|")
_KEYWORD = re.compile(r'^\s*(#[:,~])?\s*(msg\w+(?:\[\d+])?(?="))?')
_SAME_LANGUAGE_DISTANCE = 10
_SCRIPT_MODIFIERS = {"latin": "-Latn", "latn": "-Latn", "cyrillic": "-Cyrl"}
_CODE = re.compile(r"([a-z]{2})(?:[-_][a-z]{4})?(?:[-_](?:[a-z]{2}|\d{3}))?", re.IGNORECASE)


class OtherLanguageError(InputError):
    """A file for neither language of the pair."""


def read_po(path: Path, options: ReadingOptions, findings: Findings) -> Iterator[Row]:
    _whole(path)
    lines = read_lines(path, options.encoding or polib.detect_encoding(str(path)))
    # polib ends a line wherever `str.splitlines` does.
    content = "".join(_for_polib(" ".join(line.splitlines())) + "\n" for line in lines)
    last = content.rstrip().rpartition("\n")[2].strip()
    if not last.endswith('"') and not last.startswith("#"):
        number = content.rstrip().count("\n") + 1
        raise InputError(
            f"{path}, line {number}: the catalogue is empty or cut short. Copy it again."
        )
    try:
        catalogue = polib.pofile(content, encoding="utf-8")
    except (OSError, ValueError, IndexError) as error:
        raise InputError(f"{path}: {error}. Repair that line; `msgfmt -c` explains it.") from None
    return _rows(catalogue, path, options, findings)


def read_mo(path: Path, options: ReadingOptions, findings: Findings) -> Iterator[Row]:
    try:
        catalogue = polib.mofile(_whole(path), encoding=options.encoding)  # type: ignore[call-overload]
    except UnicodeDecodeError as error:
        raise InputError(f"{path} is not {error.encoding}. Give its --encoding.") from None
    except (OSError, ValueError, LookupError, struct.error) as error:
        raise InputError(f"{path} cannot be read as a .mo file ({error}). Use its .po.") from None
    return _rows(catalogue, path, options, findings)


def translations(
    entry: polib.POEntry | polib.MOEntry, singular: int = 0, plural: int = 1
) -> Iterator[Row]:
    """An entry's message and its plural, with these forms. An untranslated one has no target."""
    file = next((name for name, _ in getattr(entry, "occurrences", ())), "")
    if not entry.msgid_plural:
        yield Row(entry.msgid, entry.msgstr, file)
        return
    forms = entry.msgstr_plural
    if len(forms) < 2:
        singular = plural = 0
    if singular != plural:
        yield Row(entry.msgid, forms.get(singular, ""), file)
    yield Row(entry.msgid_plural, forms.get(plural, ""), file)


def language_in_name(path: Path, options: ReadingOptions, original: str) -> str:
    """The language into which a file's name or folder says that it translates, if either does."""
    stem, folder = _stem_and_folder(path)
    tails = [(mark[0], stem[mark.end() :]) for mark in re.finditer("[._-]", stem)]
    heads = [stem[: mark.start()] for mark in re.finditer("[._-]", stem)]
    # From the surest place to the least sure: the end of `how_to.po` is also a language's code.
    names = [
        *([folder] if path.absolute().parent.name == "LC_MESSAGES" else []),
        stem,
        *(tail for mark, tail in tails if mark == "."),
        folder,
        *(tail for _, tail in tails),
        *(head for head in heads if _in_pair(head, options) or stem[len(head)] == "."),
    ]
    found = [tag for tag in map(_tag, names) if _in_pair(tag, options) or _is_language(tag)]
    if labels.matching(original, [_tag(stem)]) and not stem.islower():
        return _tag(stem)
    others = (tag for tag in found if not labels.matching(original, [tag]))
    return next(others, found[0] if found else "")


def _stem_and_folder(path: Path) -> tuple[str, str]:
    name = Path(path.stem) if path.suffix.lower() in COMPRESSIONS else path
    folder = path.absolute().parent
    return name.stem, (folder.parent if folder.name == "LC_MESSAGES" else folder).name


def _tag(locale: str) -> str:
    """A locale as a language tag: `sr@latin` is `sr-Latn`."""
    language, _, modifier = locale.strip().partition("@")
    script = _SCRIPT_MODIFIERS.get(modifier.lower())
    return primary(language) + script if script else language.removesuffix(".UTF-8")


def _in_pair(name: str, options: ReadingOptions) -> bool:
    return any(labels.matching(language, [name]) for language in options.pair.languages)


def _is_language(name: str) -> bool:
    return _is_code(name) or labels.is_language(name)


def _is_code(name: str) -> bool:
    return bool((code := _CODE.fullmatch(name)) and langcodes.tag_is_valid(code[1]))


def _for_polib(line: str) -> str:
    """polib wants a space after each keyword and each comment's mark, and gettext does not."""
    if _IGNORED_COMMENT.match(line):
        return "#"
    return _KEYWORD.sub(lambda found: "".join(f"{word} " for word in found.groups() if word), line)


def _plural_forms(header: dict[str, str]) -> tuple[int, int] | None:
    """The forms for one and for several, by the catalogue's rule, if it has one that works."""
    rule = _PLURAL_RULE.search(header.get("Plural-Forms", ""))
    try:
        form = gettext.c2py(rule[1].strip() if rule else "")
        singular, uses = form(1), Counter(form(number) for number in range(2, 101))
    except (ValueError, SyntaxError, ZeroDivisionError):
        return None
    # A form for one number alone, such as a dual, does not translate "%d books".
    return singular, next((f for f, count in uses.items() if f != singular and count > 1), singular)


def _whole(path: Path) -> bytes:
    with open_bytes(path) as stream:
        content = stream.read(MAX_CATALOGUE_BYTES + 1)
    if len(content) > MAX_CATALOGUE_BYTES:
        raise InputError(f"{path} is larger than {MAX_CATALOGUE_BYTES >> 20} MiB. Split it.")
    return content


def _rows(
    catalogue: polib.POFile | polib.MOFile, path: Path, options: ReadingOptions, findings: Findings
) -> Iterator[Row]:
    if options.group_by:
        raise labels.missing_group(path, options, [])
    forward = _msgid_is_source(catalogue.metadata, path, options, findings)
    forms = _plural_forms(catalogue.metadata)
    findings.note(f"msgid is {options.pair.source if forward else options.pair.target}")
    for entry in catalogue:
        if entry.obsolete or "fuzzy" in entry.flags:
            findings.skipped["obsolete" if entry.obsolete else "fuzzy"] += 1
            continue
        if forms is None and len(entry.msgstr_plural) > 2:
            findings.skipped["plural with no Plural-Forms"] += 1
            continue
        if forms and forms[0] != forms[1] and len(entry.msgstr_plural) == 1:
            findings.skipped["plural that lacks a form"] += 1
            continue
        for message, translated, file, _ in translations(entry, *forms or ()):
            group = file if options.group_by is None else ""
            if group:
                findings.note("grouped by each message's first source file")
            if not translated:
                findings.skipped["untranslated"] += 1
            else:
                yield (
                    Row(message, translated, group) if forward else Row(translated, message, group)
                )


def _msgid_is_source(
    header: dict[str, str], path: Path, options: ReadingOptions, findings: Findings
) -> bool:
    """Messages are English unless the header or `--columns` says otherwise."""
    if options.columns in (("msgid", "msgstr"), ("msgstr", "msgid")):
        return options.columns[0] == "msgid"
    original = header.get("X-Source-Language") or "en"
    declared = _tag(header.get("Language", ""))
    translated = declared or language_in_name(path, options, original)
    for forward, pair in ((True, options.pair), (False, options.pair.reversed())):
        if labels.matching(pair.source, [original]) and (
            not translated or labels.matching(pair.target, [translated])
        ):
            labels.hold_to_one_script(pair.target, translated, options, str(path))
            if declared:
                _check_name(path, declared, original)
            else:
                reason = "by its name or folder" if translated else "as nothing says otherwise"
                findings.note(f"no Language header: taken to be {pair.target}, {reason}")
            return forward
    raise OtherLanguageError(
        f"{path} seems to translate {original} into {translated or 'an unnamed language'}, which "
        f"is not {options.pair}. Change --pair, or give the sides in its order with --columns "
        "msgid,msgstr or --columns msgstr,msgid."
    )


def _check_name(path: Path, declared: str, original: str) -> None:
    """A catalogue begun as a copy of another language's often keeps that one's header."""
    stem, folder = _stem_and_folder(path)
    named = _tag(folder if path.absolute().parent.name == "LC_MESSAGES" else stem)
    if not (_is_code(named) and _is_code(declared)) or primary(named) == primary(original):
        return
    # Some languages have two codes, as Norwegian has no and nb.
    if langcodes.tag_distance(primary(named), primary(declared)) > _SAME_LANGUAGE_DISTANCE:
        raise InputError(
            f"{path} is named as {named}, but its header says Language: {declared}. Correct one of "
            "them, or give the sides in the order of --pair with --columns msgid,msgstr or "
            "--columns msgstr,msgid."
        )
