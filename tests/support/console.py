"""A real console process on a fleet, and its callers."""

import json
import os
import secrets
import subprocess
from collections.abc import Callable, Generator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import httpx
from websockets.sync.client import ClientConnection, connect

from deskhand.broker.accounts.users import Users
from deskhand.workers.up.fleet import DESKHAND

from .apps.launcher import free_port
from .fleet import Fleet, RedisServer
from .waiting import PATIENCE_S, eventually


class Caller(httpx.Client):
    """An HTTP client with one user's token."""

    def __init__(self, url: str, token: str | None, name: str = "") -> None:
        headers = {"Authorization": f"Bearer {token}"} if token else {}
        super().__init__(
            base_url=url, headers=headers, timeout=PATIENCE_S, trust_env=False, verify=False
        )
        self.url, self.token, self.name = url, token, name

    def act(self, run_id: str, action: str, **body: object) -> httpx.Response:
        return self.post(f"/api/runs/{run_id}/{action}", json=body)

    def claim(self, run_id: str) -> int:
        return self.act(run_id, "claim").raise_for_status().json()["epoch"]

    @contextmanager
    def live(self, run_id: str, epoch: int = 0) -> Generator["LiveView"]:
        address = f"{self.url.replace('http', 'ws')}/api/runs/{run_id}/live"
        headers = {"Authorization": f"Bearer {self.token}"} if self.token else {}
        with connect(
            address, additional_headers=headers, proxy=None, open_timeout=PATIENCE_S, max_queue=None
        ) as connection:
            yield LiveView(connection, epoch)


class LiveView:
    def __init__(self, connection: ClientConnection, epoch: int) -> None:
        self.connection, self.epoch = connection, epoch

    def send(self, type: str, **fields: object) -> None:
        self.connection.send(json.dumps({"epoch": self.epoch, "type": type, **fields}))

    def flush(self) -> None:
        """Wait until what was sent has been passed on, since an HTTP call could overtake it.

        Messages are dealt with in order, and this one is answered, with a refusal.
        """
        self.send("flush")
        self.next("error", lambda error: error["status"] == 422)

    def next(
        self,
        type: str,
        fits: Callable[[dict[str, Any]], object] = bool,
        timeout: float = PATIENCE_S,
    ) -> dict[str, Any]:
        """The next message of this type that fits."""
        while True:
            message = json.loads(self.connection.recv(timeout))
            if message["type"] == type and fits(message):
                return message


class Console:
    """Keeps its port across a restart."""

    def __init__(self, fleet: Fleet) -> None:
        self.fleet = fleet
        self.port = free_port()
        self.url = f"http://127.0.0.1:{self.port}"
        self.token = secrets.token_urlsafe(32)
        self.admin = Caller(self.url, self.token, "admin")
        self.stranger = Caller(self.url, None)
        self._callers = [self.admin, self.stranger]
        self._process: subprocess.Popen[bytes] | None = None

    def start(self) -> None:
        own = {"DESKHAND_TOKEN": self.token, "DESKHAND_CONSOLE_URL": self.url}
        with (self.fleet.folder / "console.log").open("ab") as log:
            self._process = process = subprocess.Popen(
                [*DESKHAND, "console", f"--port={self.port}"],
                env={**os.environ, **self.fleet.env, **own},
                cwd=self.fleet.folder,
                stdout=log,
                stderr=log,
            )

        def answers() -> bool:
            assert process.poll() is None, self.fleet.logs()
            with suppress(httpx.TransportError):
                return self.stranger.get("/healthz").is_success
            return False

        eventually(answers, "the console")

    def kill(self) -> None:
        if self._process is not None:
            self._process.kill()
            self._process.wait()

    def close(self) -> None:
        self.kill()
        for caller in self._callers:
            caller.close()

    def user(self, *roles: str, name: str | None = None, **limits: list[str]) -> Caller:
        name = name or f"{roles[0]}-{secrets.token_hex(3)}"
        caller = Caller(
            self.url, Users(self.fleet.client.broker.store).add(name, roles, **limits), name
        )
        self._callers.append(caller)
        return caller


@contextmanager
def own_console(folder: Path, **settings: object) -> Generator[Console]:
    """With a Redis and a fleet of its own, for several tests to share."""
    server = RedisServer(folder / "redis", fsync="no")
    server.start()
    fleet = Fleet(server, folder / "fleet", **settings)
    console = Console(fleet)
    try:
        console.start()
        yield console
    finally:
        console.close()
        fleet.close()
        server.kill()
