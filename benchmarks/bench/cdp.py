"""The least that can drive Chromium with trusted input: one WebSocket, and no checks."""

import asyncio
import itertools
import json
import os
import tempfile
from collections.abc import AsyncGenerator, Awaitable, Sequence
from contextlib import asynccontextmanager, suppress
from pathlib import Path
from typing import Any

import psutil
from websockets.asyncio.client import ClientConnection, connect

from .meter import family

_LIMIT_S = 120


class Connection:
    """A DevTools WebSocket to Chromium."""

    def __init__(self, socket: ClientConnection) -> None:
        self._socket = socket
        self._ids = itertools.count(1)
        self._waiting: dict[object, asyncio.Future[Any]] = {}

    def expect(self, key: object) -> asyncio.Future[Any]:
        """The next reply with this id, or the next event with this (session, method)."""
        self._waiting[key] = asyncio.get_running_loop().create_future()
        return self._waiting[key]

    async def call(self, method: str, session: str | None = None, /, **params: object) -> Any:
        message = {"id": next(self._ids), "method": method, "params": params}
        reply = self.expect(message["id"])
        await self._socket.send(json.dumps(message | ({"sessionId": session} if session else {})))
        answer = await reply
        if "error" in answer:
            raise RuntimeError(f"{method}: {answer['error']}")
        return answer["result"]

    async def dispatch(self) -> None:
        async for text in self._socket:
            message = json.loads(text)
            key = message.get("id") or (message.get("sessionId"), message["method"])
            if (future := self._waiting.pop(key, None)) and not future.done():
                future.set_result(message)

    async def open_tab(self) -> "Tab":
        context = await self.call("Target.createBrowserContext")
        target = await self.call("Target.createTarget", url="about:blank", **context)
        attached = await self.call("Target.attachToTarget", flatten=True, **target)
        session = attached["sessionId"]
        await self.call("Page.enable", session)
        size = {"width": 1280, "height": 800, "deviceScaleFactor": 1, "mobile": False}
        await self.call("Emulation.setDeviceMetricsOverride", session, **size)
        return Tab(self, session)


class Tab:
    """One page, driven with raw DevTools commands."""

    def __init__(self, connection: Connection, session: str) -> None:
        self._connection = connection
        self._session = session

    async def goto(self, url: str) -> None:
        await self._leading_to_a_page(self._call("Page.navigate", url=url))

    async def read(self, css: str) -> str:
        return await self._on(css, "e.textContent")

    async def fill(self, css: str, text: str) -> None:
        await self._on(css, "e.select()")
        await self._call("Input.insertText", text=text)

    async def select(self, css: str, label: str) -> None:
        option = f"[...e.options].find(o => o.label == {json.dumps(label)})"
        await self._on(css, f"{option}.selected = true")

    async def submit(self, css: str) -> None:
        box = await self._on(css, "e.getBoundingClientRect().toJSON()")
        at = {"x": box["x"] + box["width"] / 2, "y": box["y"] + box["height"] / 2}
        events = (
            self._call("Input.dispatchMouseEvent", type=kind, button="left", clickCount=1, **at)
            for kind in ("mousePressed", "mouseReleased")
        )
        await self._leading_to_a_page(asyncio.gather(*events))

    async def screenshot(self) -> None:
        await self._call("Page.captureScreenshot", optimizeForSpeed=True)

    async def _leading_to_a_page(self, action: Awaitable[object]) -> None:
        loaded = self._connection.expect((self._session, "Page.domContentEventFired"))
        async with asyncio.timeout(_LIMIT_S):
            await action
            await loaded

    async def _on(self, css: str, code: str) -> Any:
        expression = f"(e => {code})(document.querySelector({json.dumps(css)}))"
        answer = await self._call("Runtime.evaluate", expression=expression, returnByValue=True)
        if "exceptionDetails" in answer:
            raise RuntimeError(f"{css}: {answer['result']['description']}")
        return answer["result"].get("value")

    async def _call(self, method: str, **params: object) -> Any:
        return await self._connection.call(method, self._session, **params)


@asynccontextmanager
async def raw_chromium(executable: Path, flags: Sequence[str]) -> AsyncGenerator[Connection]:
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as profile:
        process = await asyncio.create_subprocess_exec(
            executable,
            *("--headless", "--remote-debugging-port=0", f"--user-data-dir={profile}"),
            *("--no-first-run", "--disable-background-networking", "--disable-component-update"),
            *(["--no-sandbox"] if os.geteuid() == 0 else []),
            *flags,
            stdout=asyncio.subprocess.DEVNULL,
            stderr=asyncio.subprocess.DEVNULL,
        )
        try:
            address = Path(profile, "DevToolsActivePort")
            async with asyncio.timeout(_LIMIT_S):
                while not address.exists() or len(parts := address.read_text().split()) < 2:
                    await asyncio.sleep(0.02)
            url = f"ws://127.0.0.1:{parts[0]}{parts[1]}"
            async with connect(url, compression=None, proxy=None) as socket:
                connection = Connection(socket)
                reader = asyncio.create_task(connection.dispatch())
                try:
                    yield connection
                finally:
                    reader.cancel()
        finally:
            # Debian's launcher is a script, and the browser its child.
            for each in family(process.pid):
                with suppress(psutil.Error):
                    each.kill()
            await process.wait()
