"""Raised and lowered text as plain Unicode, so that 10⁶ never becomes 106."""

_RAISED = dict(
    zip(
        "0123456789+-\u2212\u2013=()abcdefghijklmnoprstuvwxyz",
        "⁰¹²³⁴⁵⁶⁷⁸⁹⁺⁻⁻⁻⁼⁽⁾ᵃᵇᶜᵈᵉᶠᵍʰⁱʲᵏˡᵐⁿᵒᵖʳˢᵗᵘᵛʷˣʸᶻ",
        strict=True,
    )
)
_LOWERED = dict(
    zip("0123456789+-\u2212\u2013=()aehklmnopstx", "₀₁₂₃₄₅₆₇₈₉₊₋₋₋₌₍₎ₐₑₕₖₗₘₙₒₚₛₜₓ", strict=True)
)


def raised(text: str) -> str | None:
    """Return text in superscript characters, or None if Unicode lacks one that matters.

    The endings of ordinals and abbreviations, as in 1st and Mme, stay ordinary letters.
    """
    is_ending = len(text.strip()) > 1 and text.strip().isalpha()
    return text if is_ending else _in_characters(text, _RAISED)


def lowered(text: str) -> str | None:
    """Return text in subscript characters, or None if Unicode lacks one that matters.

    Text without digits, as in Cmax, stays as it is.
    """
    return _in_characters(text, _LOWERED) if any(map(str.isdecimal, text)) else text


def _in_characters(text: str, forms: dict[str, str]) -> str | None:
    # Signs such as ® and †, and the commas between footnote marks, mean the same on the line.
    for character in text.rstrip("."):
        has_meaning = character.isdecimal() or character in "./" or character.isalpha()
        if has_meaning and character not in forms and character not in "ªº":
            return None
    return "".join(forms.get(character, character) for character in text)
