"""The file that describes the built-in methods, so that they need not be imported.

`python -m damt_bench.methods.core.descriptions` writes it. After an edit of any method, it is
ignored until it is written again.
"""

import functools
import hashlib
import json
from pathlib import Path
from typing import Any

Description = dict[str, Any]
FILE = Path(__file__).with_name("catalogue.json")
FOLDERS = ("baselines", "monolingual", "selection", "interpolation", "phrase_based", "prompting")


@functools.cache
def stored_descriptions() -> dict[str, Description]:
    """Return nothing if the file is out of date."""
    stored = json.loads(FILE.read_bytes())
    return stored["methods"] if stored["sources"] == _sources() else {}


def content_for(methods: dict[str, Description]) -> str:
    return json.dumps({"sources": _sources(), "methods": methods}, indent=1) + "\n"


def _sources() -> str:
    files = sorted(path for name in FOLDERS for path in (FILE.parents[1] / name).glob("*.py"))
    return hashlib.sha256(b"\0".join(path.read_bytes() for path in files)).hexdigest()
