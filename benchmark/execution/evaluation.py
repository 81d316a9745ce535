"""The value of one step, computed in this process."""

from typing import TypeVar

from damt_bench.base.context import StepError
from damt_bench.base.deferred import Failed
from damt_bench.execution.claims import claiming
from damt_bench.execution.job import Job, run_job
from damt_bench.execution.scheduler import missing_steps
from damt_bench.execution.step_store import StepStore
from damt_bench.methods.core.step import Step, ancestry

Value = TypeVar("Value")


def evaluate(target: Step[Value], store: StepStore) -> Value:
    with claiming(store.cache, (step.key for step in ancestry([target]))):
        for step in missing_steps([target], store):
            if isinstance(outcome := run_job(Job.of(step, store.cache)), Failed):
                raise StepError(f"{step.label}: {outcome.problem}")
        value: Value = store.load(target.key)
    return value
