"""What a person does to a run: take its screen, work on it, and give it back."""

import asyncio
from collections.abc import AsyncGenerator
from contextlib import suppress
from typing import Literal

from ...capabilities.runs.live_view import Frame, OperatorInput
from ...capabilities.runs.result import Result
from ..errors import Conflict
from ..pubsub import Countdown, listening_async
from ..store import BLOCK_S, PREFIX, Store, checked_id, new_id
from .runs import Runs

_LOCK_GONE = "!"
"""The scripts' answer when the lock was lost before the worker checked the hand-back."""


class OperatorControls:
    """Lets an operator claim a run, see and use its screen, and hand it back."""

    def __init__(self, store: Store) -> None:
        self._store = store

    def claim(self, run_id: str, by: str) -> int:
        """Take the ownership lock, and return the epoch. A healthy run stops at its next step."""
        lapse_ms = round(self._store.settings.lock_lapse_s * 1000)
        reply = self._store.call("claim", id=checked_id(run_id, "run"), by=by, lapse_ms=lapse_ms)
        return reply["epoch"]

    def release(self, run_id: str, epoch: int, by: str) -> None:
        """Give up the lock, and leave the run for somebody else."""
        self._operate(run_id, epoch, by, "release")

    def release_all(self, holder: str) -> None:
        """Give up every lock that this person holds."""
        self._store.call("release_all", holder=holder)

    def send(self, run_id: str, event: OperatorInput, by: str) -> None:
        text = event.model_dump_json(exclude_defaults=True)
        sealed = self._store.cipher.seal(text, checked_id(run_id, "run"))
        self._operate(run_id, event.epoch, by, "input", sealed=sealed)

    def abort(self, run_id: str, epoch: int, by: str) -> None:
        self._operate(run_id, epoch, by, "abort")

    def hand_back(
        self,
        run_id: str,
        epoch: int,
        request: Literal["resume", "verify"],
        by: str,
        timeout: float = 30,
    ) -> None:
        """Raises Conflict with the worker's reason if the screen is wrong; the lock then stays."""
        hand_back_id = new_id()
        self._operate(run_id, epoch, by, request, hand_back_id=hand_back_id)
        key = f"{PREFIX}answer:{hand_back_id}"
        countdown = Countdown(timeout)
        answer: str | None = None
        with self._store.translated():
            while answer is None and countdown.left:
                # Moved onto itself, not popped, so that a lost reply does not lose the answer.
                answer = self._store.redis.blmove(key, key, min(countdown.left + 0.01, BLOCK_S))
            if answer is None:
                with suppress(Conflict):
                    self._operate(run_id, epoch, by, "withdraw", hand_back_id=hand_back_id)
                answer = self._store.redis.lindex(key, 0)
        if answer is None:
            raise Conflict(f"The worker has not checked the screen within {timeout:g} s.")
        if answer == _LOCK_GONE:
            raise Conflict(
                "The lock was lost, or the attempt ended, before the screen was checked."
            )
        if answer:
            raise Conflict(self._store.cipher.open(answer, "audit"))

    async def watch(self, run_id: str, by: str) -> AsyncGenerator[Frame | Result]:
        """The run's result at once and whenever its status or lock changes, and its screen while
        it is parked. Ends with the run. Watching keeps `by`'s lock from lapsing."""
        store, runs = self._store, Runs(self._store)
        frames = f"frames:{checked_id(run_id, 'run')}"
        seen = None
        async with listening_async(store, f"changed:{run_id}", frames) as receive:
            while True:
                run = await asyncio.to_thread(runs.record, run_id)
                if seen is None and run.worker:
                    # An unchanged screen sends no frames, so a new viewer asks for one.
                    channel = f"{PREFIX}nudge:{run.worker}"
                    await asyncio.to_thread(store.redis.publish, channel, f"{run_id} watched")
                if run.holder == by:
                    with suppress(Conflict):
                        await asyncio.to_thread(self._operate, run_id, run.epoch, by, "stay")
                if seen != (run.status, run.epoch):
                    seen = (run.status, run.epoch)
                    yield (result := run.result())
                    if result.finished:
                        return
                countdown = Countdown(min(BLOCK_S, store.settings.lock_lapse_s / 4))
                while countdown.left:
                    latest, message = None, await receive(countdown.left)
                    # A slow viewer gets the newest frame, not a growing line of old ones.
                    while message and message[0] == frames:
                        latest, message = message[1], await receive(0)
                    if latest:
                        yield Frame.model_validate_json(store.cipher.open(latest, run_id))
                    if message:
                        break

    def _operate(self, run_id: str, epoch: int, by: str, action: str, **more: str) -> None:
        self._store.call(
            "operate", id=checked_id(run_id, "run"), epoch=epoch, by=by, action=action, **more
        )
