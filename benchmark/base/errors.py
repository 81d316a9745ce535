"""The error for input that the user can put right."""

import difflib
from collections.abc import Iterable


class InputError(Exception):
    """The error for bad input. Its message names the file, the place and the cure."""


def unknown_name(kind: str, name: str, valid: Iterable[str]) -> InputError:
    """Return the error for a mistyped name, with the nearest valid ones."""
    names = sorted(valid)
    nearest = difflib.get_close_matches(name, names, n=3, cutoff=0.6)
    hint = f"Did you mean {' or '.join(map(repr, nearest))}? " if nearest else ""
    return InputError(f"Unknown {kind} {name!r}. {hint}Valid: {', '.join(names) or 'none'}.")
