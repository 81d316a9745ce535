"""`damt-bench methods`."""

import json
import textwrap
from enum import StrEnum
from typing import Annotated, Any

import typer

from damt_bench.commands.flags import Plugins
from damt_bench.reports.listing import print_listing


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
    from damt_bench.base.errors import unknown_name
    from damt_bench.base.plugins import load_plugins
    from damt_bench.methods.core.descriptions import described_methods
    from damt_bench.planning.presets import default_backbone

    load_plugins(plugin or [])
    known, backbone = described_methods(), backbone or default_backbone(preset)
    if name and name not in known:
        raise unknown_name("method", name, known)
    names = [name] if name else sorted(known)
    described = [_in_a_run(known[each], preset, backbone) for each in names]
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


def _in_a_run(method: dict[str, Any], preset: str, backbone: str) -> dict[str, Any]:
    """Return the description with the defaults that a run on these terms would use."""
    from damt_bench.methods.core.descriptions import tuned_for

    tuned = tuned_for(method, preset, backbone)
    options = {
        name: option | {"default": tuned.get(name, option["default"])}
        for name, option in method["options"].items()
    }
    shown = {key: method[key] for key in method if key not in ("module", "backbone", "tuned")}
    return shown | {"options": options}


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
