"""Choosing the ports on which a one-machine fleet listens."""

import socket
from collections.abc import Mapping
from contextlib import ExitStack

from ...capabilities.errors import UsageError


def choose_ports(preferred: Mapping[str, int], required: Mapping[str, int]) -> dict[str, int]:
    """A port per name: the required one, else the preferred one if it is free, else any."""
    chosen: dict[str, int] = {}
    with ExitStack() as held:  # until all are chosen, so that no two are the same
        for name in sorted(preferred, key=lambda name: name not in required):
            probe = held.enter_context(socket.socket())
            probe.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
            try:
                probe.bind(("127.0.0.1", required.get(name, preferred[name])))
            except OSError as error:
                if name in required:
                    raise UsageError(
                        f"The {name} can't listen on port {required[name]}: {error.strerror}. "
                        "Pass another --port."
                    ) from None
                probe.bind(("127.0.0.1", 0))
            probe.listen()
            chosen[name] = probe.getsockname()[1]
    return chosen
