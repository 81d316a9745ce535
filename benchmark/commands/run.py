"""`damt-bench run`, and `damt-bench curve`, which is a run at several sizes."""

import re
import sys
from pathlib import Path
from typing import Annotated

import typer

from damt_bench.commands.flags import Metrics, Plugins


def command(
    context: typer.Context,
    study: Annotated[
        str | None, typer.Argument(help="A study file, or the name of a shipped study.")
    ] = None,
    methods: Annotated[
        list[str] | None,
        typer.Option(help="As in ibt,back. source and unadapted are always added."),
    ] = None,
    pairs: Annotated[
        list[str] | None, typer.Option(help="As in de-en,en-de. Default: the suite's own.")
    ] = None,
    suite: Annotated[
        str | None, typer.Option(help="starter (the default), fixture, a name or a folder.")
    ] = None,
    domains: Annotated[
        list[str] | None,
        typer.Option(help="OUT:IN,... where a+b is several. Default: the suite's own."),
    ] = None,
    preset: Annotated[
        str | None, typer.Option(help="smoke, quick (the default), base or paper.")
    ] = None,
    seeds: Annotated[list[str] | None, typer.Option(help="As in 1,2,3. Default: 1.")] = None,
    backbone: Annotated[
        str | None,
        typer.Option(
            help="encoder:NAME, transformer, rnn, xlm:NAME or hf:NAME. Default: the preset's."
        ),
    ] = None,
    assignments: Annotated[
        list[str] | None,
        typer.Option("--set", metavar="KEY=VALUE", help="A setting, or METHOD.OPTION. Repeatable."),
    ] = None,
    metrics: Metrics = None,
    primary: Annotated[
        str | None,
        typer.Option(
            metavar="METRIC", help="What gains, ranks, curves and the verdict go by. Default: bleu."
        ),
    ] = None,
    plugin: Plugins = None,
    vary: Annotated[
        list[str] | None,
        typer.Option(help="For a curve: in-parallel, in-mono, both, or out-parallel."),
    ] = None,
    sizes: Annotated[
        list[str] | None, typer.Option(help="For a curve: as in 10%,50%,100% or 1000,10k.")
    ] = None,
    executor: Annotated[str, typer.Option(help="Where steps run: local, ray or slurm.")] = "local",
    executor_option: Annotated[
        list[str] | None,
        typer.Option(
            metavar="KEY=VALUE",
            help="Ray: address, cpus, gpus. Slurm: partition, cpu_partition, time, gpus, cpus, "
            "memory, account, qos, constraint. Repeatable.",
        ),
    ] = None,
    jobs: Annotated[
        int | None,
        typer.Option(min=0, help="How many steps run at once. 0 runs them in this process."),
    ] = None,
    device: Annotated[str, typer.Option(help="For neural steps: auto, cpu or cuda.")] = "auto",
    out: Annotated[
        Path | None,
        typer.Option(
            help="The run folder. Default: runs/SUITE-PRESET, with a hash of any changes."
        ),
    ] = None,
    overwrite: Annotated[
        bool, typer.Option("--overwrite", help="Replace the results in the run folder.")
    ] = False,
    dry_run: Annotated[
        bool, typer.Option("--dry-run", help="List the steps and their times. Train nothing.")
    ] = False,
) -> None:
    """Train the methods, and print their comparison."""
    from damt_bench.base.errors import InputError
    from damt_bench.methods.core.descriptions import described_methods
    from damt_bench.planning.asked_study import asked_study
    from damt_bench.planning.study import parse_assignments

    known = described_methods()
    # A word after a flag's value would be taken for a study.
    is_value = study in known or re.fullmatch(r"\d.*|\w{2,3}-\w{2,3}|.+:.+", study or "")
    is_stray = is_value and not Path(str(study)).is_file()
    if context.args or (is_stray and any((methods, pairs, seeds, sizes, domains, metrics))):
        strays = [str(study), *context.args] if is_stray else context.args
        example = ",".join([*methods, *strays]) if methods and strays[0] in known else "ibt,back"
        raise InputError(
            f"{strays[0]!r} is not a study, and belongs to no flag. Join the values of a list with "
            f"commas, not spaces, as in --methods {example}."
        )
    if context.info_name == "curve" and not (study or vary or sizes):
        raise InputError("A curve needs --vary and --sizes, as in --sizes 10%,50%,100%.")
    lists = {
        "methods": methods,
        "pairs": pairs,
        "domains": domains,
        "seeds": seeds,
        "sizes": sizes,
        "metrics": metrics,
        "vary": vary,
    }
    given = {name: ",".join(values) for name, values in lists.items() if values}
    given |= {name: context.params[name] for name in ("suite", "preset", "backbone", "primary")}
    options = {}
    for option in executor_option or []:
        key, equals, value = map(str.strip, option.partition("="))
        if not (key and equals):
            raise InputError(f"--executor-option {option!r} is not KEY=VALUE, as in gpus=1.")
        options[key] = value
    # This refuses most mistakes before the imports below, which take seconds.
    asked = asked_study(study, given, parse_assignments(assignments or []), plugin or [])
    from damt_bench.analysis.publishing import print_tables
    from damt_bench.api import plan_study
    from damt_bench.base.locations import cache_folder
    from damt_bench.execution.executors.placement import Placement
    from damt_bench.execution.step_store import StepStore
    from damt_bench.planning.forecast import forecast, print_forecast
    from damt_bench.runner import carry_out, default_folder

    placement, store = Placement(executor, jobs, options, device), StepStore(cache_folder())
    plan = plan_study(asked, placement, study)
    if dry_run:
        print_forecast(forecast(plan, store, placement))
        return

    try:
        folder, failed = carry_out(plan, store, out or default_folder(plan), placement, overwrite)
    except KeyboardInterrupt:
        print("Stopped. The same command carries on from here.", file=sys.stderr)
        raise typer.Exit(130) from None
    print_tables(folder)
    print(f"The outputs, models and reports are in {folder.path}.", file=sys.stderr)
    if failed:
        raise typer.Exit(1)
