"""Local Network privacy: from macOS 15, a LaunchAgent is denied the network that Terminal gets."""

import errno
import platform


def denial_advice(error: BaseException | None) -> str | None:
    """What to do, if a failed connection looks like that denial. macOS reports it as "No route to
    host", and so a host that is really down looks the same."""
    major = platform.mac_ver()[0].partition(".")[0]
    if not major.isdecimal() or int(major) < 15:
        return None
    while error is not None:
        if isinstance(error, OSError) and error.errno == errno.EHOSTUNREACH:
            return (
                'macOS answered "No route to host", as it does to a program that is denied the '
                "local network. If Terminal reaches Redis, allow Python in System Settings > "
                "Privacy & Security > Local Network. See docs/mac.md."
            )
        error = error.__context__
    return None
