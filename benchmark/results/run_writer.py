"""Writing to a run folder, so that nothing in it is lost."""

import itertools
import json
import re
import shutil
import sys
from collections.abc import Collection, Mapping, Sequence
from pathlib import Path
from typing import Any, Self

from filelock import FileLock

from damt_bench.base.errors import InputError
from damt_bench.base.files import write_file
from damt_bench.datasets.task_data import TaskData
from damt_bench.metrics.metric import Metric
from damt_bench.metrics.metric_registry import metrics_for
from damt_bench.results.ledger import SET_ASIDE
from damt_bench.results.manifest import (
    Manifest,
    MetricEntry,
    Origin,
    TaskDetails,
    TaskEntry,
    as_json,
    differences,
    held_out,
)
from damt_bench.results.record import SPLITS, Split, SystemRecord
from damt_bench.results.result_rows import ResultRow, write_rows
from damt_bench.results.run_files import (
    CURVE_FILES,
    FRAGMENTS,
    OVERVIEW_FILE,
    REPORT_FILES,
    TaskName,
    joined,
    json_text,
    read_text,
)
from damt_bench.results.run_folder import RunFolder
from damt_bench.results.task_scoring import reference_names

# They suit a step to a machine's memory, and change no result but by rounding and random draws.
_FOR_MEMORY = re.compile(r"settings\.(\w+\.micro_batch_tokens|decoding\.batch_tokens) ")
_CURE = "Choose another folder with --out, or replace it with --overwrite."


class RunWriter(RunFolder):
    @classmethod
    def start(
        cls,
        path: Path,
        settings: Mapping[str, Any],
        terms: Mapping[str, Any],
        overwrite: bool = False,
    ) -> Self:
        """Begin a run, or join the one in the folder if its systems had the same `terms`."""
        if path.exists() and not path.is_dir():
            raise InputError(f"{path} is a file. Choose a folder with --out.")
        if not overwrite and any(path.glob("[!.]*")) and not (path / "manifest.json").exists():
            raise InputError(
                f"{path} is not empty, and is not a run folder. Choose another folder with "
                "--out, or pass --overwrite to write among its files."
            )
        new = Manifest(terms=as_json(terms), settings=as_json(settings))
        folder = cls(path, new)
        path.mkdir(parents=True, exist_ok=True)
        with folder._lock():
            if (path / "manifest.json").exists():
                if overwrite:
                    folder._clear()
                else:
                    folder._join(cls.open(path).manifest)
            elif (path / "results.csv").exists():
                moved = folder.ledger.set_aside(path / "results.csv")
                print(f"Moved {path / 'results.csv'} to {moved}.", file=sys.stderr)
            folder._write_manifest()
            if not (path / "results.csv").exists():
                write_rows(path / "results.csv", [])
        return folder

    def add_task(self, task: TaskData, metrics: Sequence[Metric] = ()) -> None:
        entry = TaskEntry.of(task)
        with self._lock():
            self._refresh()
            old = next((known for known in self.manifest.tasks if known.name == entry.name), None)
            before = old.data if old else entry.data
            # No row can have read a glossary that is only now added.
            changed = [
                name
                for name in before | entry.data
                if before.get(name) != entry.data.get(name)
                and (name in before or not name.startswith("glossary"))
            ]
            rows = [row for row in self.rows() if row.task == entry.name]
            if changed and not all(row.external for row in rows):
                raise InputError(
                    f"{self.path} holds results for {entry.name} from other data "
                    f"({', '.join(changed)}). {_CURE}"
                )
            if any(name.startswith(SPLITS["test"]) for name in changed):
                self._set_aside(rows, "the test set has changed")
            for split, part in held_out(task).items():
                sides = zip(reference_names(entry, split), part.references, strict=True)
                for side, text in [("source", part.pairs.source), *sides]:
                    self.ledger.write(self.text_path(entry.name, split, side), joined(text))
            details = self._details(entry.name) / "task.json"
            if old and not changed:
                entry.metrics, entry.signatures = old.metrics, old.signatures
            if old != entry or not details.exists():
                self.ledger.write(details, json_text(TaskDetails.of(task).model_dump()))
                others = [known for known in self.manifest.tasks if known is not old]
                self.manifest.tasks = [*others, entry]
                self._write_manifest()
        self.add_metrics(entry.name, metrics)

    def add_metrics(self, task: TaskName, asked: Sequence[Metric]) -> None:
        """Scores under another signature are dropped, for `complete_scores` to compute again."""
        test = self.scoring(task).test()
        metrics = metrics_for(test, asked, str(task))
        signatures = {metric.name: metric.signature(test) for metric in metrics}
        with self._lock():
            self._refresh()
            entry, rows = self.task(task), self.rows()
            if signatures.items() <= entry.signatures.items():
                return
            stale = {n for n, it in signatures.items() if entry.signatures.get(n, it) != it} - {
                "bleu"
            }
            for row in (row for row in rows if row.task == task):
                for name in stale:
                    row.scores.pop(name, None)
            write_rows(self.path / "results.csv", rows)
            known = {it.name: it for it in (*entry.metrics, *map(MetricEntry.of, metrics))}
            entry.metrics, entry.signatures = list(known.values()), entry.signatures | signatures
            self._write_manifest()

    def complete_scores(self, asked: Sequence[Metric] = ()) -> None:
        """Give each row the metrics of its task that it lacks, as far as they can run here."""
        added: dict[tuple[TaskName, str, str], dict[str, float]] = {}
        for task in dict.fromkeys(row.task for row in self.rows()):
            scoring, names = self.scoring(task), {it.name for it in self.task(task).metrics}
            rows = [row for row in self.rows() if row.task == task and row.status != "failed"]
            if rows := [row for row in rows if names - row.scores.keys()]:
                outputs = [self.lines(task, "test", row.name) for row in rows]
                found = scoring.scores("test", outputs, [*asked, *scoring.usable()])
                added |= {(task, r.name, r.key): it for r, it in zip(rows, found, strict=True)}
        if added:
            with self._lock():
                rows = self.rows()
                for row in rows:
                    row.scores.update(added.get((row.task, row.name, row.key), {}) | row.scores)
                write_rows(self.path / "results.csv", rows)

    def check_system(self, record: SystemRecord) -> None:
        """Refuse a label that this folder already uses for something else."""
        new = ResultRow.unscored(record)
        for old in self.rows():
            if old.task != new.task or old.label.casefold() != new.label.casefold():
                continue
            if old.label != new.label:
                raise InputError(
                    f"{self.path} holds {old.label!r}, whose files would clash with those of "
                    f"{new.label!r} where letter case is ignored. Choose another label."
                )
            if old.external and not new.external:
                raise InputError(
                    f"{self.path} holds translations that were added as {old.label!r}. "
                    "Choose another folder with --out, or give the system another label."
                )
            if old.status == "failed":
                continue
            there, here = (
                {"method": row.method, "options": json.loads(row.options)} for row in (old, new)
            )
            if changes := "; ".join(differences(there, here)):
                raise InputError(
                    f"{self.path} holds another {old.label!r} for {old.task}: {changes}. {_CURE}"
                )

    def set_aside(self, rows: Sequence[ResultRow], why: str, rebuilt: Collection[str] = ()) -> None:
        """Move rows to a run folder of their own. The models of `rebuilt` keys are not kept."""
        with self._lock():
            self._set_aside(rows, why, rebuilt)

    def add_system(self, record: SystemRecord) -> None:
        self._refresh()
        row = ResultRow.unscored(record)
        outputs, scoring = self._checked_outputs(record, row), self.scoring(row.task)
        scores: dict[str, float] = {}
        for split, lines in outputs.items():
            scoring.keep(split, lines, record.statistics.get(split, {}))
            scores |= scoring.scores(split, [lines])[0]
        row = row.model_copy(update={"scores": scores})
        with self._lock():
            self._refresh()
            rows = self.rows()
            old = next((it for it in rows if (it.task, it.name) == (row.task, row.name)), None)
            is_same = old is not None and row.key != "" and old.key == row.key
            if old and is_same and row.status == "failed" and old.status != "failed":
                return
            self.check_system(record)
            if old and not (is_same and (old.status, old.problem) == (row.status, row.problem)):
                # A run killed from here on leaves no row that its files would contradict.
                write_rows(self.path / "results.csv", [it for it in rows if it is not old])
                was = (
                    "had failed" if old.status == "failed" else f"had {old.number('bleu'):.2f} BLEU"
                )
                print(
                    f"Replacing {row.label}, seed {row.seed}, on {row.task}, which {was}.",
                    file=sys.stderr,
                )
                is_same = False
            self._write_files(record, row, outputs)
            if not is_same:
                rows = [row if it is old else it for it in rows] if old else [*rows, row]
                write_rows(self.path / "results.csv", rows)
            if record.environments and self.manifest.environment != record.environments[-1]:
                self.manifest.environment = dict(record.environments[-1])
                self._write_manifest()

    def _lock(self) -> FileLock:
        return FileLock(self.path / ".lock")

    def _write_manifest(self) -> None:
        write_file(self.path / "manifest.json", json_text(self.manifest.model_dump(), indent=2))

    def _refresh(self) -> None:
        stored = self.open(self.path).manifest
        if stored.terms != self.manifest.terms:
            raise InputError(f"Another command began a run under other terms in {self.path}.")
        self.manifest = stored

    def _join(self, old: Manifest) -> None:
        new = self.manifest
        # An earlier release had other defaults, and none of its rows can stay.
        is_outdated = old.format_version < new.format_version
        there, here = (
            {name: term for name, term in it.terms.items() if name != "settings" or not is_outdated}
            for it in (old, new)
        )
        changes = "; ".join(it for it in differences(there, here) if not _FOR_MEMORY.match(it))
        if changes and any(row.status != "failed" for row in self.rows()):
            raise InputError(f"{self.path} holds results under other terms: {changes}. {_CURE}")
        if changes or is_outdated:
            self._clear()
            return
        before = old.model_dump(include={"settings", "environment"})
        new.earlier = [it for it in (*old.earlier, before) if it["settings"] != new.settings]
        new.tasks, new.environment = old.tasks, old.environment

    def _clear(self) -> None:
        """Remove what a run wrote and can write again. Systems that were added stay."""
        try:
            old, rows = self.open(self.path), self.rows()
        except InputError:  # Nothing tells what these two listed.
            old, rows = self, []
            for name in ("manifest.json", "results.csv"):
                if (self.path / name).exists():
                    moved = self.ledger.set_aside(self.path / name)
                    print(f"Moved {self.path / name} to {moved}.", file=sys.stderr)
        added = [row for row in rows if row.external]
        if old.manifest.format_version < self.manifest.format_version:
            old.ledger = self.ledger
            old._set_aside([r for r in rows if not r.external], "an earlier release built them")
            for path in old._reports():
                self.ledger.set_aside(path)
        write_rows(self.path / "results.csv", added)
        tasks = {row.task for row in added}
        self.manifest.tasks = [entry for entry in old.manifest.tasks if entry.name in tasks]
        kept = {path for task in tasks for path in self._task_files(task)}
        kept.update(path for row in added for path in self._row_files(row))
        parts = [part for part in self.path.glob("[!.]*") if part.name != SET_ASIDE]
        self.ledger.remove({path for it in parts for path in (it, *it.rglob("*"))} - kept)
        for path in self.path.glob("details/*/*/statistics/*.npz"):
            if re.fullmatch("[0-9a-f]{32}", path.stem):
                path.unlink()
        if added:
            labels = ", ".join(dict.fromkeys(row.label for row in added))
            print(f"Kept {labels}, which no run could rebuild.", file=sys.stderr)

    def _set_aside(
        self, rows: Sequence[ResultRow], why: str, rebuilt: Collection[str] = ()
    ) -> None:
        if not rows:
            return
        aside, leaving = self.ledger.aside, {(row.task, row.name) for row in rows}
        earlier = RunFolder(aside, self.manifest).rows() if (aside / "results.csv").exists() else []
        write_rows(aside / "results.csv", [*earlier, *rows])
        shared = {path for row in rows for path in self._task_files(row.task)}
        for path in (self.path / "manifest.json", *shared):
            if not (copy := aside / path.relative_to(self.path)).exists():
                copy.parent.mkdir(parents=True, exist_ok=True)
                shutil.copyfile(path, copy)
        staying = [row for row in self.rows() if (row.task, row.name) not in leaving]
        write_rows(self.path / "results.csv", staying)
        for row in rows:
            for path in self._row_files(row):
                self.ledger.set_aside(path)
            model = self.system_path(*row.task, row.label, row.seed, row.size)
            if row.key in rebuilt:
                self.ledger.remove(model.rglob("*"))
            if model.exists():
                self.ledger.set_aside(model)
        # Until the run ends, they would show the rows that have left.
        self.ledger.remove(self._reports())
        labels = ", ".join(dict.fromkeys(row.label for row in rows))
        print(f"Moved the rows of {labels} to {aside}, as {why}.", file=sys.stderr)

    def _reports(self) -> list[Path]:
        """Without the notebook, which reads the folder afresh, and is there to be edited."""
        names = {*REPORT_FILES.values(), OVERVIEW_FILE, *CURVE_FILES} - {REPORT_FILES["ipynb"]}
        paths = [*(self.path / name for name in names), *self.path.glob("figures/*/*/*.png")]
        paths += self.path.glob(f"{FRAGMENTS}/*.tex")
        return [path for path in paths if path.exists()]

    def _task_files(self, task: TaskName) -> list[Path]:
        entries = [entry for entry in self.manifest.tasks if entry.name == task]
        sides = [
            self.text_path(task, split, side)
            for split, entry in itertools.product(SPLITS, entries)
            for side in ("source", *reference_names(entry, split))
        ]
        return [path for path in (*sides, self._details(task) / "task.json") if path.exists()]

    def _row_files(self, row: ResultRow) -> list[Path]:
        paths = [self.text_path(row.task, split, row.name) for split in SPLITS]
        paths += [self._details(row.task) / f"{row.name}{end}.json" for end in ("", ".origin")]
        return [path for path in paths if path.exists()]

    def _write_files(
        self, record: SystemRecord, row: ResultRow, outputs: Mapping[Split, Sequence[str]]
    ) -> None:
        for split in SPLITS:
            path = self.text_path(row.task, split, row.name)
            if split not in outputs:
                self.ledger.remove([path])
            elif row.external:  # Not being listed as ours, it is never deleted.
                if path.exists() and read_text(path) != joined(outputs[split]):
                    self.ledger.set_aside(path)
                write_file(path, joined(outputs[split]))
            else:
                self.ledger.write(path, joined(outputs[split]))
        if not row.external:
            details = self._details(row.task)
            self.ledger.write(details / f"{row.name}.json", json_text(as_json(record.notes)))
            origin = Origin(code=dict(record.code), environments=[*map(dict, record.environments)])
            self.ledger.write(details / f"{row.name}.origin.json", json_text(origin.model_dump()))

    def _checked_outputs(self, record: SystemRecord, row: ResultRow) -> dict[Split, list[str]]:
        if record.status == "failed":
            return {}
        outputs = {}
        for split in SPLITS:
            if split != "test" and split not in record.outputs:
                continue
            lines, wanted = record.outputs.get(split, ()), self.line_count(row.task, split)
            if len(lines) != wanted:
                raise ValueError(f"{row.label} gave {len(lines)} lines for {wanted} {split} lines")
            if lines:
                # Either would be a further line to other tools, and both are spaces to the metrics.
                outputs[split] = [line.replace("\n", " ").replace("\r", " ") for line in lines]
        return outputs
