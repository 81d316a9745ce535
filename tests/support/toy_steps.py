"""Steps that need no torch, and that a test can watch and pause.

They note what they do in the folder `notes` beside the cache, and pause while that holds a file
`hold.NAME`.
"""

import json
import os
import subprocess
import time

from damt_bench.base.context import Stopped, step_context
from damt_bench.base.corpus import Text


class Notes:
    def __init__(self, root):
        self.folder = root / "notes"
        self.folder.mkdir(parents=True, exist_ok=True)

    def add(self, event, name):
        with (self.folder / event).open("a") as file:
            gpus = os.getenv("CUDA_VISIBLE_DEVICES")
            place = {"pid": os.getpid(), "gpus": gpus, "job": os.getenv("SLURM_JOB_ID")}
            file.write(json.dumps({"name": name, **place}) + "\n")

    def entries(self, event):
        path = self.folder / event
        return (
            [json.loads(line) for line in path.read_text().split("\n")[:-1]]
            if path.exists()
            else []
        )

    def names(self, event):
        return [entry["name"] for entry in self.entries(event)]

    def hold(self, name):
        return self.folder / f"hold.{name}"


def _notes():
    return Notes(step_context().folder.parents[3])


def _joined(name, parents):
    lines = [name, *(line for parent in parents for line in parent)]
    return Text.write(lines, "en", step_context().folder)


def piece(name, *parents):
    """Like most steps, it cannot save. While held, it waits on a program of its own."""
    notes = _notes()
    notes.add("begun", name)
    if notes.hold(name).exists():
        waiting = 'while [ -e "$0" ]; do sleep 0.1; done'
        with subprocess.Popen(["sh", "-c", waiting, notes.hold(name)]):
            notes.add("held", name)
    return _joined(name, parents)


def count(name, *parents):
    """Like a training, it saves when asked to stop."""
    context, notes = step_context(), _notes()
    notes.add("begun", name)
    if (checkpoint := context.folder / "checkpoint").exists():
        notes.add("resumed", name)
    context.progress(3, 10)
    context.saves_on_stop = True
    if notes.hold(name).exists():
        notes.add("held", name)
    while notes.hold(name).exists() and not context.stop_requested.is_set():
        time.sleep(0.05)
    if context.stop_requested.is_set():
        checkpoint.touch()
        notes.add("saved", name)
        raise Stopped
    context.saves_on_stop = False
    return _joined(name, parents)
