"""Sentence statistics, computed once and kept under a hash of all that they depend on."""

import contextlib
import zipfile
import zlib
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from damt_bench.base.files import digest_of, replacing
from damt_bench.base.keys.code_version import is_ours
from damt_bench.metrics.metric import EvaluationSet, Metric, Numbers, measure

FORMAT_VERSION = 2
SENTENCES_PER_JOB = 250
# Starting workers costs about as much as scoring this many lines.
LEAST_LINES_FOR_WORKERS = 8000

Statistics = dict[str, Numbers]
"""For each metric, an array of sentences by statistics."""


class StatisticsStore:
    def __init__(self, folder: Path, test: EvaluationSet) -> None:
        self._folder, self._test = folder, test
        self._identities: dict[Metric, list[str]] = {}

    def stored(self, metric: Metric, outputs: Sequence[str]) -> Numbers | None:
        try:
            with self._path(metric, outputs).open("rb") as file, np.load(file) as stored:
                return np.asarray(stored["statistics"])
        except (OSError, ValueError, KeyError, EOFError, zipfile.BadZipFile, zlib.error):
            return None

    def keep(self, metric: Metric, outputs: Sequence[str], statistics: Numbers) -> None:
        # A folder that cannot be written costs time on the next call, and nothing else.
        silence, path = contextlib.suppress(OSError), self._path(metric, outputs)
        with silence, replacing(path) as partial, partial.open("wb") as file:
            np.savez_compressed(file, statistics=statistics)

    def statistics(
        self, metrics: Sequence[Metric], systems: Sequence[Sequence[str]]
    ) -> list[Statistics]:
        """Return each system's statistics, and compute those that are not stored."""
        found: list[Statistics] = [{} for _ in systems]
        for metric in metrics:
            stored = [self.stored(metric, outputs) for outputs in systems]
            found_for = dict(zip(map(tuple, systems), stored, strict=True))
            missing = [outputs for outputs, statistics in found_for.items() if statistics is None]
            measured = dict(zip(missing, self._measure(metric, missing), strict=True))
            for lines, statistics in measured.items():
                self.keep(metric, lines, statistics)
            for each, outputs, got in zip(found, systems, stored, strict=True):
                each[metric.name] = measured[tuple(outputs)] if got is None else got
        return found

    def _path(self, metric: Metric, outputs: Sequence[str]) -> Path:
        if metric not in self._identities:
            self._identities[metric] = [metric.stored_as(self._test), metric.signature(self._test)]
        identity = [*self._identities[metric], self._test.digest]
        return self._folder / f"{digest_of([FORMAT_VERSION, identity, outputs])[:32]}.npz"

    def _measure(self, metric: Metric, systems: Sequence[Sequence[str]]) -> Numbers:
        count = len(self._test)
        if not systems:
            return np.empty(0)
        if not metric.light or count * len(systems) < LEAST_LINES_FOR_WORKERS:
            return measure(metric, systems, self._test)
        # Unlike multiprocessing, joblib needs no `__main__` guard in the caller's script.
        import joblib

        # Split by sentence, not by system, so that each reference is prepared once.
        spans = [slice(at, at + SENTENCES_PER_JOB) for at in range(0, count, SENTENCES_PER_JOB)]
        cores = joblib.cpu_count() if is_ours(type(metric).__module__) else 1
        parts = joblib.Parallel(n_jobs=min(len(spans), cores))(
            joblib.delayed(measure)(
                metric, [lines[span] for lines in systems], self._test.part(span)
            )
            for span in spans
        )
        return np.concatenate(parts, axis=1)
