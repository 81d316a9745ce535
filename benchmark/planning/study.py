"""A study: which systems to build on which tasks, from a file, flags or both."""

import tomllib
from collections.abc import Mapping, Sequence
from importlib import resources
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, Field, NonNegativeInt

from damt_bench.base.errors import InputError, unknown_name
from damt_bench.base.options import Options, checked
from damt_bench.datasets.readers.lines import read_lines
from damt_bench.datasets.task_data import InPairs
from damt_bench.planning.search_space import RandomSearch

Tree = dict[str, Any]
Grid = Annotated[
    dict[str, Annotated[list[Any], Field(min_length=1)]],
    # TOML reads the key adaptation.learning_rate as a table.
    BeforeValidator(lambda grid: flattened(grid) if isinstance(grid, Mapping) else grid),
]
Varied = Literal["out-parallel", "in-mono", "in-parallel"]
DATA_KEYS = ("extra_mono", "selection_pool", "in_pairs", "test_domains")
"""The keys of a study that shape its tasks, and that `--set` takes too."""


def _listed(names: Any) -> Any:
    return [name.strip() for name in names.split(",")] if isinstance(names, str) else names


def _joined(names: Any) -> Any:
    names = _listed(names)
    return "+".join(map(str, names)) or None if isinstance(names, list) else names


class Variant(Options):
    """A further row: a method with a label, and with options or settings of its own."""

    label: Annotated[str, Field(min_length=1, max_length=100)]
    method: str
    options: Tree = Field(default_factory=dict)
    grid: Grid = Field(default_factory=dict)
    settings: Tree = Field(default_factory=dict)
    extra_mono: str | None = None


class Study(Options):
    name: str = ""
    """A name with a version. It is in the signature of a run that leaves the study unchanged."""
    description: str = ""
    suite: str = "starter"
    pairs: list[str] = Field(default_factory=list)
    domains: list[str] = Field(default_factory=list)
    methods: list[str] = Field(default_factory=list)
    variants: list[Variant] = Field(default_factory=list)
    preset: str = "quick"
    metrics: list[str] = Field(default_factory=list)
    primary: str = "bleu"
    """The metric that gains, ranks, curves and the verdict go by."""
    seeds: Annotated[list[NonNegativeInt], Field(min_length=1)] = Field(default_factory=lambda: [1])
    settings: Tree = Field(default_factory=dict)
    options: dict[str, Tree] = Field(default_factory=dict)
    grid: dict[str, Grid] = Field(default_factory=dict)
    search: RandomSearch | None = None
    extra_mono: str | None = None
    selection_pool: str | None = None
    in_pairs: InPairs | None = None
    test_domains: Annotated[str | None, BeforeValidator(_joined)] = None
    """Further domains to score every system on, as in `a+b`."""
    vary: Annotated[list[Varied], BeforeValidator(_listed)] = Field(default_factory=list)
    sizes: list[str | int] = Field(default_factory=list)
    plugins: list[Path] = Field(default_factory=list)


def shipped_studies() -> dict[str, Path]:
    folder = Path(str(resources.files(__package__) / "studies"))
    return {path.stem: path for path in sorted(folder.glob("*.toml"))}


def read_study(name: str | Path) -> Study:
    """Read a file, or the shipped study of that name. Paths in a file are relative to it."""
    path = Path(name)
    if not path.is_file():
        if path.suffix:
            raise InputError(f"The study file {path} does not exist.")
        if str(name) not in (shipped := shipped_studies()):
            raise unknown_name("study", str(name), shipped)
        path = shipped[str(name)]
    text = "\n".join(read_lines(path))
    try:
        values = tomllib.loads(text)
        if isinstance(settings := values.get("settings"), dict):
            values |= {key: settings.pop(key) for key in DATA_KEYS if key in settings}
        if "backbone" in values:
            values["settings"] = {"backbone": values.pop("backbone"), **values.get("settings", {})}
        study = checked(Study, values)
    except (tomllib.TOMLDecodeError, InputError) as error:
        raise InputError(f"{path}: {error}") from None
    beside = path.parent / study.suite
    return study.model_copy(
        update={
            "plugins": [path.parent / plugin for plugin in study.plugins],
            "suite": str(beside) if beside.is_dir() else study.suite,
        }
    )


def merged(under: Mapping[str, Any], over: Mapping[str, Any]) -> Tree:
    result = dict(under)
    for key, value in over.items():
        both = isinstance(value, Mapping) and isinstance(result.get(key), Mapping)
        result[key] = merged(result[key], value) if both else value
    return result


def flattened(tree: Mapping[str, Any], prefix: str = "") -> Tree:
    flat: Tree = {}
    for key, value in tree.items():
        is_table = isinstance(value, Mapping)
        flat |= flattened(value, f"{prefix}{key}.") if is_table else {prefix + key: value}
    return flat


def nested(key: str, value: Any) -> Tree:
    first, _, rest = key.partition(".")
    return {first: nested(rest, value) if rest else value}


def parse_assignments(assignments: Sequence[str]) -> Tree:
    """Parse `KEY=VALUE` flags. A value is TOML, or else plain text."""
    parsed = {}
    for assignment in assignments:
        key, equals, text = map(str.strip, assignment.partition("="))
        if not (key and equals):
            raise InputError(
                f"--set {assignment!r} is not KEY=VALUE. For example: --set adaptation.updates=500"
            )
        try:
            parsed[key] = tomllib.loads(f"value = {text}")["value"]
        except tomllib.TOMLDecodeError:
            parsed[key] = text
    return parsed
