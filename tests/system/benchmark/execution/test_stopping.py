"""Signals and deaths, on a graph of toy steps."""

import itertools
import json
import os
import signal
import threading

import psutil
import pytest
import toy_run
from processes import kill_all, wait_until
from sudden_death import dies_doing
from toy_steps import Notes

from damt_bench.execution.step_store import StepStore
from damt_bench.execution.stopping import interruptible


def held_run(start, notes, root, **settings):
    """A run in the middle of a step that saves and, with two workers, of one that cannot."""
    held = ["count", "side"][: settings.get("jobs", 2) or 1]
    for name in held:
        notes.hold(name).touch()
    program = start(*toy_run.arguments(root, **settings))
    program.reach(lambda: sorted(notes.names("held")) == held)
    return program


def carry_on(notes, root):
    for name in ("count", "side"):
        notes.hold(name).unlink(missing_ok=True)
    assert toy_run.run(root, jobs=0) == toy_run.VALUE
    assert notes.names("begun").count("root") == 1


def test_sigkill_before_every_change_to_the_cache_loses_no_finished_step(tmp_path):
    toy_run.graph()  # Once, and not in each fork.
    for moment in itertools.count():
        root = tmp_path / str(moment)
        notes, store = Notes(root), StepStore(root / "cache")
        if not dies_doing(lambda root=root: toy_run.run(root, jobs=0), store.cache, moment):
            break
        begun = notes.names("begun")
        stored = [name for name, key in toy_run.keys().items() if store.record(key)]
        assert toy_run.run(root, jobs=0) == toy_run.VALUE
        assert all(notes.names("begun").count(name) == 1 for name in stored)
        assert len(notes.names("begun")) <= len(toy_run.NAMES) + 1
        if len(begun) > 1:  # The other steps go the same way.
            break
    assert moment > 10


@pytest.mark.parametrize(
    ("send", "number", "jobs"),
    [(os.killpg, signal.SIGINT, 2), (os.kill, signal.SIGTERM, 2), (os.kill, signal.SIGTERM, 0)],
    ids=["ctrl-c", "sigterm", "sigterm-in-process"],
)
def test_a_signal_saves_first_and_leaves_no_children(start, notes, tmp_path, send, number, jobs):
    program = held_run(start, notes, tmp_path, jobs=jobs)
    assert len(program.family()) > jobs + bool(jobs)
    send(program.process.pid, number)
    assert program.finish() == 130
    assert notes.names("saved") == ["count"]
    wait_until(lambda: not program.family())
    assert "Traceback" not in program.err
    carry_on(notes, tmp_path)
    assert notes.names("resumed") == ["count"]


def test_workers_save_and_end_when_their_run_is_killed(start, notes, tmp_path):
    program = held_run(start, notes, tmp_path)
    program.process.kill()
    wait_until(lambda: not program.family())
    carry_on(notes, tmp_path)
    assert notes.names("resumed") == ["count"]


def test_a_killed_worker_fails_its_step_and_no_other(start, notes, tmp_path):
    program = held_run(start, notes, tmp_path)
    kill_all([psutil.Process(e["pid"]) for e in notes.entries("held") if e["name"] == "side"])
    program.reach(lambda: "side FAILED" in program.err)
    notes.hold("count").unlink()
    program.finish()
    assert "If memory ran out, try --jobs 1" in json.loads(program.out)
    assert {"left", "right"} <= set(notes.names("begun"))
    wait_until(lambda: not program.family())


def test_a_signal_that_costs_threading_its_lock_is_still_an_interruption():
    def interrupted_without_the_lock():
        with (lock := threading.Lock()):
            lock.release()
            signal.raise_signal(signal.SIGTERM)

    with pytest.raises(KeyboardInterrupt), interruptible():
        interrupted_without_the_lock()
    with pytest.raises(RuntimeError), interruptible():
        threading.Lock().release()
