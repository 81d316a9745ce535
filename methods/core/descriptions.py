"""What the methods say of themselves. Run as a program, this writes the catalogue's file."""

import inspect
from typing import Any

from damt_bench.base.files import write_file
from damt_bench.base.keys.code_version import is_ours
from damt_bench.methods.core.catalogue_file import (
    FILE,
    Description,
    content_for,
    stored_descriptions,
)
from damt_bench.methods.core.method import Method
from damt_bench.methods.core.registry import METHODS


def described_methods() -> dict[str, Description]:
    built_in = stored_descriptions()
    classes = METHODS.known_so_far() if built_in else METHODS.all()
    return built_in | {name: _describe(classes[name]) for name in classes if name not in built_in}


def tuned_for(described: Description, preset: str, backbone: str) -> dict[str, Any]:
    """Return the options that replace a method's defaults in a run on these terms."""
    family = (described["backbone"] or backbone).partition(":")[0]
    return dict(described["tuned"].get(f"{preset} {family}", {}))


def written_anew() -> str:
    """Return the content that the file should have."""
    ours = {name: method for name, method in METHODS.all().items() if is_ours(method.__module__)}
    return content_for({name: _describe(ours[name]) for name in sorted(ours)})


def _describe(method: type[Method]) -> Description:
    defaults, tuned = method.Options().model_dump(mode="json"), {}
    for terms in method.tuned:
        options = method.tuned_options(*terms)
        values = method.Options(**options).model_dump(mode="json", include=set(options))
        tuned[" ".join(terms)] = values
    return {
        "name": method.name,
        "summary": inspect.cleandoc(method.__doc__ or "").partition("\n")[0],
        "reads": sorted(method.reads),
        "optional": sorted(method.optional),
        "citation": method.citation,
        "departures": method.departures,
        "baseline": method.baseline,
        "options": {
            name: {"default": defaults[name], "description": field.description or ""}
            for name, field in method.Options.model_fields.items()
        },
        "module": method.__module__,
        "backbone": method.backbone,
        "tuned": tuned,
    }


if __name__ == "__main__":
    write_file(FILE, written_anew())
