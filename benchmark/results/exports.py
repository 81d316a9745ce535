"""A system in a folder of its own, which needs neither its run nor the cache."""

import os
import shutil
from collections.abc import Sequence
from importlib import metadata
from pathlib import Path
from typing import Any, Literal

from pydantic import BaseModel, ValidationError, model_validator

from damt_bench.base.errors import InputError
from damt_bench.base.files import replacing
from damt_bench.base.models.checkpoint import read_object
from damt_bench.base.plugins import load_plugins
from damt_bench.methods.engines.neural.backbone import Backbone
from damt_bench.methods.engines.neural.batches import Route
from damt_bench.methods.engines.neural.networks.causal.causal_backbone import (
    CausalBackbone,
    is_causal,
)
from damt_bench.methods.engines.neural.networks.hugging_face.converted_backbone import (
    ConvertedBackbone,
)
from damt_bench.methods.engines.neural.networks.hugging_face.hf_backbone import (
    CTRANSLATE2,
    HuggingFaceBackbone,
)
from damt_bench.methods.engines.neural.neural_settings import DecodingSettings
from damt_bench.methods.systems.neural_system import NeuralSystem
from damt_bench.methods.systems.system import EXPORTED, OWN_FORMAT, System
from damt_bench.results.result_rows import ResultRow
from damt_bench.results.run_folder import RunFolder
from damt_bench.results.stored_systems import (
    find_row,
    load_stored_system,
    protects_tags,
    refusing_damage,
    system_folder,
)

FORMAT_VERSION = 2
MANIFEST = "damt-bench.json"
_ELSEWHERE = ("out_domain", "in_domain", "key", "scores")


class Search(BaseModel):
    """What a model in another program's format needs besides, to be the system that was scored."""

    route: Route
    decoding: DecodingSettings
    seed: int


class Export(BaseModel):
    format_version: Literal[1, 2] = 2
    written_by: str
    label: str
    pair: str
    domains: str
    seed: int
    size: int | None
    results: dict[str, str | int | float | None]
    """For people: the rest of its row in the run's results."""
    training_text: list[str] | None = None
    """What it holds of the text that it was trained on. Version 1 does not say."""
    format: str = OWN_FORMAT
    search: Search | None = None
    protect_tags: bool = False
    """Whether it was scored with its tags and placeholders protected."""

    @model_validator(mode="before")
    @classmethod
    def _migrated(cls, read: dict[str, Any]) -> dict[str, Any]:
        search = read.get("hugging_face")
        return read | {"format": "transformers", "search": search} if search else read

    def check_choice(self, *asked: str | int | None) -> None:
        """The flags that choose among a run's systems may only name this one."""
        flags = ("method", "pair", "domains", "seed", "size")
        own = (self.label, self.pair, self.domains, self.seed, self.size)
        for flag, wanted, value in zip(flags, asked, own, strict=True):
            if wanted not in (None, value):
                raise InputError(f"This export's {flag} is {value}. Leave out --{flag} {wanted}.")


def is_export(folder: Path) -> bool:
    return (folder / MANIFEST).is_file()


def export(
    run: str | os.PathLike[str],
    method: str,
    to: str | os.PathLike[str],
    *,
    format: str | None = None,
    pair: str | None = None,
    domains: str | None = None,
    seed: int | None = None,
    size: int | None = None,
    plugins: str | Path | Sequence[str | Path] = (),
    allow_collapsed: bool = False,
    with_memory: bool = False,
) -> Export:
    """Do what `damt-bench export` does. Returns what the export says of itself."""
    load_plugins(plugins)
    folder = RunFolder.open(Path(run))
    row = find_row(folder, method, pair, domains, seed, size)
    if row.status == "collapsed" and not allow_collapsed:
        raise InputError(
            f"{method}, seed {row.seed}, collapsed: {row.problem}. Read "
            f"{folder.text_path(row.task, 'test', row.name)}, and train it again with other "
            "settings. If those translations are right, add --allow-collapsed."
        )
    stored, protected = system_folder(folder, row), protects_tags(folder, row)
    return write_export(
        stored, row, Path(to), format, protect_tags=protected, with_memory=with_memory
    )


def write_export(
    stored: Path,
    row: ResultRow,
    folder: Path,
    form: str | None = None,
    *,
    protect_tags: bool = False,
    with_memory: bool = False,
) -> Export:
    if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
        raise InputError(f"{folder} already holds something. Name a new or empty folder.")
    if folder.resolve().is_relative_to(stored.resolve()):
        raise InputError(f"{folder} is inside the system to export. Name a folder elsewhere.")
    system = load_stored_system(stored)
    if form not in (None, *system.formats()):
        formats = " or ".join(system.formats())
        raise InputError(f"{row.label} cannot be exported as {form}. Choose --format {formats}.")
    if system.holds_memory() and not with_memory:
        raise InputError(
            f"{row.label} holds your in-domain sentences word for word, and so would its export. "
            "Add --with-memory if whoever gets it may read them."
        )
    export = Export(
        protect_tags=protect_tags,
        format=form or system.formats()[0],
        training_text=system.training_text(),
        written_by=f"damt-bench {metadata.version('damt-bench')}",
        label=row.label,
        pair=row.pair,
        domains=f"{row.out_domain}:{row.in_domain}",
        seed=row.seed,
        size=row.size,
        results=row.model_dump(exclude={*Export.model_fields, *_ELSEWHERE}) | row.scores,
    )
    folder.mkdir(parents=True, exist_ok=True)
    try:
        if search := system.export(export.format, folder):
            export.search = Search(**search)
        # Changing a file that is linked to the run's would harm the run.
        for path in [it for it in folder.rglob("*") if it.is_file() and it.stat().st_nlink > 1]:
            with replacing(path) as partial:
                shutil.copyfile(path, partial)
        # Last, so that a folder whose export was killed is not taken for one.
        (folder / MANIFEST).write_text(export.model_dump_json(indent=2) + "\n", "utf-8")
    except BaseException:
        for written in folder.iterdir():
            shutil.rmtree(written) if written.is_dir() else written.unlink()
        raise
    return export


def read_export(folder: Path) -> Export:
    described = read_object(folder / MANIFEST)
    version = described.get("format_version")
    if isinstance(version, int) and version > FORMAT_VERSION:
        raise InputError(f"{folder} was written by a newer damt-bench. Upgrade to open it.")
    try:
        return Export.model_validate(described)
    except ValidationError as error:
        problem = error.errors()[0]
        place = ".".join(map(str, problem["loc"]))
        raise InputError(
            f"{folder / MANIFEST} is damaged ({place}: {problem['msg']}). Export the system again."
        ) from None


def load_exported_system(folder: Path, export: Export) -> System:
    if (search := export.search) is None:
        return load_stored_system(folder / EXPORTED)
    with refusing_damage(folder):
        kind: type[Backbone] = ConvertedBackbone
        if export.format != CTRANSLATE2:
            causal = is_causal(read_object(folder / "config.json"))
            kind = CausalBackbone if causal else HuggingFaceBackbone
        backbone = kind.load(folder)
    return NeuralSystem(backbone, search.route, search.decoding, search.seed)
