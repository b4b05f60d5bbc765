"""Publishing to a fleet, looking at it, and holding it back."""

from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

from ...capabilities.errors import DeskhandError, UsageError
from ..support.options import JsonFlag
from ..support.terminal import say, say_json, say_table

app = typer.Typer()
Subject = Annotated[str, typer.Argument(metavar="APP|BATCH", help="An app's name or a batch's id.")]


class ProcessKind(StrEnum):
    """The processes that `deskhand health` can check."""

    WORKER = "worker"
    KEEPER = "keeper"


@app.command(epilog="Example: deskhand publish app.yaml add-order.yaml")
def publish(
    files: Annotated[list[Path], typer.Argument(metavar="FILE...")], as_json: JsonFlag = False
) -> None:
    """Register capabilities and app profiles. A published version never changes."""
    from ...capabilities.loading.load import load_any
    from ...capabilities.loading.pairing import unmatched_rule_inputs
    from ...capabilities.model.capability import Capability
    from ...capabilities.model.proofs import unproven_commits
    from ...jobs.client.client import Client

    models = [load_any(file) for file in files]  # so that a bad file stops them all
    report: list[object] = []
    with Client() as client:
        for model in models:
            done = client.publish(model)
            report.append(done.model_dump(mode="json"))
            if not as_json:
                version = f" version {done.version}" if done.kind == "capability" else ""
                verb = "Published" if done.changed else "Unchanged:"
                say(f"{verb} {done.kind} {done.name}{version}")
            for warning in unproven_commits(model) if isinstance(model, Capability) else ():
                say(f"warning: {warning}", err=True)
        registry, apps = client.broker.registry, {model.app for model in models}
        capabilities = registry.capabilities()
        for profile in (each for each in registry.profiles() if each.app in apps):
            under = [each for each in capabilities if each.app == profile.app]
            for warning in unmatched_rule_inputs(profile, under):
                say(f"warning: {warning}", err=True)
    if as_json:
        say_json(report)


@app.command(epilog="Example: deskhand fleet --json")
def fleet(as_json: JsonFlag = False) -> None:
    """Show the workers, the queues and the apps."""
    from ...jobs.client.client import Client

    with Client() as client:
        view = client.broker.fleet
        parts = {"workers": view.workers(), "queues": view.queues(), "apps": view.apps()}
        keeper, faults = view.keeper_alive(), view.storage_faults()
        distrusted = client.broker.reconciles.distrusted()
    dumps = {name: [item.model_dump(mode="json") for item in parts[name]] for name in parts}
    if as_json:
        reconciles = [each.model_dump(mode="json") for each in distrusted]
        say_json(
            {
                "keeper": keeper,
                **dumps,
                "distrusted_reconciles": reconciles,
                "storage_faults": faults,
            }
        )
        return
    say("A keeper is running." if keeper else "No keeper is running: lost runs are not recovered.")
    for fault in faults:
        say(f"Storage fault: {fault}")
    for name, rows in dumps.items():
        say(f"\n{name.capitalize()}" if rows else f"\nNo {name}.")
        if rows:
            say_table(list(rows[0]), (list(row.values()) for row in rows))
    if distrusted:
        say(
            "\nThese reconciles missed a record that had just been written, so a doubt now waits "
            "for a person. Correct each in a new version."
        )
        say_table(
            ["capability", "version", "step", "missed run"],
            ([each.capability, each.version, each.step, each.run_id] for each in distrusted),
        )


@app.command(epilog="Example: deskhand health worker")
def health(part: Annotated[ProcessKind, typer.Argument(help="What must be alive.")]) -> None:
    """A container's health check. Passes if such a process on this host reports to Redis."""
    import socket

    from ...jobs.client.client import Client

    with Client() as client:
        view = client.broker.fleet
        alive = view.keepers() if part is ProcessKind.KEEPER else view.workers()
    if socket.gethostname() not in {process.host for process in alive}:
        raise DeskhandError(f"No {part} on this host reports to Redis.")


@app.command(epilog="Example: deskhand pause my-app")
def pause(subject: Subject) -> None:
    """Start no more runs of an app or a batch. Those that have started finish."""
    _set_paused(subject, True)
    say(f"Paused. To go on: deskhand resume {subject}")


@app.command(epilog="Example: deskhand resume my-app")
def resume(subject: Subject) -> None:
    """Go on with a paused app or batch. An app that was down is tried again at once."""
    _set_paused(subject, False)
    say("Resumed.")


def _set_paused(subject: str, paused: bool) -> None:
    from ...broker.errors import NotFound
    from ...jobs.client.client import Client

    with Client() as client:
        view = client.broker.fleet
        apps = [each.app for each in view.apps()]
        if subject in apps:
            (view.pause if paused else view.resume)(subject)
            return
        try:
            batch = client.get_batch(subject)
        except NotFound:
            raise UsageError(
                f'"{subject}" is neither a batch nor an app. The apps: {", ".join(apps) or "none"}.'
            ) from None
        (batch.pause if paused else batch.resume)()
