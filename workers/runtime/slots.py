"""Which of a worker's tasks hold a slot, and so whether it may fetch another message."""

import threading
from collections.abc import Callable
from dataclasses import dataclass


class Slots:
    """Counts a worker's running and parked tasks. A parked task holds no slot."""

    def __init__(self, count: int, max_parked: int) -> None:
        self.count = count
        self.max_parked = max_parked
        self.draining = False
        self.fault: str | None = None
        """A storage fault, during which no slot is offered."""
        self.on_room: Callable[[], object] = lambda: None
        self._busy: set[str] = set()
        self._parked: set[str] = set()
        self._lock = threading.Lock()

    @property
    def offered(self) -> int:
        return 0 if self.draining or self.fault else self.count

    def has_room(self) -> bool:
        return len(self._busy) < self.offered

    def occupy(self, task: str) -> None:
        with self._lock:
            self._busy.add(task)

    def unpark(self, task: str) -> None:
        """A run that comes back from parking goes on at once, even if all slots are taken."""
        with self._lock:
            if task in self._parked:
                self._parked.remove(task)
                self._busy.add(task)

    def park(self, task: str) -> bool:
        with self._lock:
            if task not in self._busy or len(self._parked) >= self.max_parked:
                return False
            self._busy.discard(task)
            self._parked.add(task)
        self.on_room()
        return True

    def free(self, task: str) -> None:
        with self._lock:
            held = task in self._busy
            self._busy.discard(task)
            self._parked.discard(task)
        if held:
            self.on_room()


@dataclass(frozen=True, slots=True)
class TaskSlot:
    """One Celery task's `WorkerSlot`."""

    slots: Slots
    task: str

    def park(self) -> bool:
        return self.slots.park(self.task)

    def unpark(self) -> None:
        self.slots.unpark(self.task)

    def free(self) -> None:
        self.slots.free(self.task)

    @property
    def draining(self) -> bool:
        return self.slots.draining
