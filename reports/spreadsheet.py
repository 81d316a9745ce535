"""CSV in which a spreadsheet takes no text for a formula."""

import re

import pandas as pd

# Text that already starts with apostrophes gets one more, so that the escape can be undone.
_FORMULA = re.compile(r"'*\s*[=+\-@]|'*[\t\r]")


def to_csv(frame: pd.DataFrame) -> str:
    escaped = frame.copy()
    for name in frame.select_dtypes(exclude=["number", "bool"]):
        escaped[name] = frame[name].map(_escape)
    escaped = escaped.rename(columns=_escape)
    text = escaped.to_csv(index=False, lineterminator="\n")
    # Before Python 3.13, a carriage return in a cell is quoted only if lines end in one too.
    return escaped.to_csv(index=False, lineterminator="\r\n") if "\r" in text else text


def unescape(cell: str) -> str:
    return cell[1:] if cell.startswith("'") and _FORMULA.match(cell) else cell


def _escape(cell: object) -> object:
    return f"'{cell}" if isinstance(cell, str) and _FORMULA.match(cell) else cell
