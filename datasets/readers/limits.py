"""Limits on input, each far above real use."""

from damt_bench.base.errors import InputError

MAX_LINE_CHARACTERS = 1_000_000
MAX_NESTING = 100
MAX_CATALOGUE_BYTES = 200 << 20
MAX_WORKBOOK_BYTES = 1 << 30
MAX_SHEET_CELLS = 50_000_000
MAX_ZIP_MEMBERS = 100_000
MAX_UNPACKED_BYTES = 64 << 30
MAX_COMPRESSION_RATIO = 250
_ANY_RATIO_BELOW_BYTES = 8 << 20


def check_unpacked_size(name: str, packed: int, unpacked: int) -> None:
    if unpacked > MAX_UNPACKED_BYTES:
        raise InputError(
            f"{name} unpacks to more than {MAX_UNPACKED_BYTES >> 30} GiB. Use a part of it."
        )
    if unpacked > max(_ANY_RATIO_BELOW_BYTES, MAX_COMPRESSION_RATIO * packed):
        raise InputError(
            f"{name} unpacks to more than {MAX_COMPRESSION_RATIO} times its size, which real text "
            "does not. If you trust it, unpack it yourself."
        )
