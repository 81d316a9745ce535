"""What a run would do."""

from collections import defaultdict

import pandas as pd

from damt_bench.execution.scheduler import missing_steps
from damt_bench.execution.store import StepStore
from damt_bench.methods.step import ancestry
from damt_bench.plan import Plan


def describe_plan(plan: Plan, store: StepStore) -> pd.DataFrame:
    """A row for each step: whether it is stored, and which systems share it."""
    missing = {step.key for step in missing_steps(plan.targets, store)}
    users: dict[str, dict[str, None]] = defaultdict(dict)
    tasks: dict[str, str] = {}
    for planned in plan.systems:
        record = planned.record
        for step in ancestry(planned.targets):
            users[step.key][record.label] = None
            tasks.setdefault(step.key, f"{record.pair} {record.out_domain}:{record.in_domain}")
    return pd.DataFrame(
        {
            "task": tasks[step.key],
            "step": step.label,
            "seed": "" if step.seed is None else str(step.seed),
            "state": "to run" if step.key in missing else "stored",
            "used_by": ", ".join(users[step.key]),
            "key": step.key,
        }
        for step in ancestry(plan.targets)
        if step.key in missing or store.record(step.key)
    )
