"""Keeping the paths of the user's machine out of reports and exports."""

import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

_FOLDERS = re.compile(r"(?<![\w/~.<])(?<!:(?=//))(?:~|\.\.?)?/(?:[^\s/'\",]+/)+(?=[^\s/])")
_BACKBONE_FOLDER = re.compile(r"(?<=[:,])\s*([^,]+)")


def file_name(path: str) -> str:
    return Path(path).expanduser().resolve().name


def model_name(model: str) -> str:
    """Return `mine` for `/models/mine`. A model of the Hub keeps its owner."""
    is_local = model.startswith(("/", "~", ".")) or Path(model).exists()
    return file_name(model) if is_local else model


def backbone_name(backbone: str) -> str:
    return _BACKBONE_FOLDER.sub(lambda found: model_name(found[1].strip()), backbone)


def in_message(message: str) -> str:
    """Return a sentence with each path in it cut to its last part."""
    # These two come first, as they may hold spaces.
    for folder in sorted({Path.cwd(), Path.home()} - {Path("/")}, reverse=True):
        message = message.replace(f"{folder}/", "/folder/")
    return _FOLDERS.sub("", message)


def in_settings(value: Any, key: str = "") -> Any:
    """Return JSON with each path in it cut to its last part."""
    if isinstance(value, Mapping):
        return {name: in_settings(part, name) for name, part in value.items()}
    if isinstance(value, list):
        return [in_settings(item, key) for item in value]
    if not isinstance(value, str):
        return value
    if key in ("backbone", "metrics"):
        return backbone_name(value)
    is_path = key in ("suite", "plugins") or re.match(r"(~|\.\.)/|/[^/\n]+/[^/\n]", value)
    return file_name(value) if is_path else value
