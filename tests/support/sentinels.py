"""A Redis primary, two replicas and three Sentinels, all real and on loopback."""

import subprocess
from contextlib import suppress
from pathlib import Path
from typing import Any, Self

import redis

from .apps.launcher import free_port
from .waiting import eventually

NAME = "deskhand"
_PASSWORD = "of-the-servers"
_SENTINEL_PASSWORD = "of-the-sentinels"
_SERVER = f"""
requirepass {_PASSWORD}
masterauth {_PASSWORD}
save ""
appendonly yes
repl-diskless-sync-delay 0
"""
_SENTINEL = f"""
requirepass {_SENTINEL_PASSWORD}
sentinel monitor {NAME} 127.0.0.1 {{primary}} 2
sentinel auth-pass {NAME} {_PASSWORD}
sentinel down-after-milliseconds {NAME} 1500
sentinel failover-timeout {NAME} 4000
sentinel parallel-syncs {NAME} 2
"""


class Node:
    """One process, which keeps its port and its folder across a kill."""

    def __init__(self, folder: Path, config: str, password: str, *flags: str) -> None:
        folder.mkdir(parents=True)
        self.port = free_port()
        self.redis: Any = redis.Redis(
            "127.0.0.1", self.port, password=password, decode_responses=True, retry=None
        )
        self.process: subprocess.Popen[bytes] | None = None
        self._file, self._flags = folder / "redis.conf", flags
        self._file.write_text(f"port {self.port}\nbind 127.0.0.1\nlogfile redis.log\n{config}")

    def start(self, *flags: str) -> None:
        command = ["redis-server", str(self._file), *self._flags, *flags]
        self.process = subprocess.Popen(command, cwd=self._file.parent)

    def kill(self) -> None:
        if self.process is not None:
            self.process.kill()
            self.process.wait()
            self.process = None

    def replication(self) -> dict[str, Any]:
        with suppress(redis.RedisError):
            return self.redis.info("replication")
        return {}


class SentinelGroup:
    """Stands in for a `RedisServer`: it has a `url`, and `redis`, the primary's client."""

    def __init__(self, folder: Path, fsync: str = "no") -> None:
        config = f"{_SERVER}appendfsync {fsync}\n"
        self.servers = [Node(folder / f"server-{n}", config, _PASSWORD) for n in range(3)]
        config = _SENTINEL.format(primary=self.servers[0].port)
        self.sentinels = [
            Node(folder / f"sentinel-{n}", config, _SENTINEL_PASSWORD, "--sentinel")
            for n in range(3)
        ]
        hosts = ",".join(f"127.0.0.1:{each.port}" for each in self.sentinels)
        self.url = (
            f"redis+sentinel://:{_PASSWORD}@{hosts}/{NAME}/0?sentinel_password={_SENTINEL_PASSWORD}"
        )

    def __enter__(self) -> Self:
        try:
            self.servers[0].start()
            eventually(self.servers[0].replication, "the primary")
            self._start_replicas(self.servers[0])
            for sentinel in self.sentinels:
                sentinel.start()
            eventually(self._sentinels_are_ready, "the Sentinels to find all the others")
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *_: object) -> None:
        for node in (*self.sentinels, *self.servers):
            node.kill()

    @property
    def redis(self) -> Any:
        return self.primary().redis

    def primary(self) -> Node:
        """The server that the Sentinels agree on. It waits for one."""
        return eventually(self._agreed_primary, "a primary")

    def kill_primary(self) -> None:
        """Returns at once. The Sentinels promote a replica within a few seconds."""
        self.primary().kill()

    def mend(self) -> None:
        """Start the killed servers as replicas, and wait until another failover is possible."""
        self._start_replicas(self.primary())
        eventually(self._sentinels_are_ready, "the Sentinels to see every replica")

    def _start_replicas(self, primary: Node) -> None:
        replicas = [server for server in self.servers if server is not primary]
        for server in replicas:
            if server.process is None:
                server.start("--replicaof", "127.0.0.1", str(primary.port))
        eventually(lambda: primary.replication().get("connected_slaves") == 2, "the replicas")
        eventually(lambda: primary.redis.wait(2, 100) == 2, "the replicas to catch up")

    def _views(self) -> list[dict[str, Any]]:
        with suppress(redis.RedisError):
            return [each.redis.sentinel_masters()[NAME] for each in self.sentinels if each.process]
        return []

    def _agreed_primary(self) -> Node | None:
        ports = {view["port"] for view in self._views()}
        return next((each for each in self.servers if {each.port} == ports and each.process), None)

    def _sentinels_are_ready(self) -> bool:
        views = self._views()
        return bool(views) and all(
            (view["num-other-sentinels"], view["num-slaves"], view["is_sdown"]) == (2, 2, False)
            for view in views
        )
