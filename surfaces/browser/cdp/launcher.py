"""Runs in Chromium's place, hands both DevTools pipes to the worker, and then becomes Chromium.

Playwright starts it through launch.sh as the leader of a new process group, with its own pipe on
descriptors 3 and 4. The other side is `pipe.py`. Only the standard library can be imported here.
"""

import os
import signal
import socket
import sys

_COMMANDS, _REPLIES = 3, 4
_DISABLE = "--disable-features="
_BUFFER = 2**20
"""macOS gives a socket 8 KiB, which would split a screenshot into hundreds of reads."""


def merged_features(arguments: list[str]) -> list[str]:
    """Chromium heeds only the last `--disable-features`, so join Playwright's list and ours."""
    lists = [each.removeprefix(_DISABLE) for each in arguments if each.startswith(_DISABLE)]
    features = dict.fromkeys(",".join(lists).split(","))
    return [_DISABLE + ",".join(features), *(a for a in arguments if not a.startswith(_DISABLE))]


def _start_watchdog(worker: socket.socket, workers_end: socket.socket) -> None:
    """Kill the process group when the worker closes its socket or dies.

    The watchdog keeps the worker's end of the pipe open, so Chromium never sees it close: on an
    orderly exit it would release every request that is being held back.
    """
    os.posix_spawn(
        "/bin/sh",
        ["sh", "-c", "read _; kill -s KILL 0"],
        {},
        file_actions=[
            (os.POSIX_SPAWN_DUP2, worker.fileno(), 0),
            (os.POSIX_SPAWN_OPEN, 1, os.devnull, os.O_WRONLY, 0),
            (os.POSIX_SPAWN_DUP2, 1, 2),
            (os.POSIX_SPAWN_DUP2, workers_end.fileno(), _COMMANDS),
            (os.POSIX_SPAWN_CLOSE, _REPLIES),
        ],
    )


def main() -> None:
    chromium = os.environ["CHROMIUM_PATH"]
    worker = socket.socket(socket.AF_UNIX)
    worker.connect(os.environ["WORKER_SOCKET"])
    workers_end, chromiums_end = socket.socketpair()
    for end in (workers_end, chromiums_end):
        end.setsockopt(socket.SOL_SOCKET, socket.SO_SNDBUF, _BUFFER)
        end.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, _BUFFER)
    socket.send_fds(worker, [b"%d" % os.getpid()], [workers_end.fileno(), _COMMANDS, _REPLIES])
    # macOS can lose a descriptor that its sender closes before it has been received.
    if not worker.recv(1):
        sys.exit("The worker is gone.")
    _start_watchdog(worker, workers_end)
    for descriptor in (_COMMANDS, _REPLIES):
        os.dup2(chromiums_end.fileno(), descriptor)
    for number in (signal.SIGPIPE, signal.SIGXFSZ):  # Python ignores these, and exec keeps that.
        signal.signal(number, signal.SIG_DFL)
    os.execv(chromium, [chromium, *merged_features(sys.argv[1:])])


if __name__ == "__main__":
    main()
