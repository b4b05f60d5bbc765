"""The Python API of a fleet."""

import logging
import os
from collections.abc import Iterable, Mapping, Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import TYPE_CHECKING, Self, Unpack

from ...broker.runs.batches import BatchLabel
from ...broker.views import Published
from ...capabilities.errors import UsageError
from ...capabilities.model.capability import Capability
from ...capabilities.model.profile import AppProfile
from ...capabilities.values.convert import parse_inputs
from .handles import Batch, Run
from .submission import Options
from .transports import Transport

if TYPE_CHECKING:
    from ...broker.broker import Broker
    from ...capabilities.settings import Settings
    from ..sheets import Sheet


class Client:
    """Queues runs and follows them. Safe to share between threads.

    With a console's URL and a token, and no Redis URL, it works over HTTP.
    """

    def __init__(self, settings: "Settings | None" = None) -> None:
        self._transport = _transport_for(settings)
        self.broker = self._transport.broker

    @staticmethod
    def on(broker: "Broker") -> "Client":
        """A client that uses a broker which is already there."""
        client = object.__new__(Client)
        client._transport, client.broker = Transport(broker), broker
        return client

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self.broker.close()

    def publish(
        self, source: Capability | AppProfile | str | os.PathLike[str], *, by: str | None = None
    ) -> Published:
        """Register a capability or an app profile. A published version never changes."""
        if not isinstance(source, Capability | AppProfile):
            from ...capabilities.loading.load import load_any

            source = load_any(Path(source))
        return self.broker.registry.publish(source, by)

    def submit(
        self,
        capability: str,
        inputs: Mapping[str, object] | None = None,
        *,
        key: str | int | None = None,
        read_files: bool = True,
        **options: Unpack[Options],
    ) -> Run:
        """Queue one run. With the same inputs, a repeat of `key` or of the capability's own key
        returns the first run."""
        submission = self._transport.submission(capability, options)
        values = parse_inputs(submission.capability.inputs, inputs or {}, read_files=read_files)
        run_id, created = submission.queue_run(values, None if key is None else str(key))
        return self._transport.run(run_id, created=created)

    def batch(
        self,
        capability: str,
        rows: "Iterable[Mapping[str, object]] | str | Path | Sheet | Run | Batch",
        *,
        key_column: str | Sequence[str] | None = None,
        group_by: str | Sequence[str] | None = None,
        stop_after: int | None = None,
        name: str = "",
        set: Mapping[str, object] | None = None,
        map: Mapping[str, str] | None = None,
        output: str | None = None,
        **options: Unpack[Options],
    ) -> Batch:
        """Queue a run for each mapping, or for each row of a file. All are checked first.

        A row whose key already has a run follows that run, and so does a row of a results file
        whose run wrote. After `stop_after` failures in a row the batch pauses.

        `set` gives inputs that every row shares, and `map` the input that a column holds. If
        `rows` is a run or a batch, this waits for it, and the rows are its list `output`.
        """
        from ..sheets import Sheet, SheetOptions, read_sheet
        from . import chains

        if stop_after is not None and not 1 <= stop_after <= 10**9:
            raise UsageError("A batch stops after 1 or more failures.")
        submission = self._transport.submission(capability, options)
        with ExitStack() as stack:
            if not isinstance(rows, Sheet):
                reading = SheetOptions(
                    key_columns=_names(key_column),
                    group_by=_names(group_by),
                    rename=map or {},
                    constants=set or {},
                )
                if isinstance(rows, Run | Batch):
                    chains.require_key(submission.capability, reading)
                    reading = chains.records_reading(reading, rows)
                    rows = chains.records_of(self.broker, rows, output)
                rows = stack.enter_context(read_sheet(rows, submission.capability, reading))
                told = 0
            else:
                told = len(rows.notes)
            submission.check_batch(rows)
            for note in rows.notes[told:]:
                logging.getLogger("deskhand").warning("%s", note)
            label = BatchLabel(name=name[:200], fed_by=rows.fed_by)
            return self._transport.batch(submission.queue_batch(rows, label, stop_after))

    def check_batch(self, capability: str, sheet: "Sheet", **options: Unpack[Options]) -> None:
        """Compare a sheet with earlier runs as `batch` does, to show its notes first."""
        self._transport.submission(capability, options).check_batch(sheet)

    def run(self, run_id: str) -> Run:
        return self._transport.run(self.broker.runs.result(run_id.strip()).run_id)

    def get_batch(self, batch_id: str) -> Batch:
        return self._transport.batch(self.broker.batches.status(batch_id.strip()).id)


def _transport_for(settings: "Settings | None") -> Transport:
    from ...capabilities.settings import load_settings

    # A token that the user has set wins over the files of a `deskhand up` in this folder.
    given = settings or load_settings(find_up=False)
    if given.through_console:
        from .http_transport import HttpTransport

        return HttpTransport(given)
    from ...broker.broker import Broker

    return Transport(Broker(settings or load_settings()))


def _names(given: str | Sequence[str] | None) -> tuple[str, ...]:
    return (given,) if isinstance(given, str) else tuple(given or ())
