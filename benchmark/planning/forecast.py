"""What a run would do, and how long that would take."""

from collections import defaultdict
from dataclasses import dataclass

import pandas as pd

from damt_bench.execution.executors.placement import Placement
from damt_bench.execution.progress import clock
from damt_bench.execution.scheduler import missing_steps
from damt_bench.execution.step_store import StepStore
from damt_bench.execution.timings import Timings, total_seconds
from damt_bench.methods.core.step import ancestry
from damt_bench.planning.plan import Plan
from damt_bench.planning.planned_system import PlannedSystem
from damt_bench.planning.requests import Requests, requests_of
from damt_bench.reports.listing import print_listing

_HOW_TO_MEASURE = (
    "A short run measures them: the same command with --set training.updates=50 and another --out."
)


@dataclass(frozen=True)
class Forecast:
    steps: pd.DataFrame
    """A row for each step. `seconds` is missing where no similar step has been timed."""
    seconds: float
    """The total time of the steps that have an estimate."""
    slots: int
    requests: list[Requests]
    shared: int
    """How many of the steps more than one row uses."""


def systems_using(plan: Plan) -> dict[str, list[PlannedSystem]]:
    """Return the systems that need each step, by the step's key."""
    users = defaultdict(list)
    for planned in plan.systems:
        for step in ancestry(planned.targets):
            users[step.key].append(planned)
    return users


def forecast(plan: Plan, store: StepStore, placement: Placement) -> Forecast:
    missing, users = missing_steps(plan.targets, store), systems_using(plan)
    timings = Timings(store.cache, placement.place)
    estimates = {step.key: timings.estimate(step) for step in missing}
    steps = pd.DataFrame(
        {
            "task": str(users[step.key][0].task.training),
            "step": step.label,
            "seed": "" if step.seed is None else str(step.seed),
            "state": "to run" if step.key in estimates else "stored",
            "seconds": estimates.get(step.key, 0.0),
            "used_by": ", ".join(dict.fromkeys(user.row.label for user in users[step.key])),
            "key": step.key,
        }
        for step in ancestry(plan.targets)
        if step.key in estimates or store.record(step.key)
    ).astype({"seconds": float})
    known = {key: seconds for key, seconds in estimates.items() if seconds is not None}
    seconds = total_seconds(missing, known, placement.slots)
    shared = sum(len({user.row.label for user in users[key]}) > 1 for key in steps["key"])
    return Forecast(steps, seconds, placement.slots, requests_of(missing, store), shared)


def print_forecast(found: Forecast) -> None:
    steps = found.steps
    to_run, unknown = steps["state"] == "to run", steps["seconds"].isna()
    times = steps["seconds"].fillna(0).map(clock).mask(unknown, "unknown").where(to_run, "")
    columns = steps.assign(time=times)[["task", "step", "seed", "state", "time", "used_by"]]
    print_listing(["task", "step", "seed", "state", "time", "used by"], columns.to_numpy().tolist())
    print(
        f"\n{to_run.sum()} steps to run, {(~to_run).sum()} stored. "
        f"{found.shared} are shared between systems."
    )
    time = f"{clock(found.seconds)}, {found.slots} at once, judging by similar steps that ran here"
    if not unknown.any():
        print(f"Estimated time: {time}." if to_run.any() else "Estimated time: none.")
    elif unknown.sum() == to_run.sum():
        print(f"Estimated time: unknown, as no similar steps have run here. {_HOW_TO_MEASURE}")
    else:
        print(f"Estimated time: {time}, plus {unknown.sum()} steps unknown. {_HOW_TO_MEASURE}")
    for requests in found.requests:
        print(requests)
