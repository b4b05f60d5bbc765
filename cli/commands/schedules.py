"""Runs by the clock, and for each file that arrives."""

from collections.abc import Generator
from contextlib import closing, contextmanager
from datetime import datetime
from typing import TYPE_CHECKING, Annotated

import typer

from ..support import options, queueing, sheet_options
from ..support.terminal import say, say_json, say_table

if TYPE_CHECKING:
    from ...broker.broker import Broker

app = typer.Typer(help="Runs by the clock, and for each file that arrives.", no_args_is_help=True)
Name = Annotated[str, typer.Argument(help="The schedule's name.")]


@app.command(
    epilog='Example: deskhand schedule add nightly add-order --cron "0 2 * * *" --folder in'
)
def add(
    name: Name,
    capability_id: queueing.CapabilityId,
    cron: Annotated[
        str | None, typer.Option(metavar="EXPR", help="Minute, hour, day, month and weekday.")
    ] = None,
    timezone: Annotated[
        str, typer.Option("--timezone", "--tz", metavar="ZONE", help="Of --cron, as Europe/Paris.")
    ] = "UTC",
    folder: Annotated[
        str | None,
        typer.Option(metavar="DIR", help="Each file in it is a batch. Or s3://bucket/prefix."),
    ] = None,
    settle: Annotated[
        float,
        typer.Option(min=0, max=86_400, metavar="S", help="Seconds that a file must not change."),
    ] = 8,
    key_column: sheet_options.KeyColumns = None,
    stop_after: sheet_options.StopAfter = None,
    group_by: sheet_options.GroupBy = None,
    renames: sheet_options.Renames = None,
    constants: sheet_options.Constants = None,
    source: sheet_options.Source = None,
    source_output: sheet_options.SourceOutput = None,
    source_inputs: sheet_options.SourceInputs = None,
    sheet: sheet_options.SheetName = None,
    encoding: sheet_options.Encoding = None,
    skip_invalid: sheet_options.SkipInvalid = False,
    date_order: options.DateOrder = None,
    decimal: options.DecimalMark = None,
    priority: queueing.PriorityOption = queueing.Priority.NORMAL,
    app_name: queueing.AppName = None,
    version: queueing.Version = None,
    tags: queueing.Tags = None,
    rehearse: queueing.Rehearse = False,
    retry: queueing.Retry = False,
    not_before: Annotated[
        float | None,
        typer.Option(parser=queueing.parse_span, metavar="SPAN", help="Start later, as +90m."),
    ] = None,
    deadline: Annotated[
        float | None,
        typer.Option(
            parser=queueing.parse_span, metavar="SPAN", help="Fail what has not started by +4h."
        ),
    ] = None,
    screenshots: queueing.Screenshots = False,
    as_json: options.JsonFlag = False,
) -> None:
    """Add a schedule. With --cron and --folder, files wait for the next time.

    With no --folder and no --from, each time starts one run, whose inputs are those of --set.
    """
    from ...broker.fleet.schedules import Schedule
    from ...jobs.schedules.definition import add_schedule

    sheet_options.check_source_options(source, source_output, source_inputs)
    schedule = Schedule(
        name=name,
        capability=capability_id,
        cron=cron,
        timezone=timezone,
        folder=folder,
        settle_s=settle,
        source=source,
        source_output=source_output,
        source_inputs=sheet_options.parse_pairs(source_inputs, "--input"),
        constants=sheet_options.parse_pairs(constants, "--set"),
        rename=sheet_options.parse_renames(renames),
        key_columns=tuple(key_column or ()),
        group_by=tuple(group_by or ()),
        sheet=sheet,
        encoding=encoding,
        date_order=date_order,
        decimal=decimal,
        skip_invalid=skip_invalid,
        stop_after=stop_after,
        priority=priority.value,
        app=app_name,
        version=version,
        tags=tuple(tags or ()),
        rehearse=rehearse,
        retry=retry,
        screenshot_each_step=screenshots,
        not_before_s=not_before,
        deadline_s=deadline,
    )
    with _broker() as broker:
        next_at = add_schedule(broker, schedule).next_at
        if not broker.fleet.keeper_alive():
            say("No keeper is running, so no schedule fires. Start one: deskhand keeper", err=True)
    if as_json:
        say_json({"name": name, "next_at": next_at and next_at.isoformat()})
    else:
        say(f"Added {name}. Next: {_next(next_at, timezone)}.")


@app.command("list", epilog="Example: deskhand schedule list")
def list_all(as_json: options.JsonFlag = False) -> None:
    """List the schedules, each with its next and last time."""
    from ...jobs.schedules.views import list_schedules

    with _broker() as broker:
        found = list_schedules(broker)
    if as_json:
        say_json([each.model_dump(mode="json") for each in found])
        return
    rows: list[list[object]] = []
    for each in found:
        last = (f"{_local(f.at, each.timezone)} {f.state} {f.summary}" for f in each.firings)
        when = [_next(each.next_at, each.timezone), each.problem or next(last, "never").strip()]
        rows.append([each.name, each.capability, each.cron, each.folder, *when])
    say_table(("NAME", "CAPABILITY", "CRON", "FOLDER", "NEXT", "LAST"), rows)


@app.command(epilog="Example: deskhand schedule remove nightly")
def remove(name: Name) -> None:
    """Remove a schedule. Runs that it has queued go on."""
    from ...broker.fleet.schedules import Schedules

    with _broker() as broker:
        Schedules(broker.store).remove(name)
    say(f"Removed {name}.")


def _next(at: datetime | None, zone: str) -> str:
    return _local(at, zone) if at else "when a file arrives"


def _local(at: datetime, zone: str) -> str:
    from ...jobs.schedules.cron import time_zone

    return f"{at.astimezone(time_zone(zone)):%Y-%m-%d %H:%M %Z}"


@contextmanager
def _broker() -> Generator["Broker"]:
    from ...broker.broker import Broker
    from ...capabilities.settings import load_settings

    with closing(Broker(load_settings())) as broker:
        yield broker
