"""The two ways in which a client reaches its fleet. This file has the direct one."""

from typing import TYPE_CHECKING, Protocol

from ...broker.runs.batches import BatchLabel
from ...capabilities.model.base import Values
from ...capabilities.model.capability import Capability
from .handles import Batch, Run
from .submission import Options, Submission

if TYPE_CHECKING:
    from ...broker.broker import Broker
    from ..sheets import Sheet


class Queuer(Protocol):
    """Queues a run or a batch of one capability. `Submission` says what each method does."""

    capability: Capability

    def queue_run(self, inputs: Values, key: str | None) -> tuple[str, bool]: ...
    def check_batch(self, sheet: "Sheet") -> None: ...
    def queue_batch(self, sheet: "Sheet", label: BatchLabel, stop_after: int | None) -> str: ...


class Transport:
    """Reaches the fleet through Redis. `HttpTransport` does the same through the console."""

    def __init__(self, broker: "Broker") -> None:
        self.broker = broker

    def submission(self, capability: str, options: Options) -> Queuer:
        return Submission(self.broker, capability, options)

    def run(self, run_id: str, *, created: bool = False) -> Run:
        return Run(self.broker, run_id, created=created)

    def batch(self, batch_id: str) -> Batch:
        return Batch(self.broker, batch_id)
