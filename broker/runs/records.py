"""A run as Redis holds it, and the sealed parts of it."""

import json
from datetime import UTC, datetime, timedelta
from functools import cached_property
from typing import Any, Self, TypeVar

from pydantic import ConfigDict, Field, JsonValue, PrivateAttr, TypeAdapter

from ...capabilities.model.base import Model, Values
from ...capabilities.runs.progress import Ending, Progress
from ...capabilities.runs.result import (
    Approval,
    ErrorCode,
    ErrorInfo,
    Event,
    Handoff,
    Result,
    Status,
    Written,
)
from ..store import Store
from .packing import PackedRun

M = TypeVar("M", bound=Model)
SPEC = "order"
"""The stored name of a run's sealed `RunSpec`."""
EVENTS = TypeAdapter(list[Event], config=ConfigDict(defer_build=True))
_WROTE = {
    "none": "It wrote nothing.",
    "partial": "It made some of its writes.",
    "all": "It wrote to the app.",
    "unknown": "It may have written.",
}
_EPOCH = datetime.fromtimestamp(0, UTC)


def moment(ms: float) -> datetime:
    return _EPOCH + timedelta(milliseconds=ms)


def milliseconds(at: datetime) -> int:
    """Since 1970. A time with no zone is taken as local."""
    return round(at.timestamp() * 1000)


class ReplayOptions(Model):
    """The options of a run that the engine reads. `Job` has a field of the same name for each."""

    tags: tuple[str, ...] = ()
    rehearse: bool = False
    screenshot_each_step: bool = False


class RunSpec(ReplayOptions):
    """What the submitter asked for: a run's inputs and options. It never changes."""

    schema_version: int = 1
    inputs: Values
    brief: JsonValue = None
    """The request of a discovery job; None for a replay."""

    def replay_options(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in ReplayOptions.model_fields}


class RunRecord(Model):
    """A run as Redis stores it. Sealed parts are opened by the `read_*` methods.

    Redis keeps older names for a few fields, which the aliases below give.
    """

    model_config = ConfigDict(extra="ignore")

    id: str
    queue: str
    capability: str
    version: int
    app: str
    status: Status
    written: Written
    rank: int
    seq: int = 0
    submitted: int
    started: int | None = None
    finished: int | None = None
    duration: int | None = None
    attempts: int = 0
    epoch: int = 0
    batch: str | None = None
    row: int | None = None
    control: str | None = None
    """The batch whose pause holds it."""
    by: str | None = None
    worker: str | None = None
    holder: str | None = None
    parked_until: float | None = None
    asked_until: float | None = None
    """When an unanswered handoff, and an approval request, expire."""
    key_digest: str | None = Field(default=None, validation_alias="key")
    """Of the submitter's key."""
    session_slot: int | None = Field(default=None, validation_alias="seat")
    routed: str | None = None
    """The worker whose idle session the run was sent to, if any."""
    cancel: bool = False
    place: str | None = None
    closing_reason: ErrorCode | None = Field(default=None, validation_alias="why")
    """Why the run gets no further attempt."""
    inputs_digest: str | None = Field(default=None, validation_alias="inputs")
    kept_since: int | None = Field(default=None, validation_alias="expired")
    """Only of a run that has passed its retention, and is known from its key or its batch."""
    evidence_place: str | None = Field(default=None, validation_alias="evidence")
    unsealed: bool = False
    """Its evidence could not be written."""

    dictionary: str | None = None
    labelled_as: str | None = None
    """The id under which an expired run's label was sealed."""

    label: str | None = None
    packed: str | None = None
    """A finished run's label, spec, ending, events and evidence: see `packing.py`."""
    events: tuple[str, ...] = ()
    spec: str | None = Field(default=None, validation_alias=SPEC)
    progress: str | None = None
    ending: str | None = None
    error: str | None = None
    reason: str | None = None
    handoff: str | None = None
    approval: str | None = None
    """The fields from `label` to here are sealed. `Runs.records` fetches some only on request."""
    _store: Store = PrivateAttr()

    @classmethod
    def load(cls, fields: object, store: Store) -> Self:
        """A script's view of a run, with the store whose cipher opens its sealed parts."""
        record = cls.model_validate(fields)
        record._store = store
        return record

    @property
    def kind(self) -> str:
        return self.queue.partition(".")[0]

    @property
    def expired(self) -> bool:
        return self.kept_since is not None

    @property
    def evidence(self) -> str | None:
        return self._parts.evidence(self.id) if self._parts else self.evidence_place

    @cached_property
    def _parts(self) -> PackedRun | None:
        if self.packed is None:
            return None
        data = self._store.cipher.open_bytes(self.packed, f"packed {self.id}")
        return PackedRun.inflate(data, self._store.dictionaries.content(self.dictionary))

    def _open(self, sealed: str | None, model: type[M]) -> M | None:
        if sealed is None:
            return None
        return model.model_validate_json(self._store.cipher.open(sealed, self.id))

    def read_label(self) -> str | None:
        if self._parts:
            return self._parts.label
        return self.label and self._store.cipher.open(self.label, self.labelled_as or self.id)

    def read_spec(self) -> RunSpec:
        if self.expired:
            return RunSpec(inputs={})
        packed = self._parts and self._parts.spec
        text = packed or self._store.cipher.open(self.spec or "", self.id)
        return RunSpec.model_validate_json(text)

    def read_events(self) -> list[Event]:
        events = self._parts.events(self.submitted) if self._parts else []
        for entry in self.events:
            if entry.startswith("{"):
                events.append(self._note(entry))
            else:
                events += EVENTS.validate_json(self._store.cipher.open(entry, self.id))
        return events

    def _note(self, entry: str) -> Event:
        note = json.loads(entry)
        detail: dict[str, JsonValue] = {"by": note["by"]} if "by" in note else {}
        if "sealed" in note and (reason := self._store.cipher.open(note["sealed"], "audit")):
            detail["reason"] = reason
        return Event(
            at=moment(note["at"]), attempt=note["attempt"], kind=note["kind"], detail=detail
        )

    def read_progress(self) -> Progress:
        return self._open(self.progress, Progress) or Progress()

    def read_error(self) -> ErrorInfo | None:
        """The error that ended the latest attempt."""
        return self._open(self.error, ErrorInfo)

    def read_rejection_reason(self) -> str:
        return self._store.cipher.open(self.reason, "audit") if self.reason else ""

    def result(self) -> Result:
        if self.expired:
            message = f"This run has passed its retention. {_WROTE[self.written]}"
            ending = Ending(status=self.status, written=self.written, message=message)
        elif self._parts:
            ending = Ending.model_validate_json(self._parts.ending)
        else:
            ending = self._open(self.ending, Ending)
        if ending is not None and self.finished is not None:
            return self.result_of(ending, self.finished).model_copy(
                update={"duration_ms": self.duration}
            )
        asks: dict[str, object] = {}
        if self.status == "waiting_approval":
            asks["approval"] = self._open(self.approval, Approval)
        elif self.status == "waiting_operator":
            asks["handoff"] = self._open(self.handoff, Handoff)
        return self._so_far().model_copy(update=asks)

    def result_of(self, ending: Ending, finished: int) -> Result:
        """The run's final result, if it ends with `ending` at `finished` (in milliseconds)."""
        return self._so_far().model_copy(
            update={
                **dict(ending),
                "finished_at": moment(finished),
                "duration_ms": None if self.started is None else max(0, finished - self.started),
            }
        )

    def _so_far(self) -> Result:
        return Result(
            run_id=self.id,
            capability=self.capability,
            version=self.version,
            app=self.app,
            key=self.read_label(),
            batch_id=self.batch,
            row=self.row,
            status=self.status,
            written=self.written,
            attempts=self.attempts,
            submitted_at=moment(self.submitted),
            evidence=None if self.unsealed else self.evidence,
            expired=self.expired,
        )
