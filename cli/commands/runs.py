"""Queueing one run, and looking after runs that are queued."""

from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from ...capabilities.errors import UsageError
from ..support import options, queueing
from ..support.records import Records, check_records, write_records
from ..support.summary import batch_exit_code, exit_with, print_batch, print_result
from ..support.terminal import say, say_json, say_table

if TYPE_CHECKING:
    from ...jobs.client.client import Client
    from ...jobs.client.handles import Batch, Run

app = typer.Typer()
AnyId = Annotated[str, typer.Argument(metavar="ID", help="A run's id, or a batch's.")]


class ResolveChoice(StrEnum):
    """What a person found in the app, as `deskhand resolve` takes it."""

    DONE = "done"
    NOT_DONE = "not-done"


@app.command(
    epilog="Example: deskhand submit add-order -i number=A-1 --key A-1 --wait",
)
def submit(
    capability_id: queueing.CapabilityId,
    pairs: options.InputPairs = None,
    inputs: options.InputsJson = None,
    key: Annotated[str | None, typer.Option(help="The same key never runs twice.")] = None,
    wait: Annotated[bool, typer.Option("--wait", help="Wait for the result.")] = False,
    timeout: Annotated[
        float | None, typer.Option(min=0, max=1e8, help="Wait, for this many seconds at most.")
    ] = None,
    out: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Wait, and write --records to this file.")
    ] = None,
    records: Records = None,
    priority: queueing.PriorityOption = queueing.Priority.NORMAL,
    app_name: queueing.AppName = None,
    version: queueing.Version = None,
    tags: queueing.Tags = None,
    rehearse: queueing.Rehearse = False,
    retry: queueing.Retry = False,
    not_before: queueing.NotBefore = None,
    deadline: queueing.Deadline = None,
    screenshots: queueing.Screenshots = False,
    date_order: options.DateOrder = None,
    decimal: options.DecimalMark = None,
    as_json: options.JsonFlag = False,
) -> None:
    """Queue one run."""
    from ...capabilities.values.convert import Conventions, parse_inputs
    from ...jobs.client.client import Client

    raw = options.gather_inputs(pairs, inputs)
    with Client() as client:
        capability = client.broker.registry.capability(capability_id, version)
        if out and not records:
            raise UsageError("--out needs --records OUTPUT, the list to write.")
        check_records(capability, records, out)
        run = client.submit(
            capability.id,
            parse_inputs(capability.inputs, raw, conventions=Conventions(date_order, decimal)),
            key=key,
            retry=retry,
            priority=priority.value,
            app=app_name,
            version=capability.version,
            tags=tags or (),
            rehearse=rehearse,
            not_before=not_before,
            deadline=deadline,
            screenshot_each_step=screenshots,
        )
        if not run.created:
            say("This key already has a run, so nothing new was queued.", err=True)
        result = run.result()
        if not result.finished:
            queueing.warn_if_no_worker(client, capability.surface)
            if wait or out or timeout is not None:
                try:
                    result = run.wait(timeout)
                except KeyboardInterrupt:
                    say(f"The run goes on. To stop it: deskhand cancel {run.id}", err=True)
                    print_result(run.result(), as_json)
                    raise typer.Exit(queueing.INTERRUPTED) from None
    if out and records:
        result = write_records(result, capability, records, out, as_json=as_json)
    print_result(result, as_json)
    exit_with(result)


@app.command(epilog="Example: deskhand status RUN --json")
def status(
    run_id: AnyId,
    events: Annotated[bool, typer.Option("--events", help="Print a run's timeline.")] = False,
    as_json: options.JsonFlag = False,
) -> None:
    """Show a run or a batch as it stands. Once it is over, exit with its code."""
    import json

    from ...jobs.client.client import Client
    from ...jobs.client.handles import Batch

    with Client() as client:
        found = _find(client, run_id)
        if isinstance(found, Batch):
            state = found.status()
            print_batch(client, state, as_json)
            raise typer.Exit(batch_exit_code(state) if state.finished else 0)
        result = found.result()
        if not events:
            print_result(result, as_json)
            if result.status == "in_doubt" and not as_json:
                say(f"Then: deskhand resolve {run_id} done|not-done --attempt {result.attempts}")
        elif as_json:
            say_json([event.model_dump(mode="json") for event in found.events()])
        else:
            say_table(
                ["at", "attempt", "event", "step", "detail"],
                (
                    [
                        f"{e.at:%X}",
                        e.attempt,
                        e.kind,
                        e.step,
                        json.dumps(e.detail, ensure_ascii=False),
                    ]
                    for e in found.events()
                ),
            )
    exit_with(result)


@app.command(epilog="Example: deskhand runs --status in_doubt")
def runs(
    statuses: Annotated[list[str] | None, typer.Option("--status", help="Repeatable.")] = None,
    capability: Annotated[str | None, typer.Option(metavar="ID")] = None,
    app_name: Annotated[str | None, typer.Option("--app", metavar="NAME")] = None,
    batch: Annotated[str | None, typer.Option(metavar="ID")] = None,
    limit: Annotated[int, typer.Option(min=1, max=500)] = 20,
    as_json: options.JsonFlag = False,
) -> None:
    """List runs, newest first."""
    from typing import get_args

    from ...capabilities.runs.result import Status
    from ...jobs.client.client import Client

    known: tuple[Status, ...] = get_args(Status)
    if unknown := set(statuses or ()) - set(known):
        raise UsageError(f'There is no status "{min(unknown)}". Choose from: {", ".join(known)}.')
    wanted: list[Status] = [each for each in known if each in (statuses or ())]
    with Client() as client:
        found = client.broker.lists.runs(wanted, capability, app_name, batch, limit).items
    if as_json:
        say_json([result.model_dump(mode="json") for result in found])
        return
    say_table(
        ["run", "capability", "row", "status", "why"],
        (
            [r.run_id, r.capability, r.row, r.status, r.error.code if r.error else r.outcome]
            for r in found
        ),
    )


@app.command(epilog="Example: deskhand cancel RUN")
def cancel(run_id: AnyId, as_json: options.JsonFlag = False) -> None:
    """Cancel a run, or the rest of a batch. A write that has begun is still accounted for."""
    from ...jobs.client.client import Client
    from ...jobs.client.handles import Batch

    with Client() as client:
        found = _find(client, run_id)
        if isinstance(found, Batch):
            say(f"Runs cancelled: {found.cancel()}", err=True)
            print_batch(client, found.status(), as_json)
            return
        result = found.cancel()
    if not result.finished:
        say("Its worker has been told to stop.", err=True)
    elif result.status != "aborted":
        say("It was already over, and stays as it is.", err=True)
    print_result(result, as_json)


@app.command(epilog="Example: deskhand resolve RUN not-done --attempt 1")
def resolve(
    run_id: Annotated[str, typer.Argument(metavar="RUN", help="A run that is in_doubt.")],
    finding: Annotated[ResolveChoice, typer.Argument(help="Whether the write is in the app.")],
    attempt: Annotated[
        int | None,
        typer.Option(
            min=0, help="The run's attempts before you looked. Refused if it has been tried since."
        ),
    ] = None,
    pairs: Annotated[
        list[str] | None,
        typer.Option(
            "--output",
            metavar="NAME=VALUE",
            help="With done: an output that you found. Repeatable.",
        ),
    ] = None,
    as_json: options.JsonFlag = False,
) -> None:
    """Settle a run that is in doubt, after you have looked in the app."""
    from ...jobs.client.client import Client

    outputs: dict[str, str] = {}
    for pair in pairs or ():
        name, equals, value = pair.partition("=")
        if not equals or name.strip() in outputs:
            raise UsageError("Write each --output once, as NAME=VALUE.")
        outputs[name.strip()] = value
    with Client() as client:
        run = client.run(run_id)
        result = run.resolve(finding is ResolveChoice.DONE, attempt=attempt, outputs=outputs)
    print_result(result, as_json)


def _find(client: "Client", any_id: str) -> "Run | Batch":
    from ...broker.errors import NotFound

    try:
        return client.run(any_id)
    except NotFound as no_run:
        try:
            return client.get_batch(any_id)
        except NotFound:
            raise no_run from None
