"""A run at the terminal: Ctrl-C, and a prompt when it needs a person."""

import asyncio
import os
import signal
import sys
import uuid
from collections.abc import AsyncGenerator, Callable
from contextlib import asynccontextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from ...capabilities.errors import UsageError
from ...capabilities.runs.result import Fault, Handoff, Result
from ...capabilities.settings import load_settings
from ...jobs.evidence import Evidence
from ...jobs.local.run import LocalRun
from ...jobs.replay.job import Job
from ...jobs.replay.journal import HandBack, OperatorScreen
from ...surfaces.local import LocalOptions, LocalSessions, local_sessions
from ...surfaces.protocol import Surface
from .terminal import say

_UNMASKED = "The video can't be masked: it shows every value on the screen, sensitive or not."
_HAND_BACK_ANSWERS: dict[str, HandBack] = {
    "": "resume", "r": "resume", "resume": "resume", "v": "verify", "verify": "verify"
}  # fmt: skip


def run_in_foreground(
    job: Job,
    out: str | None,
    *,
    approved: bool,
    headed: bool,
    video: bool,
    make: Callable[..., LocalRun] = LocalRun,
) -> Result:
    settings = load_settings()
    try:
        job.secrets.check()
    except Fault as fault:
        raise UsageError(str(fault)) from None
    run_id = uuid.uuid4().hex
    evidence = Evidence(out or f"{settings.evidence}/{run_id}")
    attended = headed or (job.profile.traits.shared_screen and os.isatty(0))
    run = make(
        run_id, job, evidence, approved=approved, operator=ask_operator if attended else None
    )
    with TemporaryDirectory() as scratch:
        video_dir = Path(scratch) if video else None
        sessions = local_sessions(
            job.profile,
            job.secrets,
            LocalOptions(executable=settings.browser, headed=headed, video_dir=video_dir),
        )
        sessions.check()
        evidence.claim()
        if video:
            say(_UNMASKED, err=True)
        return asyncio.run(_run(run, sessions, Path(scratch)))


async def _run(run: LocalRun, sessions: LocalSessions, video_dir: Path) -> Result:
    def interrupt() -> None:
        if run.interrupt():
            say("Finding out what was written. Press Ctrl-C again to stop now.", err=True)

    @asynccontextmanager
    async def session() -> AsyncGenerator[Surface]:
        try:
            async with sessions.open() as surface:
                yield surface
        finally:
            for video in sorted(filter(Path.is_file, video_dir.iterdir())):
                name = await run.attach(f"unmasked-video{video.suffix}", video.read_bytes())
                run.event("video", None, {"file": name, "warning": _UNMASKED})
                video.unlink()

    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        asyncio.get_running_loop().add_signal_handler(number, interrupt)
    try:
        return await run.run(session)
    finally:
        await sessions.close()


async def ask_operator(handoff: Handoff, screen: OperatorScreen) -> HandBack:
    """Ask at the terminal how to go on. The operator works in the app's own window."""
    say(f"The run needs you: {handoff.reason}", err=True)
    while True:
        say("Then type resume, verify (you finished the task yourself) or abort:", err=True)
        line = await _read_line()
        if line is None:
            raise Fault("needs_operator", f"Nobody is at the terminal: {handoff.reason}")
        if line in ("a", "abort"):
            raise Fault("cancelled", "The operator aborted the run.")
        if hand_back := _HAND_BACK_ANSWERS.get(line):
            refusal = await screen.refusal(hand_back)
            if refusal is None:
                return hand_back
            say(f"Not yet. {refusal}", err=True)


async def _read_line() -> str | None:
    """Byte by byte and with no thread, so that a time-out or Ctrl-C can end the wait."""
    loop, descriptor, line = asyncio.get_running_loop(), sys.stdin.fileno(), b""
    while not line.endswith(b"\n"):
        readable = asyncio.Event()
        try:
            loop.add_reader(descriptor, readable.set)
        except OSError:
            readable.set()  # a plain file, which is always ready
        try:
            await readable.wait()
        finally:
            loop.remove_reader(descriptor)
        if not (byte := os.read(descriptor, 1)):
            return None
        line += byte
    return line.decode(errors="replace").strip().lower()
