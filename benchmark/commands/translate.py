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
    from damt_bench.datasets.errors import InputError
    from damt_bench.datasets.languages import Pair
    from damt_bench.datasets.normalisation import normalise
    from damt_bench.datasets.readers.lines import decode_lines
    from damt_bench.methods.core.plugins import load_plugins
    from damt_bench.methods.core.system import checked_translation
    from damt_bench.methods.core.tag_protection import RESTORED, UNTRANSLATED, TagProtection
    from damt_bench.methods.engines.context import StepError, running, step_context
    from damt_bench.methods.engines.neural.decoding.generation import CUT_OUTPUTS
    from damt_bench.methods.engines.neural.decoding.line_pieces import is_blank
    from damt_bench.results.exports import is_export, load_exported_system, read_export
    from damt_bench.results.run_folder import RunFolder
    from damt_bench.results.stored_systems import (
        find_row,
        load_stored_system,
        protects_tags,
        system_folder,
    )

    load_plugins(plugin or [])
    if is_export(folder):
        export = read_export(folder)
        export.check_choice(label, pair, domains, seed, size)
        system, pair = load_exported_system(folder, export), export.pair
        version: int = export.format_version
        protected = export.protect_tags
    else:
        run = RunFolder.open(folder)
        if label is None:
            labels = ", ".join(dict.fromkeys(row.label for row in run.rows()))
            raise InputError(f"Choose a system of {folder} with --method: {labels}.")
        row = find_row(run, label, pair, domains, seed, size)
        system, pair = load_stored_system(system_folder(run, row)), row.pair
        version, protected = run.manifest.format_version, protects_tags(run, row)
    system = TagProtection(system) if protected else system
    language, pending, cut = Pair.parse(pair).source, list[str](), 0
    repaired = dict.fromkeys((RESTORED, UNTRANSLATED), 0)

    def answer() -> None:
        nonlocal cut
        if not pending:
            return
        with running(step_context()) as context:
            try:
                outputs = checked_translation(system, pending)
            except StepError as error:  # Such as an endpoint that is down.
                raise InputError(str(error)) from None
        for note in repaired:
            repaired[note] += context.notes.get(note, 0)
        if version > 1:  # As they were scored.
            outputs = [normalise(output, Pair.parse(pair).target) for output in outputs]
        cut += context.notes.get(CUT_OUTPUTS, 0)
        pending.clear()
        sys.stdout.buffer.write("".join(f"{output}\n" for output in outputs).encode())
        sys.stdout.buffer.flush()

    for line in decode_lines(watched(sys.stdin.buffer, answer), "standard input", encoding):
        pending.append("" if is_blank(line) else normalise(line, language))
        if len(pending) == _CHUNK_LINES:
            answer()
    answer()
    for note, count in repaired.items():
        if count:
            print(f"{note.capitalize()}: {count:,}.", file=sys.stderr)
    if cut:
        print(f"Lines whose translation was cut at the length limit: {cut:,}.", file=sys.stderr)
