"""Frames, their documents, and calls to the resolver.

The resolver is the set of scripts in js/. It runs in each document in an isolated world, where the
page's own scripts cannot see or change it.
"""

import asyncio
import itertools
import json
import re
import secrets
import time
from dataclasses import dataclass, field
from functools import cache, partial
from pathlib import Path
from typing import Any

from ....capabilities.runs.result import Fault
from ..cdp.connection import CdpError, Channel, Json

WORLD = "deskhand"
BINDING = "deskhandSignal"
CALL_TOKEN = secrets.token_hex()
"""Marks the resolver's `prompt()` calls, so that a page cannot imitate them."""
_CORE = ("text", "names", "find", "look", "input", "recheck", "mask", "during_navigation")
_serials = itertools.count(1)


@cache
def script(name: str) -> str:
    source = (Path(__file__).parent / "js" / f"{name}.js").read_text(encoding="utf-8")
    # Strip comments and indentation, since the source is sent to every new page.
    return re.sub(r"(?m)^\s*(//.*\n)?", "", source)


@cache
def resolver() -> str:
    """The core's files share one scope, and export through `deskhand`."""
    body = "\n".join(map(script, _CORE))
    start = f'(globalThis.deskhand = {{}}, "{CALL_TOKEN}")'
    core = f'((deskhand, CALL_TOKEN) => {{"use strict";\n{body}}})'
    return f"void (globalThis.deskhand?.look || {core}{start})"


@dataclass(slots=True, eq=False)
class FrameDocument:
    """One loaded document, in which the resolver's functions can be called."""

    channel: Channel
    context: int
    unique_context: str
    serial: int = field(default_factory=lambda: next(_serials))
    addons: set[str] = field(default_factory=set[str])
    owners: set[str] = field(default_factory=set[str])
    """Ids of the child frames whose iframe elements are registered with the resolver."""

    def send(self, name: str, *args: object) -> asyncio.Future[Json]:
        """Start `deskhand.NAME(...)`. For `table.load`, js/table.js is loaded first."""
        addon, dot, _ = name.partition(".")
        expression = f"deskhand.{name}(...{json.dumps(args, separators=(',', ':'))})"
        load = dot and addon not in self.addons
        if load:
            expression = f"deskhand.{addon} ??= (() => {{{script(addon)}}})();{expression}"
        reply = self.channel.send(
            "Runtime.evaluate",
            {
                "expression": expression,
                "uniqueContextId": self.unique_context,
                "returnByValue": True,
                "awaitPromise": True,
            },
        )
        if load:
            reply.add_done_callback(partial(self._note_addon, addon))
        return reply

    def _note_addon(self, addon: str, reply: asyncio.Future[Json]) -> None:
        if not (reply.cancelled() or reply.exception() or "exceptionDetails" in reply.result()):
            self.addons.add(addon)

    async def call(self, name: str, *args: object) -> Any:
        """Raises `CdpError` if the document is gone."""
        return result_of(await self.send(name, *args))

    async def call_on(self, node: int, name: str, *args: object) -> Any:
        """Call a function of the core with the element that has this DevTools id first."""
        channel = self.channel
        found = await channel.send(
            "DOM.resolveNode", {"backendNodeId": node, "executionContextId": self.context}
        )
        handle = {"objectId": found["object"]["objectId"]}
        reply = channel.send(
            "Runtime.callFunctionOn",
            {
                **handle,
                "functionDeclaration": f"function(...a) {{ return deskhand.{name}(this, ...a) }}",
                "arguments": [{"value": value} for value in args],
                "returnByValue": True,
            },
        )
        channel.post("Runtime.releaseObject", handle)
        return result_of(await reply)


def result_of(reply: Json) -> Any:
    if details := reply.get("exceptionDetails"):
        said = details.get("exception", {}).get("description", details["text"]).partition("\n")[0]
        if "deskhand" in said and said.startswith(("ReferenceError", "TypeError")):
            raise CdpError("The resolver is not in this document yet.")
        raise Fault("internal_error", f"The page could not be examined: {said}")
    return reply["result"].get("value")


@dataclass(slots=True)
class Navigation:
    """A frame's navigation that has been requested or started, and has not finished."""

    url: str
    by_step: bool
    """A step's input probably caused it: it came soon after, in a frame that already existed."""
    loader: str | None = None
    """Chromium's loader id. None until the requested navigation starts."""
    since: float = field(default_factory=time.monotonic)


@dataclass(slots=True, eq=False)
class PageFrame:
    """A window's main frame or an iframe. It outlives the documents that it loads."""

    id: str
    parent: "PageFrame | None"
    channel: Channel
    url: str = ""
    name: str = ""
    born: float = field(default_factory=time.monotonic)
    document: FrameDocument | None = None
    page_context: str | None = None
    """The execution context of the page's own scripts."""
    navigation: Navigation | None = None
    loader: str = ""
    status: int | None = None
    from_cache: bool = False
    hidden: bool = False
    """As of the last look. Such a frame often reloads itself to keep a login alive."""
    fault: Fault | None = None
    """Set if the frame failed to load, or was sent to a forbidden origin."""

    async def ready(self) -> FrameDocument:
        """The frame's document. Injects the resolver if Chromium has not, as in an empty frame."""
        if self.document is None:
            channel = self.channel
            world = await channel.send(
                "Page.createIsolatedWorld", {"frameId": self.id, "worldName": WORLD}
            )
            await channel.send(
                "Runtime.evaluate",
                {"expression": resolver(), "contextId": world["executionContextId"]},
            )
        if self.document is None:
            raise CdpError("The frame has no document.")
        return self.document

    async def register_with_parent(self) -> None:
        """Tell the parent's resolver which iframe element holds this frame."""
        if self.parent is None:
            return
        holder = await self.parent.ready()
        if self.id not in holder.owners:
            owner = await holder.channel.send("DOM.getFrameOwner", {"frameId": self.id})
            await holder.call_on(owner["backendNodeId"], "registerFrame", self.id)
            holder.owners.add(self.id)
