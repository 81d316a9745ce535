"""`damt-bench translate`."""

import itertools
import sys
from typing import Annotated

import typer

from damt_bench.commands.flags import Label, OnePair, OneSeed, OneSize, OneTask, Plugins, Run

_CHUNK_LINES = 10_000


def command(
    run: Run,
    label: Label,
    pair: OnePair = None,
    domains: OneTask = None,
    seed: OneSeed = None,
    size: OneSize = None,
    encoding: Annotated[str, typer.Option(help="Of the input. The output is UTF-8.")] = "utf-8",
    plugin: Plugins = None,
) -> None:
    """Translate standard input to standard output, line for line."""
    from damt_bench.datasets.languages import Pair
    from damt_bench.datasets.normalisation import normalise
    from damt_bench.datasets.readers.lines import decode_lines
    from damt_bench.methods.registry import load_plugins
    from damt_bench.methods.system import checked_translation
    from damt_bench.results.folder import RunFolder
    from damt_bench.stored_systems import find_row, load_stored_system, system_folder

    load_plugins(plugin or [])
    folder = RunFolder.open(run)
    row = find_row(folder, label, pair, domains, seed, size)
    system, language = load_stored_system(system_folder(folder, row)), Pair.parse(row.pair).source
    lines = decode_lines(sys.stdin.buffer, "standard input", encoding)
    at_once = 1 if sys.stdin.isatty() else _CHUNK_LINES
    while chunk := [normalise(line, language) for line in itertools.islice(lines, at_once)]:
        outputs = checked_translation(system, chunk)
        sys.stdout.buffer.write("".join(f"{output}\n" for output in outputs).encode())
        sys.stdout.buffer.flush()
