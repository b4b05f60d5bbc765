"""What the launchers of the two demo apps share: fault switches and the request log."""

import json
import sys
from collections.abc import Sequence
from http.client import HTTPConnection
from urllib.parse import urlencode

from ..waiting import eventually
from .launcher import Launcher, Row


class DemoApp(Launcher):
    name: str
    write_path: str

    def __init__(self, *faults: str, seed: int = 0, password: str | None = None) -> None:
        """`faults` are on from each start, written as on the command line: `drop_reply=10%`."""
        super().__init__(password=password)
        self._options = [f"--seed={seed}", *(f"--fault={fault}" for fault in faults)]

    def command(self) -> Sequence[object]:
        # Only this group of commands is loaded, which keeps a start per test cheap.
        program = "from deskhand.cli.commands.demo import app; app()"
        where = [f"--port={self.port}", f"--db={self.database}"]
        return [sys.executable, "-c", program, "serve", self.name, *where, *self._options]

    def fault(
        self,
        name: str,
        *,
        times: int | None = None,
        probability: float | None = None,
        delay_s: float | None = None,
    ) -> None:
        """Switches a fault on: until cleared, for the next `times`, or by seeded chance."""
        if times is not None:
            name += f"={times}"
        elif probability is not None:
            name += f"={probability * 100:g}%"
        self._control(**({} if delay_s is None else {"delay": delay_s}), set=name)

    def clear(self, name: str = "all") -> None:
        self._control(clear=name)

    def hold_replies(self, times: int | None = None) -> None:
        """Writes land, and their replies wait for `release`."""
        self.fault("hold_reply", times=times)

    def hold_writes(self, times: int | None = None) -> None:
        """Posts arrive, and land only after `release`."""
        self.fault("hold_write", times=times)

    def release(self) -> None:
        self.clear("hold_write")
        self.clear("hold_reply")

    def wait_for_post(self, count: int = 1, timeout: float = 120) -> None:
        """Waits until `count` posts are held now; with no hold, until that many have arrived."""

        def arrived() -> bool:
            state = self._control()
            if state["held"] or {"hold_reply", "hold_write"} & set(state["active"]):
                return state["held"] >= count
            return len(self.posts()) >= count

        eventually(arrived, f"{count} post(s)", timeout)

    def expire_sessions(self) -> None:
        self._control(sign_out="all")

    def fired(self) -> dict[str, int]:
        """How often each fault has struck since the start."""
        return self._control()["fired"]

    def requests(self, method: str | None = None, path: str = "*") -> list[Row]:
        """What the app received, oldest first. `path` is a glob on the path with its query."""
        rows = self.query(
            "SELECT * FROM requests WHERE method GLOB ? AND path GLOB ? ORDER BY id",
            method or "*",
            path,
        )
        return [{**row, "form": dict(json.loads(row["form"] or "[]"))} for row in rows]

    def posts(self) -> list[Row]:
        """The requests for the irreversible write, whether or not they landed."""
        return self.requests("POST", self.write_path)

    def logins(self) -> int:
        return len(self.query("SELECT id FROM logins WHERE session IS NOT NULL"))

    def rejected_logins(self) -> int:
        return len(self.query("SELECT id FROM logins WHERE session IS NULL"))

    def open_sessions(self) -> int:
        """Logged in and not logged off. The app can't see a browser close."""
        return self._control()["open_sessions"]

    def peak_requests(self) -> int:
        return self._control()["peak_requests"]

    def peak_sessions(self) -> int:
        """The most sessions in use at once, each counted from its first request to its last."""
        spans = self.query(
            "SELECT min(id) AS first, max(id) AS last FROM requests"
            " WHERE session IS NOT NULL GROUP BY session"
        )
        overlaps = (sum(b["first"] <= a["first"] <= b["last"] for b in spans) for a in spans)
        return max(overlaps, default=0)

    def _control(self, **form: object) -> Row:
        connection = HTTPConnection("127.0.0.1", self.port, timeout=60)
        try:
            headers = {"Authorization": f"Bearer {self.password}"}
            connection.request("POST", "/_faults", urlencode(form), headers)
            reply = connection.getresponse()
            body = reply.read().decode()
        finally:
            connection.close()
        if reply.status != 200:
            raise ValueError(body)
        return json.loads(body)
