"""What every reader of pairs yields."""

from typing import NamedTuple


class Row(NamedTuple):
    """A sentence, its translation, and the document, site or category that they come from."""

    source: str
    target: str
    group: str = ""
