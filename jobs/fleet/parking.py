"""The worker's side of waiting for a person: a handoff, or an approval."""

import asyncio
from collections.abc import Callable, Generator
from contextlib import aclosing, contextmanager, suppress
from functools import partial

from pydantic import JsonValue

from ...broker.errors import Unavailable
from ...broker.pubsub import Countdown
from ...broker.runs.lease import ParkedState
from ...capabilities.model.profile import AppProfile
from ...capabilities.runs.live_view import OperatorInput
from ...capabilities.runs.result import Approval, Fault, Handoff
from ...surfaces.protocol import NotActed
from ..replay.journal import HandBack, OperatorScreen, Released
from .lease_guard import LeaseGuard, pause

_POLL_S = 1
"""A notification ends the wait at once. Polling covers time-outs and lost notifications."""
_FRAME_GAP_S = 1 / 30

Recorder = Callable[[str, str | None, dict[str, JsonValue]], None]


class Parking:
    """Holds an attempt, with its screen, while it waits for an operator or an approval."""

    def __init__(
        self, lease_guard: LeaseGuard, profile: AppProfile, park_s: float, record: Recorder
    ) -> None:
        self._lease_guard = lease_guard
        self._lease = lease_guard.lease
        self._handoff_timeout_s = profile.handoff_timeout_s
        self._shared_screen = profile.traits.shared_screen
        """A desktop's frames leave the machine only while an operator has claimed the run."""
        self._park_s = park_s
        self._record = record
        self.used = False
        """The attempt has been parked, so Redis may hold events that this worker has not seen."""
        self.depth = 0
        """How many waits are nested: an operator's action during a handoff may need an approval."""
        self._frees_slot = False
        self._one_request = asyncio.Lock()
        self._showing: asyncio.Task[None] | None = None
        self._new_watcher = False
        self._last_input: object = None

    def watched(self) -> None:
        """Somebody has begun to watch, and needs a first frame."""
        self._new_watcher = True

    async def hand_over(self, handoff: Handoff, visit: OperatorScreen) -> HandBack:
        lease_guard, lease = self._lease_guard, self._lease
        with self._parked() as frees_slot:
            call = partial(lease.park, handoff, self._handoff_timeout_s, frees_slot=frees_slot)
            try:
                while True:
                    notified = lease_guard.next_notification()
                    parked = await lease_guard.call(call)
                    lease_guard.update_lock(parked.epoch, claimed=parked.holder is not None)
                    if parked.state != "parked":
                        break
                    private = self._shared_screen and parked.holder is None
                    await self._show(visit, 0 if private else parked.watchers)
                    for event in parked.inputs:
                        await self._apply(visit, event, parked, handoff.step)
                    call = lease.poll
                    if parked.hand_back_request and parked.hand_back_id:
                        call = partial(
                            lease.answer,
                            parked.hand_back_id,
                            await visit.refusal(parked.hand_back_request),
                        )
                    elif lease_guard.slot.draining and not parked.holder and self._can_start_again:
                        raise lease_guard.stop("worker_stopping")
                    else:
                        await pause(notified, _POLL_S)
            finally:
                await self._stop_showing()
        if parked.state == "cancelled":
            lease_guard.cancelled = True
            raise Fault("cancelled", "The run was aborted while it waited for an operator.")
        if parked.state == "unanswered":
            message = f"No operator came within {self._handoff_timeout_s:g} s. {handoff.reason}"
            raise Fault("needs_operator", message)
        return parked.state

    async def approve(self, approval: Approval) -> None:
        lease_guard = self._lease_guard
        async with self._one_request:
            # A run that has written can't be replayed to this point, so it must keep its screen.
            movable = self._can_start_again and not self.depth
            timeout_s = approval.ttl_s if movable else min(approval.ttl_s, self._handoff_timeout_s)
            with self._parked() as frees_slot:
                on_screen = Countdown(self._park_s if frees_slot else 0)
                ask = partial(
                    self._lease.request_approval, approval, timeout_s, frees_slot=frees_slot
                )
                try:
                    while True:
                        notified = lease_guard.next_notification()
                        asked = await lease_guard.call(ask)
                        if asked.state != "waiting":
                            break
                        if movable and (lease_guard.slot.draining or not on_screen.left):
                            raise lease_guard.stop("suspended")
                        await pause(notified, _POLL_S)
                except asyncio.CancelledError:
                    with suppress(Released):
                        await lease_guard.call(self._lease.withdraw)
                    raise
        if asked.state == "cancelled":
            lease_guard.cancelled = True
            raise Fault("cancelled", "The run was cancelled while it waited for approval.")
        if asked.state == "rejected":
            raise Fault("approval_rejected", f"The approval was rejected. {asked.reason}".strip())
        if asked.state == "expired":
            message = f"Nobody decided on the approval within {timeout_s:g} s."
            raise Fault("approval_required", message)

    @property
    def _can_start_again(self) -> bool:
        return self._lease.progress.written == "none"

    @contextmanager
    def _parked(self) -> Generator[bool]:
        self.used = True
        if not self.depth:
            self._frees_slot = self._lease_guard.slot.park()
        self.depth += 1
        try:
            yield self._frees_slot
        finally:
            self.depth -= 1
            if not self.depth:
                self._lease_guard.slot.unpark()

    async def _apply(
        self, visit: OperatorScreen, event: OperatorInput, parked: ParkedState, step: str | None
    ) -> None:
        if event.epoch != parked.epoch:
            return
        self._lease_guard.require_lease()
        kind = "typed" if event.type in ("text", "key") else event.type
        # One line for a stretch of typing: a line per key would give away a password's length.
        repeated = kind == "typed" and self._last_input == (kind, parked.epoch)
        if kind not in ("move", "wheel", "up") and not repeated:
            self._last_input = (kind, parked.epoch)
            self._record("operator_input", step, {"by": parked.holder, "type": kind})
        try:
            await visit.apply(event)
        except (Fault, NotActed) as error:
            # Other errors show on the screen, where the operator can deal with them.
            if isinstance(error, Fault) and error.code == "surface_lost":
                raise

    async def _show(self, visit: OperatorScreen, watchers: int) -> None:
        if self._showing is not None and self._showing.done():
            ended, self._showing = self._showing, None
            ended.result()
        if self._new_watcher or not watchers:
            self._new_watcher = False
            await self._stop_showing()
        if watchers and self._showing is None:
            self._showing = asyncio.create_task(self._send_frames(visit))

    async def _stop_showing(self) -> None:
        showing, self._showing = self._showing, None
        if showing is not None:
            showing.cancel()
            await asyncio.gather(showing, return_exceptions=True)

    async def _send_frames(self, visit: OperatorScreen) -> None:
        try:
            async with aclosing(visit.frames()) as frames:
                async for frame in frames:
                    if not await asyncio.to_thread(self._lease.show, frame):
                        return
                    await asyncio.sleep(_FRAME_GAP_S)
        except Unavailable:
            return
        except Fault as fault:
            if fault.code == "surface_lost":
                raise
