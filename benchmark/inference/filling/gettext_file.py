"""Gettext catalogues and templates, parsed so that every place in their text is known."""

import gettext
from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path

import regex

from damt_bench.base.errors import InputError
from damt_bench.base.segments import Translation
from damt_bench.datasets.text.inline_codes import gives_back
from damt_bench.datasets.text.languages import Pair
from damt_bench.inference.filling.units import (
    AUTHOR,
    Edit,
    FileToFill,
    UnfitError,
    Unit,
    check_languages,
)

_STRING = r'"(?:[^"\\\n]++|\\.)*+"'
_STRINGS = rf"{_STRING}(?:\s*+{_STRING})*+"
_ENTRY = regex.compile(
    rf"(?:\s*+#[^\n]*+)*+\s*+(?P<start>)(?:msgctxt\s*+(?P<context>{_STRINGS})\s*+)?"
    rf"msgid\s*+(?P<singular>{_STRINGS})\s*+(?:msgid_plural\s*+(?P<plural>{_STRINGS})\s*+)?"
    rf"(?P<answer>(?:\s*+msgstr(?:\s*+\[\d++\])?\s*+(?P<forms>{_STRINGS}))++)"
)
_COMMENTS = regex.compile(r"(?:\s*+#[^\n]*+)*+\s*+")
_OBSOLETE = regex.compile(r"(?rm)^[ \t]*#~[^\n]*\n")
_FLAGS = regex.compile(r"(?m)^[ \t]*#,(?P<flags>[^\r\n]*)")
_PREVIOUS = regex.compile(r"(?m)^[ \t]*#\|")
_ESCAPE = regex.compile(r"\\(?:([0-7]{1,3})|x([\dA-Fa-f]{1,2})|(.))")
_ESCAPED = dict(zip('ntrabfv\\"', '\n\t\r\a\b\f\v\\"', strict=True))
_ESCAPING = str.maketrans({character: f"\\{letter}" for letter, character in _ESCAPED.items()})
_CHARSET = regex.compile(rb'(?m)^[^#\n]*"[^\n]*?Content-Type:[^\n]*?charset=([\w.:-]+)')
_PLURAL_FORMS = regex.compile(r"nplurals\s*=\s*([1-9])\s*;\s*plural\s*=([^;]+)")
_DIRECTIVE = regex.compile(
    r"%(?:\d+\$)?((?:\(\w+\))?[-+ #0']*[\d*]*(?:\.[\d*]+)?[hlLqjzt]*(?:[A-Za-z%@]|<\w+>)?)|([{}])"
)
_NUMBERS_TRIED = 200


def parse_catalogue(content: bytes, path: Path, pair: Pair) -> FileToFill:
    """Return the catalogue, with a unit for each message that has no translation."""
    document = _decoded(content, path)
    entries = list(_entries(document.text, path))
    headers = [entry for entry in entries if not (_text(entry["singular"]) or entry["context"])]
    lines = _text(headers[0]["forms"]).splitlines() if headers else []
    header = {
        name.strip(): value.strip() for name, _, value in (line.partition(":") for line in lines)
    }
    language = header.get("Language", "").partition("@")[0]
    check_languages(path, pair, header.get("X-Source-Language", ""), language)
    rule = header.get("Plural-Forms", "")
    has_plurals = any(entry["plural"] for entry in entries)
    new_rule = "" if _PLURAL_FORMS.search(rule) or not has_plurals else _usual_rule(pair, path)
    uses = _uses_of_forms(new_rule or rule, path) if has_plurals else []
    document.header_edits = _header_edits(document.text, headers[:1], header, new_rule, pair)
    line, counted = 1, 0
    for entry in entries:
        line += document.text.count("\n", counted, entry.start("start"))
        counted = entry.start("start")
        if any(map(_text, entry.captures("forms"))) and entry not in headers:
            document.passed_over["translated already"] += 1
        elif _text(entry["singular"]).strip():
            document.units.append(_Message(entry, line, uses, document.encoding))
    return document


class _Message(Unit):
    def __init__(
        self, entry: regex.Match[str], line: int, uses: list[list[int]], encoding: str
    ) -> None:
        self._entry, self.line, self._encoding = entry, line, encoding
        singular, plural = _text(entry["singular"]), _text(entry["plural"] or "")
        # A form that also serves 21, as in Russian, needs the number that "One file" lacks.
        has_number = gives_back(plural, singular) and len(uses) > 1
        forms = [singular if 1 in use and (len(use) == 1 or has_number) else plural for use in uses]
        self.sources = forms if entry["plural"] else [singular]

    def edits(self, translations: Sequence[Translation], note: str) -> list[Edit]:
        entry, text = self._entry, self._entry.string
        newline = _newline(text)
        # Comments above an obsolete message belong to that one.
        obsolete = _OBSOLETE.search(text, entry.start(), entry.start("start"))
        above = text[obsolete.end() if obsolete else entry.start() : entry.start("start")]
        first = entry.start("start") - len(above.lstrip())
        flag_lines = list(_FLAGS.finditer(text, first, entry.start("start")))
        flags = [flag.strip() for found in flag_lines for flag in found["flags"].split(",")]
        has_format = any(flag.endswith("-format") and not flag.startswith("no-") for flag in flags)
        for source, translation in zip(self.sources, translations, strict=True):
            self._check(source, translation, has_format)
        if len(translations) > len(set(self.sources)) > 1:
            note += "; plural forms were copied from one another, so inflect them"
        edits = [Edit(first, first, f"# {AUTHOR}: {note}{newline}")]
        if not flag_lines:
            previous = _PREVIOUS.search(text, first, entry.start("start"))
            place = previous.start() if previous else entry.start("start")
            edits.append(Edit(place, place, f"#, fuzzy{newline}"))
        elif "fuzzy" not in flags:  # Of several lines of flags, gettext reads the last.
            place = flag_lines[-1].start("flags")
            edits.append(Edit(place, place, " fuzzy,"))
        names = (
            [f"msgstr[{form}]" for form in range(len(translations))]
            if entry["plural"]
            else ["msgstr"]
        )
        forms = (
            f"{name} {_quoted(translation.text, newline)}"
            for name, translation in zip(names, translations, strict=True)
        )
        return [*edits, Edit(*entry.span("answer"), newline.join(forms))]

    def _check(self, source: str, translation: Translation, has_format: bool) -> None:
        try:
            translation.text.encode(self._encoding)
        except UnicodeEncodeError:
            raise UnfitError(
                f"its translation cannot be written in {self._encoding}; convert the file with "
                "`msgconv --to-code=UTF-8`"
            ) from None
        wanted, found = (Counter(_DIRECTIVE.findall(text)) for text in (source, translation.text))
        # A translator may write "one file" for the singular "%d file".
        is_singular = self._entry["plural"] and source != _text(self._entry["plural"])
        is_exempt = not has_format or (is_singular and translation.origin == "memory" and not found)
        if not is_exempt and (wanted != found or not gives_back(source, translation.text)):
            raise UnfitError("its translation does not have the format directives of its source")


def _decoded(content: bytes, path: Path) -> FileToFill:
    declared = found[1].decode() if (found := _CHARSET.search(content)) else "CHARSET"
    encoding = "utf-8" if declared == "CHARSET" else declared
    try:
        return FileToFill(content.decode(encoding), encoding)
    except (LookupError, UnicodeError):
        raise InputError(
            f"{path} is not text in {encoding}. Save it as UTF-8, with charset=UTF-8 in its header."
        ) from None


def _entries(text: str, path: Path) -> Iterator[regex.Match[str]]:
    start = done = int(text.startswith("\ufeff"))
    while entry := _ENTRY.match(text, done):
        yield entry
        done = entry.end()
    end = next(_COMMENTS.finditer(text, done)).end()
    if end < len(text) or done == start:
        line = text.count("\n", 0, end) + 1
        raise InputError(
            f"{path}, line {line}: no gettext message can be read here. Repair the file; "
            "`msgfmt -c` explains the fault."
        )


def _text(strings: str) -> str:
    """Return what a run of quoted strings spells."""

    def unescaped(escape: regex.Match[str]) -> str:
        if escape[3]:
            return _ESCAPED.get(escape[3], escape[3])
        return chr(int(escape[1], 8) if escape[1] else int(escape[2], 16))

    return "".join(_ESCAPE.sub(unescaped, part[1:-1]) for part in regex.findall(_STRING, strings))


def _quoted(text: str, newline: str) -> str:
    """Return the text as gettext writes it, with a line for each of its own lines."""
    lines = [f'"{line.translate(_ESCAPING)}"' for line in regex.findall(r"[^\n]*\n|[^\n]+", text)]
    return newline.join(lines if len(lines) == 1 else ['""', *lines])


def _newline(text: str) -> str:
    return "\r\n" if text[: text.find("\n") + 1].endswith("\r\n") else "\n"


def _usual_rule(pair: Pair, path: Path) -> str:
    from babel import UnknownLocaleError
    from babel.messages.plurals import get_plural

    try:
        return get_plural(pair.target.replace("-", "_")).plural_forms
    except (UnknownLocaleError, ValueError):
        raise InputError(
            f"{path} has plurals but no Plural-Forms, and those of {pair.target} are not known. "
            "Add them to its header."
        ) from None


def _uses_of_forms(rule: str, path: Path) -> list[list[int]]:
    """Return, for each plural form, the numbers that it serves."""
    stated = next(_PLURAL_FORMS.finditer(rule))
    uses: list[list[int]] = [[] for _ in range(int(stated[1]))]
    try:
        form_of = gettext.c2py(stated[2].strip())
        for number in range(_NUMBERS_TRIED):
            uses[form_of(number)].append(number)
    except (ValueError, SyntaxError, ZeroDivisionError, IndexError):
        raise InputError(f"{path}: its Plural-Forms do not work. Correct its header.") from None
    return uses


def _header_edits(
    text: str, entries: list[regex.Match[str]], header: dict[str, str], new_rule: str, pair: Pair
) -> list[Edit]:
    """Fill in what a template leaves open and `msgfmt` needs: charset, language and plurals."""
    new = {"Plural-Forms": new_rule} if new_rule else {}
    if "charset=CHARSET" in header.get("Content-Type", "charset=CHARSET"):
        new["Content-Type"] = "text/plain; charset=UTF-8"
    if header.get("Language") == "":
        new["Language"] = pair.target.replace("-", "_")
    if not new:
        return []
    newline = _newline(text)
    fields = "".join(f"{name}: {value}\n" for name, value in (header | new).items() if name)
    if entries:
        return [Edit(*entries[0].span("forms"), _quoted(fields, newline))]
    start = int(text.startswith("\ufeff"))
    return [Edit(start, start, f'msgid ""{newline}msgstr {_quoted(fields, newline)}{newline * 2}')]
