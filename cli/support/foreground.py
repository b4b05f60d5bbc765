"""A run at the terminal: Ctrl-C, and a prompt when it needs a person."""

import asyncio
import os
import signal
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
from .terminal_input import read_line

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
        line = await read_line()
        if line is None:
            raise Fault("needs_operator", f"Nobody is at the terminal: {handoff.reason}")
        if line.lower() in ("a", "abort"):
            raise Fault("cancelled", "The operator aborted the run.")
        if hand_back := _HAND_BACK_ANSWERS.get(line.lower()):
            refusal = await screen.refusal(hand_back)
            if refusal is None:
                return hand_back
            say(f"Not yet. {refusal}", err=True)
