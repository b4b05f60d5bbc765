"""Encrypts what Redis holds, and makes the digests that stand for secret values in its keys."""

import base64
import hmac
import json
import os

from cryptography.exceptions import InvalidTag
from cryptography.hazmat.primitives.ciphers.aead import AESGCM

from ..capabilities.errors import UsageError
from .errors import WrongKey

_FORMAT = "1"
_NONCE = 12
_SHORTEST_KEY = 16


class Cipher:
    """Seals (encrypts and authenticates) and opens text with keys derived from DESKHAND_KEY."""

    def __init__(self, key: str) -> None:
        key = key.strip()
        if len(key) < _SHORTEST_KEY:
            raise UsageError(
                f"DESKHAND_KEY needs at least {_SHORTEST_KEY} characters. "
                "Make one with: openssl rand -base64 32"
            )
        self._aes = AESGCM(hmac.digest(key.encode(), b"deskhand encryption", "sha256"))
        self._mac = hmac.digest(key.encode(), b"deskhand digests", "sha256")
        self.fingerprint = self.digest("fingerprint")

    def seal(self, text: str, context: str) -> str:
        """The result opens only with the same `context`, so it can't be moved to another run."""
        nonce = os.urandom(_NONCE)
        plain = text.encode(errors="surrogatepass")
        sealed = nonce + self._aes.encrypt(nonce, plain, context.encode())
        return _FORMAT + base64.urlsafe_b64encode(sealed).decode()

    def open(self, token: str, context: str) -> str:
        try:
            sealed = base64.urlsafe_b64decode(token.removeprefix(_FORMAT))
            plain = self._aes.decrypt(sealed[:_NONCE], sealed[_NONCE:], context.encode())
        except (InvalidTag, ValueError):
            raise WrongKey from None
        return plain.decode(errors="surrogatepass")

    def digest(self, *parts: str) -> str:
        """Keyed, so that a short value can't be found by trying them all."""
        return hmac.digest(self._mac, json.dumps(parts).encode(), "sha256")[:16].hex()
