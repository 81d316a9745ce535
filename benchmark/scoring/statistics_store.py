"""Sentence statistics, computed once and kept under a hash of all that they depend on."""

import contextlib
import hashlib
import json
import zipfile
import zlib
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from damt_bench.datasets.files import replacing
from damt_bench.datasets.writing import Writing
from damt_bench.scoring.metrics import (
    METRICS,
    Numbers,
    References,
    measure,
    signature,
    writing_behind,
)

FORMAT_VERSION = 1
SENTENCES_PER_JOB = 250
# Starting workers costs about as much as scoring this many lines.
LEAST_LINES_FOR_WORKERS = 8000

Statistics = dict[str, Numbers]
"""For each metric, an array of sentences by statistics."""


def sentence_statistics(
    outputs: Sequence[Sequence[str]],
    references: References,
    folder: Path,
    metrics: Sequence[str] = METRICS,
    tokenize: str = "13a",
    writing: Writing | None = None,
) -> list[Statistics]:
    """The statistics of each output, from the folder where they are already there."""
    writing = writing or writing_behind(tokenize, references)
    signatures = {it: signature(it, len(references), tokenize, writing) for it in metrics}
    terms = _digest([FORMAT_VERSION, signatures, references])
    paths = [folder / f"{_digest([terms, lines])}.npz" for lines in outputs]
    found = {path: stored for path in paths if (stored := _load(path, metrics))}
    missing = {path: lines for path, lines in zip(paths, outputs, strict=True) if path not in found}
    if missing:
        measured = _measure_in_parts(list(missing.values()), references, metrics, tokenize, writing)
        for number, path in enumerate(missing):
            found[path] = {metric: measured[metric][number] for metric in metrics}
            _save(path, found[path])
    return [found[path] for path in paths]


def _digest(content: object) -> str:
    return hashlib.sha256(json.dumps(content).encode()).hexdigest()[:32]


def _load(path: Path, metrics: Sequence[str]) -> Statistics | None:
    try:
        with path.open("rb") as file, np.load(file) as stored:
            return {metric: stored[metric] for metric in metrics}
    except (OSError, ValueError, KeyError, EOFError, zipfile.BadZipFile, zlib.error):
        return None


def _save(path: Path, statistics: Statistics) -> None:
    # A folder that cannot be written costs time on the next call, and nothing else.
    with contextlib.suppress(OSError), replacing(path) as partial, partial.open("wb") as file:
        np.savez_compressed(file, **statistics)  # type: ignore[arg-type]


def _measure_in_parts(
    outputs: Sequence[Sequence[str]],
    references: References,
    metrics: Sequence[str],
    tokenize: str,
    writing: Writing,
) -> Statistics:
    """Split by sentence, not by system, so that each reference is prepared once."""
    count = len(references[0])
    spans = [slice(at, at + SENTENCES_PER_JOB) for at in range(0, count, SENTENCES_PER_JOB)]
    jobs = [
        ([lines[span] for lines in outputs], [lines[span] for lines in references])
        for span in spans
    ]
    if count * len(outputs) * len(metrics) < LEAST_LINES_FOR_WORKERS * len(METRICS):
        parts = [measure(*job, metrics, tokenize, writing) for job in jobs]
    else:
        # Unlike multiprocessing, joblib needs no `__main__` guard in the caller's script.
        import joblib

        workers = joblib.Parallel(n_jobs=min(len(jobs), joblib.cpu_count()))
        parts = workers(joblib.delayed(measure)(*job, metrics, tokenize, writing) for job in jobs)
    return {metric: np.concatenate([part[metric] for part in parts], axis=1) for metric in metrics}
