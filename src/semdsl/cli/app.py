"""The `semdsl` command: finds the subcommand, and turns errors into one line and an exit status."""

import gc
import sys
from importlib import import_module

import typer

from semdsl.runtime.errors import EXPECTED, UsageError, describe

#: Each is a module of this package whose `command` is a function or a group.
COMMANDS = (
    "reconstruct",
    "binarize",
    "render",
    "score",
    "lint",
    "fmt",
    "edit",
    "convert",
    "info",
    "generate",
    "calibrate",
    "implant",
    "measure",
    "inspect",
    "train",
    "evaluate",
    "lsp",
)


def _show_version(asked: bool) -> None:
    if asked:
        from importlib.metadata import version

        print(f"semdsl {version('semdsl')}")
        raise typer.Exit


def _root(
    version: bool = typer.Option(
        False, "--version", callback=_show_version, is_eager=True, help="Print the version."
    ),
) -> None:
    """SEM images to short, editable programs, and programs to labelled training data."""


def main(arguments: list[str] | None = None) -> None:
    """Run the command line. Exits with 0 if all is well, 1 for bad input, 2 for a wrong call."""
    if arguments is None:
        arguments = sys.argv[1:]
        # Importing numba makes objects by the million and frees none: collecting often is waste.
        gc.set_threshold(100_000)
    app = typer.Typer(no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False)
    app.callback()(_root)
    # Loading only the command that was called keeps start-up short.
    for name in [name for name in arguments[:1] if name in COMMANDS] or COMMANDS:
        command = import_module(f"semdsl.cli.{name}").command
        if isinstance(command, typer.Typer):
            app.add_typer(command, name=name)
        else:
            app.command(name)(command)
    try:
        app(arguments, prog_name="semdsl")
    except EXPECTED as error:
        print(describe(error), file=sys.stderr)
        sys.exit(2 if isinstance(error, UsageError) else 1)
