"""Limits on input, each far above real use."""

from damt_bench.base.errors import InputError

MAX_LINE_CHARACTERS = 1_000_000
MAX_NESTING = 100
MAX_SYNONYMS = 100
MAX_HELD_MIB = 200
MAX_ZIP_MEMBERS = 100_000
MAX_UNPACKED_BYTES = 64 << 30
MAX_COMPRESSION_RATIO = 250


def most_unpacked_bytes(packed: int) -> int:
    return min(MAX_UNPACKED_BYTES, max(8 << 20, MAX_COMPRESSION_RATIO * packed))


def check_unpacked_size(name: str, packed: int, unpacked: int) -> None:
    if unpacked > MAX_UNPACKED_BYTES:
        raise InputError(f"{name} unpacks to over {MAX_UNPACKED_BYTES >> 30} GiB. Use a part.")
    if unpacked > most_unpacked_bytes(packed):
        raise InputError(
            f"{name} unpacks to more than {MAX_COMPRESSION_RATIO} times its size, which real text "
            "does not. If you trust it, unpack it yourself, or save it as plain text."
        )
