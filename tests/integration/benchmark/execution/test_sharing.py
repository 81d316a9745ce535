"""Several processes on one cache."""

import json
import threading
from concurrent.futures import Future

import pytest
import toy_run
from processes import wait_until
from toy_steps import piece

from damt_bench.execution.evaluation import evaluate
from damt_bench.execution.executors.executor import InProcessExecutor
from damt_bench.execution.job import Job, attempt_job
from damt_bench.execution.locks import holding
from damt_bench.execution.outcomes import Built, Busy, Interrupted
from damt_bench.execution.progress import Display
from damt_bench.execution.pruning import prune
from damt_bench.execution.scheduler import MOST_FRUITLESS_ATTEMPTS, Scheduler
from damt_bench.execution.step_store import Activity, StepStore
from damt_bench.methods.core.step import Step


@pytest.fixture
def store(tmp_path):
    return StepStore(tmp_path / "cache")


@pytest.fixture
def counting(start, notes, tmp_path):
    """A run that is in the middle of `count`."""
    notes.hold("count").touch()
    program = start(*toy_run.arguments(tmp_path, jobs=0))
    program.reach(lambda: notes.names("held"))
    return program


@pytest.fixture
def second(start, notes, tmp_path, counting):
    program = start(*toy_run.arguments(tmp_path, jobs=0))
    waiting = f"count: waiting for another run, which builds it in process {counting.process.pid}"
    program.reach(lambda: waiting in program.err and "side" in notes.names("begun"))
    return program


def test_two_runs_never_build_a_step_twice(counting, second, notes):
    notes.hold("count").unlink()
    for program in (counting, second):
        assert program.finish() == 0
        assert json.loads(program.out) == toy_run.VALUE
    assert sorted(notes.names("begun")) == sorted(toy_run.NAMES)


def test_a_dead_holders_lock_does_not_block(counting, second, notes):
    counting.kill()
    notes.hold("count").unlink()
    assert second.finish() == 0
    assert json.loads(second.out) == toy_run.VALUE


def test_pruning_beside_a_run_keeps_what_it_needs(counting, notes, store):
    unneeded = Step(piece, ("unneeded",))
    evaluate(unneeded, store)
    (store.cache / "prepared").mkdir()
    pruned = prune(store.cache, everything=True)
    assert (pruned.steps, len(pruned.live)) == (1, 1)
    assert not store.folder(unneeded.key).exists()
    assert (store.cache / "prepared").exists()
    notes.hold("count").unlink()
    assert counting.finish() == 0
    assert json.loads(counting.out) == toy_run.VALUE


def test_pruning_keeps_an_unfinished_run_unless_told(counting, store):
    counting.process.terminate()
    counting.finish()
    root, checkpoint = toy_run.keys()["root"], store.work_folder(toy_run.keys()["count"])
    assert len(prune(store.cache).unfinished) == 1
    assert store.is_intact(root)
    assert (checkpoint / "scratch" / "checkpoint").exists()
    prune(store.cache, everything=True)
    assert not store.folder(root).exists()
    assert not checkpoint.exists()


def test_a_locked_step_turns_a_worker_away_and_makes_evaluate_say_so(store, capsys):
    step, values, said = Step(piece, ("one",), label="one"), [], []
    waiter = threading.Thread(target=lambda: values.extend(evaluate(step, store)))
    with holding(store.lock_path(step.key), "nobody"):
        assert attempt_job(Job.of(step, store.cache)) == Busy()
        waiter.start()
        wait_until(lambda: said.append(capsys.readouterr().err) or "\n" in "".join(said))
    waiter.join()
    assert "".join(said) == "Waiting for another run, which is building 'one'.\n"
    assert values == ["one"]


class Unreliable(InProcessExecutor):
    """Loses its machine once for each number, with the step that far along."""

    def __init__(self, progress):
        self.progress = list(progress)

    def submit(self, job):
        if not self.progress:
            return super().submit(job)
        StepStore(job.cache).report(job.key, Activity(done=self.progress.pop(0), total=100))
        future = Future()
        future.set_result(Interrupted("It was pre-empted."))
        return future


@pytest.mark.parametrize(
    ("progress", "finishes"),
    [
        (range(1, 4 * MOST_FRUITLESS_ATTEMPTS), True),
        ([0] * (MOST_FRUITLESS_ATTEMPTS - 1), True),
        ([7] * (MOST_FRUITLESS_ATTEMPTS + 1), False),
    ],
)
def test_an_interrupted_step_is_retried_while_it_gets_further(store, progress, finishes):
    step, executor = Step(piece, ("one",)), Unreliable(progress)
    scheduler = Scheduler([step], store)
    list(scheduler.run(executor, Display(store, 1, False, executor.delay)))
    assert store.is_intact(step.key) == finishes
    assert finishes or "The last time: It was pre-empted." in scheduler.failures[step.key].problem


def test_a_remote_worker_refuses_other_code_and_an_unseen_cache(store):
    job = Job.of(Step(piece, ("one",)), store.cache)
    assert "cannot see" in attempt_job(job, remote=True).problem
    (store.cache / "claims").mkdir(parents=True)
    planned, job.versions["toy_steps"] = job.versions["toy_steps"], "another"
    assert "is not the code that this run began with" in attempt_job(job, remote=True).problem
    job.versions["toy_steps"] = planned
    assert attempt_job(job, remote=True) == Built()


def test_quick_steps_write_no_lines(store, capsys, monkeypatch):
    now, step = [0.0], Step(piece, ("one",), label="one")
    monkeypatch.setattr("damt_bench.execution.progress.time.monotonic", lambda: now[0])
    display = Display(store, 2, False, str)
    for seconds in (0.5, 75):
        display.started(step)
        now[0] += seconds
        display.finished(step, None)
    assert capsys.readouterr().err == "[2/2] one: done in 1:15\n"
