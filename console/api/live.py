"""The live view: frames out, a person's input in."""

import asyncio
from contextlib import aclosing, suppress
from typing import cast

from fastapi import WebSocket, WebSocketDisconnect
from pydantic import ValidationError, ValidationInfo, field_validator, model_validator
from starlette.concurrency import run_in_threadpool
from starlette.exceptions import HTTPException

from ...broker.accounts.users import User
from ...capabilities.errors import DeskhandError, UsageError
from ...capabilities.model.chords import keys_of
from ...capabilities.runs.live_view import Frame, OperatorInput
from ...capabilities.runs.result import Fault
from ..auth import Operator, identify
from ..problems import describe_validation_error, to_http_problem
from ..routing import api_router
from ..services import Backend, Services
from .aliases import normalize_live_input
from .parameters import Id

router = api_router("People")

MAX_MESSAGE = 256 * 2**10
_RECHECK_S = 2
_NORMAL, _REFUSED, _TRY_LATER = 1000, 1008, 1013
_REQUIRED_FIELDS = {
    **dict.fromkeys(("click", "down", "up", "move"), ("x", "y")),
    "text": ("text",),
    "key": ("key",),
    "choose": ("index",),
    "dialog": ("accept",),
}


class _Input(OperatorInput):
    @model_validator(mode="before")
    @classmethod
    def _require_fields(cls, message: object) -> object:
        """Refuse a message with a field missing: by default a click would land at 0, 0."""
        if not isinstance(message, dict):
            return message
        given = normalize_live_input(cast(dict[str, object], message))
        kind = str(given.get("type"))
        if missing := [name for name in _REQUIRED_FIELDS.get(kind, ()) if name not in given]:
            raise ValueError(f'a "{kind}" needs {" and ".join(missing)}')
        return given

    @field_validator("key")
    @classmethod
    def _check_key(cls, chord: str, info: ValidationInfo) -> str:
        """Refuse an unknown key here, since the worker would drop it without a reply."""
        try:
            return "+".join(keys_of(chord)) if info.data.get("type") == "key" else chord
        except Fault as fault:
            raise ValueError(str(fault)) from None


@router.websocket("/runs/{id}/live")
async def live_view(socket: WebSocket, id: Id, services: Services, user: Operator) -> None:
    await run_in_threadpool(services.broker.runs.record, id)
    await socket.accept()
    view = _LiveView(socket, services, id, user)
    tasks = [
        asyncio.create_task(part)
        for part in (view.send_frames(), view.receive_input(), view.recheck_user())
    ]
    try:
        done, _ = await asyncio.wait(tasks, return_when=asyncio.FIRST_COMPLETED)
    finally:
        for task in tasks:
            task.cancel()
        await asyncio.gather(*tasks, return_exceptions=True)
    # Starlette raises RuntimeError for a send on a socket that has closed meanwhile.
    with suppress(WebSocketDisconnect, RuntimeError):
        try:
            done.pop().result()
        except (DeskhandError, HTTPException) as error:
            await view.send_error(error)
            await socket.close(_TRY_LATER if to_http_problem(error).status == 503 else _REFUSED)
        else:
            await socket.close(_NORMAL)


class _LiveView:
    def __init__(self, socket: WebSocket, backend: Backend, run_id: str, user: User) -> None:
        self._socket = socket
        self._backend = backend
        self._run_id = run_id
        self._user = user

    async def send_frames(self) -> None:
        broker = self._backend.broker
        async with aclosing(
            broker.operator_controls.watch(self._run_id, self._user.name)
        ) as updates:
            async for item in updates:
                if isinstance(item, Frame):
                    await self._socket.send_json({"type": "frame", **item.model_dump()})
                else:
                    run = await run_in_threadpool(broker.runs.record, self._run_id)
                    state = {"status": item.status, "holder": run.holder, "epoch": run.epoch}
                    await self._socket.send_json({"type": "state", **state})

    async def receive_input(self) -> None:
        while (message := await self._socket.receive())["type"] == "websocket.receive":
            try:
                event = _Input.model_validate_json(message.get("text") or "")
                await run_in_threadpool(self._forward, event)
            except ValidationError as error:
                await self.send_error(
                    UsageError([describe_validation_error(fault) for fault in error.errors()])
                )
            except UsageError as error:
                await self.send_error(error)

    async def recheck_user(self) -> None:
        """End the view once its user is revoked or signed out."""
        while True:
            await asyncio.sleep(_RECHECK_S)
            await run_in_threadpool(self._check_user)

    async def send_error(self, error: Exception) -> None:
        await self._socket.send_json({**to_http_problem(error).model_dump(), "type": "error"})

    def _forward(self, event: OperatorInput) -> None:
        self._check_user()
        self._backend.broker.operator_controls.send(self._run_id, event, self._user.name)

    def _check_user(self) -> None:
        if identify(self._socket, self._backend) is None:
            raise HTTPException(401, "You are no longer signed in.")
