"""The engine's side of a surface whose input reaches the app with no request to hold back."""

from collections.abc import Callable
from contextlib import AbstractContextManager

from pydantic import JsonValue

from ..clock import Clock
from ..journal import Journal
from ..recorder import Recorder
from ..steps.cursor import Cursor


class RunInputGuard:
    """Checks the lease before each input, on a surface that has no requests to hold back."""

    def __init__(
        self,
        cursor: Cursor,
        recorder: Recorder,
        journal: Journal,
        clock: Clock,
        attended: Callable[[], bool],
    ) -> None:
        self._cursor = cursor
        self._recorder = recorder
        self._journal = journal
        self._clock = clock
        self._attended = attended

    @property
    def attended(self) -> bool:
        return self._attended()

    @property
    def sensitive(self) -> tuple[str, ...]:
        return self._recorder.sensitive

    def before_input(self) -> None:
        self._journal.prove_ownership()

    def untimed(self) -> AbstractContextManager[None]:
        return self._clock.stopped()

    def note(self, kind: str, **detail: JsonValue) -> None:
        self._recorder.event(kind, self._cursor.step, **detail)
