"""`manifest.json`, and the facts about a task that reports need once its data is gone."""

import dataclasses
import json
import math
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path
from typing import Any, TypeVar

from pydantic import BaseModel, ValidationError

from damt_bench.base.corpus import Parallel, Text
from damt_bench.base.format_versions import readable_version
from damt_bench.base.keys.code_version import is_ours
from damt_bench.datasets.task_data import HeldOut, TaskData
from damt_bench.datasets.text.writing import writing_of
from damt_bench.metrics.metric import Metric
from damt_bench.metrics.metric_registry import FIRST, described
from damt_bench.results.record import Split
from damt_bench.results.run_files import TaskName, damaged, read_json

FORMAT_VERSION = 3

Model = TypeVar("Model", bound=BaseModel)


class TextEntry(BaseModel):
    lines: int
    sha256: str


class MetricEntry(BaseModel):
    """What a report needs to show a metric's statistics without its plugin or its model."""

    name: str
    argument: str = ""
    title: str = ""
    higher_is_better: bool = True
    decimals: int = 2
    bounds: tuple[float | None, float | None] = (None, None)
    is_ratio: bool = False
    is_plugin: bool = False

    @classmethod
    def of(cls, metric: Metric) -> "MetricEntry":
        low, high = (bound if math.isfinite(bound) else None for bound in metric.bounds)
        is_ratio = type(metric).of_totals is Metric.of_totals
        return cls(
            **described(metric),
            argument=metric.argument,
            bounds=(low, high),
            is_ratio=is_ratio,
            is_plugin=not is_ours(type(metric).__module__),
        )


class TaskEntry(BaseModel):
    pair: str
    out_domain: str
    in_domain: str
    test_domain: str = ""
    """Formats 1 and 2 leave it out, as it was always `in_domain`."""
    is_other_domain: bool = False
    """Whether the test set is of a domain that the systems were not adapted to."""
    split: str
    tokenize: str
    signatures: dict[str, str]
    metrics: list[MetricEntry] = [MetricEntry(name=name) for name in FIRST]
    data: dict[str, TextEntry]
    audit: dict[str, Any]

    @property
    def name(self) -> TaskName:
        return TaskName(self.pair, self.out_domain, self.in_domain, self.test_domain)

    @classmethod
    def of(cls, task: TaskData) -> "TaskEntry":
        return cls(
            pair=str(task.pair),
            out_domain=task.out_domain,
            in_domain=task.in_domain,
            test_domain=task.test_domain,
            is_other_domain=task.is_other_domain,
            split=task.split,
            tokenize=writing_of(task.pair.target).tokenize,
            signatures={},
            metrics=[],
            data={
                name: TextEntry(lines=len(text), sha256=text.digest) for name, text in _texts(task)
            },
            audit=as_json(task.audit),
        )


class Manifest(BaseModel):
    format_version: int = FORMAT_VERSION
    terms: dict[str, Any]
    settings: dict[str, Any]
    environment: dict[str, Any] = {}
    """Where the system that was added last had been built."""
    earlier: list[dict[str, Any]] = []
    """The settings and environment of earlier commands that added to this folder."""
    tasks: list[TaskEntry] = []


class Origin(BaseModel):
    """The code and the machines that made one row."""

    format_version: int = FORMAT_VERSION
    code: dict[str, str]
    """The version of each piece of code, and of each library, that its steps used."""
    environments: list[dict[str, Any]]
    """The distinct versions and hardware with which its steps were built."""


class TaskDetails(BaseModel):
    groups: dict[Split, list[int] | None]
    in_domain_words: list[str]
    fuzzy_matches: list[int] | None
    """Each test line's best match among the in-domain pairs, or None if the task has none."""
    glossary: list[tuple[str, str]] = []

    @classmethod
    def of(cls, task: TaskData) -> "TaskDetails":
        from damt_bench.scoring.overlap import fuzzy_matches, in_domain_only_words

        test, memory = task.in_test.pairs, task.in_parallel_all
        words = in_domain_only_words(
            test.target,
            [task.in_mono_target, memory.target],
            [task.out_mono_target, task.out_parallel.target],
        )
        return cls(
            groups={
                split: None if part.groups is None else list(part.groups)
                for split, part in held_out(task).items()
            },
            in_domain_words=sorted(words),
            glossary=list(task.glossary),
            fuzzy_matches=fuzzy_matches(list(test.source), memory.source) if len(memory) else None,
        )


class LineFlags(BaseModel):
    """What happened to the lines of one row's test output."""

    format_version: int = FORMAT_VERSION
    test: dict[str, list[int]]
    """For each flag, the lines that have it, counted from 0."""


def held_out(task: TaskData) -> dict[Split, HeldOut]:
    return {"test": task.in_test, "dev": task.in_dev, "out-test": task.out_test}


def read_model(path: Path, model: type[Model]) -> Model:
    content = read_json(path)
    readable_version(path, content.get("format_version", 1), FORMAT_VERSION)
    try:
        return model.model_validate(content)
    except ValidationError as error:
        first = error.errors()[0]
        raise damaged(path, f"{'.'.join(map(str, first['loc']))}: {first['msg']}") from None


def as_json(content: Mapping[str, Any]) -> dict[str, Any]:
    """Return the content as it will be once it is written and read, for comparing the two."""
    return dict(json.loads(json.dumps(dict(content), default=_plain)))


def differences(old: Any, new: Any, ignored: Callable[[str], bool] | None = None) -> Iterator[str]:
    """Yield a phrase for each leaf that differs between two JSON values, by its dotted key."""
    for key, *values in _differing_leaves(old, new, ""):
        if not (ignored and ignored(key)):
            there, here = (json.dumps(value, ensure_ascii=False) for value in values)
            yield f"{key} is {there} there and {here} here"


def _differing_leaves(old: Any, new: Any, key: str) -> Iterator[tuple[str, Any, Any]]:
    if isinstance(old, dict) and isinstance(new, dict):
        for name in {**old, **new}:
            yield from _differing_leaves(old.get(name), new.get(name), f"{key}.{name}".lstrip("."))
    elif old != new:
        yield key, old, new


def _plain(value: Any) -> Any:
    if isinstance(value, Mapping):
        return dict(value)
    return value.tolist() if hasattr(value, "tolist") else str(value)


def _texts(task: TaskData) -> Iterator[tuple[str, Text]]:
    for field in dataclasses.fields(task):
        value, name = getattr(task, field.name), field.name.replace("_", "-")
        if isinstance(value, HeldOut):
            for number, text in enumerate(value.further_references, 2):
                yield f"{name}-reference-{number}", text
            value = value.pairs
        if field.name == "glossary" and not len(value):
            continue
        if isinstance(value, Parallel):
            yield f"{name}-source", value.source
            yield f"{name}-target", value.target
        elif isinstance(value, Text):
            yield name, value
