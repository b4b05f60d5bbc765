"""The first half of `deskhand batch --from`: the run or the batch whose list gives the rows."""

import re
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from ...broker.errors import NotFound
from ...capabilities.errors import UsageError
from ...capabilities.model.capability import Capability
from ...capabilities.values.convert import Conventions, parse_inputs
from ...jobs.client.chains import list_output, source_options, source_reading
from ...jobs.client.client import Client
from ...jobs.client.handles import Batch, Run
from ...jobs.client.submission import Options
from ...jobs.sheets import SheetOptions, read_sheet
from .queueing import warn_if_no_worker
from .terminal import say


def is_id(source: str) -> bool:
    return re.fullmatch("[0-9a-f]{20}", source) is not None


def start_source(
    client: Client,
    fed: Capability,
    source: str,
    output: str | None,
    inputs: Mapping[str, str],
    file: str | None,
    reading: SheetOptions,
    options: Options,
) -> Run | Batch:
    """Queue the capability `source`: once, or for each row of `file`. Or find it by its id."""
    if is_id(source):
        if file or inputs:
            raise UsageError("--from names an earlier run or batch, which takes no more inputs.")
        for find in (client.run, client.get_batch):
            with suppress(NotFound):
                return find(source)
        raise NotFound(f"There is no run or batch {source}. It may have passed its retention.")
    capability = client.broker.registry.capability(source)
    list_output(capability, output)
    options = source_options(capability, fed, options)
    warn_if_no_worker(client, capability.surface)
    if file is None:
        conventions = Conventions(reading.date_order, reading.decimal)
        values = parse_inputs(capability.inputs, inputs, conventions=conventions)
        run = client.submit(source, values, **options)
        say(f"Waiting for run {run.id} of {source}", err=True)
        return run
    with read_sheet(file, capability, replace(source_reading(reading), constants=inputs)) as rows:
        batch = client.batch(source, rows, name=Path(file).name, **options)
    say(f"Waiting for batch {batch.id} of {source}", err=True)
    return batch
