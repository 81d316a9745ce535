"""The `damt-bench` command."""

import importlib
import io
import sys
from importlib import metadata
from typing import Annotated, Any

import typer

from damt_bench.base.errors import InputError
from damt_bench.base.platforms import refuse_windows
from damt_bench.base.startup import prepare_process
from damt_bench.commands.examples import add_examples

# Each module of `commands` has a `command`, and imports its heavy parts when called.
COMMANDS = (
    "run",
    "compare",
    "report",
    "rank",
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


def _show_version(asked: bool) -> None:
    if asked:
        print(f"damt-bench {metadata.version('damt-bench')}")
        raise typer.Exit


def application() -> typer.Typer:
    app = typer.Typer(
        help="Compare domain adaptation methods for machine translation.",
        no_args_is_help=True,
        context_settings={"help_option_names": ["-h", "--help"]},
        pretty_exceptions_enable=False,
        rich_markup_mode=None,
    )

    @app.callback()
    def options(
        version: Annotated[
            bool, typer.Option("--version", callback=_show_version, is_eager=True, help="Show it.")
        ] = False,
    ) -> None: ...

    for name in COMMANDS:
        command = importlib.import_module(f"damt_bench.commands.{name}").command
        if isinstance(command, typer.Typer):
            app.add_typer(command, name=name)
        else:
            app.command(name, context_settings={"allow_extra_args": name == "run"})(command)
        if name == "run":
            app.command(
                "curve",
                help="Run at several sizes of one resource, and plot.",
                context_settings={"allow_extra_args": True},
            )(command)
    return app


def _name_repeated_flags(command: Any, arguments: list[str]) -> None:
    """Say when a flag that takes one value is repeated, since only the last counts."""
    while arguments and arguments[0] in getattr(command, "commands", ()):
        command, arguments = command.commands[arguments[0]], arguments[1:]
    flags = [argument.partition("=")[0] for argument in arguments]
    for option in command.params:
        if (
            not option.multiple
            and sum(flag in option.opts for flag in flags if flag[:1] == "-") > 1
        ):
            print(f"{option.opts[0]} takes one value, so only the last is used.", file=sys.stderr)


def main(arguments: list[str] | None = None) -> None:
    if arguments is None:
        prepare_process()
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        refuse_windows()
        command = typer.main.get_command(application())
        add_examples(command)
        _name_repeated_flags(command, sys.argv[1:] if arguments is None else arguments)
        command(arguments, prog_name="damt-bench")
    except InputError as error:
        print(f"Error: {error}", file=sys.stderr)
        sys.exit(2)
    except OSError as error:
        place = f"{error.filename}: " if error.filename else ""
        print(f"Error: {place}{error.strerror or error}", file=sys.stderr)
        sys.exit(2)
