"""`damt-bench translate`."""

import itertools
import sys
from pathlib import Path
from typing import Annotated

import typer

from damt_bench.commands.flags import OnePair, OneSeed, OneSize, OneTask, Plugins

_CHUNK_LINES = 10_000


def command(
    folder: Annotated[Path, typer.Argument(help="A run folder, or a folder that `export` wrote.")],
    label: Annotated[
        str | None, typer.Option("--method", help="In a run: the method, or a variant's label.")
    ] = None,
    pair: OnePair = None,
    domains: OneTask = None,
    seed: OneSeed = None,
    size: OneSize = None,
    encoding: Annotated[str, typer.Option(help="Of the input. The output is UTF-8.")] = "utf-8",
    plugin: Plugins = None,
) -> None:
    """Translate standard input to standard output, line for line."""
    from damt_bench.datasets.errors import InputError
    from damt_bench.datasets.languages import Pair
    from damt_bench.datasets.normalisation import normalise
    from damt_bench.datasets.readers.lines import decode_lines
    from damt_bench.exports import is_export, load_exported_system, read_export
    from damt_bench.methods.registry import load_plugins
    from damt_bench.methods.system import checked_translation
    from damt_bench.results.folder import RunFolder
    from damt_bench.stored_systems import find_row, load_stored_system, system_folder

    load_plugins(plugin or [])
    if is_export(folder):
        export = read_export(folder)
        export.check_choice(label, pair, domains, seed, size)
        system, pair = load_exported_system(folder, export), export.pair
    else:
        run = RunFolder.open(folder)
        if label is None:
            labels = ", ".join(dict.fromkeys(row.label for row in run.rows()))
            raise InputError(f"Choose a system of {folder} with --method: {labels}.")
        row = find_row(run, label, pair, domains, seed, size)
        system, pair = load_stored_system(system_folder(run, row)), row.pair
    language = Pair.parse(pair).source
    lines = decode_lines(sys.stdin.buffer, "standard input", encoding)
    at_once = 1 if sys.stdin.isatty() else _CHUNK_LINES
    while chunk := [normalise(line, language) for line in itertools.islice(lines, at_once)]:
        outputs = checked_translation(system, chunk)
        sys.stdout.buffer.write("".join(f"{output}\n" for output in outputs).encode())
        sys.stdout.buffer.flush()
