"""Chains: the records of one capability's list output are the rows of another's batch."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import TYPE_CHECKING

from ...capabilities.errors import DeskhandError, InputError, UsageError
from ...capabilities.model.capability import Capability
from ...capabilities.redaction import REDACTED
from ...capabilities.runs.result import Result
from ...capabilities.values.messages import quoted
from ..sheets import SheetOptions
from .handles import Batch, Run
from .submission import Options

if TYPE_CHECKING:
    from ...broker.broker import Broker


def list_output(source: Capability, name: str | None) -> str:
    """The list output that feeds the chain. `name` may be left out if there is only one."""
    lists = [each for each, spec in source.outputs.items() if spec.type == "list"]
    if name in lists or (name is None and len(lists) == 1):
        return name or lists[0]
    if not lists:
        raise UsageError(f"{quoted(source.id)} has no list output, so it can't feed a batch.")
    raise UsageError(
        f"Name a list output of {quoted(source.id)} with --from-output: {', '.join(lists)}."
    )


def require_key(capability: Capability, reading: SheetOptions) -> None:
    if capability.commits and not (capability.key or reading.key_columns):
        raise UsageError(
            f"A chain into {quoted(capability.id)} needs a `key` in that capability, or "
            "--key-column: without one, repeating the chain would write every record again."
        )


def source_reading(reading: SheetOptions) -> SheetOptions:
    """The options that are about a file. In a chain, the file's rows are the source's inputs."""
    return replace(
        reading, key_columns=(), group_by=(), rename={}, constants={}, skip_invalid=False
    )


def records_reading(reading: SheetOptions, source: Run | Batch) -> SheetOptions:
    """The options for the records. An app's text is never taken as the path of a file."""
    link = f"{'run' if isinstance(source, Run) else 'batch'} {source.id}"
    return replace(reading, sheet=None, encoding=None, read_files=False, fed_by=link)


def source_options(source: Capability, fed: Capability, options: Options) -> Options:
    """The source follows `app` only if both capabilities are of one app."""
    shared = Options(
        priority=options.get("priority", "normal"),
        tags=options.get("tags", ()),
        by=options.get("by"),
    )
    if source.app == fed.app:
        shared["app"] = options.get("app")
    if source.commits:  # a rehearsal must write nothing, and so feeds nothing
        shared["rehearse"] = options.get("rehearse", False)
    return shared


def records_of(
    broker: "Broker", source: Run | Batch, output: str | None
) -> list[Mapping[str, object]]:
    """Wait for the source, and return its records. Part of a list never feeds a batch."""
    return [record for run in _successes(source) for record in _records(broker, run, output)]


def _successes(source: Run | Batch) -> Iterator[Result]:
    if isinstance(source, Run):
        results = [source.wait()]
    else:
        status = source.wait()
        results = list(source.rows())
        if not status.complete or len(results) < status.total:
            raise DeskhandError(f"Batch {source.id} lacks some of its runs, so it feeds nothing.")
    for result in results:
        if result.status != "success":
            why = result.error.code if result.error else result.outcome
            raise DeskhandError(
                f"Run {result.run_id} is {result.status}{f' ({why})' if why else ''}, so its list "
                "feeds nothing, and nothing was queued."
            )
        if result.expired:
            raise DeskhandError(
                f"Run {result.run_id} has passed its retention, and its list is gone, so nothing "
                "was queued. Give the source another key, or run it again with --retry."
            )
        yield result


def _records(broker: "Broker", run: Result, output: str | None) -> Iterator[Mapping[str, object]]:
    name = list_output(broker.registry.capability(run.capability, run.version), output)
    records = run.outputs.get(name) or []
    for record in records if isinstance(records, list) else [None]:
        if not isinstance(record, dict) or REDACTED in record.values():
            raise InputError(f"The records of run {run.run_id} are hidden from your token.")
        yield record
