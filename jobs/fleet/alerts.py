"""A keeper's watch for what people should be told.

An alert is made of names, ids, codes and counts. It never quotes a run's message, key, inputs or
outputs, or a batch's name.
"""

import threading
import time
from collections.abc import Generator, Iterator, Sequence
from contextlib import contextmanager, suppress

import structlog

from ...broker.accounts.notices import AnyNotice
from ...broker.broker import Broker
from ...broker.errors import Unavailable
from ...broker.fleet.alerts import AlertItem, AlertState, AlertStore, UnsentMessage
from ...broker.store import new_id
from ...broker.views import BatchNotice, Notice, RaisedAlert
from ...capabilities.errors import DeskhandError, kind_and_place
from ...capabilities.runs.alert_kinds import AlertKind
from .alert_channels import AlertChannel, channels
from .alert_message import compose, grouped
from .drift import BROKEN

_ROUND_S = 1
_LOOK_BACK_S = 3600
"""When alerts are first switched on, older news is left out."""
_GIVE_UP_S = 86_400
_LONGEST_PAUSE_S = 600
_NEEDS = {
    "in_doubt": "is in doubt",
    "waiting_operator": "waits for an operator",
    "waiting_approval": "waits for approval",
}
_log = structlog.get_logger()


class AlertWatcher:
    """Gathers news, and sends it as one message when it is due. Any number of them may run."""

    def __init__(self, broker: Broker, to: Sequence[AlertChannel]) -> None:
        self._broker = broker
        self._settings = broker.store.settings
        self._store = AlertStore(broker.store)
        self._channels = to
        self._id = new_id()
        self._redis_seen_at = time.monotonic()
        self._told_of_redis: set[str] = set()

    def watch(self, stop: threading.Event) -> None:
        last_reason = None
        while not stop.wait(_ROUND_S):
            try:
                self.round()
                last_reason = None
            except Exception as error:  # whatever it is, later alerts must still go out
                reason = str(error) if isinstance(error, DeskhandError) else kind_and_place(error)
                if reason != last_reason:
                    _log.warning("alerts are held up", reason=reason)
                last_reason = reason
        with suppress(DeskhandError):
            self._store.release(self._id)

    def round(self) -> None:
        try:
            loaded = self._store.load(self._id)
        except Unavailable as error:
            self._report_redis(error)
            raise
        self._redis_seen_at = time.monotonic()
        self._told_of_redis.clear()
        if loaded is None:
            return
        before, now = loaded
        state = self._with_due_message(self._gathered(before, now), now)
        # Stored before it is sent, so that a keeper's death can repeat a message but not lose it.
        if state == before or self._store.save(self._id, state):
            self._send(state, now)

    def _gathered(self, state: AlertState, now: float) -> AlertState:
        cursor = state.cursor or str(round((now - _LOOK_BACK_S) * 1000))
        notices = self._broker.notices.after(cursor)
        news = list(self._news(notices, now))
        conditions: dict[str, float | None] = {}
        for kind, text in self._conditions():
            since = state.conditions.get(text, now)
            if since is not None and now - since >= self._settings.alert_after_s:
                news.append(AlertItem(kind=kind, text=text, first_at=now))
                since = None
            conditions[text] = since
        wanted = (item for item in news if item.kind in self._settings.alert_on)
        return state.model_copy(
            update={
                "cursor": notices[-1].id if notices else cursor,
                "items": grouped([*state.items, *wanted]),
                "conditions": conditions,
            }
        )

    def _news(self, notices: Sequence[AnyNotice], now: float) -> Iterator[AlertItem]:
        def item(kind: AlertKind, text: str, *pages: str) -> AlertItem:
            return AlertItem(kind=kind, text=text, first_at=now, pages=pages)

        of_runs = [
            (notice.run_id, notice.status)
            for notice in notices
            if isinstance(notice, Notice)
            and (notice.kind == "needs_person" or notice.status == "failure")
        ]
        runs = {run.id: run for run in self._broker.runs.records([id_ for id_, _ in of_runs])}
        for run_id, status in dict.fromkeys(of_runs):
            if (run := runs.get(run_id)) is None:
                continue
            page = f"runs/{run_id}"
            if status in _NEEDS:
                yield item("needs_person", f"A run of {run.capability} {_NEEDS[status]}", page)
            elif run.kind == "replay" and (error := run.result().error) and error.code in BROKEN:
                where = f'step "{error.step}"' if error.step else "its first screen"
                text = f"{run.capability} version {run.version} fails at {where}: {error.code}"
                yield item("broken_step", text, page)
        for notice in notices:
            if isinstance(notice, RaisedAlert):
                yield item(notice.kind, notice.text)
            elif isinstance(notice, BatchNotice):
                counts = ", ".join(f"{n} {status}" for status, n in sorted(notice.counts.items()))
                page = f"batches/{notice.batch_id}"
                if notice.kind == "batch_paused":
                    text = f"A batch of {notice.capability} is paused after failures: {counts}"
                    yield item("needs_person", text, page)
                else:
                    cut = "" if notice.complete else "; its client stopped before the last row"
                    yield item("batch_finished", f"{notice.capability}: {counts}{cut}", page)

    def _conditions(self) -> Iterator[tuple[AlertKind, str]]:
        """The faults that hold now. Each is reported once, when it has lasted long enough."""
        fleet = self._broker.fleet
        for fault in fleet.storage_faults():
            yield "storage", fault
        for app in fleet.apps():
            if app.breaker and not app.paused:
                yield "app_down", f"{app.app} is still down: {app.breaker}"
        for queue in fleet.queues():
            if queue.depth and not queue.slots:
                yield "no_worker", f"Runs wait in {queue.name}, and no worker takes them"

    def _with_due_message(self, state: AlertState, now: float) -> AlertState:
        settings = self._settings
        if not any(
            now >= item.first_at + settings.alert_gather_s
            and now >= state.sent_at.get(item.kind, 0) + settings.alert_every_s
            for item in state.items
        ):
            return state
        title, body = compose(state.items, settings.console_url)
        to = tuple(channel.id for channel in self._channels)
        message = UnsentMessage(title=title, body=body, made_at=now, channels=to)
        sent_at = state.sent_at | {item.kind: now for item in state.items}
        return state.model_copy(
            update={"items": (), "sent_at": sent_at, "unsent": (*state.unsent, message)}
        )

    def _send(self, state: AlertState, now: float) -> None:
        """Try one message that is due. A channel that fails is tried again, alone."""
        message = next((each for each in state.unsent if each.next_try_at <= now), None)
        if message is None:
            return
        failed: list[str] = []
        for channel in self._channels:
            if channel.id not in message.channels:
                continue
            if self._store.load(self._id) is None:  # renews the lock
                return
            if not channel.send(message.title, message.body):
                _log.warning("an alert was not delivered", to=channel.name)
                failed.append(channel.id)
        unsent = [each for each in state.unsent if each is not message]
        if failed and (age := now - message.made_at) < _GIVE_UP_S:
            again_at = now + min(max(age, _ROUND_S), _LONGEST_PAUSE_S)
            unsent.append(
                message.model_copy(update={"channels": tuple(failed), "next_try_at": again_at})
            )
        self._store.save(self._id, state.model_copy(update={"unsent": tuple(unsent)}))

    def _report_redis(self, error: Unavailable) -> None:
        """With no Redis to agree through, each keeper says this for itself."""
        away_s = time.monotonic() - self._redis_seen_at
        if away_s < self._settings.alert_after_s or "storage" not in self._settings.alert_on:
            return
        title, body = compose([AlertItem(kind="storage", text=str(error), first_at=0)], None)
        for channel in self._channels:
            if channel.id not in self._told_of_redis and channel.send(title, body):
                self._told_of_redis.add(channel.id)


@contextmanager
def sending_alerts(broker: Broker) -> Generator[None]:
    """Send alerts from a thread meanwhile, if any address is set. A bad address is raised."""
    stop, to = threading.Event(), channels(broker.store.settings)
    thread = threading.Thread(target=AlertWatcher(broker, to).watch, args=[stop], daemon=True)
    if to:
        thread.start()
    try:
        yield
    finally:
        stop.set()
        if to:
            thread.join(5)
