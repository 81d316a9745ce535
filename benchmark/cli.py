"""The `damt-bench` command."""

import importlib
import io
import os
import sys

import typer

from damt_bench.datasets.errors import InputError

# Each module of `commands` has a `command`, and imports its heavy parts when called.
COMMANDS = (
    "run",
    "compare",
    "report",
    "check",
    "data",
    "methods",
    "translate",
    "export",
    "add",
    "select",
    "status",
    "cache",
)


def application() -> typer.Typer:
    app = typer.Typer(
        help="Compare domain adaptation methods for machine translation.",
        no_args_is_help=True,
        add_completion=False,
        pretty_exceptions_enable=False,
        rich_markup_mode=None,
    )
    app.callback()(lambda: None)
    for name in COMMANDS:
        command = importlib.import_module(f"damt_bench.commands.{name}").command
        if isinstance(command, typer.Typer):
            app.add_typer(command, name=name)
        else:
            app.command(name)(command)
        if name == "run":
            app.command("curve", help="Run at several sizes of one resource, and plot.")(command)
    return app


def main(arguments: list[str] | None = None) -> None:
    # Threads that spin while idle make a busy machine crawl. This is read when torch loads.
    os.environ.setdefault("OMP_WAIT_POLICY", "PASSIVE")
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        application()(arguments, prog_name="damt-bench")
    except InputError as error:
        print(f"Error: {error}", file=sys.stderr)
        sys.exit(2)
    except OSError as error:
        place = f"{error.filename}: " if error.filename else ""
        print(f"Error: {place}{error.strerror or error}", file=sys.stderr)
        sys.exit(2)
