"""A system of a run or an export, put to work."""

import os
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import overload

from damt_bench.base.context import StepError, running, step_context
from damt_bench.base.errors import InputError
from damt_bench.base.plugins import load_plugins
from damt_bench.datasets.text.languages import Pair
from damt_bench.datasets.text.normalisation import normalise
from damt_bench.datasets.text.sentence_splitting import is_blank
from damt_bench.methods.engines.neural.decoding.generation import CUT_OUTPUTS
from damt_bench.methods.systems.system import System, checked_translation
from damt_bench.methods.systems.wrappers.tag_protection import RESTORED, UNTRANSLATED, TagProtection
from damt_bench.results.exports import is_export, load_exported_system, read_export
from damt_bench.results.run_folder import RunFolder
from damt_bench.results.stored_systems import (
    find_row,
    load_stored_system,
    protects_tags,
    system_folder,
)
from damt_bench.scoring.texts import lines_of


@dataclass
class Translator:
    system: System
    pair: Pair
    normalises: bool
    """Format 1 scored outputs as they came."""
    counts: Counter[str] = field(default_factory=Counter)
    """Of the lines that were cut, or whose tags had to be repaired."""

    @overload
    def translate(self, text: str) -> str: ...  # type: ignore[overload-overlap]
    @overload
    def translate(self, text: Iterable[str]) -> list[str]: ...
    def translate(self, text: str | Iterable[str]) -> str | list[str]:
        """One string line for line, or a list of sentences, as they would be scored."""
        if isinstance(text, str):
            return "\n".join(self.translate(text.split("\n")))
        _, given = lines_of("the text", text, "utf-8")
        lines = ["" if is_blank(line) else normalise(line, self.pair.source) for line in given]
        with running(step_context()) as context:
            try:
                outputs = checked_translation(self.system, lines)
            except StepError as error:  # Such as an endpoint that is down.
                raise InputError(str(error)) from None
        for note in (RESTORED, UNTRANSLATED, CUT_OUTPUTS):
            self.counts[note] += context.notes.pop(note, 0)
        return [normalise(it, self.pair.target) if self.normalises else it for it in outputs]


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
        system = TagProtection(system) if exported.protect_tags else system
        return Translator(system, Pair.parse(exported.pair), exported.format_version > 1)
    run = RunFolder.open(folder)
    if method is None:
        labels = ", ".join(dict.fromkeys(row.label for row in run.rows()))
        raise InputError(f"Choose a system of {folder} with --method: {labels}.")
    row = find_row(run, method, pair, domains, seed, size)
    system = load_stored_system(system_folder(run, row))
    system = TagProtection(system) if protects_tags(run, row) else system
    return Translator(system, Pair.parse(row.pair), run.manifest.format_version > 1)
