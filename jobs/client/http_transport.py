"""A client's submissions and handles over HTTP, for a caller with a token and no Redis URL."""

import logging
import time
from collections.abc import Collection, Mapping, Sequence
from typing import TYPE_CHECKING, cast

from ...broker.errors import Unavailable
from ...broker.runs.batches import BatchLabel
from ...broker.store import new_id
from ...capabilities.model.base import Values
from ...capabilities.runs.result import Result, Status
from .connection import Connection
from .handles import Batch, Run, Wait
from .messages import QueuedBatch, QueuedRun, SentRow, SentSheet
from .remote_broker import RemoteBroker
from .submission import Options, check_key, check_options, tags_of
from .transports import Queuer, Transport

if TYPE_CHECKING:
    from ...broker.broker import Broker
    from ...capabilities.settings import Settings
    from ..sheets import Sheet

_POLL_S = 0.25
_HOLD_S = 20
"""How long the console may hold a reply: less than a proxy's usual time-out."""


class HttpTransport(Transport):
    """Reaches the fleet through the console, as the user of DESKHAND_TOKEN."""

    def __init__(self, settings: "Settings") -> None:
        self._http = Connection(settings)
        super().__init__(cast("Broker", RemoteBroker(self._http)))

    def submission(self, capability: str, options: Options) -> Queuer:
        return _HttpSubmission(self._http, self.broker, capability, options)

    def run(self, run_id: str, *, created: bool = False) -> Run:
        return _HttpRun(self._http, self.broker, run_id, created)

    def batch(self, batch_id: str) -> Batch:
        return _HttpBatch(self._http, self.broker, batch_id)


class _HttpSubmission:
    """Its requests carry one id, which keys the runs that have no key, so a retry queues none."""

    def __init__(
        self, http: Connection, broker: "Broker", capability_id: str, options: Options
    ) -> None:
        check_options(options)
        self._http = http
        self.capability = broker.registry.capability(capability_id, options.get("version"))
        self._path = f"client/capabilities/{self.capability.id}"
        self._options: dict[str, object] = {
            **options,
            **{n: at.astimezone() for n in ("not_before", "deadline") if (at := options.get(n))},
            "tags": tags_of(options),
            "version": self.capability.version,
        }
        self._options.pop("by", None)
        self._request = {**self._options, "request_id": new_id()}

    def queue_run(self, inputs: Values, key: str | None) -> tuple[str, bool]:
        check_key(key)
        body = {**self._request, "inputs": inputs, "key": key}
        try:
            run = QueuedRun.model_validate(self._http.post(f"{self._path}/runs", body))
        except Unavailable as error:
            raise Unavailable(f"{error} The run may have been queued.") from None
        for warning in run.warnings:
            logging.getLogger("deskhand").warning("%s", warning)
        return run.id, run.created

    def check_batch(self, sheet: "Sheet") -> None:
        if sheet.checked_under == self._options:
            return
        remarks = self._send(sheet, [], check=True).remarks
        wanted = {remark.row for remark in remarks}
        entries = {entry.row: entry for entry in sheet if entry.row in wanted}
        for remark in remarks:
            if remark.kind == "note":
                sheet.note(remark.row, remark.text)
            elif remark.kind == "refuse":
                sheet.refuse(entries[remark.row], remark.text)
            else:
                sheet.pass_over(entries[remark.row], remark.text)
        sheet.checked_under = self._options

    def queue_batch(self, sheet: "Sheet", label: BatchLabel, stop_after: int | None) -> str:
        more = {"name": label.name, "fed_by": label.fed_by, "stop_after": stop_after}
        try:
            return self._send(sheet, list(sheet.table()), **more).id or ""
        except Unavailable as error:
            raise Unavailable(f"{error} Rows of the batch may have been queued.") from None

    def _send(self, sheet: "Sheet", table: list[str], **more: object) -> QueuedBatch:
        sent = SentSheet(
            rows=[
                SentRow(row=e.row, inputs=e.inputs, key=e.key, run_id=e.run_id, failed=e.failed)
                for e in sheet
            ],
            key_is_sensitive=sheet.key_is_sensitive,
            skips_invalid=sheet.skips_invalid,
            skipped=sheet.skipped,
            left_out=sheet.left_out,
            table=table,
        )
        body = {**self._request, "sheet": sent, **more}
        return QueuedBatch.model_validate(self._http.post(f"{self._path}/batches", body))


class _HttpRun(Run):
    def __init__(self, http: Connection, broker: "Broker", run_id: str, created: bool) -> None:
        super().__init__(broker, run_id, created=created)
        self._http = http

    def wait(self, timeout: float | None = None, *, until: Collection[Status] = ()) -> Result:
        wait = Wait(timeout)
        while True:
            with wait.tolerating_outage():
                # The console holds a reply only until the run is over, so `until` is polled.
                hold_s = 0 if until else round(min(wait.left, _HOLD_S), 3)
                result = Result.model_validate(self._http.get(f"runs/{self.id}", wait=hold_s))
                if result.finished or result.status in until:
                    return result
                wait.check(f"Run {self.id} is still {result.status}.")
                time.sleep(min(wait.left, _POLL_S))

    async def wait_async(
        self, timeout: float | None = None, *, until: Collection[Status] = ()
    ) -> Result:
        import asyncio

        wait = Wait(timeout)
        while True:
            result = await asyncio.to_thread(self.result)
            if result.finished or result.status in until:
                return result
            wait.check(f"Run {self.id} is still {result.status}.")
            await asyncio.sleep(min(wait.left, _POLL_S))

    def cancel(self, by: str | None = None) -> Result:
        return Result.model_validate(self._http.post(f"runs/{self.id}/cancel"))

    def _resolve(
        self,
        done: bool,
        by: str | None,
        reason: str,
        attempt: int | None,
        outputs: Mapping[str, object] | None,
    ) -> Result:
        body = {
            "resolution": "done" if done else "not-done",
            "reason": reason,
            "attempt": attempt,
            "outputs": outputs,
        }
        # Sent twice, "not-done" could answer a later doubt that nobody has looked into.
        reply = self._http.post(f"runs/{self.id}/resolve", body, repeatable=False)
        return Result.model_validate(reply)


class _HttpBatch(Batch):
    def __init__(self, http: Connection, broker: "Broker", batch_id: str) -> None:
        super().__init__(broker, batch_id)
        self._http = http

    def cancel(self, by: str | None = None) -> int:
        return self._http.post(f"batches/{self.id}/cancel")["runs"]

    def _kept_results(self, ids: Sequence[str]) -> list[Result]:
        found = self._http.post("client/results", {"ids": ids})
        return [Result.model_validate(each) for each in found]
