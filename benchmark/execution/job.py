"""Building one step, wherever an executor has sent it."""

import ctypes
import gc
import importlib
import pickle
import shutil
import socket
import sys
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from damt_bench.base.context import StepContext, StepError, available_cores, running
from damt_bench.base.cost import Cost
from damt_bench.base.deferred import Deferred, Failed
from damt_bench.base.files import file_digest, link_or_copy
from damt_bench.base.keys.code_version import NOTEBOOK, is_current, is_ours, note_imports
from damt_bench.base.plugins import PluginFile, plugin_files, run_plugin
from damt_bench.base.stored_values import Stored, save_value
from damt_bench.execution.environment import describe_environment, distinct_environments
from damt_bench.execution.locks import holding, trying
from damt_bench.execution.outcomes import Built, Busy, Outcome
from damt_bench.execution.reporting import Reporter, logging_to, record_failure
from damt_bench.execution.step_store import Note, StepRecord, StepStore
from damt_bench.methods.core.step import Given, Lazy, Step, ancestry, replace_steps

DAMAGED = "A stored step was damaged or removed during the run. Run the same command again."


@dataclass(frozen=True)
class _Parent(Deferred[Any]):
    key: str
    lazy: bool = False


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
    """The modules, other than ours, that this step or its ancestors' stored values may need."""
    versions: dict[str, str]
    """The code and libraries of this step and its ancestors, as they were when it was planned."""
    cpu_only: bool = False

    @classmethod
    def of(cls, step: Step[Any], cache: Path, failed: Mapping[str, Failed] = {}) -> "Job":
        def cut(parent: Any) -> Any:
            if isinstance(parent, Lazy):
                return failed.get(parent.step.key) or _Parent(parent.step.key, lazy=True)
            return parent.value if isinstance(parent, Given) else _Parent(parent.key)

        parents = [parent.key for parent in step.parents if not isinstance(parent, Given)]
        ancestors = ancestry([step])
        named = {module for ancestor in ancestors for module in ancestor.modules}
        plugins = tuple(plugin_files(named))
        return cls(
            step.key,
            step.label,
            step.seed or 0,
            step.gpu,
            tuple(key for key in dict.fromkeys(parents) if key not in failed),
            pickle.dumps((step.function, replace_steps(step.inputs, cut))),
            cache,
            plugins,
            tuple(sorted(module for module in named if not module.startswith("damt_bench."))),
            {name: version for each in ancestors for name, version in each.code.items()},
        )


def run_job(job: Job, threads: int | None = None) -> Built | Failed:
    """Store the step's value, or wait while another run does."""
    store = StepStore(job.cache)
    with holding(store.lock_path(job.key), f"another run, which is building {job.label!r}"):
        return _build_unless_stored(job, store, threads, remote=False)


def attempt_job(job: Job, threads: int | None = None, remote: bool = False) -> Outcome:
    """Store the step's value, unless another run is at it. A `remote` worker checks its machine."""
    store = StepStore(job.cache)
    if remote and not (job.cache / "claims").is_dir():
        return Failed(
            f"{socket.gethostname()} cannot see {job.cache}. Set DAMT_BENCH_CACHE to a folder "
            "that all machines have at the same path."
        )
    try:
        with trying(store.lock_path(job.key)) as held:
            return _build_unless_stored(job, store, threads, remote) if held else Busy()
    except OSError as error:
        return record_failure(store, job.key, error)


def _build_unless_stored(
    job: Job, store: StepStore, threads: int | None, remote: bool
) -> Built | Failed:
    try:
        store.refresh()
        if not store.is_intact(job.key):
            _build(job, store, threads or available_cores(), remote)
    except (Exception, SystemExit) as error:
        shutil.rmtree(store.work_folder(job.key) / "staged", ignore_errors=True)
        return record_failure(store, job.key, error)
    finally:
        note_imports()
        _free_gpu_memory()
        _free_host_memory()
    return Built()


def _free_host_memory() -> None:
    """glibc keeps what a step has freed, which is hundreds of megabytes in an idle worker."""
    if trim := getattr(ctypes.CDLL(None), "malloc_trim", None):
        trim(0)


def _free_gpu_memory() -> None:
    """Hand back what torch has cached, since the next step may start a program, such as COMET."""
    torch = sys.modules.get("torch")
    if torch and torch.cuda.is_initialized():
        gc.collect()
        with suppress(RuntimeError):  # After a fault of the card, every call fails.
            torch.cuda.empty_cache()


def _build(job: Job, store: StepStore, threads: int, remote: bool) -> None:
    work = store.work_folder(job.key)
    scratch, staged = work / "scratch", work / "staged"
    scratch.mkdir(parents=True, exist_ok=True)
    reporter = Reporter(store, job.key)
    context = StepContext(
        scratch, job.seed, threads, reporter.progress, cache=job.cache, cpu_only=job.cpu_only
    )
    with logging_to(work / "log.txt"), running(context):
        function, inputs = _unpack(job, remote)
        reporter.begin()
        values = replace_steps(inputs, lambda parent: _load(store, parent))
        # Importing and loading are the worker's cost, not the step's.
        context.set_elapsed(0, 0)
        value = function(*values)
        elapsed = context.elapsed
        shutil.rmtree(staged, ignore_errors=True)
        save_value(value, staged / "value")
    link_or_copy(work / "log.txt", staged / "log.txt")

    parents = {key: record for key in job.parents if (record := store.record(key))}
    if len(parents) < len(job.parents):
        raise StepError(DAMAGED)
    follows = value.key if isinstance(value, Stored) else context.follows
    followed = [parents[follows]] if follows else parents.values()
    with running(context):
        own_environment = describe_environment(neural=job.gpu and "torch" in sys.modules)
    gpus = own_environment["hardware"].get("gpus")
    device, gpu_seconds = (gpus[0], elapsed[0]) if gpus else (context.device, 0.0)
    own_cost = Cost(*elapsed, device, context.updates, context.tokens, gpu_seconds)
    inherited = {(note.step, note.name): note for parent in followed for note in parent.all_notes}
    warned = [warning for parent in followed for warning in parent.warnings]
    environments = [each for parent in parents.values() for each in parent.environments]
    own_notes = [
        Note(name=name, value=noted, step=job.key, label=job.label)
        for name, noted in context.notes.items()
    ]
    record = StepRecord(
        size=sum(path.stat().st_size for path in (staged / "value").rglob("*") if path.is_file()),
        label=job.label,
        files=_digest_and_share(staged / "value", store, parents),
        costs={key: cost for parent in parents.values() for key, cost in parent.costs.items()}
        | {job.key: own_cost},
        all_notes=[*inherited.values(), *own_notes],
        flags=context.flags,
        warnings=list(dict.fromkeys([*warned, *context.warnings])),
        timing=reporter.timing().model_copy(
            update={"updates_by_epochs": context.updates_by_epochs}
        ),
        environments=distinct_environments([*environments, own_environment]),
    )
    store.commit(job.key, staged, record)


def _unpack(job: Job, remote: bool) -> Any:
    for plugin in job.plugins:
        run_plugin(plugin)
    for module in job.modules:
        importlib.import_module(module)
    # Other code than the planned must not be stored under the step's key.
    for name, version in job.versions.items():
        # A notebook's own variables may change as its steps run.
        checked = remote or not (is_ours(name) or name.startswith(NOTEBOOK))
        if checked and is_current(name, version) is False:
            cure = "Install the same on every machine, and run" if remote else "Run the command"
            raise StepError(
                f"On {socket.gethostname()}, {name} is not the code that this run began with. "
                f"{cure} again."
            )
    return pickle.loads(job.call)


def _load(store: StepStore, parent: Deferred[Any]) -> Any:
    assert isinstance(parent, _Parent)

    def check() -> None:
        if not store.is_intact(parent.key):
            raise StepError(DAMAGED)

    stored = Stored[Any](store.value_folder(parent.key), parent.key, check)
    return stored if parent.lazy else stored.load()


def _digest_and_share(
    folder: Path, store: StepStore, parents: dict[str, StepRecord]
) -> dict[str, str]:
    """Hash a value's files. One that a parent also has becomes a link to it, to save space."""
    known = {
        store.value_folder(key) / name: digest
        for key, record in parents.items()
        for name, digest in record.files.items()
    }
    linked = {path.stat().st_ino: digest for path, digest in known.items()}
    twins = {digest: path for path, digest in known.items()}
    digests = {}
    for path in sorted(path for path in folder.rglob("*") if path.is_file()):
        if (digest := linked.get(path.stat().st_ino)) is None:
            digest = file_digest(path)
            if digest in twins and file_digest(twins[digest]) == digest:
                path.unlink()
                link_or_copy(twins[digest], path)
        digests[path.relative_to(folder).as_posix()] = digest
    return digests
