"""Who is signed in to the console, and how often an address has failed to be.

dh1:console:sign-in:HASH    string   sealed hash of the token that it was made with; expires
dh1:console:tries:ADDRESS   string   failed tries in this minute; expires
"""

import secrets

from ..store import PREFIX, Store

LIFETIME_S = 12 * 3600
TRIES_PER_MINUTE = 10


class SignIns:
    """The console's cookie sessions, and the rate limit on failed sign-ins."""

    def __init__(self, store: Store) -> None:
        self._store = store

    def begin(self, token_hash: str) -> str:
        """Returns the value for the browser's cookie."""
        cookie = secrets.token_urlsafe(32)
        key = self._key(cookie)
        with self._store.translated():
            self._store.redis.set(key, self._store.cipher.seal(token_hash, key), ex=LIFETIME_S)
        return cookie

    def token_hash(self, cookie: str) -> str | None:
        key = self._key(cookie)
        with self._store.translated():
            sealed: str | None = self._store.redis.get(key)
        return sealed and self._store.cipher.open(sealed, key)

    def end(self, cookie: str) -> None:
        with self._store.translated():
            self._store.redis.delete(self._key(cookie))

    def csrf_token(self, cookie: str) -> str:
        return self._store.cipher.digest("csrf", cookie)

    def count_try(self, address: str, change: int = 1) -> int:
        """The seconds that this address must wait; 0 if it may try now.

        A try is counted before it is judged, so that many at once can't pass the limit.
        """
        key = f"{PREFIX}console:tries:{address}"
        with self._store.translated():
            counting = self._store.redis.pipeline().incrby(key, change).expire(key, 60, nx=True)
            tries, _, left_s = counting.ttl(key).execute()
        return max(left_s, 1) if tries > TRIES_PER_MINUTE else 0

    def _key(self, cookie: str) -> str:
        return f"{PREFIX}console:sign-in:{self._store.cipher.digest('sign-in', cookie)}"
