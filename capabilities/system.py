"""What this operating system can run."""

import platform

from .errors import UsageError


def refuse_windows(what: str) -> None:
    """Workers and sessions need process groups, Unix sockets and file locks."""
    if platform.system() == "Windows":
        raise UsageError(
            f"{what} needs Linux or macOS. On Windows, install Deskhand in WSL (`wsl --install`). "
            "`Client` and the commands that queue runs work without it."
        )
