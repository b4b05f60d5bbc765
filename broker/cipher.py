"""Encrypts what Redis holds, and makes the digests that stand for secret values in its keys."""

import base64
import hmac
import os
from collections.abc import Callable, Iterator
from json.encoder import encode_basestring_ascii as quoted
from typing import Literal

from cryptography.exceptions import InvalidTag
from cryptography.hazmat.primitives.ciphers.aead import AESGCM
from cryptography.hazmat.primitives.hashes import SHA256
from cryptography.hazmat.primitives.hmac import HMAC
from pydantic import Field

from ..capabilities.errors import UsageError
from ..capabilities.model.base import Model
from .errors import WrongKey

_FORMAT = "1"
_NONCE = 12
_SHORTEST_KEY = 16


class _Keyring(Model):
    """What a fleet keeps of its earlier keys, in hexadecimal. It is sealed with the current one."""

    schema_version: Literal[1] = 1
    digests: str = Field(repr=False)
    """From the fleet's first key. Digests can't be made again, as their values are not stored."""
    earlier: tuple[str, ...] = Field(default=(), repr=False)
    """The encryption keys, newest first. They only open."""


class Cipher:
    """Seals (encrypts and authenticates) and opens text with keys derived from DESKHAND_KEY.

    `stored` reads the fleet's key fingerprint and sealed keyring from Redis.
    """

    def __init__(
        self,
        key: str,
        stored: Callable[[], tuple[str | None, str | None]],
        setting: str = "DESKHAND_KEY",
    ) -> None:
        key = key.strip()
        if len(key) < _SHORTEST_KEY:
            raise UsageError(
                f"{setting} needs at least {_SHORTEST_KEY} characters. "
                "Make one with: openssl rand -base64 32"
            )
        self._key = hmac.digest(key.encode(), b"deskhand encryption", "sha256")
        self._aes = AESGCM(self._key)
        self._own_digests = hmac.digest(key.encode(), b"deskhand digests", "sha256").hex()
        self._stored = stored
        self._known_keyring: _Keyring | None = None
        self.fingerprint = _digester(self._own_digests, ())("fingerprint")

    def seal(self, text: str, context: str) -> str:
        """The result opens only with the same `context`, so it can't be moved to another run."""
        return self.seal_bytes(text.encode(errors="surrogatepass"), context)

    def seal_bytes(self, plain: bytes, context: str) -> str:
        return self._sealed(plain, context, os.urandom(_NONCE))

    def sealer(self) -> Callable[[bytes, str], str]:
        """`seal_bytes`, for many values in one thread."""
        nonces = random_pieces(_NONCE)
        return lambda plain, context: self._sealed(plain, context, next(nonces))

    def _sealed(self, plain: bytes, context: str, nonce: bytes) -> str:
        sealed = nonce + self._aes.encrypt(nonce, plain, context.encode())
        return _FORMAT + base64.urlsafe_b64encode(sealed).decode()

    def open(self, token: str, context: str) -> str:
        return self.open_bytes(token, context).decode(errors="surrogatepass")

    def open_bytes(self, token: str, context: str) -> bytes:
        return _open(token, context, self._all_keys())

    def digest(self, *parts: str) -> str:
        """Keyed, so that a short value can't be found by trying them all."""
        return _digester(self._keyring().digests, parts[:-1])(parts[-1])

    def digester(self, *first: str) -> Callable[[str], str]:
        """`digest`, for many values that follow the same first parts."""
        return _digester(self._keyring().digests, first)

    def keyring_for(self, successor: "Cipher") -> str:
        """The sealed keyring with which `successor` opens and matches all that this cipher does."""
        ring = self._keyring()
        if successor._key.hex() in ring.earlier:
            raise UsageError("This fleet has used the new key before. Make a fresh one.")
        handed_on = _Keyring(digests=ring.digests, earlier=(self._key.hex(), *ring.earlier))
        return successor.seal(handed_on.model_dump_json(), "keyring")

    def _all_keys(self) -> Iterator[AESGCM]:
        yield self._aes
        for key in self._keyring().earlier:
            yield AESGCM(bytes.fromhex(key))

    def _keyring(self) -> _Keyring:
        if self._known_keyring is None:
            fingerprint, sealed = self._stored()
            ring = _Keyring(digests=self._own_digests)
            if fingerprint is None:  # an empty Redis, which may yet be restored from a backup
                return ring
            if fingerprint != self.fingerprint:
                raise WrongKey
            if sealed is not None:
                ring = _Keyring.model_validate_json(_open(sealed, "keyring", iter([self._aes])))
            self._known_keyring = ring
        return self._known_keyring


def random_pieces(size: int) -> Iterator[bytes]:
    """Endless random strings of this size, a hundred to each call to the system."""
    while True:
        random = os.urandom(100 * size)
        for at in range(0, len(random), size):
            yield random[at : at + size]


def _open(token: str, context: str, keys: Iterator[AESGCM]) -> bytes:
    for aes in keys:
        try:
            sealed = base64.urlsafe_b64decode(token.removeprefix(_FORMAT))
            return aes.decrypt(sealed[:_NONCE], sealed[_NONCE:], context.encode())
        except (InvalidTag, ValueError):
            continue
    raise WrongKey


def _digester(key: str, first: tuple[str, ...]) -> Callable[[str], str]:
    """Half the HMAC of the parts as a JSON list. What comes before the last is hashed once."""
    begun = HMAC(bytes.fromhex(key), SHA256())
    begun.update(("[" + "".join(f"{quoted(part)}, " for part in first)).encode())

    def digest(last: str) -> str:
        mac = begun.copy()
        mac.update(f"{quoted(last)}]".encode())
        return mac.finalize()[:16].hex()

    return digest
