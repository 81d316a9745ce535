"""The files that `select` reads, and the folder that it writes whole or not at all."""

import errno
import json
import tempfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from damt_bench.base.corpus import Text
from damt_bench.base.errors import InputError
from damt_bench.base.files import is_full_disk
from damt_bench.base.locations import cache_path, scratch_folder
from damt_bench.datasets.readers.lines import read_lines
from damt_bench.methods.engines.ngram.words import Words

FORMAT = 1


@dataclass(frozen=True)
class CorpusFile:
    lines: Text
    words: Text


@dataclass(frozen=True)
class CorpusReader:
    """Reads each file once, into scratch files, so that it may be a pipe or exceed memory."""

    scratch: Path
    encoding: str
    tokenised: bool

    def read(self, path: Path) -> CorpusFile:
        lines = Text.write(read_lines(path, self.encoding), "", self.scratch)
        words = lines if self.tokenised else Text.write(Words(lines), "", self.scratch)
        if not any(map(str.split, words)):
            raise InputError(f"{path} has no words. Give a text with one sentence a line.")
        return CorpusFile(lines, words)

    def read_aligned(self, paths: list[Path]) -> list[CorpusFile]:
        """Read aligned files. Blank lines at the end of a file are ignored."""
        files = [self.read(path) for path in paths]
        counts = [len(file.lines) for file in files]
        shortest = min(counts)
        for path, file, count in zip(paths, files, counts, strict=True):
            if count > shortest and any(map(str.strip, islice(file.lines, shortest, None))):
                raise InputError(
                    f"{path} has {count:,} lines, and {paths[counts.index(shortest)]} has "
                    f"{shortest:,}. The corpus files must be aligned line by line."
                )
        return [
            CorpusFile(self._first(file.lines, shortest), self._first(file.words, shortest))
            for file in files
        ]

    def _first(self, text: Text, count: int) -> Text:
        return text if len(text) == count else Text.write(islice(text, count), "", self.scratch)


@contextmanager
def corpus_reader(encoding: str, tokenised: bool) -> Iterator[CorpusReader]:
    """Yield a reader whose files last until the context ends."""
    with (
        _naming_a_full_disk(cache_path(), "set DAMT_BENCH_CACHE to a folder"),
        scratch_folder() as scratch,
    ):
        yield CorpusReader(scratch, encoding, tokenised)


def write_selection(
    folder: Path,
    pool: Mapping[str, Text],
    scores: NDArray[np.float64],
    best: NDArray[np.intp],
    chosen: NDArray[np.intp],
    summary: Mapping[str, object],
) -> None:
    """Write the folder. `pool` has each side of the corpus under its output's file name."""
    nearest = next(path for path in (folder, *folder.absolute().parents) if path.exists())
    with (
        _naming_a_full_disk(folder, "give --to a folder"),
        tempfile.TemporaryDirectory(prefix=".select-", dir=nearest) as scratch,
    ):
        staged = Path(scratch)
        for name, lines in pool.items():
            _write_lines(staged / name, lines, chosen.tolist())
        _write_scores(staged / "scores.tsv", scores, best, chosen)
        text = json.dumps({"format": FORMAT, **summary}, indent=2)
        (staged / "selection.json").write_text(f"{text}\n", encoding="utf-8")
        folder.mkdir(parents=True, exist_ok=True)
        for path in sorted(staged.iterdir()):
            path.replace(folder / path.name)


@contextmanager
def _naming_a_full_disk(place: Path, cure: str) -> Iterator[None]:
    """Name the place when a disk is full, since the system's error has no file name."""
    try:
        yield
    except OSError as error:
        if not (is_full_disk(error) or error.errno == errno.EFBIG):
            raise
        raise InputError(
            f"{place}: {error.strerror}. Nothing was written. Free some space on that disk, or "
            f"{cure} on another."
        ) from None


def _write_lines(path: Path, lines: Text, chosen: list[int]) -> None:
    best_first = dict.fromkeys(chosen, "")
    best_first.update((number, line) for number, line in enumerate(lines) if number in best_first)
    with path.open("w", encoding="utf-8", newline="\n") as file:
        file.writelines(f"{line}\n" for line in best_first.values())


def _write_scores(
    path: Path, scores: NDArray[np.float64], best: NDArray[np.intp], chosen: NDArray[np.intp]
) -> None:
    wanted = set(chosen.tolist())
    with path.open("w", encoding="utf-8", newline="\n") as file:
        file.write("line\tscore\tchosen\n")
        file.writelines(f"{n + 1}\t{scores[n]:.6g}\t{int(n in wanted)}\n" for n in map(int, best))
