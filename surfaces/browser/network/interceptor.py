"""Pauses requests with the DevTools Fetch domain, and hands each to its session.

It uses the browser's channel. A window's channel would release its paused requests when the window
closes, and would miss those of shared and service workers.
"""

import asyncio
from typing import Protocol

from ....capabilities.policy.urls import origin
from ..cdp.connection import Channel, Json
from .config import NetworkConfig

# Chromium decides whether a page or worker can be intercepted when it is created. This pattern
# matches nothing, but keeps interception on so that later patterns apply to all of them.
_NOTHING: Json = {"urlPattern": "none:"}


class RequestOwner(Protocol):
    """What the interceptor needs from a session, which `RequestRouter` provides."""

    config: NetworkConfig
    frame_ids: set[str]

    def patterns(self) -> list[Json]: ...

    def on_request(self, paused: Json) -> None: ...

    def credentials(self, challenge: Json) -> tuple[str, str] | None: ...


class Interceptor:
    """One for each browser. Finds the session that a paused request belongs to by its frame."""

    def __init__(self, root: Channel) -> None:
        self._root = root
        self.owners: list[RequestOwner] = []
        self._patterns: list[Json] = []
        self._applied: asyncio.Future[Json] | None = None

    async def update(self) -> None:
        """Return once the owners' patterns are in force."""
        patterns = [_NOTHING]
        for owner in self.owners:
            patterns += [pattern for pattern in owner.patterns() if pattern not in patterns]
        if self._applied is None or patterns != self._patterns:
            self._patterns = patterns
            self._applied = self._root.send(
                "Fetch.enable", {"patterns": patterns, "handleAuthRequests": True}
            )
        await asyncio.shield(self._applied)

    def on_event(self, method: str, params: Json, may_retry: bool = True) -> None:
        owner = next((o for o in self.owners if params["frameId"] in o.frame_ids), None)
        request = {"requestId": params["requestId"]}
        if method == "Fetch.authRequired":
            answer: Json = {"response": "CancelAuth"}
            if owner and (known := owner.credentials(params)):
                answer = {"response": "ProvideCredentials"}
                answer["username"], answer["password"] = known
            self._root.post("Fetch.continueWithAuth", {**request, "authChallengeResponse": answer})
        elif owner:
            owner.on_request(params)
        elif not self._needs_gate(params):
            self._root.post("Fetch.continueRequest", request)
        elif may_retry:
            # A new frame's first request can arrive before the event that announces the frame.
            asyncio.get_running_loop().call_later(0.5, self.on_event, method, params, False)
        else:
            self._root.post("Fetch.failRequest", {**request, "errorReason": "Aborted"})

    def _needs_gate(self, paused: Json) -> bool:
        request = paused["request"]
        return request["method"] != "GET" or any(
            origin(request["url"]) in owner.config.origins for owner in self.owners
        )
