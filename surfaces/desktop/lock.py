"""One process per screen. The system drops the lock when its holder ends, however it ends."""

import fcntl
import os
import re
import sys
from contextlib import suppress

from ...capabilities.errors import UsageError


class ScreenLock:
    """A file lock that keeps other Deskhand processes off this screen."""

    def __init__(self) -> None:
        screen = screen_name()
        # Not TMPDIR, which may differ between two processes that share a screen.
        path = f"/tmp/deskhand-screen-{re.sub(r'[^0-9A-Za-z]', '_', screen)}.lock"
        try:
            try:
                self._file = os.open(path, os.O_RDWR | os.O_CREAT | os.O_NOFOLLOW, 0o644)
            except PermissionError:
                self._file = os.open(path, os.O_RDONLY | os.O_NOFOLLOW)
        except OSError as error:
            raise UsageError(
                f"The screen's lock {path} can't be opened: {error.strerror}."
            ) from None
        try:
            fcntl.flock(self._file, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            holder = os.read(self._file, 20).decode(errors="replace").strip()
            self.release()
            raise UsageError(
                f"The screen {screen} is in use by another Deskhand process (pid {holder or '?'}). "
                "Stop that one, or give it the work with `deskhand submit`."
            ) from None
        with suppress(OSError):
            os.pwrite(self._file, f"{os.getpid():<20}".encode(), 0)

    def release(self) -> None:
        os.close(self._file)


def screen_name() -> str:
    """`:1`, `:1.0` and `unix:1` share a keyboard, so they are one."""
    if sys.platform == "darwin":
        return "main"
    display = re.fullmatch(r"(.*):(\d+)(\.\d+)?", os.environ.get("DISPLAY", ""))
    if display is None:
        raise UsageError("There is no screen: set DISPLAY to that of an X11 session, as in :0.")
    return f"{'' if display[1] == 'unix' else display[1]}:{int(display[2])}"
