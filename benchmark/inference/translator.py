"""A system of a run or an export, put to work."""

import os
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import overload

from damt_bench.base.context import StepError
from damt_bench.base.errors import InputError
from damt_bench.base.plugins import load_plugins
from damt_bench.base.segments import Segment, Translation
from damt_bench.datasets.text.languages import Pair
from damt_bench.datasets.text.normalisation import normalise
from damt_bench.datasets.text.sentence_splitting import is_blank
from damt_bench.methods.systems.system import System, checked_decode
from damt_bench.methods.systems.wrappers.span_protection import SpanProtection
from damt_bench.results.exports import is_export, load_exported_system, read_export
from damt_bench.results.run_folder import RunFolder
from damt_bench.results.stored_systems import (
    find_row,
    load_stored_system,
    protects_tags,
    system_folder,
)
from damt_bench.scoring.texts import lines_of


@dataclass(frozen=True)
class Translator:
    """A loaded system. It keeps nothing between calls, so threads may share it."""

    system: System
    pair: Pair
    normalises: bool
    """Whether outputs are put in normal form. Format 1 scored them as they came."""

    @overload
    def translate(self, text: str) -> str: ...  # type: ignore[overload-overlap]
    @overload
    def translate(self, text: Iterable[str]) -> list[str]: ...
    def translate(self, text: str | Iterable[str]) -> str | list[str]:
        """Translate one string line for line, or a list of strings."""
        if isinstance(text, str):
            return "\n".join(self.translate(text.split("\n")))
        return [translation.text for translation in self.decode(text)]

    def decode(self, texts: Iterable[str]) -> list[Translation]:
        """Return each string's translation, with its flags and its origin."""
        _, given = lines_of("the text", texts, "utf-8")
        lines = ["" if is_blank(line) else normalise(line, self.pair.source) for line in given]
        try:
            outputs = checked_decode(self.system, [Segment(line) for line in lines])
        except StepError as error:  # Such as an endpoint that is down.
            raise InputError(str(error)) from None
        if not self.normalises:
            return outputs
        return [
            replace(output, text=normalise(output.text, self.pair.target)) for output in outputs
        ]


def load_system(
    folder: str | os.PathLike[str],
    method: str | None = None,
    *,
    pair: str | None = None,
    domains: str | None = None,
    seed: int | None = None,
    size: int | None = None,
    plugins: str | Path | Sequence[str | Path] = (),
) -> Translator:
    """From an export, or from a run folder by its method or label."""
    load_plugins(plugins)
    if is_export(folder := Path(folder)):
        exported = read_export(folder)
        exported.check_choice(method, pair, domains, seed, size)
        system = load_exported_system(folder, exported)
        system = (
            SpanProtection(system, Pair.parse(exported.pair)) if exported.protect_tags else system
        )
        return Translator(system, Pair.parse(exported.pair), exported.format_version > 1)
    run = RunFolder.open(folder)
    if method is None:
        labels = ", ".join(dict.fromkeys(row.label for row in run.rows()))
        raise InputError(f"Choose a system of {folder} with --method: {labels}.")
    row = find_row(run, method, pair, domains, seed, size)
    system = load_stored_system(system_folder(run, row))
    system = SpanProtection(system, Pair.parse(row.pair)) if protects_tags(run, row) else system
    return Translator(system, Pair.parse(row.pair), run.manifest.format_version > 1)
