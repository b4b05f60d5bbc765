"""What the keepers remember between alerts, and the lock that lets one of them send at a time.

dh1:alerts:state   string  sealed `AlertState`
dh1:alerts:lock    string  the keeper that gathers and sends; expires
"""

from pydantic import Field

from ...capabilities.model.base import Model
from ...capabilities.runs.alert_kinds import AlertKind
from ..store import Store

_LOCK_MS = 30_000


class AlertItem(Model):
    """One line of a message. All news with the same kind and text is counted in one item."""

    kind: AlertKind
    text: str
    first_at: float
    count: int = 1
    pages: tuple[str, ...] = ()
    """The console's pages of the first few, such as `runs/ID`."""


class UnsentMessage(Model):
    """A message that some channels have not taken yet."""

    title: str
    body: str
    made_at: float
    channels: tuple[str, ...]
    """A digest of each one's URL."""
    next_try_at: float = 0


class AlertState(Model):
    """All that a keeper needs to go on where another stopped. Times are Redis's, in seconds."""

    schema_version: int = 1
    cursor: str | None = None
    """The last notice that was read."""
    items: tuple[AlertItem, ...] = ()
    sent_at: dict[AlertKind, float] = Field(default_factory=dict[AlertKind, float])
    conditions: dict[str, float | None] = Field(default_factory=dict[str, float | None])
    """Each fault that lasts, with when it was first seen; None once it has been reported."""
    unsent: tuple[UnsentMessage, ...] = ()


class AlertStore:
    """Reads and writes the `AlertState`, for the one keeper that holds the lock."""

    def __init__(self, store: Store) -> None:
        self._store = store

    def load(self, keeper: str) -> tuple[AlertState, float] | None:
        """Take or renew the lock. Returns the state and the time, or None if another holds it."""
        reply = self._store.call("alert_state", keeper=keeper, lock_ms=_LOCK_MS)
        if not reply:
            return None
        text = self._store.cipher.open(reply["state"], "alerts") if reply["state"] else "{}"
        return AlertState.model_validate_json(text), reply["now"] / 1000

    def save(self, keeper: str, state: AlertState) -> bool:
        """False, with nothing stored, if the lock was lost."""
        sealed = self._store.cipher.seal(state.model_dump_json(), "alerts")
        return bool(self._store.call("alert_state", keeper=keeper, lock_ms=_LOCK_MS, state=sealed))

    def release(self, keeper: str) -> None:
        self._store.call("alert_state", keeper=keeper, release=True)
