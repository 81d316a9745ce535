"""Building one step, wherever an executor has sent it."""

import contextlib
import errno
import importlib
import logging
import pickle
import shutil
import time
import traceback
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from damt_bench.datasets.errors import InputError
from damt_bench.execution.store import Activity, Cost, StepRecord, StepStore
from damt_bench.methods.engines.context import StepContext, StepError, available_cores, running
from damt_bench.methods.engines.deferred import Deferred
from damt_bench.methods.engines.storage import file_digest, link_or_copy, save_value
from damt_bench.methods.registry import PluginFile, plugin_files, run_plugin
from damt_bench.methods.step import Given, Step, ancestry, replace_steps

_REPORT_SECONDS = 0.25


@dataclass(frozen=True)
class _Stored(Deferred[Any]):
    key: str


@dataclass(frozen=True)
class Job:
    """A step whose parents are stored. It can be sent to any process that sees the cache."""

    key: str
    label: str
    seed: int
    gpu: bool
    parents: tuple[str, ...]
    call: bytes
    """The function and its inputs. They stay pickled until their plugins are loaded."""
    cache: Path
    plugins: tuple[PluginFile, ...]
    modules: tuple[str, ...]
    """Others' code in this step and its ancestors, whose stored values may need it."""

    @classmethod
    def of(cls, step: Step[Any], cache: Path) -> "Job":
        def cut(parent: Any) -> Any:
            return parent.value if isinstance(parent, Given) else _Stored(parent.key)

        parents = dict.fromkeys(p.key for p in step.parents if not isinstance(p, Given))
        call = pickle.dumps((step.function, replace_steps(step.inputs, cut)))
        seed = step.seed or 0
        named = {module for ancestor in ancestry([step]) for module in ancestor.modules}
        modules = sorted(module for module in named if not module.startswith("damt_bench."))
        code = tuple(plugin_files(named)), tuple(modules)
        return cls(step.key, step.label, seed, step.gpu, tuple(parents), call, cache, *code)


def run_job(job: Job, threads: int | None = None) -> str | None:
    """Store the step's value, unless another run has. Returns what went wrong, if anything."""
    store = StepStore(job.cache)
    try:
        with store.lock(job.key):
            if store.is_intact(job.key):
                return None
            scratch = store.work_folder(job.key) / "scratch"
            scratch.mkdir(parents=True, exist_ok=True)
            store.report(job.key, Activity())
            context = StepContext(
                scratch, job.seed, threads or available_cores(), _reporter(store, job.key)
            )
            _build(job, store, context)
    except Exception as error:
        return _record_failure(job, store, error)
    return None


def _build(job: Job, store: StepStore, context: StepContext) -> None:
    work = store.work_folder(job.key)
    staged = work / "staged"
    with _logging_to(work / "log.txt"), running(context):
        for plugin in job.plugins:
            run_plugin(plugin)
        for module in job.modules:
            importlib.import_module(module)
        function, inputs = pickle.loads(job.call)
        # Importing is the worker's cost, not the step's.
        context.clock_origin = time.process_time()
        value = function(*replace_steps(inputs, lambda parent: _load(store, parent)))
        shutil.rmtree(staged, ignore_errors=True)
        save_value(value, staged / "value")
    link_or_copy(work / "log.txt", staged / "log.txt")

    parents = {key: record for key in job.parents if (record := store.record(key))}
    followed = [parents[context.follows]] if context.follows else parents.values()
    own_cost = Cost(seconds=context.seconds, updates=context.updates)
    record = StepRecord(
        label=job.label,
        files=_digest_and_share(staged / "value", store, parents),
        costs={k: cost for p in parents.values() for k, cost in p.costs.items()}
        | {job.key: own_cost},
        notes={name: note for p in followed for name, note in p.notes.items()} | context.notes,
        warnings=list(
            dict.fromkeys([*(w for p in followed for w in p.warnings), *context.warnings])
        ),
    )
    store.commit(job.key, staged, record)


def _load(store: StepStore, parent: Deferred[Any]) -> Any:
    assert isinstance(parent, _Stored)
    if not store.is_intact(parent.key):
        raise StepError("A stored step was damaged or pruned during the run. Run it again.")
    return store.load(parent.key)


def _digest_and_share(
    folder: Path, store: StepStore, parents: dict[str, StepRecord]
) -> dict[str, str]:
    """Hash a value's files. One that a parent also has becomes a link to it, to save space."""
    known = {
        digest: store.value_folder(key) / name
        for key, record in parents.items()
        for name, digest in record.files.items()
    }
    digests = {}
    for path in sorted(path for path in folder.rglob("*") if path.is_file()):
        digest = digests[path.relative_to(folder).as_posix()] = file_digest(path)
        if digest in known and not path.samefile(known[digest]):
            path.unlink()
            link_or_copy(known[digest], path)
    return digests


def _reporter(store: StepStore, key: str) -> Callable[[int, int], None]:
    last = 0.0

    def report(done: int, total: int) -> None:
        nonlocal last
        if time.monotonic() - last >= _REPORT_SECONDS:
            last = time.monotonic()
            store.report(key, Activity(done=done, total=total))

    return report


@contextlib.contextmanager
def _logging_to(path: Path) -> Iterator[None]:
    logger, handler = logging.getLogger("damt_bench"), logging.FileHandler(path, encoding="utf-8")
    handler.setFormatter(logging.Formatter("%(asctime)s %(message)s"))
    level = logger.level
    logger.setLevel(logging.INFO)
    logger.addHandler(handler)
    try:
        with contextlib.redirect_stdout(handler.stream):
            yield
    finally:
        logger.removeHandler(handler)
        logger.setLevel(level)
        handler.close()


def _record_failure(job: Job, store: StepStore, error: Exception) -> str:
    log = store.work_folder(job.key) / "log.txt"
    if isinstance(error, StepError | InputError):
        problem = str(error)
    elif getattr(error, "errno", None) == errno.ENOSPC or "No space left" in str(error):
        problem = (
            f"The disk that holds {job.cache} is full. Free some space (`damt-bench cache prune`) "
            "or set DAMT_BENCH_CACHE, and run the same command again."
        )
    else:
        problem = f"{type(error).__name__}: {error} (the traceback is in {log})"
    with contextlib.suppress(OSError):
        shutil.rmtree(store.work_folder(job.key) / "staged", ignore_errors=True)
        with log.open("a", encoding="utf-8") as file:
            traceback.print_exception(error, file=file)
        store.report(job.key, Activity(problem=problem))
    return problem
