"""One supervised process."""

import os
import shutil
import signal
import subprocess
import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from .home import open_private
from .janitor import signal_group

_FIRST_DELAY_S = 0.25
_LONGEST_DELAY_S = 30
_STEADY_S = 10
"""A child that lived this long is no longer in a crash loop."""
_LOG_LIMIT = 50 * 2**20


@dataclass(slots=True, eq=False)
class Child:
    """A process that the supervisor starts, and restarts with a growing delay."""

    name: str
    command: Sequence[str]
    log: Path
    ready: Callable[[int], bool]
    """Given the process's id, says whether it is ready."""
    env: Mapping[str, str] = field(default_factory=dict[str, str], repr=False)
    cwd: Path | None = None
    inherits: tuple[int, ...] = ()
    process: subprocess.Popen[bytes] | None = None
    restart_at: float = 0
    _started_at: float = 0
    _delay_s: float = 0

    def start(self) -> None:
        with open(self.log, "ab", opener=open_private) as log:
            self.process = subprocess.Popen(
                self.command,
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                env={**os.environ, **self.env},
                cwd=self.cwd,
                pass_fds=self.inherits,
                # Ctrl-C goes to the terminal's whole group, and would close pages in mid-run.
                start_new_session=True,
            )
        self._started_at = time.monotonic()

    def reap(self) -> str | None:
        """How the process ended, if it has just been found dead."""
        if self.process is None or (code := self.process.poll()) is None:
            return None
        signal_group(self.process.pid, signal.SIGTERM)  # whatever it had started
        self.process = None
        now = time.monotonic()
        if now - self._started_at > _STEADY_S:
            self._delay_s = 0
        self._delay_s = min(max(self._delay_s * 2, _FIRST_DELAY_S), _LONGEST_DELAY_S)
        self.restart_at = now + self._delay_s
        return f"was killed by signal {-code}" if code < 0 else f"exited with code {code}"

    def ask_to_stop(self) -> None:
        if self.process is not None:
            self.process.terminate()
            self.process.send_signal(signal.SIGCONT)

    def kill(self) -> None:
        if self.process is not None:
            signal_group(self.process.pid, signal.SIGKILL)
            self.process.wait()
            self.process = None

    def log_tail(self) -> str:
        with self.log.open("rb") as log:
            log.seek(max(0, self.log.stat().st_size - 4000))
            return "\n".join(log.read().decode(errors="replace").splitlines()[-8:])

    def trim_log(self) -> None:
        """Rotate a log that is too large, keeping one older file. The child's handle stays
        valid."""
        try:
            if self.log.stat().st_size > _LOG_LIMIT:
                shutil.copy(self.log, self.log.with_suffix(".log.1"))
                os.truncate(self.log, 0)
        except OSError:
            pass  # a full disk or a deleted log is no reason to stop the fleet
