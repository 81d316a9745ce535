"""`damt-bench translate`."""

import itertools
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
    from damt_bench.reports.flags import reasons

    translator = load_system(
        folder, label, pair=pair, domains=domains, seed=seed, size=size, plugins=plugin or ()
    )
    pending: list[str] = []
    numbers = itertools.count(1)

    def answer() -> None:
        outputs = translator.decode(pending) if pending else []
        pending.clear()
        sys.stdout.buffer.write("".join(f"{output.text}\n" for output in outputs).encode())
        sys.stdout.buffer.flush()
        for output, number in zip(outputs, numbers, strict=False):
            if output.flags:
                print(f"Line {number}: {reasons(output.flags)}.", file=sys.stderr)

    for line in decode_lines(watched(sys.stdin.buffer, answer), "standard input", encoding):
        pending.append(line)
        if len(pending) == _CHUNK_LINES:
            answer()
    answer()
