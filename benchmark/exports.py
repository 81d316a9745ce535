"""A system in a folder of its own, which needs neither its run nor the cache."""

import shutil
from importlib import metadata
from pathlib import Path
from typing import Literal

from pydantic import BaseModel, ValidationError

from damt_bench.datasets.errors import InputError
from damt_bench.methods.engines.neural.batches import Route
from damt_bench.methods.engines.neural.settings import DecodingSettings
from damt_bench.methods.engines.pretrained.checkpoint import read_object
from damt_bench.methods.engines.pretrained.hf_backbone import HuggingFaceBackbone
from damt_bench.methods.lexicon_system import LexiconSystem
from damt_bench.methods.neural_system import NeuralSystem
from damt_bench.methods.system import System
from damt_bench.results.rows import Row
from damt_bench.stored_systems import load_stored_system, refusing_damage

FORMAT_VERSION = 1
MANIFEST = "damt-bench.json"
_SYSTEM = "system"


class Search(BaseModel):
    """What a model in Hugging Face's format needs besides, to be the system that was scored."""

    route: Route
    decoding: DecodingSettings
    seed: int


class Export(BaseModel):
    format_version: Literal[1] = 1
    written_by: str
    label: str
    pair: str
    domains: str
    seed: int
    size: int | None
    results: dict[str, str | int | float | None]
    """For people: the rest of its row in the run's results."""
    hugging_face: Search | None = None

    def check_choice(self, *asked: str | int | None) -> None:
        """The flags that choose among a run's systems may only name this one."""
        flags = ("method", "pair", "domains", "seed", "size")
        own = (self.label, self.pair, self.domains, self.seed, self.size)
        for flag, wanted, value in zip(flags, asked, own, strict=True):
            if wanted not in (None, value):
                raise InputError(f"This export's {flag} is {value}. Leave out --{flag} {wanted}.")


def is_export(folder: Path) -> bool:
    return (folder / MANIFEST).is_file()


def write_export(stored: Path, row: Row, folder: Path) -> Export:
    """Files are copied, not linked, so that changing them cannot harm the run."""
    if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
        raise InputError(f"{folder} already holds something. Name a new or empty folder.")
    if folder.resolve().is_relative_to(stored.resolve()):
        raise InputError(f"{folder} is inside the system to export. Name a folder elsewhere.")
    system = load_stored_system(stored)
    export = Export(
        written_by=f"damt-bench {metadata.version('damt-bench')}",
        label=row.label,
        pair=row.pair,
        domains=f"{row.out_domain}:{row.in_domain}",
        seed=row.seed,
        size=row.size,
        results=row.model_dump(exclude={*Export.model_fields, "out_domain", "in_domain", "key"}),
    )
    folder.mkdir(parents=True, exist_ok=True)
    try:
        export.hugging_face = _publish(system, folder)
        if export.hugging_face is None:
            shutil.copytree(stored, folder / _SYSTEM, copy_function=shutil.copyfile)
        if isinstance(system, LexiconSystem):
            system.lexicon.save(folder)
        # Last, so that a folder whose export was killed is not taken for one.
        (folder / MANIFEST).write_text(export.model_dump_json(indent=2) + "\n", "utf-8")
    except BaseException:
        for written in folder.iterdir():
            shutil.rmtree(written) if written.is_dir() else written.unlink()
        raise
    return export


def _publish(system: System, folder: Path) -> Search | None:
    """A mixture or a datastore over such a model has no form in Hugging Face's format."""
    if not isinstance(system, NeuralSystem) or type(system).translate is not NeuralSystem.translate:
        return None
    if not isinstance(system.backbone, HuggingFaceBackbone):
        return None
    system.backbone.publish(system.route, system.decoding, folder)
    return Search(route=system.route, decoding=system.decoding, seed=system.seed)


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
    if (search := export.hugging_face) is None:
        return load_stored_system(folder / _SYSTEM)
    with refusing_damage(folder):
        backbone = HuggingFaceBackbone.load(folder)
    return NeuralSystem(backbone, search.route, search.decoding, search.seed)
