"""`damt-bench methods`."""

import inspect
import json
import textwrap
from enum import StrEnum
from typing import TYPE_CHECKING, Annotated, Any

import typer

from damt_bench.commands.flags import Plugins
from damt_bench.reports.listing import print_listing

if TYPE_CHECKING:
    from damt_bench.methods.core.method import Method


class ListingFormat(StrEnum):
    TABLE = "table"
    JSON = "json"


def command(
    name: Annotated[str | None, typer.Argument(help="One method, to show in full.")] = None,
    form: Annotated[ListingFormat, typer.Option("--format")] = ListingFormat.TABLE,
    preset: Annotated[str, typer.Option(help="Show the defaults of this preset.")] = "quick",
    backbone: Annotated[
        str | None, typer.Option(help="Show the defaults on this backbone. Default: the preset's.")
    ] = None,
    plugin: Plugins = None,
) -> None:
    """List the methods and the data that each one reads."""
    from damt_bench.base.plugins import load_plugins
    from damt_bench.methods.core.registry import all_methods, method_named
    from damt_bench.planning.presets import default_backbone

    load_plugins(plugin or [])
    chosen = [method_named(name)] if name else all_methods().values()
    backbone = backbone or default_backbone(preset)
    described = [_describe(method, preset, backbone) for method in chosen]
    described.sort(key=lambda method: method["name"])
    if form == ListingFormat.JSON:
        print(json.dumps(described, indent=2))
    elif name:
        _print_in_full(described[0])
    else:
        rows = [
            (method["name"], ", ".join(method["reads"]) or "nothing", method["summary"])
            for method in described
        ]
        print_listing(["method", "reads", "what it does"], rows)


def _describe(method: "type[Method]", preset: str, backbone: str) -> dict[str, Any]:
    defaults = method.Options(**method.tuned_options(preset, backbone)).model_dump(mode="json")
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
    }


def _print_in_full(method: dict[str, Any]) -> None:
    print(f"{method['name']}: {method['summary']}\n")
    facts = {
        "Reads": ", ".join(method["reads"]) or "nothing",
        "Can do without": ", ".join(method["optional"]),
        "Citation": method["citation"],
        "Departures": method["departures"],
        "Tested against": method["baseline"],
    }
    for heading, fact in facts.items():
        if fact:
            print(textwrap.fill(f"{heading}: {fact}", 100, subsequent_indent="  "))
    if method["options"]:
        print()
        rows = [
            (
                f"{method['name']}.{name}",
                json.dumps(option["default"]),
                " ".join(option["description"].split()),
            )
            for name, option in method["options"].items()
        ]
        print_listing(["option", "default", "meaning"], rows)
