"""`results.csv`: one row for each system and seed."""

import contextlib
import csv
import io
import json
import math
from collections.abc import Callable, Iterable
from dataclasses import asdict
from pathlib import Path
from typing import Annotated, Any

import pandas as pd
from pydantic import (
    BaseModel,
    BeforeValidator,
    ConfigDict,
    ValidationError,
    field_validator,
)

from damt_bench.metrics.metric_registry import FIRST
from damt_bench.reports.spreadsheet import to_csv, unescape
from damt_bench.results.manifest import as_json
from damt_bench.results.record import Status, SystemRecord
from damt_bench.results.run_files import TaskName, damaged, read_text, system_name

LONGEST_PROBLEM = 2000
_ALWAYS = ("dev_bleu", "out_bleu")

Score = Annotated[float, BeforeValidator(lambda cell: math.nan if cell == "" else cell)]
Count = Annotated[int | None, BeforeValidator(lambda cell: None if cell == "" else cell)]


class ResultRow(BaseModel):
    model_config = ConfigDict(frozen=True)

    pair: str
    out_domain: str
    in_domain: str
    test_domain: str
    method: str
    label: str
    options: str
    """A JSON object."""
    backbone: str
    start: str
    size: Count
    varied: str = ""
    size_words: Score = math.nan
    seed: int
    reads: str
    """Resources, separated by spaces."""
    in_pairs_from: str = ""
    """Resources, separated by spaces."""
    in_pairs: Count = None
    status: Status
    scores: dict[str, float] = {}
    """The scores by column: a metric's name, with `dev_` or `out_` before it on those sets."""
    updates: int
    seconds: float
    cpu_seconds: Score = math.nan
    gpu_seconds: Score = math.nan
    device: str = ""
    tokens: Score = math.nan
    sentences_per_second: Score = math.nan
    translating_device: str = ""
    translating_tokens: Score = math.nan
    megabytes: Score = math.nan
    trained_parameters: Count = None
    trials: int
    chosen: str = "{}"
    """A JSON object."""
    baseline: str
    role: str = ""
    domain_label: str = ""
    engine_settings: str = ""
    """Groups of settings, separated by spaces."""
    external: bool
    problem: str
    key: str

    @classmethod
    def unscored(cls, record: SystemRecord) -> "ResultRow":
        written: dict[str, Any] = {
            "options": json.dumps(as_json(record.options)),
            "chosen": json.dumps(as_json(record.chosen)),
            "size_words": "" if record.size_words is None else record.size_words,
            "test_domain": record.test_domain or record.in_domain,
            "reads": " ".join(record.reads),
            "in_pairs_from": " ".join(record.in_pairs_from),
            "engine_settings": " ".join(record.engine_settings),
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
        return json.dumps(read, sort_keys=True, ensure_ascii=False)

    def __hash__(self) -> int:
        return hash((self.task, self.name, self.key))

    def number(self, column: str) -> float:
        """Return a score or a cost, or NaN if the row has none."""
        value = self.scores.get(column, vars(self).get(column))
        return math.nan if value is None else float(value)

    @property
    def task(self) -> TaskName:
        return TaskName(self.pair, self.out_domain, self.in_domain, self.test_domain)

    @property
    def name(self) -> str:
        """What its files are called, without their ending."""
        return system_name(self.label, self.seed, self.size)


def to_frame(rows: Iterable[ResultRow]) -> pd.DataFrame:
    """Return the rows as a table, with a column for each score that any of them has."""
    records = [{**vars(row), **row.scores} for row in rows]
    found = (name for record in records for name in record["scores"])
    scores = sorted(
        dict.fromkeys([*FIRST, *found, *_ALWAYS]),
        key=lambda name: (name.startswith("out_"), name.startswith("dev_")),
    )
    numeric: dict[Any, Any] = {int: int, float: float, bool: bool, int | None: "Int64"}
    types: dict[str, Any] = {}
    for name, field in ResultRow.model_fields.items():
        if name == "scores":
            types |= dict.fromkeys(scores, float)
        else:
            types[name] = numeric.get(field.annotation, str)
    return pd.DataFrame(records, columns=list(types)).astype(types)


def table_text(rows: Iterable[ResultRow]) -> str:
    return to_csv(to_frame(rows))


def _from_cells(cells: dict[str, str]) -> ResultRow:
    scores = {}
    for name, cell in cells.items():
        if name not in ResultRow.model_fields:
            with contextlib.suppress(ValueError):  # It is empty, or a remark of the user's.
                scores[name] = float(cell)
    return ResultRow.model_validate({"test_domain": cells["in_domain"], **cells, "scores": scores})


def read_rows(path: Path, migrate: Callable[[ResultRow], ResultRow]) -> list[ResultRow]:
    """Read a table. The rows of one from before format 3 go through `migrate`."""
    reader = csv.reader(io.StringIO(read_text(path), newline=""))
    try:
        header = next(reader, [])
        for name, field in ResultRow.model_fields.items():
            if field.is_required() and name not in (*header, "test_domain"):
                raise damaged(path, f"its first line lacks the column {name!r}")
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
    # The header tells, and not the manifest: `add` renews the table of an old folder.
    return [row if "in_pairs_from" in header else migrate(row) for row in rows.values()]
