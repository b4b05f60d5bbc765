"""Starts children, starts them again when they die, and stops them."""

import signal
import subprocess
import sys
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from types import FrameType
from typing import Self

from ...capabilities.errors import DeskhandError
from . import janitor
from .child import Child
from .home import Home

_TICK_S = 0.05
_READY_S = 300


class Stopping(DeskhandError):
    """A signal asked for the fleet to stop before it was ready."""


class Supervisor:
    """Keeps child processes running. Leaving its `with` block kills those that are left."""

    def __init__(self, home: Home, say: Callable[[str], None]) -> None:
        self._home = home
        self._say = say
        self._children: list[Child] = []
        self._signals = 0
        self._janitor = self._start_janitor()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        for child in reversed(self._children):
            child.kill()
        self._janitor.communicate(b"\n")

    def catch_signals(self) -> None:
        """From now on, SIGINT, SIGTERM and SIGHUP only ask this supervisor to stop."""
        signal.signal(signal.SIGINT, self._on_signal)
        signal.signal(signal.SIGTERM, self._on_signal)
        if signal.getsignal(signal.SIGHUP) is not signal.SIG_IGN:  # as under nohup
            signal.signal(signal.SIGHUP, self._on_signal)

    def start(self, children: Sequence[Child]) -> None:
        """Start these together, and return once all are ready."""
        for child in children:
            self._children.append(child)
            child.start()
            self._update_janitor()
        waiting = list(children)
        deadline = time.monotonic() + _READY_S
        while waiting := [c for c in waiting if not (c.process and c.ready(c.process.pid))]:
            if self._signals:
                raise Stopping("Stopped before the fleet was ready.")
            for child in self._children:
                if ending := child.reap():
                    raise _failed_start(child, ending)
            if time.monotonic() > deadline:
                raise _failed_start(waiting[0], f"was not ready after {_READY_S} s")
            time.sleep(2 * _TICK_S)

    def watch(self) -> None:
        """Keep the children alive until a signal comes."""
        while not self._signals:
            self.restart_dead(self._children)
            time.sleep(4 * _TICK_S)

    def stop(self, children: Sequence[Child], grace_s: float) -> None:
        """Stop these, and keep the others alive meanwhile. Another signal ends the grace."""
        signals = self._signals
        others = [child for child in self._children if child not in children]
        for child in children:
            child.ask_to_stop()
        deadline = time.monotonic() + grace_s
        while any(child.process for child in children):
            hurried = self._signals > signals or time.monotonic() > deadline
            for child in children:
                if hurried:
                    child.kill()
                child.reap()
            self._update_janitor()
            self.restart_dead(others)
            time.sleep(_TICK_S)
        self._children = others

    def restart_dead(self, children: Sequence[Child]) -> None:
        """Restart those of these that are dead and have waited long enough."""
        if self._janitor.poll() is not None:
            self._janitor.communicate()
            self._janitor = self._start_janitor()
            self._update_janitor()
        for child in children:
            child.trim_log()
            if ending := child.reap():
                self._update_janitor()
                self._say(f"{child.name} {ending}, and will be restarted. See {child.log}")
            elif child.process is None and time.monotonic() >= child.restart_at:
                try:
                    child.start()
                except OSError as error:
                    child.restart_at = time.monotonic() + 5
                    self._say(f"{child.name} could not be restarted: {error}")
                self._update_janitor()

    def _start_janitor(self) -> subprocess.Popen[bytes]:
        return subprocess.Popen(
            [sys.executable, "-I", "-S", janitor.__file__, self._home.env_file],
            stdin=subprocess.PIPE,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            bufsize=0,
            pass_fds=[self._home.in_use],
            start_new_session=True,
        )

    def _update_janitor(self) -> None:
        groups = [str(child.process.pid) for child in reversed(self._children) if child.process]
        assert self._janitor.stdin is not None
        with suppress(BrokenPipeError):  # its successor is briefed
            self._janitor.stdin.write(" ".join(groups).encode() + b"\n")

    def _on_signal(self, _number: int, _frame: FrameType | None) -> None:
        self._signals += 1


def _failed_start(child: Child, how: str) -> DeskhandError:
    return DeskhandError(f"{child.name} {how}. The end of {child.log}:\n{child.log_tail()}")
