"""The compression dictionaries of packed runs: see `packing.py`.

dh1:dictionaries   hash   a digest of the content -> sealed dictionary; kept for good
"""

from collections.abc import Callable
from typing import NamedTuple

from ..cipher import Cipher
from ..errors import ScriptError

_NAME_DIGITS = 12


class Dictionary(NamedTuple):
    """One dictionary, as the compressor and as Redis take it."""

    name: str
    content: bytes
    sealed: str


class Dictionaries:
    """The dictionaries that this process has made or read. `stored` reads one from Redis."""

    def __init__(self, cipher: Cipher, stored: Callable[[str], str | None]) -> None:
        self._cipher, self._stored = cipher, stored
        self._contents: dict[str, bytes] = {}
        self._in_use: dict[tuple[str, int, str], Dictionary] = {}

    def in_use(self, capability: str, version: int, app: str) -> Dictionary | None:
        return self._in_use.get((capability, version, app))

    def use(self, capability: str, version: int, app: str, content: bytes) -> Dictionary:
        """Pack this version's runs with `content` from now on. Each packed run brings it along to
        Redis, so that not even a restored backup can lack it."""
        name = self._cipher.digest("dictionary", content.hex())[:_NAME_DIGITS]
        made = Dictionary(name, content, self._cipher.seal_bytes(content, f"dictionary {name}"))
        return self._in_use.setdefault((capability, version, app), made)

    def content(self, name: str | None) -> bytes:
        if name is None:
            return b""
        if name not in self._contents:
            if (sealed := self._stored(name)) is None:
                raise ScriptError(f"Redis has lost the entry {name} of dh1:dictionaries.")
            self._contents[name] = self._cipher.open_bytes(sealed, f"dictionary {name}")
        return self._contents[name]
