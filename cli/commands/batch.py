"""A spreadsheet in, and a spreadsheet out."""

import gc
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import Annotated

import typer

from ...capabilities.errors import UsageError
from ..support import options, queueing, sheet_options
from ..support.records import Records, check_records
from ..support.terminal import say, say_json

app = typer.Typer()
_ONE_RUN: tuple[dict[str, object]] = ({},)
"""The rows of a batch that needs no file."""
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
    file: Annotated[
        str | None, typer.Argument(help="CSV, TSV, Excel, ods, JSON or JSONL; - is stdin.")
    ] = None,
    key_column: sheet_options.KeyColumns = None,
    stop_after: sheet_options.StopAfter = None,
    out: Out = None,
    records_output: Records = None,
    check: Annotated[
        bool, typer.Option("--check", help="Only print the rows as understood, as JSON Lines.")
    ] = False,
    wait: Annotated[bool, typer.Option(help="Wait for the last result.")] = True,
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
    not_before: queueing.NotBefore = None,
    deadline: queueing.Deadline = None,
    screenshots: queueing.Screenshots = False,
    as_json: options.JsonFlag = False,
) -> None:
    """Queue a run per row of a file, or per record of another run's list, and wait for them.

    Every row is checked before any is queued. The exit code is 0 only if every row's would be.
    """
    # Rows come and go in chunks and form no cycles, so frequent collections would find nothing.
    gc.set_threshold(50_000)
    from ...broker.errors import NotFound
    from ...capabilities.loading.load import load_capability
    from ...capabilities.redaction import masked
    from ...jobs.client import chains
    from ...jobs.client.client import Client
    from ...jobs.client.submission import Options
    from ...jobs.sheets import SheetOptions, check_destination, read_sheet
    from ..support.chain import is_id, start_source
    from ..support.follow import wait_and_report

    sheet_options.check_source_options(source, source_output, source_inputs)
    if out:
        check_destination(out, file)
    reading = SheetOptions(
        key_columns=tuple(key_column or ()),
        group_by=tuple(group_by or ()),
        rename=sheet_options.parse_renames(renames),
        constants=sheet_options.parse_pairs(constants, "--set"),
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
        elif check and source is None:
            capability = load_capability(Path(capability_id))
        else:
            raise UsageError(f"A batch takes an id. First: deskhand publish {capability_id}")
        check_records(capability, records_output, out)
        if file is None and source is None and not constants and capability.inputs:
            raise UsageError("Give the FILE that has the rows, or --from.")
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
        records = None
        if client is not None and source is not None:
            chains.require_key(capability, reading)
            inputs = sheet_options.parse_pairs(source_inputs, "--input")
            if check and not is_id(source) and client.broker.registry.capability(source).commits:
                raise UsageError(f"--check would run {source}, which writes. Give a run's id.")
            feed = start_source(
                client, capability, source, source_output, inputs, file, reading, terms
            )
            reading = chains.records_reading(reading, feed)
            if not (records := chains.records_of(client.broker, feed, source_output)):
                say("The list is empty, so there is nothing to queue.", err=True)
                if as_json:
                    say_json({"batch_id": None, "total": 0, "finished": True})
                return
        rows = stack.enter_context(read_sheet(records or file or _ONE_RUN, capability, reading))
        if client is not None:
            # --check needs no published profile. If one is missing, queueing reports it below.
            with suppress(NotFound):
                client.check_batch(capability.id, rows, **terms)
        for line in (*rows.notes, *rows.faults):
            say(line, err=True)
        if check or client is None:
            hidden = {
                name: spec for name, spec in capability.inputs.items() if spec.holds_sensitive
            }
            for entry in rows:
                sensitive = {name: value for name, value in entry.inputs.items() if name in hidden}
                say_json(entry.inputs | masked(hidden, sensitive))
            raise typer.Exit(1 if rows.skipped else 0)
        queueing.warn_if_no_worker(client, capability.surface)
        try:
            name = Path(file).name if file else f"From {source}" if source else capability.id
            queued = client.batch(capability.id, rows, name=name, stop_after=stop_after, **terms)
        except KeyboardInterrupt:
            say(_CUT_SHORT, err=True)
            raise typer.Exit(queueing.INTERRUPTED) from None
        say(f"Queued batch {queued.id}", err=True)
        code = wait_and_report(
            client,
            queued,
            wait=wait,
            out=out,
            as_json=as_json,
            skipped=rows.skipped,
            records=records_output,
        )
    raise typer.Exit(code)


@app.command(epilog="Example: deskhand results BATCH --out done.csv")
def results(
    batch_id: Annotated[str, typer.Argument(metavar="BATCH", help="A batch's id.")],
    out: Out = None,
    records_output: Records = None,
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
        found = client.get_batch(batch_id)
        if records_output:
            state = found.status()
            capability = client.broker.registry.capability(state.capability, state.version)
            check_records(capability, records_output, out)
        code = wait_and_report(
            client, found, wait=wait, out=out, as_json=as_json, records=records_output
        )
    raise typer.Exit(code)
