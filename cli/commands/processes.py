"""The long-lived processes: `up` for all of them, and a command for each."""

from contextlib import suppress
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from ..support.terminal import say

if TYPE_CHECKING:
    from ...workers.up.fleet import LocalFleet

app = typer.Typer()

Concurrency = Annotated[
    int, typer.Option(min=1, max=64, help="How many runs a browser worker does at once.")
]


class WorkerKind(StrEnum):
    """The surfaces that `deskhand worker` can serve."""

    BROWSER = "browser"
    DESKTOP = "desktop"


@app.command(epilog="Example: deskhand up --workers 2")
def up(
    directory: Annotated[
        Path | None,
        typer.Option("--dir", help="Holds the data, secrets and logs.", show_default=".deskhand"),
    ] = None,
    port: Annotated[
        int | None,
        typer.Option(min=0, max=65535, help="The console's port.", show_default="8400, if free"),
    ] = None,
    workers: Annotated[int, typer.Option(min=0, max=64, help="How many browser workers.")] = 1,
    concurrency: Concurrency = 4,
) -> None:
    """Run a whole fleet on this machine, until Ctrl-C.

    Once it is ready, DIR/env holds the settings that reach it.
    """
    from ...capabilities.settings import UP_DIR, load_settings
    from ...workers.up.fleet import Plan, local_fleet
    from ...workers.up.supervisor import Stopping

    plan = Plan(directory or UP_DIR, workers, concurrency, port)
    with local_fleet(plan, load_settings(find_up=False), _warn) as fleet:
        fleet.supervisor.catch_signals()
        with suppress(Stopping):
            fleet.start()
            announce(fleet)
            fleet.supervisor.watch()
            _warn("Letting the running runs finish. Press Ctrl-C again to stop at once.")
        fleet.drain()


def announce(fleet: "LocalFleet") -> None:
    """Print the fleet's addresses and folders, but no secret: this output is often logged."""
    import shlex

    say(
        "Deskhand is up. Ctrl-C stops it.\n"
        f"  Console   {fleet.settings.console_url}  (sign in with DESKHAND_TOKEN)\n"
        f"  Flower    {fleet.settings.flower_url}  (sign in with DESKHAND_FLOWER_AUTH)\n"
        f"  Evidence  {fleet.settings.evidence}\n"
        f"  Logs      {fleet.home.path / 'logs'}\n"
        f"  Settings  {fleet.home.env_file}  (holds both secrets)\n"
        f"To reach it from any folder: set -a; . {shlex.quote(str(fleet.home.env_file))}; set +a"
    )


def _warn(text: str) -> None:
    with suppress(OSError):  # the terminal may be gone, and the fleet must still drain
        say(text, err=True)


@app.command(epilog="Example: deskhand worker browser --concurrency 4")
def worker(
    kind: Annotated[WorkerKind, typer.Argument(help="The surface that it acts on.")],
    concurrency: Concurrency = 4,
    headed: Annotated[bool, typer.Option("--headed", help="Show the browser's windows.")] = False,
    no_discovery: Annotated[
        bool, typer.Option("--no-discovery", help="Take no discovery, task or repair job.")
    ] = False,
) -> None:
    """Run one worker. On SIGTERM it finishes its runs, and takes no more."""
    from ...capabilities.settings import load_settings

    if kind is WorkerKind.DESKTOP:
        from ...workers import desktop

        desktop.serve(load_settings(), discovery=not no_discovery)
    else:
        from ...workers.browser import serve

        serve(load_settings(), concurrency=concurrency, headed=headed, discovery=not no_discovery)


@app.command(epilog="Example: deskhand keeper")
def keeper() -> None:
    """Run a keeper, which recovers the runs whose worker vanished. A fleet needs one or more."""
    from ...capabilities.settings import load_settings
    from ...workers.keeper import serve

    serve(load_settings())


@app.command(epilog="Example: deskhand flower --port 5555")
def flower(
    host: Annotated[str, typer.Option(help="The address to listen on.")] = "127.0.0.1",
    port: Annotated[int, typer.Option(min=1, max=65535, help="The port to listen on.")] = 5555,
) -> None:
    """Run Flower. It is read-only, and asks for the password in DESKHAND_FLOWER_AUTH."""
    from ...capabilities.settings import load_settings
    from ...workers.flower import serve

    serve(load_settings(), host, port)
