"""The switches that make a demo app misbehave."""

import random
import re
import threading
from collections.abc import Iterable, Mapping
from dataclasses import dataclass

from ..capabilities.errors import UsageError

SHARED_FAULTS = {
    "drop_reply": "writes, then closes the connection with no reply",
    "error_after_write": "writes, then answers 502",
    "late_reply": "writes, then answers after the delay",
    "error_before_write": "answers 502 and writes nothing",
    "hold_reply": "writes, then holds the reply until the fault is cleared",
    "hold_write": "holds the write itself until the fault is cleared",
    "slow_pages": "answers every request after the delay",
    "down": "closes every connection with no reply",
    "unavailable": "answers every request with 503",
    "reject_login": "refuses the right password",
}

_SPEC = re.compile(r"(\w+)(?:=(?:([0-9]{1,9})|((?:100|[0-9]{1,2}(?:\.[0-9]+)?))%))?")


@dataclass(slots=True)
class _Switch:
    remaining: int | None
    chance: float | None


class Faults:
    """The faults that are switched on in a demo app.

    A fault is set as `NAME` (always), `NAME=3` (the next three times) or `NAME=10%`.
    """

    def __init__(self, known: Mapping[str, str], once: Iterable[str] = ()) -> None:
        self.delay_s = 2.0
        self.fired = dict.fromkeys(known, 0)
        self.held = 0
        self._known = known
        self._once = frozenset(once)
        self._on: dict[str, _Switch] = {}
        self._times_cleared = dict.fromkeys(known, 0)
        self._random = random.Random(0)
        self._changed = threading.Condition()

    @property
    def active(self) -> list[str]:
        with self._changed:
            return [name for name, switch in self._on.items() if switch.remaining != 0]

    def seed(self, seed: int) -> None:
        self._random.seed(seed)

    def set(self, spec: str) -> None:
        match = _SPEC.fullmatch(spec.strip().replace("-", "_"))
        if not match:
            raise UsageError(f'"{spec}" is not a fault. Write NAME, NAME=3 or NAME=10%.')
        name, times, percent = match.groups()
        self._check(name)
        if not times and not percent and name in self._once:
            times = "1"
        with self._changed:
            self._on[name] = _Switch(
                int(times) if times else None, float(percent) / 100 if percent else None
            )

    def clear(self, name: str) -> None:
        """Switches off one fault, or `all`, and lets go of the requests that it holds."""
        names = list(self._known) if name == "all" else [self._check(name.replace("-", "_"))]
        with self._changed:
            for each in names:
                self._on.pop(each, None)
                self._times_cleared[each] += 1
            self._changed.notify_all()

    def fires(self, name: str) -> bool:
        """Whether the fault strikes now. Each yes uses up one of its times."""
        if name not in self._on:
            return False
        with self._changed:
            switch = self._on.get(name)
            if switch is None or switch.remaining == 0:
                return False
            if switch.chance is not None and self._random.random() >= switch.chance:
                return False
            if switch.remaining is not None:
                switch.remaining -= 1
            self.fired[name] += 1
            return True

    def hold(self, name: str) -> None:
        """If the fault strikes, blocks until it is cleared."""
        with self._changed:
            if self.fires(name):
                clearings = self._times_cleared[name]
                self.held += 1
                self._changed.wait_for(lambda: self._times_cleared[name] != clearings)
                self.held -= 1

    def _check(self, name: str) -> str:
        if name not in self._known:
            raise UsageError(f'There is no fault "{name}". Choose from: {", ".join(self._known)}.')
        return name
