"""The lines of a PDF's text layer, without page numbers and running heads."""

import json
import re
import subprocess
import sys
from collections import Counter
from pathlib import Path

from damt_bench.base.errors import InputError
from damt_bench.datasets.readers.limits import MAX_COMPRESSION_RATIO


def pdf_lines(path: Path, dropped: Counter[str]) -> list[str]:
    """Return the lines in the file's order, with an empty one where the font size changes."""
    size = path.stat().st_size
    memory, seconds = min((256 << 20) + MAX_COMPRESSION_RATIO * size, 4 << 30), 10 + size // 8_000
    program = [sys.executable, "-P", "-m", f"{__package__}.pdf_rows"]
    command = [*program, str(path), str(memory), str(seconds)]
    reading = subprocess.run(command, capture_output=True, text=True, errors="replace")
    if reading.returncode == 1:
        reason = reading.stderr.strip().rpartition("\n")[2].split(": ", 1)[-1].rstrip(".")
        raise InputError(
            f"{path} cannot be read as PDF ({reason}). Save it again, with no password."
        )
    if reading.returncode:
        raise InputError(
            f"{path} is damaged, or unpacks past the limits for its size, of {memory >> 20:,} MiB "
            f"and {seconds:,} seconds. Print it to a new PDF, or save its text."
        )
    pages = json.loads(reading.stdout)
    # A running head is a top or bottom row that a page nearby has too, but for its numbers.
    edges = [{_pattern(row) for row in (*sorted(page)[:1], *sorted(page)[-1:])} for page in pages]
    lines, last_size = [], 0.0
    for number, page in enumerate(pages):
        heads = set().union(*edges[max(0, number - 2) : number], *edges[number + 1 : number + 3])
        for row in page:
            pattern, (_, size, cells) = _pattern(row), row
            for cell in cells:
                if pattern in edges[number] and (pattern in heads or cell.strip("-– ").isdigit()):
                    dropped["page numbers and running heads"] += 1
                else:
                    lines += [cell] if abs(size - last_size) < 0.6 else ["", cell]
                    last_size = size
    return lines


def _pattern(row: tuple[float, float, list[str]]) -> tuple[int, str]:
    return round(row[0]), re.sub(r"\d+", "0", " ".join(row[2]))
