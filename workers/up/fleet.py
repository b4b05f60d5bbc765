"""The processes of a one-machine fleet, and the order in which they start and stop."""

import sys
from collections.abc import Callable, Generator, Mapping
from contextlib import closing, contextmanager
from dataclasses import dataclass, field
from http.client import HTTPConnection, HTTPException
from pathlib import Path

from pydantic import SecretStr

from ...broker.broker import Broker
from ...broker.errors import Unavailable
from ...broker.store import Store, new_key
from ...capabilities.settings import Settings
from .child import Child
from .home import Home, State, occupy
from .ports import choose_ports
from .private_redis import private_redis
from .supervisor import Supervisor

DESKHAND = (sys.executable, "-P", "-m", "deskhand")
"""-P, so that a file in the user's folder can't stand in for a library."""
_STOP_S = 20


@dataclass(frozen=True, slots=True)
class Plan:
    """What `deskhand up` was asked to start."""

    directory: Path
    workers: int = 1
    concurrency: int = 4
    port: int | None = None
    """The console's port."""
    env: Mapping[str, str] = field(default_factory=dict[str, str], repr=False)
    """More variables for the processes, such as an app's password."""


class LocalFleet:
    """Redis, a keeper, the console, Flower and browser workers, on one machine."""

    def __init__(self, plan: Plan, given: Settings, home: Home, supervisor: Supervisor) -> None:
        self.home = home
        self.supervisor = supervisor
        self._plan = plan
        state = self._state = _state(plan, given, home)
        self._ports = state.ports
        own_evidence = "evidence" in given.model_fields_set
        values = {
            "redis_url": f"redis://:{state.redis_password}@127.0.0.1:{state.ports['redis']}/0",
            "key": state.key,
            "evidence": _absolute(given.evidence) if own_evidence else str(home.folder("evidence")),
            "console_url": f"http://127.0.0.1:{state.ports['console']}",
            "token": state.admin_token,
            "flower_url": f"http://127.0.0.1:{state.ports['flower']}",
            "flower_auth": f"deskhand:{state.flower_password}",
        }
        self.settings = Settings.model_validate({**given.model_dump(exclude_unset=True), **values})
        self.variables = {f"DESKHAND_{name.upper()}": value for name, value in values.items()}
        self._redis = private_redis(home, state.ports["redis"], state.redis_password)
        self._workers: list[Child] = []
        self._services: list[Child] = []

    def start(self) -> None:
        """Returns once every process is ready, and the env file says so."""
        self.supervisor.start([self._redis])
        if self.settings.new_key is not None:
            self._rotate_key(self.settings.new_key)
        with closing(Broker(self.settings)) as broker:
            fleet = broker.fleet
            self._services = [
                self._child(
                    "keeper", lambda pid: pid in {k.pid for k in fleet.keepers()}, "keeper"
                ),
                self._server("console", "/healthz"),
                self._server("flower", "/healthcheck"),
            ]
            self._workers = [
                self._child(
                    f"worker-{number}",
                    lambda pid: pid in {worker.pid for worker in fleet.workers()},
                    *("worker", "browser", f"--concurrency={self._plan.concurrency}"),
                )
                for number in range(1, self._plan.workers + 1)
            ]
            self.supervisor.start([*self._services, *self._workers])
        self.home.write_env(self.variables)

    def _rotate_key(self, key: SecretStr) -> None:
        """If this is interrupted, the next start with the same new key finishes it."""
        text = key.get_secret_value().strip()
        with closing(Store(self.settings)) as store:
            store.rotate_key(text)
        self.home.write_state(self._state.model_copy(update={"key": text}))
        self.settings = self.settings.model_copy(update={"key": key})
        self.variables["DESKHAND_KEY"] = text

    def drain(self) -> None:
        """Let running runs finish, which may take a person at the console, and then stop."""
        self.supervisor.stop(self._workers, self.settings.drain_s + _STOP_S)
        self.supervisor.stop(self._services, _STOP_S)
        self.supervisor.stop([self._redis], _STOP_S)

    def _server(self, name: str, health_path: str) -> Child:
        port = self._ports[name]
        return self._child(name, lambda _: _answers(port, health_path), name, f"--port={port}")

    def _child(self, name: str, ready: Callable[[int], bool], *arguments: str) -> Child:
        def is_ready(pid: int) -> bool:
            try:
                return ready(pid)
            except Unavailable:
                return False

        log = self.home.folder("logs") / f"{name}.log"
        env = {**self._plan.env, **self.variables}
        return Child(name, [*DESKHAND, *arguments], log, is_ready, env)


@contextmanager
def local_fleet(plan: Plan, given: Settings, say: Callable[[str], None]) -> Generator[LocalFleet]:
    """A fleet that is not yet started. Leaving the block kills what has not been drained."""
    with occupy(plan.directory) as home, Supervisor(home, say) as supervisor:
        fleet = LocalFleet(plan, given, home, supervisor)
        if given.key is not None and given.key != fleet.settings.key:
            say(f"DESKHAND_KEY is not used: the data in {home.path} has a key of its own.")
        yield fleet


def _state(plan: Plan, given: Settings, home: Home) -> State:
    state = home.read_state() or State(key=given.key.get_secret_value() if given.key else new_key())
    ports = choose_ports(
        {"console": 8400, "flower": 0, "redis": 0, **state.ports},
        {} if plan.port is None else {"console": plan.port},
    )
    state = state.model_copy(update={"ports": ports})
    home.write_state(state)
    return state


def _absolute(location: str) -> str:
    return location if "://" in location else str(Path(location).expanduser().absolute())


def _answers(port: int, path: str) -> bool:
    with closing(HTTPConnection("127.0.0.1", port, timeout=2)) as connection:
        try:
            connection.request("GET", path)
            return connection.getresponse().status == 200
        except (OSError, HTTPException):
            return False
