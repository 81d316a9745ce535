"""`damt-bench status`."""

import sys
from collections import Counter
from typing import Annotated

import typer

from damt_bench.commands.flags import Run
from damt_bench.reports.listing import print_listing


def command(
    run: Run,
    log: Annotated[
        str | None,
        typer.Option(metavar="STEP", help="Print the logs of the steps whose names hold this."),
    ] = None,
) -> None:
    """Show each step of a run as waiting, running, done or failed, with its log."""
    from damt_bench.base.errors import unknown_name
    from damt_bench.execution.step_list import StepList, statuses

    listed = StepList.read(run)
    found = list(statuses(listed))
    if log is not None:
        chosen = [status for status in found if log in status.step.label]
        if not chosen:
            raise unknown_name("step", log, {status.step.label for status in found})
        for status in chosen:
            step = status.step
            seed = "" if step.seed is None else f", seed {step.seed}"
            print(f"== {step.label} ({step.task}{seed}): {status.state}")
            print(status.log.read_text("utf-8", "replace") if status.log else "It has no log.\n")
        return

    print_listing(
        ["task", "step", "seed", "state", "detail", "log"],
        [
            [
                status.step.task,
                status.step.label,
                "" if status.step.seed is None else status.step.seed,
                status.state,
                "see below" if status.state == "failed" else status.detail,
                status.log or "",
            ]
            for status in found
        ],
    )
    counts = Counter(status.state for status in found)
    print("\n" + ", ".join(f"{count} {state}" for state, count in sorted(counts.items())) + ".")
    for status in found:
        if status.state == "failed":
            print(f"{status.step.label} failed: {status.detail}")
    if counts["done"] < len(found) and not listed.is_live():
        print("The run has ended. Its command carries on from here.", file=sys.stderr)
    if counts["failed"]:
        raise typer.Exit(1)
