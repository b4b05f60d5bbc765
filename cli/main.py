"""The `deskhand` command. Each group of commands registers here, and imports its work lazily."""

import atexit
import gc
import sys
from typing import Annotated

import typer

from ..capabilities.errors import DeskhandError, UsageError
from ..capabilities.system import refuse_windows
from .commands import (
    batch,
    cases,
    connect,
    console,
    demo,
    desktop,
    discover,
    doctor,
    files,
    fleet,
    init,
    processes,
    run,
    runs,
    schedules,
    upkeep,
)
from .support.options import expand_input_pairs
from .support.terminal import say

app = typer.Typer(
    help="A typed API for business software that has none.",
    no_args_is_help=True,
    # Rich would triple the time that --help takes, and read brackets in messages as markup.
    rich_markup_mode=None,
    context_settings={"max_content_width": 100},
    # A traceback's locals would show inputs and secrets.
    pretty_exceptions_enable=False,
)
app.command(epilog="Example: deskhand run add-order.yaml --app app.yaml -i number=A-1")(run.run)
app.command(epilog="Example: deskhand validate app.yaml add-order.yaml")(files.validate)
app.command(epilog="Example: deskhand verify evidence/RUN")(files.verify)
app.command(epilog="Example: deskhand schema profile > profile.schema.json")(files.schema)
for commands in (init, doctor, runs, batch, processes, fleet, upkeep, console, discover, desktop):
    app.add_typer(commands.app)
app.add_typer(connect.app)
app.add_typer(cases.app)
app.add_typer(schedules.app, name="schedule")
app.add_typer(demo.app, name="demo")


def _print_version(wanted: bool) -> None:
    if wanted:
        from importlib.metadata import version

        say(f"deskhand {version('deskhand')}")
        raise typer.Exit


@app.callback()
def _options(
    context: typer.Context,
    _version: Annotated[
        bool,
        typer.Option("--version", callback=_print_version, is_eager=True, help="Show the version."),
    ] = False,
) -> None:
    """A typed API for business software that has none."""
    if context.invoked_subcommand in ("up", "worker", "keeper", "flower", "locate"):
        refuse_windows(f"`deskhand {context.invoked_subcommand}`")


def main() -> None:
    # Exit faster: otherwise Python scans every imported module for garbage, more than once.
    atexit.register(gc.freeze)
    try:
        app(expand_input_pairs(sys.argv[1:]), prog_name="deskhand")
    except DeskhandError as error:
        say(str(error), err=True)
        sys.exit(2 if isinstance(error, UsageError) else 1)
