"""The Python API of a fleet."""

import logging
import os
from collections.abc import Iterable, Mapping, Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import TYPE_CHECKING, Self, Unpack

from ...broker.views import Published
from ...capabilities.errors import UsageError
from ...capabilities.model.capability import Capability
from ...capabilities.model.profile import AppProfile
from ...capabilities.values.convert import parse_inputs
from .handles import Batch, Run
from .submission import Options, Submission

if TYPE_CHECKING:
    from ...broker.broker import Broker
    from ...capabilities.settings import Settings
    from ..sheets import Sheet


class Client:
    """Queues runs and follows them. Safe to share between threads."""

    def __init__(self, settings: "Settings | None" = None) -> None:
        from ...broker.broker import Broker
        from ...capabilities.settings import load_settings

        self.broker = Broker(settings or load_settings())

    @staticmethod
    def on(broker: "Broker") -> "Client":
        """A client that uses a broker which is already there."""
        client = object.__new__(Client)
        client.broker = broker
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
        submission = Submission(self.broker, capability, options)
        values = parse_inputs(submission.capability.inputs, inputs or {}, read_files=read_files)
        run_id, created = submission.queue_run(values, None if key is None else str(key))
        return Run(self.broker, run_id, created=created)

    def batch(
        self,
        capability: str,
        rows: "Iterable[Mapping[str, object]] | str | Path | Sheet",
        *,
        key_column: str | Sequence[str] | None = None,
        group_by: str | Sequence[str] | None = None,
        stop_after: int | None = None,
        name: str = "",
        **options: Unpack[Options],
    ) -> Batch:
        """Queue a run for each mapping, or for each row of a file. All are checked first.

        A row whose key already has a run follows that run, and so does a row of a results file
        whose run wrote. After `stop_after` failures in a row the batch pauses.
        """
        from ..sheets import Sheet, SheetOptions, read_sheet

        if stop_after is not None and not 1 <= stop_after <= 10**9:
            raise UsageError("A batch stops after 1 or more failures.")
        submission = Submission(self.broker, capability, options)
        with ExitStack() as stack:
            if not isinstance(rows, Sheet):
                reading = SheetOptions(key_columns=_names(key_column), group_by=_names(group_by))
                rows = stack.enter_context(read_sheet(rows, submission.capability, reading))
                told = 0
            else:
                told = len(rows.notes)
            submission.check_batch(rows)
            for note in rows.notes[told:]:
                logging.getLogger("deskhand").warning("%s", note)
            return Batch(self.broker, submission.queue_batch(rows, name[:200], stop_after))

    def check_batch(self, capability: str, sheet: "Sheet", **options: Unpack[Options]) -> None:
        """Compare a sheet with earlier runs as `batch` does, to show its notes first."""
        Submission(self.broker, capability, options).check_batch(sheet)

    def run(self, run_id: str) -> Run:
        return Run(self.broker, self.broker.runs.record(run_id.strip()).id)

    def get_batch(self, batch_id: str) -> Batch:
        return Batch(self.broker, self.broker.batches.status(batch_id.strip()).id)


def _names(given: str | Sequence[str] | None) -> tuple[str, ...]:
    return (given,) if isinstance(given, str) else tuple(given or ())
