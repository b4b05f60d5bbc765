"""A TCP relay on the loopback address, which can cut one worker off from Redis."""

import socket
import threading
from contextlib import suppress
from typing import Self


class Relay:
    """Forwards one worker's connections to Redis, until it is told to cut or stall them."""

    def __init__(self, upstream_port: int) -> None:
        self._upstream = ("127.0.0.1", upstream_port)
        self._listener = socket.create_server(("127.0.0.1", 0))
        self.port: int = self._listener.getsockname()[1]
        self._flowing = threading.Event()
        self._flowing.set()
        self._refusing = False
        self._sockets: set[socket.socket] = set()

    def __enter__(self) -> Self:
        threading.Thread(target=self._accept, daemon=True).start()
        return self

    def __exit__(self, *_: object) -> None:
        self.cut()
        self._flowing.set()
        _hang_up(self._listener)
        self._listener.close()

    def cut(self) -> None:
        """Close every connection, and each new one at once."""
        self._refusing = True
        for each in list(self._sockets):
            _hang_up(each)

    def stall(self) -> None:
        """Hold all bytes back, as a dead switch does. They arrive, late, after `mend`."""
        self._flowing.clear()

    def mend(self) -> None:
        self._refusing = False
        self._flowing.set()

    def _accept(self) -> None:
        with suppress(OSError):  # the listener was closed
            while True:
                client, _ = self._listener.accept()
                threading.Thread(target=self._serve, args=[client], daemon=True).start()

    def _serve(self, client: socket.socket) -> None:
        with client, suppress(OSError), socket.create_connection(self._upstream) as server:
            pair = {client, server}
            for each in pair:
                each.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            self._sockets |= pair
            if not self._refusing:
                replies = threading.Thread(target=self._pump, args=[server, client], daemon=True)
                replies.start()
                self._pump(client, server)
                replies.join()
            self._sockets -= pair

    def _pump(self, source: socket.socket, sink: socket.socket) -> None:
        with suppress(OSError):
            while data := source.recv(65536):
                self._flowing.wait()
                sink.sendall(data)
        self._flowing.wait()
        _hang_up(source)
        _hang_up(sink)


def _hang_up(connection: socket.socket) -> None:
    with suppress(OSError):
        connection.shutdown(socket.SHUT_RDWR)
