"""A real Redis, and real worker and keeper processes around it."""

import os
import signal
import subprocess
import sys
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

import redis

from deskhand import Client, Run, Settings
from deskhand.broker.store import new_key

from .apps.launcher import free_port
from .waiting import PATIENCE_S, eventually

_WORKER = (
    "import sys; from deskhand.capabilities.settings import load_settings;"
    "from deskhand.workers.browser import serve;"
    "serve(load_settings(), concurrency=int(sys.argv[1]))"
)
_KEEPER = (
    "from deskhand.capabilities.settings import load_settings;"
    "from deskhand.workers.keeper import serve; serve(load_settings())"
)


class RedisServer:
    """Keeps its port and its data across a stop or a kill."""

    def __init__(self, folder: Path, fsync: str = "always") -> None:
        folder.mkdir(parents=True, exist_ok=True)
        self.folder = folder
        self._fsync = fsync
        self.port = free_port()
        self.url = f"redis://127.0.0.1:{self.port}/0"
        self.redis: Any = redis.Redis(port=self.port, decode_responses=True, retry=None)
        self._process: subprocess.Popen[bytes] | None = None

    def start(self) -> None:
        options = {
            "port": self.port, "bind": "127.0.0.1", "dir": self.folder, "save": "",
            "appendonly": "yes", "appendfsync": self._fsync, "logfile": "redis.log",
        }  # fmt: skip
        flags = [part for name, value in options.items() for part in (f"--{name}", str(value))]
        self._process = subprocess.Popen(["redis-server", *flags])
        eventually(self._answers, "Redis")

    def stop(self) -> None:
        self._end(signal.SIGTERM)

    def kill(self) -> None:
        self._end(signal.SIGKILL)

    def _end(self, number: int) -> None:
        if self._process is not None:
            self._process.send_signal(number)
            self._process.wait(PATIENCE_S)
            self._process = None

    def _answers(self) -> bool:
        assert self._process and self._process.poll() is None, "redis-server has exited"
        with suppress(redis.RedisError):
            return self.redis.ping()
        return False


class Fleet:
    """Starts no process until asked. `settings` are DESKHAND_* variables, such as lease_s=2."""

    def __init__(self, server: RedisServer, folder: Path, **settings: object) -> None:
        folder.mkdir(parents=True, exist_ok=True)
        self.server = server
        self.folder = folder
        self.processes: list[subprocess.Popen[bytes]] = []
        self._given: dict[str, Any] = {
            "redis_url": server.url,
            "key": new_key(),
            "evidence": str(folder / "evidence"),
        }
        self.configure(**settings)

    def configure(self, **settings: object) -> None:
        """For the client from now on, and for processes that start later."""
        self._given |= settings
        self.settings = Settings(**self._given)
        self.env = {f"DESKHAND_{name.upper()}": str(value) for name, value in self._given.items()}
        self.client = Client(self.settings)

    def start_worker(
        self,
        concurrency: int = 2,
        env: Mapping[str, str] | None = None,
        *,
        program: Sequence[str] = ("-c", _WORKER),
        wait: bool = True,
    ) -> subprocess.Popen[bytes]:
        worker = self._start("worker", [*program, str(concurrency)], env)
        if wait:
            self.await_worker(worker)
        return worker

    def await_worker(self, worker: subprocess.Popen[bytes]) -> None:
        self._await(worker, lambda: [each.pid for each in self.client.broker.fleet.workers()])

    def start_keeper(self) -> subprocess.Popen[bytes]:
        keeper = self._start("keeper", ["-c", _KEEPER], None)
        self._await(keeper, lambda: [each.pid for each in self.client.broker.fleet.keepers()])
        return keeper

    def owner_of(self, run: Run) -> subprocess.Popen[bytes]:
        owner = eventually(lambda: run.info().worker, "a worker to take the run")
        pid = next(each.pid for each in self.client.broker.fleet.workers() if each.id == owner)
        return next(process for process in self.processes if process.pid == pid)

    def logs(self) -> str:
        return "\n".join(
            f"--- {path.name}\n{path.read_text()}" for path in sorted(self.folder.glob("*.log"))
        )

    def close(self) -> None:
        """Kills its processes. A Chromium ends with its worker, whose pipe it reads."""
        for process in self.processes:
            process.kill()
            process.wait()
        self.client.close()

    def _start(
        self, name: str, arguments: Sequence[str], env: Mapping[str, str] | None
    ) -> subprocess.Popen[bytes]:
        with (self.folder / f"{name}-{len(self.processes)}.log").open("wb") as log:
            process = subprocess.Popen(
                [sys.executable, *arguments],
                env={**os.environ, **self.env, **(env or {})},
                cwd=self.folder,
                stdout=log,
                stderr=log,
            )
        self.processes.append(process)
        return process

    def _await(self, process: subprocess.Popen[bytes], pids: Callable[[], list[int]]) -> None:
        def listed() -> bool:
            assert process.poll() is None, self.logs()
            return process.pid in pids()

        eventually(listed, "the process to join the fleet")
