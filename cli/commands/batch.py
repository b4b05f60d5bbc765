"""A spreadsheet in, and a spreadsheet out."""

from collections.abc import Sequence
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import Annotated

import typer

from ...capabilities.errors import UsageError
from ..support import options, queueing
from ..support.terminal import say, say_json

app = typer.Typer()
_CUT_SHORT = (
    "Stopped while queueing. The rows that were queued will run; `deskhand runs` lists them. "
    "With a key, the same command queues only the rest."
)

Out = Annotated[
    Path | None,
    typer.Option(metavar="FILE", help="The rows with their results: .csv, .tsv, .xlsx or .jsonl."),
]


@app.command(
    epilog="Example: deskhand batch add-order orders.xlsx --key-column number --out done.xlsx",
)
def batch(
    capability_id: Annotated[
        str, typer.Argument(metavar="ID", help="A published capability; with --check, or a file.")
    ],
    file: Annotated[str, typer.Argument(help="CSV, TSV, xlsx, JSON or JSON Lines; - is stdin.")],
    key_column: Annotated[
        list[str] | None,
        typer.Option(metavar="COLUMN", help="Makes each row's key, besides the capability's own."),
    ] = None,
    stop_after: Annotated[
        int | None, typer.Option(min=1, metavar="N", help="Pause after N failures in a row.")
    ] = None,
    out: Out = None,
    check: Annotated[
        bool, typer.Option("--check", help="Only print the rows as understood, as JSON Lines.")
    ] = False,
    wait: Annotated[bool, typer.Option(help="Wait for the last result.")] = True,
    group_by: Annotated[
        list[str] | None,
        typer.Option(metavar="COLUMN", help="Rows that share it make one run."),
    ] = None,
    renames: Annotated[
        list[str] | None,
        typer.Option("--map", metavar="COLUMN=INPUT", help="Rename a column."),
    ] = None,
    sheet: Annotated[str | None, typer.Option(help="Which sheet of a workbook.")] = None,
    encoding: Annotated[str | None, typer.Option(help="Such as cp1251; else detected.")] = None,
    skip_invalid: Annotated[
        bool,
        typer.Option("--skip-invalid", help="Queue the valid rows."),
    ] = False,
    date_order: options.DateOrder = None,
    decimal: options.DecimalMark = None,
    priority: queueing.PriorityOption = queueing.Priority.NORMAL,
    app_name: queueing.AppName = None,
    version: queueing.Version = None,
    tags: queueing.Tags = None,
    rehearse: queueing.Rehearse = False,
    retry: queueing.Retry = False,
    not_before: queueing.NotBefore = None,
    deadline: queueing.Deadline = None,
    screenshots: queueing.Screenshots = False,
    as_json: options.JsonFlag = False,
) -> None:
    """Queue a run per row of a file, and wait for them.

    Every row is checked before any is queued. The exit code is 0 only if every row's would be.
    """
    from ...broker.errors import NotFound
    from ...capabilities.loading.load import load_capability
    from ...jobs.client.client import Client
    from ...jobs.client.submission import Options
    from ...jobs.sheets import SheetOptions, check_destination, read_sheet
    from ..support.follow import wait_and_report

    if out:
        check_destination(out, file)
    reading = SheetOptions(
        key_columns=tuple(key_column or ()),
        group_by=tuple(group_by or ()),
        rename=_renames(renames or ()),
        sheet=sheet,
        date_order=date_order,
        decimal=decimal,
        encoding=encoding,
        skip_invalid=skip_invalid,
    )
    with ExitStack() as stack:
        client = None
        if Path(capability_id).suffix.lower() not in {".yaml", ".yml", ".json"}:
            client = stack.enter_context(Client())
            capability = client.broker.registry.capability(capability_id, version)
        elif check:
            capability = load_capability(Path(capability_id))
        else:
            raise UsageError(f"A batch takes an id. First: deskhand publish {capability_id}")
        rows = stack.enter_context(read_sheet(file, capability, reading))
        terms = Options(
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
        if client is not None:
            # --check needs no published profile. If one is missing, queueing reports it below.
            with suppress(NotFound):
                client.check_batch(capability.id, rows, **terms)
        for line in (*rows.notes, *rows.faults):
            say(line, err=True)
        if check or client is None:
            for entry in rows:
                say_json(entry.inputs)
            raise typer.Exit(1 if rows.skipped else 0)
        queueing.warn_if_no_worker(client, capability.surface)
        try:
            name = Path(file).name
            queued = client.batch(capability.id, rows, name=name, stop_after=stop_after, **terms)
        except KeyboardInterrupt:
            say(_CUT_SHORT, err=True)
            raise typer.Exit(queueing.INTERRUPTED) from None
        say(f"Queued batch {queued.id}", err=True)
        code = wait_and_report(
            client, queued, wait=wait, out=out, as_json=as_json, skipped=rows.skipped
        )
    raise typer.Exit(code)


@app.command(epilog="Example: deskhand results BATCH --out done.csv")
def results(
    batch_id: Annotated[str, typer.Argument(metavar="BATCH", help="A batch's id.")],
    out: Out = None,
    wait: Annotated[bool, typer.Option("--wait", help="First wait for the last result.")] = False,
    as_json: options.JsonFlag = False,
) -> None:
    """Fetch a batch's results again, as they stand now."""
    from ...jobs.client.client import Client
    from ...jobs.sheets import check_destination
    from ..support.follow import wait_and_report

    if out:
        check_destination(out)
    with Client() as client:
        code = wait_and_report(
            client, client.get_batch(batch_id), wait=wait, out=out, as_json=as_json
        )
    raise typer.Exit(code)


def _renames(pairs: Sequence[str]) -> dict[str, str]:
    renames: dict[str, str] = {}
    for pair in pairs:
        column, _, name = pair.rpartition("=")
        if not (column and name):
            raise UsageError(f'--map "{pair}" is not COLUMN=INPUT.')
        if renames.setdefault(column, name) != name:
            raise UsageError(f'--map names the column "{column}" twice.')
    return renames
