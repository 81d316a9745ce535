"""What an export says of itself."""

import json
from pathlib import Path
from typing import Any

from pydantic import BaseModel, ValidationError

from damt_bench.base.errors import InputError
from damt_bench.base.format_versions import readable_version
from damt_bench.methods.systems.system import OWN_FORMAT

FORMAT_VERSION = 3
MANIFEST = "damt-bench.json"


class Export(BaseModel):
    """The content of an export's `damt-bench.json`."""

    format_version: int = FORMAT_VERSION
    written_by: str
    label: str
    pair: str
    domains: str
    seed: int
    size: int | None
    results: dict[str, str | int | float | None]
    """The rest of its row in the run's results, for people to read."""
    training_text: list[str] | None = None
    """What it holds of the text that it was trained on. Format 1 does not say."""
    format: str = OWN_FORMAT
    search: dict[str, Any] | None = None
    """What a model in another program's format needs besides, to be the system that was scored."""
    protect_tags: bool = False
    """Whether it was scored with its tags and placeholders protected. Format 1 was not."""

    def check_choice(self, *asked: str | int | None) -> None:
        """Refuse the flags that choose among a run's systems, unless they name this one."""
        flags = ("method", "pair", "domains", "seed", "size")
        own = (self.label, self.pair, self.domains, self.seed, self.size)
        for flag, wanted, value in zip(flags, asked, own, strict=True):
            if wanted not in (None, value):
                raise InputError(f"This export's {flag} is {value}. Leave out --{flag} {wanted}.")


def is_export(folder: Path) -> bool:
    return (folder / MANIFEST).is_file()


def read_export(folder: Path) -> Export:
    path = folder / MANIFEST
    try:
        stored = dict(json.loads(path.read_bytes()))
        version = readable_version(path, stored.get("format_version", 1), FORMAT_VERSION)
        if version == 1 and (search := stored.get("hugging_face")):
            stored |= {"format": "transformers", "search": search}
        return Export.model_validate(stored)
    except ValidationError as error:
        first = error.errors()[0]
        problem = f"{'.'.join(map(str, first['loc']))}: {first['msg']}"
    except (ValueError, TypeError) as error:
        problem = str(error)
    raise InputError(f"{path} is damaged ({problem}). Export the system again.")
