"""A small graph of toy steps, and a program that runs it."""

import functools
import json
import sys
from contextlib import closing
from pathlib import Path

from toy_steps import count, piece

from damt_bench.execution.claims import claiming
from damt_bench.execution.executors.local import LocalExecutor
from damt_bench.execution.executors.placement import Placement
from damt_bench.execution.progress import Display
from damt_bench.execution.scheduler import Scheduler
from damt_bench.execution.step_store import StepStore
from damt_bench.execution.stopping import interruptible
from damt_bench.methods.core.step import Step, ancestry

NAMES = ["root", "count", "side", "left", "right", "top"]
VALUE = ["top", "left", "count", "root", "right", "count", "root", "side", "root"]


@functools.cache
def graph():
    def step(function, name, *parents):
        return Step(function, (name, *parents), label=name, gpu=function is count)

    root = step(piece, "root")
    counted, side = step(count, "count", root), step(piece, "side", root)
    return step(piece, "top", step(piece, "left", counted), step(piece, "right", counted), side)


def keys():
    return {step.label: step.key for step in ancestry([graph()])}


def run(root, executor="local", jobs=2, options=None):
    """The graph's value, or the problem that kept it from being built."""
    store, top = StepStore(root / "cache"), graph()
    with interruptible(), claiming(store.cache, keys().values(), root) as claim:
        scheduler = Scheduler([top], store)
        if executor == "local" and jobs:
            opened = LocalExecutor(jobs, gpus=[])
        else:
            opened = Placement(executor, jobs, options).open(scheduler.missing, claim)
        with closing(opened), Display(store, len(scheduler.missing), False, opened.delay) as shown:
            list(scheduler.run(opened, shown))
        claim.finished = not scheduler.failures
        failed = scheduler.failures.get(top.key)
        return failed.problem if failed else list(store.load(top.key))


def arguments(root, **settings):
    """For Python, to run the graph as a program."""
    return ["-c", "import toy_run; toy_run.main()", root, json.dumps(settings)]


def main():
    try:
        print(json.dumps(run(Path(sys.argv[1]), **json.loads(sys.argv[2]))))
    except KeyboardInterrupt:
        sys.exit(130)
