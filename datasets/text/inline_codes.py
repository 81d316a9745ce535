"""Tags and placeholders: the codes that a translation must give back, and may not invent."""

import itertools
from collections import Counter
from collections.abc import Sequence

import regex

from damt_bench.datasets.text.icu_messages import CHOICE_START, first_choice

_NAME = r"[A-Za-z][\w:.-]*+|\d{1,3}"
_VALUE = r"""\s*=\s*(?:"[^"]*+"|'[^']*+'|[^\s"'<>]++)"""
# One attribute must have a value, or "<Name of the product>" would be a tag.
_ATTRIBUTES = rf"(?:\s+[\w:.-]++)*?\s+[\w:.-]++{_VALUE}(?:\s+[\w:.-]++(?:{_VALUE})?)*+"
_LINK_END = r"\]\([^\s()]{0,500}[./#][^\s()]{1,500}\)"
_TAG = (
    rf"</(?:{_NAME})\s*>|<(?:{_NAME})(?:{_ATTRIBUTES})?\s*/?>"
    rf"|\[(?=[^\[\]]{{1,200}}+{_LINK_END})|{_LINK_END}"  # The two ends of a Markdown link.
)
_WIDTH = r"[-+#0']{0,2}(?:\d{1,3}|\*)?(?:\.(?:\d{1,2}|\*))?"
_CONVERSION = (
    rf"{_WIDTH}(?:<PRI\w+>|(?:hh?|ll?|[zjtLq])?[sdiufFeEgGxXcpn@]|l?[A-Za-z](?![\p{{L}}\d]))"
)
# After a number, % is a percentage, as in "5%ige" and "5 %ige", unless a placeholder ends there.
_PERCENTAGE = r"(?<=(?<![%\d])\d{1,9})%|(?<=\d[\s-])%-?(?:\p{L}{3}|i[gn]\b)"
_PRINTF = (
    rf"%%|%[A-Z_]{{2,40}}%|(?=%)(?!{_PERCENTAGE})"
    rf"%(?:(?:\d{{1,2}}\$|\(\w+\)|<[a-z_]\w*>)?{_CONVERSION}|L?[1-9]\d?(?![.,]?\d))"
)
_DATE_MASK = r"(?:(?:DD|TT|JJ|MM|YY|AA|LL|ZZ)[./-]?){2,}"
_BRACES = (
    r"\{\{\{?[^{}\n]{1,200}+\}?\}\}|\{%[^{}\n]{1,200}%\}|<%[^<>\n]{1,200}%>"
    r"|\$\{[^{}\n]{1,200}+\}|\$t?\([\w.:]++\)|\[\[[\w.]++\]\]|\$[a-z_]\w++\$?|\$(?!US\d)[A-Z_]{2}\w*+\$?"
    r"|\{ [\w.-]++ \}|\{[^{}$\n]{0,80}+\$\p{L}[^{}\n]{0,200}+\}"  # As in Fluent.
    r"|\{\s*+\w++\s*+,\s*+(?:number|date|time|duration|ordinal|spellout)\b[^{}\n]{0,80}+\}"
    rf"|[%#]?\{{(?!{_DATE_MASK}\}})[\w.\[\]-]*+(?:![rsa])?(?:[:,][^\s{{}}]{{1,20}})?\}}"
)
CODE = regex.compile("|".join([_TAG, CHOICE_START.pattern, _BRACES, _PRINTF]))
"""The one pattern of tags and placeholders. `find_codes` drops a few matches by their context."""

_TAG_NAME = regex.compile(rf"</?({_NAME})")
_BARE_TAG = regex.compile(r"<([A-Za-z][\w:.-]*)>")
_HTML = regex.compile(
    r"(?i)[abipsu]|br|hr|li|[duo]l|d[dt]|t[dhr]|h[1-6]|em|tt|qt|strong|span|div|code|pre|su[bp]"
)
_TWO_DIGITS = regex.compile(r"%\d\d")
_TAKEN_IN_ORDER = regex.compile(rf"%{_CONVERSION}|\{{(?:[:!].*)?\}}")
_FIELD_OF_A_DATE = regex.compile(r"%-?[YyHM]\b")


def find_codes(line: str) -> list[regex.Match[str]]:
    """Return the line's tags and placeholders, from left to right."""
    matches = list(CODE.finditer(line))
    codes = {match[0] for match in matches}
    closed = {tag_name(code) for code in codes if is_closing(code)}

    def is_code(code: str) -> bool:
        if bare := _BARE_TAG.fullmatch(code):  # Never closed, <Enter> is a word in brackets.
            return bare[1] in closed or bool(_HTML.fullmatch(bare[1]))
        return "%1" in codes or not _TWO_DIGITS.fullmatch(code)  # Alone, %50 is a percentage.

    return [match for match in matches if is_code(match[0])]


def codes_in(line: str) -> list[str]:
    """Return the text of the line's tags and placeholders."""
    return [match[0] for match in find_codes(line)]


def tag_name(code: str) -> str | None:
    """Return the name of an opening or closing tag, or None for any other code."""
    if code == "[" or code.startswith("]("):
        return "link"
    tag = _TAG_NAME.match(code)
    return tag[1] if tag and not code.endswith("/>") else None


def is_closing(tag: str) -> bool:
    return tag.startswith(("</", "]("))


def tag_pairs(codes: Sequence[str]) -> dict[int, int]:
    """Return the place of each tag that is closed in good order, with that of its closing tag."""
    pairs, opened, open_names = {}, list[tuple[str, int]](), Counter[str]()
    for place, code in enumerate(codes):
        if (name := tag_name(code)) is None:
            continue
        if not is_closing(code):
            opened.append((name, place))
            open_names[name] += 1
        elif open_names[name]:
            innermost = None
            while innermost != name:
                innermost, opening = opened.pop()
                open_names[innermost] -= 1
            pairs[opening] = place
    return pairs


def gives_back(source: str, output: str) -> bool:
    """Return whether the output has the source's codes and no others.

    Each must occur as often, tags must be well nested, and unnamed placeholders keep their order.
    An ICU message must keep each argument with its branches, and may gain branches.
    """
    if first_choice(source):
        (branches, codes), (new_branches, new_codes) = _structure(source), _structure(output)
        return branches <= new_branches and codes == new_codes
    wanted, found = codes_in(source), codes_in(output)
    if in_order(wanted) and not in_order(found):  # To reorder %s and %d, one writes %2$d and %1$s.
        numbers = itertools.count(1)
        wanted = [f"%{next(numbers)}${code[1:]}" if in_order([code]) else code for code in wanted]
    return (
        Counter(wanted) == Counter(found)
        and _closed(wanted) <= _closed(found)
        and (in_order(wanted) == in_order(found) or bool(_FIELD_OF_A_DATE.search(source)))
    )


def in_order(codes: Sequence[str]) -> list[str]:
    """Return the codes with no name or number, such as %s, whose order gives their meaning."""
    return list(filter(_TAKEN_IN_ORDER.fullmatch, codes))


def _closed(codes: Sequence[str]) -> Counter[str]:
    return Counter(codes[place] for place in tag_pairs(codes))


def _structure(message: str) -> tuple[set[tuple[str, str]], set[str]]:
    """Return an ICU message's branches, by argument and key, and the codes in all its parts."""
    if not (choice := first_choice(message)):
        stray = {brace for brace in "{}" if brace in CODE.sub("", message)}
        return set(), {*codes_in(message), *stray}
    header = "".join(choice.header.split())
    branches = {(header, key.strip()) for key in choice.keys}
    codes = {header, *("#" for branch in choice.branches if "#" in branch)}
    for part in (choice.before, *choice.branches, choice.after):
        inner_branches, inner_codes = _structure(part)
        branches |= inner_branches
        codes |= inner_codes
    return branches, codes
