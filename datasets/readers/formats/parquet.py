"""Parquet, with flat columns or with Hugging Face's `translation` struct."""

import math
from collections.abc import Iterator
from pathlib import Path

from damt_bench.base.errors import InputError
from damt_bench.datasets.readers.formats.records import Record, read_records
from damt_bench.datasets.readers.limits import check_unpacked_size
from damt_bench.datasets.readers.lines import open_bytes
from damt_bench.datasets.readers.rows import Findings, ReadingOptions, Row

_BATCH_ROWS = 1024


def read_parquet(path: Path, options: ReadingOptions, findings: Findings) -> Iterator[Row]:
    return read_records(enumerate(_records(path), 1), path, options, findings, "row")


def _records(path: Path) -> Iterator[Record]:
    try:
        import pyarrow.parquet
    except ImportError:
        raise InputError(
            f'{path}: Parquet needs pyarrow: pip install ".[parquet]" in the clone.'
        ) from None
    with open_bytes(path) as stream:
        try:
            file = pyarrow.parquet.ParquetFile(stream)
            groups = map(file.metadata.row_group, range(file.num_row_groups))
            unpacked = sum(group.total_byte_size for group in groups)
            check_unpacked_size(str(path), path.stat().st_size, unpacked)
            for batch in file.iter_batches(_BATCH_ROWS, use_threads=False):
                for record in batch.to_pylist():
                    yield {key: _spelled(value) for key, value in record.items()}
        except (pyarrow.ArrowException, OSError, ValueError) as error:
            raise InputError(
                f"{path} cannot be read as Parquet ({error}). Use an intact copy; in a Git "
                "repository, run `git lfs pull` first."
            ) from None


def _spelled(value: object) -> object:
    if isinstance(value, dict):
        return {key: _spelled(inner) for key, inner in value.items()}
    if isinstance(value, float) and math.isnan(value):
        return None
    return value if value is None or isinstance(value, str | list | bytes) else str(value)
