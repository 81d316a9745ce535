"""`damt-bench cache`."""

from typing import Annotated

import typer

from damt_bench.reports.listing import print_listing

command = typer.Typer(help="Show the cache's size, or prune it.")


def _size(count: int) -> str:
    from rich.filesize import decimal

    return decimal(count)


@command.callback(invoke_without_command=True)
def show(context: typer.Context) -> None:
    """Show the cache's size, or prune it."""
    if context.invoked_subcommand:
        return
    from damt_bench.base.locations import cache_folder
    from damt_bench.execution import own_files, pruning

    cache = cache_folder()
    print(f"The cache is {cache}. DAMT_BENCH_CACHE moves it.\n")
    sizes, holds = pruning.sizes(cache), dict(pruning.PARTS)
    holds["steps"] = f"{len(list(own_files.step_folders(cache, 'steps')))} {holds['steps']}"
    rows = [[part, _size(sizes[part]), holds[part]] for part in holds]
    print_listing(["folder", "size", "holds"], [*rows, ["total", _size(sum(sizes.values())), ""]])


@command.command()
def prune(
    older_than: Annotated[
        float, typer.Option(min=0, metavar="DAYS", help="Only steps unused for so long.")
    ] = 0,
    everything: Annotated[
        bool, typer.Option("--all", help="Also the steps of unfinished runs, and the corpora.")
    ] = False,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Remove nothing.")] = False,
) -> None:
    """Remove stored steps. Run folders stay whole, and running runs keep what they need."""
    from damt_bench.base.errors import InputError
    from damt_bench.base.locations import cache_folder
    from damt_bench.execution import pruning

    if everything and older_than:
        raise InputError("--all takes no --older-than. Give one of them.")
    pruned = pruning.prune(cache_folder(), older_than, everything, dry_run)
    freed = _size(pruned.files.total - pruned.files.linked_elsewhere)
    print(f"{'Would remove' if dry_run else 'Removed'} {pruned.steps} steps, freeing {freed}.")
    if pruned.foreign:
        print(f"Kept {pruned.foreign} files that damt-bench cannot tell to be its own.")
    for claim in pruned.live:
        print(f"Kept what {claim.needs.run_folder or 'another command'} needs: it is running.")
    for claim in pruned.unfinished:
        print(f"Kept the steps of the unfinished run {claim.needs.run_folder}. --all removes them.")
