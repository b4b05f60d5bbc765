"""Resets a session between attempts, keeping only its login."""

import re

from .cdp.connection import CdpError, Json
from .input.driver import InputDriver
from .session import BrowserSession

_LOGIN_NAME = re.compile(r"sess|sid|auth|token|csrf|xsrf|jwt|ticket|login|nonce", re.IGNORECASE)
_OPAQUE = re.compile(r"(?=.*\d)(?=.*[A-Za-z])[\w.~+/=%|:-]{20,}")
_COOKIE_KEYS = ("name", "value", "domain", "path", "secure", "httpOnly", "sameSite", "partitionKey")
_NOTHING: Json = {"local": [], "session": [], "databases": 0, "name": ""}
_RUNS_PER_WINDOW = 200
"""A window is replaced after this many runs, since its process keeps growing in memory."""


class SessionReset:
    """Saves cookies and storage after a login, and restores them before each attempt."""

    def __init__(self, session: BrowserSession) -> None:
        self._session = session
        self._cookies: dict[tuple[str, str, str], Json] = {}
        self._storage: dict[str, Json] = {}
        self._window_runs = 0

    async def keep(self) -> None:
        session = self._session
        await session.stable_window()
        self._cookies = await self._read_cookies()
        self._storage = await self._read_storage() or {}
        # Data that single sign-on stored at another origin is part of the login, so don't clear it.
        session.origins_seen.clear()
        session.origins_seen.update(self._storage)

    async def restore(self) -> None:
        session = self._session
        self._window_runs += 1
        if self._window_runs >= _RUNS_PER_WINDOW or await self._is_dirty():
            await self._replace_window()
            self._window_runs = 0
        await self._restore_cookies()
        session.scripted = False
        session.origins_seen.clear()

    async def _is_dirty(self) -> bool:
        session = self._session
        if len(session.windows) != 1:
            return True
        window = session.window
        main = window.main
        if window.opener or window.dialog or any(f.navigation for f in window.frames.values()):
            return True
        if not main.url.startswith("http") and not session.origins_seen:
            return False
        if main.document is None or main.fault:
            return True
        driver = InputDriver(session, window, main, main.document)
        # Only a script can have stored anything.
        if not session.scripted and await driver.call_after_input("scripted") is False:
            return False
        stored = await self._read_storage()
        if stored is None or session.origins_seen - stored.keys():
            return True
        for place, state in stored.items():
            kept = self._storage.get(place, _NOTHING)
            if any(state[key] != kept[key] for key in _NOTHING):
                return True
        for frame in list(window.frames.values()):
            if frame.document:
                driver = InputDriver(session, window, frame, frame.document)
                if await driver.in_page_world("drop_unload_listeners") is not True:
                    return True
        return False

    async def _replace_window(self) -> None:
        """Open a new window, and restore each origin's storage from an empty page at that
        origin."""
        session, traffic = self._session, self._session.traffic
        old = session.windows[:]
        traffic.offline = True
        try:
            await session.interceptor.update()
            window = await session.open_window()
            for stale in old:
                if not stale.closed:
                    session.close_window(stale)
            connection = session.root.connection
            await session.notifier.until(
                lambda: not any(stale.channel.id in connection.listeners for stale in old), 5
            )
            for place in sorted(session.origins_seen | self._storage.keys()):
                kept = self._storage.get(place, _NOTHING)
                kinds = "local_storage,cache_storage,service_workers,file_systems"
                kinds += "" if kept["databases"] else ",indexeddb"
                await window.channel.send(
                    "Storage.clearDataForOrigin", {"origin": place, "storageTypes": kinds}
                )
                if kept["local"] or kept["session"] or kept["name"]:
                    commits = window.commits
                    await window.channel.send("Page.navigate", {"url": place})
                    await session.notifier.until(
                        lambda n=commits: window.commits != n or session.lost
                    )
                    await window.channel.send("Page.getFrameTree")
                    await (await window.main.ready()).call("storage.write", kept)
        finally:
            traffic.offline = False

    async def _read_storage(self) -> dict[str, Json] | None:
        stored: dict[str, Json] = {}
        for frame in list(self._session.window.frames.values()):
            if (frame.document or not frame.parent) and not frame.fault:
                try:
                    state = await (await frame.ready()).call("storage.read")
                except CdpError:
                    return None
                if state:
                    named = state["name"] if frame.parent is None else ""
                    stored.setdefault(state["origin"], {**state, "name": named})
        return stored

    async def _read_cookies(self) -> dict[tuple[str, str, str], Json]:
        session = self._session
        jar = await session.root.send(
            "Storage.getCookies", {"browserContextId": session.context_id}
        )
        return {(c["name"], c["domain"], c["path"]): c for c in jar["cookies"]}

    async def _restore_cookies(self) -> None:
        now = await self._read_cookies()
        changes = [
            {**_settable(cookie), "expires": 1}
            for key, cookie in now.items()
            if key not in self._cookies
        ]
        for key, kept in list(self._cookies.items()):
            if key in now and now[key]["value"] == kept["value"]:
                continue
            if not _carries_login(kept):
                changes.append(_settable(kept))
            elif key in now:
                self._cookies[key] = now[key]
        if changes:
            await self._session.root.send(
                "Storage.setCookies",
                {"cookies": changes, "browserContextId": self._session.context_id},
            )


def _carries_login(cookie: Json) -> bool:
    """Whether this looks like a login cookie, which keeps its newest value since apps rotate
    them."""
    opaque = _OPAQUE.fullmatch(cookie["value"][:200])
    return bool(cookie["httpOnly"] or _LOGIN_NAME.search(cookie["name"]) or opaque)


def _settable(cookie: Json) -> Json:
    return {key: cookie[key] for key in _COOKIE_KEYS if key in cookie}
