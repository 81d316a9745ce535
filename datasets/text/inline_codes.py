"""The tags and placeholders of a sentence, which its translation must give back."""

from collections import Counter
from collections.abc import Sequence

import regex

_NAME = r"[A-Za-z][\w:.-]*+|\d{1,3}"
_VALUE = r"""\s*=\s*(?:"[^"]*+"|'[^']*+'|[^\s"'<>]++)"""
# One attribute must have a value, or "<Name of the product>" would be a tag.
_ATTRIBUTES = rf"(?:\s+[\w:.-]++)*?\s+[\w:.-]++{_VALUE}(?:\s+[\w:.-]++(?:{_VALUE})?)*+"
_CONVERSION = r"[-+#0']?(?:\d{1,2}|\*)?(?:\.(?:\d{1,2}|\*))?(?:hh?|ll?|[zjtL])?[sdiufFeEgGxXcpn@]"
_FIELD = r"[\w.\[\]-]*+(?:![rsa])?(?:[:,][^\s{}]{1,20})?"
CODE = regex.compile(
    rf"""</(?:{_NAME})\s*>|<(?:{_NAME})(?:{_ATTRIBUTES})?\s*/?>"""
    rf"|\{{\{{\s*[\w.$-]++\s*\}}\}}|[$%]?\{{{_FIELD}\}}"
    # After a number it is a percentage, as in "5%ige", unless the number ends a placeholder.
    rf"|(?<!%|(?<![%\d])\d+)%(?:(?:\d{{1,2}}\$|\(\w+\))?{_CONVERSION}|L?[1-9](?![.,]?\d))"
)
_TAG_NAME = regex.compile(rf"</?({_NAME})")
_TAKEN_IN_ORDER = regex.compile(rf"%{_CONVERSION}|\{{(?:[:!].*)?\}}")


def codes_in(line: str) -> list[str]:
    return CODE.findall(line)


def is_tag(code: str) -> bool:
    return code.startswith("<")


def tag_pairs(codes: Sequence[str]) -> dict[int, int]:
    """The place of each tag that is closed in good order, and that of its closing tag."""
    pairs, opened = {}, list[tuple[str, int]]()
    for place, code in enumerate(codes):
        if not (tag := _TAG_NAME.match(code)) or code.endswith("/>"):
            continue
        if not code.startswith("</"):
            opened.append((tag[1], place))
        elif depths := [depth for depth, (name, _) in enumerate(opened) if name == tag[1]]:
            pairs[opened[depths[-1]][1]] = place
            del opened[depths[-1] :]
    return pairs


def gives_back(source: str, output: str) -> bool:
    """The same codes, each as often, well nested, and in order where a program fills them so."""
    wanted, found = codes_in(source), codes_in(output)
    return (
        Counter(wanted) == Counter(found)
        and _closed(wanted) <= _closed(found)
        and in_order(wanted) == in_order(found)
    )


def in_order(codes: Sequence[str]) -> list[str]:
    """Those without a name or a number, such as %s, whose order decides what they stand for."""
    return list(filter(_TAKEN_IN_ORDER.fullmatch, codes))


def _closed(codes: Sequence[str]) -> Counter[str]:
    return Counter(codes[place] for place in tag_pairs(codes))
