"""A run as Redis holds it, and the sealed parts of it."""

from datetime import UTC, datetime, timedelta
from typing import TypeVar

from pydantic import ConfigDict, JsonValue

from ...capabilities.model.base import Model, Values
from ...capabilities.runs.progress import Ending, Progress
from ...capabilities.runs.result import Approval, ErrorCode, Handoff, Result, Status, Written
from ..cipher import Cipher

M = TypeVar("M", bound=Model)
_EPOCH = datetime.fromtimestamp(0, UTC)


def moment(ms: float) -> datetime:
    return _EPOCH + timedelta(milliseconds=ms)


def milliseconds(at: datetime) -> int:
    """A time with no zone is local."""
    return round(at.timestamp() * 1000)


class RunSpec(Model):
    """What was asked for."""

    schema_version: int = 1
    inputs: Values
    tags: tuple[str, ...] = ()
    rehearse: bool = False
    screenshot_each_step: bool = False
    brief: JsonValue = None
    """Whatever else a kind of job needs."""


class RunRecord(Model):
    model_config = ConfigDict(extra="ignore")

    id: str
    queue: str
    capability: str
    version: int
    app: str
    status: Status
    written: Written
    rank: int
    submitted: int
    started: int | None = None
    finished: int | None = None
    duration: int | None = None
    attempts: int = 0
    epoch: int = 0
    batch: str | None = None
    row: int | None = None
    by: str | None = None
    worker: str | None = None
    holder: str | None = None
    seat: int | None = None
    routed: str | None = None
    """Set when the run was sent to an idle session on its seat."""
    cancel: bool = False
    place: str | None = None
    why: ErrorCode | None = None
    """Why it gets no further attempt."""
    evidence: str | None = None

    label: str | None = None
    order: str | None = None
    progress: str | None = None
    ending: str | None = None
    error: str | None = None
    reason: str | None = None
    handoff: str | None = None
    approval: str | None = None
    """These eight are sealed, and some are read only on request."""

    @property
    def kind(self) -> str:
        return self.queue.partition(".")[0]

    def unseal(self, cipher: Cipher, sealed: str | None, model: type[M]) -> M | None:
        return None if sealed is None else model.model_validate_json(cipher.open(sealed, self.id))

    def read_spec(self, cipher: Cipher) -> RunSpec:
        return RunSpec.model_validate_json(cipher.open(self.order or "", self.id))

    def read_progress(self, cipher: Cipher) -> Progress:
        return self.unseal(cipher, self.progress, Progress) or Progress()

    def result(self, cipher: Cipher) -> Result:
        ending = self.unseal(cipher, self.ending, Ending)
        if ending is not None and self.finished is not None:
            return self.concluded(cipher, ending, self.finished).model_copy(
                update={"duration_ms": self.duration}
            )
        asks: dict[str, object] = {}
        if self.status == "waiting_approval":
            asks["approval"] = self.unseal(cipher, self.approval, Approval)
        elif self.status == "waiting_operator":
            asks["handoff"] = self.unseal(cipher, self.handoff, Handoff)
        return self._so_far(cipher).model_copy(update=asks)

    def concluded(self, cipher: Cipher, ending: Ending, finished: int) -> Result:
        """The result that this ending makes."""
        return self._so_far(cipher).model_copy(
            update={
                **dict(ending),
                "finished_at": moment(finished),
                "duration_ms": None if self.started is None else max(0, finished - self.started),
            }
        )

    def _so_far(self, cipher: Cipher) -> Result:
        return Result(
            run_id=self.id,
            capability=self.capability,
            version=self.version,
            app=self.app,
            key=self.label and cipher.open(self.label, self.id),
            batch_id=self.batch,
            row=self.row,
            status=self.status,
            written=self.written,
            attempts=self.attempts,
            submitted_at=moment(self.submitted),
            evidence=self.evidence,
        )


def ending_fields(cipher: Cipher, result: Result) -> dict[str, object]:
    """A final result as the scripts take it."""
    ending = Ending(**{name: getattr(result, name) for name in Ending.model_fields})
    fields: dict[str, object] = {
        "id": result.run_id,
        "status": result.status,
        "written": result.written,
        "sealed": cipher.seal(ending.model_dump_json(), result.run_id),
        "finished": milliseconds(result.finished_at or result.submitted_at),
    }
    return fields if result.duration_ms is None else fields | {"duration": result.duration_ms}
