"""`damt-bench translate`."""

import functools
import itertools
import sys
from collections import Counter
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from damt_bench.base.errors import InputError
from damt_bench.base.segments import Translation
from damt_bench.commands.flags import OnePair, OneSeed, OneSize, OneTask, Plugins
from damt_bench.commands.waiting_input import watched
from damt_bench.reports.flag_wording import counted_origins, reasons

if TYPE_CHECKING:
    from damt_bench.datasets.text.languages import Pair

_CHUNK_LINES = 10_000
_Decode = Callable[[list[str]], list[Translation]]


def command(
    folder: Annotated[Path, typer.Argument(help="A run folder, or a folder that `export` wrote.")],
    file: Annotated[Path | None, typer.Argument(help="A gettext or XLIFF file to fill.")] = None,
    to: Annotated[
        Path | None, typer.Option(metavar="FILE", help="The filled copy, which must be new.")
    ] = None,
    memory: Annotated[
        list[Path] | None,
        typer.Option(metavar="FILE", help="A translation memory to answer from first. Repeatable."),
    ] = None,
    min_match: Annotated[
        int, typer.Option(metavar="PERCENT", help="The weakest match to take. 100 is exact.")
    ] = 85,
    keep: Annotated[
        list[str] | None,
        typer.Option(metavar="REGEX", help="Text to leave untranslated. Repeatable."),
    ] = None,
    domain: Annotated[
        str | None, typer.Option(metavar="NAME", help="For a system that knows several domains.")
    ] = None,
    label: Annotated[
        str | None, typer.Option("--method", help="In a run: the method, or a variant's label.")
    ] = None,
    pair: OnePair = None,
    domains: OneTask = None,
    seed: OneSeed = None,
    size: OneSize = None,
    encoding: Annotated[str, typer.Option(help="Of standard input. Output is UTF-8.")] = "utf-8",
    plugin: Plugins = None,
) -> None:
    """Translate standard input line for line, or fill a gettext or XLIFF file."""
    if (file is None) != (to is None):
        raise InputError(
            "Give a gettext or XLIFF file together with --to: damt-bench translate MODEL FILE --to "
            "NEW_FILE. Give plain text as standard input: damt-bench translate MODEL < FILE."
        )
    if file and to:
        from damt_bench.inference.filling.filled_copy import check_paths

        check_paths(file, to)
    from damt_bench.inference.translator import load_system

    translator = load_system(
        folder,
        label,
        pair=pair,
        domains=domains,
        seed=seed,
        size=size,
        plugins=plugin or (),
        memory=memory or (),
        min_match=min_match,
        keep=keep or (),
        protect=file is not None,
    )
    decode = functools.partial(translator.decode, domain=domain)
    if file and to:
        _fill_file(decode, file, to, translator.pair)
    else:
        _translate_lines(decode, encoding)


def _translate_lines(decode: _Decode, encoding: str) -> None:
    from damt_bench.datasets.readers.lines import decode_lines
    from damt_bench.inference.plain_input import check_is_plain

    pending: list[str] = []
    numbers, origins = itertools.count(1), Counter[str]()

    def answer() -> None:
        outputs = decode(pending)
        pending.clear()
        sys.stdout.buffer.write("".join(f"{output.text}\n" for output in outputs).encode())
        sys.stdout.buffer.flush()
        origins.update(output.origin for output in outputs if output.text.strip())
        for output, number in zip(outputs, numbers, strict=False):
            if output.flags:
                print(f"Line {number}: {reasons(output.flags)}.", file=sys.stderr)

    stream = watched(sys.stdin.buffer, answer)
    check_is_plain(stream.peek())
    for line in decode_lines(stream, "standard input", encoding):
        pending.append(line)
        if len(pending) == _CHUNK_LINES:
            answer()
    answer()
    if origins["memory"]:
        print(f"Lines: {counted_origins(origins)}.", file=sys.stderr)


def _fill_file(decode: _Decode, file: Path, to: Path, pair: "Pair") -> None:
    from damt_bench.inference.filling.filled_copy import fill, read_document

    document = read_document(file, pair)
    print(f"Translating {len(document.units):,} empty units of {file}.", file=sys.stderr)
    outcomes = fill(document, decode, to)
    origins, flagged = Counter[str](), 0
    for line, translations, refusal in outcomes:
        if refusal:
            print(f"{file}, line {line}: left empty, since {refusal}.", file=sys.stderr)
            continue
        is_approved = all(translation.origin == "memory" for translation in translations)
        origins["memory" if is_approved else "model"] += 1
        if flags := {flag for translation in translations for flag in translation.flags}:
            print(f"{file}, line {line}: {reasons(flags)}.", file=sys.stderr)
            flagged += 1
    print(f"Wrote {to}. Every filled unit is marked for review.")
    print(
        f"  filled: {origins.total():,} ({counted_origins(origins)}), of which flagged: {flagged:,}"
    )
    print(f"  left empty: {len(outcomes) - origins.total():,}")
    for reason, count in document.passed_over.items():
        print(f"  {reason}: {count:,}")
