"""Parquet, with flat columns or with Hugging Face's `translation` as a struct or a map."""

import math
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from damt_bench.base.errors import InputError
from damt_bench.base.extras import require_extra
from damt_bench.datasets.readers.layout.records import Record, read_records
from damt_bench.datasets.readers.limits import check_unpacked_size, most_unpacked_bytes
from damt_bench.datasets.readers.lines import open_bytes
from damt_bench.datasets.readers.rows import Findings, ReadingOptions, Row

_MOST_BATCH_ROWS = 1024


def read_parquet(path: Path, options: ReadingOptions, findings: Findings) -> Iterator[Row]:
    require_extra("parquet", str(path), "pyarrow")
    return read_records(enumerate(_records(path), 1), path, options, findings, "row")


def _records(path: Path) -> Iterator[Record]:
    import pyarrow.parquet

    with open_bytes(path) as stream:
        try:
            file, packed, read = pyarrow.parquet.ParquetFile(stream), path.stat().st_size, 0
            groups = list(map(file.metadata.row_group, range(file.num_row_groups)))
            # pyarrow aborts the process if it is asked about a single column that is damaged.
            stated = sum(each.total_byte_size + each.num_rows * each.num_columns for each in groups)
            check_unpacked_size(str(path), packed, stated)
            # A value that is stored once may be as large as its group, and may fill every row.
            largest = max([1, *(group.total_byte_size for group in groups)])
            rows = max(1, min(_MOST_BATCH_ROWS, most_unpacked_bytes(packed) // largest))
            for batch in file.iter_batches(rows, use_threads=False):
                check_unpacked_size(str(path), packed, read := read + batch.nbytes)
                for values in zip(*map(_values, batch.columns), strict=True):
                    yield dict(zip(batch.schema.names, values, strict=True))
        except (pyarrow.ArrowException, OSError, ValueError) as error:
            raise InputError(
                f"{path} cannot be read as Parquet ({error}). Use an intact copy; in a Git "
                "repository, run `git lfs pull` first."
            ) from None


def _values(column: Any) -> list[object]:
    import pyarrow

    kind = column.type
    if pyarrow.types.is_struct(kind):
        rows = zip(*map(_values, column.flatten()), strict=True)
        return [dict(zip((field.name for field in kind), row, strict=True)) for row in rows]
    # Arrow can spell the dates that Python cannot hold.
    try:
        values = (column.cast("string") if pyarrow.types.is_temporal(kind) else column).to_pylist()
    except (OverflowError, pyarrow.ArrowException):
        return [kind] * len(column)
    if pyarrow.types.is_map(kind):
        return [{str(key): _spelled(text) for key, text in pairs or ()} for pairs in values]
    return list(map(_spelled, values))


def _spelled(value: object) -> object:
    if isinstance(value, float) and math.isnan(value):
        return None
    return value if value is None or isinstance(value, str | list | dict | bytes) else str(value)
