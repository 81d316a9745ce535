"""Starting a run folder, and adding tasks, metrics and systems to it."""

import sys
from collections.abc import Collection, Mapping, Sequence
from pathlib import Path
from typing import Any, Self

from damt_bench.base.errors import InputError
from damt_bench.base.files import write_file
from damt_bench.datasets.task_data import TaskData
from damt_bench.metrics.metric import Metric
from damt_bench.metrics.metric_registry import metrics_for
from damt_bench.results import clearing
from damt_bench.results.conflicts import CURE, changed_data, changed_terms, check_label
from damt_bench.results.manifest import (
    LineFlags,
    Manifest,
    MetricEntry,
    Origin,
    TaskDetails,
    TaskEntry,
    as_json,
    held_out,
)
from damt_bench.results.record import SPLITS, Split, SystemRecord
from damt_bench.results.result_rows import ResultRow
from damt_bench.results.run_files import (
    MANIFEST_FILE,
    RESULTS_FILE,
    TaskName,
    joined,
    json_text,
    read_text,
)
from damt_bench.results.task_scoring import reference_names
from damt_bench.results.writable_folder import WritableFolder


class RunWriter(WritableFolder):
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
        path.mkdir(parents=True, exist_ok=True)
        folder = cls(path, Manifest(terms=as_json(terms), settings=as_json(settings)))
        if not overwrite and folder._holds_other_files():
            raise InputError(
                f"{path} is not empty, and is not a run folder. Choose another folder with "
                "--out, or pass --overwrite to write among its files."
            )
        with folder.lock():
            if not (path / MANIFEST_FILE).exists():
                clearing.make_room(folder)
            elif overwrite:
                clearing.clear(folder)
            else:
                folder._join(cls.open(path))
            folder.write_manifest()
            if not (path / RESULTS_FILE).exists():
                folder.write_rows([])
        return folder

    def add_task(self, task: TaskData, metrics: Sequence[Metric] = ()) -> None:
        entry = TaskEntry.of(task)
        with self.lock():
            self.reread_manifest()
            old = next((known for known in self.manifest.tasks if known.name == entry.name), None)
            changed = changed_data(old, entry) if old else []
            rows = [row for row in self.all_rows() if row.task == entry.name]
            if changed and not all(row.external for row in rows):
                raise InputError(
                    f"{self.path} holds results for {entry.name} from other data "
                    f"({', '.join(changed)}). {CURE}"
                )
            if any(name.startswith(SPLITS["test"]) for name in changed):
                clearing.set_aside(self, rows, "the test set has changed")
            for split, part in held_out(task).items():
                sides = zip(reference_names(entry, split), part.references, strict=True)
                for side, text in [("source", part.pairs.source), *sides]:
                    self.ledger.write(self.text_path(entry.name, split, side), joined(text))
            details = self.details_folder(entry.name) / "task.json"
            if old and not changed:
                entry.metrics, entry.signatures = old.metrics, old.signatures
            if old != entry or not details.exists():
                self.ledger.write(details, json_text(TaskDetails.of(task).model_dump()))
                others = [known for known in self.manifest.tasks if known is not old]
                self.manifest.tasks = [*others, entry]
                self.write_manifest()
        self.add_metrics(entry.name, metrics)

    def add_metrics(self, task: TaskName, asked: Sequence[Metric]) -> None:
        """Add metrics. Scores under another signature are left for `complete_scores` to redo."""
        test = self.scoring(task).test()
        metrics = metrics_for(test, asked, str(task))
        signatures = {metric.name: metric.signature(test) for metric in metrics}
        with self.lock():
            self.reread_manifest()
            entry, rows = self.task(task), self.all_rows()
            if signatures.items() <= entry.signatures.items():
                return
            stale = {
                name for name, old in entry.signatures.items() if signatures.get(name, old) != old
            }
            for row in rows:
                if row.task == task:
                    for name in stale - {"bleu"}:  # A row without BLEU would count as damaged.
                        row.scores.pop(name, None)
            self.write_rows(rows)
            known = {
                metric.name: metric for metric in (*entry.metrics, *map(MetricEntry.of, metrics))
            }
            entry.metrics, entry.signatures = list(known.values()), entry.signatures | signatures
            self.write_manifest()

    def complete_scores(self, asked: Sequence[Metric] = ()) -> None:
        """Give each row the metrics of its task that it lacks, as far as they can run here."""
        added: dict[tuple[TaskName, str, str], dict[str, float]] = {}
        scored = [row for row in self.all_rows() if row.status != "failed"]
        for task in dict.fromkeys(row.task for row in scored):
            names = {metric.name for metric in self.task(task).metrics}
            if lacking := [row for row in scored if row.task == task and names - row.scores.keys()]:
                scoring = self.scoring(task)
                outputs = [self.lines(task, "test", row.name) for row in lacking]
                found = scoring.scores("test", outputs, [*asked, *scoring.usable()])
                for row, scores in zip(lacking, found, strict=True):
                    added[task, row.name, row.key] = scores
        if added:
            with self.lock():
                rows = self.all_rows()
                for row in rows:
                    row.scores.update(added.get((row.task, row.name, row.key), {}) | row.scores)
                self.write_rows(rows)

    def check_system(self, record: SystemRecord) -> None:
        """Refuse a label that this folder already uses for something else."""
        check_label(self.path, self.all_rows(), ResultRow.unscored(record))

    def set_aside(self, rows: Sequence[ResultRow], why: str, rebuilt: Collection[str] = ()) -> None:
        """Move rows to a run folder of their own. The models of `rebuilt` keys are not kept."""
        with self.lock():
            clearing.set_aside(self, rows, why, rebuilt)

    def add_system(self, record: SystemRecord) -> None:
        self.reread_manifest()
        row = ResultRow.unscored(record)
        outputs, scoring = self._checked_outputs(record, row), self.scoring(row.task)
        scores: dict[str, float] = {}
        for split, lines in outputs.items():
            scoring.keep(split, lines, record.statistics.get(split, {}))
            scores |= scoring.scores(split, [lines])[0]
        row = row.model_copy(update={"scores": scores})
        with self.lock():
            self.reread_manifest()
            rows = {(known.task, known.name): known for known in self.all_rows()}
            old = rows.get((row.task, row.name))
            is_same = old is not None and row.key != "" and old.key == row.key
            if old and is_same and row.status == "failed" and old.status != "failed":
                return
            check_label(self.path, list(rows.values()), row)
            if old and not (is_same and (old.status, old.problem) == (row.status, row.problem)):
                # A run killed from here on leaves no row that its files would contradict.
                self.write_rows([known for known in rows.values() if known is not old])
                was = "failed" if old.status == "failed" else f"{old.number('bleu'):.2f} BLEU"
                notice = f"Replacing {row.label}, seed {row.seed}, on {row.task}, which had {was}."
                print(notice, file=sys.stderr)
                is_same = False
            self._write_outputs(row, outputs)
            if not row.external:
                self._write_details(row, record)
            if not is_same:
                rows[row.task, row.name] = row
                self.write_rows(list(rows.values()))
            if record.environments and self.manifest.environment != record.environments[-1]:
                self.manifest.environment = dict(record.environments[-1])
                self.write_manifest()

    def _holds_other_files(self) -> bool:
        """Return whether the folder has files, and no run has begun in it."""
        # The ledger comes before the manifest, so another command may have got only that far.
        ours = (self.ledger.path, self.ledger.path.parent)
        found = (*self.path.glob("[!.]*"), *self.ledger.path.parent.glob("*"))
        return any(path not in ours for path in found) and not (self.path / MANIFEST_FILE).exists()

    def _join(self, earlier: "RunWriter") -> None:
        old, new = earlier.manifest, self.manifest
        changes = changed_terms(old, new)
        if changes and any(row.status != "failed" for row in earlier.rows()):
            raise InputError(f"{self.path} holds results under other terms: {changes}. {CURE}")
        if changes or old.format_version < new.format_version:
            clearing.clear(self)
            return
        commands = [*old.earlier, old.model_dump(include={"settings", "environment"})]
        new.earlier = [command for command in commands if command["settings"] != new.settings]
        new.tasks, new.environment = old.tasks, old.environment

    def _write_outputs(self, row: ResultRow, outputs: Mapping[Split, Sequence[str]]) -> None:
        for split in SPLITS:
            path = self.text_path(row.task, split, row.name)
            if split not in outputs:
                self.ledger.remove([path])
            elif row.external:  # The ledger does not list it, so it is never deleted.
                if path.exists() and read_text(path) != joined(outputs[split]):
                    self.ledger.set_aside(path)
                write_file(path, joined(outputs[split]))
            else:
                self.ledger.write(path, joined(outputs[split]))

    def _write_details(self, row: ResultRow, record: SystemRecord) -> None:
        details = {
            "notes": as_json(record.notes),
            "origin": Origin.model_validate(vars(record)).model_dump(),
            "flags": LineFlags.model_validate({"test": record.flags}).model_dump(),
        }
        for kind, content in details.items():
            self.ledger.write(self.details_path(row, kind), json_text(content))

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
