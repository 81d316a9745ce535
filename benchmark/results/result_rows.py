"""`results.csv`: one row for each system and seed."""

import contextlib
import csv
import io
import json
import math
from collections.abc import Iterable
from dataclasses import asdict
from pathlib import Path
from typing import Annotated, Any

import pandas as pd
from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    ValidationError,
    field_validator,
)

from damt_bench.base.files import write_file
from damt_bench.metrics.metric_registry import FIRST
from damt_bench.reports.spreadsheet import to_csv, unescape
from damt_bench.results.local_paths import backbone_name, in_message, in_settings
from damt_bench.results.manifest import as_json
from damt_bench.results.record import Status, SystemRecord
from damt_bench.results.run_files import TaskName, damaged, read_text, system_name

LONGEST_PROBLEM = 2000
_ALWAYS = ("dev_bleu", "out_bleu")

Score = Annotated[float, BeforeValidator(lambda cell: math.nan if cell == "" else cell)]


class ResultRow(BaseModel):
    model_config = ConfigDict(frozen=True)

    pair: str
    out_domain: str
    in_domain: str
    method: str
    label: str
    options: str
    """JSON."""
    backbone: Annotated[str, AfterValidator(backbone_name)]
    start: str
    size: Annotated[int | None, BeforeValidator(lambda cell: None if cell == "" else cell)]
    varied: str = ""
    size_words: Score = math.nan
    seed: int
    reads: str
    """Resources, separated by spaces."""
    status: Status
    scores: dict[str, float] = {}
    """By column: a metric's name, with `dev_` or `out_` before it on those sets."""
    updates: int
    seconds: float
    cpu_seconds: Score = math.nan
    device: str = ""
    tokens: Score = math.nan
    sentences_per_second: Score = math.nan
    translating_device: str = ""
    translating_tokens: Score = math.nan
    megabytes: Score = math.nan
    trials: int
    chosen: str = "{}"
    """JSON."""
    baseline: str
    external: bool
    problem: Annotated[str, AfterValidator(in_message)]
    key: str

    @classmethod
    def unscored(cls, record: SystemRecord) -> "ResultRow":
        written: dict[str, Any] = {
            "options": json.dumps(as_json(record.options)),
            "chosen": json.dumps(as_json(record.chosen)),
            "size_words": "" if record.size_words is None else record.size_words,
            "reads": " ".join(record.reads),
            "problem": " ".join(record.problem.split())[:LONGEST_PROBLEM],
            **asdict(record.training),
        }
        if (translating := record.translating).seconds:
            written |= {
                "sentences_per_second": len(record.outputs.get("test", ())) / translating.seconds,
                "translating_device": translating.device,
                "translating_tokens": translating.tokens,
                "megabytes": record.stored_bytes / 1e6,
            }
        return cls.model_validate({**vars(record), **written})

    @field_validator("options", "chosen")
    @classmethod
    def _is_json_object(cls, options: str) -> str:
        if not isinstance(read := json.loads(options), dict):
            raise ValueError("not a JSON object")
        return json.dumps(in_settings(read), sort_keys=True, ensure_ascii=False)

    def __hash__(self) -> int:
        return hash((self.task, self.name, self.key))

    def number(self, column: str) -> float:
        """A score or a cost. NaN if it has none."""
        return float(self.scores.get(column, vars(self).get(column, math.nan)))

    @property
    def task(self) -> TaskName:
        return TaskName(self.pair, self.out_domain, self.in_domain)

    @property
    def name(self) -> str:
        """What its files are called, without their ending."""
        return system_name(self.label, self.seed, self.size)


def to_frame(rows: Iterable[ResultRow]) -> pd.DataFrame:
    """With a column for each score that any row has."""
    records = [{**vars(row), **row.scores} for row in rows]
    scores = dict.fromkeys([*FIRST, *(name for it in records for name in it["scores"]), *_ALWAYS])
    types: dict[str, Any] = {}
    for name, field in ResultRow.model_fields.items():
        if name == "scores":
            in_order = sorted(scores, key=lambda it: (it.startswith("out_"), it.startswith("dev_")))
            types |= dict.fromkeys(in_order, float)
        else:
            types[name] = field.annotation if field.annotation in (int, float, bool) else str
    return pd.DataFrame(records, columns=list(types)).astype({**types, "size": "Int64"})


def _from_cells(cells: dict[str, str]) -> ResultRow:
    scores = {}
    for name in cells.keys() - ResultRow.model_fields.keys():
        with contextlib.suppress(ValueError):  # It is empty, or a remark of the user's.
            scores[name] = float(cells[name])
    return ResultRow.model_validate(
        {**cells, "scores": {n: scores[n] for n in cells if n in scores}}
    )


def write_rows(path: Path, rows: Iterable[ResultRow]) -> None:
    write_file(path, to_csv(to_frame(rows)))


def read_rows(path: Path) -> list[ResultRow]:
    reader = csv.reader(io.StringIO(read_text(path), newline=""))
    try:
        header = next(reader, [])
        if missing := [
            n for n, it in ResultRow.model_fields.items() if it.is_required() and n not in header
        ]:
            raise damaged(path, f"its first line lacks the column {missing[0]!r}")
        rows: dict[tuple[TaskName, str], ResultRow] = {}
        for cells in filter(any, reader):
            if len(cells) != len(header):
                raise damaged(
                    path, f"line {reader.line_num} has {len(cells)} cells of {len(header)}"
                )
            row = _from_cells(dict(zip(header, map(unescape, cells), strict=True)))
            if rows.setdefault((row.task, row.name), row) is not row:
                raise damaged(path, f"line {reader.line_num} repeats {row.label}, seed {row.seed}")
            if row.status != "failed" and not math.isfinite(row.number("bleu")):
                raise damaged(path, f"line {reader.line_num} has no BLEU")
    except ValidationError as error:
        first = error.errors()[0]
        raise damaged(path, f"line {reader.line_num}, {first['loc'][0]}: {first['msg']}") from None
    except csv.Error as error:
        raise damaged(path, f"line {reader.line_num}: {error}") from None
    return list(rows.values())
