"""What the chaos driver breaks: Redis, a keeper, and workers that each reach Redis by a relay."""

import sys
import time
from collections.abc import Callable, Generator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import TypeVar

from ...broker.errors import Unavailable
from ...broker.store import new_key
from ...capabilities.settings import Settings
from ...jobs.client.client import Client
from ...tests.support.apps.ledger import Ledger
from ...tests.support.sentinels import SentinelGroup
from ...workers.up.child import Child
from ...workers.up.fleet import DESKHAND
from ...workers.up.home import new_secret, occupy
from ...workers.up.ports import choose_ports
from ...workers.up.private_redis import private_redis
from ...workers.up.supervisor import Supervisor
from .relay import Relay

T = TypeVar("T")
SLOTS = 2
_STUCK_S = 240


class FleetStuck(Exception):
    """The fleet did not reach an expected state in time."""


@dataclass(slots=True, eq=False)
class Worker:
    """A worker process, with its relay to Redis."""

    child: Child
    relay: Relay
    impaired: bool = False
    """Frozen or cut off, until a repair that is already scheduled."""


class ChaosFleet:
    """Redis, a keeper and workers, which are restarted when a fault kills them."""

    def __init__(
        self,
        stack: ExitStack,
        folder: Path,
        workers: int,
        lease_s: float,
        *,
        intents: bool,
        sentinel: bool,
    ) -> None:
        home = stack.enter_context(occupy(folder))
        self.ledger = stack.enter_context(Ledger("no_duplicate_check"))
        port, password = choose_ports({"redis": 0}, {})["redis"], new_secret()
        self.group = (
            stack.enter_context(SentinelGroup(folder / "sentinel", "always")) if sentinel else None
        )
        """With a group, the relays and `redis` are not used."""
        relays = [stack.enter_context(Relay(port)) for _ in range(workers)]
        self._supervisor = stack.enter_context(Supervisor(home, say=lambda _: None))
        self._repairs: list[tuple[float, Callable[[], None]]] = []
        shared = {"key": new_key(), "lease_s": lease_s, "evidence": home.folder("evidence")}

        def settings_by(port: int) -> dict[str, str]:
            url = self.group.url if self.group else f"redis://:{password}@127.0.0.1:{port}/0"
            return {"redis_url": url} | {name: str(value) for name, value in shared.items()}

        def child(name: str, command: list[str], port: int, ready: Callable[[int], bool]) -> Child:
            env = {f"DESKHAND_{key.upper()}": value for key, value in settings_by(port).items()}
            log = home.folder("logs") / f"{name}.log"
            return Child(name, command, log, ready, env | self.ledger.env)

        self.redis = private_redis(home, port, password)
        own_redis = [] if sentinel else [self.redis]
        self._supervisor.start(own_redis)
        self.settings = Settings.model_validate(settings_by(port))
        self.client = stack.enter_context(Client(self.settings))
        registry = self.client.broker.fleet
        self.keeper = child(
            "keeper", [*DESKHAND, "keeper"], port, lambda _: registry.keeper_alive()
        )
        launcher = DESKHAND if intents else (sys.executable, "-m", f"{__package__}.without_intents")
        work = [*launcher, "worker", "browser", f"--concurrency={SLOTS}"]
        self.workers = [
            Worker(child(f"worker-{n}", work, relay.port, lambda pid: pid in self._pids()), relay)
            for n, relay in enumerate(relays, 1)
        ]
        self._children = [*own_redis, self.keeper, *(worker.child for worker in self.workers)]
        self._supervisor.start(self._children[len(own_redis) :])

    def wait_for(self, what: str, condition: Callable[[], T | None]) -> T:
        """Meanwhile, dead processes are started again and repairs fall due."""
        deadline = time.monotonic() + _STUCK_S
        while time.monotonic() < deadline:
            self._tend()
            try:
                if found := condition():
                    return found
            except Unavailable:
                pass  # Redis is being restarted
            time.sleep(0.05)
        raise FleetStuck(f"Waited {_STUCK_S} s for {what}.")

    def pause(self, seconds: float) -> None:
        end = time.monotonic() + seconds
        self.wait_for("time to pass", lambda: time.monotonic() >= end)

    def later(self, seconds: float, repair: Callable[[], None]) -> None:
        self._repairs.append((time.monotonic() + seconds, repair))

    @property
    def repaired(self) -> bool:
        return not self._repairs

    def healthy(self) -> list[Worker]:
        pids = self._pids()
        return [
            worker
            for worker in self.workers
            if (process := worker.child.process) and process.pid in pids and not worker.impaired
        ]

    def owner_of(self, run_id: str) -> Worker | None:
        name = self.client.run(run_id).info().worker
        pids = {each.pid for each in self.client.broker.fleet.workers() if each.id == name}
        return next((w for w in self.healthy() if (p := w.child.process) and p.pid in pids), None)

    def _pids(self) -> set[int]:
        return {worker.pid for worker in self.client.broker.fleet.workers()}

    def _tend(self) -> None:
        for entry in [entry for entry in self._repairs if entry[0] <= time.monotonic()]:
            self._repairs.remove(entry)
            entry[1]()
        for child in self._children:
            # The supervisor takes our kills for a crash loop, and would back off.
            child.restart_at = min(child.restart_at, time.monotonic() + 0.5)
        self._supervisor.restart_dead(self._children)


@contextmanager
def chaos_fleet(
    folder: Path, workers: int, lease_s: float, *, intents: bool, sentinel: bool
) -> Generator[ChaosFleet]:
    with ExitStack() as stack:
        yield ChaosFleet(stack, folder, workers, lease_s, intents=intents, sentinel=sentinel)
