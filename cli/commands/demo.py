"""`deskhand demo`: fictional legacy apps to try things on."""

import os
import signal
from contextlib import ExitStack, closing, suppress
from enum import StrEnum
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING, Annotated

import typer

from ...capabilities.errors import UsageError

if TYPE_CHECKING:
    from ...demo.site import Site

app = typer.Typer(help="Fictional legacy apps to try Deskhand on.", no_args_is_help=True)


class DemoApp(StrEnum):
    """The demo apps, as the command line names them."""

    CREDIT_UNION = "credit-union"
    LEDGER = "ledger"


Name = Annotated[DemoApp, typer.Argument(help="Which app.")]


def _site_class(name: DemoApp) -> "type[Site]":
    from ...demo.credit_union.site import CreditUnion
    from ...demo.ledger.site import Ledger

    return CreditUnion if name is DemoApp.CREDIT_UNION else Ledger


@app.command(epilog="Example: deskhand demo serve ledger --port 8001 --fault drop_reply=10%")
def serve(
    name: Name,
    host: Annotated[str, typer.Option(help="The address to listen on.")] = "127.0.0.1",
    port: Annotated[
        int | None,
        typer.Option(min=0, max=65535, help="By default, its profile's. 0 picks a free one."),
    ] = None,
    db: Annotated[
        Path | None, typer.Option(metavar="FILE", help="The SQLite file; else a temporary one.")
    ] = None,
    fault: Annotated[
        list[str] | None,
        typer.Option(help="NAME, NAME=3 (three times) or NAME=10%. See `deskhand demo faults`."),
    ] = None,
    delay: Annotated[
        float, typer.Option(min=0, max=3600, help="Seconds that a slow or late reply takes.")
    ] = 2,
    seed: Annotated[int, typer.Option(help="Seeds the faults that strike by chance.")] = 0,
) -> None:
    """Serve a demo app until Ctrl-C. Its password comes from the environment."""
    from ...demo.server import Server

    site_class = _site_class(name)
    password = os.environ.get(site_class.password_variable)
    if not password:
        raise UsageError(
            f"{site_class.password_variable} is not set. Set it to a password of your choice, "
            "here and where the runs are made."
        )
    port = site_class.default_port if port is None else port
    with ExitStack() as stack, suppress(KeyboardInterrupt):
        db = db or Path(stack.enter_context(TemporaryDirectory())) / f"{name}.sqlite"
        site = site_class(db, password)
        stack.enter_context(closing(site.db))
        site.faults.delay_s = delay
        site.faults.seed(seed)
        for spec in fault or ():
            site.faults.set(spec)
        try:
            server = stack.enter_context(Server(site, host, port))
        except OSError as error:
            raise UsageError(
                f"Can't listen on {host}, port {port}: {error.strerror}. "
                "Pass another --host or --port."
            ) from error
        signal.signal(signal.SIGTERM, signal.default_int_handler)
        typer.echo(f"Serving {name} at {server.url}")
        typer.echo(f"Database: {db}\nProfile and capabilities: {site.folder}")
        server.serve_forever()


@app.command(epilog="Example: deskhand demo faults credit-union")
def faults(name: Name) -> None:
    """List the ways in which a demo app can be made to misbehave."""
    for fault, effect in _site_class(name).known_faults.items():
        typer.echo(f"{fault:22}{effect}")


@app.command(epilog="Example: deskhand demo path credit-union")
def path(name: Name) -> None:
    """Print the folder with a demo app's profile, capabilities and sample rows."""
    typer.echo(_site_class(name).folder)


@app.command(epilog="Example: deskhand demo tour --stay")
def tour(
    stay: Annotated[
        bool, typer.Option("--stay", help="Then stay up, with a run that waits for a person.")
    ] = False,
) -> None:
    """Learn a task and replay it through the queue. It uses the demo credit union, and no key."""
    from ..support.tour import run_tour

    raise typer.Exit(run_tour(stay=stay))
