"""`damt-bench translate`."""

import sys
from pathlib import Path
from typing import Annotated

import typer

from damt_bench.commands.flags import OnePair, OneSeed, OneSize, OneTask, Plugins
from damt_bench.commands.waiting_input import watched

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
    from damt_bench.datasets.readers.lines import decode_lines
    from damt_bench.inference.translator import load_system

    translator = load_system(
        folder, label, pair=pair, domains=domains, seed=seed, size=size, plugins=plugin or ()
    )
    pending: list[str] = []

    def answer() -> None:
        outputs = translator.translate(pending) if pending else []
        pending.clear()
        sys.stdout.buffer.write("".join(f"{output}\n" for output in outputs).encode())
        sys.stdout.buffer.flush()

    for line in decode_lines(watched(sys.stdin.buffer, answer), "standard input", encoding):
        pending.append(line)
        if len(pending) == _CHUNK_LINES:
            answer()
    answer()
    for note, count in (+translator.counts).items():
        print(f"{note.capitalize()}: {count:,}.", file=sys.stderr)
