"""A worker's sessions: warm ones are used again, and none is shared between profiles."""

import asyncio
import time
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Protocol

from ...broker.errors import Unavailable
from ...broker.fleet.worker_registration import Assignment, HeartbeatReply, WorkerRegistration
from ...capabilities.model.profile import AppProfile
from ...capabilities.secrets import Secrets
from ...jobs.fleet.runner import PooledSession
from ...jobs.replay.engine import log_out
from ...surfaces.protocol import Surface

_LOG_OUT_S = 15


class OpenedSession(Protocol):
    """An open session, as a `SessionSource` returns it."""

    @property
    def surface(self) -> Surface: ...

    @property
    def alive(self) -> bool: ...

    @property
    def retiring(self) -> bool:
        """The session still works, but should get no further run, as when its browser is being
        replaced."""
        ...

    async def close(self) -> None: ...


class SessionSource(Protocol):
    """Where a worker's sessions come from."""

    async def start(self) -> None: ...

    async def open(self, profile: AppProfile, secrets: Secrets) -> OpenedSession: ...

    async def check(self) -> None:
        """Called every few seconds, to replace what has died, hangs or has grown."""
        ...

    async def close(self) -> None: ...


@dataclass(eq=False)
class _Pooled:
    opened: OpenedSession
    secrets: Secrets
    profile: AppProfile
    revision: str
    slot: int | None
    idle_since: float = field(default_factory=time.monotonic)

    @property
    def surface(self) -> Surface:
        return self.opened.surface

    @property
    def alive(self) -> bool:
        return self.opened.alive

    def fits(self, revision: str | None) -> bool:
        return self.revision == revision and self.alive and not self.opened.retiring


class SessionPool:
    """Keeps sessions open between runs, so that the next run need not log in again."""

    def __init__(
        self, source: SessionSource, registration: WorkerRegistration, max_idle: int, idle_s: float
    ) -> None:
        self._source = source
        self._registration = registration
        self._max_idle = max_idle
        self._idle_s = idle_s
        self._idle: list[_Pooled] = []
        """Longest idle first."""
        self._closing: dict[object, asyncio.Task[None]] = {}

    async def check_out(self, assignment: Assignment, *, fresh: bool = False) -> PooledSession:
        run, profile = assignment.lease.run, assignment.profile
        for session in reversed(self._on_session_slot(run.app, run.session_slot)):
            # Unless the run was routed here, another worker has used this slot since we did.
            ours = run.session_slot is None or run.routed is not None
            if ours and not fresh and session.fits(assignment.revision):
                self._idle.remove(session)
                return session
            if run.session_slot is not None:
                await self._close_idle(session, log_out_first=ours)
        secrets = Secrets(profile, run.session_slot or 0)
        opened = await self._source.open(profile, secrets)
        return _Pooled(opened, secrets, profile, assignment.revision, run.session_slot)

    async def check_in(self, session: PooledSession, *, keep: bool) -> None:
        assert isinstance(session, _Pooled)
        if keep:
            session.idle_since = time.monotonic()
            self._idle.append(session)
        else:
            await session.opened.close()

    async def discard(self, session: PooledSession) -> None:
        assert isinstance(session, _Pooled)
        await self._close_idle(session, log_out_first=False)

    def evict(self, beat: HeartbeatReply) -> None:
        """Begin to close the idle sessions that are in the way, out of date or too many."""
        revisions, now = dict(beat.revisions), time.monotonic()
        for app, slot in beat.closing:
            self._vacate(app, slot)
        surplus = len(self._idle) - self._max_idle
        for position, session in enumerate(self._idle):
            stale = not session.fits(revisions.get(session.profile.app))
            slot_lost = session.slot is not None and not beat.known
            if stale or slot_lost or position < surplus or now - session.idle_since > self._idle_s:
                self._retire(session)

    async def close(self) -> None:
        for session in self._idle:
            self._retire(session)
        await asyncio.gather(*self._closing.values(), return_exceptions=True)
        await self._source.close()

    def _retire(self, session: _Pooled) -> None:
        if session.slot is not None:
            self._vacate(session.profile.app, session.slot)
        elif session not in self._closing:
            self._track(session, asyncio.create_task(self._close_idle(session, log_out_first=True)))

    def _vacate(self, app: str, slot: int) -> None:
        if (app, slot) not in self._closing:
            self._track((app, slot), asyncio.create_task(self._give_up_session_slot(app, slot)))

    def _track(self, what: object, task: asyncio.Task[None]) -> None:
        self._closing[what] = task
        task.add_done_callback(lambda _: self._closing.pop(what))

    async def _give_up_session_slot(self, app: str, slot: int) -> None:
        # If Redis is away, the next heartbeat brings us here again.
        with suppress(Unavailable):
            state = await asyncio.to_thread(self._registration.retire_session_slot, app, slot)
            if state != "in_use":
                for session in self._on_session_slot(app, slot):
                    # If the slot is now another worker's, logging out could end that worker's
                    # login.
                    await self._close_idle(session, log_out_first=state == "retired")
            if state == "retired":
                await asyncio.to_thread(self._registration.free_session_slot, app, slot)

    def _on_session_slot(self, app: str, slot: int | None) -> list[_Pooled]:
        return [each for each in self._idle if each.profile.app == app and each.slot == slot]

    async def _close_idle(self, session: _Pooled, *, log_out_first: bool) -> None:
        if session not in self._idle:
            return
        self._idle.remove(session)
        try:
            if log_out_first and session.alive:
                with suppress(TimeoutError):
                    async with asyncio.timeout(_LOG_OUT_S):
                        await log_out(session.profile, session.secrets, session.surface)
        finally:
            await session.opened.close()
